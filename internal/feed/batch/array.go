package batch

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/hugepage"
	"github.com/timeloom/timeloom/tensor"
)

// MaxValues bounds one array of a batch, so that a slip in a size is an error and not the end of the process.
const MaxValues = 1 << 31

// Array is the memory of one key of a batch.
type Array struct {
	// Width is the length of its axis of steps.
	Width int64
	// IsLent says that another process reads it, so it would only push our own data out of the processor's cache.
	IsLent bool
	// IsMarked says that a mask starts all true.
	IsMarked bool

	array  *tensor.Tensor // nil for a list
	data   any
	stride int // the cells of a row
}

// IsCold reports whether rows of n steps should be written past the processor's cache.
func (a *Array) IsCold(n int64) bool {
	const coldValues, longRow = 1 << 20, 1024
	return n >= longRow && a.array.Size() >= coldValues
}

// Allocator returns memory with any contents for n values and their mask, or nil to leave that to the heap.
type Allocator func(n int) ([]float32, []bool)

type allocatorKey struct{}

// WithAllocator returns a context under which a batch asks allocate, from any goroutine, for the memory of its arrays of
// steps. Such a batch must not be recycled.
func WithAllocator(ctx context.Context, allocate Allocator) context.Context {
	return context.WithValue(ctx, allocatorKey{}, allocate)
}

// AllocatorOf returns the allocator of a context, or nil.
func AllocatorOf(ctx context.Context) Allocator {
	allocate, _ := ctx.Value(allocatorKey{}).(Allocator)
	return allocate
}

// extent is the widths of a group's arrays in one batch, and whether any example leaves part of them empty.
type extent struct {
	context, future          int64
	isPadded, isFuturePadded bool
}

// shapeOf returns the shape of a key's array, and whether some of its cells are padding.
func shapeOf(k *Key, examples int, extents []extent) (shape []int, isPadded bool, err error) {
	shape, isPadded = append(make([]int, 0, 4), examples), true
	size := float64(examples)
	for _, axis := range k.Axes {
		length := int64(axis.Size)
		if x := &extents[k.Group]; axis.Name == Time {
			length, isPadded = x.context, x.isPadded
		} else if axis.Name == Future {
			length, isPadded = x.future, x.isFuturePadded
		}
		if axis.Per > 1 {
			length = (length + axis.Per - 1) / axis.Per
		}
		shape, size = append(shape, int(length)), size*float64(length)
	}
	if size > MaxValues {
		return nil, false, fmt.Errorf("%s of a batch would have the shape %v, which is more than %d values; use a window or a smaller batch",
			k.Name, shape, int64(MaxValues))
	}
	return shape, isPadded, nil
}

func sizeOf(shape []int) int {
	size := 1
	for _, length := range shape {
		size *= length
	}
	return size
}

// obtain gives the array in a slot its memory, with any contents, and its mask too if that comes with it. It reports
// whether the memory is fresh, and so holds zeros.
func (s *Schema) obtain(arrays []Array, slot int, shape []int, allocate Allocator) (isFresh bool) {
	k, a, n := &s.keys[slot], &arrays[slot], sizeOf(shape)
	if k.stepAxis() < 0 {
		a.array = tensor.Zeros(k.DType, shape...)
		return true
	}
	if allocate != nil && k.DType == tensor.Float32 {
		if values, mask := allocate(n); values != nil {
			a.array, a.IsLent = tensor.New(values, shape...), true
			if k.Mask != "" {
				arrays[s.slotOf(k.Mask)] = Array{array: tensor.New(mask, shape...), IsLent: true}
			}
			return false
		}
	}
	if old, _ := s.spares[slot].Get().(*tensor.Tensor); old != nil && old.Size() == n {
		a.array = old.Reshape(shape...)
		return false
	}
	a.array = tensor.Zeros(k.DType, shape...)
	hugepage.Ask(a.array.Bytes())
	return true
}

// allocate returns an array for each key, with its padding in place. Masks come last, since values may bring them.
func (s *Schema) allocate(examples int, extents []extent, allocate Allocator) ([]Array, error) {
	arrays := make([]Array, len(s.keys))
	for _, wantsMask := range [...]bool{false, true} {
		for slot := range s.keys {
			k, a := &s.keys[slot], &arrays[slot]
			isMask := k.DType == tensor.Bool && k.stepAxis() >= 0
			if isMask != wantsMask {
				continue
			}
			if k.DType == 0 {
				a.data, a.stride = make([]any, examples), 1
				continue
			}
			shape, isPadded, err := shapeOf(k, examples, extents)
			if err != nil {
				return nil, err
			}
			lend := allocate
			if s.swaps(k) {
				lend = nil // The array that is delivered is another.
			}
			isFresh := a.array == nil && s.obtain(arrays, slot, shape, lend)
			if len(k.Axes) > 0 && k.Axes[0].Name == Input {
				shape = shape[1:]
			}
			a.data, a.stride, a.Width = a.array.Data(), sizeOf(shape[1:]), int64(shape[len(shape)-1])
			if isPadded && (!isFresh || k.Padding != 0) {
				k.Pad(a.array)
			} else if !isPadded && isMask {
				a.IsMarked = true
				Mark(a.data.([]bool), a.IsLent || a.IsCold(a.Width))
			}
		}
	}
	return arrays, nil
}

var allObserved = slices.Repeat([]bool{true}, signal.BlockSteps)

// Mark sets a mask to true, past the processor's cache if it is cold.
func Mark(mask []bool, isCold bool) {
	for len(mask) > 0 {
		n := min(len(mask), len(allObserved))
		if isCold {
			kernel.StreamMask(mask[:n], allObserved[:n])
		} else {
			copy(mask, allObserved)
		}
		mask = mask[n:]
	}
}

// deliver returns the batch of some filled arrays.
func (s *Schema) deliver(arrays []Array, allocate Allocator) map[string]any {
	if s.ChannelsLast {
		swapped := make([]Array, len(arrays))
		for slot := range slices.Backward(s.keys) { // Values sort after their masks, which they may bring.
			if a := &arrays[slot]; s.swaps(&s.keys[slot]) {
				shape := slices.Clone(a.array.Shape())
				if slices.Reverse(shape[len(shape)-2:]); swapped[slot].array == nil {
					s.obtain(swapped, slot, shape, allocate)
				}
				transpose(swapped[slot].array, a.array, int(a.Width), shape[len(shape)-1])
				s.spares[slot].Put(a.array)
				a.array = swapped[slot].array
			}
		}
	}
	batch := make(map[string]any, len(arrays))
	for slot := range arrays {
		if batch[s.keys[slot].Name] = arrays[slot].data; arrays[slot].array != nil {
			batch[s.keys[slot].Name] = arrays[slot].array
		}
	}
	return batch
}

func transpose(dst, src *tensor.Tensor, steps, channels int) {
	switch data := src.Data().(type) {
	case []float32:
		transposeEach(tensor.Data[float32](dst), data, steps, channels)
	case []int64:
		transposeEach(tensor.Data[int64](dst), data, steps, channels)
	case []bool:
		transposeEach(tensor.Data[bool](dst), data, steps, channels)
	}
}

func transposeEach[T any](dst, src []T, steps, channels int) {
	for ; len(src) > 0; dst = dst[steps*channels:] {
		for channel := range channels {
			for step, value := range src[:steps] {
				dst[step*channels+channel] = value
			}
			src = src[steps:]
		}
	}
}

// Recycle takes back a batch that nothing refers to any more, and empties it. Later batches may reuse its memory.
func (s *Schema) Recycle(batch map[string]any) {
	for slot := range s.keys {
		k := &s.keys[slot]
		if array, _ := batch[k.Name].(*tensor.Tensor); array != nil && array.DType() == k.DType && k.stepAxis() >= 0 && array.Validity() == nil {
			s.spares[slot].Put(array)
		}
	}
	clear(batch)
}
