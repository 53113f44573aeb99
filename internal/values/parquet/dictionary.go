package parquet

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

const maxEntries = 1<<16 - 1

// census finds the distinct values of a chunk. Floats are distinct if their bits are.
type census struct {
	entries block.Vector // in order of first appearance
	ids     []uint16     // each value's entry
	counts  []uint32
	ranked  []uint16 // entries, the commonest first
	table   []uint16 // open addressing; an entry plus 1
}

// take reports whether there are few enough distinct values for a dictionary.
func (c *census) take(values block.Vector) bool {
	c.entries.Reset(values.DType, 0)
	c.ids = block.Resize(c.ids, values.Len())
	var ok bool
	switch values.DType.Size() {
	case 0:
		ok = c.numberStrings(values.Strings)
	case 4:
		ok = numberWords(c, block.View[uint32](values.Bytes))
	case 8:
		ok = numberWords(c, block.View[uint64](values.Bytes))
	}
	if !ok || len(c.ids) == 0 {
		return false
	}
	c.ranked = block.Resize(c.ranked, c.entries.Len())
	for id := range c.ranked {
		c.ranked[id] = uint16(id)
	}
	slices.SortFunc(c.ranked, func(a, b uint16) int { return cmp.Or(cmp.Compare(c.counts[b], c.counts[a]), cmp.Compare(a, b)) })
	return true
}

func numberWords[T uint32 | uint64](c *census, values []T) bool {
	const goldenRatio, maxProbes = 0x9E3779B97F4A7C15, 256
	limit := min(len(values), maxEntries)
	tableBits := uint(bits.Len(uint(limit)) + 1)
	c.table, c.counts = block.Resize(c.table, 1<<tableBits), block.Resize(c.counts, limit)
	clear(c.table)
	clear(c.counts)
	c.entries.Reset(c.entries.DType, limit)
	table, counts, ids, entries := c.table, c.counts, c.ids[:len(values)], block.View[T](c.entries.Bytes)[:0]
	for i, value := range values {
		slot := int(uint64(value) * goldenRatio >> ((64 - tableBits) & 63))
		found := table[slot]
		for probes := 0; found == 0 || entries[found-1] != value; found = table[slot] {
			if probes++; probes > maxProbes || found == 0 && len(entries) == limit {
				return false
			}
			if found == 0 {
				entries = append(entries, value)
				table[slot] = uint16(len(entries))
			} else {
				slot = (slot + 1) & (len(table) - 1)
			}
		}
		ids[i] = found - 1
		counts[found-1]++
	}
	c.entries = c.entries.Slice(0, len(entries))
	return true
}

func (c *census) numberStrings(values []string) bool {
	const maxDictionaryBytes = 4 << 20
	known := make(map[string]uint16)
	c.counts = c.counts[:0]
	size := 0
	for i, value := range values {
		id, ok := known[value]
		if !ok {
			if size += len(value); len(known) == maxEntries || size > maxDictionaryBytes {
				return false
			}
			id = uint16(len(known))
			known[value] = id
			c.entries.Strings, c.counts = append(c.entries.Strings, value), append(c.counts, 0)
		}
		c.ids[i] = id
		c.counts[id]++
	}
	return true
}

// codebook gives each entry of a census a code, and lays the dictionary out by code.
type codebook struct {
	codes      []uint16
	dictionary block.Vector
}

// byRank gives the commonest entry the code 0, the next 1, and so on.
func (c *census) byRank() *codebook {
	return c.assign(func(rank int) uint16 { return uint16(rank) })
}

// byPairs gives codes whose two bytes are about equally distributed and independent. Zstandard has one Huffman table
// for all bytes, and with these codes that table alone comes within a few percent of the values' entropy, where codes
// by rank lose a fifth. The price is a dictionary with unused places, which hold zeros.
func (c *census) byPairs() *codebook {
	pairs := pairsByDistance()
	return c.assign(func(rank int) uint16 { return pairs[rank] })
}

// pairsByDistance orders all pairs of bytes by distance from the origin. The pair at rank r then lies at a squared
// distance in proportion to r, so frequencies that fall exponentially with rank factor into one function of each byte.
var pairsByDistance = sync.OnceValue(func() []uint16 {
	keys := make([]uint64, 1<<16)
	for code := range keys {
		high, low := 2*(code>>8)+1, 2*(code&255)+1
		keys[code] = uint64(high*high+low*low)<<16 | uint64(code)
	}
	slices.Sort(keys)
	pairs := make([]uint16, len(keys))
	block.Convert(pairs, keys)
	return pairs
})

func (c *census) assign(codeOf func(rank int) uint16) *codebook {
	book := &codebook{codes: make([]uint16, len(c.ranked))}
	for rank, id := range c.ranked {
		book.codes[id] = codeOf(rank)
	}
	book.dictionary = block.VectorOf(tensor.Zeros(c.entries.DType, int(slices.Max(book.codes))+1))
	for id, code := range book.codes {
		place := book.dictionary.Slice(int(code), int(code)+1)
		place.Copy(c.entries.Slice(id, id+1))
	}
	return book
}
