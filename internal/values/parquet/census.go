package parquet

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

const (
	maxEntries         = 1<<16 - 1
	maxDictionaryBytes = 4 << 20 // of text
)

// census numbers the distinct values of a chunk. Floats are distinct if their bits are.
type census struct {
	entries  block.Vector // in order of first appearance
	ids      []uint16     // each value's entry
	expected int          // about how many values will come

	// table finds the id of a number by open addressing. The first entry needs no slot, so 0 also marks a free one.
	table []uint16

	texts     map[string]uint16
	textBytes int
}

func (c *census) reset(dtype tensor.DType, expected int) {
	c.entries.Reset(dtype, 0)
	clear(c.texts)
	c.ids, c.expected, c.table, c.textBytes = slices.Grow(c.ids[:0], expected), expected, c.table[:0], 0
}

// add numbers values until they are too varied for a dictionary, and returns how many it did.
func (c *census) add(values block.Vector) (numbered int) {
	before := len(c.ids)
	c.ids = slices.Grow(c.ids, values.Len())[:before+values.Len()]
	switch ids := c.ids[before:]; values.DType.Size() {
	case 0:
		numbered = c.numberTexts(ids, values.Strings)
	case 4:
		numbered = numberWords(c, ids, block.View[uint32](values.Bytes))
	case 8:
		numbered = numberWords(c, ids, block.View[uint64](values.Bytes))
	}
	c.ids = c.ids[:before+numbered]
	return numbered
}

func (c *census) numberTexts(ids []uint16, values []string) int {
	if c.texts == nil {
		c.texts = map[string]uint16{}
	}
	for i, value := range values {
		id, ok := c.texts[value]
		if !ok {
			if c.textBytes += len(value); len(c.texts) == maxEntries || c.textBytes > maxDictionaryBytes {
				return i
			}
			id = uint16(len(c.texts))
			c.texts[value] = id
			c.entries.Strings = append(c.entries.Strings, value)
		}
		ids[i] = id
	}
	return len(values)
}

type word interface{ uint32 | uint64 }

func numberWords[T word](c *census, ids []uint16, values []T) int {
	if len(c.table) == 0 && len(values) > 0 {
		c.entries.Bytes = append(c.entries.Bytes, block.View[byte](values[:1])...)
	}
	for i := 0; i < len(values); i++ {
		entries := block.View[T](c.entries.Bytes)
		growTable(c, entries)
		if i += numberKnown(ids[i:], values[i:], c.table, entries); i == len(values) {
			break
		}
		if values[i] == entries[0] {
			ids[i] = 0
			continue
		}
		slot := findSlot(c.table, entries, values[i])
		if slot == nil || *slot == 0 && len(entries) == maxEntries {
			return i
		}
		if *slot == 0 {
			*slot = uint16(len(entries))
			c.entries.Bytes = append(c.entries.Bytes, block.View[byte](values[i:i+1])...)
		}
		ids[i] = *slot
	}
	return len(values)
}

// growTable keeps the table sparse, so that nearly every value lies in its first slot, as far as the number of values
// repays the memory.
func growTable[T word](c *census, entries []T) {
	const leastPerEntry, mostPerEntry, mostSlots = 4, 16, 1 << 18
	wanted := max(leastPerEntry*len(entries), min(mostPerEntry*len(entries), max(len(c.ids), c.expected), mostSlots))
	if wanted <= len(c.table) {
		return
	}
	c.table = block.Resize(c.table, min(2<<bits.Len(uint(wanted)), mostSlots))
	clear(c.table)
	for id := 1; id < len(entries); id++ {
		at := firstSlot(entries[id], hashShift(c.table))
		for c.table[at] != 0 {
			at = (at + 1) & (len(c.table) - 1)
		}
		c.table[at] = uint16(id)
	}
}

// The multipliers of the hash, which are the golden ratio's fraction.
const (
	golden32 = 0x9E3779B1
	golden64 = 0x9E3779B97F4A7C15
)

// hashShift returns how many of a hash's 64 bits a table of a power of two slots leaves out.
func hashShift(table []uint16) uint { return uint(bits.LeadingZeros64(uint64(len(table) - 1))) }

func firstSlot[T word](value T, shift uint) int {
	if unsafe.Sizeof(value) == 4 {
		return int(uint32(value) * golden32 >> (shift & 31))
	}
	return int(uint64(value) * golden64 >> (shift & 63))
}

// findSlot returns the slot that has a value's id, or else a free one. Values that collide too often get none.
func findSlot[T word](table []uint16, entries []T, value T) *uint16 {
	const maxProbes = 256
	for probe, first := 0, firstSlot(value, hashShift(table)); probe < maxProbes; probe++ {
		if slot := &table[(first+probe)&(len(table)-1)]; *slot == 0 || entries[*slot] == value {
			return slot
		}
	}
	return nil
}

// numberKnownGo numbers values until one is not in its first slot, and returns how many it did.
// It is not inlined, so that the compiler keeps this loop in registers.
//
//go:noinline
func numberKnownGo[T word](ids []uint16, values []T, table []uint16, entries []T) int {
	ids, shift := ids[:len(values)], hashShift(table)
	for i, value := range values {
		if ids[i] = table[firstSlot(value, shift)]; entries[ids[i]] != value {
			return i
		}
	}
	return len(values)
}
