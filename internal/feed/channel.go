package feed

import (
	"slices"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// row is where the steps of one channel go.
type row struct {
	values []float32
	mask   []bool
	// isCold says that the row is part of a batch that is too large for the processor's cache.
	isCold bool
	// isMarked says that the mask is all true already.
	isMarked bool
}

// makeChannel reads, normalises and fills the context and the future of one track of an example.
func (w *worker) makeChannel(i int32, t int, c cut, context, future row) (by scaling, err error) {
	r := &w.records[i]
	track := &r.tracks[t]
	if w.hasFixedScalings() {
		return w.fixedScaling(track), w.copyScaled(i, t, c, context, future)
	}
	// An example that is its whole record need not be read twice.
	isKnown := w.recipe.Normalize == recipe.OverRecord && (c.from != 0 || c.to != r.frames[track.group].steps)
	if isKnown {
		tracks, err := w.scalingsOfRecord(i)
		if err != nil {
			return by, err
		}
		by = tracks[t]
	}
	switch n := c.length() + c.horizon; {
	case !track.narrow:
		err = scaleInto(w, i, t, c, sized(&w.wide, n), &by, isKnown, context.values, future.values)
	case c.horizon > 0:
		err = scaleInto(w, i, t, c, sized(&w.narrow, n), &by, isKnown, context.values, future.values)
	default:
		err = scaleInto(w, i, t, c, context.values, &by, isKnown, context.values, nil)
	}
	if err == nil {
		context.finish(w.recipe.Fill)
		future.finish(w.recipe.Fill)
	}
	return by, err
}

// copyScaled is makeChannel under fixed scalings.
func (w *worker) copyScaled(i int32, t int, c cut, context, future row) error {
	if context.isCold && c.horizon == 0 {
		return w.streamInto(context, i, t, c.from)
	}
	buffer := context.values
	if c.horizon > 0 {
		buffer = sized(&w.narrow, c.length()+c.horizon)
	}
	steps, err := w.viewScaled(i, t, c.from, buffer)
	if err != nil {
		return err
	}
	copy(future.values, steps[copy(context.values, steps):])
	context.finish(w.recipe.Fill)
	future.finish(w.recipe.Fill)
	return nil
}

// streamInto fills a cold row, writing each step once if all are observed.
func (w *worker) streamInto(to row, i int32, t int, from int64) (err error) {
	r, n, isObserved := &w.records[i], int64(len(to.values)), false
	track := &r.tracks[t]
	if spec, chunks := w.asStored(i, track, from, n); spec != nil {
		isObserved, err = w.decoder.Stream(w.ctx, spec, chunks, from-track.first, to.values)
		err = w.blame(r, err)
	} else {
		steps := to.values
		if n <= 2*blockSteps { // Scratch of this size stays in the processor's cache.
			steps = sized(&w.narrow, n)
		}
		steps, err = w.viewScaled(i, t, from, steps)
		isObserved = err == nil && &steps[0] != &to.values[0] && !kernel.Stream(to.values, steps)
	}
	if !isObserved {
		to.finish(w.recipe.Fill)
	} else if !to.isMarked {
		streamObserved(to.mask)
	}
	return err
}

// asStored returns where n steps of a track lie, if a batch is to hold them as they are and the cache will not.
func (w *worker) asStored(i int32, t *track, from, n int64) (*timef.Spec, []values.Chunk) {
	r := &w.records[i]
	if !t.narrow || from < t.first || from+n > t.end || w.fixedScaling(t) != unscaled || w.cache.slotsOf(i, r) != nil {
		return nil, nil
	}
	if spec, chunks := w.storage(r, t.signal); len(spec.Shape) == 0 {
		return spec, chunks
	}
	return nil, nil
}

// scaleInto reads a cut through buffer, which may be context itself, and measures its scaling unless that is known.
func scaleInto[T kernel.Float](w *worker, i int32, t int, c cut, buffer []T, by *scaling, isKnown bool, context, future []float32) error {
	raw, err := view(w, i, t, c.from, buffer)
	if err == nil && !isKnown {
		r := &w.records[i]
		*by, err = w.scalingOf(momentsOf(raw[:len(context)]), r.position, r.tracks[t].channel)
	}
	if err != nil {
		return err
	}
	kernel.Scale(context, raw[:len(context)], by.loc, by.factor)
	kernel.Scale(future, raw[len(context):], by.loc, by.factor)
	return nil
}

var allObserved = slices.Repeat([]bool{true}, blockSteps)

func markObserved(mask []bool) {
	for len(mask) > 0 {
		mask = mask[copy(mask, allObserved):]
	}
}

func streamObserved(mask []bool) {
	for part := range slices.Chunk(mask, len(allObserved)) {
		kernel.StreamMask(part, allObserved[:len(part)])
	}
}

// finish sets the mask, and replaces the NaNs. Only the row's own steps are used, so nothing leaks into it.
func (r row) finish(fill recipe.Fill) {
	if !kernel.HasNaN(r.values) {
		if !r.isMarked {
			markObserved(r.mask)
		}
		return
	}
	last := -1 // the latest observed step
	for step, value := range r.values {
		if r.mask[step] = value == value; r.mask[step] {
			if step > last+1 {
				r.bridge(fill, last, step)
			}
			last = step
		}
	}
	r.bridge(fill, last, len(r.values))
}

// bridge fills the steps between two observed ones, either of which may lie just outside the row.
func (r row) bridge(fill recipe.Fill, before, after int) {
	hole := r.values[before+1 : after]
	hasBefore, hasAfter := before >= 0, after < len(r.values)
	switch {
	case fill == recipe.FillLinear && hasBefore && hasAfter:
		from, to := float64(r.values[before]), float64(r.values[after])
		for i := range hole {
			// Between an infinity and anything else there is no line.
			if hole[i] = float32(from + (to-from)*float64(i+1)/float64(after-before)); hole[i] != hole[i] {
				hole[i] = 0
			}
		}
	case fill != recipe.FillZero && hasBefore:
		fillWith(hole, r.values[before])
	case fill == recipe.FillLinear && hasAfter:
		fillWith(hole, r.values[after])
	default:
		clear(hole)
	}
}
