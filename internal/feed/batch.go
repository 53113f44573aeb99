package feed

import (
	"context"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/tensor"
)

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

// place fills in at, which is quicker than returning it.
func (p *plan) place(at *placement, e example, g int) {
	c, pad, sizes := p.cutOf(e, g), &p.recipe.Pad, &p.groups[g]
	at.from, at.to, at.lead, at.horizon, at.skip, at.kept = c.from, c.to, c.lead, c.horizon, 0, c.length()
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
}

// groupBatch is one group's part of a batch.
type groupBatch struct {
	context, future arrays
	loc, scale      []float32
	start, length   []int64
}

// makeBatch reads examples into arrays of their own. It allocates for the batch, and not for each example.
func (f *form) makeBatch(ctx context.Context, allocate Allocator, picks []pick, parts int) (_ map[string]any, err error) {
	groups := make([]groupBatch, len(f.groups))
	for g := range groups {
		if groups[g], err = f.newGroupBatch(allocate, g, picks); err != nil {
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
	for i := range picks {
		at := &picks[i]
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
	kernel.Fence()
	batch := f.assemble(groups, picks)
	if labels != nil {
		batch[keyLabel] = labels
	}
	return batch, f.addTexts(ctx, batch, picks)
}

func (f *form) newGroupBatch(allocate Allocator, g int, picks []pick) (b groupBatch, err error) {
	width, shortest, keys, n := int64(0), int64(maxSteps), &f.groups[g], len(picks)
	var placed placement
	for i := range picks {
		picks[i].place(&placed, picks[i].example, g)
		width, shortest = max(width, placed.width), min(shortest, placed.kept)
	}
	if b.context, err = f.newArrays(allocate, &f.spares[g].context, n, keys.channels, width, shortest < width); err != nil {
		return b, err
	}
	if f.normalized {
		b.loc, b.scale = make([]float32, n*keys.channels), make([]float32, n*keys.channels)
	}
	b.start, b.length = make([]int64, n), make([]int64, n)
	b.future, err = f.newArrays(allocate, &f.spares[g].future, n, keys.channels, int64(keys.horizon), false)
	if shortest == width {
		b.context.mark()
	}
	b.future.mark()
	return b, err
}

// addExample fills row i of a group.
func (w *worker) addExample(b *groupBatch, g int, i int64, e example) error {
	var at placement
	w.place(&at, e, g)
	r := &w.records[e.record]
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
	if inPlace && at.kept == b.context.width && w.copyCached(b, i, e.record, first, at.from) {
		return nil
	}
	for channel := range b.context.channels {
		var context, future row
		if inPlace {
			context, future = b.context.rowAt(i, channel, column, at.kept), b.future.rowAt(i, channel, 0, at.horizon)
		} else {
			n := at.length()
			values, mask := sized(&w.row, n+at.horizon), sized(&w.rowMask, n+at.horizon)
			context, future = row{values: values[:n], mask: mask[:n]}, row{values: values[n:], mask: mask[n:]}
		}
		by, err := w.makeChannel(e.record, first+int(channel), at.cut, context, future)
		if err != nil {
			return err
		}
		if !inPlace {
			b.context.put(i, channel, column, row{values: context.values[at.skip:][:at.kept], mask: context.mask[at.skip:][:at.kept]})
			b.future.put(i, channel, 0, future)
		}
		if b.loc != nil {
			b.loc[i*b.context.channels+channel], b.scale[i*b.context.channels+channel] = float32(by.loc), float32(by.scale)
		}
	}
	return nil
}

// copyCached is the short way for a small example without padding, whose steps are all in the cache, scaled and
// observed. It reports whether it could be taken.
func (w *worker) copyCached(b *groupBatch, i int64, record int32, first int, from int64) bool {
	r, channels, size, horizon := &w.records[record], b.context.channels, b.context.width, b.future.width
	if !w.hasFixedScalings() || b.context.isCold(size) {
		return false
	}
	held := w.cache.slotsOf(record, r)
	if held == nil {
		return false
	}
	row, context, future := i*channels, b.context.values, b.future.values
	for t := first; t < first+int(channels); t, row = t+1, row+1 {
		steps := held.observed(t, &r.tracks[t], from, size+horizon)
		if steps == nil {
			return false
		}
		if b.context.isLent {
			kernel.Send(context[row*size:], steps[:size])
			kernel.Send(future[row*horizon:], steps[size:])
		} else {
			copy(context[row*size:], steps[:size])
			copy(future[row*horizon:], steps[size:])
		}
		if b.loc != nil {
			by := w.fixedScaling(&r.tracks[t])
			b.loc[row], b.scale[row] = float32(by.loc), float32(by.scale)
		}
	}
	b.context.markRows(i*channels, channels)
	b.future.markRows(i*channels, channels)
	return true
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
