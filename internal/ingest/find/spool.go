package find

import (
	"bufio"
	"encoding/gob"
	"io"
	"math"
	"os"
	"slices"
)

// spoolBatch is how many files of a spooled list are in memory at a time.
const spoolBatch = 1024

// Spool is a list of files that waits in scratch space while they are read.
type Spool struct {
	// list holds one batch at a time.
	list    *List
	file    *os.File
	batches int
	// Size is that of all the files.
	Size int64
}

// Spool moves a list's files out of memory. The caller closes the spool.
func (l *List) Spool() (*Spool, error) {
	file, err := os.CreateTemp(l.scratch, "files-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) // It lasts until it is closed.
	s, buffer := &Spool{list: l, file: file}, bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
	for _, f := range l.files {
		s.Size += f.Size
	}
	for batch := range slices.Chunk(l.files, spoolBatch) {
		if s.batches++; err == nil {
			err = encoder.Encode(batch)
		}
	}
	if l.files = nil; err == nil {
		err = buffer.Flush()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

// Close removes the spool.
func (s *Spool) Close() error { return s.file.Close() }

// Each visits the files in order, until visit returns false.
func (s *Spool) Each(visit func(*Input) bool) error {
	decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for range s.batches {
		s.list.files = nil // Decoding leaves zero fields as they were.
		if err := decoder.Decode(&s.list.files); err != nil {
			return err
		}
		for in := range s.list.All() {
			if !visit(in) {
				return nil
			}
		}
	}
	return nil
}
