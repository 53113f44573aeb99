package filter

import (
	"math"
	"math/bits"
	"sync"
)

// An edge is where the gain changes between 0 and 1, over [from, to] hertz.
type edge struct {
	from, to float64
	rises    bool
}

// taps returns the length of the edge's low-pass kernel. It rounds in MNE's order, since ties are common.
func (e edge) taps(rate float64) int {
	width := (e.to/(rate/2) - e.from/(rate/2)) / 2
	return int(min(math.RoundToEven(3.3/width), maxReach)) | 1
}

// addTo adds a Hamming-windowed sinc that sums to 1 around the middle of kernel, or subtracts it if the edge rises.
func (e edge) addTo(kernel []float64, rate float64) {
	half := e.taps(rate) / 2
	cutoff := (e.from + e.to) / rate
	lowPass := make([]float64, 2*half+1)
	sum := 0.0
	for i := range lowPass {
		lag := float64(i - half)
		sinc := math.Pi * cutoff
		if i != half {
			sinc = sinPi(float64(cutoff*lag)) / lag
		}
		window := 0.54 + float64(0.46*cosPi(lag/float64(half)))
		lowPass[i] = float64(sinc * window)
		sum += lowPass[i]
	}
	if e.rises {
		sum = -sum
	}
	for i, tap := range lowPass {
		kernel[len(kernel)/2-half+i] += tap / sum
	}
}

func (s Spec) edges(rate float64) []edge {
	var edges []edge
	if s.Low > 0 {
		edges = append(edges, edge{s.Low - min(max(s.Low/4, 2), s.Low), s.Low, true})
	}
	if s.High > 0 {
		edges = append(edges, edge{s.High, s.High + min(max(s.High/4, 2), rate/2-s.High), false})
	}
	for _, n := range s.notches() {
		edges = append(edges, edge{n.from, n.from + notchTransition, false}, edge{n.to - notchTransition, n.to, true})
	}
	return edges
}

// fir convolves by overlap-save. These kernels have at least 33 taps at usual rates, where the FFT already keeps up
// with direct convolution.
type fir struct {
	taps         int
	convolutions [bits.UintSize]func() *convolution // by the logarithm of their size
}

func designFIR(spec Spec, rate float64) (method, int, error) {
	edges := spec.edges(rate)
	f := &fir{}
	for _, e := range edges {
		f.taps = max(f.taps, e.taps(rate))
	}
	if f.taps > maxReach {
		return nil, 0, tooLong("kernel", rate)
	}
	kernel := make([]float64, f.taps)
	if spec.High == 0 {
		kernel[f.taps/2] = 1
	}
	for _, e := range edges {
		e.addTo(kernel, rate)
	}
	for log := range f.convolutions {
		f.convolutions[log] = sync.OnceValue(func() *convolution { return newConvolution(kernel, 1<<log) })
	}
	return f, f.taps / 2, nil
}

// cheapest returns the convolution that takes least work over a block of so many outputs.
func (f *fir) cheapest(outputs int) *convolution {
	best, least := 0, math.MaxInt
	for log := bits.Len(uint(f.taps + 2*lanes)); ; log++ {
		each := 2 * (1<<log - f.taps + 1)
		rounds := (outputs + each - 1) / each
		if work := rounds * log << log; work < least {
			best, least = log, work
		}
		if rounds == 1 {
			return f.convolutions[best]()
		}
	}
}

func (f *fir) compute(dst, src [][]float64, b block, scratch *Scratch) {
	c := f.cheapest(b.to - b.from)
	work := scratch.buffer(2 * c.size)
	// The kernel is real, so the real and the imaginary part each carry one stretch of the channel.
	parts := [2][]float64{work[:c.size], work[c.size:]}
	hop := c.size - f.taps + 1
	end := b.at + len(dst[0])
	for channel, x := range src {
		for start := b.at - (b.at-b.from)%(2*hop); start < end; start += 2 * hop {
			for i, part := range parts {
				from := min(start+i*hop, b.to)
				inputs := min(hop, b.to-from) + f.taps - 1
				extend(part[:inputs], x, from-f.taps/2)
				clear(part[inputs:])
			}
			c.apply(parts[0], parts[1])
			for i, part := range parts {
				from := start + i*hop
				if lo, hi := max(from, b.at), min(from+hop, end); lo < hi {
					copy(dst[channel][lo-b.at:hi-b.at], part[f.taps-1+lo-from:])
				}
			}
		}
	}
}

// extend fills dst with the [reflected] x from index `from` on, which is less than len(x).
func extend(dst, x []float64, from int) {
	i := 0
	for ; i < len(dst) && from+i < 0; i++ {
		dst[i] = reflected(x, from+i)
	}
	i += copy(dst[i:], x[max(from, 0):])
	for ; i < len(dst); i++ {
		dst[i] = reflected(x, from+i)
	}
}
