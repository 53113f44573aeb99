package values

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/store"
	diskcache "github.com/timeloom/timeloom/internal/store/cache"
)

const (
	// smallFile is the size up to which hashing a file costs about as much as asking whether it is needed.
	smallFile = 256 << 10
	// settleTime is the coarsest clock of a file system. A younger file could change again under the same stamp.
	settleTime = 2 * time.Second
)

// CheckFile compares a local file with its listed checksum, and remembers a match until the file changes.
func CheckFile(ctx context.Context, dir store.Dir, entry store.Entry) error {
	r := NewReader([]Location{{Dir: dir, Path: entry.Path, Files: map[string]store.Entry{entry.Path: entry}}}, nil)
	defer r.Close()
	src := &r.sources[0]
	file, err := r.file(ctx, &src.Location, entry.Path)
	if err == nil {
		err = file.check(ctx, false)
	}
	if err != nil {
		return src.blame(err)
	}
	return nil
}

// check compares a file with the manifest's checksum, unless that is needless or would mean a large download.
// It is needless for a file whose own checksums cover all that is read, if no other listed file could pass for it.
func (f *listedFile) check(ctx context.Context, checksItself bool) error {
	dir, isLocal := f.dir.Local()
	switch {
	case f.entry.Checksum == "":
		return nil
	case f.entry.Size <= smallFile:
		return f.compareChecksum(ctx)
	case !isLocal || checksItself && !f.hasTwin:
		return nil
	}
	path := filepath.Join(dir, filepath.FromSlash(f.entry.Path))
	state, isSettled := describeFile(path)
	verdict := state + " " + f.entry.Checksum + "\n"
	shared, record := verdictPath(path)
	if remembered, err := os.ReadFile(record); err == nil && isSettled && string(remembered) == verdict {
		diskcache.Touch(record)
		return nil
	}
	if err := f.compareChecksum(ctx); err != nil {
		return err
	}
	// A verdict that is lost or torn only costs another check.
	if after, _ := describeFile(path); isSettled && after == state && os.WriteFile(record, []byte(verdict), 0o600) == nil {
		_ = shared.Added(int64(len(verdict)))
	}
	return nil
}

func (f *listedFile) compareChecksum(ctx context.Context) error {
	sum := sha256.New()
	buffer := make([]byte, min(smallFile, f.Size()))
	for offset := int64(0); offset < f.Size(); offset += smallFile {
		piece := buffer[:min(smallFile, f.Size()-offset)]
		if err := f.ReadAt(ctx, piece, offset); err != nil {
			return err
		}
		sum.Write(piece)
	}
	if found := "sha256:" + hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(found, f.entry.Checksum) {
		return fmt.Errorf("%w: its checksum is %s, and %s is listed", store.ErrMismatch, found, f.entry.Checksum)
	}
	return nil
}

// describeFile returns text that any write to the file changes, even one that restores the modification time.
func describeFile(path string) (state string, isSettled bool) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return "", false
	}
	state = fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
	return state, time.Since(time.Unix(stat.Ctim.Unix())) > settleTime
}

// verdictPath returns where the verdict on a file is kept, or "" without a cache.
func verdictPath(path string) (*diskcache.Cache, string) {
	shared, err := store.OpenCache()
	if err != nil {
		return nil, ""
	}
	name := sha256.Sum256([]byte(path))
	record, _ := shared.FilePath(diskcache.Verdicts, hex.EncodeToString(name[:16]))
	return shared, record
}
