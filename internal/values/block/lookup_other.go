//go:build !amd64 || purego

package block

const hasKernels = false

func lookup32(dst, dictionary []uint32, codes []uint16) error { return Lookup(dst, dictionary, codes) }

func stream(dst, dictionary []float32, codes []uint16) (hasNaN bool, err error) {
	return streamGo(dst, dictionary, codes)
}

func renumber(codes []uint16, width int) (highest uint16) { return renumberGo(codes, width) }
