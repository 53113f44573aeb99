package values

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/timeloom/timeloom/internal/store"
)

// memDir is a remote directory in memory that counts what is asked of it.
type memDir struct {
	store.Dir
	files                    map[string][]byte
	reads, bytes, open, peak atomic.Int64
}

func (ds *dataset) inMemory(t testing.TB) *memDir {
	t.Helper()
	dir := &memDir{files: make(map[string][]byte)}
	for _, entry := range ds.files {
		data, err := os.ReadFile(filepath.Join(ds.path, entry.Path))
		check(t, err)
		dir.files[entry.Path] = data
	}
	return dir
}

// withoutChecksums leaves a dataset to its files' own protection, as a large remote one is.
func (ds *dataset) withoutChecksums() *dataset {
	for i := range ds.files {
		ds.files[i].Checksum = ""
	}
	return ds
}

func (*memDir) Location() string      { return "memory" }
func (*memDir) Local() (string, bool) { return "", false }

func (d *memDir) Open(_ context.Context, e store.Entry) (store.File, error) {
	data, ok := d.files[e.Path]
	if !ok {
		return nil, fmt.Errorf("%s: %w", e.Path, fs.ErrNotExist)
	}
	d.peak.Store(max(d.peak.Load(), d.open.Add(1)))
	return &memFile{dir: d, path: e.Path, data: data}, nil
}

type memFile struct {
	dir      *memDir
	path     string
	data     []byte
	isClosed atomic.Bool
}

func (f *memFile) Size() int64 { return int64(len(f.data)) }

func (f *memFile) Close() error {
	f.dir.open.Add(-1)
	f.isClosed.Store(true)
	return nil
}

func (f *memFile) ReadAt(_ context.Context, p []byte, off int64) error {
	if f.isClosed.Load() {
		return errors.New("read after close")
	}
	if off < 0 || off+int64(len(p)) > f.Size() {
		return fmt.Errorf("%s: %w", f.path, io.ErrUnexpectedEOF)
	}
	f.dir.reads.Add(1)
	f.dir.bytes.Add(int64(copy(p, f.data[off:])))
	return nil
}
