// Package truth reads what predictions are compared with: the futures and labels of examples, in the data's own units
// and dates. Batches cannot serve for that, since they hold float32 and no history before their contexts.
package truth

import (
	"context"
	"iter"
	"math"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// pieceValues bounds an array of a piece, unless one example is larger.
const pieceValues = 1 << 15

// Examples are those of one split of one dataset. Their windows must not be drawn.
type Examples struct {
	*batch.Part
	Index   *window.Index
	Facts   *source.Facts
	Scaler  *scale.Scaler
	Labels  *label.Labels
	Targets int // of one example
}

// Piece holds arrays for consecutive examples. Each has the keys record (n), a position, and channel (n, C).
type Piece = map[string]any

// Horizons returns the steps of the longest future, and of all together.
func (x *Examples) Horizons() (longest, total int64) {
	if horizon := x.Windows.Horizon(0); horizon > 0 || !x.Windows.HasHorizon() {
		return horizon, horizon * x.Index.Len()
	}
	for row := range x.Index.Len() {
		e := x.Index.At(row, 0, 0)
		horizon := x.Windows.Cut(&e, 0).Horizon
		longest, total = max(longest, horizon), total+horizon
	}
	return longest, total
}

// Wanted says what to read of futures besides their values.
type Wanted struct {
	// Season is that of the seasonal error, or zero for none. NeedsSeason refuses a history that is no longer.
	Season      int64 `json:"season"`
	NeedsSeason bool  `json:"needs_season"`
	// Clock is that of the times, or empty for none.
	Clock Clock `json:"clock"`
}

// Futures yields pieces with actual (n, C, H), which is NaN where it is missing or past horizon (n); loc, scale and
// seasonal_error (n, C); time (n, H); and cutoff (n), the time of the step before the future.
func (x *Examples) Futures(ctx context.Context, wanted Wanted) iter.Seq2[Piece, error] {
	longest, _ := x.Horizons()
	f := &futures{Examples: x, Wanted: wanted, histories: make([]history, x.Targets)}
	return x.pieces(ctx, x.Targets*int(longest), func(piece Piece, n int) filler {
		actual := add[float64](piece, "actual", n, x.Targets, int(longest))
		loc, spread := add[float64](piece, "loc", n, x.Targets), add[float64](piece, "scale", n, x.Targets)
		seasonal, horizon := add[float64](piece, "seasonal_error", n, x.Targets), add[int64](piece, "horizon", n)
		times, cutoff := add[int64](piece, "time", n, int(longest)), add[int64](piece, "cutoff", n)
		block.Fill(actual, math.NaN())
		return func(r *signal.Reader, i int, e *window.Example, c *window.Cut) error {
			if history := c.To - x.Windows.Splits.Extent(e.Record).From; wanted.NeedsSeason && history <= wanted.Season {
				return timef.Errorf(timef.ErrInvalid, "%s has only %d steps before a future, and a season of %d needs more; "+
					"give a shorter season, or raise window.min_size above it, and window.size if that is less", r.Describe(e.Record), history, wanted.Season)
			}
			horizon[i] = c.Horizon
			wanted.Clock.times(r, cutoff[i:][:1], c.To-1)
			wanted.Clock.times(r, times[int64(i)*longest:][:c.Horizon], c.To)
			for target := range x.Targets {
				cell := i*x.Targets + target
				by, seasonalError, err := f.read(r, e, c, target, actual[int64(cell)*longest:])
				if err != nil {
					return err
				}
				loc[cell], spread[cell], seasonal[cell] = by.Loc, by.Scale, seasonalError
			}
			return nil
		}
	})
}

// futures is the state of one pass.
type futures struct {
	*Examples
	Wanted
	histories []history // by target of an example
	scratch   scale.Scratch
	context   []float32
}

// read copies one target's future into actual.
func (f *futures) read(r *signal.Reader, e *window.Example, c *window.Cut, target int, actual []float64) (by scale.Scaling, seasonal float64, err error) {
	h, track := &f.histories[target], trackOf(e, target)
	by, isFixed := f.Scaler.Fixed(int(r.Tracks[track].Channel))
	if !isFixed {
		by, err = f.Scaler.Read(r, &f.scratch, e, track, c, signal.Sized(&f.context, c.Len()), nil)
	}
	if h.turnTo(e, track, f.Windows.Splits.Extent(e.Record).From, f.Season); f.Season > 0 && err == nil {
		seasonal, err = h.seasonalError(r, c.To)
	}
	if err != nil {
		return by, 0, err
	}
	future, err := h.steps(r, c.To, min(c.To+c.Horizon, max(c.To, f.Windows.TargetsEnd(e.Record))))
	copy(actual, future)
	return by, seasonal, err
}

// Labelled yields pieces with start (n), the time of the first step, and label (n, K). That holds a number, the index of a
// class, or for a list 1 at each of its classes.
func (x *Examples) Labelled(ctx context.Context, clock Clock) iter.Seq2[Piece, error] {
	width, scratch := 1, &label.Scratch{}
	if x.Labels.IsList {
		width = len(x.Labels.Classes)
	}
	return x.pieces(ctx, max(width, x.Targets), func(piece Piece, n int) filler {
		labels, start := add[float64](piece, "label", n, width), add[int64](piece, "start", n)
		return func(r *signal.Reader, i int, e *window.Example, c *window.Cut) error {
			clock.times(r, start[i:][:1], c.From)
			codes, isFixed := x.Labels.Fixed(e)
			if whole := x.Windows.Cut(e, 0); !isFixed {
				return x.Labels.Parts(r, scratch, labels[i:][:1], whole.Range, whole.From, max(whole.Len(), 1), label.ContextLimit(e, &whole))
			}
			for _, code := range codes {
				if x.Labels.IsList {
					labels[i*width+int(code)] = 1
				} else {
					labels[i] = code
				}
			}
			return nil
		}
	})
}

// A filler writes the ith example of a piece. The reader has turned to its record.
type filler func(r *signal.Reader, i int, e *window.Example, c *window.Cut) error

// pieces goes through the examples in order. Start adds the arrays of n examples, each of which has so many values.
func (x *Examples) pieces(ctx context.Context, values int, start func(piece Piece, n int) filler) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		r := x.Signals.Reader(ctx)
		defer r.Release()
		var at batch.Place
		for row := int64(0); row < x.Index.Len(); {
			piece, n := Piece{}, int(min(int64(max(pieceValues/values, 1)), x.Index.Len()-row))
			record, channel := add[int64](piece, "record", n), add[int64](piece, "channel", n, x.Targets)
			fill, err := start(piece, n), ctx.Err()
			for i := 0; i < n && err == nil; i, row = i+1, row+1 {
				e := x.Index.At(row, 0, 0)
				x.Padding.Place(&at, &e, 0)
				r.Seek(e.Record, e.Split, e.Limit)
				record[i] = int64(r.Position)
				for target := range x.Targets {
					channel[i*x.Targets+target] = int64(r.Tracks[trackOf(&e, target)].Channel)
				}
				err = fill(r, i, &e, &at.Cut)
			}
			if !yield(piece, err) || err != nil {
				return
			}
		}
	}
}

func trackOf(e *window.Example, target int) int { return max(int(e.Track), target) }

// add puts an array of zeros into a piece, and returns its cells.
func add[T int64 | float64](piece Piece, key string, shape ...int) []T {
	size := 1
	for _, length := range shape {
		size *= length
	}
	cells := make([]T, size)
	piece[key] = tensor.New(cells, shape...)
	return cells
}
