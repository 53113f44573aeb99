package augment

import (
	"math"
	"math/bits"
)

// Random is a stream of numbers that its key decides. They are the same on every processor, so no product here is fused
// with a sum, and nothing comes from the math package that may differ in its last bit.
type Random struct{ state uint64 }

// Keyed returns the stream of some words.
func Keyed(words ...int64) (r Random) {
	for _, word := range words {
		r.state = r.Word() ^ uint64(word)
	}
	r.state = r.Word()
	return r
}

// Word returns 64 random bits, by SplitMix64.
func (r *Random) Word() uint64 {
	r.state += 0x9e3779b97f4a7c15
	z := (r.state ^ r.state>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Fork returns another stream, and leaves this one as it is.
func (r *Random) Fork(words ...int64) Random { return Keyed(append(words, int64(r.state))...) }

// Uniform returns a number between 0 and 1, and never either.
func (r *Random) Uniform() float64 { return (float64(r.Word()>>12) + 0.5) / (1 << 52) }

// Below returns a whole number from 0 to n-1.
func (r *Random) Below(n int64) int64 {
	high, _ := bits.Mul64(r.Word(), uint64(n))
	return int64(high)
}

// Normal returns a number from the standard normal distribution, by Marsaglia's polar method.
func (r *Random) Normal() float64 {
	for {
		x, y := float64(2*r.Uniform())-1, float64(2*r.Uniform())-1
		if square := float64(x*x) + float64(y*y); square < 1 {
			return float64(x * math.Sqrt(-2*log(square)/square))
		}
	}
}

// Beta returns a number from the distribution Beta(a, a).
func (r *Random) Beta(a float64) float64 { return 1 / (1 + exp(r.logGamma(a)-r.logGamma(a))) }

// logGamma returns the logarithm of a number from the gamma distribution, by Marsaglia and Tsang's method.
func (r *Random) logGamma(shape float64) float64 {
	if shape < 1 {
		return r.logGamma(shape+1) + log(r.Uniform())/shape
	}
	d := shape - 1.0/3
	for {
		x := r.Normal()
		root := 1 + x/math.Sqrt(9*d)
		if v := float64(root * root * root); v > 0 && log(r.Uniform()) < float64(x*x/2)+float64(d*(1-v+log(v))) {
			return log(d * v)
		}
	}
}

// log sums the series of the inverse hyperbolic tangent.
func log(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	z, sum := (fraction-1)/(fraction+1), 0.0
	for k := 31.0; k >= 1; k -= 2 {
		sum = float64(sum*z*z) + 1/k
	}
	return float64(2*z*sum) + float64(float64(exponent)*math.Ln2)
}

// exp sums the power series of what is left after whole powers of two.
func exp(x float64) float64 {
	twos := math.Floor(min(max(x, -700), 700) / math.Ln2)
	rest, sum := min(max(x, -700), 700)-float64(twos*math.Ln2), 1.0
	for k := 18.0; k >= 1; k-- {
		sum = 1 + sum*rest/k
	}
	return math.Ldexp(sum, int(twos))
}
