//go:build !amd64 || purego

package parquet

func numberKnown[T word](ids []uint16, values []T, table []uint16, entries []T) int {
	return numberKnownGo(ids, values, table, entries)
}
