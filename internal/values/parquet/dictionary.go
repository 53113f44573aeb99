package parquet

import (
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

// ranking orders the entries of a census by how common they are.
type ranking struct {
	counts []uint32
	// keys has an entry's id in its lowest 16 bits, the commonest first.
	keys []uint64
}

// rank counts a sample, which ranks the entries about as well as all values would.
func (r *ranking) rank(c *census) {
	const sample = 1 << 17
	r.counts, r.keys = block.Resize(r.counts, c.entries.Len()), r.keys[:0]
	clear(r.counts)
	counts, ids := r.counts, c.ids
	for i, stride := 0, len(ids)/sample|1; i < len(ids); i += stride {
		counts[ids[i]]++
	}
	for id, count := range counts {
		r.keys = append(r.keys, uint64(^count)<<16|uint64(id))
	}
	slices.Sort(r.keys)
}

// codebook has a code for each entry of a census.
type codebook []uint16

func (b codebook) translate(dst, ids []uint16) {
	for dst = dst[:len(ids)]; len(ids) >= 4 && len(dst) >= 4; dst, ids = dst[4:], ids[4:] {
		dst[0], dst[1], dst[2], dst[3] = b[ids[0]], b[ids[1]], b[ids[2]], b[ids[3]]
	}
	for i, id := range ids {
		dst[i] = b[id]
	}
}

// byRank gives the commonest entry the code 0, the next 1, and so on.
func (r *ranking) byRank() codebook {
	return r.assign(func(rank int) uint16 { return uint16(rank) })
}

// byPairs gives codes whose two bytes are about equally distributed and independent. Zstandard has one Huffman table
// for all bytes, and with these codes that table alone comes within a few percent of the values' entropy, where codes
// by rank lose a fifth. The price is a dictionary with unused places, which hold zeros.
func (r *ranking) byPairs() codebook {
	pairs := pairsByDistance()
	return r.assign(func(rank int) uint16 { return pairs[rank] })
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

func (r *ranking) assign(codeOf func(rank int) uint16) codebook {
	book := make(codebook, len(r.keys))
	for rank, key := range r.keys {
		book[uint16(key)] = codeOf(rank)
	}
	return book
}

// dictionary lays the entries out by code.
func (b codebook) dictionary(entries block.Vector) block.Vector {
	dictionary := block.VectorOf(tensor.Zeros(entries.DType, int(slices.Max(b))+1))
	size := entries.DType.Size()
	for id, code := range b {
		if entries.DType == tensor.String {
			dictionary.Strings[code] = entries.Strings[id]
		} else {
			copy(dictionary.Bytes[int(code)*size:], entries.Bytes[id*size:][:size])
		}
	}
	return dictionary
}
