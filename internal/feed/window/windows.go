package window

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// Example is where one example comes from. Steps are those of the first group.
type Example struct {
	Record int32 // among the selected ones
	Task   int32 // or source.NoTask
	Track  int32 // of its only target, or -1 for all
	Event  int32 // among its record's, if it lies around one
	Split  int32
	// Drawn is the length of its context if that is drawn, and else zero.
	Drawn int32
	// Anchor is where the future starts, or without a horizon where the window does. End is the end of its piece.
	Anchor, End int64
	// Limit is the end of its time split, or [signal.NoLimit].
	Limit int64
}

// Cut is the steps of an example on one frame.
type Cut struct {
	source.Range       // without padding and future
	Lead         int64 // steps of padding before a short context
	Horizon      int64
}

// Windows lays examples in the pieces of splits.
type Windows struct {
	Splits *Splits

	spec    *Spec // nil if a piece is one example
	signals *signal.Signals
	facts   *source.Facts
	errorf  recipe.Errorf

	groups          []groupSizes
	stride, minSize length // in the first group
	least           int64
	varies          bool    // some length does
	horizons        []int32 // by record, if a field gives them
	events          [][]source.Event
	ends            []int64 // by record, under at: end
}

type groupSizes struct {
	size, horizon length
	fromOnset     int64
}

// New binds the key window, which may be nil. Ends holds the step after each record's last observed target, if the key
// asks for that.
func New(ctx context.Context, spec *Spec, splits *Splits, ends []int64) (*Windows, error) {
	w := &Windows{
		Splits: splits, spec: spec, signals: splits.signals, facts: splits.facts, errorf: splits.errorf, ends: ends,
		groups: make([]groupSizes, len(splits.signals.Groups)),
	}
	switch {
	case spec == nil:
		return w, nil
	case spec.Around != "":
		return w, w.resolveEvents(ctx)
	}
	if err := w.resolveSizes(ctx); err != nil {
		return nil, err
	}
	return w, w.checkOrigins(ctx)
}

// AreWhole reports whether an example is all of a piece.
func (w *Windows) AreWhole() bool { return w.spec == nil }

// HasHorizon reports whether examples have a future.
func (w *Windows) HasHorizon() bool { return w.spec.HasHorizon() }

// AreAtEnd reports whether futures start after the last observed target.
func (w *Windows) AreAtEnd() bool { return w.spec != nil && w.spec.IsAtEnd }

// PadLeft reports whether contexts of different lengths are aligned at their ends.
func (w *Windows) PadLeft() bool {
	return w.spec != nil && (w.spec.TakesAll || w.least > 0 || w.HasHorizon() && w.groups[0].size.varies())
}

// AreDrawn reports whether the examples differ from one epoch to the next.
func (w *Windows) AreDrawn() bool { return w.spec != nil && (w.spec.PerRecord > 0 || w.least > 0) }

// FollowCalendar reports whether the number of steps in some size depends on the date.
func (w *Windows) FollowCalendar() bool { return w.varies }

// Size returns the steps that a group's contexts are padded to, which is zero if they have no fixed size.
func (w *Windows) Size(group int) int64 { return w.groups[group].size.steps }

// IsFixed reports whether no context is longer than Size.
func (w *Windows) IsFixed() bool {
	return w.spec != nil && !w.spec.TakesAll && !w.groups[0].size.varies()
}

// Horizon returns the steps of a group's futures, which is zero if they differ between examples.
func (w *Windows) Horizon(group int) int64 {
	if horizon := w.groups[group].horizon; !horizon.varies() {
		return horizon.steps
	}
	return 0
}

// FromOnset returns where a group's windows start, counted from their events.
func (w *Windows) FromOnset(group int) int64 { return w.groups[group].fromOnset }

// Event returns the event that an example lies around, or nil.
func (w *Windows) Event(e *Example) *source.Event {
	if w.events == nil {
		return nil
	}
	return &w.events[w.signals.Records[e.Record].Position][e.Event]
}

// Overlap reports whether an epoch reads steps more than once, or much less than a stored page at a time.
func (w *Windows) Overlap() bool {
	const smallWindow = 1024
	first := &w.groups[0]
	return w.spec != nil && (w.stride.steps < first.size.steps+first.horizon.steps || first.size.steps < smallWindow)
}

func (w *Windows) horizonOf(record int32, group int) length {
	if w.horizons != nil {
		return length{steps: int64(w.horizons[record])}
	}
	return w.groups[group].horizon
}

func (w *Windows) strideOf(record int32) length {
	if w.stride.steps == 0 {
		return w.horizonOf(record, 0)
	}
	return w.stride
}

// Cut returns the steps of an example in a group.
func (w *Windows) Cut(e *Example, group int) (c Cut) {
	l, sizes := w.signals.Records[e.Record].Layout, &w.groups[group]
	f := &l.Frames[group]
	switch {
	case w.spec == nil:
		c.From, c.To = l.Carry(e.Anchor, f), l.Carry(e.End, f)
	case w.events != nil:
		c.From = onsetOf(w.Event(e), f) + sizes.fromOnset
		c.To = c.From + sizes.size.steps
	case sizes.horizon.steps > 0 || w.horizons != nil:
		c.To = l.Align(e.Anchor, f)
		c.From, c.Horizon = min(c.To, 0), w.after(e.Record, f, c.To, w.horizonOf(e.Record, group), 1)-c.To
		if w.Splits.extents != nil {
			c.From = min(c.To, l.Carry(w.Splits.extents[e.Record].From, f))
		}
		if !w.spec.TakesAll {
			c.From = max(c.From, w.after(e.Record, f, c.To, sizes.size, -1))
		}
		if !w.PadLeft() {
			c.Lead = sizes.size.steps - c.Len()
		}
	default:
		c.From = l.Align(e.Anchor, f)
		c.To = w.after(e.Record, f, c.From, sizes.size, 1)
		if w.after(e.Record, &l.Frames[0], e.Anchor, w.groups[0].size, 1) > e.End {
			c.To = min(c.To, l.Align(e.End, f))
		}
	}
	if e.Drawn > 0 {
		c.From = max(c.From, c.To-(int64(e.Drawn)*sizes.size.steps-1)/w.groups[0].size.steps-1)
	}
	return c
}

// Shortest returns the least that an example's first cut can be, whatever length is drawn for it.
func (w *Windows) Shortest(e *Example) Cut {
	least := *e
	least.Drawn = int32(w.least)
	return w.Cut(&least, 0)
}

// onsetOf returns the step of a frame that is nearest to where an event starts. It may lie outside the steps.
func onsetOf(event *source.Event, f *signal.Frame) int64 {
	switch {
	case !event.Span.IsTime():
		return event.Span.Start
	case f.IsOrdinal():
		return -1
	}
	return f.Nearest(event.Span.Start)
}

// TargetsEnd returns the step after a record's last observed target if the recipe ends it there, or [signal.NoLimit].
func (w *Windows) TargetsEnd(record int32) int64 {
	if w.ends == nil {
		return signal.NoLimit
	}
	return w.ends[record]
}

// Inputs returns the most records that an example is about.
func (w *Windows) Inputs() int {
	most := 1
	for i := 0; w.facts.OfTasks && i < len(w.facts.Tasks); i++ {
		most = max(most, 1+len(w.facts.Tasks[i].Others))
	}
	return most
}

// Others returns an example as it lies on each further record of its task.
func (w *Windows) Others(e *Example) (others []Example, err error) {
	if e.Task == source.NoTask {
		return nil, nil
	}
	for _, position := range w.facts.Tasks[e.Task].Others {
		pieces, err := w.Splits.otherPieces(position, e.Task)
		if err != nil {
			return nil, err
		}
		in, other := pieces[slices.IndexFunc(pieces, func(in Piece) bool { return in.Split == e.Split })], *e
		other.Record, _ = w.signals.Find(position)
		if other.Limit = in.Limit; w.spec == nil {
			other.Anchor, other.End = in.From, in.To
		}
		others = append(others, other)
	}
	return others, nil
}

// shared narrows a task's piece to the steps that its further records have too, since a window is the same steps of all.
func (w *Windows) shared(in Piece) (Piece, error) {
	if in.Task == source.NoTask || w.spec == nil {
		return in, nil
	}
	for _, position := range w.facts.Tasks[in.Task].Others {
		pieces, err := w.Splits.otherPieces(position, in.Task)
		if err != nil {
			return in, err
		}
		for _, other := range pieces {
			if other.Split == in.Split {
				in.Range = overlapOf(in.Range, other.Range)
			}
		}
	}
	return in, nil
}

// LeastSteps returns the fewest steps that a record needs for a window.
func (w *Windows) LeastSteps() int64 { return w.minSize.steps + w.horizonOf(0, 0).steps }
