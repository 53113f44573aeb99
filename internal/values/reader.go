// Package values reads and writes the files that hold a release's bulk: Parquet shards, Zarr arrays and payload files.
// docs/values.md describes them, and what is checked.
package values

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// Chunk locates a run of a signal's timesteps. It has 32 bytes and no pointers, so arrays of it can be mapped.
type Chunk struct {
	// Start is the chunk's first step in its signal, and Len its number of steps.
	Start, Len int64
	// Major is a row group in Parquet, and the first row of an array in Zarr.
	Major int64
	// File is a position in the reader's locations. Minor is the row in a row group; Zarr has none.
	File, Minor int32
}

// Location is a Parquet file or a Zarr array.
type Location struct {
	Dir     store.Dir
	Path    string
	Backend timef.Backend
	// Files holds, by path, all that the manifest lists in Dir. Locations in one Dir share it.
	Files map[string]store.Entry
}

// ReaderOptions tune a Reader. They never change what is read.
type ReaderOptions struct {
	// CacheBytes is a budget for decoded pages, which are then kept from their first use on. With 0, all readers
	// together keep up to 64 MiB of pages that are in repeated use, and up to 256 MiB of other writers' large pages.
	CacheBytes int64
}

// These caches serve all readers of the process.
var (
	indexCache     = &cache{budget: 128 << 20}
	pageCache      = &cache{budget: 64 << 20}
	largePageCache = &cache{budget: 256 << 20}
)

// A readerID marks what a reader holds of the process's files and caches.
type readerID int64

var lastReaderID atomic.Int64

// Reader reads values, text and offsets. It is safe for concurrent use.
type Reader struct {
	holdings
	sources  []source
	decoders sync.Pool
	isEager  bool // pages are kept on first use while there is room

	mu    sync.Mutex
	sizes map[store.Dir]map[int64]int // how many listed files have each size
}

type holdings struct {
	id         readerID
	indexes    share // footers, page tables and dictionaries
	pages      share
	largePages share
}

func (h holdings) release() error {
	h.indexes.clear()
	h.pages.clear()
	h.largePages.clear()
	return openFiles.closeAll(h.id)
}

// source is a location and what is known about it.
type source struct {
	Location
	shard  slot[shard]
	arrays arrayGroup
}

// NewReader returns a reader that opens files as it needs them.
func NewReader(locations []Location, opts *ReaderOptions) *Reader {
	id := readerID(lastReaderID.Add(1))
	r := &Reader{
		holdings: holdings{id, share{indexCache, id}, share{pageCache, id}, share{largePageCache, id}},
		sources:  make([]source, len(locations)),
		sizes:    make(map[store.Dir]map[int64]int),
	}
	for i, location := range locations {
		r.sources[i].Location = location
	}
	if opts != nil && opts.CacheBytes > 0 {
		r.pages = share{&cache{budget: opts.CacheBytes}, id}
		r.largePages, r.isEager = r.pages, true
	}
	runtime.AddCleanup(r, func(h holdings) { _ = h.release() }, r.holdings)
	return r
}

// Close closes the reader's files and drops its part of the caches. It stays usable, and then opens files again.
func (r *Reader) Close() error { return r.release() }

func (r *Reader) source(file int32) (*source, error) {
	if file < 0 || int(file) >= len(r.sources) {
		return nil, timef.Errorf(timef.ErrFormat, "a locator points to file %d, and there are %d", file, len(r.sources))
	}
	return &r.sources[file], nil
}

var errUnlisted = errors.New("the manifest does not list it")

// file returns a listed file in a location's directory.
func (r *Reader) file(ctx context.Context, at *Location, path string) (*listedFile, error) {
	entry, ok := at.Files[path]
	if !ok {
		return nil, errUnlisted
	}
	file := &listedFile{reader: r.id, dir: at.Dir, entry: entry, hasTwin: r.countOfSize(at, entry.Size) > 1}
	return file, file.learnSize(ctx)
}

func (r *Reader) countOfSize(at *Location, size int64) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts, ok := r.sizes[at.Dir]
	if !ok {
		counts = make(map[int64]int)
		for _, entry := range at.Files {
			counts[entry.Size]++
		}
		r.sizes[at.Dir] = counts
	}
	return counts[size]
}

// fileError is an error that names its file and has a kind.
type fileError struct{ error }

func (e fileError) Unwrap() error { return e.error }

// blameFile makes an error name the file that it arose in, and gives it a kind if the file is at fault.
func (s *source) blameFile(path string, err error) error {
	if _, ok := errors.AsType[fileError](err); ok || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	kind := timef.ErrFormat
	if errors.Is(err, store.ErrMismatch) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		kind = timef.ErrFile
	}
	if cause, ok := errors.AsType[readError](err); ok {
		if errors.Is(kind, timef.ErrFile) || errors.Is(err, store.ErrUnsafePath) {
			return fileError{timef.Errorf(kind, "%w", cause.error)}
		}
		return fileError(cause)
	}
	if entry, ok := s.Files[path]; ok {
		store.Forget(s.Dir, entry) // what was downloaded may be at fault
	}
	return fileError{timef.Errorf(kind, "%s/%s: %w", s.Dir.Location(), path, err)}
}

// mayBeStale reports whether a read is worth another try because it found damage in a remote file. Any process may have
// cached those bytes unchecked, by reading ahead, before the server's copy was mended. Blaming the file has dropped them.
func (s *source) mayBeStale(err error) bool {
	if err == nil {
		return false
	}
	_, isLocal := s.Dir.Local()
	return !isLocal && errors.Is(err, timef.ErrFormat)
}

func (s *source) blame(err error) error { return s.blameFile(s.Path, err) }

// blameChunk is blame for a fault of one chunk.
func (s *source) blameChunk(chunk *Chunk, err error) error {
	if s.Backend == timef.BackendZarr {
		return s.blame(fmt.Errorf("rows %d to %d: %w", chunk.Major, chunk.Major+chunk.Len, err))
	}
	return s.blame(fmt.Errorf("row group %d, row %d: %w", chunk.Major, chunk.Minor, err))
}
