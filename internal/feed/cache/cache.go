// Package cache keeps blocks of decoded values, within one budget of memory for the process. Blocks past the budget go
// to a file, from which a window is read without decoding the pages around it.
//
// A cache takes blocks until it is full and never evicts: under a shuffle no block is likelier than another, so a
// replacement would only cost time. Its memory lies outside Go's heap, which would otherwise grow to twice the size.
package cache

import (
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/hugepage"
)

// Cache has a fixed number of slots, each for one block. It is safe for concurrent use, and reading takes no lock.
type Cache struct {
	slots  []atomic.Uint64
	limit  int64 // zero for the default
	blocks []byte
	*holdings
}

// holdings are what must be given back when a cache is collected.
type holdings struct {
	mapping []byte
	used    atomic.Int64 // of blocks
	spill   spill
}

// A slot holds the offset of its block, which is a multiple of alignment, plus some of these.
const (
	isTaken    = 1 << iota // the block is there, or being made, or cannot be made
	isInMemory             // else, if isOnDisk, in the file
	isOnDisk
	isObserved // no value is NaN

	alignment = 64
)

// New returns a cache for blocks of so many bytes in all, or nil if there is no room for one. The limit bounds what all
// caches of the process hold in memory when this one adds to them. Zero leaves it to the free memory.
func New(slots, bytes, limit int64) *Cache {
	most := limit
	if limit == 0 {
		most = process.defaultShare()
	}
	// Slots that are never used take no memory, but those of a huge record would be used far apart.
	if slots > max(most, leastDefault)/8 {
		return nil
	}
	table := aligned(8 * slots)
	size := table + aligned(min(bytes+slots*alignment, most))
	mapping, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil
	}
	hugepage.Prefer(mapping)
	c := &Cache{
		slots: unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&mapping[0])), slots), limit: limit, blocks: mapping[table:],
		holdings: &holdings{mapping: mapping},
	}
	runtime.AddCleanup(c, (*holdings).release, c.holdings)
	return c
}

func aligned(bytes int64) int64 { return (bytes + alignment - 1) &^ (alignment - 1) }

func (h *holdings) release() {
	_ = unix.Munmap(h.mapping) // It fails only for memory that is not mapped.
	process.giveBack(h.used.Load())
	h.spill.close()
}

// Bytes returns what the cache holds in memory.
func (c *Cache) Bytes() int64 { return c.used.Load() }

// Float is the type of a block's values.
type Float interface{ float32 | float64 }

func bytesOf[T Float](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

func valuesAt[T Float](c *Cache, offset uint64, from, n int64) []T {
	size := int64(unsafe.Sizeof(T(0)))
	bytes := c.blocks[int64(offset&^(alignment-1))+from*size:][:n*size]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), n)
}

// Prefetch asks the processor for a slot.
func (c *Cache) Prefetch(slot int64) { kernel.Prefetch(c.slots[slot : slot+1]) }

// Observed returns n values of a block of float32, or nil unless it is in memory and has no NaN. What this and Get
// return is valid for as long as the caller keeps the cache.
func (c *Cache) Observed(slot, from, n int64) []float32 {
	if held := c.slots[slot].Load(); held&(isInMemory|isObserved) == isInMemory|isObserved {
		return valuesAt[float32](c, held, from, n)
	}
	return nil
}

// Get returns len(buffer) values of a block, in the cache's memory or in buffer. It returns nil if it lacks them.
func Get[T Float](c *Cache, slot, from int64, buffer []T) []T {
	switch held := c.slots[slot].Load(); {
	case held&isInMemory != 0:
		return valuesAt[T](c, held, from, int64(len(buffer)))
	case held&isOnDisk != 0 && c.spill.read(bytesOf(buffer), int64(held&^(alignment-1))+from*int64(unsafe.Sizeof(T(0)))):
		return buffer
	}
	return nil
}

// Outcome is what came of making a block.
type Outcome int

// The outcomes.
const (
	Failed      Outcome = iota // and would fail again
	Interrupted                // and may be tried again
	Made
	MadeWithoutNaN
)

// Put makes the block of a slot, unless there is no room or that has been tried. The block has n values, and is made
// in the cache's memory or in scratch.
func Put[T Float](c *Cache, slot, n int64, scratch func(n int64) []T, produce func(block []T) Outcome) {
	at, bytes := &c.slots[slot], aligned(n*int64(unsafe.Sizeof(T(0))))
	if at.Load() != 0 || !at.CompareAndSwap(0, isTaken) {
		return
	}
	var block []T
	held, ok := c.reserve(bytes)
	if ok {
		block, held = valuesAt[T](c, held, 0, n), held|isInMemory
	} else if held, ok = c.spill.reserve(bytes); ok {
		block, held = scratch(n), held|isOnDisk
	} else {
		return
	}
	switch outcome := produce(block); {
	case outcome == Interrupted:
		at.Store(0)
	case outcome == Failed || held&isOnDisk != 0 && !c.spill.write(bytesOf(block), int64(held&^isOnDisk)):
	case outcome == MadeWithoutNaN:
		at.Store(held | isTaken | isObserved)
	default:
		at.Store(held | isTaken)
	}
}

func (c *Cache) reserve(bytes int64) (offset uint64, ok bool) {
	if !process.take(bytes, c.limit) {
		return 0, false
	}
	for {
		used := c.used.Load()
		if used+bytes > int64(len(c.blocks)) {
			process.giveBack(bytes)
			return 0, false
		}
		if c.used.CompareAndSwap(used, used+bytes) {
			return uint64(used), true
		}
	}
}
