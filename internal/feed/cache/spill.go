package cache

import (
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/memory"
	"github.com/timeloom/timeloom/internal/store"
)

// spill is a file without a name in the cache directory, which goes with the process however that ends. Where it cannot
// be made or written, blocks are decoded again.
type spill struct {
	opening sync.Once
	file    *os.File
	room    int64 // for all spills of the process
	size    atomic.Int64
	isFull  atomic.Bool
}

// spilled counts the bytes of all spills of the process.
var spilled atomic.Int64

func (s *spill) open() {
	dir, err := store.CacheDir()
	shared, sharedErr := store.OpenCache()
	var disk unix.Statfs_t
	if err != nil || sharedErr != nil || unix.Statfs(dir, &disk) != nil {
		return
	}
	if file, err := os.CreateTemp(dir, ".decoded-"); err == nil && os.Remove(file.Name()) == nil {
		free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // Its type differs by system.
		s.file, s.room = file, min(free/4, shared.Limit())/memory.LocalRanks()
	}
}

func (s *spill) reserve(bytes int64) (offset uint64, ok bool) {
	if s.opening.Do(s.open); s.isFull.Load() {
		return 0, false
	}
	if spilled.Add(bytes) > s.room {
		spilled.Add(-bytes)
		return 0, false
	}
	return uint64(s.size.Add(bytes) - bytes), true
}

func (s *spill) write(block []byte, offset int64) bool {
	_, err := s.file.WriteAt(block, offset)
	if err != nil {
		s.isFull.Store(true)
	}
	return err == nil
}

func (s *spill) read(part []byte, offset int64) bool {
	_, err := s.file.ReadAt(part, offset)
	return err == nil
}

func (s *spill) close() {
	if s.file != nil {
		s.file.Close()
	}
	spilled.Add(-s.size.Load())
}
