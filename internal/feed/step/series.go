package step

import (
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/tensor"
)

// series is the column of some channels of numbers: a group of targets, or the covariates of one role.
type series struct {
	keys []batch.Key
	// future and scaling are the places of those pairs among the keys, or 0.
	future, scaling int

	part   *batch.Part
	scaler *scale.Scaler
	kind   batch.Kind
	group  int
	// channels are places in the list. They are nil if each example has its own target.
	channels []int
	rows     int
	fills    []recipe.Choice // by channel of the list
	isFixed  bool            // all examples scale a channel alike
}

// newSeries returns a column whose keys start with a prefix. Nil channels stand for each example's own.
func (b *Build) newSeries(prefix string, kind batch.Kind, group int, channels []int, hasFuture bool) (*series, error) {
	fills, err := signal.Resolve(&b.Signals.List, b.Fill)
	if err != nil {
		return nil, b.Errorf("fill", "%w", err)
	}
	s := &series{part: b.Part, scaler: b.Scaler, kind: kind, group: group, channels: channels, rows: max(len(channels), 1), fills: fills, isFixed: true}
	if channels == nil {
		channels = signal.Places(0, b.Signals.Targets)
	}
	padding := math.NaN()
	for _, channel := range channels {
		_, isFixed := b.Scaler.Fixed(channel)
		if s.isFixed = s.isFixed && isFixed; fills[channel] != fillNaN {
			padding = 0
		}
	}
	rows := batch.Axis{Name: batch.Channel, Size: s.rows}
	addPair := func(prefix string, steps batch.Axis) {
		key := batch.Key{
			Name: prefix + "values", DType: tensor.Float32, Axes: []batch.Axis{rows, steps}, Group: group, Mask: prefix + "mask", Padding: padding,
			Remedy: "; list as many channels for each, or set univariate: true",
		}
		if steps.Name == batch.Future {
			key.Remedy = "; give all parts the same horizon and as many channels"
		}
		s.keys = append(s.keys, key, batch.Key{Name: key.Mask, DType: tensor.Bool, Axes: key.Axes, Group: group, Remedy: key.Remedy})
	}
	context, future := b.stepAxes(group)
	if addPair(prefix, context); hasFuture && b.Windows.HasHorizon() {
		s.future = len(s.keys)
		addPair(prefix+"future_", future)
	}
	if kind == batch.Targets && b.Normalize.Over != "" {
		s.addScaling(prefix, rows)
	}
	return s, nil
}

func (s *series) addScaling(prefix string, rows batch.Axis) {
	loc := batch.Key{Name: prefix + "loc", DType: tensor.Float32, Axes: []batch.Axis{rows}, Group: s.group, IsOptional: true}
	spread := loc
	spread.Name, spread.Padding = prefix+"scale", 1
	for _, channel := range s.channels {
		if by, _ := s.scaler.Fixed(channel); s.isFixed {
			loc.Constant, spread.Constant = append(loc.Constant, float32(by.Loc)), append(spread.Constant, float32(by.Scale))
		}
	}
	s.scaling, s.keys = len(s.keys), append(s.keys, loc, spread)
}

// Keys implements [batch.Column].
func (s *series) Keys() []batch.Key { return s.keys }

// trackOf returns the track of the worker's record that holds a channel of the list.
func trackOf(w *batch.Worker, channel int) int {
	if channel < w.List.Targets {
		return channel
	}
	return channel - w.List.Targets + w.Layout.Targets
}

func (s *series) track(w *batch.Worker, e *batch.Example, row int) int {
	if s.channels == nil {
		return int(e.Track)
	}
	return trackOf(w, s.channels[row])
}

// rows are one example's cells in an array of values and in its mask.
type rows struct {
	*batch.Array
	values   []float32
	mask     []bool
	isMarked bool
}

// turnTo takes the cells of a column's kth key and of the next. Returning them would be slower.
func (r *rows) turnTo(row batch.Row, k int) {
	r.Array, r.isMarked = row.Array(k), row.Array(k+1).IsMarked
	r.values, r.mask = batch.Cells[float32](row, k), batch.Cells[bool](row, k+1)
}

func (r *rows) at(row int, column, n int64) ([]float32, []bool) {
	if n == 0 {
		return nil, nil
	}
	from := int64(row)*r.Width + column
	return r.values[from:][:n], r.mask[from:][:n]
}

// Fill implements [batch.Column].
func (s *series) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	var context, future rows
	at, horizon := &e.Places[s.group], int64(0)
	if context.turnTo(row, 0); s.future > 0 {
		future.turnTo(row, s.future)
		horizon = at.Horizon
	}
	if s.part.Edits != nil || at.Kept < at.Len() {
		w.ReadsAtOnce = true
		return s.fillEdited(w, e, row, &context, &future)
	}
	isCold := context.IsCold(at.Kept)
	if s.isFixed && at.Kept == context.Width && horizon == future.width() && s.copyCached(w, e, row, &context, &future, isCold || context.IsLent) {
		w.ReadsAtOnce = w.ReadsAtOnce || !isCold && !context.IsLent
		return nil
	}
	w.ReadsAtOnce = true
	for i := range s.rows {
		track := s.track(w, e, i)
		values, mask := context.at(i, at.Column, at.Kept)
		ahead, aheadMask := future.at(i, 0, horizon)
		by, isObserved, err := s.read(w, e, track, values, ahead, isCold, context.IsLent)
		if err != nil {
			return err
		}
		if !isObserved {
			fill := s.fills[w.Tracks[track].Channel]
			finish(values, mask, context.isMarked, fill)
			finish(ahead, aheadMask, future.isMarked, fill)
		} else if !context.isMarked || horizon > 0 && !future.isMarked {
			batch.Mark(mask, isCold)
			batch.Mark(aheadMask, false)
		}
		s.noteScaling(row, i, by)
	}
	return nil
}

func (r *rows) width() int64 {
	if r.Array == nil {
		return 0
	}
	return r.Width
}

// copyCached is the short way for an example that fills its rows, and whose steps are all in the cache, scaled and
// observed. It reports whether it could be taken.
func (s *series) copyCached(w *batch.Worker, e *batch.Example, row batch.Row, context, future *rows, isCold bool) bool {
	from, size, horizon := e.Places[s.group].From, context.Width, future.width()
	if !context.isMarked || horizon > 0 && !future.isMarked || e.Places[s.group].Horizon > 0 && w.IsLimited() {
		return false
	}
	for i := range int64(s.rows) {
		first, second := w.Observed(s.track(w, e, int(i)), from, size+horizon)
		switch values, ahead := context.values[i*size:][:size], future.values[i*horizon:][:horizon]; {
		case first == nil:
			return false
		case second != nil || !isCold:
			deal(w, values, ahead, first, second, isCold)
		case horizon > 0:
			w.Gather.Add(values, first[:size])
			w.Gather.Add(ahead, first[size:])
		default:
			w.Gather.Add(values, first)
		}
	}
	if s.scaling > 0 && s.channels == nil {
		by, _ := s.scaler.Fixed(int(w.Tracks[e.Track].Channel))
		s.noteScaling(row, 0, by)
	} else if s.scaling > 0 {
		copy(batch.Cells[float32](row, s.scaling), s.keys[s.scaling].Constant)
		copy(batch.Cells[float32](row, s.scaling+1), s.keys[s.scaling+1].Constant)
	}
	return true
}

func (s *series) noteScaling(row batch.Row, i int, by scale.Scaling) {
	if s.scaling > 0 {
		batch.Cells[float32](row, s.scaling)[i], batch.Cells[float32](row, s.scaling+1)[i] = float32(by.Loc), float32(by.Scale)
	}
}

// read fills a track's context and future by the shortest way, and reports whether it knows that all steps are observed.
// Cold rows are too large for the processor's cache, and lent ones are for another process.
func (s *series) read(w *batch.Worker, e *batch.Example, track int, context, future []float32, isCold, isLent bool) (by scale.Scaling, isObserved bool, err error) {
	at := &e.Places[s.group]
	if s.isFixed && (at.Horizon == 0 || !w.IsLimited()) {
		by, _ = s.scaler.Fixed(int(w.Tracks[track].Channel))
		if first, second := w.Observed(track, at.From, int64(len(context)+len(future))); first != nil {
			deal(w, context, future, first, second, isCold || isLent)
			return by, true, nil
		}
		if isCold && len(future) == 0 {
			isObserved, err = stream(w, track, at.From, context, by)
			return by, isObserved, err
		}
	}
	by, err = s.scaler.Read(w.Reader, &w.Scaling, &e.Example, track, &at.Cut, context, future)
	return by, false, err
}

// deal copies two cached pieces of steps, one after the other, into a context and a future. Cold ones are complete once
// the worker's gather is flushed.
func deal(w *batch.Worker, context, future, first, second []float32, isCold bool) {
	for dst, src := context, first; len(dst) > 0 && len(src) > 0; {
		n := min(len(dst), len(src))
		if isCold {
			w.Gather.Add(dst, src[:n])
		} else {
			copy(dst, src)
		}
		if dst, src = dst[n:], src[n:]; len(dst) == 0 {
			dst, future = future, nil
		}
		if len(src) == 0 {
			src, second = second, nil
		}
	}
}

// stream fills a cold row, writing each step once if all are observed.
func stream(w *batch.Worker, track int, from int64, dst []float32, by scale.Scaling) (isObserved bool, err error) {
	if by == scale.Unscaled {
		if isDone, isObserved, err := w.Stream(track, from, dst); isDone {
			return isObserved, err
		}
	}
	steps := dst
	if len(dst) <= 2*signal.BlockSteps { // Scratch of this size stays in the processor's cache.
		steps = signal.Sized(&w.Float32, int64(len(dst)))
	}
	steps, err = w.Scaled(track, from, steps, by.Affine())
	return err == nil && &steps[0] != &dst[0] && !kernel.Stream(dst, steps), err
}

// ReadSteps reads an example for edits.
func (s *series) ReadSteps(w *batch.Worker, e *batch.Example, into *batch.Steps) error {
	return s.readSteps(w, e, into, func(int, scale.Scaling) {})
}

func (s *series) readSteps(w *batch.Worker, e *batch.Example, into *batch.Steps, note func(int, scale.Scaling)) error {
	at, horizon := &e.Places[s.group], int64(0)
	if s.future > 0 {
		horizon = at.Horizon
	}
	if at.Len()*int64(s.rows) > batch.MaxValues {
		return fmt.Errorf("%s is too long to be one example; add a window", w.Describe(e.Record))
	}
	into.Kind, into.Group, into.Source = s.kind, s.group, s
	into.Resize(s.rows, at.Len(), horizon)
	for i, steps := range into.Rows {
		by, _, err := s.read(w, e, s.track(w, e, i), steps[:into.Context], steps[into.Context:], false, false)
		if err != nil {
			return err
		}
		note(i, by)
	}
	return nil
}

// edit lets the part's edits work on the worker's own steps.
func edit(p *batch.Part, w *batch.Worker, e *batch.Example) error {
	for _, each := range p.Edits {
		if err := each.Apply(w, e, &w.Own); err != nil {
			return err
		}
	}
	return nil
}

// fillEdited makes an example in the worker's memory, since it is edited or truncated on its way into the batch.
func (s *series) fillEdited(w *batch.Worker, e *batch.Example, row batch.Row, context, future *rows) error {
	err := s.readSteps(w, e, &w.Own, func(i int, by scale.Scaling) { s.noteScaling(row, i, by) })
	if err == nil {
		err = edit(s.part, w, e)
	}
	at := &e.Places[s.group]
	for i := 0; i < s.rows && err == nil; i++ {
		fill := s.fills[w.Tracks[s.track(w, e, i)].Channel]
		context.take(w, i, at.Column, w.Own.Rows[i][:w.Own.Context], at.Skip, at.Kept, fill)
		ahead := w.Own.Rows[i][w.Own.Context:]
		future.take(w, i, 0, ahead, 0, int64(len(ahead)), fill)
	}
	return err
}

// take finishes some steps, and copies those that are kept into a row.
func (r *rows) take(w *batch.Worker, row int, column int64, steps []float32, skip, kept int64, fill recipe.Choice) {
	values, mask := r.at(row, column, kept)
	if kept == 0 {
		return
	}
	if isWhole := kept == int64(len(steps)); isWhole && (r.IsLent || r.IsCold(kept)) && !kernel.Stream(values, steps) {
		if !r.isMarked {
			batch.Mark(mask, false)
		}
		return
	}
	if kernel.HasNaN(steps) {
		observed := signal.Sized(&w.Bool, int64(len(steps)))
		finish(steps, observed, false, fill)
		copy(mask, observed[skip:])
	} else if !r.isMarked {
		batch.Mark(mask, false)
	}
	if r.IsLent || r.IsCold(kept) {
		kernel.Send(values, steps[skip:][:kept])
	} else {
		copy(values, steps[skip:])
	}
}
