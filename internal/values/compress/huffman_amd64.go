//go:build !purego

package compress

import "golang.org/x/sys/cpu"

// hasPairKernel says whether decodePairs can run. Its plain twin is the library's decoder.
var hasPairKernel = cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// decodePairs advances each lane by a positive number of rounds.
//
//go:noescape
func decodePairs(dst, frame *byte, pairs *[tableSize]uint32, lanes *[streams]lane, rounds int)
