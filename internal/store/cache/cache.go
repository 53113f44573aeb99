// Package cache keeps remote data, and what is derived from datasets, on local disk, within one size limit for all
// processes that share the directory. Nothing is synced: every read is checked, and what a crash has damaged is made again.
package cache

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/timeloom/timeloom/internal/store/disk"
)

const (
	usageName = "timeloom-usage"
	// touchEvery is how stale an entry's time of last use may be. Whole files used within it are never evicted,
	// since their user opens them by path.
	touchEvery = time.Minute
	// abandonedAfter is the age at which a writer's workspace is taken for that of a dead one.
	abandonedAfter = 24 * time.Hour
	// diskBlock is what the smallest file costs.
	diskBlock = 4 << 10
)

// An Area is a folder of the cache. Nothing outside the areas is counted or deleted, since users choose the directory.
type Area string

// The areas.
const (
	remoteBlocks Area = "remote/blocks"
	RemoteFiles  Area = "remote/files"
	Indexes      Area = "index"
	Verdicts     Area = "verified"
)

var areas = []Area{remoteBlocks, RemoteFiles, Indexes, Verdicts}

// Cache is a directory of blocks and whole files. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64
	mu    sync.Mutex // keeps goroutines from each tying up a thread on the lock of the usage file
}

// New returns the cache in dir, which holds about limit bytes at most. It touches no file.
func New(dir string, limit int64) *Cache { return &Cache{dir: dir, limit: limit} }

// Limit returns the size limit in bytes.
func (c *Cache) Limit() int64 { return c.limit }

// FilePath returns the place of a whole file, and makes its directory. The caller writes and checks the file, then
// calls Added, and later Touch.
func (c *Cache) FilePath(area Area, name string) (string, error) {
	dir := filepath.Join(c.dir, string(area))
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o700)
}

// Touch marks an entry as used now.
func Touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// Added counts a new entry. If that passes the limit, the entries that were used least recently go.
func (c *Cache) Added(size int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, err := os.OpenFile(filepath.Join(c.dir, usageName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = disk.Lock(file) // without locks the count drifts, until the next eviction puts it right

	var record [12]byte // the count and its CRC
	_, err = file.ReadAt(record[:], 0)
	used := int64(binary.LittleEndian.Uint64(record[:])) + onDisk(size)
	if err != nil || binary.LittleEndian.Uint32(record[8:]) != crc32.ChecksumIEEE(record[:8]) || used > c.limit {
		used = c.evict()
	}
	binary.LittleEndian.PutUint64(record[:], uint64(used))
	binary.LittleEndian.PutUint32(record[8:], crc32.ChecksumIEEE(record[:8]))
	_, err = file.WriteAt(record[:], 0)
	return err
}

func onDisk(size int64) int64 { return (size + diskBlock - 1) / diskBlock * diskBlock }

// evict measures the cache and brings it under nine tenths of its limit, so that scans are rare. It returns the size.
func (c *Cache) evict() int64 {
	type entry struct {
		path string
		size int64
		used time.Time
	}
	var entries []entry
	var total int64
	visit := func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // entries come and go during the walk
		}
		switch info, err := d.Info(); {
		case err != nil:
		case d.IsDir() && strings.HasPrefix(d.Name(), ".") && time.Since(info.ModTime()) < abandonedAfter:
			return fs.SkipDir // a file is being written in it
		case !d.IsDir():
			total += onDisk(info.Size())
			if strings.HasSuffix(path, claimSuffix) && time.Since(info.ModTime()) < abandonedAfter {
				break // its reader may be waiting for the server
			}
			if time.Since(info.ModTime()) >= touchEvery || strings.HasSuffix(path, blockSuffix) {
				entries = append(entries, entry{path, onDisk(info.Size()), info.ModTime()})
			}
		}
		return nil
	}
	for _, area := range areas {
		_ = filepath.WalkDir(filepath.Join(c.dir, string(area)), visit)
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if total <= c.limit/10*9 {
			break
		}
		if os.Remove(e.path) == nil {
			total -= e.size
		}
	}
	return total
}
