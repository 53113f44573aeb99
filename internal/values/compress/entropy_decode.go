package compress

import (
	"encoding/binary"
	"math/bits"

	"github.com/timeloom/timeloom/internal/values/block"
)

// This file decodes the frames that entropy.go writes. It takes two symbols with each look-up where the library takes
// one, which suits the short codes of our pages. Whatever it does not recognise or finds wrong is left to the library.

const (
	// A round is five look-ups in each stream.
	roundOutput = 10
	roundInput  = 7
)

// lane is a place in one of a block's streams, which are read backwards.
type lane struct {
	in   int // where in the frame the next eight bytes start
	used int // their leading bits that are taken, at most 8
	out  int
}

func (d *Decoder) decodeEntropyFrame(dst, frame []byte) bool {
	const headerSize, blockHeaderSize = 9, 3
	if len(frame) < headerSize || binary.LittleEndian.Uint32(frame) != frameMagic || frame[4] != frameDescriptor ||
		int(binary.LittleEndian.Uint32(frame[5:])) != len(dst) {
		return false
	}
	for at := headerSize; at+blockHeaderSize <= len(frame); {
		header := int(frame[at]) | int(frame[at+1])<<8 | int(frame[at+2])<<16
		at += blockHeaderSize
		size, stored := header>>3, header>>3
		switch kind := header >> 1 & 3; {
		case kind == rawBlock && at+size <= len(frame) && size <= len(dst):
			copy(dst, frame[at:at+size])
		case kind == repeatBlock && at < len(frame) && size <= len(dst):
			block.Fill(dst[:size], frame[at])
			stored = 1
		case kind == compressedBlock && at+size <= len(frame):
			if size = d.decodeLiterals(dst, frame[:at+stored], at); size == 0 {
				return false
			}
		default:
			return false
		}
		if dst, at = dst[size:], at+stored; header&1 == 1 {
			return len(dst) == 0 && at == len(frame)
		}
	}
	return false
}

// decodeLiterals decodes the block frame[at:], and returns the number of bytes that it gave, or 0.
func (d *Decoder) decodeLiterals(dst, frame []byte, at int) int {
	const sizeMask = 1<<18 - 1
	end := len(frame) - 1
	if end-at < 8 || frame[end] != 0 {
		return 0
	}
	header := binary.LittleEndian.Uint64(frame[at:])
	size, at := int(header>>4&sizeMask), at+literalsHeaderBytes
	if header&15 != literalsKind || int(header>>22&sizeMask) != end-at || size > len(dst) || size < minHuffman {
		return 0
	}
	if d.table == nil {
		d.table = new(huffmanTable)
	}
	described := d.table.read(frame[at:end])
	if at += described; described == 0 || at+jumpTableSize > end {
		return 0
	}

	var lanes [streams]lane
	var starts, outEnds [streams]int
	start, share := at+jumpTableSize, (size+streams-1)/streams
	for i := range lanes {
		stop := end
		if i < streams-1 {
			stop = start + int(binary.LittleEndian.Uint16(frame[at+2*i:]))
		}
		if stop <= start || stop > end || frame[stop-1] == 0 {
			return 0
		}
		lanes[i] = lane{in: stop - 8, used: bits.LeadingZeros8(frame[stop-1]) + 1, out: i * share}
		starts[i], outEnds[i], start = start, min(size, (i+1)*share), stop
	}
	d.table.decodeRounds(dst, frame, &lanes, &outEnds)
	for i, l := range lanes {
		if d.table.decodeRest(dst[l.out:outEnds[i]], frame, 8*(l.in+8)-l.used) != 8*starts[i] {
			return 0
		}
	}
	return size
}

// decodeRounds brings each lane close to its end. It counts beforehand how many rounds cannot leave either buffer,
// so that the kernel checks nothing. A lane that is done repeats the work of one that is not.
func (t *huffmanTable) decodeRounds(dst, frame []byte, lanes *[streams]lane, outEnds *[streams]int) {
	for {
		var active [streams]int
		count, rounds := 0, len(dst)
		for i, l := range lanes {
			if safe := min(l.in/roundInput, (outEnds[i]-l.out)/roundOutput); safe > 0 {
				active[count], count, rounds = i, count+1, min(rounds, safe)
			}
		}
		if count == 0 {
			return
		}
		var running [streams]lane
		for i := range running {
			running[i] = lanes[active[min(i, count-1)]]
		}
		decodePairs(&dst[0], &frame[0], &t.pairs, &running, rounds)
		for i := range count {
			lanes[active[i]] = running[i]
		}
	}
}

// decodeRest fills dst from the bits of frame below position, and returns the position after them, or -1.
func (t *huffmanTable) decodeRest(dst, frame []byte, position int) int {
	for i := range dst {
		if position < 32 {
			return -1
		}
		last := (position - 1) / 8
		word := binary.LittleEndian.Uint32(frame[last-3:]) << (8*(last+1) - position)
		entry := t.singles[word>>(32-tableBits)]
		dst[i], position = byte(entry>>8), position-int(entry&255)
	}
	return position
}
