package compress

import (
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/huff0"
)

// This file writes Zstandard frames (RFC 8878) whose blocks hold Huffman-coded literals and no sequences.
// Any Zstandard decoder reads them, but the library's encoder cannot be told to make them.

const (
	frameMagic      = 0xFD2FB528
	frameDescriptor = 0xA0 // one segment, a content size of four bytes, no checksum
	maxBlock        = 128 << 10
	minHuffman      = 64 // a shorter block does not repay a table

	rawBlock        = 0
	repeatBlock     = 1
	compressedBlock = 2

	literalsKind        = 2 | 3<<2 // Huffman-coded with a table; four streams, sizes of 18 bits
	literalsHeaderBytes = 5
	streams             = 4
	jumpTableSize       = 2 * (streams - 1)
)

func appendFrameHeader(dst []byte, size int) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, frameMagic)
	return binary.LittleEndian.AppendUint32(append(dst, frameDescriptor), uint32(size))
}

func (e *Encoder) appendEntropyFrame(dst, src []byte, cuts []int) []byte {
	dst = appendFrameHeader(dst, len(src))
	for start := 0; ; {
		for len(cuts) > 0 && cuts[0] <= start {
			cuts = cuts[1:]
		}
		end := min(len(src), start+maxBlock)
		if len(cuts) > 0 {
			end = min(end, cuts[0])
		}
		dst = e.appendEntropyBlock(dst, src[start:end], end == len(src))
		if start = end; start == len(src) {
			return dst
		}
	}
}

func (e *Encoder) appendEntropyBlock(dst, src []byte, last bool) []byte {
	if len(src) >= minHuffman && !looksRandom(src) {
		e.huffman.Reuse = huff0.ReusePolicyNone
		e.huffman.WantLogLess = 5 // below a gain of 3%, a plain copy is the better trade
		coded, _, err := huff0.Compress4X(src, &e.huffman)
		if errors.Is(err, huff0.ErrUseRLE) {
			return append(appendBlockHeader(dst, repeatBlock, len(src), last), src[0])
		}
		if err == nil && literalsBlockSize(coded) < len(src) {
			return appendLiteralsBlock(dst, coded, len(src), last)
		}
	}
	return append(appendBlockHeader(dst, rawBlock, len(src), last), src...)
}

// looksRandom reports whether a sample of a long block shows that a Huffman code would gain next to nothing, as with
// the low bytes of floats. Two random bytes are equal once in 256 times, and bytes that a code shortens by 3% at least
// a sixth more often.
func looksRandom(src []byte) bool {
	const sample = 512
	if len(src) < 4*sample {
		return false
	}
	var counts [256]int
	equalPairs := 0
	for i := range sample {
		symbol := src[i*len(src)/sample]
		equalPairs += counts[symbol]
		counts[symbol]++
	}
	return equalPairs < sample*(sample-1)/2/256*7/6
}

func literalsBlockSize(coded []byte) int { return literalsHeaderBytes + len(coded) + 1 }

// appendLiteralsBlock wraps a table and four streams that decode to size bytes.
func appendLiteralsBlock(dst, coded []byte, size int, last bool) []byte {
	const noSequences = 0
	dst = appendBlockHeader(dst, compressedBlock, literalsBlockSize(coded), last)
	header := literalsKind | uint64(size)<<4 | uint64(len(coded))<<22
	dst = binary.LittleEndian.AppendUint64(dst, header)[:len(dst)+literalsHeaderBytes]
	return append(append(dst, coded...), noSequences)
}

func appendBlockHeader(dst []byte, kind, size int, last bool) []byte {
	header := kind<<1 | size<<3
	if last {
		header |= 1
	}
	return append(dst, byte(header), byte(header>>8), byte(header>>16))
}

// PadZstd lengthens Zstandard data with a frame that decoders skip, if it is too short to pass CheckSize.
func PadZstd(stored []byte, decoded int64) []byte {
	const skippableMagic = 0x184D2A50
	missing := decoded - Limit(0, len(stored))
	if missing <= 0 {
		return stored
	}
	size := uint32(missing/maxRatio + 1)
	stored = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(stored, skippableMagic), size)
	return append(stored, make([]byte, size)...)
}
