package release

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/cache"
	"github.com/timeloom/timeloom/internal/version"
)

// Remember returns what compute finds out about a release, and keeps it in the cache directory for other processes.
// The key must say all that the result depends on besides the release. Without a usable cache it only computes.
func Remember[T any](r *Reader, key string, compute func() (T, error)) (T, error) {
	name := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s", version.String(), indexLayout, r.Fingerprint(), key))
	shared, path, pathErr := indexPath(fmt.Sprintf("%x", name[:16]))
	var kept struct{ Value T }
	if file, err := os.ReadFile(path); err == nil && len(file) > sha256.Size {
		sum, encoded := file[:sha256.Size], file[sha256.Size:]
		if sha256.Sum256(encoded) == [sha256.Size]byte(sum) && gob.NewDecoder(bytes.NewReader(encoded)).Decode(&kept) == nil {
			cache.Touch(path)
			return kept.Value, nil
		}
	}
	value, err := compute()
	var encoded bytes.Buffer
	if kept.Value = value; err != nil || pathErr != nil || gob.NewEncoder(&encoded).Encode(&kept) != nil {
		return value, err
	}
	sum := sha256.Sum256(encoded.Bytes())
	write := func(w io.Writer) error {
		_, err := w.Write(append(sum[:], encoded.Bytes()...))
		return err
	}
	if store.WriteFile(path, write) == nil {
		_ = shared.Added(int64(encoded.Len())) // The next eviction corrects the count.
	}
	return value, nil
}

// Evict lets the system take back the memory of some of the index's offsets. They stay readable.
func (x *Index) Evict(offsets []int64) {
	page, data := os.Getpagesize(), bytesOf(offsets)
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % uintptr(page))
	if x.isMapped && len(data) >= skip+page {
		_ = unix.Madvise(data[skip:][:(len(data)-skip)/page*page], unix.MADV_DONTNEED) // It is only advice.
	}
}
