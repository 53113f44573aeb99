package bridge

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/timeloom/timeloom/tensor"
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
	blockHeader    = 64
	blockAlignment = 64 << 10 // a multiple of every page size
	// smallestLent counts the values of an array that is quicker to lend than to copy.
	smallestLent = 32 << 10
	// idleTime lets a loop that follows another use its pages, which are slow to get.
	idleTime = time.Second
)

// borrower is one stream's use of the arena.
type borrower struct{ *arena }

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
	return &borrower{a}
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
	size := (blockHeader + 5*n + blockAlignment - 1) / blockAlignment * blockAlignment
	start, fresh := b.reserve(size)
	if start < 0 || len(fresh) > 0 && !populate(fresh) {
		return nil, nil
	}
	clear(b.memory[start:][:blockHeader])
	data := b.memory[start+blockHeader:]
	return unsafe.Slice((*float32)(unsafe.Pointer(&data[0])), n), unsafe.Slice((*bool)(unsafe.Pointer(&data[4*n])), n)
}

// reserve takes the first gap that is large enough, so that few pages are ever touched. It returns -1 if there is none.
func (b *borrower) reserve(size int) (start int, fresh []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dropFreeBlocks()
	i := 0
	for ; i < len(b.blocks) && b.blocks[i].start-start < size; i++ {
		start = b.blocks[i].end
	}
	end := start + size
	if end > len(b.memory) {
		return -1, nil
	}
	b.blocks = slices.Insert(b.blocks, i, block{start, end, b})
	if end > b.populated {
		fresh, b.populated = b.memory[max(start, b.populated):end], end
	}
	return start, fresh
}

// offsetOf returns where data lies in the arena, or -1.
func (a *arena) offsetOf(data []byte) int {
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(&a.memory[0]))
	if len(data) == 0 || offset >= uintptr(len(a.memory)) {
		return -1
	}
	return int(offset)
}

// lentMask is a mask in the arena. It is sent even if it is all true, since that costs nothing.
type lentMask struct{ *tensor.Tensor }

func (b *borrower) markLent(batch any) {
	fields, _ := batch.(map[string]any)
	for key, value := range fields {
		if mask, ok := value.(*tensor.Tensor); ok && b != nil && mask.DType() == tensor.Bool && b.offsetOf(mask.Bytes()) >= 0 {
			fields[key] = lentMask{mask}
		}
	}
}

// loan says that an attachment is bytes [Start, End) of the block that starts at Block.
type loan struct {
	Attachment int `json:"attachment"`
	Block      int `json:"block"`
	Start      int `json:"start"`
	End        int `json:"end"`
}

// lend empties the attachments that lie in the arena, and says where they are.
func (b *borrower) lend(attached attachments) (loans []loan) {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, data := range attached {
		if offset := b.offsetOf(data); offset >= 0 {
			start := b.blockAt(offset).start
			loans, attached[i] = append(loans, loan{i, start, offset - start, offset - start + len(data)}), nil
		}
	}
	return loans
}

func (a *arena) blockAt(offset int) *block {
	i, _ := slices.BinarySearchFunc(a.blocks, offset+1, func(b block, end int) int { return b.end - end })
	return &a.blocks[i]
}

// handOver leaves it to Python when the blocks of an answered message are free.
func (b *borrower) handOver(loans []loan) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, l := range loans {
		b.blockAt(l.Block).owner = nil
	}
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
	if a.borrowers > 0 || len(a.blocks) == 0 {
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
