// Package frames serves the binary formats, which store a frame of all channels after another, while a dataset
// is written a channel at a time. It splits frames into lanes in one pass, and reads lanes as values.
package frames

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/timeloom/timeloom/internal/ingest/raw"
)

const (
	// memoryBytes is what the lanes of one record may hold in memory. The rest goes to a scratch file.
	memoryBytes = 8 << 20
	blockBytes  = 4 << 20
	// tileBytes of frames stay in the processor's cache while each lane takes its part.
	tileBytes = 32 << 10
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func borrow(n int64) *[]byte {
	buffer := buffers.Get().(*[]byte)
	if int64(cap(*buffer)) < n {
		*buffer = make([]byte, n)
	}
	*buffer = (*buffer)[:n]
	return buffer
}

// Lane is a run of bytes in memory or in a file.
type Lane struct {
	held         []byte
	file         io.ReaderAt
	offset, size int64
}

// LaneOf returns a part of a file as a lane.
func LaneOf(file io.ReaderAt, offset, size int64) Lane {
	return Lane{file: file, offset: offset, size: size}
}

// Size returns the lane's length in bytes.
func (l Lane) Size() int64 { return l.size }

// Slice returns size bytes of the lane, from offset.
func (l Lane) Slice(offset, size int64) Lane {
	l.offset, l.size = l.offset+offset, size
	return l
}

// Reader reads the lane in order.
func (l Lane) Reader() io.Reader {
	if l.file == nil {
		return bytes.NewReader(l.held[l.offset : l.offset+l.size])
	}
	return io.NewSectionReader(l.file, l.offset, l.size)
}

// Scan passes the lane to use in pieces that are whole multiples of unit bytes. A piece is valid during the call.
func (l Lane) Scan(unit int, use func(piece []byte)) error {
	if l.file == nil {
		use(l.held[l.offset : l.offset+l.size])
		return nil
	}
	step := max(1, (256<<10)/int64(unit)) * int64(unit)
	buffer := borrow(min(step, l.size))
	defer buffers.Put(buffer)
	for at := int64(0); at < l.size; at += step {
		piece := (*buffer)[:min(step, l.size-at)]
		if n, err := l.file.ReadAt(piece, l.offset+at); n < len(piece) {
			return unexpected(err)
		}
		use(piece)
	}
	return nil
}

func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Store holds the lanes of one file's records until the file is closed.
type Store struct {
	file       *raw.File
	held, lent int64
	scratch    *os.File
	spilled    int64
}

// NewStore returns a store that spills to the scratch space of f, and reports its progress to f.
func NewStore(f *raw.File) *Store { return &Store{file: f} }

// NextRecord renews the allowance of memory.
func (s *Store) NextRecord() { s.held = 0 }

// Split reads count frames from source. Each is made of parts with these widths in bytes, and each part goes to
// a lane of its own, which follows the one before in storage. The caller has checked that the source is that long.
func (s *Store) Split(ctx context.Context, source io.Reader, count int64, widths []int64) ([]Lane, error) {
	frame := int64(0)
	for _, width := range widths {
		frame += width
	}
	whole, err := s.reserve(count * frame)
	if err != nil {
		return nil, err
	}
	lanes := make([]Lane, len(widths))
	at := int64(0)
	for i, width := range widths {
		lanes[i] = whole.Slice(at, count*width)
		at += count * width
	}
	switch {
	case whole.size == 0:
	case whole.file == nil:
		err = s.splitBlock(source, whole.held, count, widths)
	case frame > blockBytes:
		err = s.spillParts(ctx, source, count, widths, lanes)
	default:
		err = s.spillBlocks(ctx, source, count, frame, widths, lanes)
	}
	return lanes, unexpected(err)
}

func (s *Store) reserve(size int64) (Lane, error) {
	if s.held+size <= memoryBytes {
		s.held += size
		return Lane{held: s.allocate(size), size: size}, nil
	}
	if s.scratch == nil {
		scratch, err := s.file.Scratch()
		if err != nil {
			return Lane{}, err
		}
		s.scratch = scratch
	}
	s.spilled += size
	return LaneOf(s.scratch, s.spilled-size, size), nil
}

// allocate lends a file its first bytes until it is closed. Memory that a small file has just used is still in the cache.
func (s *Store) allocate(size int64) []byte {
	if s.lent += size; s.lent > memoryBytes {
		return make([]byte, size)
	}
	return s.file.Borrow(int(size))
}

func (s *Store) spillBlocks(ctx context.Context, source io.Reader, count, frame int64, widths []int64, lanes []Lane) error {
	perBlock := blockBytes / frame
	block := borrow(perBlock * frame)
	defer buffers.Put(block)
	for first := int64(0); first < count; first += perBlock {
		if err := ctx.Err(); err != nil {
			return err
		}
		n := min(perBlock, count-first)
		sorted := (*block)[:n*frame]
		if err := s.splitBlock(source, sorted, n, widths); err != nil {
			return err
		}
		for i, width := range widths {
			if _, err := s.scratch.WriteAt(sorted[:n*width], lanes[i].offset+first*width); err != nil {
				return err
			}
			sorted = sorted[n*width:]
		}
	}
	return nil
}

// spillParts handles frames that are larger than a block.
func (s *Store) spillParts(ctx context.Context, source io.Reader, count int64, widths []int64, lanes []Lane) error {
	for frame := range count {
		for i, width := range widths {
			if err := ctx.Err(); err != nil {
				return err
			}
			if _, err := io.CopyN(io.NewOffsetWriter(s.scratch, lanes[i].offset+frame*width), source, width); err != nil {
				return err
			}
			s.file.Advance(width)
		}
	}
	return nil
}

// splitBlock fills sorted with the next count frames, lane after lane.
func (s *Store) splitBlock(source io.Reader, sorted []byte, count int64, widths []int64) error {
	block := borrow(int64(len(sorted)))
	defer buffers.Put(block)
	if _, err := io.ReadFull(source, *block); err != nil {
		return err
	}
	s.file.Advance(int64(len(sorted)))
	frame := int64(len(sorted)) / count
	perTile := max(8, tileBytes/frame&^7)
	areShorts := !slices.ContainsFunc(widths, func(width int64) bool { return width != 2 })
	for first := int64(0); first < count; first += perTile {
		from, end, place := first, min(count, first+perTile), int64(0)
		if areShorts {
			from += int64(splitShorts(sorted[2*first:], (*block)[first*frame:], int(2*count), int(frame), int(end-first)))
		}
		for i := 0; from < end && i < len(widths); i++ {
			width, lane := widths[i], sorted[place*count:]
			gather(lane[from*width:end*width], (*block)[from*frame+place:], int(width), int(frame))
			place += width
		}
	}
	return nil
}

// gather fills lane with parts of width bytes that lie stride apart in source.
func gather(lane, source []byte, width, stride int) {
	switch width {
	case 2:
		gatherAs[[2]byte](lane, source, stride)
	case 4:
		gatherAs[[4]byte](lane, source, stride)
	case 8:
		gatherAs[[8]byte](lane, source, stride)
	default:
		for at := 0; len(lane) > 0; at += stride {
			lane = lane[copy(lane, source[at:at+width]):]
		}
	}
}

func gatherAs[Part [2]byte | [4]byte | [8]byte](lane, source []byte, stride int) {
	parts := view[Part](lane)
	if len(parts) == 0 {
		return
	}
	// Checking the last part once spares checking each, which would take most of the loop's time.
	_ = source[(len(parts)-1)*stride+len(parts[0])-1]
	first := unsafe.Pointer(&source[0])
	for i := range parts {
		parts[i] = *(*Part)(unsafe.Add(first, i*stride))
	}
}
