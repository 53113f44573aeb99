package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/timeloom/timeloom/internal/store/disk"
)

// A block's file holds its bytes, then a CRC-32C for each piece of them, so that a small read checks little.
// The CRCs start from that of the file's name, which catches a sound block in the wrong place.
const (
	// BlockSize is the length of every block of a file but the last.
	BlockSize   = 512 << 10
	pieceSize   = 16 << 10
	crcSize     = 4
	blockSuffix = ".block"
	claimSuffix = ".claim"
)

var (
	// ErrPresent is the answer to a claim on a block that the cache has.
	ErrPresent = errors.New("the block is cached")
	// ErrClaimed is the answer to a claim on a block that another reader is fetching.
	ErrClaimed = errors.New("the block is being fetched")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	buffers    = sync.Pool{New: func() any { return new(buffer) }}
)

type buffer [BlockSize + BlockSize/pieceSize*crcSize]byte

// File is the cached part of one remote file.
type File struct {
	cache  *Cache
	prefix string // of its blocks' paths
	size   int64
}

// File returns the blocks of the file with a given identity, which must change whenever its bytes do.
func (c *Cache) File(identity string, size int64) File {
	sum := sha256.Sum256([]byte(identity))
	name := hex.EncodeToString(sum[:16])
	return File{cache: c, prefix: filepath.Join(c.dir, string(remoteBlocks), name[:2], name) + "-", size: size}
}

// Blocks returns the number of blocks that the whole file has.
func (f File) Blocks() int64 { return (f.size + BlockSize - 1) / BlockSize }

func (f File) path(index int64) string { return f.prefix + strconv.FormatInt(index, 10) + blockSuffix }

func (f File) length(index int64) int { return int(min(BlockSize, f.size-index*BlockSize)) }

func crcSeed(path string) uint32 { return crc32.Checksum([]byte(filepath.Base(path)), castagnoli) }

// Read fills p from a block, starting at off within it. It reports false if the block is absent or damaged, and
// removes a damaged one.
func (f File) Read(index int64, p []byte, off int) bool {
	path := f.path(index)
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	scratch := buffers.Get().(*buffer)
	defer buffers.Put(scratch)

	length := f.length(index)
	first, last := off/pieceSize, (off+len(p)-1)/pieceSize
	data := scratch[first*pieceSize : min((last+1)*pieceSize, length)]
	sums := scratch[length+first*crcSize : length+(last+1)*crcSize]
	_, dataErr := file.ReadAt(data, int64(first*pieceSize))
	_, sumsErr := file.ReadAt(sums, int64(length+first*crcSize))
	sound, seed := dataErr == nil && sumsErr == nil, crcSeed(path)
	for i := 0; sound && i <= last-first; i++ {
		piece := data[i*pieceSize : min((i+1)*pieceSize, len(data))]
		sound = crc32.Update(seed, castagnoli, piece) == binary.LittleEndian.Uint32(sums[i*crcSize:])
	}
	if !sound {
		_ = os.Remove(path)
		return false
	}
	copy(p, scratch[off:])
	if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > touchEvery {
		Touch(path)
	}
	return true
}

// Forget removes all blocks of the file. It goes by those that are there, since the size is only a claim.
func (f File) Forget() {
	dir, prefix := filepath.Split(f.prefix)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && strings.HasSuffix(entry.Name(), blockSuffix) {
			_ = os.Remove(dir + entry.Name())
		}
	}
}

// A Claim is the right to fetch one block, held across processes by a lock on the block's temporary file.
// It needs a call of Commit or Release.
type Claim struct {
	cache  *Cache
	path   string
	file   *os.File
	length int
	buffer *buffer
	filled int
}

// Claim takes a block for fetching, or returns ErrPresent, ErrClaimed, or why the cache cannot be written.
func (f File) Claim(index int64) (*Claim, error) {
	path := f.path(index)
	if _, err := os.Lstat(path); err == nil {
		return nil, ErrPresent
	}
	file, err := os.OpenFile(path+claimSuffix, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		file, err = os.OpenFile(path+claimSuffix, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, err
	}
	// Where locks do not work, two readers may both fetch the block. They write the same bytes.
	if locked, err := disk.TryLock(file); err == nil && (!locked || !disk.StillAt(file, file.Name())) {
		_ = file.Close()
		return nil, ErrClaimed
	}
	claim := &Claim{cache: f.cache, path: path, file: file, length: f.length(index)}
	if _, err := os.Lstat(path); err == nil {
		claim.Release()
		return nil, ErrPresent
	}
	return claim, nil
}

// Space returns the part of the block that is still to be filled.
func (c *Claim) Space() []byte {
	if c.buffer == nil {
		c.buffer = buffers.Get().(*buffer)
	}
	return c.buffer[c.filled:c.length]
}

// Filled records that n more bytes were put into Space, and reports whether the block is full.
func (c *Claim) Filled(n int) bool {
	c.filled += n
	return c.filled == c.length
}

// Bytes returns what has been filled, until Commit or Release.
func (c *Claim) Bytes() []byte { return c.buffer[:c.filled] }

// Commit adds the full block to the cache.
func (c *Claim) Commit() error {
	data, seed := c.Bytes(), crcSeed(c.path)
	for off := 0; off < c.length; off += pieceSize {
		data = binary.LittleEndian.AppendUint32(data, crc32.Update(seed, castagnoli, data[off:min(off+pieceSize, c.length)]))
	}
	_, err := c.file.Write(data)
	if err == nil {
		err = disk.OS{}.Rename(c.file.Name(), c.path)
	}
	if err != nil {
		c.Release()
		return err
	}
	c.close()
	return c.cache.Added(int64(len(data)))
}

// Release gives up the claim.
func (c *Claim) Release() {
	_ = os.Remove(c.file.Name())
	c.close()
}

func (c *Claim) close() {
	_ = c.file.Close() // bytes that a failed close has lost are caught by their CRC
	if c.buffer != nil {
		buffers.Put(c.buffer)
		c.buffer = nil
	}
}
