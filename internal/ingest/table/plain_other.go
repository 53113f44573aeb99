//go:build !amd64 || purego

package table

func fillShort(_ *Block, _ int, _ byte, dst []uint64) (complete, real bool) {
	fillWith(dst, unread)
	return false, false
}
