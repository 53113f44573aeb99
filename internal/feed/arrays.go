package feed

import (
	"context"
	"fmt"
	"sync"

	"github.com/timeloom/timeloom/internal/hugepage"
	"github.com/timeloom/timeloom/tensor"
)

// maxBatchValues bounds one array of a batch, so that a slip in a size is an error and not the end of the process.
const maxBatchValues = 1 << 31

// arrays are the values and the mask of a group's contexts, or of its futures.
type arrays struct {
	row
	times        []int64
	channels     int64
	width        int64
	channelsLast bool
	// isLent says that another process reads the arrays, so they would only push our own data out of the processor's cache.
	isLent bool
	// isMarked says that the mask starts all true.
	isMarked bool
}

// spares holds the memory of recycled batches: for each group, that of its contexts and that of its futures.
// Fresh memory must be cleared, is not in the processor's cache and brings on the collector, which together cost more
// than filling it from cached values.
type spares []struct{ context, future sync.Pool }

// Allocator returns memory with any contents for n values and their mask, or nil to leave that to the heap.
type Allocator func(n int) ([]float32, []bool)

type allocatorKey struct{}

// WithAllocator returns a context under which ReadBatch asks allocate, from any goroutine, for the memory of its
// arrays. Such a batch must not be recycled.
func WithAllocator(ctx context.Context, allocate Allocator) context.Context {
	return context.WithValue(ctx, allocatorKey{}, allocate)
}

// newArrays returns arrays of zeros, or if every step is going to be written, of anything.
func (f *form) newArrays(allocate Allocator, spare *sync.Pool, examples, channels int, width int64, isPadded bool) (arrays, error) {
	a := arrays{channels: int64(channels), width: width, channelsLast: f.channelsLast}
	if float64(examples)*float64(channels)*float64(width) > maxBatchValues {
		return a, fmt.Errorf("a batch of %d examples, %d channels and %d steps has more than %d values; "+
			"use a window or a smaller batch", examples, channels, width, int64(maxBatchValues))
	}
	n := examples * channels * int(width)
	if allocate != nil {
		a.values, a.mask = allocate(n)
		a.isLent = a.values != nil
	}
	if a.values == nil {
		if old, _ := spare.Get().(*row); old != nil && len(old.values) == n {
			a.row = *old
		}
	}
	if a.values == nil {
		a.values, a.mask = make([]float32, n), make([]bool, n)
		hugepage.Ask(a.values)
		hugepage.Ask(a.mask)
	} else if isPadded {
		clear(a.values)
		clear(a.mask)
	}
	if f.timestamps {
		a.times = make([]int64, int64(examples)*width)
	}
	return a, nil
}

// Recycle takes back a batch that nothing refers to any more, and empties it. Later batches may reuse its memory.
func (e *Examples) Recycle(batch map[string]any) {
	keep := func(spare *sync.Pool, valuesKey, maskKey string) {
		values, _ := batch[valuesKey].(*tensor.Tensor)
		mask, _ := batch[maskKey].(*tensor.Tensor)
		if values != nil && mask != nil && values.DType() == tensor.Float32 && mask.DType() == tensor.Bool && values.Size() == mask.Size() {
			spare.Put(&row{values: tensor.Data[float32](values), mask: tensor.Data[bool](mask)})
		}
	}
	for g, keys := range e.form.groups {
		keep(&e.form.spares[g].context, keys.values, keys.mask)
		keep(&e.form.spares[g].future, keys.futureValues, keys.futureMask)
	}
	clear(batch)
}

// rowAt returns n steps of one channel, from a step on, unless channels come last.
func (a *arrays) rowAt(example, channel, from, n int64) row {
	at := (example*a.channels+channel)*a.width + from
	return row{a.values[at : at+n], a.mask[at : at+n], a.isCold(n), a.isMarked}
}

// mark sets the whole mask at once if it bypasses the processor's cache, which is quicker than row by row.
func (a *arrays) mark() {
	if a.isMarked = a.isLent || a.isCold(a.width); a.isMarked {
		streamObserved(a.mask)
	}
}

// markRows sets the mask of so many channels from a row on.
func (a *arrays) markRows(row, channels int64) {
	if !a.isMarked {
		markObserved(a.mask[row*a.width:][:channels*a.width])
	}
}

// isCold reports whether rows of n steps should be written past the processor's cache.
func (a *arrays) isCold(n int64) bool {
	const coldValues, longRow = 1 << 20, 1024
	return len(a.values) >= coldValues && n >= longRow
}

// put copies a row that was made elsewhere.
func (a *arrays) put(example, channel, from int64, r row) {
	if !a.channelsLast {
		to := a.rowAt(example, channel, from, int64(len(r.values)))
		copy(to.values, r.values)
		copy(to.mask, r.mask)
		return
	}
	at := (example*a.width+from)*a.channels + channel
	for step, value := range r.values {
		a.values[at], a.mask[at] = value, r.mask[step]
		at += a.channels
	}
}

// stamp sets the times of n steps of an example from column on. They are those of a timeline from step on.
func (a *arrays) stamp(example, column int64, t *timeline, step, n int64) {
	for i := int64(0); a.times != nil && i < n; i++ {
		a.times[example*a.width+column+i] = t.timeOf(max(step+i, 0))
	}
}

func (a *arrays) addTo(batch map[string]any, examples int, values, mask, time string) {
	shape := []int{examples, int(a.channels), int(a.width)}
	if a.channelsLast {
		shape[1], shape[2] = shape[2], shape[1]
	}
	batch[values], batch[mask] = tensor.New(a.values, shape...), tensor.New(a.mask, shape...)
	if a.times != nil {
		batch[time] = tensor.New(a.times, examples, int(a.width))
	}
}
