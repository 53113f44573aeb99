//go:build !amd64 || purego

package parquet

func unpackVectorised([]uint16, []byte, uint) int { return 0 }
