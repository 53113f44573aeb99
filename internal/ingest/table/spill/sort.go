package spill

import (
	"context"
	"fmt"
	"math/bits"
	"os"
)

// Sort returns a store with the rows of s in the order of the key columns, which are read as int64. Equal rows
// keep their order. It discards s.
//
// Runs that fit in memory are sorted and written row by row to a scratch file, and then merged in one pass.
func (s *Store) Sort(ctx context.Context, keys ...int) (*Store, error) {
	runRows := max(s.chunkRows, 6*chunkCells/(s.width+3))
	sorter := runSorter{store: s, keys: keys}
	var runs []*run
	var file *os.File
	for start := int64(0); start < s.Len(); start += int64(runRows) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		cells, err := sorter.sorted(start, int(min(int64(runRows), s.Len()-start)))
		if err != nil {
			return nil, err
		}
		if s.Len() <= int64(runRows) {
			runs = append(runs, &run{rest: cells})
			break
		}
		if file == nil {
			if file, err = s.scratch(); err != nil {
				return nil, err
			}
		}
		if _, err := file.Write(bytesOf(cells)); err != nil {
			return nil, fmt.Errorf("writing scratch space: %w", err)
		}
		first := start * int64(s.width)
		runs = append(runs, &run{index: len(runs), file: file, next: first, end: first + int64(len(cells))})
	}
	if err := s.Discard(); err != nil {
		return nil, err
	}
	sorted := New(s.width, s.scratch)
	if err := merge(ctx, runs, keys, sorted); err != nil || file == nil {
		return sorted, err
	}
	return sorted, file.Truncate(0)
}

// runSorter sorts one run after another in the same memory.
type runSorter struct {
	store *Store
	keys  []int

	column, cells []uint64
	order, spare  []uint32
}

// sorted returns n rows from start, sorted and one after another.
func (r *runSorter) sorted(start int64, n int) ([]uint64, error) {
	width := r.store.width
	if r.cells == nil {
		r.column, r.cells, r.order, r.spare = make([]uint64, n), make([]uint64, n*width), make([]uint32, n), make([]uint32, n)
	}
	r.column, r.cells, r.order, r.spare = r.column[:n], r.cells[:n*width], r.order[:n], r.spare[:n]
	for i := range r.order {
		r.order[i] = uint32(i)
	}
	for k := len(r.keys) - 1; k >= 0; k-- {
		if err := r.store.Read(r.keys[k], start, r.column); err != nil {
			return nil, err
		}
		r.radixSort(View[int64](r.column))
	}
	for c := range width {
		if err := r.store.Read(c, start, r.column); err != nil {
			return nil, err
		}
		for i, row := range r.order {
			r.cells[i*width+c] = r.column[row]
		}
	}
	return r.cells, nil
}

// radixSort stably sorts the order by keys, over only the bits in which they differ.
func (r *runSorter) radixSort(keys []int64) {
	const digitBits = 11
	low, inOrder := keys[r.order[0]], true
	for i := 1; i < len(r.order) && inOrder; i++ {
		inOrder = keys[r.order[i-1]] <= keys[r.order[i]]
	}
	if inOrder {
		return
	}
	var differing uint64
	for _, key := range keys {
		low = min(low, key)
	}
	for _, key := range keys {
		differing |= uint64(key - low)
	}
	for shift := bits.TrailingZeros64(differing); shift < bits.Len64(differing); shift += digitBits {
		var starts [1 << digitBits]uint32
		for _, key := range keys {
			starts[uint64(key-low)>>shift%(1<<digitBits)]++
		}
		var sum uint32
		for digit, count := range starts {
			starts[digit], sum = sum, sum+count
		}
		for _, row := range r.order {
			digit := uint64(keys[row]-low) >> shift % (1 << digitBits)
			r.spare[starts[digit]] = row
			starts[digit]++
		}
		r.order, r.spare = r.spare, r.order
	}
}

// run is a cursor over sorted rows.
type run struct {
	index        int
	buffer, rest []uint64
	file         *os.File
	next, end    int64 // cells of file that are still to be read
}

// refill reads on if no row is left. After it, an empty rest means that the run is over.
func (r *run) refill(cells int) error {
	if len(r.rest) > 0 || r.next == r.end {
		return nil
	}
	if r.buffer == nil {
		r.buffer = make([]uint64, cells)
	}
	r.rest = r.buffer[:min(int64(cells), r.end-r.next)]
	if _, err := r.file.ReadAt(bytesOf(r.rest), 8*r.next); err != nil {
		return fmt.Errorf("reading scratch space: %w", err)
	}
	r.next += int64(len(r.rest))
	return nil
}

// runHeap keeps the run with the least row first.
type runHeap struct {
	runs []*run
	keys []int
}

func (h *runHeap) less(a, b *run) bool {
	for _, key := range h.keys {
		if x, y := int64(a.rest[key]), int64(b.rest[key]); x != y {
			return x < y
		}
	}
	return a.index < b.index
}

func (h *runHeap) sink(i int) {
	for child := 2*i + 1; child < len(h.runs); i, child = child, 2*child+1 {
		if child+1 < len(h.runs) && h.less(h.runs[child+1], h.runs[child]) {
			child++
		}
		if !h.less(h.runs[child], h.runs[i]) {
			return
		}
		h.runs[i], h.runs[child] = h.runs[child], h.runs[i]
	}
}

func merge(ctx context.Context, runs []*run, keys []int, out *Store) error {
	bufferCells := max(1, 4*chunkCells/out.width/max(1, len(runs))) * out.width
	for _, r := range runs {
		if err := r.refill(bufferCells); err != nil {
			return err
		}
	}
	heap := runHeap{runs, keys}
	for i := len(runs) / 2; i >= 0; i-- {
		heap.sink(i)
	}
	for len(heap.runs) > 0 {
		if out.rows == out.chunkRows {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := out.flush(); err != nil {
				return err
			}
		}
		out.reserve(out.rows + 1)
		least := heap.runs[0]
		for c, cell := range least.rest[:out.width] {
			out.held[c*out.stride+out.rows] = cell
		}
		out.rows, least.rest = out.rows+1, least.rest[out.width:]
		if err := least.refill(bufferCells); err != nil {
			return err
		}
		if last := len(heap.runs) - 1; len(least.rest) == 0 {
			heap.runs[0], heap.runs = heap.runs[last], heap.runs[:last]
		}
		heap.sink(0)
	}
	return nil
}
