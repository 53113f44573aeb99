//go:build !amd64 || purego

package filter

// useAVX exists so that the tests compile everywhere.
var useAVX = false

func allFinite(x []float64) bool { return allFiniteGo(x) }

func interleave(dst []float64, src *[lanes][]float64) { interleaveGo(dst, src, 0) }

func separate(dst *[lanes][]float64, src []float64, gain float64) { separateGo(dst, src, gain, 0) }

func recurse(c *cascade, s *state, x []float64, first, direction, steps int) {
	recurseGo(c, s, x, first, direction, steps)
}

func split(re, im []float64, twiddles []twiddle) { splitGo(re, im, twiddles) }

func merge(re, im []float64, twiddles []twiddle) { mergeGo(re, im, twiddles) }

func multiply(re, im []float64, spectra []spectrum) { multiplyGo(re, im, spectra) }
