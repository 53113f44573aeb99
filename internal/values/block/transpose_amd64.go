//go:build !purego

package block

import "golang.org/x/sys/cpu"

//go:noescape
func splitSixteens(dst, src *byte, groups, stride int)

// splitEights does [SplitBytes] for the first of n elements of eight bytes, and returns for how many.
func splitEights(dst, src []byte, n int) (done int) {
	if !cpu.X86.HasAVX2 || n < 16 {
		return 0
	}
	splitSixteens(&dst[:8*n][0], &src[0], n/16, n)
	return n &^ 15
}
