package faulttest

import (
	"errors"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/timeloom/timeloom/internal/store/disk"
)

// Op is one change to the file system, about to happen.
type Op struct {
	// N counts the changes from 0.
	N int
	// Kind is mkdir, create, write, close, sync, link, rename, exchange or remove.
	Kind string
	Path string
}

func (op Op) needsSpace() bool {
	return op.Kind == "mkdir" || op.Kind == "create" || op.Kind == "write" || op.Kind == "link"
}

// A Fault decides whether an operation fails. It may be called from several goroutines.
type Fault func(Op) error

// Once fails the n-th operation.
func Once(n int) Fault {
	return func(op Op) error { return errorIf(op.N == n, syscall.EIO) }
}

// ForGood fails the n-th operation and all later ones.
func ForGood(n int) Fault {
	return func(op Op) error { return errorIf(op.N >= n, syscall.EIO) }
}

// FullDisk lets n operations that need space succeed, and fails the others that do.
func FullDisk(n int) Fault {
	var asked atomic.Int64
	return func(op Op) error { return errorIf(op.needsSpace() && asked.Add(1) > int64(n), syscall.ENOSPC) }
}

func errorIf(fails bool, err error) error {
	if fails {
		return err
	}
	return nil
}

// faultFS is the real file system behind a Fault.
type faultFS struct {
	fault   Fault
	durable *durability

	mu    sync.Mutex
	count int
}

// Inject runs work with a fault on all that the store changes at or below root, a path without links. It returns
// the number of operations, and the error of work.
func Inject(root string, fault Fault, work func() error) (int, error) {
	return inject(root, &faultFS{fault: fault}, work)
}

func inject(root string, f *faultFS, work func() error) (int, error) {
	defer disk.Mount(root, f)()
	err := work()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count, err
}

func (f *faultFS) do(kind, path string, change func() error) error {
	f.mu.Lock()
	op := Op{N: f.count, Kind: kind, Path: path}
	f.count++
	f.mu.Unlock()
	if err := f.fault(op); err != nil {
		return &fs.PathError{Op: kind, Path: path, Err: err}
	}
	err := change()
	if err == nil && kind == "sync" && f.durable != nil {
		f.durable.synced(path)
	}
	return err
}

func (f *faultFS) Mkdir(path string) error {
	return f.do("mkdir", path, func() error { return disk.OS{}.Mkdir(path) })
}

func (f *faultFS) Create(path string) (disk.File, error) { return f.open(path, disk.OS{}.Create) }
func (f *faultFS) Update(path string) (disk.File, error) { return f.open(path, disk.OS{}.Update) }

func (f *faultFS) open(path string, open func(string) (disk.File, error)) (disk.File, error) {
	file := &faultFile{fsys: f, path: path}
	err := f.do("create", path, func() (err error) {
		file.file, err = open(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (f *faultFS) Link(from, to string) error {
	return f.do("link", to, func() error { return disk.OS{}.Link(from, to) })
}

func (f *faultFS) Rename(from, to string) error {
	return f.do("rename", to, func() error { return disk.OS{}.Rename(from, to) })
}

func (f *faultFS) Exchange(a, b string) error {
	return f.do("exchange", b, func() error { return disk.OS{}.Exchange(a, b) })
}

// Sync is only recorded: what a crash would keep is modelled, and real syncs would slow a sweep down.
func (f *faultFS) Sync(path string) error {
	return f.do("sync", path, func() error { return syscall.Access(path, 0) })
}

func (f *faultFS) RemoveAll(path string) error {
	return f.do("remove", path, func() error { return disk.OS{}.RemoveAll(path) })
}

type faultFile struct {
	fsys *faultFS
	path string
	file disk.File
}

func (f *faultFile) Write(p []byte) (int, error) { return f.write(f.file, p) }

func (f *faultFile) WriteAt(p []byte, off int64) (int, error) {
	return f.write(io.NewOffsetWriter(f.file, off), p)
}

// write leaves half of the bytes behind when it fails, as a disk that fills up does.
func (f *faultFile) write(w io.Writer, p []byte) (int, error) {
	n, err := w.Write(p[:len(p)/2])
	if err != nil {
		return n, err
	}
	err = f.fsys.do("write", f.path, func() error {
		rest, err := w.Write(p[n:])
		n += rest
		return err
	})
	return n, err
}

func (f *faultFile) Sync() error { return f.fsys.Sync(f.path) }

func (f *faultFile) Close() error {
	return errors.Join(f.fsys.do("close", f.path, func() error { return nil }), f.file.Close())
}
