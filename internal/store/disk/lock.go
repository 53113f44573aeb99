package disk

import (
	"errors"
	"os"
	"syscall"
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
