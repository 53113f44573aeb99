package values

import (
	"container/list"
	"context"
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/store"
)

// openFiles serves all readers of the process.
var openFiles handles

// fileBudget leaves three quarters of the process's limit to everything else.
var fileBudget = sync.OnceValue(func() int {
	const least, most = 8, 512
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(max(limit.Cur/4, least), most))
})

// handles keeps the files that were read last open.
type handles struct {
	mu     sync.Mutex
	recent list.List // of *handle, the latest first
}

type handle struct {
	store.File
	owner   *listedFile
	place   *list.Element // nil once it is to be closed
	readers int
}

// listedFile is a store.File that is open only while it is in use or lately was.
type listedFile struct {
	reader readerID
	dir    store.Dir
	entry  store.Entry
	// hasTwin says that the manifest lists another file of the same size, which could have taken this one's place.
	hasTwin bool

	open *handle // guarded by handles.mu
}

// readError marks a failure of the store, whose message names the file.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func (f *listedFile) Size() int64  { return f.entry.Size }
func (f *listedFile) Close() error { return nil }

func (f *listedFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	h, err := f.acquire(ctx)
	if err != nil {
		return err
	}
	defer openFiles.release(h)
	if err := h.ReadAt(ctx, p, off); err != nil {
		return readError{err}
	}
	return nil
}

// learnSize opens a file whose size the manifest does not record, as in the first generation.
func (f *listedFile) learnSize(ctx context.Context) error {
	if f.entry.Size > 0 || f.entry.Size == 0 && f.entry.Checksum != "" {
		return nil
	}
	file, err := f.dir.Open(ctx, store.Entry{Path: f.entry.Path})
	if err != nil {
		return readError{err}
	}
	f.entry.Size = file.Size()
	return file.Close()
}

func (f *listedFile) acquire(ctx context.Context) (*handle, error) {
	if h := openFiles.use(f, nil); h != nil {
		return h, nil
	}
	file, err := f.dir.Open(ctx, f.entry)
	if err != nil {
		return nil, readError{err}
	}
	return openFiles.use(f, file), nil
}

// use returns the handle of f with one more reader. If f has none, it makes one of opened, unless that is nil.
func (hs *handles) use(f *listedFile, opened store.File) *handle {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	switch {
	case f.open == nil && opened == nil:
		return nil
	case f.open == nil:
		if hs.recent.Len() >= fileBudget() {
			_ = hs.retire(hs.recent.Back()) // a file that was only read has nothing to lose
		}
		f.open = &handle{File: opened, owner: f}
		f.open.place = hs.recent.PushFront(f.open)
	case opened != nil:
		_ = opened.Close() // another goroutine was faster
	}
	hs.recent.MoveToFront(f.open.place)
	f.open.readers++
	return f.open
}

func (hs *handles) release(h *handle) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h.readers--; h.readers == 0 && h.place == nil {
		_ = h.Close()
	}
}

// retire closes a handle now, or after its last reader.
func (hs *handles) retire(place *list.Element) error {
	h := hs.recent.Remove(place).(*handle)
	if h.place, h.owner.open = nil, nil; h.readers > 0 {
		return nil
	}
	return h.Close()
}

func (hs *handles) closeAll(reader readerID) (err error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for place := hs.recent.Front(); place != nil; {
		next := place.Next()
		if place.Value.(*handle).owner.reader == reader {
			err = errors.Join(err, hs.retire(place))
		}
		place = next
	}
	return err
}
