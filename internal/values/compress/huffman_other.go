//go:build !amd64 || purego

package compress

const hasPairKernel = false

func decodePairs(_, _ *byte, _ *[tableSize]uint32, _ *[streams]lane, _ int) {
	panic("compress: no kernel for this processor")
}
