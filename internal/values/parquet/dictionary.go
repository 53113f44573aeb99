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
	table32 []slot[uint32]
	table64 []slot[uint64]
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
		ok = numberWords(c, block.View[uint32](values.Bytes), &c.table32)
	case 8:
		ok = numberWords(c, block.View[uint64](values.Bytes), &c.table64)
	}
	if !ok || len(c.ids) == 0 {
		return false
	}
	c.count()
	c.ranked = block.Resize(c.ranked, c.entries.Len())
	for id := range c.ranked {
		c.ranked[id] = uint16(id)
	}
	slices.SortFunc(c.ranked, func(a, b uint16) int { return cmp.Or(cmp.Compare(c.counts[b], c.counts[a]), cmp.Compare(a, b)) })
	return true
}

// count estimates how common each entry is. A sample ranks them about as well as all values would.
func (c *census) count() {
	const sample = 1 << 17
	c.counts = block.Resize(c.counts, c.entries.Len())
	clear(c.counts)
	counts, ids := c.counts, c.ids
	for i, stride := 0, len(ids)/sample|1; i < len(ids); i += stride {
		counts[ids[i]]++
	}
}

// slot is a place in a hash table with open addressing.
type slot[T uint32 | uint64] struct {
	value T
	id    uint16
	taken bool
}

func slotOf[T uint32 | uint64](value T, shift uint) int {
	const goldenRatio = 0x9E3779B97F4A7C15
	return int(uint64(value) * goldenRatio >> (shift & 63))
}

func numberWords[T uint32 | uint64](c *census, values []T, memory *[]slot[T]) bool {
	const maxProbes = 256 // values that collide this often get no dictionary
	limit := min(len(values), maxEntries)
	shift := uint(63 - bits.Len(uint(limit)))
	*memory = block.Resize(*memory, 1<<(64-shift))
	table := *memory
	clear(table)
	c.entries.Reset(c.entries.DType, limit)
	entries := block.View[T](c.entries.Bytes)[:0]
	for i := 0; ; i++ {
		if i += numberKnown(c.ids[i:], values[i:], table, shift); i == len(values) {
			c.entries = c.entries.Slice(0, len(entries))
			return true
		}
		at := slotOf(values[i], shift)
		for probes := 0; table[at].taken && table[at].value != values[i]; probes++ {
			if at = (at + 1) & (len(table) - 1); probes == maxProbes {
				return false
			}
		}
		if !table[at].taken {
			if len(entries) == limit {
				return false
			}
			table[at], entries = slot[T]{values[i], uint16(len(entries)), true}, append(entries, values[i])
		}
		c.ids[i] = table[at].id
	}
}

// numberKnown numbers values until one is not in its first slot, and returns how many it did.
// It is a function of its own so that the compiler keeps this loop in registers.
//
//go:noinline
func numberKnown[T uint32 | uint64](ids []uint16, values []T, table []slot[T], shift uint) int {
	ids = ids[:len(values)]
	for i, value := range values {
		found := &table[slotOf(value, shift)]
		if found.value != value || !found.taken {
			return i
		}
		ids[i] = found.id
	}
	return len(values)
}

func (c *census) numberStrings(values []string) bool {
	const maxDictionaryBytes = 4 << 20
	known := make(map[string]uint16)
	size := 0
	for i, value := range values {
		id, ok := known[value]
		if !ok {
			if size += len(value); len(known) == maxEntries || size > maxDictionaryBytes {
				return false
			}
			id = uint16(len(known))
			known[value] = id
			c.entries.Strings = append(c.entries.Strings, value)
		}
		c.ids[i] = id
	}
	return true
}

// codebook gives each entry of a census a code, and lays the dictionary out by code.
type codebook struct {
	codes      []uint16
	dictionary block.Vector
}

func (b *codebook) translate(dst, ids []uint16) {
	codes := b.codes
	for dst = dst[:len(ids)]; len(ids) >= 4 && len(dst) >= 4; dst, ids = dst[4:], ids[4:] {
		dst[0], dst[1], dst[2], dst[3] = codes[ids[0]], codes[ids[1]], codes[ids[2]], codes[ids[3]]
	}
	for i, id := range ids {
		dst[i] = codes[id]
	}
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
