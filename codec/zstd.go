package codec

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Zstd is Zstandard. It writes one frame that states its size, which is all that Python's zstandard.decompress
// reads. It reads any number of frames, with a size or without.
type Zstd struct {
	// Level is 1 to 22, which select the nearest of four strengths. The default is 3.
	Level int
	// Threads compress at once. The default is none beside the caller; -1 is one for each CPU.
	Threads int
	// TempDir is where a long stream waits, compressed, until its size is known. The default is the system's.
	TempDir string
}

func (Zstd) name() string { return "zstd" }

// zstdEncoders holds a *sync.Pool for each zstdSettings, since an encoder's tables take megabytes.
var zstdEncoders sync.Map

type zstdSettings struct {
	level   zstd.EncoderLevel
	threads int
}

func (z Zstd) write(w io.Writer, size int, fill func(io.Writer) error) error {
	if z.Level > 22 || z.Threads < -1 {
		return fmt.Errorf("zstd takes a level up to 22 and -1 or more threads, not %d and %d", z.Level, z.Threads)
	}
	settings := zstdSettings{zstd.EncoderLevelFromZstd(cmp.Or(z.Level, 3)), max(z.Threads, 1)}
	if z.Threads == -1 {
		settings.threads = runtime.GOMAXPROCS(0)
	}
	entry, _ := zstdEncoders.LoadOrStore(settings, new(sync.Pool))
	pool := entry.(*sync.Pool)
	encoder, ok := pool.Get().(*zstd.Encoder)
	if !ok {
		var err error
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(settings.level), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(settings.threads), zstd.WithConcurrentBlocks(settings.threads > 1),
			zstd.WithZeroFrames(true))
		if err != nil {
			return err
		}
	}
	frame := &spool{dir: z.TempDir, inMemory: size >= 0}
	defer frame.discard()
	defer func() {
		encoder.Reset(nil) // waits for its workers
		pool.Put(encoder)
	}()
	encoder.Reset(frame)
	counter := &countingWriter{w: encoder}
	if err := fill(counter); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	r, err := frame.reader()
	if err != nil {
		return err
	}
	return copyWithSize(w, bufio.NewReader(r), counter.n)
}

// copyWithSize copies a frame, and puts the content size in its header if that lacks one.
func copyWithSize(w io.Writer, frame *bufio.Reader, size uint64) error {
	start, _ := frame.Peek(zstd.HeaderMaxSize) // a short frame is still whole, and Decode checks it
	var header zstd.Header
	if err := header.Decode(start); err != nil {
		return err
	}
	if !header.HasFCS {
		// The header is the magic number, a descriptor whose top bits give the width of the size, and the window.
		sized := binary.LittleEndian.AppendUint64(bytes.Clone(start[:header.HeaderSize]), size)
		sized[4] |= 0xc0
		if _, err := w.Write(sized); err != nil {
			return err
		}
		_, _ = frame.Discard(header.HeaderSize) // cannot fail after Peek
	}
	_, err := frame.WriteTo(w)
	return err
}

func zstdDecoder(r io.Reader, limit int64) (*zstd.Decoder, error) {
	// The bound also applies to a frame's window, which may be far larger than its content.
	const usualWindow = 128 << 20
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(max(limit, usualWindow))))
}

func (Zstd) open(r *bufio.Reader, limit int64) (io.ReadCloser, error) {
	decoder, err := zstdDecoder(r, limit)
	if err != nil {
		return nil, err
	}
	return zstdReader{decoder.IOReadCloser(), limit}, nil
}

type zstdReader struct {
	io.ReadCloser
	limit int64
}

func (r zstdReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = tooLarge("a zstd frame needs", r.limit)
	}
	return n, err
}

// decompressSized refuses a stated size at once, and decodes a frame that has one straight into place. It is not done
// if there is no size, or more frames, or damage: streaming reads the first two and explains the last.
func (Zstd) decompressSized(data []byte, limit int64) (plain []byte, done bool, err error) {
	var header zstd.Header
	if header.Decode(data) != nil || !header.HasFCS {
		return nil, false, nil
	}
	if header.FrameContentSize > uint64(limit) {
		return nil, true, tooLarge("the zstd frame holds", limit)
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, true, err
	}
	defer decoder.Close()
	plain, err = decoder.DecodeAll(data, make([]byte, 0, header.FrameContentSize))
	return plain, err == nil, nil
}

type countingWriter struct {
	w io.Writer
	n uint64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += uint64(n)
	return n, err
}
