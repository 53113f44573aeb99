package stamp

import (
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Cadence finds what rule the sorted stamps of a series follow.
type Cadence struct {
	// Frame is that of the stamps. The caller sets it.
	Frame Frame
	// Count, First and Last describe the stamps so far. Repeats counts those equal to the one before.
	Count, First, Last, Repeats int64
	// Shortest and Longest are the distances between stamps that differ.
	Shortest, Longest int64

	// offDays says that some distance is not whole days, and offWeekdays that it is not the next business day.
	offDays, offWeekdays bool
	// weekends has a bit for each day of the week after which a gap of three days began.
	weekends uint8
}

var businessDay, _ = period.Parse("1bd")

// Add takes the next stamp.
func (c *Cadence) Add(micros int64) {
	c.Count++
	distance := micros - c.Last
	switch {
	case c.Count == 1:
		c.First = micros
	case distance == 0:
		c.Repeats++
	default:
		if c.Shortest == 0 || distance < c.Shortest {
			c.Shortest = distance
		}
		c.Longest = max(c.Longest, distance)
		if !c.offDays {
			c.addDays(distance)
		}
	}
	c.Last = micros
}

func (c *Cadence) addDays(distance int64) {
	days := (distance + Day/2) / Day
	drift := max(distance-days*Day, days*Day-distance)
	c.offDays = days == 0 || drift > 0 && (c.Frame != UTC || drift != Hour && drift != Hour/2) // daylight saving
	weekday := period.Weekday(c.Last)
	if c.Frame == UTC {
		weekday = period.Weekday(c.Last + Day/2) // local midnights fall on either side of UTC's
	}
	if days == 3 {
		c.weekends |= 1 << weekday
	}
	// Friday is 4. A zone's afternoon can also look like the day after.
	friday := weekday == 4 || c.Frame == UTC && weekday == 5
	c.offWeekdays = c.offWeekdays || days == 3 && !friday || days != 3 && days != 1
}

// calendarStep returns the step of the calendar that the stamps follow without a gap, or "".
func (c *Cadence) calendarStep() string {
	if c.offDays || c.Repeats > 0 || c.Count < 2 || c.Frame != Zoneless && c.Frame != UTC {
		return ""
	}
	shortest, longest := (c.Shortest+Day/2)/Day, (c.Longest+Day/2)/Day
	months := int64(math.Round(float64(longest) / 30.436875))
	step, _ := period.Parse(fmt.Sprint(months, "mo"))
	switch mean := 30.436875 * float64(months); {
	case c.Shortest == c.Longest && (months == 0 || step.At(c.First, c.Count-1) != c.Last || step.At(c.First, 1) != c.First+c.Shortest):
		return ""
	case months > 0 && float64(shortest) > mean-3 && float64(longest) < mean+3:
		return step.String()
	case shortest == longest:
		return period.FormatLength(shortest * Day)
	case !c.offWeekdays && c.weekends&(c.weekends-1) == 0 && c.hasEveryWeekend():
		return businessDay.String()
	}
	return ""
}

// hasEveryWeekend reports whether no Saturday or Sunday has a stamp, given that all gaps are weekends.
func (c *Cadence) hasEveryWeekend() bool {
	first := c.First
	if c.Frame == UTC {
		if first += Day / 2; c.weekends == 1<<5 {
			first -= Day
		}
	}
	end := businessDay.At(first, c.Count-1) - first + c.First
	return period.Weekday(first) < 5 && max(end-c.Last, c.Last-end) <= Hour
}

// LikelyStep returns a round period or rate that the stamps only jitter around, as --freq takes it, or "".
func (c *Cadence) LikelyStep() string {
	if c.Count < 3 || c.Repeats > 0 || c.Longest >= 2*c.Shortest {
		return ""
	}
	steps := float64(c.Count - 1)
	mean := float64(c.Last-c.First) / steps
	fits := func(length float64) bool { return math.Abs(length-mean)*steps < mean/10 }
	for _, unit := range [...]int64{Day, Hour, Minute, Second} {
		if length := int64(math.Round(mean/float64(unit))) * unit; fits(float64(length)) {
			return period.FormatLength(length)
		}
	}
	if hertz := math.Round(float64(Second) / mean); fits(float64(Second) / hertz) {
		return fmt.Sprintf("%.0fHz", hertz)
	}
	return ""
}

// Axis returns the axis of the stamps, with the first as time zero. Offsets must give them from there.
func (c *Cadence) Axis(offsets timef.Offsets) *timef.Axis {
	step := c.calendarStep()
	switch {
	case c.Frame == Steps:
		return timef.OrdinalAxis()
	case step == "" && c.Count > 1 && c.Repeats == 0 && c.Shortest == c.Longest:
		return timef.RegularAxis(timef.Period{Num: c.Shortest, Den: 1})
	}
	return &timef.Axis{Kind: timef.AxisIrregular, Offsets: offsets, Last: c.Last - c.First, CalendarStep: step}
}

// Start returns a record's start for a first stamp: nil unless the frame has dates.
func (f Frame) Start(first int64) (start *int64, zoneless bool) {
	if f != Zoneless && f != UTC {
		return nil, false
	}
	return &first, f == Zoneless
}
