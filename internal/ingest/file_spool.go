package ingest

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

// fileSpool is a list of files that waits in scratch space while they are read.
type fileSpool struct {
	// list holds one batch at a time.
	list    *fileList
	file    *os.File
	batches int
	// size is that of all the files.
	size int64
}

// spool moves a list's files out of memory. The caller closes the spool's file.
func spool(list *fileList) (*fileSpool, error) {
	file, err := os.CreateTemp(list.scratch, "files-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name()) // It lasts until it is closed.
	s, buffer := &fileSpool{list: list, file: file}, bufio.NewWriter(file)
	encoder := gob.NewEncoder(buffer)
	for _, f := range list.files {
		s.size += f.Size
	}
	for batch := range slices.Chunk(list.files, spoolBatch) {
		if s.batches++; err == nil {
			err = encoder.Encode(batch)
		}
	}
	if list.files = nil; err == nil {
		err = buffer.Flush()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

// each visits the files in order, until visit returns false.
func (s *fileSpool) each(visit func(*input) bool) error {
	decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for range s.batches {
		s.list.files = nil // Decoding leaves zero fields as they were.
		if err := decoder.Decode(&s.list.files); err != nil {
			return err
		}
		for in := range s.list.all() {
			if !visit(in) {
				return nil
			}
		}
	}
	return nil
}
