// Package resample changes the rate of a signal. Any range of the output can be computed from a range of the
// input, and has the same bits as that range of the whole result.
package resample

import (
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// MaxFactor bounds the terms of a ratio of rates. The filter has twenty taps for each unit of the larger.
const MaxFactor = 100_000

// Poly is a polyphase filter with the design of SciPy's resample_poly with padtype="edge": a Kaiser window with a
// beta of 5, ten zero crossings on each side, and the edge value beyond each end. A NaN spreads as far as it does there.
// Unlike there, a constant stays exact. It is safe for concurrent use.
type Poly struct {
	up, down int64
	delay    int64     // outputs of the plain convolution that come before the first step
	width    int64     // taps in each phase
	taps     []float64 // up phases, each in the order of the inputs that it meets
}

// NewPoly returns the filter that makes up steps out of every down. The ratio must be in lowest terms.
func NewPoly(up, down int64) (*Poly, error) {
	larger := max(up, down)
	if larger > MaxFactor {
		return nil, fmt.Errorf("the ratio of the rates is %d/%d, and poly takes terms up to %d", up, down, MaxFactor)
	}
	half := 10 * larger
	lead := down - half%down // zeros that put an output on the filter's centre
	p := &Poly{up: up, down: down, delay: (half + lead) / down, width: (lead + 2*half + up) / up}
	p.taps = make([]float64, up*p.width)
	for i, tap := range lowPass(half, larger) {
		at := lead + int64(i)
		p.taps[at%up*p.width+p.width-1-at/up] = tap * float64(up)
	}
	return p, nil
}

// Len returns the number of steps that a signal of n steps becomes.
func (p *Poly) Len(n int64) int64 { return n/p.down*p.up + (n%p.down*p.up+p.down-1)/p.down }

// Needs returns the inputs that some outputs depend on, in a signal of n steps.
func (p *Poly) Needs(out source.Range, n int64) source.Range {
	first, _ := p.newest(out.From)
	last, _ := p.newest(out.To - 1)
	return source.Range{From: min(max(first-p.width+1, 0), n), To: min(last+1, n)}
}

// Apply fills one row with the outputs from step at on, given the inputs that Needs named.
func (p *Poly) Apply(rows [][]float64, at int64, inputs [][]float64, from, _ int64) {
	dst, src := rows[0], inputs[0]
	newest, phase := p.newest(at)
	oldest := newest - p.width + 1 - from
	whole, rest := p.down/p.up, p.down%p.up
	for i := range dst {
		taps := p.taps[phase*p.width:][:p.width]
		lo, hi := max(oldest, 0), min(oldest+p.width, int64(len(src)))
		dst[i] = kernel.Dot(src[lo:hi], taps[lo-oldest:hi-oldest])
		if lo > oldest {
			dst[i] += float64(src[0] * sum(taps[:lo-oldest]))
		}
		if hi < oldest+p.width {
			dst[i] += float64(src[hi-1] * sum(taps[hi-oldest:]))
		}
		if isFlat(src[lo:hi]) {
			dst[i] = src[lo]
		}
		oldest, phase = oldest+whole, phase+rest
		if phase >= p.up {
			oldest, phase = oldest+1, phase-p.up
		}
	}
}

// isFlat finds where the gains of the phases, which differ a little, would make a ripple for scaling to blow up.
func isFlat(steps []float64) bool {
	first := steps[0]
	return first == steps[len(steps)-1] && !slices.ContainsFunc(steps, func(value float64) bool { return value != first })
}

func sum(taps []float64) float64 {
	total, _ := kernel.Sums(taps, 0)
	return total
}

// newest returns the last input that an output meets, and the phase that it uses.
func (p *Poly) newest(output int64) (input, phase int64) {
	m := output + p.delay
	part := m % p.up * p.down
	return m/p.up*p.down + part/p.up, part % p.up
}

// lowPass designs a filter of 2*half+1 taps and unit gain that passes 1/factor of the band.
//
// The taps decide every output bit, so they are made of rounded products and sums alone: the math package's
// sine may differ in its last bit from one processor to another.
func lowPass(half, factor int64) []float64 {
	const beta = 5
	taps := make([]float64, 2*half+1)
	taps[half] = besselI0(beta)
	sum := taps[half]
	for i := int64(1); i <= half; i++ {
		x := float64(i) / float64(half)
		window := besselI0(beta * math.Sqrt(1-float64(x*x)))
		tap := sinPi(i, factor) * window / (math.Pi * float64(i) / float64(factor))
		taps[half-i], taps[half+i] = tap, tap
		sum += float64(2 * tap)
	}
	for i := range taps {
		taps[i] /= sum
	}
	return taps
}

// besselI0 sums the power series of the modified Bessel function of order zero, for x up to 5.
func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; k <= 24; k++ {
		term = term * x * x / (4 * k * k)
		sum += term
	}
	return sum
}

// sinPi returns the sine of pi*num/den from its power series, after an exact reduction to the first quadrant.
func sinPi(num, den int64) float64 {
	sign := float64(1 - num/den%2*2)
	num = min(num%den, den-num%den)
	x := math.Pi * float64(num) / float64(den)
	sum, term := x, x
	for k := 2.0; k <= 24; k += 2 {
		term = -term * x * x / (k * (k + 1))
		sum += term
	}
	return sign * sum
}
