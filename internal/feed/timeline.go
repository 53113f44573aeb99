package feed

import (
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// timeline places a number of steps in their record's time. The zero kind belongs to a group without channels.
type timeline struct {
	kind  timef.AxisKind
	steps int64

	period             timef.Period // regular
	startIndex, offset int64        // regular
	stamps             []int64      // irregular
	calendar           string       // irregular, if its steps are months or the like and so have no gaps
}

func (t *timeline) isRegular() bool { return t.kind == timef.AxisRegular }
func (t *timeline) isStamped() bool { return t.kind == timef.AxisIrregular }
func (t *timeline) isOrdinal() bool { return t.kind == timef.AxisOrdinal }

// timeOf returns the offset of a step from 0 on. The step after the last gives the end.
func (t *timeline) timeOf(step int64) int64 {
	if !t.isStamped() {
		axis := timef.Axis{Period: t.period, StartIndex: t.startIndex, Offset: t.offset}
		return axis.TimeOf(step)
	}
	if step >= t.steps {
		return t.stamps[t.steps-1] + 1
	}
	return t.stamps[step]
}

// stepAt returns the first step at or after a time. On a regular axis it may lie outside the steps.
func (t *timeline) stepAt(time int64) int64 {
	if !t.isStamped() {
		axis := timef.Axis{Period: t.period, StartIndex: t.startIndex, Offset: t.offset}
		return axis.StepAt(time)
	}
	step, _ := slices.BinarySearch(t.stamps, time)
	return int64(step)
}

func (t *timeline) clamp(step int64) int64 { return min(max(step, 0), t.steps) }

// stepsIn returns the steps inside a span. A point, or an interval that falls between two steps, gives the step
// during which it happens.
func (t *timeline) stepsIn(span *timef.Span) (from, to int64) {
	end := span.End
	if span.IsPoint() {
		end = span.Start + 1
	}
	if !span.IsTime() {
		return t.clamp(span.Start), t.clamp(end)
	}
	if t.isOrdinal() || span.Start >= t.timeOf(t.steps) {
		return 0, 0
	}
	from, to = t.stepAt(span.Start), t.stepAt(end)
	return t.clamp(min(from, to-1)), t.clamp(to)
}

// inStepWith reports whether equal step numbers are equal times.
func (t *timeline) inStepWith(other *timeline) bool {
	switch {
	case t.kind != other.kind:
		return false
	case t.isStamped():
		return t.steps == other.steps && (&t.stamps[0] == &other.stamps[0] || slices.Equal(t.stamps, other.stamps))
	}
	return t.isOrdinal() || t.period == other.period && t.timeOf(0) == other.timeOf(0)
}

func periodRat(period timef.Period) *big.Rat { return big.NewRat(period.Num, period.Den) }

// floor rounds down a number that fits an int64.
func floor(x *big.Rat) int64 { return new(big.Int).Div(x.Num(), x.Denom()).Int64() }

// shareOf returns floor(share × n), exactly.
func shareOf(share *big.Rat, n int64) int64 { return floor(new(big.Rat).Mul(share, big.NewRat(n, 1))) }
