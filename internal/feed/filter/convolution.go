package filter

// A convolution multiplies a complex signal of one size by a real kernel, circularly, through the FFT.
//
// It reads the signal as vectors, so that lane l holds the steps 4k + l, and transforms each lane by itself. At each
// frequency, output lane l is then the sum over the lanes j of input lane j times the spectrum of the taps 4k + l - j.
// No values move between lanes, and the spectra stay in bit-reversed order.
//
// Gonum's FFT would not do: it is scalar, and its results depend on whether the processor fuses products with sums.
type convolution struct {
	size     int
	twiddles []twiddle // those of the stage that pairs vectors `half` apart are [half, 2·half)
	spectra  []spectrum
}

type twiddle struct{ re, im float64 }

// A spectrum holds one frequency of the taps 4k + d, for each d from -4 to 3.
type spectrum struct{ re, im [2 * lanes]float64 }

// cached is the number of values whose real and imaginary parts fit the fastest cache together.
const cached = 1024

func newConvolution(kernel []float64, size int) *convolution {
	vectors := size / lanes
	c := &convolution{size: size, twiddles: make([]twiddle, vectors), spectra: make([]spectrum, vectors)}
	for half := 1; half < vectors; half *= 2 {
		for j := range half {
			angle := float64(j) / float64(half)
			c.twiddles[half+j] = twiddle{cosPi(angle), -sinPi(angle)}
		}
	}
	for _, delay := range []int{0, lanes} {
		re, im := make([]float64, size), make([]float64, size)
		for i, tap := range kernel {
			re[delay+i] = tap / float64(vectors)
		}
		for half := vectors / 2; half > 0; half /= 2 {
			split(re, im, c.twiddles[half:2*half])
		}
		for k := range c.spectra {
			copy(c.spectra[k].re[lanes-delay:], re[lanes*k:][:lanes])
			copy(c.spectra[k].im[lanes-delay:], im[lanes*k:][:lanes])
		}
	}
	return c
}

func (c *convolution) apply(re, im []float64) { c.applyPart(re, im, c.spectra) }

// applyPart goes depth first, so that most stages work within the cache.
func (c *convolution) applyPart(re, im []float64, spectra []spectrum) {
	if len(re) > cached {
		half := len(spectra) / 2
		split(re, im, c.twiddles[half:2*half])
		c.applyPart(re[:lanes*half], im[:lanes*half], spectra[:half])
		c.applyPart(re[lanes*half:], im[lanes*half:], spectra[half:])
		merge(re, im, c.twiddles[half:2*half])
		return
	}
	for half := len(spectra) / 2; half > 0; half /= 2 {
		split(re, im, c.twiddles[half:2*half])
	}
	multiply(re, im, spectra)
	for half := 1; half < len(spectra); half *= 2 {
		merge(re, im, c.twiddles[half:2*half])
	}
}
