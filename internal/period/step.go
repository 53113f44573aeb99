package period

import (
	"context"
	"fmt"
	"time"

	"github.com/timeloom/timeloom/timef"
)

// Step is the distance between the values of a series: a fixed period, or some months, business days or local days.
// The zero Step is none.
type Step struct {
	// Period is zero for a step of the calendar.
	Period                     timef.Period
	months, businessDays, days int64
	// zone is the one whose calendar counts, or nil for UTC and for times without a zone.
	zone *time.Location
}

// Months returns the step's length in months, or 0.
func (s Step) Months() int64 { return s.months }

// BusinessDays returns the step's length in days from Monday to Friday, or 0.
func (s Step) BusinessDays() int64 { return s.businessDays }

// Days returns the length of a step that was written in whole days or weeks, or 0.
func (s Step) Days() int64 { return s.days }

// IsCalendar reports whether the step's length depends on the date.
func (s Step) IsCalendar() bool {
	return s.months > 0 || s.businessDays > 0 || s.days > 0 && s.zone != nil
}

// In returns the step as the calendar of a zone counts it, so that a day of 23 hours is one day. A nil zone, a step
// that has a zone already and a fixed length such as "24h" change nothing.
func (s Step) In(zone *time.Location) Step {
	if zone != nil && s.zone == nil && (s.IsCalendar() || s.days > 0) {
		s.Period, s.zone = timef.Period{}, zone
	}
	return s
}

// String returns the step as --freq takes it.
func (s Step) String() string {
	switch {
	case s.businessDays > 0:
		return fmt.Sprintf("%dbd", s.businessDays)
	case s.months > 0 && s.months%12 == 0:
		return fmt.Sprintf("%dy", s.months/12)
	case s.months > 0:
		return fmt.Sprintf("%dmo", s.months)
	case s.days > 0:
		return fmt.Sprintf("%dd", s.days)
	case s.Period.Den == 1 && s.Period.Num%Day == 0:
		return fmt.Sprintf("%dh", s.Period.Num/Hour)
	case s.Period.Den != 1:
		return fmt.Sprintf("%gHz", s.Period.Hertz())
	}
	return FormatLength(s.Period.Num)
}

// FormatLength writes a length of time in the largest unit that divides it.
func FormatLength(micros int64) string {
	for i, unit := range [...]int64{Day, Hour, Minute, Second, Millisecond} {
		if micros%unit == 0 {
			return fmt.Sprint(micros/unit, [...]string{"d", "h", "min", "s", "ms"}[i])
		}
	}
	return fmt.Sprint(micros, "us")
}

// Origin returns the first slot of a grid that begins at a stamp. As in pandas, business days that begin on
// a weekend begin on the Monday after.
func (s Step) Origin(first int64) int64 {
	if weekday := Weekday(Wall(first, s.zone)); s.businessDays > 0 && weekday > 4 {
		return Instant(Wall(first, s.zone)+(7-weekday)*Day, s.zone)
	}
	return first
}

// At returns the time of slot k of the grid from origin. Months that begin on a month's last day stay on
// last days.
func (s Step) At(origin, k int64) int64 {
	switch {
	case s.zone != nil && k != 0:
		onWall := Step{months: s.months, businessDays: s.businessDays, days: s.days}
		return Instant(onWall.At(Wall(origin, s.zone), k), s.zone)
	case s.zone != nil:
		return origin
	case s.days > 0:
		return origin + k*s.days*Day
	case s.businessDays > 0:
		days := k * s.businessDays
		return origin + (days+2*floorDiv(Weekday(origin)+days, 5))*Day
	case s.months > 0:
		year, month, day := time.UnixMicro(origin).UTC().Date()
		target := int(month) + int(k*s.months)
		if last := DaysIn(year, target); day > last || day == DaysIn(year, int(month)) {
			day = last
		}
		return time.Date(year, time.Month(target), day, 0, 0, 0, 0, time.UTC).UnixMicro() + origin - floorDiv(origin, Day)*Day
	case s.Period.Den == 1:
		return origin + k*s.Period.Num
	}
	axis := timef.Axis{Period: s.Period}
	return origin + axis.TimeOf(k)
}

// MeanLength returns the average length of the step in microseconds.
func (s Step) MeanLength() float64 {
	if s.IsCalendar() {
		return (float64(float64(s.months)*30.436875) + float64(float64(s.businessDays)*1.4) + float64(s.days)) * float64(Day)
	}
	return float64(s.Period.Num) / float64(s.Period.Den)
}

// Nearest returns the slot of the grid from origin that is nearest to a time, and the later of two that tie.
func (s Step) Nearest(origin, micros int64) int64 {
	k := max(0, int64(float64(micros-origin)/s.MeanLength()))
	for k > 0 && s.At(origin, k) > micros {
		k--
	}
	for s.At(origin, k+1)-micros <= micros-s.At(origin, k) {
		k++
	}
	return k
}

// Axis returns the axis of n steps from origin, which is the record's time zero. Steps of the calendar need a
// date: without one the axis is ordinal. Days that are all equally long make a regular axis.
func (s Step) Axis(origin *int64, n int64) (*timef.Axis, error) {
	switch {
	case float64(n)*s.MeanLength() > Farthest:
		return nil, fmt.Errorf("%d steps of %s last longer than TimeF can count; check the frequency", n, s)
	case s.Period.Num > 0:
		return timef.RegularAxis(s.Period), nil
	case s.days > 0 && (origin == nil || !changesWithin(s.zone, *origin, s.At(*origin, n))):
		return timef.RegularAxis(timef.Period{Num: s.days * Day, Den: 1}), nil
	case !s.IsCalendar() || origin == nil:
		return timef.OrdinalAxis(), nil
	}
	return &timef.Axis{
		Kind: timef.AxisIrregular, Offsets: calendarOffsets{s, *origin, n},
		Last: s.At(*origin, n-1) - *origin, CalendarStep: s.String(),
	}, nil
}

type calendarOffsets struct {
	step      Step
	origin, n int64
}

func (o calendarOffsets) Len() int64 { return o.n }

func (o calendarOffsets) Read(_ context.Context, start, end int64) ([]int64, error) {
	if err := timef.CheckRange(start, end, o.n); err != nil {
		return nil, err
	}
	offsets := make([]int64, end-start)
	for i := range offsets {
		offsets[i] = o.step.At(o.origin, start+int64(i)) - o.origin
	}
	return offsets, nil
}
