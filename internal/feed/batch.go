package feed

import (
	"context"
	"fmt"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/tensor"
)

// maxBatchValues bounds one array of a batch, so that a slip in a size is an error and not the end of the process.
const maxBatchValues = 1 << 31

// pick is an example that a batch is to hold.
type pick struct {
	*plan
	example
	part int
}

// placement is where an example's steps go in a row of its group.
type placement struct {
	cut
	skip, kept int64 // of the cut's steps, after truncation
	width      int64 // the least that the row can be
}

func (p *plan) placementOf(e example, g int) placement {
	at, pad, sizes := placement{cut: p.cutOf(e, g)}, &p.recipe.Pad, &p.groups[g]
	at.kept = at.length()
	if pad.Truncate != recipe.NoTruncation && at.kept > sizes.padLength {
		if at.kept = sizes.padLength; pad.Truncate == recipe.TruncateLeft {
			at.skip = at.length() - at.kept
		}
		if p.recipe.Normalize != recipe.OverWindow && p.recipe.Fill == recipe.FillZero {
			at.from += at.skip // nothing depends on the steps that are cut off
			at.to, at.skip = at.from+at.kept, 0
		}
	}
	if at.width = max(at.kept, sizes.padLength); p.recipe.Pack == nil {
		at.width = max(at.width, sizes.size)
	}
	if multiple := int64(pad.Multiple); multiple > 1 {
		at.width = (at.width + multiple - 1) / multiple * multiple
	}
	return at
}

// arrays are the values and the mask of a group's contexts, or of its futures.
type arrays struct {
	values       []float32
	mask         []bool
	times        []int64
	channels     int64
	width        int64
	channelsLast bool
}

func (f *form) newArrays(examples int, channels int, width int64) (arrays, error) {
	a := arrays{channels: int64(channels), width: width, channelsLast: f.channelsLast}
	if float64(examples)*float64(channels)*float64(width) > maxBatchValues {
		return a, fmt.Errorf("a batch of %d examples, %d channels and %d steps has more than %d values; "+
			"use a window or a smaller batch", examples, channels, width, int64(maxBatchValues))
	}
	n := int64(examples) * a.channels * width
	a.values, a.mask = make([]float32, n), make([]bool, n)
	if f.timestamps {
		a.times = make([]int64, int64(examples)*width)
	}
	return a, nil
}

// row returns n steps of one channel, from a step on, unless channels come last.
func (a *arrays) row(example, channel, from, n int64) row {
	at := (example*a.channels+channel)*a.width + from
	return row{a.values[at : at+n], a.mask[at : at+n]}
}

// put copies a row that was made elsewhere.
func (a *arrays) put(example, channel, from int64, r row) {
	if !a.channelsLast {
		to := a.row(example, channel, from, int64(len(r.values)))
		copy(to.values, r.values)
		copy(to.mask, r.mask)
		return
	}
	at := (example*a.width+from)*a.channels + channel
	for step, value := range r.values {
		a.values[at], a.mask[at] = value, r.mask[step]
		at += a.channels
	}
}

// stamp sets the times of n steps of an example from column on. They are those of a timeline from step on.
func (a *arrays) stamp(example, column int64, t *timeline, step, n int64) {
	for i := int64(0); a.times != nil && i < n; i++ {
		a.times[example*a.width+column+i] = t.timeOf(max(step+i, 0))
	}
}

func (a *arrays) addTo(batch map[string]any, examples int, values, mask, time string) {
	shape := []int{examples, int(a.channels), int(a.width)}
	if a.channelsLast {
		shape[1], shape[2] = shape[2], shape[1]
	}
	batch[values], batch[mask] = tensor.New(a.values, shape...), tensor.New(a.mask, shape...)
	if a.times != nil {
		batch[time] = tensor.New(a.times, examples, int(a.width))
	}
}

// groupBatch is one group's part of a batch.
type groupBatch struct {
	context, future arrays
	loc, scale      []float32
	start, length   []int64
}

// makeBatch reads examples into arrays of their own. It allocates for the batch, and not for each example.
func (f *form) makeBatch(ctx context.Context, picks []pick, parts int) (_ map[string]any, err error) {
	groups := make([]groupBatch, len(f.groups))
	for g := range groups {
		if groups[g], err = f.newGroupBatch(g, picks); err != nil {
			return nil, err
		}
	}
	labels := f.newLabels(len(picks))
	workers := make([]*worker, parts)
	defer func() {
		for _, w := range workers {
			if w != nil {
				w.release()
			}
		}
	}()
	for i, at := range picks {
		if workers[at.part] == nil {
			workers[at.part] = at.acquire(ctx)
		}
		w := workers[at.part]
		for g := range groups {
			if err := w.addExample(&groups[g], g, int64(i), at.example); err != nil {
				return nil, err
			}
		}
		if err := w.addLabel(labels, i, at.example); err != nil {
			return nil, err
		}
		if i%16 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	batch := f.assemble(groups, picks)
	if labels != nil {
		batch[keyLabel] = labels
	}
	return batch, f.addTexts(ctx, batch, picks)
}

func (f *form) newGroupBatch(g int, picks []pick) (b groupBatch, err error) {
	width, keys, n := int64(0), &f.groups[g], len(picks)
	for _, at := range picks {
		width = max(width, at.placementOf(at.example, g).width)
	}
	if b.context, err = f.newArrays(n, keys.channels, width); err != nil {
		return b, err
	}
	if f.normalized {
		b.loc, b.scale = make([]float32, n*keys.channels), make([]float32, n*keys.channels)
	}
	b.start, b.length = make([]int64, n), make([]int64, n)
	b.future, err = f.newArrays(n, keys.channels, int64(keys.horizon))
	return b, err
}

// addExample fills row i of a group.
func (w *worker) addExample(b *groupBatch, g int, i int64, e example) error {
	at, r := w.placementOf(e, g), &w.records[e.record]
	if at.length() > maxBatchValues {
		return w.recipe.Errorf("window", "%s is too long to be one example; add a window", w.data.describe(int(r.position)))
	}
	column := at.lead
	if w.recipe.Pad.Left {
		column = b.context.width - at.kept
	}
	b.start[i], b.length[i] = at.from+at.skip-at.lead, at.kept
	b.context.stamp(i, column, &r.frames[g].timeline, at.from+at.skip, at.kept)
	b.future.stamp(i, 0, &r.frames[g].timeline, at.to, at.horizon)

	first := w.groups[g].first
	if e.track >= 0 {
		first = int(e.track)
	}
	inPlace := !b.context.channelsLast && at.kept == at.length()
	for channel := range b.context.channels {
		var context, future row
		if inPlace {
			context, future = b.context.row(i, channel, column, at.kept), b.future.row(i, channel, 0, at.horizon)
		} else {
			n := at.length()
			values, mask := sized(&w.row, n+at.horizon), sized(&w.rowMask, n+at.horizon)
			context, future = row{values[:n], mask[:n]}, row{values[n:], mask[n:]}
		}
		by, err := w.makeChannel(e.record, first+int(channel), at.cut, context, future)
		if err != nil {
			return err
		}
		if !inPlace {
			b.context.put(i, channel, column, row{context.values[at.skip:][:at.kept], context.mask[at.skip:][:at.kept]})
			b.future.put(i, channel, 0, future)
		}
		if b.loc != nil {
			b.loc[i*b.context.channels+channel], b.scale[i*b.context.channels+channel] = float32(by.loc), float32(by.scale)
		}
	}
	return nil
}

func (f *form) newLabels(examples int) *tensor.Tensor {
	switch f.label {
	case classLabel:
		return tensor.Zeros(tensor.Int64, examples)
	case multiLabel:
		return tensor.Zeros(tensor.Float32, examples, len(f.classes))
	case numberLabel:
		return tensor.Zeros(tensor.Float32, examples)
	}
	return nil
}

func (w *worker) addLabel(labels *tensor.Tensor, i int, e example) error {
	if labels == nil {
		return nil
	}
	if w.labeller.kind == multiLabel {
		for _, class := range w.labeller.codesOf(e) {
			tensor.Data[float32](labels)[i*len(w.labeller.classes)+int(class)] = 1
		}
		return nil
	}
	code, err := w.labelOf(e)
	if w.labeller.kind == classLabel {
		tensor.Data[int64](labels)[i] = int64(code)
	} else {
		tensor.Data[float32](labels)[i] = float32(code)
	}
	return err
}

// assemble gives the arrays their keys, and adds the keys that say where each example comes from.
func (f *form) assemble(groups []groupBatch, picks []pick) map[string]any {
	n := len(picks)
	batch := make(map[string]any, 12)
	for g := range groups {
		b, keys := &groups[g], &f.groups[g]
		b.context.addTo(batch, n, keys.values, keys.mask, keys.time)
		if keys.horizon > 0 {
			b.future.addTo(batch, n, keys.futureValues, keys.futureMask, keys.futureTime)
		}
		if f.normalized {
			batch[keys.loc], batch[keys.scale] = tensor.New(b.loc, n, keys.channels), tensor.New(b.scale, n, keys.channels)
		}
		start, length := tensor.New(b.start), tensor.New(b.length)
		if batch[keys.start], batch[keys.length] = start, length; g == 0 && keys.start != keyStart {
			batch[keyStart], batch[keyLength] = start.Clone(), length.Clone()
		}
	}
	batch[keyRecord] = columnOf(picks, func(at pick) int64 { return int64(at.records[at.record].position) })
	if f.univariate {
		batch[keyChannel] = columnOf(picks, func(at pick) int64 { return int64(at.records[at.record].tracks[max(at.track, 0)].channel) })
	}
	if f.tasks {
		batch[keyTask] = columnOf(picks, func(at pick) int64 { return at.tasks[at.task].id })
	}
	if f.mixed {
		batch[keyDataset] = columnOf(picks, func(at pick) int64 { return int64(at.part) })
	}
	for _, field := range f.fields {
		batch[field.name] = field.column(picks)
	}
	return batch
}
