package step

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/tensor"
)

// learnStatics finds the categories of fields of text, and the scalings of fields of numbers.
func learnStatics(b *Build, names []string) error {
	for _, name := range names {
		field := b.Facts.Field(name)
		if field == nil {
			return b.Errorf("covariates.static", "%w", b.Facts.NoField(b.Context, name))
		}
		dtype := b.dtypeOf(field)
		_, hasCategories := b.Fit.Categories[name]
		switch {
		case dtype == 0:
			return b.Errorf("covariates.static", "%s holds lists, and a covariate is one number or one text; pass it on with fields", name)
		case b.Fit.IsGiven && dtype == tensor.String && !hasCategories:
			return b.noCategories(name)
		case b.Fit.IsGiven:
			continue
		}
		texts, numbers, err := learnedValues(b, field)
		if err != nil {
			return err
		}
		if dtype == tensor.String {
			b.Fit.Categories[name] = append([]string{}, slices.Sorted(maps.Keys(texts))...)
		} else if b.Normalize.Over != "" && b.Windows.Splits.HasTrain() && !slices.Contains(b.Normalize.Except, name) {
			if len(numbers) == 0 {
				return b.Errorf("normalize", "%s has no value in the train split, so it cannot be scaled; "+
					"leave it out of covariates.static, or name it in normalize.except", name)
			}
			b.Fit.Statics[name] = scale.Of(b.Normalize.Method, numbers, new([]float64))
		}
	}
	return nil
}

// learnedValues returns a field of each record or task in the split that is learned from, as texts and as numbers.
func learnedValues(b *Build, field *source.Field) (texts map[string]bool, numbers []float64, err error) {
	texts = map[string]bool{}
	add := func(value any) {
		if value != nil && value != "" {
			number, _ := recipe.Float(value)
			texts[recipe.Spell(value)], numbers = true, append(numbers, number)
		}
	}
	var pieces []window.Piece
	for record, r := range b.Signals.Records {
		if pieces, err = b.Windows.Splits.Pieces(pieces, int32(record), b.Windows.Splits.Learning()); err != nil {
			return nil, nil, err
		}
		for _, in := range slices.CompactFunc(pieces, func(a, b window.Piece) bool { return a.Task == b.Task }) {
			add(field.Of(r.Position, in.Task))
			for i := 0; in.Task != source.NoTask && i < len(b.Facts.Tasks[in.Task].Others); i++ {
				add(field.Of(b.Facts.Tasks[in.Task].Others[i], in.Task))
			}
		}
	}
	return texts, numbers, nil
}

// staticColumn holds a number or a code for each of some fields.
type staticColumn[T int64 | float32] struct {
	key      batch.Key
	fields   []*source.Field
	converts []func(any) T
}

func (c *staticColumn[T]) Keys() []batch.Key {
	key := c.key
	key.Axes = []batch.Axis{{Name: batch.Feature, Size: len(c.fields)}}
	return []batch.Key{key}
}

func (c *staticColumn[T]) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	cells := batch.Cells[T](row, 0)
	for i, field := range c.fields {
		cells[i] = c.converts[i](field.Of(w.Position, e.Task))
	}
	return nil
}

func addStatics(b *Build, names []string) (err error) {
	numbers := &staticColumn[float32]{key: batch.Key{Name: "static_values", DType: tensor.Float32}}
	codes := &staticColumn[int64]{key: batch.Key{Name: "static_codes", DType: tensor.Int64}}
	none := float32(0)
	if b.Fill.Default == fillNaN {
		none = missing
	}
	for _, name := range names {
		if categories, isText := b.Fit.Categories[name]; isText {
			codeOf := map[string]int64{}
			for i, text := range categories {
				codeOf[text] = int64(i + 1)
			}
			codes.fields = append(codes.fields, b.Facts.Field(name))
			codes.converts = append(codes.converts, func(value any) int64 { return codeOf[recipe.Spell(value)] })
			continue
		}
		by := cmp.Or(b.Fit.Statics[name], scale.Unscaled)
		numbers.fields = append(numbers.fields, b.Facts.Field(name))
		numbers.converts = append(numbers.converts, func(value any) float32 {
			if number, _ := recipe.Float(value); !math.IsNaN(number) {
				return float32((number - by.Loc) / by.Scale)
			}
			return none
		})
	}
	if numbers.fields != nil {
		err = b.add("covariates", batch.OfRecord, numbers)
	}
	if codes.fields != nil && err == nil {
		err = b.add("covariates", batch.OfRecord, codes)
	}
	return err
}
