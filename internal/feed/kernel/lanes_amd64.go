//go:build !purego

package kernel

import (
	"golang.org/x/sys/cpu"
)

// The functions here take lengths that are multiples of lanes.

func dotLanes(a, b []float64) float64 {
	if cpu.X86.HasAVX {
		return dotAVX(a, b)
	}
	return dotGo(a, b)
}

func sumsLanes[T Float](x []T, shift float64) (sum, squares float64) {
	if !cpu.X86.HasAVX {
		return sumsGo(x, shift)
	}
	if narrow, ok := any(x).([]float32); ok {
		return sums32AVX(narrow, shift)
	}
	return sums64AVX(any(x).([]float64), shift)
}

func scaleLanes[T Float](dst []float32, src []T, shift, factor float64) {
	if !cpu.X86.HasAVX {
		scaleGo(dst, src, shift, factor)
	} else if narrow, ok := any(src).([]float32); ok {
		scale32AVX(dst, narrow, shift, factor)
	} else {
		scale64AVX(dst, any(src).([]float64), shift, factor)
	}
}

func toFloat64Lanes(dst []float64, src []float32) {
	if cpu.X86.HasAVX {
		toFloat64AVX(dst, src)
	} else {
		toFloat64Go(dst, src)
	}
}

func hasNaNLanes(x []float32) bool {
	if cpu.X86.HasAVX {
		return hasNaNAVX(x)
	}
	return hasNaNGo(x)
}

func streamLines(dst, src []byte) (hasNaN bool) {
	if cpu.X86.HasAVX {
		return streamAVX(dst, src)
	}
	return streamGo(dst, src)
}

func sendRuns(runs []run) {
	if cpu.X86.HasAVX {
		sendRunsAVX(runs)
	} else {
		sendRunsGo(runs)
	}
}

//go:noescape
func prefetch(data []byte)

// Fence completes the stores that bypassed the processor's cache.
func Fence()

//go:noescape
func sendRunsAVX(runs []run)

//go:noescape
func streamAVX(dst, src []byte) (hasNaN bool)

//go:noescape
func dotAVX(a, b []float64) float64

//go:noescape
func sums32AVX(x []float32, shift float64) (sum, squares float64)

//go:noescape
func sums64AVX(x []float64, shift float64) (sum, squares float64)

//go:noescape
func scale32AVX(dst, src []float32, shift, factor float64)

//go:noescape
func scale64AVX(dst []float32, src []float64, shift, factor float64)

//go:noescape
func toFloat64AVX(dst []float64, src []float32)

//go:noescape
func hasNaNAVX(x []float32) bool
