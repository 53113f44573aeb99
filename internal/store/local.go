package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/timeloom/timeloom/internal/store/disk"
)

type localDir struct {
	shown string   // as the user wrote it
	path  string   // absolute, without links
	pins  sync.Map // the stamp of each pinned file, by its path
	// opened holds the fs.FileInfo of each file that was found inside, since a large mix opens its files again and again.
	opened sync.Map
}

func openLocal(location string) (Dir, error) {
	if location == "" {
		return nil, fmt.Errorf("the location is empty: %w", fs.ErrNotExist)
	}
	path, err := realPath(location)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, renamed(location, err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s: %w", location, syscall.ENOTDIR)
	}
	return &localDir{shown: filepath.Clean(location), path: path}, nil
}

// realPath makes a path absolute and resolves the links in the part of it that exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// renamed reports a system error under the name that the user knows.
func renamed(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (d *localDir) Location() string      { return d.shown }
func (d *localDir) Local() (string, bool) { return d.path, true }

func (d *localDir) Sibling(relative string) (Dir, error) {
	path, err := realPath(filepath.Join(d.path, relative))
	if err != nil {
		return nil, err
	}
	return &localDir{shown: path, path: path}, nil
}

func (d *localDir) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	file, err := d.open(Entry{Path: path})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.size > limit {
		return nil, errTooLarge(file.name, limit)
	}
	data := make([]byte, file.size)
	if err := file.ReadAt(ctx, data, 0); err != nil {
		return nil, err
	}
	return data, nil
}

func (d *localDir) Open(ctx context.Context, e Entry) (File, error) {
	file, err := d.open(e)
	if err != nil {
		return nil, err
	}
	file.pin = d.pinOf(e)
	if err := file.ReadAt(ctx, nil, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (d *localDir) Fetch(ctx context.Context, e Entry) (string, error) {
	file, err := d.Open(ctx, e)
	if err != nil {
		return "", err
	}
	return file.(*localFile).file.Name(), file.Close()
}

func (d *localDir) open(e Entry) (*localFile, error) {
	if err := CheckPath(e.Path); err != nil {
		return nil, fmt.Errorf("%s: %w", d.shown, err)
	}
	name := filepath.Join(d.shown, e.Path)
	file, info, err := d.openInside(e.Path, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: %w: it is not a regular file", name, ErrMismatch)
	} else {
		err = checkSize(name, e, info.Size())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &localFile{file: file, name: name, size: info.Size()}, nil
}

// openInside refuses a link that leads out of the directory. It resolves a path again only if another file is there.
func (d *localDir) openInside(relative, name string) (*os.File, fs.FileInfo, error) {
	path := filepath.Join(d.path, relative)
	if before, ok := d.opened.Load(relative); ok {
		if file, info, err := openWithInfo(path); err == nil {
			if known := before.(fs.FileInfo); os.SameFile(info, known) && info.ModTime().Equal(known.ModTime()) {
				return file, info, nil
			}
			_ = file.Close()
		}
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, nil, renamed(name, err)
	}
	if !disk.Contains(d.path, path) {
		return nil, nil, fmt.Errorf("%s: %w through a link; copy the dataset with its links resolved (cp -rL)", name, ErrUnsafePath)
	}
	file, info, err := openWithInfo(path)
	if err != nil {
		return nil, nil, renamed(name, err)
	}
	d.opened.Store(relative, info)
	return file, info, nil
}

func openWithInfo(path string) (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

type localFile struct {
	file *os.File
	name string
	size int64
	pin  *pin // or nil
}

func (f *localFile) Size() int64  { return f.size }
func (f *localFile) Close() error { return f.file.Close() }

func (f *localFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	_, err := f.file.ReadAt(p, off)
	for f.pin != nil {
		if same, changed := f.pin.check(ctx, f.file, f.name); changed != nil {
			return changed
		} else if same {
			break
		}
		_, err = f.file.ReadAt(p, off)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) || off < 0:
		return errPastEnd(f.name, off, len(p))
	default:
		return renamed(f.name, err)
	}
}

func errPastEnd(name string, off int64, n int) error {
	return fmt.Errorf("%s: reading %d bytes at offset %d: %w", name, n, off, io.ErrUnexpectedEOF)
}
