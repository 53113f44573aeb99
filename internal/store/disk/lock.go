package disk

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// TryLock takes an exclusive lock on an open file or directory and reports false if another holder has it.
// Closing the file, or the death of the process, releases the lock.
func TryLock(file *os.File) (bool, error) {
	err := flock(file, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// Lock is like TryLock, but waits.
func Lock(file *os.File) error { return flock(file, syscall.LOCK_EX) }

// Acquire makes the file at path and waits for its lock. The holder may remove the file before closing it.
func Acquire(ctx context.Context, path string) (*os.File, error) {
	const poll = 10 * time.Millisecond
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		// A file system without locks leaves the callers to their checksums.
		if locked, err := TryLock(file); err != nil || locked && StillAt(file, path) {
			return file, nil //nolint:nilerr // see above
		}
		_ = file.Close()
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// StillAt reports whether path still names the open file.
func StillAt(file *os.File, path string) bool {
	held, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(path)
	return err == nil && os.SameFile(held, named)
}

func flock(file *os.File, how int) error {
	for {
		err := syscall.Flock(int(file.Fd()), how)
		if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// cannotSync recognises the network and user-space file systems that have no way to sync a directory.
func cannotSync(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}
