//go:build !purego

package compress

import "golang.org/x/sys/cpu"

// putFours is [WordCode.putWords] for a positive multiple of four positions.
//
//go:noescape
func putFours(dst *byte, s *bitStream, codes *uint64, lengths *uint8, positions *uint16, n int)

// putLastWords does the start of [WordCode.putWords], and returns how many positions are left.
func (c *WordCode) putLastWords(dst []byte, s *bitStream, positions []uint16) (left int) {
	if len(positions) < 4 || !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return len(positions)
	}
	left = len(positions) % 4
	putFours(&dst[0], s, &c.codes[0], &c.lengths[0], &positions[left], len(positions)-left)
	return left
}
