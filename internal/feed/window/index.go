package window

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/feed/resample"
)

// Index finds the examples of a split by number. It holds runs of windows that are a stride apart, so its size follows
// the records and the places where windows were dropped, and never the number of windows.
type Index struct {
	// Dropped counts, by reason, what gave no example.
	Dropped map[string]int64

	windows *Windows
	runs    []Example // the first window of each
	ends    Ends      // of the runs

	// Under window.per_record, examples are drawn from pools of windows.
	pools    []pool
	poolEnds Ends
}

// pool is the windows of one piece.
type pool struct {
	first, count int64
	name         [3]int32 // record position, task and split, which key the draws
}

// Ends numbers the things in some parts that are laid end to end, by the count up to the end of each. No part is empty.
type Ends []int64

// Total returns the number of things.
func (e Ends) Total() int64 {
	if len(e) == 0 {
		return 0
	}
	return e[len(e)-1]
}

// With returns the ends with one more part.
func (e Ends) With(count int64) Ends { return append(e, e.Total()+count) }

func (e Ends) count(part int) int64 { return e[part] - e[:part].Total() }

// Locate returns the part that holds the nth thing, and the thing's place in it.
func (e Ends) Locate(n int64) (part int, within int64) {
	// Parts are often equally long, and a search of many would miss the processor's cache at each step.
	if part = int(min(n/e[0], int64(len(e)-1))); n >= e[part] || n < e[:part].Total() {
		part, _ = slices.BinarySearch(e, n+1)
	}
	return part, n - e[:part].Total()
}

// Len returns the number of examples.
func (x *Index) Len() int64 {
	if x.pools != nil {
		return x.poolEnds.Total()
	}
	return x.ends.Total()
}

func (x *Index) addRun(first Example, count int64) {
	if last := len(x.runs) - 1; last >= 0 {
		next := x.runs[last]
		if next.Anchor += x.ends.count(last) * x.windows.strideOf(next.Record).steps; next == first {
			x.ends[last] += count
			return
		}
	}
	x.runs, x.ends = append(x.runs, first), x.ends.With(count)
}

func (x *Index) drop(reason string, count int64) {
	if count > 0 {
		if x.Dropped == nil {
			x.Dropped = map[string]int64{}
		}
		x.Dropped[reason] += count
	}
}

func (x *Index) extend(more *Index) {
	for i, p := range more.pools {
		p.first += x.ends.Total()
		x.pools, x.poolEnds = append(x.pools, p), x.poolEnds.With(more.poolEnds.count(i))
	}
	for i, first := range more.runs {
		x.runs, x.ends = append(x.runs, first), x.ends.With(more.ends.count(i))
	}
	for reason, count := range more.Dropped {
		x.drop(reason, count)
	}
}

// At returns an example. Seed and epoch matter only if windows are drawn.
func (x *Index) At(row int64, seed uint64, epoch int64) Example {
	window := row
	if x.pools != nil {
		i, nth := x.poolEnds.Locate(row)
		window = x.pools[i].draw(nth, x.poolEnds.count(i), seed, epoch)
	}
	run, within := x.ends.Locate(window)
	e, w := x.runs[run], x.windows
	e.Anchor += within * w.strideOf(e.Record).steps
	if w.least > 0 {
		const sizeStream = -2
		e.Drawn = int32(w.least + below(max(w.Cut(&e, 0).Len()-w.least, 0)+1, seed, epoch, sizeStream, row, int64(e.Split)))
	}
	return e
}

// Runs yields the examples of the first epoch at seed 0 in order, as the first of some that are a stride apart and their
// number.
func (x *Index) Runs() iter.Seq2[Example, int64] {
	return func(yield func(Example, int64) bool) {
		for row := int64(0); x.windows.AreDrawn() && row < x.Len(); row++ {
			if !yield(x.At(row, 0, 0), 1) {
				return
			}
		}
		for i := 0; !x.windows.AreDrawn() && i < len(x.runs); i++ {
			if !yield(x.runs[i], x.ends.count(i)) {
				return
			}
		}
	}
}

// Stride returns the steps between the examples of a run.
func (x *Index) Stride(e *Example) int64 { return max(x.windows.strideOf(e.Record).steps, 1) }

// below returns a number from 0 to n-1 that four words and a seed decide.
func below(n int64, seed uint64, words ...int64) int64 {
	var key [32]byte
	for i, word := range words {
		binary.LittleEndian.PutUint64(key[8*i:], uint64(word))
	}
	return int64(xxh3.HashSeed(key[:], seed) % uint64(n))
}

// draw returns the nth of k windows. It divides the pool into k stretches of nearly equal length and picks one
// window of each, so that the draws are distinct and in order without being stored. The longer stretches move from
// epoch to epoch, which gives every window nearly the same chance.
func (p *pool) draw(nth, k int64, seed uint64, epoch int64) int64 {
	const phaseStream = -1
	piece, split := int64(p.name[0])<<32|int64(uint32(p.name[1])), int64(p.name[2])
	phase := below(k, seed, epoch, phaseStream, piece, split)
	edge := func(stretch int64) int64 {
		whole, rest := resample.MulDiv(stretch, p.count, k)
		return whole + (rest+phase)/k
	}
	from := edge(nth)
	return p.first + from + below(edge(nth+1)-from, seed, epoch, nth, piece, split)
}
