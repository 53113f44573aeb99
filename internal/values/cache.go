package values

import (
	"slices"
	"sync"
	"sync/atomic"
)

// slot is the place of one thing that a cache may hold. Finding the thing there takes no lock.
type slot[T any] struct {
	value   atomic.Pointer[T]
	used    atomic.Bool
	seenAt  atomic.Int64 // the cache's clock when the thing was last made, or 0
	loading sync.Mutex
}

func (s *slot[T]) get() *T {
	value := s.value.Load()
	if value != nil && !s.used.Load() {
		s.used.Store(true)
	}
	return value
}

// load returns the slot's thing, which at most one goroutine at a time makes and puts in c.
func (s *slot[T]) load(c share, create func() (value *T, size int, err error)) (*T, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	if value := s.get(); value != nil {
		return value, nil
	}
	value, size, err := create()
	if err != nil {
		return nil, err
	}
	s.value.Store(value)
	c.add(cached{s, int64(size), c.reader})
	return value, nil
}

func (s *slot[T]) takeUsed() bool { return s.used.Swap(false) }
func (s *slot[T]) drop()          { s.value.Store(nil) }

type resident interface {
	takeUsed() bool
	drop()
}

// cache keeps slots filled within a budget of bytes. It drops the oldest, but passes once over one that was used.
// The newest stays even if it alone is over the budget, because its reader holds it anyway.
type cache struct {
	budget int64
	clock  atomic.Int64 // the bytes that were offered so far
	size   atomic.Int64

	mu    sync.Mutex
	queue []cached
}

type cached struct {
	resident
	size   int64
	reader readerID
}

// A share is one reader's use of a cache, which may serve others too.
type share struct {
	*cache
	reader readerID
}

func (c *cache) add(entry cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for chances := len(c.queue); len(c.queue) > 0 && c.size.Load()+entry.size > c.budget; chances-- {
		oldest := c.queue[0]
		c.queue[0], c.queue = cached{}, c.queue[1:]
		if chances > 0 && oldest.takeUsed() {
			c.queue = append(c.queue, oldest)
			continue
		}
		oldest.drop()
		c.size.Add(-oldest.size)
	}
	c.queue = append(c.queue, entry)
	c.size.Add(entry.size)
}

// isRepeat notes that a thing was made, and reports whether it was made so lately that keeping it would have paid.
// A scan or a shuffled epoch of a large dataset thus leaves the cache alone.
func (c *cache) isRepeat(seenAt *atomic.Int64, size int) bool {
	now := c.clock.Add(int64(size))
	last := seenAt.Swap(now)
	return last != 0 && now-last <= c.budget
}

func (c *cache) hasRoom(size int) bool { return c.size.Load()+int64(size) <= c.budget }

// clear drops what the reader has put in.
func (c share) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = slices.DeleteFunc(c.queue, func(entry cached) bool {
		if entry.reader == c.reader {
			entry.drop()
			c.size.Add(-entry.size)
		}
		return entry.reader == c.reader
	})
}
