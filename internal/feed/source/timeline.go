package source

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// MaxSteps bounds a record after resampling, so that steps can be added without overflow.
const MaxSteps = 1 << 56

// Range is the steps [From, To).
type Range struct{ From, To int64 }

// Len returns the number of steps.
func (r Range) Len() int64 { return r.To - r.From }

// Timeline places a number of steps in their record's time, which counts microseconds.
type Timeline struct {
	Kind  timef.AxisKind // empty for a group without channels
	Steps int64

	Period             timef.Period // regular
	StartIndex, Offset int64        // regular
	Stamps             []int64      // irregular
	Calendar           string       // if its steps are months or the like, and so have no gaps
	CalendarEnd        int64        // irregular: when the last of such steps ends, or 0
}

// IsRegular reports whether the steps have a rate.
func (t *Timeline) IsRegular() bool { return t.Kind == timef.AxisRegular }

// IsStamped reports whether each step has a time of its own.
func (t *Timeline) IsStamped() bool { return t.Kind == timef.AxisIrregular }

// IsOrdinal reports whether the steps have no times.
func (t *Timeline) IsOrdinal() bool { return t.Kind == timef.AxisOrdinal }

// TimeOf returns the time of a step. The step after the last gives the end.
func (t *Timeline) TimeOf(step int64) int64 {
	if !t.IsStamped() {
		axis := timef.Axis{Period: t.Period, StartIndex: t.StartIndex, Offset: t.Offset}
		if before := -t.StartIndex - step; before > 0 {
			return t.Offset - (&timef.Axis{Period: t.Period}).TimeOf(before)
		}
		return axis.TimeOf(step)
	}
	if step >= t.Steps {
		return t.Stamps[t.Steps-1] + 1
	}
	return t.Stamps[step]
}

// Edge is TimeOf, except that the last step of a calendar lasts as long as the calendar says.
func (t *Timeline) Edge(step int64) int64 {
	if step >= t.Steps && t.CalendarEnd != 0 {
		return t.CalendarEnd
	}
	return t.TimeOf(step)
}

// Start returns the time of the first step, or 0 if there are no times.
func (t *Timeline) Start() int64 {
	if t.IsOrdinal() {
		return 0
	}
	return t.TimeOf(0)
}

// StepAt returns the first step at or after a time. On a regular axis it may lie outside the steps.
func (t *Timeline) StepAt(time int64) int64 {
	if !t.IsStamped() {
		axis := timef.Axis{Period: t.Period, StartIndex: t.StartIndex, Offset: t.Offset}
		return axis.StepAt(time)
	}
	step, _ := slices.BinarySearch(t.Stamps, time)
	return int64(step)
}

// Nearest returns the step nearest to a time, and the later of two that tie. A time beyond the steps may give a step
// outside them.
func (t *Timeline) Nearest(time int64) int64 {
	step := t.StepAt(time)
	switch {
	case t.IsStamped() && step == 0 && time < t.Stamps[0]:
		return -1
	case t.IsStamped() && (step == 0 || step == t.Steps && t.CalendarEnd == 0):
		return step
	case time-t.TimeOf(step-1) < t.Edge(step)-time:
		return step - 1
	}
	return step
}

// Clamp returns the nearest step from the first to the one after the last.
func (t *Timeline) Clamp(step int64) int64 { return min(max(step, 0), t.Steps) }

// StepsIn returns the steps inside a span. A point, or an interval that falls between two steps, gives the step
// during which it happens.
func (t *Timeline) StepsIn(span *timef.Span) Range {
	end := span.End
	if span.IsPoint() {
		end = span.Start + 1
	}
	if !span.IsTime() {
		return Range{t.Clamp(span.Start), t.Clamp(end)}
	}
	if t.IsOrdinal() || span.Start >= t.Edge(t.Steps) {
		return Range{}
	}
	from, to := t.StepAt(span.Start), t.StepAt(end)
	return Range{t.Clamp(min(from, to-1)), t.Clamp(to)}
}

// InStepWith reports whether equal step numbers are equal times.
func (t *Timeline) InStepWith(other *Timeline) bool {
	switch {
	case t.Kind != other.Kind:
		return false
	case t.IsStamped():
		return t.Steps == other.Steps && (&t.Stamps[0] == &other.Stamps[0] || slices.Equal(t.Stamps, other.Stamps))
	}
	return t.IsOrdinal() || t.Period == other.Period && t.TimeOf(0) == other.TimeOf(0)
}

// StepNear returns the step of a regular timeline at which something starts, or else the next one. Offsets are whole
// microseconds, so a start may miss its step by one.
func (t *Timeline) StepNear(start int64) (step int64, isOnStep bool) {
	step = t.StepAt(start - 1)
	if t.TimeOf(step+1) == start {
		step++
	}
	return step, t.TimeOf(step) <= start+1
}

// Find returns the step at which another timeline starts, if all its steps lie on this one's grid.
func (t *Timeline) Find(other *Timeline) (first int64, ok bool) {
	if !t.IsRegular() || !other.IsRegular() {
		return 0, t.InStepWith(other)
	}
	first, ok = t.StepNear(other.Start())
	return first, ok && t.Period == other.Period
}

// Describe gives the rate for a message.
func (t *Timeline) Describe() string {
	switch {
	case t.IsRegular():
		return FormatPeriod(t.Period)
	case t.IsOrdinal():
		return "no times"
	case t.Calendar != "":
		return "steps of " + t.Calendar
	}
	return "irregular times"
}

// FormatPeriod writes a period below one second as a rate, and a longer one as a duration.
func FormatPeriod(p timef.Period) string {
	if hertz := p.Hertz(); hertz > 1 || p.Den != 1 {
		return fmt.Sprintf("%.9gHz", hertz)
	}
	return period.FormatLength(p.Num)
}

// Micros returns a period as a number.
func Micros(p timef.Period) *big.Rat { return big.NewRat(p.Num, p.Den) }

// Floor rounds down a number that fits an int64.
func Floor(x *big.Rat) int64 { return new(big.Int).Div(x.Num(), x.Denom()).Int64() }

// ShareOf returns floor(share × n), exactly.
func ShareOf(share *big.Rat, n int64) int64 { return Floor(new(big.Rat).Mul(share, big.NewRat(n, 1))) }
