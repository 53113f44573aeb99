package wfdb

import (
	"encoding/binary"
	"io"

	"github.com/timeloom/timeloom/internal/ingest/frames"
)

// encoding is one of WFDB's signal formats.
type encoding struct {
	// bits is the range of a level. Its lowest value marks a missing sample.
	bits int
	// width is the bytes of a level once unpacked.
	width int
	// needs[i] is the bytes that hold the first i+1 samples of a group. FLAC has none.
	needs []int64
	// unpack turns whole groups into little-endian levels. It is nil where they already are.
	unpack func(levels, groups []byte)
}

const differences = 8

var encodings = map[int]encoding{
	differences: {bits: 32, width: 4, needs: []int64{1}},
	16:          {bits: 16, width: 2, needs: []int64{2}},
	24:          {bits: 24, width: 3, needs: []int64{3}},
	32:          {bits: 32, width: 4, needs: []int64{4}},
	61:          {bits: 16, width: 2, needs: []int64{2}, unpack: unpackBigEndian},
	80:          {bits: 8, width: 2, needs: []int64{1}, unpack: unpackOffset8},
	160:         {bits: 16, width: 2, needs: []int64{2}, unpack: unpackOffset16},
	212:         {bits: 12, width: 2, needs: []int64{2, 3}, unpack: unpack212},
	310:         {bits: 10, width: 2, needs: []int64{2, 4, 4}, unpack: unpack310},
	311:         {bits: 10, width: 2, needs: []int64{2, 3, 4}, unpack: unpack311},
	508:         {bits: 8, width: 4},
	516:         {bits: 16, width: 4},
	524:         {bits: 24, width: 4},
}

func (e encoding) isFLAC() bool { return e.needs == nil }

func (e encoding) group() (samples, size int64) { return int64(len(e.needs)), e.needs[len(e.needs)-1] }

func (e encoding) bytesFor(samples int64) int64 {
	perGroup, size := e.group()
	if rest := samples % perGroup; rest > 0 {
		return samples/perGroup*size + e.needs[rest-1]
	}
	return samples / perGroup * size
}

func (e encoding) samplesIn(bytes int64) int64 {
	perGroup, size := e.group()
	samples := bytes / size * perGroup
	for _, need := range e.needs {
		if need <= bytes%size {
			samples++
		}
	}
	return samples
}

func invalidLevel(format int) int64 {
	if format == differences {
		return frames.NoInvalid
	}
	return -1 << (encodings[format].bits - 1)
}

var le = binary.LittleEndian

// put stores the low bits of value as the i-th level, extending its sign.
func put(levels []byte, i int, value uint16, bits int) {
	le.PutUint16(levels[2*i:], uint16(int16(value<<(16-bits))>>(16-bits)))
}

func unpackBigEndian(levels, groups []byte) {
	for i := range len(groups) / 2 {
		put(levels, i, binary.BigEndian.Uint16(groups[2*i:]), 16)
	}
}

func unpackOffset8(levels, groups []byte) {
	for i, b := range groups {
		put(levels, i, uint16(b^0x80), 8)
	}
}

func unpackOffset16(levels, groups []byte) {
	for i := range len(groups) / 2 {
		put(levels, i, le.Uint16(groups[2*i:])^0x8000, 16)
	}
}

func unpack212(levels, groups []byte) {
	for i := range len(groups) / 3 {
		group := groups[3*i : 3*i+3]
		put(levels, 2*i, le.Uint16(group), 12)
		put(levels, 2*i+1, uint16(group[1]>>4)<<8|uint16(group[2]), 12)
	}
}

func unpack310(levels, groups []byte) {
	for i := range len(groups) / 4 {
		first, second := le.Uint16(groups[4*i:]), le.Uint16(groups[4*i+2:])
		put(levels, 3*i, first>>1, 10)
		put(levels, 3*i+1, second>>1, 10)
		put(levels, 3*i+2, first>>11|second>>11<<5, 10)
	}
}

func unpack311(levels, groups []byte) {
	for i := range len(groups) / 4 {
		word := le.Uint32(groups[4*i:])
		for j := range 3 {
			put(levels, 3*i+j, uint16(word>>(10*j)), 10)
		}
	}
}

// summer returns the unpacking of format 8, where each byte is the step from the signal's previous level.
func summer(signals []*signal) func(levels, steps []byte) {
	last := make([]int32, len(signals))
	for i, s := range signals {
		last[i] = int32(s.initial)
	}
	current, taken := 0, int64(0)
	return func(levels, steps []byte) {
		for i, step := range steps {
			last[current] += int32(int8(step))
			le.PutUint32(levels[4*i:], uint32(last[current]))
			if taken++; taken == signals[current].perFrame {
				current, taken = (current+1)%len(signals), 0
			}
		}
	}
}

// unpacked returns the levels of the signals that share source.
func unpacked(source io.Reader, signals []*signal) io.Reader {
	e := encodings[signals[0].format]
	if signals[0].format == differences {
		e.unpack = summer(signals)
	}
	if e.unpack == nil {
		return source
	}
	const groupsPerRead = 8 << 10
	perGroup, size := e.group()
	packed, levels := make([]byte, groupsPerRead*size), make([]byte, groupsPerRead*perGroup*int64(e.width))
	return &pieceReader{next: func() ([]byte, error) {
		n, err := io.ReadFull(source, packed)
		if err != nil && (n == 0 || err != io.ErrUnexpectedEOF) {
			return nil, err
		}
		// The last group may be cut short. Whatever follows it in the buffer makes no sample that is used.
		e.unpack(levels, packed[:(int64(n)+size-1)/size*size])
		return levels[:e.samplesIn(int64(n))*int64(e.width)], nil
	}}
}

// pieceReader reads the pieces that next makes.
type pieceReader struct {
	next  func() ([]byte, error)
	piece []byte
}

func (r *pieceReader) Read(p []byte) (n int, err error) {
	for len(r.piece) == 0 {
		if r.piece, err = r.next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}
