//go:build !purego

package filter

import "golang.org/x/sys/cpu"

var useAVX = cpu.X86.HasAVX && cpu.X86.HasFMA

// inAssembly returns how many of n steps the assembly takes, if it works in groups of so many. Go does the rest.
func inAssembly(n, group int) int {
	if !useAVX {
		return 0
	}
	return n - n%group
}

func allFinite(x []float64) bool {
	n := inAssembly(len(x), 2*lanes)
	return (n == 0 || allFiniteAVX(x[:n])) && allFiniteGo(x[n:])
}

func interleave(dst []float64, src *[lanes][]float64) {
	n := inAssembly(len(src[0]), lanes)
	if n > 0 {
		interleaveAVX(dst[:lanes*n], src)
	}
	interleaveGo(dst, src, n)
}

func separate(dst *[lanes][]float64, src []float64, gain float64) {
	n := inAssembly(len(dst[0]), lanes)
	if n > 0 {
		separateAVX(dst, src[:lanes*n], gain)
	}
	separateGo(dst, src, gain, n)
}

func recurse(c *cascade, s *state, x []float64, first, direction, steps int) {
	n := inAssembly(steps, 2)
	if n > 0 {
		recurseAVX(c, s, &x[lanes*first], 8*lanes*direction, n)
	}
	recurseGo(c, s, x, first+direction*n, direction, steps-n)
}

func split(re, im []float64, twiddles []twiddle) {
	if useAVX {
		splitAVX(re, im, twiddles)
	} else {
		splitGo(re, im, twiddles)
	}
}

func merge(re, im []float64, twiddles []twiddle) {
	if useAVX {
		mergeAVX(re, im, twiddles)
	} else {
		mergeGo(re, im, twiddles)
	}
}

func multiply(re, im []float64, spectra []spectrum) {
	if useAVX {
		multiplyAVX(re, im, spectra)
	} else {
		multiplyGo(re, im, spectra)
	}
}

// None of these takes an empty input.

//go:noescape
func allFiniteAVX(x []float64) bool

//go:noescape
func interleaveAVX(dst []float64, src *[lanes][]float64)

//go:noescape
func separateAVX(dst *[lanes][]float64, src []float64, gain float64)

//go:noescape
func recurseAVX(c *cascade, s *state, x *float64, strideBytes, steps int)

//go:noescape
func splitAVX(re, im []float64, twiddles []twiddle)

//go:noescape
func mergeAVX(re, im []float64, twiddles []twiddle)

//go:noescape
func multiplyAVX(re, im []float64, spectra []spectrum)
