//go:build !amd64 || purego

package compress

func (*WordCode) putLastWords(_ []byte, _ *bitStream, positions []uint16) (left int) {
	return len(positions)
}
