package stamp

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/timeloom/timeloom/timef"
)

// Step is the distance between the values of a series: a fixed period, or some months or business days.
// The zero Step is none.
type Step struct {
	// Period is zero for a step of the calendar.
	Period               timef.Period
	months, businessDays int64
	// zone is the one whose calendar counts, or nil for UTC and for times without a zone.
	zone *time.Location
}

// stepUnits maps the lower-case names of units to a length in microseconds, or to one of the calendar's units.
var stepUnits = func() map[string]Step {
	all := map[string]Step{}
	add := func(step Step, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = step
		}
	}
	fixed := func(micros int64) Step { return Step{Period: timef.Period{Num: micros, Den: 1}} }
	add(Step{Period: timef.Period{Num: 1, Den: 1000}}, "ns nanosecond nanoseconds")
	add(fixed(1), "us µs μs u microsecond microseconds")
	add(fixed(Millisecond), "ms l msec millisecond milliseconds")
	add(fixed(Second), "s sec secs second seconds secondly")
	add(fixed(Minute), "t min mins minute minutes minutely")
	add(fixed(30*Minute), "halfhourly")
	add(fixed(Hour), "h hr hrs hour hours hourly")
	add(fixed(Day), "d day days daily")
	add(fixed(7*Day), "w wk week weeks weekly")
	add(fixed(14*Day), "fortnightly")
	add(Step{businessDays: 1}, "b bd businessday businessdays businessdaily")
	add(Step{months: 1}, "mo me month months monthly")
	add(Step{months: 3}, "q qs qe quarter quarters quarterly")
	add(Step{months: 6}, "halfyearly semiannual")
	add(Step{months: 12}, "y ys ye a as yr year years yearly annual annually")
	return all
}()

var (
	stepTerm   = regexp.MustCompile(`^(\d{1,15}(?:\.\d{1,15})?(?:/\d{1,15})?|\.\d{1,15})?(\pL+)`)
	stepAnchor = regexp.MustCompile(`(?i)-(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)$`)
)

// ParseStep reads a period such as "1min" or "1h30min", a rate such as "64Hz", a pandas alias such as "MS" or
// "W-SUN", or a name such as "half_hourly" or "10_minutes".
func ParseStep(text string) (Step, error) {
	fail := func(why string) (Step, error) { return Step{}, fmt.Errorf("the frequency %q %s", text, why) }
	const unknown = "is not known; write it like 10min, 64Hz, 1d, 1bd (business days), 1mo or 1y"
	rest := strings.NewReplacer(" ", "", "_", "", "half-", "half").Replace(stepAnchor.ReplaceAllString(text, ""))
	micros := new(big.Rat)
	for first := true; first || rest != ""; first = false {
		term := stepTerm.FindStringSubmatch(rest)
		if term == nil {
			return fail(unknown)
		}
		rest = rest[len(term[0]):]
		count, name := big.NewRat(1, 1), strings.ToLower(term[2])
		if term[1] != "" {
			if _, ok := count.SetString(strings.TrimLeft(term[1], "0")); !ok || count.Sign() == 0 {
				return fail("must be above zero")
			}
		}
		unit, known := stepUnits[name]
		switch alone := first && rest == ""; {
		case term[2] == "M" || term[2] == "MS":
			unit, known = Step{months: 1}, true
		case name == "m":
			return fail("may be minutes or months; write min or mo")
		case name == "hz" && alone && term[1] != "":
			unit, known = stepUnits["s"], true
			count.Inv(count)
		case name == "khz" && alone && term[1] != "":
			unit, known = stepUnits["ms"], true
			count.Inv(count)
		}
		if !known {
			return fail(unknown)
		}
		if unit.Period.Num == 0 {
			if !first || rest != "" || !count.IsInt() || count.Num().Int64() > 10000 {
				return fail("must be a whole number of one unit of the calendar")
			}
			return Step{months: unit.months * count.Num().Int64(), businessDays: unit.businessDays * count.Num().Int64()}, nil
		}
		micros.Add(micros, count.Mul(count, big.NewRat(unit.Period.Num, unit.Period.Den)))
	}
	if micros.Cmp(big.NewRat(1, 1)) < 0 || micros.Num().Cmp(big.NewInt(farthest)) > 0 {
		return fail("is beyond what TimeF holds: an exact fraction of at least one microsecond")
	}
	return Step{Period: timef.Period{Num: micros.Num().Int64(), Den: micros.Denom().Int64()}}, nil
}

// IsCalendar reports whether the step's length depends on the date.
func (s Step) IsCalendar() bool { return s.months > 0 || s.businessDays > 0 }

// In returns the step as the calendar of a zone counts it, unless it has a zone already or a fixed length.
func (s Step) In(zone *time.Location) Step {
	if s.IsCalendar() && s.zone == nil {
		s.zone = zone
	}
	return s
}

// wall returns what the clocks of the step's zone show at a time.
func (s Step) wall(micros int64) int64 {
	if s.zone == nil {
		return micros
	}
	_, offset := time.UnixMicro(micros).In(s.zone).Zone()
	return micros + int64(offset)*Second
}

// instant undoes [Step.wall]. A reading that the clocks skip is taken as if they had not yet been put forward.
func (s Step) instant(wall int64) int64 {
	if s.zone == nil {
		return wall
	} else if micros, ok := InZone(wall, s.zone); ok {
		return micros
	}
	before := wall - Day
	return wall - (s.wall(before) - before)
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
	if weekday := weekdayOf(s.wall(first)); s.businessDays > 0 && weekday > 4 {
		return s.instant(s.wall(first) + (7-weekday)*Day)
	}
	return first
}

// At returns the time of slot k of the grid from origin. Months that begin on a month's last day stay on
// last days.
func (s Step) At(origin, k int64) int64 {
	switch {
	case s.zone != nil && k != 0:
		return s.instant(Step{months: s.months, businessDays: s.businessDays}.At(s.wall(origin), k))
	case s.zone != nil:
		return origin
	case s.businessDays > 0:
		days := k * s.businessDays
		return origin + (days+2*floorDiv(weekdayOf(origin)+days, 5))*Day
	case s.months > 0:
		year, month, day := time.UnixMicro(origin).UTC().Date()
		target := int(month) + int(k*s.months)
		if last := daysIn(year, target); day > last || day == daysIn(year, int(month)) {
			day = last
		}
		return time.Date(year, time.Month(target), day, 0, 0, 0, 0, time.UTC).UnixMicro() + origin - floorDiv(origin, Day)*Day
	}
	axis := timef.Axis{Period: s.Period}
	return origin + axis.TimeOf(k)
}

// meanLength returns the average length of the step in microseconds.
func (s Step) meanLength() float64 {
	if s.IsCalendar() {
		return (float64(float64(s.months)*30.436875) + float64(float64(s.businessDays)*1.4)) * float64(Day)
	}
	return float64(s.Period.Num) / float64(s.Period.Den)
}

// Nearest returns the slot of the grid from origin that is nearest to a time, and the later of two that tie.
func (s Step) Nearest(origin, micros int64) int64 {
	k := max(0, int64(float64(micros-origin)/s.meanLength()))
	for k > 0 && s.At(origin, k) > micros {
		k--
	}
	for s.At(origin, k+1)-micros <= micros-s.At(origin, k) {
		k++
	}
	return k
}

// Axis returns the axis of n steps from origin, which is the record's time zero. Steps of the calendar need a
// date: without one the axis is ordinal.
func (s Step) Axis(origin *int64, n int64) (*timef.Axis, error) {
	switch {
	case float64(n)*s.meanLength() > farthest:
		return nil, fmt.Errorf("%d steps of %s last longer than TimeF can count; check the frequency", n, s)
	case s.Period.Num > 0:
		return timef.RegularAxis(s.Period), nil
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
