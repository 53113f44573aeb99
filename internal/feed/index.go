package feed

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/feed/resample"
)

// example is where one example comes from.
type example struct {
	record int32 // in plan.records
	task   int32 // in plan.tasks, or -1
	track  int32 // the only one, or -1 for all
	anchor int64 // see plan.windowsIn
	end    int64 // of its piece
}

// index finds examples by number. It holds runs of windows that are a stride apart, so its size follows the records
// and the places where windows were dropped, and never the number of windows.
type index struct {
	stride int64
	runs   []example // the first window of each
	ends   []int64   // the windows up to the end of each run

	// Under window.per_record, examples are drawn from pools of windows.
	pools    []pool
	poolEnds []int64

	dropped map[string]int64
}

// pool is the windows of one piece.
type pool struct {
	first, count int64
	name         [3]int32 // record position, task and split, which key the draws
}

// newIndex has room for a run from each of so many records.
func newIndex(stride int64, records int) *index {
	return &index{stride: stride, runs: make([]example, 0, records), ends: make([]int64, 0, records)}
}

func lastOf(ends []int64) int64 {
	if len(ends) == 0 {
		return 0
	}
	return ends[len(ends)-1]
}

func (x *index) windows() int64 { return lastOf(x.ends) }

func (x *index) len() int64 {
	if x.pools != nil {
		return lastOf(x.poolEnds)
	}
	return x.windows()
}

func (x *index) addRun(first example, count int64) {
	if count > 0 {
		x.runs, x.ends = append(x.runs, first), append(x.ends, x.windows()+count)
	}
}

func (x *index) addPool(p pool, drawn int64) {
	x.pools, x.poolEnds = append(x.pools, p), append(x.poolEnds, lastOf(x.poolEnds)+drawn)
}

func (x *index) drop(reason string, count int64) {
	if count > 0 {
		if x.dropped == nil {
			x.dropped = map[string]int64{}
		}
		x.dropped[reason] += count
	}
}

func (x *index) extend(more *index) {
	for i, p := range more.pools {
		p.first += x.windows()
		x.addPool(p, more.poolEnds[i]-lastOf(more.poolEnds[:i]))
	}
	for i, run := range more.runs {
		x.addRun(run, more.ends[i]-lastOf(more.ends[:i]))
	}
	for reason, count := range more.dropped {
		x.drop(reason, count)
	}
}

// locate returns the part that holds the nth thing, given where each part ends, and the thing's place in it.
func locate(ends []int64, n int64) (part int, within int64) {
	if lastOf(ends) == int64(len(ends)) {
		return int(n), 0
	}
	part, _ = slices.BinarySearch(ends, n+1)
	return part, n - lastOf(ends[:part])
}

// at returns an example. Seed and epoch matter only under window.per_record.
func (x *index) at(row int64, seed uint64, epoch int64) example {
	if x.pools != nil {
		i, nth := locate(x.poolEnds, row)
		row = x.pools[i].draw(nth, x.poolEnds[i]-lastOf(x.poolEnds[:i]), seed, epoch)
	}
	run, within := locate(x.ends, row)
	e := x.runs[run]
	e.anchor += within * x.stride
	return e
}

// draw returns the nth of k windows. It divides the pool into k stretches of nearly equal length and picks one
// window of each, so that the draws are distinct and in order without being stored. The longer stretches move from
// epoch to epoch, which gives every window nearly the same chance.
func (p *pool) draw(nth, k int64, seed uint64, epoch int64) int64 {
	below := func(stream, n int64) int64 {
		var key [32]byte
		for i, word := range [...]int64{epoch, stream, int64(p.name[0])<<32 | int64(uint32(p.name[1])), int64(p.name[2])} {
			binary.LittleEndian.PutUint64(key[8*i:], uint64(word))
		}
		return int64(xxh3.HashSeed(key[:], seed) % uint64(n))
	}
	phase := below(-1, k)
	edge := func(stretch int64) int64 {
		whole, rest := resample.MulDiv(stretch, p.count, k)
		return whole + (rest+phase)/k
	}
	from := edge(nth)
	return p.first + from + below(nth, edge(nth+1)-from)
}
