package scale

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/feed/signal"
)

// searchWords bounds the memory of all searches of a pass together.
const searchWords = 1 << 22

// quartileSearch finds a channel's exact quartiles in a few passes over its values, without holding them all. Values
// become keys whose order is theirs. Each pass narrows a range of keys around each rank, until few values lie in it.
type quartileSearch struct {
	mu      sync.Mutex
	count   int64
	room    int64 // for each bucket, in words
	buckets []*bucket
	found   map[int64]float64 // by rank
}

// bucket is the keys from low to high, of which there are count, after so many smaller ones.
type bucket struct {
	low, high     uint64
	before, count int64
	ranks         []int64

	keys        []uint64 // all of them, if there is room
	counts      []int64  // else by their distance from low, less shift bits
	shift       int
	least, most uint64
}

func keyOf(value float64) uint64 {
	key := math.Float64bits(value)
	return key ^ (uint64(int64(key)>>63) | 1<<63)
}

func valueOf(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

func newQuartileSearch(s summary, channels int) *quartileSearch {
	q := &quartileSearch{count: int64(s.Count), room: max(searchWords/int64(channels)/4, 256), found: map[int64]float64{}}
	all := &bucket{low: keyOf(s.Low) - 1, high: keyOf(s.High) + 1, count: q.count} // Zero has two keys.
	robustScaling(q.count, func(rank int64) float64 { all.ranks = append(all.ranks, rank); return 0 })
	if q.count > 0 {
		q.open(all)
	}
	return q
}

func (q *quartileSearch) open(b *bucket) {
	if b.least = math.MaxUint64; b.count > q.room {
		b.shift = max(bits.Len64(b.high-b.low)-bits.Len64(uint64(q.room))+1, 0)
		b.counts = make([]int64, (b.high-b.low)>>b.shift+1)
	}
	q.buckets = append(q.buckets, b)
}

func (q *quartileSearch) add(block *signal.Block) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, b := range q.buckets {
		for i := range block.Len() {
			if key := keyOf(block.At(i)); key < b.low || key > b.high {
				continue // So is NaN.
			} else if b.counts == nil {
				b.keys = append(b.keys, key)
			} else {
				b.counts[(key-b.low)>>b.shift]++
				b.least, b.most = min(b.least, key), max(b.most, key)
			}
		}
	}
}

// narrow ends a pass, and reports whether another is needed.
func (q *quartileSearch) narrow() bool {
	searched := q.buckets
	q.buckets = nil
	for _, b := range searched {
		slices.Sort(b.keys)
		for _, rank := range b.ranks {
			switch {
			case b.counts == nil:
				q.found[rank] = valueOf(b.keys[rank-b.before])
			case b.least == b.most:
				q.found[rank] = valueOf(b.least)
			default:
				q.follow(b, rank)
			}
		}
	}
	return q.buckets != nil
}

// follow opens the part of a bucket that holds a rank.
func (q *quartileSearch) follow(b *bucket, rank int64) {
	part, before := 0, b.before
	for ; before+b.counts[part] <= rank; part++ {
		before += b.counts[part]
	}
	low := b.low + uint64(part)<<b.shift
	if last := len(q.buckets) - 1; last >= 0 && q.buckets[last].low == low {
		q.buckets[last].ranks = append(q.buckets[last].ranks, rank)
		return
	}
	q.open(&bucket{low: low, high: low + min(1<<b.shift-1, b.high-low), before: before, count: b.counts[part], ranks: []int64{rank}})
}

func (q *quartileSearch) scaling() Scaling {
	return robustScaling(q.count, func(rank int64) float64 { return q.found[rank] })
}
