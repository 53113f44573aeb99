package codec

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
)

// Compressor is a compression format: [Zlib], [Gzip], [Zstd] or [LZ4].
type Compressor interface {
	// write compresses what fill writes. The size of that is -1 if it is not known.
	write(w io.Writer, size int, fill func(io.Writer) error) error
	open(r *bufio.Reader, limit int64) (io.ReadCloser, error)
	name() string
}

// Compressed is any codec inside a compression format. It needs both.
type Compressed struct {
	Codec      Codec
	Compressor Compressor
	// MaxBytes bounds what Unmarshal decompresses. ReadRows streams, within the limits of Codec.
	MaxBytes int64
}

// Marshal implements [Codec].
func (c Compressed) Marshal(value any) ([]byte, error) {
	data, err := c.Codec.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Compress(c.Compressor, data)
}

// Unmarshal implements [Codec].
func (c Compressed) Unmarshal(data []byte) (any, error) {
	data, err := Decompress(c.Compressor, data, c.MaxBytes)
	if err != nil {
		return nil, err
	}
	return c.Codec.Unmarshal(data)
}

// WriteRows implements [Codec].
func (c Compressed) WriteRows(w io.Writer, rows Rows) error {
	return c.Compressor.write(w, -1, func(w io.Writer) error { return c.Codec.WriteRows(w, rows) })
}

// ReadRows implements [Codec].
func (c Compressed) ReadRows(r io.Reader) Rows {
	return produce(func(emit func(any) error) error {
		plain, err := decompressing(c.Compressor, r, byteLimit(c.MaxBytes))
		if err != nil {
			return err
		}
		defer plain.Close()
		for row, err := range c.Codec.ReadRows(plain) {
			if err == nil {
				err = emit(row)
			}
			if err != nil {
				return err
			}
		}
		_, err = readAll(plain, byteLimit(c.MaxBytes)) // the checksum is at the very end
		return err
	})
}

// Compress compresses raw bytes.
func Compress(c Compressor, data []byte) ([]byte, error) {
	return gather(func(w io.Writer) error {
		return c.write(w, len(data), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	})
}

// Decompress is the inverse of [Compress]. It refuses to give more than maxBytes, or 512 MiB if that is 0.
func Decompress(c Compressor, data []byte, maxBytes int64) ([]byte, error) {
	limit := byteLimit(maxBytes)
	if z, ok := c.(Zstd); ok {
		if plain, done, err := z.decompressSized(data, limit); done {
			return plain, err
		}
	}
	plain, err := decompressing(c, bytes.NewReader(data), limit)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	return readAll(plain, limit)
}

func decompressing(c Compressor, r io.Reader, limit int64) (io.ReadCloser, error) {
	buffered := bufio.NewReader(r)
	if _, err := buffered.Peek(1); err != nil {
		return nil, decompressionError(c, err)
	}
	plain, err := c.open(buffered, limit)
	if err != nil {
		return nil, decompressionError(c, err)
	}
	return checkedReader{plain, c}, nil
}

func decompressionError(c Compressor, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed("%s: the input is cut short", c.name())
	}
	return asMalformed(c.name(), err)
}

// checkedReader gives a decompressor's errors their kind.
type checkedReader struct {
	io.ReadCloser
	format Compressor
}

func (r checkedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only io.EOF itself is a clean end
		err = decompressionError(r.format, err)
	}
	return n, err
}

// fillAndClose leaves the stream unfinished after an error, so that no reader takes it for whole.
func fillAndClose(w io.WriteCloser, fill func(io.Writer) error) error {
	if err := fill(w); err != nil {
		return err
	}
	return w.Close()
}

// NoCompression is the Level at which [Zlib] and [Gzip] only store their input.
const NoCompression = -100

func deflateLevel(level int) (int, error) {
	if level == NoCompression {
		return 0, nil
	}
	if level < -1 || level > 9 {
		return 0, fmt.Errorf("the compression level is 1 to 9, or -1 for zlib's usual 6, not %d", level)
	}
	return cmp.Or(level, 3), nil
}

// Zlib is one RFC 1950 stream. Bytes after it are ignored.
type Zlib struct {
	// Level is 1 to 9, -1 for 6, or [NoCompression]. The default is 3.
	Level int
}

func (Zlib) name() string { return "zlib" }

func (z Zlib) write(w io.Writer, _ int, fill func(io.Writer) error) error {
	level, err := deflateLevel(z.Level)
	if err != nil {
		return err
	}
	stream, err := zlib.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	return fillAndClose(stream, fill)
}

func (Zlib) open(r *bufio.Reader, _ int64) (io.ReadCloser, error) { return zlib.NewReader(r) }

// Gzip is the format of .gz files.
type Gzip struct {
	// Level is as for [Zlib].
	Level int
}

func (Gzip) name() string { return "gzip" }

func (g Gzip) write(w io.Writer, _ int, fill func(io.Writer) error) error {
	level, err := deflateLevel(g.Level)
	if err != nil {
		return err
	}
	stream, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	return fillAndClose(stream, fill)
}

func (Gzip) open(r *bufio.Reader, _ int64) (io.ReadCloser, error) { return gzip.NewReader(r) }

// LZ4 is the LZ4 frame format.
type LZ4 struct {
	// Level is 0 to 2 for the fast compressor, or 3 to 16 for the thorough one.
	Level int
}

func (LZ4) name() string { return "LZ4" }

func (l LZ4) write(w io.Writer, size int, fill func(io.Writer) error) error {
	if l.Level < 0 || l.Level > 16 {
		return fmt.Errorf("the LZ4 level is 0 to 16, not %d", l.Level)
	}
	level := lz4.Fast
	if l.Level >= 3 {
		level = lz4.Level1 << (min(l.Level, 11) - 3)
	}
	stream := lz4.NewWriter(w)
	err := stream.Apply(lz4.CompressionLevelOption(level), lz4.BlockSizeOption(lz4.Block256Kb),
		lz4.ChecksumOption(false), lz4.SizeOption(uint64(max(size, 0))))
	if err != nil {
		return err
	}
	return fillAndClose(stream, fill)
}

func (LZ4) open(r *bufio.Reader, _ int64) (io.ReadCloser, error) {
	return io.NopCloser(lz4.NewReader(r)), nil
}
