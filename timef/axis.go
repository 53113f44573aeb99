package timef

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// AxisKind says how an axis places its steps in time.
type AxisKind string

// The kinds of axis.
const (
	AxisRegular   AxisKind = "regular"   // a fixed period
	AxisIrregular AxisKind = "irregular" // a stored offset per step
	AxisOrdinal   AxisKind = "ordinal"   // order only
)

// Period is the exact time between two steps: Num/Den microseconds.
type Period struct{ Num, Den int64 }

// PeriodOfRate returns the period, in lowest terms, of a rate in hertz.
func PeriodOfRate(hertz *big.Rat) (Period, error) {
	if hertz.Sign() <= 0 {
		return Period{}, invalid("a rate must be positive, not %s Hz", hertz.RatString())
	}
	period := new(big.Rat).Quo(big.NewRat(1_000_000, 1), hertz)
	if !period.Num().IsInt64() || period.Num().Cmp(period.Denom()) < 0 {
		return Period{}, invalid("TimeF cannot hold a rate of %s Hz: it takes exact fractions up to 1 MHz", hertz.RatString())
	}
	return Period{period.Num().Int64(), period.Denom().Int64()}, nil
}

// Hertz returns the rate, rounded to a float.
func (p Period) Hertz() float64 { return 1e6 * float64(p.Den) / float64(p.Num) }

// Reduced returns p in lowest terms.
func (p Period) Reduced() Period {
	divisor, rest := p.Num, p.Den
	for rest != 0 {
		divisor, rest = rest, divisor%rest
	}
	if divisor == 0 {
		return p
	}
	return Period{p.Num / divisor, p.Den / divisor}
}

// Axis places a signal's steps in its record's time. Signals may share one.
type Axis struct {
	Kind AxisKind
	// Key is the axis's string ID in a generation that has one. It may be left empty.
	Key string

	// On a regular axis, step k lies at Offset + floor((StartIndex + k) × Period).
	Period     Period
	StartIndex int64
	Offset     int64

	// On an irregular axis, the steps lie at Offsets, which never decrease and run from First to Last.
	Offsets     Offsets
	First, Last int64
	// CalendarStep, if set, says that an irregular axis has no gaps: each step follows the last by this many
	// months ("1mo", "3mo"), years ("1y"), business days ("1bd") or days of a local calendar ("1d").
	CalendarStep string
}

// RegularAxis returns an axis that starts at offset zero.
func RegularAxis(period Period) *Axis { return &Axis{Kind: AxisRegular, Period: period.Reduced()} }

// IrregularAxis returns an axis over offsets held in memory.
func IrregularAxis(offsets []int64) *Axis {
	axis := &Axis{Kind: AxisIrregular, Offsets: heldOffsets(offsets)}
	if len(offsets) > 0 {
		axis.First, axis.Last = offsets[0], offsets[len(offsets)-1]
	}
	return axis
}

// OrdinalAxis returns an axis without times.
func OrdinalAxis() *Axis { return &Axis{Kind: AxisOrdinal} }

// Rate describes the axis in a word: a period of whole seconds by its length ("1min"), any other by its rate
// ("500Hz"), a calendar step ("1mo"), or else "irregular" or "ordinal".
func (a *Axis) Rate() string {
	switch period := a.Period.Reduced(); {
	case a.CalendarStep != "":
		return a.CalendarStep
	case a.Kind != AxisRegular:
		return string(a.Kind)
	case period.Den != 1 || period.Num%1e6 != 0:
		return strconv.FormatFloat(period.Hertz(), 'g', 8, 64) + "Hz"
	case period.Num%86400e6 == 0:
		return fmt.Sprint(period.Num/86400e6, "d")
	case period.Num%3600e6 == 0:
		return fmt.Sprint(period.Num/3600e6, "h")
	case period.Num%60e6 == 0:
		return fmt.Sprint(period.Num/60e6, "min")
	default:
		return fmt.Sprint(period.Num/1e6, "s")
	}
}

// Validate checks the axis for a signal of n steps, without reading its offsets.
func (a *Axis) Validate(n int64) error {
	switch a.Kind {
	case AxisOrdinal:
	case AxisRegular:
		if a.Period.Den < 1 || a.Period.Num < a.Period.Den {
			return invalid("the period %d/%d is not at least one microsecond", a.Period.Num, a.Period.Den)
		}
		if a.StartIndex < 0 || a.Offset < 0 {
			return invalid("the axis starts before the record's time zero (start index %d, offset %d)", a.StartIndex, a.Offset)
		}
		if a.TimeOf(n) == math.MaxInt64 {
			return invalid("%d steps end past the last time that 64 bits hold", n)
		}
	case AxisIrregular:
		if a.Offsets == nil || a.Offsets.Len() != n {
			return invalid("an irregular axis needs one offset for each of the %d values", n)
		}
		if a.First < 0 || a.Last < a.First || a.Last == math.MaxInt64 {
			return invalid("offsets must rise from zero or later, but run from %d to %d", a.First, a.Last)
		}
	default:
		return invalid("unknown kind of axis %q", a.Kind)
	}
	return nil
}

// TimeOf returns the offset of a step (0 or later) on a regular axis, or math.MaxInt64 if it does not fit.
func (a *Axis) TimeOf(step int64) int64 {
	time, _ := mulDiv(uint64(a.StartIndex)+uint64(step), a.Period.Num, a.Period.Den)
	return min(time, math.MaxInt64-max(a.Offset, 0)) + a.Offset
}

// StepAt returns the first step at or after a time on a regular axis. It is negative before the axis starts.
func (a *Axis) StepAt(time int64) int64 {
	if time < a.Offset {
		steps, _ := mulDiv(uint64(a.Offset)-uint64(time), a.Period.Den, a.Period.Num)
		return -min(steps, math.MaxInt64-a.StartIndex) - a.StartIndex
	}
	steps, exact := mulDiv(uint64(time-a.Offset), a.Period.Den, a.Period.Num)
	if !exact {
		steps++
	}
	return steps - a.StartIndex
}

// mulDiv returns floor(x × num / den) through 128 bits, capped at math.MaxInt64.
func mulDiv(x uint64, num, den int64) (quotient int64, exact bool) {
	high, low := bits.Mul64(x, uint64(num))
	if high >= uint64(den) {
		return math.MaxInt64, true
	}
	q, rest := bits.Div64(high, low, uint64(den))
	if q >= math.MaxInt64 {
		return math.MaxInt64, true
	}
	return int64(q), rest == 0
}

// Window returns the time that n steps cover. It reports false on an ordinal axis.
func (a *Axis) Window(n int64) (Window, bool) {
	switch a.Kind {
	case AxisRegular:
		return Window{a.TimeOf(0), a.TimeOf(n)}, true
	case AxisIrregular:
		return Window{a.First, a.Last + 1}, true
	}
	return Window{}, false
}

// Times returns the offsets of steps [start, end). The caller must not change them.
func (a *Axis) Times(ctx context.Context, start, end int64) ([]int64, error) {
	switch a.Kind {
	case AxisIrregular:
		return a.Offsets.Read(ctx, start, end)
	case AxisRegular:
		if err := CheckRange(start, end, math.MaxInt64); err != nil {
			return nil, err
		}
		times := make([]int64, end-start)
		for i := range times {
			times[i] = a.TimeOf(start + int64(i))
		}
		return times, nil
	}
	return nil, invalid("an ordinal axis has no times")
}

// Steps returns the steps [start, end) of the signal that lie within a window of time.
func (s *Signal) Steps(ctx context.Context, window Window) (start, end int64, err error) {
	if start, err = s.firstStepFrom(ctx, window.Start); err != nil {
		return 0, 0, err
	}
	end, err = s.firstStepFrom(ctx, window.End)
	return start, max(start, end), err
}

func (s *Signal) firstStepFrom(ctx context.Context, time int64) (int64, error) {
	low, high := int64(0), s.Values.Len()
	if s.Axis.Kind == AxisRegular {
		return min(max(s.Axis.StepAt(time), low), high), nil
	}
	for low < high {
		middle := low + (high-low)/2
		times, err := s.Axis.Times(ctx, middle, middle+1)
		if err != nil {
			return 0, err
		}
		if times[0] < time {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}
