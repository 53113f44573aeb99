//go:build !purego

package block

import "golang.org/x/sys/cpu"

// lookupSixteens does Lookup for n codes, a positive multiple of 16. It stops at codes that are not below size, and then
// returns false.
//
//go:noescape
func lookupSixteens(dst, dictionary *uint32, codes *uint16, n, size int) bool

// lookup32 is Lookup for the commonest element width.
func lookup32(dst, dictionary []uint32, codes []uint16) error {
	dst = dst[:len(codes)]
	n := len(codes) &^ 15
	if !cpu.X86.HasAVX2 || n == 0 || len(dictionary) == 0 {
		return Lookup(dst, dictionary, codes)
	}
	if !lookupSixteens(&dst[0], &dictionary[0], &codes[0], n, min(len(dictionary), 1<<16)) {
		return ErrCode
	}
	return Lookup(dst[n:], dictionary, codes[n:])
}
