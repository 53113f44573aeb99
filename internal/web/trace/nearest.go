package trace

import (
	"context"
	"math"

	"github.com/timeloom/timeloom/timef"
)

// A Step is a signal's step with its place.
type Step struct{ Index, Place int64 }

// Around holds the steps next to a place. Each is nil if there is none.
type Around struct {
	Before, On, After *Step
	place             int64
	// gap is where the gap between Before and After starts, if there is one.
	gap int64
}

// Around finds the steps next to a place.
func (r *Reducer) Around(ctx context.Context, place int64) (Around, error) {
	around := Around{place: place, gap: math.MaxInt64}
	if err := r.lock(ctx); err != nil {
		return around, err
	}
	defer r.unlock()
	start, end, err := r.Steps(ctx, place, place+1)
	stepAt := func(index int64) *Step {
		if err != nil || index < 0 || index >= r.signal.Values.Len() {
			return nil
		}
		if r.signal.Axis.Kind == timef.AxisOrdinal {
			return &Step{index, index}
		}
		var times []int64
		if times, err = r.signal.Axis.Times(ctx, index, index+1); err != nil {
			return nil
		}
		return &Step{index, times[0]}
	}
	around.Before = stepAt(start - 1)
	around.After = stepAt(end)
	if start < end {
		around.On = stepAt(start)
	} else if around.Before != nil && around.After != nil && around.After.Place-around.Before.Place > r.longest {
		around.gap = around.Before.Place + usualInterval(r.longest)
	}
	return around, err
}

// Nearest returns the step to read. One that is within slack is always read; otherwise none is, in a gap or beyond
// the ends. If the signal holds its values, as a category does, the step before is read up to the next one.
func (a Around) Nearest(slack int64, holds bool) (step *Step, inGap bool) {
	if a.On != nil {
		return a.On, false
	}
	nearest := a.Before
	if a.Before == nil || a.After != nil && a.After.Place-a.place < a.place-a.Before.Place {
		nearest = a.After
	}
	switch {
	case nearest != nil && max(nearest.Place-a.place, a.place-nearest.Place) <= slack:
		return nearest, false
	case a.Before == nil || a.After == nil:
		return nil, false
	case a.place >= a.gap:
		return nil, true
	case holds:
		return a.Before, false
	}
	return nearest, false
}

// Gaps measures the time that at most the first so many steps cover, and how much of it lies in gaps.
func (r *Reducer) Gaps(ctx context.Context, steps int64) (missing, covered int64, err error) {
	if err := r.lock(ctx); err != nil {
		return 0, 0, err
	}
	defer r.unlock()
	times, err := r.signal.Axis.Times(ctx, 0, min(steps, r.signal.Values.Len()))
	for i := 1; i < len(times); i++ {
		interval := times[i] - times[i-1]
		covered += interval
		if interval > r.longest {
			missing += interval - usualInterval(r.longest)
		}
	}
	return missing, covered, err
}

// usualInterval returns the median interval that the longest one was derived from.
func usualInterval(longest int64) int64 { return max(longest-longest/3, 1) }
