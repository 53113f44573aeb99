package filter

import "math"

// These are the plain twins of the assembly. They do the same operations in the same order.

func allFiniteGo(x []float64) bool {
	for _, value := range x {
		if !finite(value) {
			return false
		}
	}
	return true
}

// interleaveGo makes a vector of each step of the channels, from step `from` on.
func interleaveGo(dst []float64, src *[lanes][]float64, from int) {
	for lane, channel := range src {
		for i := from; i < len(channel); i++ {
			dst[lanes*i+lane] = channel[i]
		}
	}
}

// separateGo undoes interleaveGo, and multiplies by gain.
func separateGo(dst *[lanes][]float64, src []float64, gain float64, from int) {
	for lane, channel := range dst {
		for i := from; i < len(channel); i++ {
			channel[i] = src[lanes*i+lane] * gain
		}
	}
}

// recurseGo runs a cascade in direct form I over some vectors of x, in place.
func recurseGo(c *cascade, s *state, x []float64, first, direction, steps int) {
	for step := range steps {
		vector := (*[lanes]float64)(x[lanes*(first+direction*step):])
		for i := range c.sections {
			k, in, out := &c.sections[i], &s[i], &s[i+1]
			for lane, value := range vector {
				inputs := -in[1][lane]
				if !c.bandPass {
					inputs = math.FMA(k.b1[lane], in[0][lane], float64(k.b2[lane]*in[1][lane]))
				}
				past := math.FMA(k.a2[lane], out[1][lane], -inputs)
				vector[lane] = math.FMA(-k.a1[lane], out[0][lane], value-past)
				in[1][lane] = in[0][lane]
				in[0][lane] = value
			}
		}
		s[depth][1] = s[depth][0]
		s[depth][0] = *vector
	}
}

// splitGo is one stage of the forward FFT. It pairs the vectors that are len(twiddles) apart.
func splitGo(re, im []float64, twiddles []twiddle) {
	apart := lanes * len(twiddles)
	for group := 0; group < len(re); group += 2 * apart {
		for i := range apart {
			w := twiddles[i/lanes]
			a, b := group+i, group+apart+i
			dRe, dIm := re[a]-re[b], im[a]-im[b]
			re[a] += re[b]
			im[a] += im[b]
			re[b] = float64(dRe*w.re) - float64(dIm*w.im)
			im[b] = float64(dRe*w.im) + float64(dIm*w.re)
		}
	}
}

// mergeGo undoes splitGo, but for a factor of 2.
func mergeGo(re, im []float64, twiddles []twiddle) {
	apart := lanes * len(twiddles)
	for group := 0; group < len(re); group += 2 * apart {
		for i := range apart {
			w := twiddles[i/lanes]
			a, b := group+i, group+apart+i
			dRe := float64(re[b]*w.re) + float64(im[b]*w.im)
			dIm := float64(im[b]*w.re) - float64(re[b]*w.im)
			re[b] = re[a] - dRe
			im[b] = im[a] - dIm
			re[a] += dRe
			im[a] += dIm
		}
	}
}

// multiplyGo applies the kernel at each frequency; see [convolution].
func multiplyGo(re, im []float64, spectra []spectrum) {
	for k := range spectra {
		h := &spectra[k]
		xRe, xIm := [lanes]float64(re[lanes*k:]), [lanes]float64(im[lanes*k:])
		for lane := range lanes {
			var sumRe, sumIm float64
			for j := range lanes {
				d := lanes + lane - j
				sumRe += float64(xRe[j]*h.re[d]) - float64(xIm[j]*h.im[d])
				sumIm += float64(xRe[j]*h.im[d]) + float64(xIm[j]*h.re[d])
			}
			re[lanes*k+lane] = sumRe
			im[lanes*k+lane] = sumIm
		}
	}
}
