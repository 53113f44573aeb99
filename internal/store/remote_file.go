package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/store/cache"
	"github.com/timeloom/timeloom/internal/store/remote"
)

const (
	// blocksPerRequest makes a request long enough to outweigh its latency, and short enough to wait for.
	blocksPerRequest = 8
	requestsPerRead  = 8
	// claimPatience is how long we wait for a block that another process has claimed, since it may be suspended.
	claimPatience = 5 * time.Second
	claimPoll     = 3 * time.Millisecond
)

// errUncached says that a block must be read past the cache.
var errUncached = errors.New("the cache cannot hold the block")

// A remoteFile reads a file through the cache, in blocks. Neighbouring blocks travel in one request, and each block
// is fetched by one goroutine of one process while the others wait.
type remoteFile struct {
	dir    *remoteDir
	entry  Entry
	blocks cache.File

	mu       sync.Mutex
	fetching map[int64]chan struct{} // by block; closed when the attempt has ended

	wholeMu sync.Mutex
	whole   fs.FileInfo // of the whole copy that this process has checked

	history history // guarded by dir.ahead
}

func (f *remoteFile) Size() int64  { return f.entry.Size }
func (f *remoteFile) Close() error { return nil }

func (f *remoteFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	if off < 0 || off > f.entry.Size-int64(len(p)) {
		return errPastEnd(f.dir.name(f.entry.Path), off, len(p))
	}
	if len(p) == 0 {
		return nil
	}
	if !f.dir.noRanges.Load() {
		err := f.readSpans(ctx, p, off)
		if !errors.Is(err, remote.ErrNoRanges) {
			return asMismatch(err)
		}
		if !f.dir.noRanges.Swap(true) {
			progress.Note(ctx, "%s does not serve byte ranges, so its files are downloaded whole", f.dir.Location())
		}
	}
	path, err := f.fetchWhole(ctx)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return (&localFile{file: file, name: path}).ReadAt(ctx, p, off)
}

// readSpans splits a long read into requests that run at once.
func (f *remoteFile) readSpans(ctx context.Context, p []byte, off int64) error {
	const span = blocksPerRequest * cache.BlockSize
	if len(p) <= span {
		return f.readSpan(ctx, p, off)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsPerRead)
	for len(p) > 0 {
		part, start := p[:min(int64(len(p)), span-off%cache.BlockSize)], off
		group.Go(func() error { return f.readSpan(ctx, part, start) })
		p, off = p[len(part):], off+int64(len(part))
	}
	return group.Wait()
}

func (f *remoteFile) readSpan(ctx context.Context, p []byte, off int64) error {
	end := (off+int64(len(p))-1)/cache.BlockSize + 1
	for len(p) > 0 {
		index, within := off/cache.BlockSize, int(off%cache.BlockSize)
		part := p[:min(len(p), cache.BlockSize-within)]
		err := f.readBlock(ctx, index, end, part, within)
		if errors.Is(err, errUncached) {
			return f.readDirectly(ctx, p, off)
		}
		if err != nil {
			return err
		}
		p, off = p[len(part):], off+int64(len(part))
	}
	return nil
}

// readBlock reads from one block. If it has to fetch it, the absent blocks up to end come along.
func (f *remoteFile) readBlock(ctx context.Context, index, end int64, p []byte, within int) error {
	const mostFetches = 3 // a block that vanishes this often is being evicted as fast as it arrives
	var waited time.Duration
	for fetches := 0; !f.blocks.Read(index, p, within); {
		if fetches == mostFetches || waited > claimPatience || !f.dir.ahead.cacheWorks() {
			return errUncached
		}
		f.dir.ahead.missed(f, index, end)
		claims, busy, err := f.claim(index, end)
		switch {
		case busy != nil:
			select {
			case <-busy:
			case <-ctx.Done():
			}
			err = ctx.Err()
		case errors.Is(err, cache.ErrClaimed), errors.Is(err, cache.ErrPresent):
			time.Sleep(claimPoll)
			waited, err = waited+claimPoll, ctx.Err()
		case err == nil:
			fetches++
			err = f.fetch(ctx, index, claims)
		default:
			err = f.cacheFailed(ctx, err)
		}
		if err != nil {
			return err
		}
	}
	f.dir.ahead.used(f, index)
	return nil
}

func (f *remoteFile) readDirectly(ctx context.Context, p []byte, off int64) error {
	// The buffer writes into p, and has no ReadFrom that would outgrow it.
	into := struct{ io.Writer }{bytes.NewBuffer(p[:0])}
	return remote.Read(ctx, f.dir.source, f.byteRange(off, int64(len(p))), into)
}

func (f *remoteFile) byteRange(off, length int64) remote.Range {
	return remote.Range{Path: f.entry.Path, FileSize: f.entry.Size, Offset: off, Length: min(length, f.entry.Size-off)}
}

func (f *remoteFile) cacheFailed(ctx context.Context, err error) error {
	if f.dir.ahead.pauseCache() {
		progress.Note(ctx, "reading without the cache, which cannot be written (%v); TIMELOOM_CACHE moves it", err)
	}
	return errUncached
}

// claim takes the blocks from first up to end, or up to one that is present or taken. If it cannot have the first,
// it returns the channel of the goroutine that is fetching it, or else an error.
func (f *remoteFile) claim(first, end int64) (claims []*cache.Claim, busy <-chan struct{}, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if busy, ok := f.fetching[first]; ok {
		return nil, busy, nil
	}
	if f.fetching == nil {
		f.fetching = map[int64]chan struct{}{}
	}
	for index := first; index < end && f.fetching[index] == nil; index++ {
		claim, err := f.blocks.Claim(index)
		if err != nil && index == first {
			return nil, nil, err
		} else if err != nil {
			break
		}
		claims = append(claims, claim)
		f.fetching[index] = make(chan struct{})
	}
	return claims, nil, nil
}

// fetch gets claimed blocks in one request, and wakes the readers of each as soon as it has arrived.
func (f *remoteFile) fetch(ctx context.Context, first int64, claims []*cache.Claim) error {
	w := &blockWriter{file: f, index: first, claims: claims}
	err := remote.Read(ctx, f.dir.source, f.byteRange(first*cache.BlockSize, int64(len(claims))*cache.BlockSize), w)
	for len(w.claims) > 0 {
		w.claims[0].Release()
		w.next()
	}
	switch {
	case w.cacheErr != nil:
		return f.cacheFailed(ctx, w.cacheErr)
	case w.mismatch != nil:
		return w.mismatch
	default:
		return err
	}
}

// blockWriter fills consecutive claims.
type blockWriter struct {
	file               *remoteFile
	index              int64 // of claims[0]
	claims             []*cache.Claim
	cacheErr, mismatch error
}

func (w *blockWriter) Write(p []byte) (int, error) {
	n, err := w.ReadFrom(bytes.NewReader(p))
	return int(n), err
}

// ReadFrom lets io.Copy read from the network straight into the blocks.
func (w *blockWriter) ReadFrom(r io.Reader) (total int64, err error) {
	for len(w.claims) > 0 && err == nil {
		var n int
		n, err = r.Read(w.claims[0].Space())
		total += int64(n)
		if w.claims[0].Filled(n) {
			if err := w.commit(); err != nil {
				return total, err
			}
		}
	}
	if errors.Is(err, io.EOF) || len(w.claims) == 0 {
		err = nil
	}
	return total, err
}

func (w *blockWriter) commit() error {
	if f := w.file; f.blocks.Blocks() == 1 { // the block is the file, so the checksum applies
		sum := newDigest()
		_, _ = sum.Write(w.claims[0].Bytes())
		if w.mismatch = checkEntry(f.dir.name(f.entry.Path), f.entry, sum.entry(f.entry.Path)); w.mismatch != nil {
			return w.mismatch
		}
	}
	w.cacheErr = w.claims[0].Commit()
	w.next()
	return w.cacheErr
}

func (w *blockWriter) next() {
	w.file.mu.Lock()
	defer w.file.mu.Unlock()
	close(w.file.fetching[w.index])
	delete(w.file.fetching, w.index)
	w.index, w.claims = w.index+1, w.claims[1:]
}
