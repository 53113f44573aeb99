package step

import (
	"cmp"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/pyformat"
	"github.com/timeloom/timeloom/tensor"
)

// nameOfClass is what a template calls the label's class. The key label holds its index.
const nameOfClass = "class"

type template struct {
	Key    string `json:"key"`
	Text   string `json:"template"`
	parsed *pyformat.Template
}

type templates []template

func (all templates) Annotations() (names []string) {
	for _, t := range all {
		names = append(names, t.parsed.Names()...)
	}
	return names
}

var templateSyntax = recipe.Syntax[template]{Schema: recipe.Text.Schema, Read: func(e recipe.Entry) template {
	if e.IsList() || e.IsMapping() || e.IsNull() {
		e.Expected(`a template in quotes, such as "Age: {age}"`)
	}
	parsed, err := pyformat.Parse(e.Text())
	if err != nil {
		e.Fail("%w", err)
	}
	return template{e.Name, e.Text(), parsed}
}}

// Text adds the texts of tasks, and those that templates make.
var Text = &Step[templates]{
	Key: recipe.Key[templates]{
		Name: "text", Doc: "Keys of text, each with a template in Python's format language.",
		Syntax: recipe.Then(recipe.MapOf(templateSyntax), func(_ recipe.Entry, named []recipe.Named[template]) (all templates) {
			for _, each := range named {
				all = append(all, each.Value)
			}
			slices.SortFunc(all, func(a, b template) int { return cmp.Compare(a.Key, b.Key) })
			return all
		}),
	},
	Does:       [phases]func(*Build, templates) error{Last: addTexts},
	HasDefault: true,
}

// taskTexts returns the keys that the texts of tasks fill, unless a template does.
func (b *Build) taskTexts() []string {
	if !b.Facts.OfTasks {
		return nil
	}
	for i := range b.Facts.Tasks {
		if b.Facts.Tasks[i].HasRationale() {
			return []string{source.Prompt, source.Answer, source.Rationale}
		}
	}
	return []string{source.Prompt, source.Answer}
}

// A lookUp gives what a name means for an example.
type lookUp func(w *batch.Worker, e *batch.Example, row batch.Row) (any, error)

// textColumn is one key of text.
type textColumn struct {
	name string
	text lookUp
}

func (c textColumn) Keys() []batch.Key { return []batch.Key{{Name: c.name, DType: tensor.String}} }

func (c textColumn) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	text, err := c.text(w, e, row)
	batch.Cells[string](row, 0)[0], _ = text.(string)
	return err
}

func addTexts(b *Build, all templates) (err error) {
	var columns []textColumn
	for _, t := range all {
		column, err := b.templated(t)
		if err != nil {
			return err
		}
		columns = append(columns, column)
	}
	for _, name := range b.taskTexts() {
		if !slices.ContainsFunc(all, func(t template) bool { return t.Key == name }) {
			columns = append(columns, textColumn{name, b.taskText(name)})
		}
	}
	for _, column := range columns {
		if b.Part.Add(batch.Late, column) != nil {
			return b.Errorf("text."+column.name, "is a key of the batch already; choose another name")
		}
	}
	return nil
}

func (b *Build) taskText(name string) lookUp {
	tasks := b.Facts.Tasks
	return func(w *batch.Worker, e *batch.Example, _ batch.Row) (any, error) {
		return tasks[e.Task].Text(w.Context(), name)
	}
}

func (b *Build) templated(t template) (column textColumn, err error) {
	key, names, errorf := "text."+t.Key, t.parsed.Names(), b.Errorf
	lookUps := make([]lookUp, len(names))
	for i, name := range names {
		if lookUps[i], err = b.meaningOf(key, name); err != nil {
			return column, err
		}
	}
	return textColumn{t.Key, func(w *batch.Worker, e *batch.Example, row batch.Row) (text any, err error) {
		known := make(map[string]any, len(names))
		for i, name := range names {
			if known[name], err = lookUps[i](w, e, row); err != nil {
				return nil, err
			}
		}
		if text, err = t.parsed.Format(known); err != nil {
			return nil, errorf(key, "%s: %w", w.Describe(e.Record), err)
		}
		return text, nil
	}}, nil
}

// meaningOf returns what a name means in a template: the task's text, else a field, else a key of the example.
func (b *Build) meaningOf(key, name string) (lookUp, error) {
	switch field := b.Facts.Field(name); {
	case b.Facts.OfTasks && (name == source.Prompt || name == source.Answer || name == source.Rationale):
		return b.taskText(name), nil
	case field != nil:
		for e := range b.Index.Runs() {
			if field.Of(b.Signals.Records[e.Record].Position, e.Task) == nil {
				return nil, b.Errorf(key, "%s has no field %s; leave such records out, as in where: %[2]s is not null", b.Signals.Describe(e.Record), name)
			}
		}
		return func(w *batch.Worker, e *batch.Example, _ batch.Row) (any, error) {
			return field.Of(w.Position, e.Task), nil
		}, nil
	case name == nameOfClass && b.Labels != nil && b.Labels.Classes != nil && b.Labels.Every() == recipe.Size{}:
		classes := b.Labels.Classes
		return func(_ *batch.Worker, _ *batch.Example, row batch.Row) (any, error) {
			return classesOf(batch.RowOf(row.Batch[labelKey], row.Index), classes), nil
		}, nil
	}
	known := b.taskTexts()
	for _, each := range b.Part.Keys() {
		if known = append(known, each.Name); each.Name == name {
			return func(_ *batch.Worker, _ *batch.Example, row batch.Row) (any, error) {
				return batch.RowOf(row.Batch[name], row.Index), nil
			}, nil
		}
	}
	fields, _ := b.Facts.Names(b.Context)
	known = append(fields, slices.Sorted(slices.Values(known))...)
	return nil, b.Errorf(key, "nothing is called %q%s; a template can use %s", name, recipe.Suggest(name, known), recipe.Listed(known))
}

// classesOf returns the class that an example's label stands for, or a []any of those that a row of shares does.
func classesOf(label any, classes []any) any {
	if index, isOne := label.(int64); isOne {
		return classes[index]
	}
	var names []any
	for class, share := range tensor.Data[float32](label.(*tensor.Tensor)) {
		if share != 0 {
			names = append(names, classes[class])
		}
	}
	return names
}
