package compress

import (
	"bytes"
	"math/bits"

	"github.com/klauspost/compress/fse"
)

const (
	tableBits = 11 // the longest code that Zstandard allows
	tableSize = 1 << tableBits
)

// huffmanTable maps the next tableBits of a stream to what they start with.
type huffmanTable struct {
	// singles has a code's length, and above it its symbol.
	singles [tableSize]uint16
	// pairs has four bytes: the length of one or two whole codes, their symbols, and their number.
	pairs [tableSize]uint32

	description []byte // from which the table was built
	weights     [256]byte
	fse         fse.Scratch
}

// read builds the table from its description at the front of src, and returns the size of that, or 0 if it is unusual.
func (t *huffmanTable) read(src []byte) int {
	if len(t.description) > 0 && bytes.HasPrefix(src, t.description) {
		return len(t.description)
	}
	weights, size := t.readWeights(src)
	var total uint
	for _, weight := range weights {
		if weight > tableBits {
			return 0
		}
		total += 1 << weight >> 1
	}
	// The last weight is not stored: it is what makes the total a power of two.
	longest := uint(bits.Len(total))
	rest := 1<<longest - total
	if total == 0 || longest > tableBits || bits.OnesCount(rest) != 1 {
		return 0
	}
	t.fill(append(weights, byte(bits.Len(rest))), longest)
	t.description = append(t.description[:0], src[:size]...)
	return size
}

func (t *huffmanTable) readWeights(src []byte) (weights []byte, size int) {
	const direct = 127 // a first byte above this counts weights of four bits
	if len(src) == 0 {
		return nil, 0
	}
	if count := int(src[0]) - direct; count > 0 {
		if size = 1 + (count+1)/2; size > len(src) {
			return nil, 0
		}
		for i := range count {
			t.weights[i] = src[1+i/2] >> (4 - 4*(i%2)) & 15
		}
		return t.weights[:count], size
	}
	if size = 1 + int(src[0]); size > len(src) {
		return nil, 0
	}
	t.fse.DecompressLimit, t.fse.Out = len(t.weights)-1, t.weights[:0]
	weights, err := fse.Decompress(src[1:size], &t.fse)
	if err != nil || len(weights) >= len(t.weights) {
		return nil, 0
	}
	return weights, size
}

// fill lays out the codes as Zstandard assigns them: the longest first, and by symbol within a length.
func (t *huffmanTable) fill(weights []byte, longest uint) {
	var starts [tableBits + 2]int // by weight
	for _, weight := range weights {
		starts[weight+1] += 1 << weight >> 1 << (tableBits - longest)
	}
	for weight := 1; weight < len(starts); weight++ {
		starts[weight] += starts[weight-1]
	}
	next := starts
	for symbol, weight := range weights {
		if weight == 0 {
			continue
		}
		length := longest + 1 - uint(weight)
		entries := t.singles[next[weight]:][:tableSize>>length]
		for i := range entries {
			entries[i] = uint16(symbol)<<8 | uint16(length)
		}
		next[weight] += len(entries)
	}
	for weight := uint(1); weight <= longest; weight++ {
		t.fillPairs(starts[weight], starts[weight+1], longest+1-weight)
	}
}

// fillPairs fills the entries [start, end), whose first codes have one length, and so differ only in their symbol.
func (t *huffmanTable) fillPairs(start, end int, length uint) {
	if start == end {
		return
	}
	model := t.pairs[start:][:tableSize>>length]
	first := uint32(t.singles[start])
	for i := range model {
		model[i] = 1<<24 | first
		if second := uint32(t.singles[i<<length%tableSize]); uint(second&255)+length <= tableBits {
			model[i] += 1<<24 | second>>8<<16 | second&255
		}
	}
	for at := start + len(model); at < end; at += len(model) {
		entries, shift := t.pairs[at:][:len(model)], uint32(t.singles[at])-first
		for i, entry := range model {
			entries[i] = entry + shift
		}
	}
}
