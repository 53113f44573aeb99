//go:build !purego

package parquet

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// These are [numberKnownGo] for a positive multiple of four values.
//
//go:noescape
func numberKnown32(ids *uint16, values unsafe.Pointer, n int, table *uint16, entries unsafe.Pointer, shift uint) int

//go:noescape
func numberKnown64(ids *uint16, values unsafe.Pointer, n int, table *uint16, entries unsafe.Pointer, shift uint) int

func numberKnown[T word](ids []uint16, values []T, table []uint16, entries []T) (done int) {
	if n := len(values) &^ 3; n > 0 && cpu.X86.HasBMI2 {
		kernel := numberKnown64
		if unsafe.Sizeof(values[0]) == 4 {
			kernel = numberKnown32
		}
		if done = kernel(&ids[:n][0], unsafe.Pointer(&values[0]), n, &table[0], unsafe.Pointer(&entries[0]), hashShift(table)); done < n {
			return done
		}
	}
	return done + numberKnownGo(ids[done:], values[done:], table, entries)
}
