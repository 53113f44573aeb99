package store

import (
	"fmt"
	"os"
	"path/filepath"
)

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
