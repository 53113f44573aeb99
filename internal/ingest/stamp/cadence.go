package stamp

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Cadence finds what rule the sorted stamps of a series follow.
type Cadence struct {
	// Frame is that of the stamps, and Zone their zone if it is known. The caller sets both.
	Frame Frame
	Zone  *time.Location
	// Count, First and Last describe the stamps so far. Repeats counts those equal to the one before.
	Count, First, Last, Repeats int64
	// Shortest and Longest are the distances between stamps that differ.
	Shortest, Longest int64

	// offDays says that some distance is not whole days. Until then, days is their sum, and weekdays has a bit for
	// each day of the week with a stamp, counted from that of the first.
	offDays  bool
	days     int64
	weekdays uint8
}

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
	c.days += days
	c.weekdays |= 1 | 1<<(c.days%7)
}

// calendarStep returns the step of the calendar that the stamps follow without a gap, or "".
func (c *Cadence) calendarStep() string {
	if c.offDays || c.Repeats > 0 || c.Count < 2 || c.Frame != Zoneless && c.Frame != UTC {
		return ""
	}
	shortest, longest := (c.Shortest+Day/2)/Day, (c.Longest+Day/2)/Day
	months := int64(math.Round(float64(longest) / 30.436875))
	step, _ := period.Parse(fmt.Sprint(months, "mo"))
	slack := 3.0 // Months differ in length, and a business day may lie two days from a quarter's edge.
	if months > 1 {
		slack = 5
	}
	switch mean := 30.436875 * float64(months); {
	case c.Shortest == c.Longest && (months == 0 || step.At(c.First, c.Count-1) != c.Last || step.At(c.First, 1) != c.First+c.Shortest):
		return ""
	case months > 0 && float64(shortest) > mean-slack && float64(longest) < mean+slack:
		return step.String()
	case shortest == longest:
		return period.FormatLength(shortest * Day)
	case c.isTradingDays():
		return "1bd"
	}
	return ""
}

// isTradingDays reports whether the stamps are the days from Monday to Friday, but for a few holidays.
func (c *Cadence) isTradingDays() bool {
	const longestHoliday = 11*Day + Hour // from a Friday to the second Tuesday after
	firsts := []int64{period.Weekday(period.Wall(c.First, c.Zone))}
	if c.Frame == UTC && c.Zone == nil { // The local day may be the one before or after UTC's.
		firsts = []int64{period.Weekday(c.First + Day/2), period.Weekday(c.First - Day/2)}
	}
	return slices.ContainsFunc(firsts, func(first int64) bool {
		if c.weekdays&(1<<((12-first)%7)|1<<((13-first)%7)) != 0 {
			return false
		}
		weekends := (first + c.days) / 7
		holidays := c.days + 1 - 2*weekends - c.Count
		return holidays == 0 || bits.OnesCount8(c.weekdays) == 5 && weekends >= 2 && holidays <= max(2, c.Count/6) && c.Longest <= longestHoliday
	})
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
