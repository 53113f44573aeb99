package facts

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/timef"
)

// fieldTally follows one field over all records. TimeF gives a field one type, so that is known only at the end.
type fieldTally struct {
	name string
	// What the values have been.
	booleans, integers, floats, texts, lists bool
	fractional, beyondFloat                  bool
	// declared holds the classes that files have listed, in order.
	declared []string
	// isListed says that the dataset has the annotation that lists them already.
	isListed bool

	// records and counts are of the values in their final type. Counts is nil once there are more than limit.
	records int64
	counts  map[string]int64
	limit   int
}

// observe takes account of a value's type.
func (f *fieldTally) observe(value any) {
	if text, ok := value.(raw.Cell); ok {
		value = parseCell(text)
	}
	switch value := value.(type) {
	case bool:
		f.booleans = true
	case int64:
		f.integers, f.beyondFloat = true, f.beyondFloat || value > 1<<53 || value < -1<<53
	case float64:
		f.floats, f.fractional = true, f.fractional || value != math.Trunc(value)
	case string:
		f.texts = true
	case []string:
		f.lists = true
	}
}

// parseCell returns the most specific value that text could be, or nil if it could stand for a missing number.
func parseCell(text raw.Cell) any {
	bytes := []byte(text)
	if integer, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return integer
	}
	if number, kind := cell.Plain(bytes, '.'); kind == cell.Real && !math.IsInf(number, 0) {
		return number
	}
	if truth, ok := cell.Bool(bytes); ok {
		return truth
	}
	if cell.IsMissing(bytes) || text == "??" || strings.EqualFold(string(text), "unknown") {
		return nil
	}
	return string(text)
}

// kind returns the one type that holds all the values.
func (f *fieldTally) kind() timef.ValueKind {
	numbers := f.integers || f.floats
	switch {
	case f.lists:
		return timef.ValueTextList
	case f.texts || f.booleans == numbers || f.floats && f.beyondFloat:
		return timef.ValueText
	case f.booleans:
		return timef.ValueBoolean
	case f.floats:
		return timef.ValueFloat
	}
	return timef.ValueInteger
}

// settle returns a value in the field's type, or nil if it is missing.
func (f *fieldTally) settle(value any) any {
	kind := f.kind()
	if text, ok := value.(raw.Cell); ok {
		if cell.IsNull([]byte(text)) {
			return nil
		}
		if kind != timef.ValueText && kind != timef.ValueTextList {
			value = parseCell(text)
		}
	}
	integer, isInteger := value.(int64)
	_, isList := value.([]string)
	switch {
	case kind == timef.ValueText:
		return valueText(value)
	case kind == timef.ValueTextList && !isList:
		return []string{valueText(value)}
	case kind == timef.ValueFloat && isInteger:
		return float64(integer)
	}
	return value
}

func (f *fieldTally) count(settled any) {
	if f.records++; f.counts == nil {
		return
	}
	for _, class := range classesOf(settled) {
		f.counts[class]++
	}
	if len(f.counts) > f.limit {
		f.counts = nil
	}
}

func (f *fieldTally) declare(classes []string) {
	if slices.Equal(classes, f.declared) {
		return
	}
	for _, class := range classes {
		if class != "" && !slices.Contains(f.declared, class) {
			f.declared = append(f.declared, class)
		}
	}
}

// classes returns the declared classes, and then the other values in order.
func (f *fieldTally) classes() []string {
	others := slices.SortedFunc(maps.Keys(f.counts), func(a, b string) int {
		if kind := f.kind(); kind == timef.ValueInteger || kind == timef.ValueFloat {
			x, _ := strconv.ParseFloat(a, 64)
			y, _ := strconv.ParseFloat(b, 64)
			return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
		}
		return strings.Compare(a, b)
	})
	return slices.Concat(f.declared, slices.DeleteFunc(others, func(class string) bool { return slices.Contains(f.declared, class) }))
}

func valueText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case raw.Cell:
		return string(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []string:
		return strings.Join(value, ", ")
	}
	return fmt.Sprint(value)
}

// listItems reads a field of --list: a literal in brackets, or items with commas, semicolons or bars between.
func listItems(field raw.Field, f *raw.File) ([]string, error) {
	if items, ok := field.Value.([]string); ok {
		return items, nil
	}
	text, items := strings.TrimSpace(valueText(field.Value)), []string{}
	if strings.IndexAny(text, "[{(") != 0 {
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || r == '|' }) {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	}
	list, ok := cell.ParseList([]byte(text))
	if !ok {
		return nil, fmt.Errorf("--list %s: %s is not a whole list or dictionary", field.Name, cell.Quote([]byte(text)))
	}
	if list.IsDict {
		f.Notef("%s holds dictionaries; their keys are kept and their values dropped (--list)", field.Name)
	}
	for _, item := range list.Items {
		items = append(items, cell.Text(item))
	}
	return items, nil
}
