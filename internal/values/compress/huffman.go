package compress

import (
	"bytes"
	"math/bits"

	"github.com/klauspost/compress/fse"

	"github.com/timeloom/timeloom/internal/values/block"
)

const (
	tableBits = 11 // the longest code that Zstandard allows
	tableSize = 1 << tableBits

	// A description whose first byte is above this lists that many more weights, in four bits each.
	directWeights = 127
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
	if len(src) == 0 {
		return nil, 0
	}
	if count := int(src[0]) - directWeights; count > 0 {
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

// describeDirectly returns a description that is a few bytes longer than a compressed one and quicker to read,
// if the format has one for so many symbols.
func (t *huffmanTable) describeDirectly() []byte {
	weights, _ := t.readWeights(t.description)
	if directWeights+len(weights) > 255 {
		return t.description
	}
	description := make([]byte, 1+(len(weights)+1)/2)
	description[0] = byte(directWeights + len(weights))
	for i, weight := range weights {
		description[1+i/2] |= weight << (4 - 4*(i%2))
	}
	return description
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
		entry := uint16(symbol)<<8 | uint16(length)
		fours := block.View[uint64](entries)
		for i := range fours {
			fours[i] = uint64(entry) * 0x0001_0001_0001_0001
		}
		entries[0], entries[len(entries)-1] = entry, entry // for fewer than four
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
	twos := block.View[uint64](model)
	for at := start + len(model); at < end; at += len(model) {
		shift := uint32(t.singles[at]) - first
		t.pairs[at] = model[0] + shift // for fewer than two
		entries := block.View[uint64](t.pairs[at:])[:len(twos)]
		for i, two := range twos {
			entries[i] = two + uint64(shift)*(1<<32|1)
		}
	}
}
