package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
)

const (
	checksumPrefix = "sha256:"
	copyBufferSize = 1 << 20
)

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
	if err := stream(ctx, io.MultiWriter(w, sum), from, e); err != nil {
		return err
	}
	return checkEntry(from.Location()+"/"+e.Path, e, sum.entry(e.Path))
}

func stream(ctx context.Context, w io.Writer, from Dir, e Entry) error {
	file, err := from.Open(ctx, e)
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := make([]byte, min(copyBufferSize, file.Size()))
	for off := int64(0); off < file.Size(); off += int64(len(buffer)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		piece := buffer[:min(int64(len(buffer)), file.Size()-off)]
		if err := file.ReadAt(ctx, piece, off); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
