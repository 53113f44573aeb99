// Package spill holds a table of 64-bit cells in bounded memory: it keeps the latest rows, moves the others to
// a scratch file, and sorts them there.
package spill

import (
	"fmt"
	"os"
	"unsafe"
)

// Scratch makes an empty file that outlives the store.
type Scratch func() (*os.File, error)

// Store holds rows in chunks. Within a chunk each column is contiguous, so a column reads quickly on its own.
// Once all rows are appended it is safe for concurrent reading.
type Store struct {
	width     int
	chunkRows int
	scratch   Scratch

	file    *os.File
	written int64 // rows in file

	// held has the last rows, each column at a multiple of stride.
	held         []uint64
	rows, stride int
}

// chunkCells is the size of a chunk, unless that would leave a column of a wide table too short to read quickly.
var chunkCells = 1 << 19

// New returns an empty store with width columns.
func New(width int, scratch Scratch) *Store {
	cells := min(max(chunkCells, width*(chunkCells>>9)), 8*chunkCells)
	return &Store{width: width, chunkRows: max(1, cells/width), scratch: scratch}
}

// Len returns the number of rows.
func (s *Store) Len() int64 { return s.written + int64(s.rows) }

// Append copies rows, given as one slice for each column.
func (s *Store) Append(columns [][]uint64) error {
	for from, total := 0, len(columns[0]); from < total; {
		if s.rows == s.chunkRows {
			if err := s.flush(); err != nil {
				return err
			}
		}
		n := min(total-from, s.chunkRows-s.rows)
		s.reserve(s.rows + n)
		for c, column := range columns {
			copy(s.held[c*s.stride+s.rows:], column[from:from+n])
		}
		s.rows, from = s.rows+n, from+n
	}
	return nil
}

func (s *Store) reserve(rows int) {
	if rows <= s.stride {
		return
	}
	stride := min(max(rows, 2*s.stride), s.chunkRows)
	held := make([]uint64, stride*s.width)
	for c := range s.width {
		copy(held[c*stride:], s.held[c*s.stride:][:s.rows])
	}
	s.held, s.stride = held, stride
}

func (s *Store) flush() (err error) {
	if s.file == nil {
		if s.file, err = s.scratch(); err != nil {
			return err
		}
	}
	if _, err := s.file.Write(bytesOf(s.held)); err != nil {
		return fmt.Errorf("writing scratch space: %w", err)
	}
	s.written, s.rows = s.Len(), 0
	return nil
}

// Read fills dst with the cells of a column from row start on.
func (s *Store) Read(column int, start int64, dst []uint64) error {
	chunkRows := int64(s.chunkRows)
	for len(dst) > 0 && start < s.written {
		within := start % chunkRows
		n := min(int64(len(dst)), chunkRows-within)
		cell := (start-within)*int64(s.width) + int64(column)*chunkRows + within
		if _, err := s.file.ReadAt(bytesOf(dst[:n]), 8*cell); err != nil {
			return fmt.Errorf("reading scratch space: %w", err)
		}
		dst, start = dst[n:], start+n
	}
	if len(dst) > 0 {
		copy(dst, s.held[column*s.stride:][start-s.written:s.rows])
	}
	return nil
}

// Discard gives back the store's memory and disk space.
func (s *Store) Discard() error {
	s.held = nil
	if s.file == nil {
		return nil
	}
	return s.file.Truncate(0)
}

// View returns the same memory as a slice of another 64-bit type.
func View[T, S int64 | uint64 | float64](cells []S) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells))
}

func bytesOf(cells []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(cells))), 8*len(cells))
}
