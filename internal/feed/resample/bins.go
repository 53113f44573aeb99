package resample

import (
	"math"
	"math/bits"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/source"
)

// Bins reduces the observed inputs in each bin to one output. A bin without any is missing.
type Bins struct {
	// First returns the first input in a bin or after it.
	First  func(bin int64) int64
	Reduce func(inputs []float64) float64
}

// Needs returns the inputs that some outputs depend on, in a signal of n steps.
func (b Bins) Needs(out source.Range, n int64) source.Range {
	return source.Range{From: min(b.First(out.From), n), To: min(b.First(out.To), n)}
}

// Apply fills one row with the outputs from step at on, given the inputs that Needs named.
func (b Bins) Apply(dst [][]float64, at int64, src [][]float64, from, _ int64) {
	start := int64(0)
	for i := range dst[0] {
		end := min(b.First(at+int64(i)+1)-from, int64(len(src[0])))
		dst[0][i], start = b.Reduce(src[0][start:end]), end
	}
}

// Mean is a reduction for [Bins].
func Mean(inputs []float64) float64 {
	var sum, count, last float64
	isConstant := true
	for _, value := range inputs {
		if !math.IsNaN(value) {
			isConstant = isConstant && (count == 0 || value == last)
			sum, count, last = sum+value, count+1, value
		}
	}
	if isConstant && count > 0 {
		return last // Rounding would give a constant channel a deviation.
	}
	return sum / count
}

// Sum is a reduction for [Bins].
func Sum(inputs []float64) float64 { return fold(inputs, func(a, b float64) float64 { return a + b }) }

// Min is a reduction for [Bins].
func Min(inputs []float64) float64 { return fold(inputs, math.Min) }

// Max is a reduction for [Bins].
func Max(inputs []float64) float64 { return fold(inputs, math.Max) }

// First is a reduction for [Bins].
func First(inputs []float64) float64 { return fold(inputs, func(a, _ float64) float64 { return a }) }

func fold(inputs []float64, join func(a, b float64) float64) float64 {
	first := slices.IndexFunc(inputs, func(value float64) bool { return !math.IsNaN(value) })
	if first < 0 {
		return math.NaN()
	}
	all := inputs[first]
	for _, value := range inputs[first+1:] {
		if !math.IsNaN(value) {
			all = join(all, value)
		}
	}
	return all
}

// Ratio places regular inputs in regular bins: input i falls into bin (i*Up + Phase) / Down.
type Ratio struct{ Up, Down, Phase int64 }

// Len returns the number of bins up to the one that holds the last of n inputs.
func (r Ratio) Len(n int64) int64 {
	bin, rest := MulDiv(n-1, r.Up, r.Down)
	return bin + (rest+r.Phase)/r.Down + 1
}

// First returns the first input in a bin or after it.
func (r Ratio) First(bin int64) int64 {
	input, rest := MulDiv(bin, r.Down, r.Up)
	if rest -= r.Phase; rest > 0 {
		return input + 1
	}
	return max(input+rest/r.Up, 0)
}

// Stamped places inputs that have a time each in bins of Num/Den microseconds. The bins start at Origin, which is not
// after the first stamp.
type Stamped struct {
	Stamps           []int64
	Origin, Num, Den int64
}

// Len returns the number of bins up to the one that holds the last of n inputs.
func (s Stamped) Len(n int64) int64 {
	bin, _ := MulDiv(s.Stamps[n-1]-s.Origin, s.Den, s.Num)
	return bin + 1
}

// First returns the first input in a bin or after it.
func (s Stamped) First(bin int64) int64 {
	time, rest := MulDiv(bin, s.Num, s.Den)
	input, _ := slices.BinarySearch(s.Stamps, s.Origin+time+min(rest, 1))
	return int64(input)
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
