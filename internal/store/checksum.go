package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/timeloom/timeloom/internal/store/remote"
)

const (
	checksumPrefix = "sha256:"
	copyBufferSize = 256 << 10
)

var copyBuffers = sync.Pool{New: func() any { return new([copyBufferSize]byte) }}

// digest is an io.Writer that counts and hashes.
type digest struct {
	hash hash.Hash
	size int64
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return d.hash.Write(p)
}

func (d *digest) entry(path string) Entry {
	return Entry{Path: path, Size: d.size, Checksum: checksumPrefix + hex.EncodeToString(d.hash.Sum(nil))}
}

// Copy writes a whole file to w, and then checks its size and checksum. A remote file bypasses the cache.
func Copy(ctx context.Context, w io.Writer, from Dir, e Entry) error {
	sum := newDigest()
	if err := copyRange(ctx, io.MultiWriter(w, sum), from, e, 0, e.Size); err != nil {
		return err
	}
	return checkEntry(from.Location()+"/"+e.Path, e, sum.entry(e.Path))
}

// CheckSize checks that a file is there and has its listed size. For a remote file it asks the server, not the cache.
func CheckSize(ctx context.Context, dir Dir, e Entry) error {
	err := copyRange(ctx, io.Discard, dir, e, 0, min(1, e.Size))
	if errors.Is(err, remote.ErrNoRanges) { // the size was compared before that
		return nil
	}
	return err
}

// copyRange writes a part of a file to w, past the cache. Of a local file of unknown size it writes all.
func copyRange(ctx context.Context, w io.Writer, from Dir, e Entry, off, length int64) error {
	if d, ok := from.(*remoteDir); ok {
		if err := checkListed(d, e); err != nil {
			return err
		}
		return asMismatch(remote.Read(ctx, d.source, remote.Range{Path: e.Path, FileSize: e.Size, Offset: off, Length: length}, w))
	}
	file, err := from.Open(ctx, e)
	if err != nil {
		return err
	}
	defer file.Close()
	if !e.sizeKnown() {
		length = file.Size()
	}
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	for end := off + length; off < end; off += copyBufferSize {
		if err := ctx.Err(); err != nil {
			return err
		}
		piece := buffer[:min(copyBufferSize, end-off)]
		if err := file.ReadAt(ctx, piece, off); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// hashFile returns the size and checksum of a local file.
func hashFile(ctx context.Context, path string) (Entry, error) {
	dir, err := openLocal(filepath.Dir(path))
	if err != nil {
		return Entry{}, err
	}
	sum := newDigest()
	err = copyRange(ctx, sum, dir, Entry{Path: filepath.Base(path)}, 0, 0)
	return sum.entry(""), err
}

// holds reports whether the local file at path is the listed one.
func holds(ctx context.Context, path string, e Entry) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != e.Size {
		return false
	}
	found, err := hashFile(ctx, path)
	return err == nil && checkEntry(path, e, found) == nil
}
