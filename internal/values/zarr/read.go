package zarr

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/blosc"
	"github.com/timeloom/timeloom/internal/values/compress"
)

// FileError is a fault in one of an array's files.
type FileError struct {
	// Key is the file's path within the array.
	Key string
	Err error
}

func (e *FileError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

const absentChunk = math.MaxUint64

// Section is the open files of a range of rows.
type Section struct {
	files []sectionFile // in row-major order
}

type sectionFile struct {
	key   string
	file  store.File // nil if all of it is the fill value
	index []uint64   // each chunk's offset and size
}

// OpenSection reads the indexes of a section's files. For a file that was never written, open returns nil.
func (a *Array) OpenSection(ctx context.Context, section int64, open func(key string) (store.File, error)) (*Section, error) {
	s := new(Section)
	across := a.filesAcross()
	for position, more := make([]int64, len(across)), true; more; more = step(position, across) {
		f := sectionFile{key: a.key(slices.Concat([]int64{section}, position[1:]))}
		var err error
		if f.file, err = open(f.key); err == nil && f.file != nil {
			f.index, err = a.readIndex(ctx, f.file)
		}
		if err != nil {
			return nil, &FileError{f.key, err}
		}
		s.files = append(s.files, f)
	}
	return s, nil
}

// Size returns about how many bytes of memory the section takes.
func (s *Section) Size() (size int) {
	const perFile = 256
	for _, f := range s.files {
		size += perFile + 8*len(f.index)
	}
	return size
}

func (a *Array) readIndex(ctx context.Context, file store.File) ([]uint64, error) {
	if a.sharding == nil {
		return []uint64{0, uint64(file.Size())}, nil
	}
	size := int64(16)
	for axis, length := range a.fileShape {
		size *= length / a.chunkShape[axis]
	}
	if a.sharding.indexHasCRC {
		size += 4
	}
	offset := file.Size() - size
	if offset < 0 {
		return nil, errors.New("it is shorter than its index")
	}
	if a.sharding.indexAtStart {
		offset = 0
	}
	data := make([]byte, size)
	err := file.ReadAt(ctx, data, offset)
	if err == nil && a.sharding.indexHasCRC {
		if data, err = cutCRC(data); err != nil {
			err = fmt.Errorf("the index: %w", err)
		}
	}
	return block.View[uint64](data), err
}

// Decoder holds the memory with which one goroutine decodes slabs. The zero value is ready.
type Decoder struct {
	blosc     blosc.Decoder
	stored    []byte
	unwrapped [maxCodecs][]byte
	strings   block.Vector
	fill      block.Vector
	assembled block.Vector
	slab      block.Block
}

// Slab decodes a slab, counted within its section, in row-major order. The last slab of an array is padded to full
// length. The block is valid until d is used again.
func (d *Decoder) Slab(ctx context.Context, a *Array, s *Section, slab int64) (*block.Block, error) {
	position := make([]int64, len(a.Shape))
	if slices.Equal(a.chunkShape[1:], a.Shape[1:]) {
		values, err := d.chunk(ctx, a, s, slab, position)
		d.slab = block.Block{Len: values.Len(), Values: values}
		return &d.slab, err
	}
	d.assembled.Reset(a.DType, int(a.SlabRows()*product(a.Shape[1:])))
	for across, more := a.across(a.chunkShape), true; more; more = step(position, across) {
		values, err := d.chunk(ctx, a, s, slab, position)
		if err != nil {
			return nil, err
		}
		a.place(d.assembled, values, position)
	}
	d.slab = block.Block{Len: d.assembled.Len(), Values: d.assembled}
	return &d.slab, nil
}

// chunk decodes the chunk at a position, in chunks, across a slab.
func (d *Decoder) chunk(ctx context.Context, a *Array, s *Section, slab int64, position []int64) (block.Vector, error) {
	file, entry := int64(0), slab
	for axis := 1; axis < len(position); axis++ {
		perFile := a.fileShape[axis] / a.chunkShape[axis]
		file = file*((a.Shape[axis]-1)/a.fileShape[axis]+1) + position[axis]/perFile
		entry = entry*perFile + position[axis]%perFile
	}
	f, n := &s.files[file], int(product(a.chunkShape))
	if f.file == nil || f.index[2*entry] == absentChunk && f.index[2*entry+1] == absentChunk {
		d.fill.Reset(a.DType, n)
		d.fill.Copy(a.fill)
		for filled := 1; filled < n; filled *= 2 {
			rest := d.fill.Slice(filled, n)
			rest.Copy(d.fill.Slice(0, filled))
		}
		return d.fill, nil
	}
	values, err := d.readChunk(ctx, a, f.file, f.index[2*entry], f.index[2*entry+1], n)
	if err != nil {
		return values, &FileError{f.key, fmt.Errorf("chunk %d: %w", entry, err)}
	}
	return values, nil
}

func (d *Decoder) readChunk(ctx context.Context, a *Array, file store.File, offset, size uint64, n int) (block.Vector, error) {
	if end := uint64(file.Size()); offset > end || size > min(end-offset, compress.MaxDecoded) {
		return block.Vector{}, errors.New("it lies outside the file, or is too large")
	}
	d.stored = block.Resize(d.stored, int(size))
	if err := file.ReadAt(ctx, d.stored, int64(offset)); err != nil {
		return block.Vector{}, err
	}
	return d.decodeChunk(a, d.stored, n)
}

// place copies the part of a chunk that lies within the array into its slab. The array has at least two axes.
func (a *Array) place(slab, chunk block.Vector, position []int64) {
	last := len(a.Shape) - 1
	inside := slices.Clone(a.chunkShape)
	for axis := 1; axis <= last; axis++ {
		inside[axis] = min(inside[axis], a.Shape[axis]-position[axis]*a.chunkShape[axis])
	}
	for line, more := make([]int64, last+1), true; more; more = step(line[:last], inside) {
		from, to := line[0], line[0]
		for axis := 1; axis <= last; axis++ {
			from = from*a.chunkShape[axis] + line[axis]
			to = to*a.Shape[axis] + position[axis]*a.chunkShape[axis] + line[axis]
		}
		dst := slab.Slice(int(to), int(to+inside[last]))
		dst.Copy(chunk.Slice(int(from), int(from+inside[last])))
	}
}
