package bridge

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/timeloom/timeloom/internal/hugepage"
)

// arena is memory that both processes map, so that a large batch is decoded where Python reads it, and is never
// copied. python/timeloom/_arena.py is the other end.
//
// A block belongs to a stream until Python has answered the message that names it. Before answering, Python sets the
// block's first word, and it clears that once no array refers to the block. While there is no room, because the user
// keeps batches, they go through the ring.
type arena struct {
	serving context.Context
	mapping sync.Once
	memory  []byte

	mu        sync.Mutex
	blocks    []block // by start
	populated int     // no block has reached past this since memory was last given back
	borrowers int
}

type block struct {
	start, end int
	owner      *borrower
}

const (
	blockHeader = 64
	// smallestLent counts the values of an array that is quicker to lend than to copy.
	smallestLent = 4 << 10
	// Fresh small pages take about a millisecond for each MiB. These bound the wait for used ones.
	smallestAwaited = 4 << 20
	patiencePerMiB  = 200 * time.Microsecond
	naps            = 4
	// With fewer blocks than one for the reader and one for the next batch, none will be freed.
	fewestBlocks = 2
	// idleTime lets a loop that follows another use its pages, which are slow to get.
	idleTime = time.Second
)

var pageSize = os.Getpagesize()

// borrower is one stream's use of the arena.
type borrower struct {
	*arena
	answered chan struct{} // is closed and replaced, under mu, when Python has taken blocks
}

// borrow maps the file that Python left open in this process, if that is not done. It returns nil without one.
func (a *arena) borrow(file *int) *borrower {
	if file == nil {
		return nil
	}
	if a.mapping.Do(func() { a.memory = mapShared(*file) }); a.memory == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.borrowers++
	return &borrower{a, make(chan struct{})}
}

func (a *arena) dropFreeBlocks() {
	a.blocks = slices.DeleteFunc(a.blocks, func(b block) bool {
		return b.owner == nil && atomic.LoadUint32((*uint32)(unsafe.Pointer(&a.memory[b.start]))) == 0
	})
}

// allocate is a feed.Allocator.
func (b *borrower) allocate(n int) ([]float32, []bool) {
	if n < smallestLent {
		return nil, nil
	}
	size := (blockHeader + 5*n + pageSize - 1) / pageSize * pageSize
	start, fresh := b.reserve(size, false)
	if start < 0 && size >= smallestAwaited {
		start = b.awaitRoom(size)
	}
	if start < 0 {
		start, fresh = b.reserve(size, true)
	}
	if start < 0 || len(fresh) > 0 && !populate(fresh) {
		return nil, nil
	}
	clear(b.memory[start:][:blockHeader])
	data := b.memory[start+blockHeader:]
	return unsafe.Slice((*float32)(unsafe.Pointer(&data[0])), n), unsafe.Slice((*bool)(unsafe.Pointer(&data[4*n])), n)
}

// awaitRoom reserves a block that Python is about to free, or returns -1. A reader that is waiting drops its last batch
// just after it answers for the next. Waiting for that takes a fraction of the time that fresh pages do.
func (b *borrower) awaitRoom(size int) int {
	patience := time.After(time.Duration(size) * patiencePerMiB >> 20)
	for answered, blocks := b.outlook(); blocks >= fewestBlocks; {
		select {
		case <-answered:
		case <-patience:
			return -1
		}
		answered, blocks = b.outlook()
		for range naps {
			if start, _ := b.reserve(size, false); start >= 0 {
				return start
			}
			nap()
		}
	}
	return -1
}

func (b *borrower) outlook() (answered <-chan struct{}, blocks int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.answered, len(b.blocks)
}

// reserve takes the first gap that is large enough, so that few pages are ever touched. It returns -1 if there is none.
func (b *borrower) reserve(size int, mayGrow bool) (start int, fresh []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i, start := b.firstGap(size)
	if start+size > b.populated {
		b.dropFreeBlocks()
		i, start = b.firstGap(size)
	}
	end := start + size
	if end > len(b.memory) || end > b.populated && !mayGrow {
		return -1, nil
	}
	b.blocks = slices.Insert(b.blocks, i, block{start, end, b})
	if end > b.populated {
		reach := min((end+hugepage.Size-1)/hugepage.Size*hugepage.Size, len(b.memory))
		fresh, b.populated = b.memory[max(start/hugepage.Size*hugepage.Size, b.populated):reach], reach
	}
	return start, fresh
}

// firstGap returns where a block of this size can start, and its place among the others.
func (a *arena) firstGap(size int) (i, start int) {
	for ; i < len(a.blocks) && a.blocks[i].start-start < size; i++ {
		start = a.blocks[i].end
	}
	return i, start
}

// offsetOf returns where data lies in the arena. That is past its end if data is elsewhere.
func (a *arena) offsetOf(data []byte) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(&a.memory[0]))
}

func (b *borrower) holds(data []byte) bool {
	return b != nil && len(data) > 0 && b.offsetOf(data) < uintptr(len(b.memory))
}

// placeOf returns the start of the block that holds data, and where in that block data lies.
func (a *arena) placeOf(data []byte) (start, within int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	offset := int(a.offsetOf(data))
	start = a.blockAt(offset).start
	return start, offset - start
}

// loans has the bytes that a message uses of each block, by the block's start.
type loans map[int]int

func (a *arena) blockAt(offset int) *block {
	i, _ := slices.BinarySearchFunc(a.blocks, offset+1, func(b block, end int) int { return b.end - end })
	return &a.blocks[i]
}

// handOver leaves it to Python when the blocks of an answered message are free.
func (b *borrower) handOver(lent loans) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for start := range lent {
		b.blockAt(start).owner = nil
	}
	close(b.answered)
	b.answered = make(chan struct{})
}

// finish frees the blocks of a stream whose work has stopped.
func (b *borrower) finish() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.serving.Err() != nil {
		return // Python has not ended this stream, and may yet read a message that it was sent
	}
	for i := range b.blocks {
		if b.blocks[i].owner == b {
			b.blocks[i].owner = nil
		}
	}
	b.borrowers--
	time.AfterFunc(idleTime, b.trim)
}

// trim gives free memory back to the system, unless a stream is running.
func (a *arena) trim() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.borrowers > 0 || len(a.blocks) == 0 && a.populated == 0 {
		return
	}
	a.dropFreeBlocks()
	start := 0
	for _, held := range a.blocks {
		discard(a.memory[start:held.start])
		start = held.end
	}
	discard(a.memory[start:])
	a.populated = 0
}
