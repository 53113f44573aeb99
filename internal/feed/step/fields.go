package step

import (
	"iter"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/tensor"
)

type fieldNames []string

func (f fieldNames) Annotations() []string { return f }

// Fields passes fields on.
var Fields = &Step[fieldNames]{
	Key: recipe.Key[fieldNames]{
		Name: "fields", Doc: "Fields to pass on, among which record_key and record_id count.",
		Syntax: recipe.Then(recipe.Names, func(_ recipe.Entry, names []string) fieldNames { return names }),
	},
	Does: [phases]func(*Build, fieldNames) error{Last: addFields},
}

func addFields(b *Build, names fieldNames) error {
	for _, name := range names {
		field := b.Facts.Field(name)
		if field == nil {
			return b.Errorf("fields", "%w", b.Facts.NoField(b.Context, name))
		}
		isTaskText := slices.Contains(b.taskTexts(), name)
		if isTaskText || b.Part.Add(batch.OfExample, fieldColumn(name, field, b.dtypeOf(field))) != nil {
			return b.Errorf("fields", `%s is a key of the batch already; pass it on under another name, as in text: {my_%[1]s: "{%[1]s}"}`, name)
		}
	}
	return nil
}

// valuesOf yields a field of each record or task that can make examples.
func (b *Build) valuesOf(field *source.Field) iter.Seq[any] {
	return func(yield func(any) bool) {
		for _, r := range b.Signals.Records {
			first, end := b.Facts.Subjects(r.Position)
			for task := first; task < end; task++ {
				if !yield(field.Of(r.Position, task)) {
					return
				}
			}
		}
	}
}

// dtypeOf returns the type that holds a field of every example, or 0 for lists. Numbers that some lack become floats.
func (b *Build) dtypeOf(field *source.Field) tensor.DType {
	var hasText, hasFloat, hasInteger bool
	for value := range b.valuesOf(field) {
		switch value.(type) {
		case []string:
			return 0
		case string:
			hasText = true
		case int64:
			hasInteger = true
		case float64, nil:
			hasFloat = true
		}
	}
	switch {
	case hasText:
		return tensor.String
	case hasFloat:
		return tensor.Float64
	case hasInteger:
		return tensor.Int64
	}
	return tensor.Bool
}

func fieldColumn(name string, field *source.Field, dtype tensor.DType) batch.Column {
	key := batch.Key{Name: name, DType: dtype}
	switch dtype {
	case tensor.String:
		return converted(key, field, recipe.Spell)
	case tensor.Bool:
		return converted(key, field, func(value any) bool { return value == true })
	case tensor.Float64:
		return converted(key, field, func(value any) float64 { number, _ := recipe.Float(value); return number })
	case tensor.Int64:
		return converted(key, field, func(value any) int64 {
			if value == true {
				return 1
			}
			whole, _ := value.(int64)
			return whole
		})
	}
	return converted(key, field, func(value any) any { return slices.Clone(source.AsList(value)) })
}

func converted[T any](key batch.Key, field *source.Field, convert func(any) T) batch.Column {
	return &batch.Single[T]{Key: key, Value: func(w *batch.Worker, e *batch.Example) T { return convert(field.Of(w.Position, e.Task)) }}
}
