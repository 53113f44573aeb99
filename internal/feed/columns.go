package feed

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/pyformat"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// nameOfClass is what a template calls the label's class. The key label holds its index.
const nameOfClass = "class"

type template struct {
	*pyformat.Template
	key   string
	names []string
}

func parseTemplates(r *recipe.Recipe) (templates []template, err error) {
	for _, text := range r.Text {
		parsed, err := pyformat.Parse(text.Template)
		if err != nil {
			return nil, r.Errorf("text."+text.Key, "%w", err)
		}
		templates = append(templates, template{parsed, text.Key, parsed.Names()})
	}
	return templates, nil
}

// addColumns adds the recipe's fields and templates to a form.
func (p *plan) addColumns(ctx context.Context, f *form) error {
	keys := f.keys()
	isTaken := func(name string) bool { return keys[name] != "" || name == loader.RowMaskKey }
	for _, name := range p.recipe.Fields {
		if !p.hasField(name) {
			return p.noField(ctx, "fields", name)
		}
		if isTaken(name) {
			return p.recipe.Errorf("fields", `%s is a key of the batch already; pass it on under another name, as in text: {my_%[1]s: "{%[1]s}"}`, name)
		}
		f.fields = append(f.fields, fieldForm{name, p.dtypeOf(name)})
	}
	for _, t := range p.templates {
		if isTaken(t.key) && keys[t.key] != "text" || slices.Contains(p.recipe.Fields, t.key) {
			return p.recipe.Errorf("text."+t.key, "is a key of the batch already; choose another name")
		}
		for _, name := range t.names {
			isTaskText := p.recipe.Tasks && name == keyRationale
			if keys[name] == "" && !isTaskText && !p.hasField(name) && (name != nameOfClass || f.classes == nil) {
				fields, _ := p.namesInDataset(ctx)
				known := slices.Concat(fields, slices.Sorted(maps.Keys(keys)))
				return p.recipe.Errorf("text."+t.key, "nothing is called %q%s; a template can use %s", name, recipe.Suggest(name, known), listed(known))
			}
		}
		f.templated = append(f.templated, t.key)
	}
	return nil
}

// dtypeOf returns the type that holds a field of every example. Numbers that some lack become floats, for the NaN.
func (p *plan) dtypeOf(name string) tensor.DType {
	seen := map[tensor.DType]bool{}
	lacking := false
	for e := range p.subjects() {
		switch p.fieldOf(name, e).(type) {
		case []string:
			return 0
		case string:
			seen[tensor.String] = true
		case float64:
			seen[tensor.Float64] = true
		case int64:
			seen[tensor.Int64] = true
		case bool:
			seen[tensor.Bool] = true
		default:
			lacking = true
		}
	}
	switch {
	case seen[tensor.String]:
		return tensor.String
	case seen[tensor.Float64] || lacking:
		return tensor.Float64
	case seen[tensor.Int64]:
		return tensor.Int64
	}
	return tensor.Bool
}

// column returns a field of each example of a batch.
func (f fieldForm) column(picks []pick) any {
	value := func(at pick) any { return at.fieldOf(f.name, at.example) }
	switch f.dtype {
	case tensor.String:
		return columnOf(picks, func(at pick) string { return recipe.Spell(value(at)) })
	case tensor.Bool:
		return columnOf(picks, func(at pick) bool { return value(at) == true })
	case tensor.Int64:
		return columnOf(picks, func(at pick) int64 {
			if whole, ok := value(at).(int64); ok {
				return whole
			}
			truth, _ := numberOf(value(at))
			return int64(truth)
		})
	case tensor.Float64:
		return columnOf(picks, func(at pick) float64 {
			if number, ok := numberOf(value(at)); ok {
				return number
			}
			return math.NaN()
		})
	}
	lists := make([]any, len(picks))
	for i, at := range picks {
		lists[i] = slices.Clone(asList(value(at)))
	}
	return lists
}

func columnOf[T tensor.Element](picks []pick, value func(pick) T) *tensor.Tensor {
	column := make([]T, len(picks))
	for i, at := range picks {
		column[i] = value(at)
	}
	return tensor.New(column)
}

func isTaskText(name string) bool {
	return name == keyPrompt || name == keyAnswer || name == keyRationale
}

// checkTemplates refuses now a record that lacks a field which a template needs.
func (p *plan) checkTemplates(x *index) error {
	for _, t := range p.templates {
		for _, name := range t.names {
			if !p.hasField(name) || p.recipe.Tasks && isTaskText(name) {
				continue
			}
			for _, e := range x.runs {
				if p.fieldOf(name, e) == nil {
					return p.recipe.Errorf("text."+t.key, "%s has no field %s; leave such records out, as in where: %[2]s is not null",
						p.data.describe(int(p.records[e.record].position)), name)
				}
			}
		}
	}
	return nil
}

// addTexts adds the texts of tasks and templates to a batch that has all else.
func (f *form) addTexts(ctx context.Context, batch map[string]any, picks []pick) (err error) {
	if len(f.taskTexts)+len(f.templated) == 0 {
		return nil
	}
	texts := map[string][]string{}
	for _, key := range slices.Concat(f.taskTexts, f.templated) {
		texts[key] = make([]string, len(picks))
	}
	known := map[string]any{}
	for i, at := range picks {
		for _, key := range f.taskTexts {
			if texts[key][i], err = at.tasks[at.task].text(ctx, key); err != nil {
				return err
			}
		}
		for _, t := range at.templates {
			for _, name := range t.names {
				if known[name], err = f.lookUp(ctx, name, batch, i, at); err != nil {
					return err
				}
			}
			if texts[t.key][i], err = t.Format(known); err != nil {
				return at.recipe.Errorf("text."+t.key, "%s: %w", at.data.describe(int(at.records[at.record].position)), err)
			}
		}
	}
	for key, column := range texts {
		batch[key] = tensor.New(column)
	}
	return nil
}

// lookUp returns what a name means in a template: the task's text, else a field, else a key of the example.
func (f *form) lookUp(ctx context.Context, name string, batch map[string]any, i int, at pick) (any, error) {
	switch {
	case at.task >= 0 && isTaskText(name):
		return at.tasks[at.task].text(ctx, name)
	case at.hasField(name):
		return at.fieldOf(name, at.example), nil
	case name == nameOfClass && f.label == classLabel:
		return f.classes[rowOf(batch[keyLabel], i).(int64)], nil
	case name == nameOfClass:
		var names []any
		for class, isSet := range tensor.Data[float32](rowOf(batch[keyLabel], i).(*tensor.Tensor)) {
			if isSet != 0 {
				names = append(names, f.classes[class])
			}
		}
		return names, nil
	case batch[name] == nil:
		return nil, fmt.Errorf("a template cannot use %s", name)
	}
	return rowOf(batch[name], i), nil
}

// rowOf returns one example's part of a column, sharing its memory.
func rowOf(column any, i int) any {
	array, ok := column.(*tensor.Tensor)
	if !ok {
		return column.([]any)[i]
	}
	if len(array.Shape()) > 1 {
		return array.Row(i)
	}
	switch array.DType() {
	case tensor.Int64:
		return tensor.Data[int64](array)[i]
	case tensor.Float32:
		return tensor.Data[float32](array)[i]
	case tensor.Float64:
		return tensor.Data[float64](array)[i]
	case tensor.Bool:
		return tensor.Data[bool](array)[i]
	}
	return tensor.Data[string](array)[i]
}
