package feed

import (
	"slices"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// row is where the steps of one channel go.
type row struct {
	values []float32
	mask   []bool
	// isCold says that the row is part of a batch that is too large for the processor's cache.
	isCold bool
}

// makeChannel reads, normalises and fills the context and the future of one track of an example.
func (w *worker) makeChannel(i int32, t int, c cut, context, future row) (by scaling, err error) {
	r := &w.records[i]
	track := &r.tracks[t]
	by, isKnown := unscaled, true
	switch w.recipe.Normalize {
	case recipe.OverTrain:
		by = w.trainScalings[track.channel]
	case recipe.OverWindow:
		isKnown = false
	case recipe.OverRecord:
		// An example that is its whole record need not be read twice.
		if isKnown = c.from != 0 || c.to != r.frames[track.group].steps; isKnown {
			tracks, err := w.scalingsOfRecord(i)
			if err != nil {
				return by, err
			}
			by = tracks[t]
		}
	}
	n := c.length() + c.horizon
	if context.isCold && track.narrow && isKnown && by == unscaled && c.horizon == 0 {
		return by, w.streamInto(context, i, t, c.from)
	}
	if found, at := w.cache.finiteBlock(i, t, track, c.from, n); found != nil && isKnown {
		if track.narrow {
			scaleObserved(found.narrow[at:][:n], by, context, future)
		} else {
			scaleObserved(found.wide[at:][:n], by, context, future)
		}
		return by, nil
	}
	switch {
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

// streamInto fills a row with a track's steps as they are, writing each once if all are observed.
func (w *worker) streamInto(r row, i int32, t int, from int64) error {
	buffer := r.values
	if len(buffer) <= 2*blockSteps { // Scratch of this size stays in the processor's cache.
		buffer = sized(&w.narrow, int64(len(buffer)))
	}
	raw, err := view(w, i, t, from, buffer)
	if err != nil {
		return err
	}
	if &raw[0] == &r.values[0] || kernel.Stream(r.values, raw) {
		r.finish(w.recipe.Fill)
		return nil
	}
	for rest := r.mask; len(rest) > 0; {
		n := min(len(rest), len(allObserved))
		kernel.StreamMask(rest[:n], allObserved[:n])
		rest = rest[n:]
	}
	return nil
}

// scaleObserved is the short way for at most a block of finite values, of which scaling can make no NaN.
func scaleObserved[T kernel.Float](raw []T, by scaling, context, future row) {
	kernel.Scale(context.values, raw[:len(context.values)], by.loc, by.factor)
	copy(context.mask, allObserved)
	if len(future.values) > 0 {
		kernel.Scale(future.values, raw[len(context.values):], by.loc, by.factor)
		copy(future.mask, allObserved)
	}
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
	if narrow, ok := any(raw).([]float32); ok && *by == unscaled {
		copy(future, narrow[copy(context, narrow):])
		return nil
	}
	kernel.Scale(context, raw[:len(context)], by.loc, by.factor)
	kernel.Scale(future, raw[len(context):], by.loc, by.factor)
	return nil
}

var allObserved = slices.Repeat([]bool{true}, blockSteps)

// finish sets the mask, and replaces the NaNs. Only the row's own steps are used, so nothing leaks into it.
func (r row) finish(fill recipe.Fill) {
	if !kernel.HasNaN(r.values) {
		for rest := r.mask; len(rest) > 0; {
			rest = rest[copy(rest, allObserved):]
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
