package raw

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// File is one input on local disk. It owns the handles and scratch files that its records' values read from,
// until the pipeline closes it. It is safe for concurrent use.
type File struct {
	// Name is what messages call the file: its path as typed, continued inside an archive.
	Name string
	// Path is where its bytes lie, compressed if it ends in ".gz", ".zst" or the like.
	Path string
	// Fields are those that its name and its folders give it.
	Fields []Field
	// HeldTable is set by a format of arrays that has found a table in the file.
	HeldTable bool
	// Progress, if set, is told of [File.Advance].
	Progress func(bytes int64)

	*resources
}

// resources are shared by a file and its siblings.
type resources struct {
	scratchDir string

	mu      sync.Mutex
	handles []io.Closer
	scratch []string
	notes   []Note
}

// LongestMessage bounds a note or an error that quotes a file.
const LongestMessage = 2000

// Note is a remark for the summary. Notes of one kind from many files are shortened to the first few.
type Note struct{ Kind, Text string }

// NewFile returns the file at path, whose scratch files go to scratchDir.
func NewFile(name, path, scratchDir string) *File {
	return &File{Name: name, Path: path, resources: &resources{scratchDir: scratchDir}}
}

// Base returns the file's name without folders and without the ending of its compression.
func (f *File) Base() string {
	base := filepath.Base(f.Path)
	if f.packing() != nil {
		return strings.TrimSuffix(base, filepath.Ext(base))
	}
	return base
}

// Ext returns the extension of [File.Base] in lower case, such as ".csv".
func (f *File) Ext() string { return strings.ToLower(filepath.Ext(f.Base())) }

// Stem returns [File.Base] without its extension.
func (f *File) Stem() string { return strings.TrimSuffix(f.Base(), filepath.Ext(f.Base())) }

// Sibling returns the file at a path relative to f's folder, or its gzipped copy, or nil if there is neither.
// It shares f's notes and is closed with f.
func (f *File) Sibling(relative string) *File {
	for _, name := range []string{relative, relative + ".gz"} {
		path := filepath.Join(filepath.Dir(f.Path), name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return &File{Name: filepath.Join(filepath.Dir(f.Name), name), Path: path, resources: f.resources}
		}
	}
	return nil
}

// Stream returns the file's content for reading in order, unpacked if need be. The caller closes it.
func (f *File) Stream() (io.ReadCloser, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	if f.packing() == nil {
		return file, nil
	}
	info, err := file.Stat()
	var content io.Reader
	if err == nil {
		content, err = f.packing().unpack(file, info.Size())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}

// Size returns the length of the file's content. For a compressed file that takes a pass over it.
func (f *File) Size() (int64, error) {
	if f.packing() == nil {
		info, err := os.Stat(f.Path)
		if err != nil {
			return 0, err
		}
		return info.Size(), nil
	}
	stream, err := f.Stream()
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	return io.Copy(io.Discard, stream)
}

// ReadAll returns the content of a file that may have up to limit bytes.
func (f *File) ReadAll(limit int64) ([]byte, error) {
	stream, err := f.Stream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	content := bytes.NewBuffer(make([]byte, 0, 2048)) // Most headers take one read.
	n, err := content.ReadFrom(io.LimitReader(stream, limit+1))
	if n > limit {
		return nil, fmt.Errorf("such a file may have at most %d MiB", limit>>20)
	}
	return content.Bytes(), err
}

// Open returns the file's content for reading at any place, until f is closed. A compressed file is unpacked to
// scratch space first.
func (f *File) Open() (*io.SectionReader, error) {
	if f.packing() != nil {
		return f.unpack()
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	f.Own(file)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

func (f *File) unpack() (*io.SectionReader, error) {
	stream, err := f.Stream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	scratch, err := f.Scratch()
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(scratch, stream)
	if err != nil {
		return nil, fmt.Errorf("unpacking %s after %d bytes: %w", filepath.Base(f.Path), size, err)
	}
	return io.NewSectionReader(scratch, 0, size), nil
}

// Scratch returns a new empty file for values that do not fit in memory. It is removed when f is closed.
func (f *File) Scratch() (*os.File, error) {
	file, err := os.CreateTemp(f.scratchDir, "spill-")
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handles = append(f.handles, file)
	f.scratch = append(f.scratch, file.Name())
	return file, nil
}

// Own has f close something when it is closed itself.
func (f *File) Own(handle io.Closer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handles = append(f.handles, handle)
}

var spareMemory = sync.Pool{New: func() any { return new(loan) }}

type loan []byte

func (l *loan) Close() error {
	spareMemory.Put(l)
	return nil
}

// Borrow returns size bytes, which hold anything and belong to the caller until the file is closed.
func (f *File) Borrow(size int) []byte {
	l := spareMemory.Get().(*loan)
	if cap(*l) < size || cap(*l) > 4*size {
		*l = make(loan, size)
	}
	f.Own(l)
	return (*l)[:size]
}

// KeptPath returns a place in scratch space that belongs to this file until the import ends.
func (f *File) KeptPath() string {
	return filepath.Join(f.scratchDir, fmt.Sprintf("kept-%x", sha256.Sum256([]byte(f.Path))))
}

// Advance reports that n more bytes of the file have been read. It is optional, and worthwhile in long files.
func (f *File) Advance(n int64) {
	if f.Progress != nil {
		f.Progress(n)
	}
}

// Notef records something that was inferred, moved or dropped, with the flag that changes it. The text leaves
// out the file's name, and repeats are dropped. The format string is the note's kind.
func (f *File) Notef(format string, args ...any) {
	f.AddNote(Note{Kind: format, Text: cell.Shorten(fmt.Sprintf(format, args...), LongestMessage)})
}

// AddNote is [File.Notef] for a note that is already made.
func (f *File) AddNote(note Note) {
	f.mu.Lock()
	defer f.mu.Unlock()
	const most = 1000
	if len(f.notes) < most && !slices.Contains(f.notes, note) {
		f.notes = append(f.notes, note)
	}
}

// Notes returns the notes so far.
func (f *File) Notes() []Note {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.notes)
}

// Close releases what Open and Scratch gave out. The file can be opened again.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var errs []error
	for _, handle := range f.handles {
		errs = append(errs, handle.Close())
	}
	for _, path := range f.scratch {
		errs = append(errs, os.Remove(path))
	}
	f.handles, f.scratch = nil, nil
	return errors.Join(errs...)
}
