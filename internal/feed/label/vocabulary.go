package label

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// vocabulary collects the labels that a dataset has, after the recipe's map. Each gets a symbol at once, and classes
// are numbered when all are known. What has no label has the symbol NaN. It is safe for concurrent use until it is settled.
type vocabulary struct {
	spec    *Spec
	errorf  recipe.Errorf
	mapped  *recipe.Matcher // of label.map, or nil
	classes *recipe.Matcher // of label.classes, or nil

	mu      sync.Mutex
	symbols map[any]int
	labels  []any // by symbol
}

func newVocabulary(spec *Spec, errorf recipe.Errorf) (*vocabulary, error) {
	v := &vocabulary{spec: spec, errorf: errorf, symbols: map[any]int{}}
	if spec.Classes != nil {
		v.classes, _ = recipe.NewMatcher(spec.Classes)
	}
	var sources []recipe.Value
	for _, mapping := range spec.Map {
		if sources = append(sources, mapping.From); mapping.To != nil && v.classes != nil {
			if _, found := v.classes.Find(mapping.To.Data); !found {
				return nil, errorf("label.map", "gives %q, which is not among the classes", mapping.To.Text)
			}
		}
	}
	if sources != nil {
		v.mapped, _ = recipe.NewMatcher(sources)
	}
	return v, nil
}

// symbolOf maps a stored string, bool or number. where names its record, for errors.
func (v *vocabulary) symbolOf(stored any, where func() string) (float64, error) {
	if v.mapped == nil {
		return v.intern(stored, where)
	}
	i, found := v.mapped.Find(stored)
	if !found {
		return 0, v.errorf("label.map", "%s has the label %q, which is not listed; map it to a class, or to null to drop it",
			where(), recipe.Spell(stored))
	}
	if to := v.spec.Map[i].To; to != nil {
		return v.intern(to.Data, where)
	}
	return math.NaN(), nil
}

// fallback returns the symbol of what has no stored label.
func (v *vocabulary) fallback() (float64, error) {
	if label := v.spec.Default; label != nil {
		return v.intern(label.Data, func() string { return "the default" })
	}
	return math.NaN(), nil
}

func (v *vocabulary) intern(label any, where func() string) (float64, error) {
	if v.classes != nil {
		class, found := v.classes.Find(label)
		if !found {
			return 0, v.errorf("label.classes", "%s has the label %q, which is not listed; add it, or rename or drop it with map",
				where(), recipe.Spell(label))
		}
		return float64(class), nil
	}
	if number, ok := label.(float64); ok {
		label = recipe.Number(number)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	symbol, found := v.symbols[label]
	if !found {
		symbol = len(v.labels)
		v.symbols[label], v.labels = symbol, append(v.labels, label)
	}
	return float64(symbol), nil
}

func isNumber(label any) bool {
	_, isBool := label.(bool)
	_, ok := recipe.Float(label)
	return ok && !isBool
}

func areNumbers(labels []any) bool {
	return !slices.ContainsFunc(labels, func(label any) bool { return !isNumber(label) })
}

// asNumber returns the value of a number, a bool, or text that reads as a number.
func asNumber(label any) (float64, bool) {
	if text, isText := label.(string); isText {
		label, _ = recipe.ParseNumber(text)
	}
	return recipe.Float(label)
}

// settle returns the classes, and for each symbol its class. Without classes, labels are numbers and stand for
// themselves. declared is the source's own order of its labels, if it has one.
func (v *vocabulary) settle(declared []string, isList bool) (classes []any, codes []float64, err error) {
	if v.spec.Classes != nil {
		for i, class := range v.spec.Classes {
			classes, codes = append(classes, class.Data), append(codes, float64(i))
		}
		return classes, codes, nil
	}
	allNumbers := areNumbers(v.labels)
	if !isList && (v.spec.Reduce == mean || allNumbers && (declared == nil || v.spec.Map != nil)) {
		for _, each := range v.labels {
			number, ok := asNumber(each)
			if !ok {
				return nil, nil, v.errorf("label.reduce", "a mean needs numbers, and %s holds text; map it to numbers", v.spec.From)
			}
			codes = append(codes, number)
		}
		return nil, codes, nil
	}
	order := v.declaredOrder(declared, allNumbers)
	matcher, _ := recipe.NewMatcher(order)
	for _, class := range order {
		classes = append(classes, class.Data)
	}
	codes = make([]float64, len(v.labels))
	for _, each := range sortedLabels(v.labels) {
		class, found := matcher.Find(each)
		if !found {
			class, classes = len(classes), append(classes, each)
		}
		codes[v.symbols[each]] = float64(class)
	}
	return classes, codes, nil
}

// declaredOrder returns the declared labels after the map, each once.
func (v *vocabulary) declaredOrder(declared []string, asNumbers bool) (order []recipe.Value) {
	if v.mapped == nil && declared == nil && slices.ContainsFunc(v.labels, func(label any) bool { return label == true || label == false }) {
		return []recipe.Value{{Text: "false", Data: false}, {Text: "true", Data: true}}
	}
	seen := map[any]bool{}
	for _, text := range declared {
		class := recipe.Value{Text: text, Data: text}
		if number, ok := recipe.ParseNumber(text); ok && asNumbers {
			class.Data = number
		}
		if v.mapped != nil {
			i, found := v.mapped.Find(text)
			if !found || v.spec.Map[i].To == nil {
				continue
			}
			class = *v.spec.Map[i].To
		}
		if !seen[class.Data] {
			seen[class.Data], order = true, append(order, class)
		}
	}
	return order
}

// sortedLabels sorts by value if every label reads as a number, and else by bytes.
func sortedLabels(labels []any) []any {
	values := map[any]float64{}
	for _, label := range labels {
		number, _ := recipe.ParseNumber(recipe.Spell(label))
		if value, ok := recipe.Float(number); ok {
			values[label] = value
		}
	}
	if len(values) < len(labels) {
		values = nil
	}
	return slices.SortedFunc(slices.Values(labels), func(a, b any) int {
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(recipe.Spell(a), recipe.Spell(b)),
			cmp.Compare(fmt.Sprintf("%T", a), fmt.Sprintf("%T", b)))
	})
}
