// Package disk is the seam through which Timeloom changes local files, so that tests can make any change fail.
package disk

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// FS is the set of changes that publishing a file or a directory needs. Paths are absolute.
type FS interface {
	// Mkdir makes one directory.
	Mkdir(path string) error
	// Create makes a file that must not exist yet.
	Create(path string) (File, error)
	// Update opens a file for writing at offsets, and makes it if it is absent.
	Update(path string) (File, error)
	// Link makes a hard link.
	Link(from, to string) error
	// Rename moves from onto to, which may be absent, a file or an empty directory.
	Rename(from, to string) error
	// Exchange swaps two paths in one step, or returns errors.ErrUnsupported.
	Exchange(a, b string) error
	// Sync makes a file's bytes, or a directory's names, durable.
	Sync(path string) error
	// RemoveAll removes a path and all below it.
	RemoveAll(path string) error
}

// File is a file that is being written.
type File interface {
	io.WriteCloser
	io.WriterAt
	Sync() error
}

var mounts sync.Map // root directory -> FS

// Mount sends all changes at or below root, an absolute path without links, through fsys until unmount is called.
func Mount(root string, fsys FS) (unmount func()) {
	mounts.Store(root, fsys)
	return func() { mounts.Delete(root) }
}

// For returns the file system that serves an absolute path.
func For(path string) FS {
	var found FS = OS{}
	mounts.Range(func(root, fsys any) bool {
		if Contains(root.(string), path) {
			found = fsys.(FS)
			return false
		}
		return true
	})
	return found
}

// Contains reports whether path is dir or lies below it. Both are clean.
func Contains(dir, path string) bool {
	const separator = string(filepath.Separator)
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// OS is the real file system.
type OS struct{}

// Mkdir implements FS.
func (OS) Mkdir(path string) error { return os.Mkdir(path, 0o777) }

// Create implements FS.
func (OS) Create(path string) (File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &eagerFile{File: file, fd: int(file.Fd())}, nil
}

// eagerFile sends its bytes on to the disk while more are made, so that its Sync has little to wait for.
type eagerFile struct {
	File
	fd      int
	waiting int
}

func (f *eagerFile) Write(p []byte) (int, error) {
	const mostWaiting = 8 << 20
	n, err := f.File.Write(p)
	if f.waiting += n; f.waiting >= mostWaiting {
		startWriting(f.fd)
		f.waiting = 0
	}
	return n, err
}

// Update implements FS.
func (OS) Update(path string) (File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Link implements FS.
func (OS) Link(from, to string) error { return os.Link(from, to) }

// Rename implements FS. Unlike os.Rename, it replaces an empty directory.
func (OS) Rename(from, to string) error {
	if err := syscall.Rename(from, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// Exchange implements FS.
func (OS) Exchange(a, b string) error {
	switch err := exchange(a, b); err {
	case nil:
		return nil
	case syscall.EINVAL: // how a file system without the feature answers
		return &os.LinkError{Op: "exchange", Old: a, New: b, Err: syscall.ENOTSUP}
	default:
		return &os.LinkError{Op: "exchange", Old: a, New: b, Err: err}
	}
}

// Sync implements FS.
func (OS) Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); err != nil && !cannotSync(err) {
		return err
	}
	return nil
}

// RemoveAll implements FS.
func (OS) RemoveAll(path string) error { return os.RemoveAll(path) }
