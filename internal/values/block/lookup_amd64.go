//go:build !purego

package block

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasKernels = cpu.X86.HasAVX2

// The kernels take a positive multiple of this many codes.
const kernelCodes = 16

// lookupSixteens does Lookup for n codes. It stops at codes that are not below size, and then returns false.
//
//go:noescape
func lookupSixteens(dst, dictionary *uint32, codes *uint16, n, size int) bool

// streamSixteens is lookupSixteens with stores that bypass the processor's cache. dst starts a cache line.
//
//go:noescape
func streamSixteens(dst, dictionary *float32, codes *uint16, n, size int) (areInRange, hasNaN bool)

//go:noescape
func renumberSixteens(codes *uint16, n, width int) (highest uint16)

// lookup32 is Lookup for the commonest element width.
func lookup32(dst, dictionary []uint32, codes []uint16) error {
	dst = dst[:len(codes)]
	n := len(codes) &^ (kernelCodes - 1)
	if !hasKernels || n == 0 || len(dictionary) == 0 {
		return Lookup(dst, dictionary, codes)
	}
	if !lookupSixteens(&dst[0], &dictionary[0], &codes[0], n, min(len(dictionary), 1<<16)) {
		return ErrCode
	}
	return Lookup(dst[n:], dictionary, codes[n:])
}

func stream(dst, dictionary []float32, codes []uint16) (hasNaN bool, err error) {
	const cacheLine = 4 * kernelCodes
	dst = dst[:len(codes)]
	from := int(-uintptr(unsafe.Pointer(unsafe.SliceData(dst))) % cacheLine / 4)
	n := (len(codes) - from) &^ (kernelCodes - 1)
	if !hasKernels || n <= 0 || len(dictionary) == 0 {
		return streamGo(dst, dictionary, codes)
	}
	inHead, headErr := streamGo(dst, dictionary, codes[:from])
	areInRange, inLines := streamSixteens(&dst[from], &dictionary[0], &codes[from], n, min(len(dictionary), 1<<16))
	inTail, tailErr := streamGo(dst[from+n:], dictionary, codes[from+n:])
	if headErr != nil || !areInRange || tailErr != nil {
		return false, ErrCode
	}
	return inHead || inLines || inTail, nil
}

func renumber(codes []uint16, width int) (highest uint16) {
	n := len(codes) &^ (kernelCodes - 1)
	if !hasKernels || n == 0 {
		return renumberGo(codes, width)
	}
	return max(renumberSixteens(&codes[0], n, width), renumberGo(codes[n:], width))
}
