package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/store/cache"
	"github.com/timeloom/timeloom/internal/store/disk"
	"github.com/timeloom/timeloom/internal/store/remote"
)

var validChecksum = regexp.MustCompile(`^sha256:[0-9a-fA-F]{64}$`)

type remoteDir struct {
	source   remote.Source
	cache    *cache.Cache
	ahead    readAhead
	noRanges atomic.Bool // the server has answered a range with a whole file

	mu    sync.Mutex
	files map[Entry]*remoteFile
}

// RemoteDir returns a remote directory that is read through the disk cache.
func RemoteDir(source remote.Source) (Dir, error) {
	c, err := OpenCache()
	if err != nil {
		return nil, err
	}
	return newRemoteDir(source, c), nil
}

func newRemoteDir(source remote.Source, c *cache.Cache) *remoteDir {
	d := &remoteDir{source: source, cache: c, files: map[Entry]*remoteFile{}}
	d.ahead.room = c.Limit() / 10 * 8
	return d
}

func (d *remoteDir) Location() string      { return d.source.Location() }
func (d *remoteDir) Local() (string, bool) { return "", false }

func (d *remoteDir) name(path string) string { return d.Location() + "/" + path }

func (d *remoteDir) Sibling(relative string) (Dir, error) {
	return newRemoteDir(d.source.Sibling(relative), d.cache), nil
}

func (d *remoteDir) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	if err := CheckPath(path); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Location(), err)
	}
	data, err := remote.ReadAll(ctx, d.source, path, limit)
	return data, asMismatch(err)
}

// Open makes no request: each answer to a read is checked against the listed size.
func (d *remoteDir) Open(_ context.Context, e Entry) (File, error) {
	file, err := d.file(e)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// file returns the one remoteFile of an entry, whose state outlasts Close.
func (d *remoteDir) file(e Entry) (*remoteFile, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if file, ok := d.files[e]; ok {
		return file, nil
	}
	if err := checkListed(d, e); err != nil {
		return nil, err
	}
	// Blocks cannot be checked against the checksum, so one server's must never stand in for another's.
	file := &remoteFile{dir: d, entry: e, blocks: d.cache.File(d.name(e.Path)+" "+e.Checksum, e.Size)}
	d.files[e] = file
	d.ahead.add(file)
	return file, nil
}

// checkListed refuses an entry that a transfer could not place or check.
func checkListed(dir Dir, e Entry) error {
	const largestFile = 1 << 46
	if err := CheckPath(e.Path); err != nil {
		return fmt.Errorf("%s: %w", dir.Location(), err)
	}
	if !validChecksum.MatchString(e.Checksum) || e.Size < 0 || e.Size > largestFile {
		return fmt.Errorf("%s/%s: %w: it is not listed with a valid size and checksum; convert the dataset where it is stored", dir.Location(), e.Path, ErrMismatch)
	}
	return nil
}

func (d *remoteDir) Fetch(ctx context.Context, e Entry) (string, error) {
	file, err := d.file(e)
	if err != nil {
		return "", err
	}
	return file.fetchWhole(ctx)
}

// fetchWhole returns the path of a checked copy in the cache. Each process checks a copy once.
func (f *remoteFile) fetchWhole(ctx context.Context) (_ string, err error) {
	defer func() { err = BlameCache(err) }()
	f.wholeMu.Lock()
	defer f.wholeMu.Unlock()
	target, err := f.dir.cache.FilePath(cache.RemoteFiles, strings.TrimPrefix(f.entry.Checksum, checksumPrefix)+path.Ext(f.entry.Path))
	if err != nil {
		return "", err
	}
	cache.Touch(target)
	if info, err := os.Stat(target); err == nil && f.whole != nil && os.SameFile(info, f.whole) && info.Size() == f.entry.Size {
		return target, nil
	}
	if !holds(ctx, target, f.entry) {
		if err := f.downloadWhole(ctx, target); err != nil {
			return "", err
		}
	}
	f.whole, err = os.Stat(target)
	return target, err
}

func (f *remoteFile) downloadWhole(ctx context.Context, target string) error {
	lock, err := disk.Acquire(ctx, target+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	defer os.Remove(lock.Name())
	if holds(ctx, target, f.entry) { // another rank has fetched it meanwhile
		return nil
	}
	partial := target + ".partial"
	if err := download(ctx, f.dir, f.entry, partial, func(int64) { cache.Touch(lock.Name()) }); err != nil {
		return err
	}
	if err := os.Rename(partial, target); err != nil {
		return err
	}
	_ = os.Remove(partial + journalSuffix)
	return f.dir.cache.Added(f.entry.Size)
}

// Announce tells a remote directory all the files that its reader may use, so that it can judge whether they fit in
// the cache, and read ahead across them.
func Announce(dir Dir, files []Entry) {
	if d, ok := dir.(*remoteDir); ok {
		for _, e := range files {
			if !d.ahead.fits() {
				return
			}
			_, _ = d.file(e) // a bad entry is reported when it is opened
		}
	}
}

// Forget drops the cached parts of a remote file in which the caller has found damage, so that the next read asks
// the server again.
func Forget(dir Dir, e Entry) {
	if d, ok := dir.(*remoteDir); ok {
		if file, err := d.file(e); err == nil {
			file.blocks.Forget()
		}
	}
}

// mismatchError is an error of the remote package under the kind that local files have.
type mismatchError struct{ error }

func (mismatchError) Unwrap() error { return ErrMismatch }

func asMismatch(err error) error {
	if errors.Is(err, remote.ErrSize) {
		return mismatchError{err}
	}
	return err
}
