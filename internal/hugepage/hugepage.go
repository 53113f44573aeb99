// Package hugepage backs large buffers with huge pages, which take a tenth of the time to get and less to write to.
package hugepage

import "unsafe"

// Size is that of a huge page, where small ones have 4 KiB.
const Size = 2 << 20

// Within returns the part of memory that whole huge pages can cover.
func Within(memory []byte) []byte {
	start := min(int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory)))%Size), len(memory))
	return memory[start:][:(len(memory)-start)/Size*Size]
}
