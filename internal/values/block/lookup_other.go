//go:build !amd64 || purego

package block

func lookup32(dst, dictionary []uint32, codes []uint16) error { return Lookup(dst, dictionary, codes) }
