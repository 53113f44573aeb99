package step

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

const (
	labelKey = "label"
	// ignoredLabel stands for no label. PyTorch's losses skip it.
	ignoredLabel = -100
)

// labelColumn holds one label for each example, or one for each part of its steps.
type labelColumn struct {
	keys   []batch.Key
	part   *batch.Part
	labels *label.Labels
	every  int64 // the steps of a part, or 0
	shares int   // the classes, if each has a row; else 0
}

func addLabel(b *Build) (err error) {
	l := b.Labels
	c := &labelColumn{part: b.Part, labels: l}
	if c.every, err = window.StepsOf(b.Signals, 0, "label.every", l.Every(), b.Errorf); err != nil {
		return err
	}
	key := batch.Key{Name: labelKey, DType: tensor.Float32, Padding: ignoredLabel, Meaning: "a number", Remedy: "; give all parts the same label.classes"}
	if l.IsList || l.Classes != nil && b.IsBlended {
		c.shares, key.Padding, key.Meaning = len(l.Classes), 0, fmt.Sprintf("any of %v", l.Classes)
		key.Axes = []batch.Axis{{Name: batch.Class, Size: c.shares}}
	} else if l.Classes != nil {
		key.DType, key.Meaning = tensor.Int64, fmt.Sprintf("one of %v", l.Classes)
	}
	if c.keys = []batch.Key{key}; c.every > 0 {
		context, future := b.stepAxes(0)
		context.Per, future.Per = c.every, c.every
		c.keys[0].Axes = append(slices.Clip(key.Axes), context)
		if key.Name, key.Axes = "future_"+labelKey, append(slices.Clip(key.Axes), future); b.Windows.HasHorizon() {
			c.keys = append(c.keys, key)
		}
	}
	return b.add(labelKey, batch.OfExample, c)
}

func (c *labelColumn) Keys() []batch.Key { return c.keys }

func (c *labelColumn) hasRowForEachClass() bool { return c.shares > 0 || c.labels.IsList }

func partsIn(steps, size int64) int64 { return (steps + size - 1) / size }

// ReadSteps gives a step for each part. Parts are counted from the end of a context that is padded on the left.
func (c *labelColumn) ReadSteps(w *batch.Worker, e *batch.Example, into *batch.Steps) (err error) {
	at := &e.Places[0]
	steps, size, horizon := at.Range, c.every, at.Horizon
	if size == 0 {
		steps, horizon = c.part.Windows.Cut(&e.Example, 0).Range, 0
		size = max(steps.Len(), 1)
	} else if size > 1 {
		steps = source.Range{From: at.From + at.Skip, To: at.From + at.Skip + at.Kept}
	}
	n, first := max(partsIn(steps.Len(), size), 1), steps.From
	if at.Lead > 0 || c.part.Padding.IsLeft {
		first = steps.To - n*size
	}
	codes := signal.Sized(&w.Float64, n+partsIn(horizon, size))
	fixed, isFixed := c.labels.Fixed(&e.Example)
	if !isFixed {
		err = c.labels.Parts(w.Reader, &w.Labels, codes[:n], steps, first, size, label.ContextLimit(&e.Example, &at.Cut))
	} else if len(fixed) > 0 {
		block.Fill(codes, fixed[0])
	}
	if !isFixed && horizon > 0 && err == nil {
		err = c.labels.Parts(w.Reader, &w.Labels, codes[n:], source.Range{From: at.To, To: at.To + horizon}, at.To, size, e.Limit)
	}
	into.Kind, into.Group, into.Source = batch.Labels, 0, c
	if !c.hasRowForEachClass() {
		into.Resize(1, n, int64(len(codes))-n)
		for i, code := range codes {
			into.Rows[0][i] = float32(code)
		}
		return err
	}
	into.Resize(c.shares, n, int64(len(codes))-n)
	for class, row := range into.Rows {
		for i, code := range codes {
			if row[i] = 0; isFixed && slices.Contains(fixed, float64(class)) || !isFixed && code == float64(class) {
				row[i] = 1
			} else if !isFixed && math.IsNaN(code) {
				row[i] = missing
			}
		}
	}
	return err
}

func (c *labelColumn) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	if err := cmp.Or(c.ReadSteps(w, e, &w.Own), edit(c.part, w, e)); err != nil {
		return err
	}
	at, s := &e.Places[0], &w.Own
	skip, kept, column := int64(0), int64(s.Context), int64(0)
	if c.every == 1 {
		skip, kept, column = at.Skip, at.Kept, at.Column
	} else if c.every > 1 && at.Column > 0 {
		column = partsIn(at.Column+at.Kept, c.every) - kept
	}
	for i, codes := range s.Rows {
		c.put(row, 0, i, column, codes[skip:][:kept])
		if len(c.keys) > 1 {
			c.put(row, 1, i, 0, codes[s.Context:])
		}
	}
	return nil
}

func (c *labelColumn) put(row batch.Row, k, i int, column int64, codes []float32) {
	from := int64(i)
	if c.every > 0 {
		from = from*row.Array(k).Width + column
	}
	if key := &c.keys[k]; key.DType == tensor.Int64 {
		putCodes(batch.Cells[int64](row, k)[from:], codes, ignoredLabel)
	} else {
		putCodes(batch.Cells[float32](row, k)[from:], codes, float32(key.Padding))
	}
}

// putCodes converts codes, and gives those that are missing a value.
func putCodes[T int64 | float32](dst []T, codes []float32, none T) {
	for i, code := range codes {
		if dst[i] = none; code == code {
			dst[i] = T(code)
		}
	}
}
