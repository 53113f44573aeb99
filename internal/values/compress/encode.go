package compress

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Effort is how hard Zstd looks for repeats.
type Effort uint8

// The efforts, from the fastest.
const (
	// EntropyOnly looks for none. Such data decodes several times faster than data with many short repeats.
	EntropyOnly Effort = iota
	Quick
	Thorough
)

// Method is a way to compress. Only Zstd has efforts.
type Method struct {
	Codec  Codec
	Effort Effort
}

// Encoder keeps one goroutine's compression state. Its output depends on the input alone. The zero value is ready.
type Encoder struct {
	zstd    [Thorough + 1]*zstd.Encoder
	huffman huff0.Scratch
	coded   []byte
	lz4     *lz4.Compressor
}

// Append appends the compressed src to dst. Cuts are ascending places in src at which its statistics change.
func (e *Encoder) Append(dst []byte, method Method, src []byte, cuts ...int) ([]byte, error) {
	switch {
	case method.Codec == None:
		return append(dst, src...), nil
	case method.Codec == LZ4:
		if e.lz4 == nil {
			e.lz4 = new(lz4.Compressor)
		}
		bound := lz4.CompressBlockBound(len(src))
		dst = slices.Grow(dst, bound)
		n, err := e.lz4.CompressBlock(src, dst[len(dst):len(dst)+bound])
		return dst[:len(dst)+n], err
	case method.Effort == EntropyOnly || len(src) == 0:
		return e.appendEntropyFrame(dst, src, cuts), nil
	}
	return e.appendZstd(dst, method.Effort, src, cuts)
}

func (e *Encoder) appendZstd(dst []byte, effort Effort, src []byte, cuts []int) ([]byte, error) {
	if e.zstd[effort] == nil {
		level := zstd.SpeedFastest
		if effort == Thorough {
			level = zstd.SpeedBetterCompression
		}
		var err error
		e.zstd[effort], err = zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
		if err != nil {
			return nil, err
		}
	}
	encoder := e.zstd[effort]
	if len(cuts) == 0 {
		return encoder.EncodeAll(src, dst), nil
	}
	out := bytes.NewBuffer(dst)
	encoder.ResetContentSize(out, int64(len(src)))
	start := 0
	for _, cut := range cuts {
		if _, err := encoder.Write(src[start:cut]); err != nil {
			return nil, err
		}
		if err := encoder.Flush(); err != nil {
			return nil, err
		}
		start = cut
	}
	if _, err := encoder.Write(src[start:]); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}
