package store

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/timeloom/timeloom/internal/store/cache"
)

const defaultCacheSize = 10 << 30

// CacheDir returns Timeloom's cache directory, and creates it: TIMELOOM_CACHE, or else one in the user's cache directory.
func CacheDir() (string, error) {
	dir := os.Getenv("TIMELOOM_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no cache directory (%w); set TIMELOOM_CACHE", err)
		}
		dir = filepath.Join(base, "timeloom")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the cache directory (%w); set TIMELOOM_CACHE to a writable one", err)
	}
	return filepath.Abs(dir)
}

// OpenCache returns the cache directory with its limit, TIMELOOM_CACHE_SIZE.
func OpenCache() (*cache.Cache, error) {
	limit := uint64(defaultCacheSize)
	if text := os.Getenv("TIMELOOM_CACHE_SIZE"); text != "" {
		var err error
		if limit, err = humanize.ParseBytes(text); err != nil || limit > math.MaxInt64 {
			return nil, fmt.Errorf("TIMELOOM_CACHE_SIZE is %q; %w", text, ErrCacheSize)
		}
	}
	dir, err := CacheDir()
	if err != nil {
		return nil, err
	}
	return cache.New(dir, int64(limit)), nil
}

// ErrCacheSize marks a limit that cannot be read.
var ErrCacheSize = errors.New("it must be a size such as 50GiB")

// BlameCache adds the remedy to an error from work in the cache directory, if the directory is full or closed to us.
func BlameCache(err error) error {
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EROFS, syscall.EACCES, syscall.ENOTDIR:
		return fmt.Errorf("the cache cannot be written: %w; free some space, or set TIMELOOM_CACHE to another directory", err)
	default:
		return err
	}
}
