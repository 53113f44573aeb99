// Package compress gives the codecs of Parquet, Zarr and Blosc one shape: whole buffers whose decoded size is known.
package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is a compressed format.
type Codec uint8

// The codecs. All can be decoded; None, LZ4 and Zstd can be encoded.
const (
	None Codec = iota
	Snappy
	Gzip
	Zlib
	Brotli
	LZ4       // a bare block
	LZ4Hadoop // blocks behind their two sizes, or one bare block, as writers disagree
	Zstd
)

const (
	// MaxDecoded is the most bytes that one page or chunk may decode to.
	MaxDecoded = 1 << 30

	freeDecoded = 64 << 20
	maxRatio    = 4096
)

// ErrTooLarge marks a page or chunk that may be sound, but is more than we decode.
var ErrTooLarge = errors.New("write the dataset again with smaller pieces (in timenet, chunk_max_bytes and row_group_target_bytes)")

// Limit returns the most that stored bytes may decode to: what their shape needs, which is 0 if that is unknown, or
// else a size in proportion to theirs.
func Limit(needed int64, stored int) int64 {
	return min(MaxDecoded, max(needed, freeDecoded+maxRatio*int64(stored)))
}

// CheckSize refuses a decoded size that is over a [Limit].
func CheckSize(decoded, limit int64) error {
	if decoded < 0 || decoded > limit {
		return fmt.Errorf("it decodes to %d bytes, and the limit for it is %d; if the file is sound, %w", decoded, limit, ErrTooLarge)
	}
	return nil
}

var errSize = errors.New("it does not decompress to the stated size")

// Decoder keeps one goroutine's decompression state. The zero value is ready.
type Decoder struct {
	zstd  *zstd.Decoder
	table *huffmanTable
}

// Decode decompresses src, which must fill dst exactly.
func (d *Decoder) Decode(codec Codec, dst, src []byte) error {
	n, err := d.decode(codec, dst[:len(dst):len(dst)], src)
	if err == nil && n != len(dst) {
		err = errSize
	}
	return err
}

func (d *Decoder) decode(codec Codec, dst, src []byte) (int, error) {
	switch codec {
	case None:
		copy(dst, src)
		return len(src), nil
	case Snappy:
		if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
			return n, err
		}
		out, err := s2.Decode(dst, src)
		return len(out), err
	case LZ4Hadoop:
		if decodeHadoop(dst, src) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(src, dst)
	case LZ4:
		return lz4.UncompressBlock(src, dst)
	case Zstd:
		return d.decodeZstd(dst, src)
	}
	stream, err := openStream(codec, src, int64(len(dst)))
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	if _, err := io.ReadFull(stream, dst); err != nil {
		return 0, fmt.Errorf("%w (%s)", errSize, err.Error())
	}
	// Reading on to the end makes the codec compare its checksum.
	extra, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return len(dst) + int(extra), err
}

// DecodeUnsized decompresses Gzip, Zlib or Zstd data whose decoded size is not known.
func DecodeUnsized(codec Codec, src []byte, limit int64) ([]byte, error) {
	stream, err := openStream(codec, src, limit)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	out, err := io.ReadAll(io.LimitReader(stream, limit+1))
	if err != nil {
		return nil, err
	}
	return out, CheckSize(int64(len(out)), limit)
}

func openStream(codec Codec, src []byte, limit int64) (io.ReadCloser, error) {
	switch codec {
	case Gzip:
		return gzip.NewReader(bytes.NewReader(src))
	case Zlib:
		return zlib.NewReader(bytes.NewReader(src))
	case Brotli:
		return io.NopCloser(brotli.NewReader(bytes.NewReader(src))), nil
	}
	stream, err := zstd.NewReader(bytes.NewReader(src), zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(uint64(limit)))
	if err != nil {
		return nil, err
	}
	return stream.IOReadCloser(), nil
}

func (d *Decoder) decodeZstd(dst, src []byte) (int, error) {
	if hasPairKernel && d.decodeEntropyFrame(dst, src) {
		return len(dst), nil
	}
	return d.decodeWithLibrary(dst, src)
}

func (d *Decoder) decodeWithLibrary(dst, src []byte) (int, error) {
	if d.zstd == nil {
		var err error
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxMemory(MaxDecoded))
		if err != nil {
			return 0, err
		}
	}
	out, err := d.zstd.DecodeAll(src, dst[:0])
	if len(out) > 0 && len(dst) > 0 && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out), err
}

func decodeHadoop(dst, src []byte) bool {
	for len(src) >= 8 {
		decoded, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; decoded > len(dst) || stored > len(src) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:stored], dst[:decoded]); err != nil || n != decoded {
			return false
		}
		dst, src = dst[decoded:], src[stored:]
	}
	return len(dst) == 0 && len(src) == 0
}
