package source

import (
	"time"

	"github.com/timeloom/timeloom/internal/period"
)

// Clock ties a record's times to dates.
type Clock struct {
	// Start is the Unix time of the record's zero, if IsDated.
	Start               int64
	IsDated, IsZoneless bool
	// Zone is where the record was made. It is nil if that is unknown, and its days are then those of UTC.
	Zone *time.Location
}

// Wall returns what the record's clocks show at one of its times.
func (c Clock) Wall(time int64) int64 { return period.Wall(c.Start+time, c.Zone) }

// TimeOfWall undoes [Clock.Wall].
func (c Clock) TimeOfWall(wall int64) int64 { return period.Instant(wall, c.Zone) - c.Start }

// Add returns the time that lies k steps of the record's calendar after another.
func (c Clock) Add(time int64, step period.Step, k int64) int64 {
	return step.In(c.Zone).At(c.Start+time, k) - c.Start
}

// ChangesWithin reports whether the clocks are put forward or back during a timeline.
func (c Clock) ChangesWithin(t *Timeline) bool {
	if c.Zone == nil || !c.IsDated || t.IsOrdinal() {
		return false
	}
	_, end := time.UnixMicro(c.Start + t.TimeOf(0)).In(c.Zone).ZoneBounds()
	return !end.IsZero() && end.UnixMicro() < c.Start+t.TimeOf(t.Steps)
}

// IsEven reports whether a timeline's steps are equally long up to one. Days that have been so during a record, because
// its clocks never changed or it had no weekend, go on by its calendar after its end.
func (c Clock) IsEven(t *Timeline, to int64) bool {
	if !t.IsRegular() || to <= t.Steps {
		return t.IsRegular()
	}
	stamped := *t
	stamped.Steps-- // a change during the last step says nothing of the stamps
	return t.Calendar == "" && (c.Zone == nil || !c.IsDated || t.Period.Den != 1 || t.Period.Num%period.Day != 0 || c.ChangesWithin(&stamped))
}

// Times fills dst with the times of a timeline's steps from one on. Steps past the end go on by the rate or by the
// calendar. It reports false if there are such steps and the timeline has neither.
func (c Clock) Times(dst []int64, t *Timeline, from int64) bool {
	var calendar period.Step
	for i := range dst {
		step := max(from+int64(i), 0)
		if step < t.Steps || t.IsOrdinal() || c.IsEven(t, step+1) {
			dst[i] = t.TimeOf(step)
			continue
		}
		if t.IsRegular() && t.Calendar == "" {
			dst[i] = c.TimeOfWall(c.Wall(t.TimeOf(0)) + step*t.Period.Num)
			continue
		}
		if calendar == (period.Step{}) {
			var err error
			if calendar, err = period.Parse(t.Calendar); err != nil {
				return false
			}
		}
		if dst[i] = c.Add(t.TimeOf(t.Steps-1), calendar, step-t.Steps+1); calendar.Months() > 0 {
			dst[i] = c.usualDay(t, calendar, step, dst[i])
		}
	}
	return true
}

// usualDay moves the time of a step past the end to the day of its month on which the timeline's steps lie.
func (c Clock) usualDay(t *Timeline, months period.Step, step, time int64) int64 {
	const recent = 24
	from := max(t.Steps-recent, 0)
	// Months count from the first step, since the last may have been cut short, as 30 January is to 28 February.
	first, isEven := t.TimeOf(0), true
	for k := from; k < t.Steps && isEven; k++ {
		isEven = c.Add(first, months, k) == t.TimeOf(k)
	}
	if isEven {
		return c.Add(first, months, step)
	}
	for _, isLast := range [...]bool{false, true} {
		var onEdge int64
		for k := from; k < t.Steps; k++ {
			if wall := c.Wall(t.TimeOf(k)); period.BusinessEdge(wall, isLast) == wall {
				onEdge++
			}
		}
		if 3*onEdge >= 2*(t.Steps-from) { // Holidays move some.
			return c.TimeOfWall(period.BusinessEdge(c.Wall(time), isLast))
		}
	}
	return time
}
