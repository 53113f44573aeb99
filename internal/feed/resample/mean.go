package resample

import (
	"math"
	"math/bits"
	"slices"
)

// Filter makes the steps of a new rate from those of a signal.
type Filter interface {
	// Len returns the number of steps that a signal of n steps becomes.
	Len(n int64) int64
	// Needs returns the inputs that outputs [start, end) depend on, in a signal of n steps.
	Needs(start, end, n int64) (from, to int64)
	// Apply fills dst with the outputs from start on. src holds the inputs that Needs named, which begin at from.
	Apply(dst []float64, start int64, src []float64, from int64)
}

// Mean averages the observed values of a regular signal in bins; a bin without any is NaN.
// Input i falls into bin (i*Up + Phase) / Down.
type Mean struct{ Up, Down, Phase int64 }

// Len implements [Filter]. The last bin is the one that holds the last input.
func (m Mean) Len(n int64) int64 {
	bin, rest := MulDiv(n-1, m.Up, m.Down)
	return bin + (rest+m.Phase)/m.Down + 1
}

// Needs implements [Filter].
func (m Mean) Needs(start, end, n int64) (from, to int64) {
	return min(m.first(start), n), min(m.first(end), n)
}

// Apply implements [Filter].
func (m Mean) Apply(dst []float64, start int64, src []float64, from int64) {
	average(dst, start, src, from, m.first)
}

// first returns the first input in a bin or after it.
func (m Mean) first(bin int64) int64 {
	input, rest := MulDiv(bin, m.Down, m.Up)
	if rest -= m.Phase; rest > 0 {
		return input + 1
	}
	return max(input+rest/m.Up, 0)
}

// StampedMean is [Mean] for a signal with a time for each step. Bins of Num/Den microseconds start at Origin,
// which is not after the first stamp.
type StampedMean struct {
	Stamps           []int64
	Origin, Num, Den int64
}

// Len implements [Filter].
func (m *StampedMean) Len(n int64) int64 {
	bin, _ := MulDiv(m.Stamps[n-1]-m.Origin, m.Den, m.Num)
	return bin + 1
}

// Needs implements [Filter].
func (m *StampedMean) Needs(start, end, _ int64) (from, to int64) {
	return m.first(start), m.first(end)
}

// Apply implements [Filter].
func (m *StampedMean) Apply(dst []float64, start int64, src []float64, from int64) {
	average(dst, start, src, from, m.first)
}

func (m *StampedMean) first(bin int64) int64 {
	time, rest := MulDiv(bin, m.Num, m.Den)
	input, _ := slices.BinarySearch(m.Stamps, m.Origin+time+min(rest, 1))
	return int64(input)
}

func average(dst []float64, start int64, src []float64, from int64, first func(bin int64) int64) {
	at := int64(0)
	for i := range dst {
		end := min(first(start+int64(i)+1)-from, int64(len(src)))
		var sum, count, last float64
		constant := true
		for _, value := range src[at:end] {
			if !math.IsNaN(value) {
				constant = constant && (count == 0 || value == last)
				sum, count, last = sum+value, count+1, value
			}
		}
		dst[i], at = sum/count, end
		if constant && count > 0 {
			dst[i] = last // rounding would give a constant channel a deviation, which normalising would blow up
		}
	}
}

// MulDiv divides x*num by den, all of them 0 or more, through 128 bits. The quotient stops at 2^62.
func MulDiv(x, num, den int64) (quotient, rest int64) {
	const most = 1 << 62
	high, low := bits.Mul64(uint64(x), uint64(num))
	if high >= uint64(den) {
		return most, 0
	}
	q, r := bits.Div64(high, low, uint64(den))
	return int64(min(q, most)), int64(r)
}
