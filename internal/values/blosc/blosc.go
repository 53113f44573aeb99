// Package blosc reads and writes the container of Blosc 1, which Zarr uses: blocks that are shuffled and then compressed.
package blosc

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
)

const (
	headerSize    = 16
	formatVersion = 2

	byteShuffled = 1 << 0
	copied       = 1 << 1
	bitShuffled  = 1 << 2
	unsplit      = 1 << 4
	codecShift   = 5

	bloscLZ = 0

	// Unless a flag forbids it, a block is compressed as one stream for each byte of its elements, within these bounds.
	maxStreams      = 16
	minStreamLength = 128
)

var codecs = map[byte]compress.Codec{1: compress.LZ4, 2: compress.Snappy, 3: compress.Zlib, 4: compress.Zstd}

var errMalformed = errors.New("the Blosc data is malformed")

// Decoder holds one goroutine's memory. The zero value is ready.
type Decoder struct {
	codecs           compress.Decoder
	shuffled, planes []byte
}

// Decode decompresses src, into the memory of buffer if that is large enough.
func (d *Decoder) Decode(buffer, src []byte, limit int64) ([]byte, error) {
	if len(src) < headerSize || int(binary.LittleEndian.Uint32(src[12:])) != len(src) {
		return nil, errMalformed
	}
	if src[0] != formatVersion {
		return nil, fmt.Errorf("version %d of the Blosc format is not supported", src[0])
	}
	flags, typeSize := src[2], int(src[3])
	size, blockSize := int(binary.LittleEndian.Uint32(src[4:])), int(binary.LittleEndian.Uint32(src[8:]))
	if err := compress.CheckSize(int64(size), limit); err != nil {
		return nil, err
	}
	if flags&copied != 0 || size == 0 {
		if size != len(src)-headerSize {
			return nil, errMalformed
		}
		return append(buffer[:0], src[headerSize:]...), nil
	}
	if typeSize == 0 || blockSize == 0 || headerSize+4*((size+blockSize-1)/blockSize) > len(src) {
		return nil, errMalformed
	}
	dst := block.Resize(buffer, size)
	for i := 0; i*blockSize < size; i++ {
		out := dst[i*blockSize : min(size, (i+1)*blockSize)]
		start := int(binary.LittleEndian.Uint32(src[headerSize+4*i:]))
		if start > len(src) {
			return nil, errMalformed
		}
		streams := 1
		if flags&unsplit == 0 && typeSize <= maxStreams && blockSize/typeSize >= minStreamLength && len(out) == blockSize {
			streams = typeSize
		}
		d.shuffled = block.Resize(d.shuffled, len(out))
		if err := d.decodeStreams(d.shuffled, src[start:], flags>>codecShift, streams); err != nil {
			return nil, err
		}
		d.unshuffle(out, d.shuffled, flags, typeSize)
	}
	return dst, nil
}

func (d *Decoder) decodeStreams(dst, src []byte, codecID byte, streams int) error {
	length := len(dst) / streams
	if length*streams != len(dst) {
		return errMalformed
	}
	for ; len(dst) > 0; dst = dst[length:] {
		if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
			return errMalformed
		}
		stream := src[4:][:binary.LittleEndian.Uint32(src)]
		src = src[4+len(stream):]
		var err error
		switch codec, known := codecs[codecID]; {
		case len(stream) == length:
			copy(dst, stream)
		case codecID == bloscLZ:
			err = decodeBloscLZ(dst[:length], stream)
		case known:
			err = d.codecs.Decode(codec, dst[:length], stream)
		default:
			err = fmt.Errorf("codec %d of Blosc is not known", codecID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) unshuffle(dst, src []byte, flags byte, typeSize int) {
	whole := 0 // the bytes that were shuffled
	switch elements := len(src) / typeSize; {
	case flags&byteShuffled != 0 && typeSize > 1:
		whole = elements * typeSize
		block.JoinBytes(dst[:whole], src[:whole], typeSize)
	case flags&bitShuffled != 0 && elements%8 == 0:
		whole = elements * typeSize
		d.planes = block.Resize(d.planes, whole)
		joinBits(d.planes, src[:whole], elements)
		block.JoinBytes(dst[:whole], d.planes, typeSize)
	}
	copy(dst[whole:], src[whole:])
}

// Encoder holds one goroutine's memory. The zero value is ready.
type Encoder struct {
	codecs           compress.Encoder
	shuffled, planes []byte
}

// Append appends src, shuffled by bits and compressed with LZ4 or Zstd, to dst.
func (e *Encoder) Append(dst, src []byte, typeSize int, method compress.Method) ([]byte, error) {
	const maxBlock = 1 << 20
	flags := byte(bitShuffled | unsplit)
	for id, codec := range codecs {
		if codec == method.Codec {
			flags |= id << codecShift
		}
	}
	// Only a multiple of 8 elements is shuffled, so what is left over gets a block of its own.
	blockSize := min(len(src), maxBlock)
	if blockSize > 8*typeSize {
		blockSize -= blockSize % (8 * typeSize)
	}
	base := len(dst)
	dst = append(dst, formatVersion, 1, flags, byte(typeSize))
	dst = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, uint32(len(src))), uint32(blockSize))
	blocks := (len(src) + blockSize - 1) / max(1, blockSize)
	dst = append(dst, make([]byte, 4+4*max(0, blocks))...)
	for i := range blocks {
		shuffled := e.shuffle(src[i*blockSize:min(len(src), (i+1)*blockSize)], typeSize)
		start := len(dst)
		binary.LittleEndian.PutUint32(dst[base+headerSize+4*i:], uint32(start-base))
		var err error
		if dst, err = e.codecs.Append(append(dst, 0, 0, 0, 0), method, shuffled); err != nil {
			return nil, err
		}
		if len(dst)-start-4 >= len(shuffled) {
			dst = append(dst[:start+4], shuffled...)
		}
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	if len(dst)-base > headerSize+len(src) || int64(len(src)) > compress.Limit(0, len(dst)-base) {
		dst = append(dst[:base+headerSize], src...)
		dst[base+2] |= copied
	}
	binary.LittleEndian.PutUint32(dst[base+12:], uint32(len(dst)-base))
	return dst, nil
}

func (e *Encoder) shuffle(src []byte, typeSize int) []byte {
	elements := len(src) / typeSize
	if elements%8 != 0 {
		return src
	}
	whole := elements * typeSize
	e.planes, e.shuffled = block.Resize(e.planes, whole), block.Resize(e.shuffled, len(src))
	block.SplitBytes(e.planes, src[:whole], typeSize)
	splitBits(e.shuffled[:whole], e.planes, elements)
	copy(e.shuffled[whole:], src[whole:])
	return e.shuffled
}
