package scale

import (
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// Scratch is the memory that one goroutine reuses.
type Scratch struct {
	context32, future32          []float32
	context64, future64, ordered []float64
}

// Read fills the context and the future of a track of the reader's record, with NaN for missing steps. The context is
// computed as if the record ended where the future starts. An empty future is not read.
func (s *Scaler) Read(r *signal.Reader, scratch *Scratch, e *window.Example, track int, c *window.Cut, context, future []float32) (Scaling, error) {
	t := &r.Tracks[track]
	by, isFixed := s.Fixed(int(t.Channel))
	switch {
	case isFixed:
		scaled := func(from int64, buffer []float32) ([]float32, error) {
			return r.Scaled(track, from, buffer, by.Affine())
		}
		before, after, err := readBoth(r, e, c, track, scaled, context, future)
		copy(context, before)
		copy(future, after)
		return by, err
	case t.IsFloat32() && s.baselines == nil:
		return readRaw(s, r, scratch, e, track, c, signal.Sized(&scratch.context32, c.Len()), signal.Sized(&scratch.future32, int64(len(future))), context, future)
	}
	return readRaw(s, r, scratch, e, track, c, signal.Sized(&scratch.context64, c.Len()), signal.Sized(&scratch.future64, int64(len(future))), context, future)
}

// readBoth reads a context and a future, each under its own limit. The results are the buffers, or part of the cache.
func readBoth[T signal.Float](r *signal.Reader, e *window.Example, c *window.Cut, track int, read func(int64, []T) ([]T, error), context, future []T) (_, _ []T, err error) {
	if c.Horizon > 0 {
		r.EndTrackAt(track, e.Anchor)
	}
	context, err = read(c.From, context)
	if r.EndTrackAt(track, signal.NoLimit); err == nil && len(future) > 0 {
		future, err = read(c.To, future)
	}
	r.EndAt(signal.NoLimit)
	return context, future, err
}

// readRaw is Read for a scaling that depends on the example.
func readRaw[T signal.Float](s *Scaler, r *signal.Reader, scratch *Scratch, e *window.Example, track int, c *window.Cut,
	rawContext, rawFuture []T, context, future []float32,
) (by Scaling, err error) {
	t, baseline := &r.Tracks[track], 0.0
	raw := func(from int64, buffer []T) ([]T, error) { return signal.Raw(r, track, from, buffer) }
	before, after, err := readBoth(r, e, c, track, raw, rawContext, rawFuture)
	if err != nil {
		return by, err
	}
	if s.baselines != nil {
		copy(rawContext, before)
		before, baseline = rawContext, s.subtractBaseline(t, any(rawContext).([]float64))
	}
	// An example that is its whole record need not be read twice.
	isWhole := c.From == 0 && c.To == r.Frames[t.Group].Steps && s.baselines == nil && !s.windows.Splits.AreByTime()
	switch scope := s.scopes[t.Channel]; {
	case scope == OverRecord && !isWhole:
		var tracks []Scaling
		tracks, err = s.scalingsOf(r.Context(), r.Number)
		by = tracks[track]
	case scope != OverRecord && scope != OverWindow:
		by = s.fixed[t.Channel]
	}
	if by == (Scaling{}) && err == nil { // also for a record that has no observed step in its train part
		by = Of(s.spec.Method, before, &scratch.ordered)
		err = s.checkFinite(by, r.Number, t.Channel)
	}
	if err == nil {
		err = signal.Round(r, t, context, before, by.Affine())
	}
	if err == nil {
		err = signal.Round(r, t, future, after, by.Affine())
	}
	by.Loc += baseline
	return by, err
}
