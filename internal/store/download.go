package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/store/disk"
	"github.com/timeloom/timeloom/internal/store/remote"
)

const (
	downloadPart = 8 << 20
	partsAtOnce  = 4
	filesAtOnce  = 8
	// A download's journal has a byte for each part, which is 1 once the part is written. It is only a hint, and is
	// not synced: the checksum decides.
	journalSuffix = ".parts"
	downloadsName = "downloads"
)

// Transfer is a file to copy into a Stage.
type Transfer struct {
	From  Dir
	Entry Entry
	// Path is the file's place in the Stage.
	Path string
}

// Download copies files into the Stage, in parallel, and checks them. What has arrived stays beside the target until
// a Stage for it is committed, so that a new attempt goes on where this one stopped. advance is called with the
// number of bytes done, from several goroutines.
func (s *Stage) Download(ctx context.Context, transfers []Transfer, advance func(n int64)) error {
	for _, t := range transfers {
		if err := errors.Join(checkListed(t.From, t.Entry), s.prepare(t.Path)); err != nil {
			return err
		}
	}
	dir, err := s.downloadDir()
	if err != nil {
		return errWriting(s.shown, err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, t := range transfers {
		group.Go(func() error {
			name := sha256.Sum256([]byte(t.Path + " " + t.Entry.Checksum))
			kept := filepath.Join(dir, hex.EncodeToString(name[:16]))
			if err := download(ctx, t.From, t.Entry, kept, advance); err != nil {
				return err
			}
			if s.space.fsys.Link(kept, s.Path(t.Path)) != nil {
				if err := s.space.fsys.Rename(kept, s.Path(t.Path)); err != nil {
					return errWriting(s.name(t.Path), err)
				}
			}
			if err := s.sync(t.Path); err != nil {
				// The page cache may still show bytes that the disk has lost.
				_ = s.space.fsys.RemoveAll(kept)
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func downloadsPath(target string) string {
	return filepath.Join(filepath.Dir(target), hiddenPrefix(target)+downloadsName)
}

// downloadDir returns the target's directory of downloads, or a scratch directory if another writer is using that.
func (s *Stage) downloadDir() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := downloadsPath(s.space.target)
	if s.downloadsLock != nil {
		return dir, nil
	}
	if err := s.space.fsys.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if s.downloadsLock = lockIfFree(dir); s.downloadsLock == nil {
		return s.Scratch(), nil
	}
	return dir, nil
}

// download brings a checked copy of a file to path, and keeps the parts that an earlier call left there.
func download(ctx context.Context, from Dir, e Entry, path string, advance func(int64)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d := &downloader{fsys: disk.For(path), from: from, entry: e, path: path, report: advance}
	info, err := os.Stat(path)
	if err == nil && holds(ctx, path, e) {
		advance(e.Size)
		return nil
	}
	// A file with a second name is part of a published directory, and must not be written.
	if err == nil && info.Sys().(*syscall.Stat_t).Nlink == 1 {
		if journal, _ := os.ReadFile(path + journalSuffix); len(journal) > 0 {
			if err := d.run(ctx, journal); !errors.Is(err, ErrMismatch) {
				return err
			}
		}
	}
	if err := d.discard(); err != nil {
		return err
	}
	err = d.run(ctx, nil)
	if errors.Is(err, ErrMismatch) {
		_ = d.discard()
	}
	return err
}

type downloader struct {
	fsys   disk.FS
	from   Dir
	entry  Entry
	path   string
	report func(int64)
	done   atomic.Int64
}

// advance reports no byte twice, although a download may start over.
func (d *downloader) advance(n int64) {
	before := d.done.Add(n) - n
	d.report(max(0, min(n, d.entry.Size-before)))
}

func (d *downloader) discard() error {
	for _, path := range []string{d.path + journalSuffix, d.path} {
		if exists(path) {
			if err := d.fsys.RemoveAll(path); err != nil {
				return errWriting(path, err)
			}
		}
	}
	return nil
}

// run fetches the parts that the journal lacks, and checks the whole.
func (d *downloader) run(ctx context.Context, journal []byte) error {
	file, err := d.fsys.Update(d.path)
	if err != nil {
		return errWriting(d.path, err)
	}
	err = remote.ErrNoRanges
	if d.entry.Size > downloadPart {
		err = d.inParts(ctx, file, journal)
	}
	if errors.Is(err, remote.ErrNoRanges) {
		err = d.part(ctx, file, 0, d.entry.Size)
	}
	if err := errors.Join(err, errWriting(d.path, file.Close())); err != nil {
		return err
	}
	found, err := hashFile(ctx, d.path)
	if err != nil {
		return err
	}
	return checkEntry(d.from.Location()+"/"+d.entry.Path, d.entry, found)
}

func (d *downloader) inParts(ctx context.Context, file disk.File, done []byte) error {
	journal, err := d.fsys.Update(d.path + journalSuffix)
	if err != nil {
		return errWriting(d.path, err)
	}
	defer journal.Close()
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := int64(0); i*downloadPart < d.entry.Size && groupCtx.Err() == nil; i++ {
		length := min(downloadPart, d.entry.Size-i*downloadPart)
		if i < int64(len(done)) && done[i] == 1 {
			d.advance(length)
			continue
		}
		group.Go(func() error {
			if err := d.part(groupCtx, file, i*downloadPart, length); err != nil {
				return err
			}
			_, err := journal.WriteAt([]byte{1}, i)
			return errWriting(d.path, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (d *downloader) part(ctx context.Context, file disk.File, off, length int64) error {
	w := countingWriter{namedWriter{io.NewOffsetWriter(file, off), d.path}, d.advance}
	return copyRange(ctx, w, d.from, d.entry, off, length)
}

type countingWriter struct {
	w       io.Writer
	advance func(int64)
}

func (c countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.advance(int64(n))
	return n, err
}

// ReadFrom lets io.Copy write in long pieces.
func (c countingWriter) ReadFrom(r io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c}, r, buffer[:])
}
