//go:build !amd64 || purego

package kernel

func dotLanes(a, b []float64) float64 { return dotGo(a, b) }

func sumsLanes[T Float](x []T, shift float64) (sum, squares float64) { return sumsGo(x, shift) }

func scaleLanes[T Float](dst []float32, src []T, shift, factor float64) {
	scaleGo(dst, src, shift, factor)
}

func toFloat64Lanes(dst []float64, src []float32) { toFloat64Go(dst, src) }

func hasNaNLanes(x []float32) bool { return hasNaNGo(x) }

func streamLines(dst, src []byte) (hasNaN bool) { return streamGo(dst, src) }

func sendRuns(runs []run) { sendRunsGo(runs) }

func prefetch([]byte) {}

// Fence completes the stores that bypassed the processor's cache.
func Fence() {}
