package cell

import (
	"math"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/stats"
)

// codes has the numbers that are known to stand for a missing value, as float32 holds them. A code is certain, or
// else real data has it often enough to ask.
var codes = func() map[float32]bool {
	certain := map[float32]bool{}
	for _, code := range []float64{
		-999.25, -6999, -7999, -8888, math.MinInt8, math.MinInt16, -math.MaxInt16, math.MaxInt16, math.MaxUint16,
		math.MinInt32, math.MaxInt32, math.MaxUint32, math.MinInt64, math.MaxInt64, math.MaxUint64,
		9.969209968386869e36, 9.96921e36, -9.96921e36, 9.9e37, 9.91e37, math.MaxFloat32, -math.MaxFloat32, 3.40282e38, -3.40282e38,
	} {
		certain[float32(code)] = true
	}
	for _, code := range []float32{math.MaxInt8, math.MaxUint8, 1e20, -1e30} {
		certain[code] = false
	}
	for power := 100.0; power <= 1e9; power *= 10 {
		for _, less := range []float64{1, 0.1, 0.01, 0.001} {
			if code := float32(power - less); less == 1 || float64(code) != power {
				certain[code], certain[-code] = false, true
			}
		}
	}
	return certain
}()

// IsCode reports whether a number is one that loggers and archives write for a missing value.
func IsCode(value float64) bool {
	size := math.Abs(value)
	if size < 99 {
		return false
	}
	// Large whole numbers are told apart exactly, since a float32 would merge many of them.
	if size >= 1<<24 && size < 1<<33 && size != 1<<31 && size != 1<<31-1 && size != 1<<32-1 && size != 1e8-1 && size != 1e9-1 {
		return false
	}
	_, known := codes[float32(value)]
	return known
}

// Code is a number in a column that may stand for a missing value.
type Code struct {
	Value float64
	Count int64
	// Certain is false for one that may well be a real value, such as 99.
	Certain bool
}

// String returns the number as --missing takes it.
func (c Code) String() string {
	if math.Abs(c.Value) < 1e15 {
		return strconv.FormatFloat(c.Value, 'f', -1, 64)
	}
	return strconv.FormatFloat(c.Value, 'g', -1, 64)
}

// Spread follows the range of a column's numbers, apart from the codes outside of it.
type Spread struct {
	low, high float64
	hasRange  bool
	codes     []Code
}

// Add takes more numbers. It passes over NaN and infinities.
func (s *Spread) Add(values []float64) {
	// A code between two ordinary numbers is not outside the range, so those two can stand for all.
	if all := stats.OfFloats(values); all.Finite > 0 && !IsCode(all.Min) && !IsCode(all.Max) {
		values = []float64{all.Min, all.Max}
	}
	low, high := math.Inf(1), math.Inf(-1)
	if s.hasRange {
		low, high = s.low, s.high
	}
	for _, value := range values {
		switch {
		case value >= low && value <= high, value-value != 0:
		case IsCode(value):
			s.addCode(Code{Value: value, Count: 1})
		default:
			low, high = min(low, value), max(high, value)
		}
	}
	s.low, s.high, s.hasRange = low, high, low <= high
}

func (s *Spread) addCode(code Code) {
	const most = 64 // Values that only round to a code could be any number.
	if i := slices.IndexFunc(s.codes, func(c Code) bool { return c.Value == code.Value }); i >= 0 {
		s.codes[i].Count += code.Count
	} else if len(s.codes) < most {
		s.codes = append(s.codes, code)
	}
}

// Range returns the lowest and the highest number that is no code, if there is any.
func (s *Spread) Range() (low, high float64, ok bool) { return s.low, s.high, s.hasRange }

// Merge takes the numbers of another spread.
func (s *Spread) Merge(other *Spread) {
	if other.hasRange {
		s.Add([]float64{other.low, other.high})
	}
	for _, code := range other.codes {
		s.addCode(code)
	}
}

// Outliers returns the codes that lie far outside the other numbers.
func (s *Spread) Outliers() (far []Code) {
	for _, code := range s.codes {
		distance := max(s.low-code.Value, code.Value-s.high)
		// A quantity that is never much below zero has no real -999, however high it goes.
		isFar := distance > max(s.high-s.low, math.Abs(code.Value)/4) || code.Value < 10*min(s.low, 0)
		// No quantity comes back to one value that is over twice any other.
		isTwice := distance > math.Abs(code.Value)/2
		isFar = isFar || isTwice && code.Count > 1
		// Beside one other value, 65535 may just mean "on".
		code.Certain = codes[float32(code.Value)] && (isTwice || !s.hasRange) && (code.Value < 0 || code.Value > math.MaxUint16 || s.low < s.high)
		if !s.hasRange && code.Certain || s.hasRange && isFar {
			far = append(far, code)
		}
	}
	return far
}

// Constant returns the code that is the only number, if there is such a one.
func (s *Spread) Constant() (code Code, ok bool) {
	if s.hasRange || len(s.codes) != 1 {
		return code, false
	}
	return s.codes[0], true
}

// FitsInt32 reports whether the numbers lie in the range of an int32, apart from those that are missing.
func (s *Spread) FitsInt32(missing Sentinels) bool {
	isWide := func(value float64) bool { return value < math.MinInt32 || value > math.MaxInt32 }
	return !(s.hasRange && (isWide(s.low) || isWide(s.high))) &&
		!slices.ContainsFunc(s.codes, func(c Code) bool { return isWide(c.Value) && !slices.Contains(missing, c.Value) })
}
