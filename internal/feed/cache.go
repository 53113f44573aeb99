package feed

import (
	"sync/atomic"
	"unsafe"

	"github.com/timeloom/timeloom/internal/feed/kernel"
)

const (
	// blockSteps is the length of the pieces in which tracks are cached, and in which statistics are summed.
	// Changing it changes the last bits of loc and scale.
	blockSteps = 8192
	// windowCacheBytes is the default budget if windows overlap, or are much smaller than a stored page.
	windowCacheBytes = 128 << 20
	smallWindow      = 1024
)

// cache keeps blocks of tracks, decoded and resampled, and also scaled if the plan has fixed scalings. It takes blocks
// until its budget is spent and never evicts: under a shuffle no block is likelier than another, so a replacement would
// only cost time. Reading takes no lock.
type cache struct {
	room    atomic.Int64
	records []atomic.Pointer[cachedRecord] // nil without a budget
}

// cachedRecord has a slot for each block of each track.
type cachedRecord struct {
	slots    []atomic.Pointer[block]
	perTrack int64
}

type block struct {
	narrow     []float32
	wide       []float64
	isObserved bool // it is narrow, and no step is NaN
}

func (c *cache) open(records int, budget int64) {
	if budget > 0 {
		c.room.Store(budget)
		c.records = make([]atomic.Pointer[cachedRecord], records)
	}
}

func (c *cache) reserve(bytes int64) bool {
	if c.room.Load() < bytes {
		return false
	}
	if c.room.Add(-bytes) < 0 {
		c.room.Add(bytes)
		return false
	}
	return true
}

// slotsOf returns nil if there is no room for a record.
func (c *cache) slotsOf(i int32, r *record) *cachedRecord {
	if c.records == nil {
		return nil
	}
	if held := c.records[i].Load(); held != nil || c.room.Load() < blockSteps {
		return held
	}
	fresh := &cachedRecord{}
	for _, t := range r.tracks {
		fresh.perTrack = max(fresh.perTrack, (t.end-t.first+blockSteps-1)/blockSteps)
	}
	slots := fresh.perTrack * int64(len(r.tracks))
	if bytes := int64(unsafe.Sizeof(*fresh)) + 8*slots; c.reserve(bytes) {
		if fresh.slots = make([]atomic.Pointer[block], slots); !c.records[i].CompareAndSwap(nil, fresh) {
			c.room.Add(bytes)
		}
	}
	return c.records[i].Load()
}

// cachedBlock returns the nth block of a track, or nil if the cache has no room for it. A track is always given the same
// producer.
func cachedBlock[T kernel.Float](w *worker, i int32, t int, nth int64, produce producer[T]) ([]T, error) {
	r := &w.records[i]
	held := w.cache.slotsOf(i, r)
	if held == nil {
		return nil, nil
	}
	slot := &held.slots[int64(t)*held.perTrack+nth]
	if found := slot.Load(); found != nil {
		return *stepsOf[T](found), nil
	}
	track := &r.tracks[t]
	n := min(track.end-track.first-nth*blockSteps, blockSteps)
	bytes := int64(unsafe.Sizeof(block{})) + n*int64(unsafe.Sizeof(T(0)))
	if !w.cache.reserve(bytes) {
		return nil, nil
	}
	fresh, steps := &block{}, make([]T, n)
	*stepsOf[T](fresh) = steps
	if produce(w, r, track, nth*blockSteps, steps) != nil {
		// The fault may lie outside the steps that are wanted, and a cache must not change which examples fail.
		w.cache.room.Add(bytes)
		return nil, w.ctx.Err()
	}
	fresh.isObserved = fresh.narrow != nil && !kernel.HasNaN(fresh.narrow)
	if !slot.CompareAndSwap(nil, fresh) {
		w.cache.room.Add(bytes)
	}
	return steps, nil
}

// observed returns n steps of a track, or nil unless they lie in one cached block of float32 that lacks no step.
func (c *cachedRecord) observed(t int, track *track, from, n int64) []float32 {
	own := uint64(from - track.first)
	if from < track.first || from+n > track.end || n == 0 || own%blockSteps+uint64(n) > blockSteps {
		return nil
	}
	if found := c.slots[int64(t)*c.perTrack+int64(own/blockSteps)].Load(); found != nil && found.isObserved {
		return found.narrow[own%blockSteps:][:n]
	}
	return nil
}

func stepsOf[T kernel.Float](b *block) *[]T {
	if steps, ok := any(&b.narrow).(*[]T); ok {
		return steps
	}
	return any(&b.wide).(*[]T)
}
