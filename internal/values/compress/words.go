package compress

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"
)

// WordCode is one Huffman code for many frames of 16-bit words from a known list. A word then takes one look-up,
// where the general way lays out its bytes, counts them and looks up each.
type WordCode struct {
	words       []uint16
	codes       []uint64 // for each word, the codes of both bytes, in the highest bits
	lengths     []uint8  // of those
	description []byte
}

// NewWordCode returns the code for words that are about as common as counts says, or nil if none would help.
func NewWordCode(words []uint16, counts []uint32) *WordCode {
	var histogram [256]uint32
	for i, word := range words {
		histogram[word&255] += max(1, counts[i])
		histogram[word>>8] += max(1, counts[i])
	}
	var builder huff0.Scratch
	if builder.BuildCTable(&histogram) != nil {
		return nil
	}
	description, err := builder.AppendTable(nil)
	table := new(huffmanTable)
	if err != nil || table.read(description) != len(description) {
		return nil
	}
	var bits, lengths [256]uint32
	for start, entry := range table.singles {
		length := uint32(entry & 255)
		bits[entry>>8], lengths[entry>>8] = uint32(start)>>(tableBits-length), length
	}
	code := &WordCode{words: words, codes: make([]uint64, len(words)), lengths: make([]uint8, len(words)), description: table.describeDirectly()}
	for i, word := range words {
		low, high := word&255, word>>8
		code.lengths[i] = uint8(lengths[low] + lengths[high])
		code.codes[i] = uint64(bits[low]<<lengths[high]|bits[high]) << (64 - code.lengths[i])
	}
	return code
}

// AppendWords appends a Zstandard frame of prefix, followed by the words at these positions in the code's list.
// Their number must be a positive multiple of 4.
func (e *Encoder) AppendWords(dst, prefix []byte, code *WordCode, positions []uint16) []byte {
	dst = appendFrameHeader(dst, len(prefix)+2*len(positions))
	// With a table of its own, a short prefix would save a few bytes, and make a reader build two tables for each frame.
	const shortPrefix = 256
	for part := range slices.Chunk(prefix, maxBlock) {
		if len(part) < shortPrefix {
			dst = append(appendBlockHeader(dst, rawBlock, len(part), false), part...)
		} else {
			dst = e.appendEntropyBlock(dst, part, false)
		}
	}
	for len(positions) > 0 {
		n := min(len(positions), maxBlock/2)
		dst, positions = e.appendWordBlock(dst, code, positions[:n], n == len(positions)), positions[n:]
	}
	return dst
}

func (e *Encoder) appendWordBlock(dst []byte, code *WordCode, positions []uint16, last bool) []byte {
	size := 2 * len(positions)
	coded := append(append(e.coded[:0], code.description...), make([]byte, jumpTableSize)...)
	for stream := range streams {
		start, share := len(coded), len(positions)/streams
		coded = code.appendStream(coded, positions[stream*share:][:share])
		if stream < streams-1 {
			binary.LittleEndian.PutUint16(coded[len(code.description)+2*stream:], uint16(len(coded)-start))
		}
	}
	if e.coded = coded; size >= minHuffman && literalsBlockSize(coded) < size {
		return appendLiteralsBlock(dst, coded, size, last)
	}
	dst = appendBlockHeader(dst, rawBlock, size, last)
	for _, position := range positions {
		dst = binary.LittleEndian.AppendUint16(dst, code.words[position])
	}
	return dst
}

// bitStream is a Huffman stream that is being written. Each store rewrites the eight bytes up to its end, which spares
// keeping count of pending bits. The assembly knows this layout.
type bitStream struct {
	// latest has the 64 bits before end, the newest highest.
	latest uint64
	// end counts the bits from the start of the buffer.
	end uint
}

func (s *bitStream) put(dst []byte, code uint64, length uint8) {
	s.latest, s.end = s.latest>>(length&63)|code, s.end+uint(length)
	binary.LittleEndian.PutUint64(dst[(s.end+7)/8-8:], s.latest>>(-s.end%8))
}

// appendStream writes the last word first, as streams are read backwards from a closing bit. dst has at least 8 bytes.
func (c *WordCode) appendStream(dst []byte, positions []uint16) []byte {
	const bytesPerWord = 3 // at most
	s := bitStream{latest: binary.LittleEndian.Uint64(dst[len(dst)-8:]), end: 8 * uint(len(dst))}
	dst = slices.Grow(dst, bytesPerWord*len(positions)+1)
	dst = dst[:cap(dst)]
	c.putWords(dst, &s, positions[:c.putLastWords(dst, &s, positions)])
	s.put(dst, 1<<63, 1)
	return dst[:(s.end+7)/8]
}

func (c *WordCode) putWords(dst []byte, stream *bitStream, positions []uint16) {
	s := *stream
	for _, position := range slices.Backward(positions) {
		s.put(dst, c.codes[position], c.lengths[position])
	}
	*stream = s
}
