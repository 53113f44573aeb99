package release

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/cache"
	"github.com/timeloom/timeloom/internal/values"
)

// An index file is its sections, each padded to 8 bytes, and then an indexFooter. It is in the machine's byte
// order. Change indexLayout with any change to it, or to what the catalog puts in it.
const (
	indexLayout = "timeloom index 6"
	// A smaller index is read into the heap.
	mapIndexAbove = 256 << 10
)

const (
	recordSection = iota
	signalSection
	formSection
	chunkSection
	offsetSection
	textSection
	factsSection
	sectionCount
)

type indexFooter struct {
	sizes [sectionCount]int64
	key   [sha256.Size]byte
	// checksum covers all that comes before it.
	checksum uint64
}

var errBadIndex = errors.New("the index is damaged or belongs to other data")

// mappedIndexes holds large indexes by key. They are never unmapped, since slices of them may be anywhere. That
// costs address space only, and once for each dataset.
var mappedIndexes sync.Map

func (r *Reader) openIndex(ctx context.Context) (*Index, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", indexLayout, r.Fingerprint(), r.manifest.Raw))
	if index, ok := mappedIndexes.Load(key); ok {
		return index.(*Index), nil
	}
	name := fmt.Sprintf("%x", key[:16])
	shared, path, err := indexPath(name)
	if errors.Is(err, store.ErrCacheSize) {
		return nil, err
	}
	if index, err := loadIndex(path, key); err == nil { // A read-only cache still serves.
		cache.Touch(path)
		return index, nil
	}
	if err != nil { // Without a cache, the index lasts for this process only.
		dir, tempErr := os.MkdirTemp("", "timeloom-index-")
		if tempErr != nil {
			return nil, store.BlameCache(err)
		}
		defer os.RemoveAll(dir)
		shared, path = nil, filepath.Join(dir, name)
	}
	if err := store.WriteFile(path, func(w io.Writer) error { return r.buildIndex(ctx, w, filepath.Dir(path), key) }); err != nil {
		return nil, store.BlameCache(err)
	}
	index, err := loadIndex(path, key)
	if err != nil {
		return nil, fmt.Errorf("%s (in TIMELOOM_CACHE): %w", path, err)
	}
	if info, err := os.Stat(path); err == nil && shared != nil {
		_ = shared.Added(info.Size()) // The next eviction corrects the count.
	}
	return index, nil
}

// indexPath returns the place of an index in the cache. With an error, it cannot be written there.
func indexPath(name string) (*cache.Cache, string, error) {
	shared, err := store.OpenCache()
	if err != nil {
		return nil, "", err
	}
	path, err := shared.FilePath(cache.Indexes, name)
	if err == nil {
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	}
	return shared, path, err
}

func loadIndex(path string, key [sha256.Size]byte) (*Index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, footer, err := checkIndex(file, key)
	if err != nil {
		return nil, err
	}
	if size <= mapIndexAbove {
		data := bytesOf(make([]int64, size/8))
		if _, err := file.ReadAt(data, 0); err != nil {
			return nil, err
		}
		return indexOver(data, footer)
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	index, err := indexOver(data, footer)
	if err == nil {
		index.isMapped = true
		mappedIndexes.Store(key, index)
	}
	return index, err
}

// checkIndex reads the file through, and not its mapping, so that the pages do not count as this process's memory.
func checkIndex(file *os.File, key [sha256.Size]byte) (size int64, footer indexFooter, err error) {
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return 0, footer, err
	}
	footerBytes := bytesOf(unsafe.Slice(&footer, 1))
	if _, err := file.ReadAt(footerBytes, size-int64(len(footerBytes))); err != nil {
		return 0, footer, err
	}
	hash := xxh3.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size-8)); err != nil {
		return 0, footer, err
	}
	if footer.key != key || footer.checksum != hash.Sum64() {
		return 0, footer, errBadIndex
	}
	return size, footer, nil
}

func indexOver(data []byte, footer indexFooter) (*Index, error) {
	var sections [sectionCount][]byte
	for i, size := range footer.sizes {
		sections[i], data = data[:size], data[padded(size):]
	}
	index := &Index{
		records: entriesOf[indexedRecord](sections[recordSection]), signals: entriesOf[IndexedSignal](sections[signalSection]),
		forms: entriesOf[signalForm](sections[formSection]), chunks: entriesOf[values.Chunk](sections[chunkSection]), offsets: entriesOf[int64](sections[offsetSection]),
		text: unsafe.String(unsafe.SliceData(sections[textSection]), len(sections[textSection])),
	}
	err := json.Unmarshal(sections[factsSection], &index.indexFacts)
	return index, err
}

func padded(size int64) int64 { return (size + 7) &^ 7 }

// bytesOf and entriesOf are for types without pointers.
func bytesOf[T any](entries []T) []byte {
	var entry T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(entries))), len(entries)*int(unsafe.Sizeof(entry)))
}

func entriesOf[T any](data []byte) []T {
	var entry T
	if len(data) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/int(unsafe.Sizeof(entry)))
}
