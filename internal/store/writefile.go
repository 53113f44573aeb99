package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const writeBufferSize = 64 << 10

// WriteFile replaces the file at path with what write produces, whole or not at all, and syncs it. It makes missing
// parent directories and keeps the permissions of a file that it replaces. A pipe or a device is written in place.
func WriteFile(path string, write func(io.Writer) error) error {
	old, statErr := os.Stat(path)
	if statErr == nil && old.IsDir() {
		return ExistsError(path + " is a directory; name a file")
	}
	if statErr == nil && !old.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(writeBuffered(device, path, write), device.Close())
	}

	target, err := realPath(path)
	if err != nil {
		return errWriting(path, err)
	}
	sweep(target)
	space, err := newWorkspace(target)
	if err != nil {
		return errWriting(path, err)
	}
	defer space.remove()
	staged := space.path(newName)
	file, err := space.fsys.Create(staged)
	if err != nil {
		return errWriting(path, err)
	}
	if statErr == nil {
		_ = os.Chmod(staged, old.Mode().Perm()) // some file systems have no permissions
	}
	if err := writeBuffered(file, path, write); err != nil {
		_ = file.Close()
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return errWriting(path, err)
	}
	if err := space.fsys.Rename(staged, target); err != nil {
		return errWriting(path, err)
	}
	return errWriting(path, space.fsys.Sync(filepath.Dir(target)))
}

func writeBuffered(w io.Writer, name string, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(namedWriter{w, name}, writeBufferSize)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// namedWriter reports errors under a file's final name, which is the one that the user knows.
type namedWriter struct {
	w    io.Writer
	name string
}

func (w namedWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	return n, errWriting(w.name, err)
}

func errWriting(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %w", renamed(name, err))
}
