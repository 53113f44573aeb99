package kernel

import "unsafe"

// cacheLine is the unit in which stores can bypass the processor's cache.
const cacheLine = 64

// Stream copies src to dst, which is as long, and reports whether any value is NaN. Where it can, it writes past the
// processor's cache, which spares reading dst first. That pays if dst is part of something too large for the cache.
// Other goroutines may read dst after a [Fence].
func Stream(dst, src []float32) (hasNaN bool) {
	from, to := wholeLines(dst)
	copy(dst[:from], src)
	copy(dst[to:], src[to:])
	return streamLines(bytesOf(dst[from:to]), bytesOf(src[from:to])) || hasNaNGo(src[:from]) || hasNaNGo(src[to:])
}

// StreamMask is [Stream] for a mask.
func StreamMask(dst, src []bool) {
	from, to := wholeLines(dst)
	copy(dst[:from], src)
	copy(dst[to:], src[to:])
	streamLines(bytesOf(dst[from:to]), bytesOf(src[from:to]))
}

// wholeLines returns the range of x that fills whole cache lines.
func wholeLines[T float32 | bool](x []T) (from, to int) {
	size := int(unsafe.Sizeof(x[0]))
	from = min(int(-uintptr(unsafe.Pointer(unsafe.SliceData(x)))%cacheLine)/size, len(x))
	return from, from + (len(x)-from)&^(cacheLine/size-1)
}

// Prefetch asks the processor to bring some values into its cache, and does not wait for them.
func Prefetch[T any](values []T) { prefetch(bytesOf(values)) }

func bytesOf[T any](x []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x))), len(x)*int(unsafe.Sizeof(x[0])))
}

func streamGo(dst, src []byte) (hasNaN bool) {
	copy(dst, src)
	return hasNaNGo(unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)/4))
}
