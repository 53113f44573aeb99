package codec

import (
	"bytes"
	"io"
	"slices"
)

// push is append that doubles: append grows long slices by a quarter, and so copies them five times over.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, max(len(list), 4))
	}
	return append(list, item)
}

// pieces is a writer that copies what it is given once, where a growing buffer would copy it again and again.
type pieces [][]byte

func (p *pieces) Write(data []byte) (int, error) {
	if n := len(*p); n > 0 && len((*p)[n-1])+len(data) <= flushBytes {
		(*p)[n-1] = append((*p)[n-1], data...)
	} else {
		*p = append(*p, bytes.Clone(data))
	}
	return len(data), nil
}

// gather returns all that write writes.
func gather(write func(w io.Writer) error) ([]byte, error) {
	var out pieces
	if err := write(&out); err != nil {
		return nil, err
	}
	return bytes.Join(out, nil), nil
}

// readAll reads r to its end, and holds at most a byte more than limit before it refuses.
func readAll(r io.Reader, limit int64) ([]byte, error) {
	return gather(func(w io.Writer) error {
		n, err := io.CopyBuffer(w, io.LimitReader(r, min(limit, 1<<62)+1), make([]byte, flushBytes))
		if n > limit {
			return tooLarge("the input holds", limit)
		}
		return err
	})
}

// slab hands out short slices from larger allocations, since decoding is mostly allocation.
type slab[T any] struct {
	free []T
	size int
}

func (s *slab[T]) take(n int) []T {
	const largest = 1024
	if n == 0 || n > largest/4 {
		return make([]T, n)
	}
	if n > len(s.free) {
		s.size = min(largest, max(2*s.size, n))
		s.free = make([]T, s.size)
	}
	out := s.free[:n:n]
	s.free = s.free[n:]
	return out
}

func (s *slab[T]) clone(items []T) []T {
	out := s.take(len(items))
	copy(out, items)
	return out
}

// output is a buffer that encoders append to directly. Without a writer it keeps everything.
type output struct {
	w   io.Writer
	out []byte
}

func (o *output) flushIfFull() error {
	if len(o.out) < flushBytes || o.w == nil {
		return nil
	}
	return o.flush()
}

// expect makes room for all items of a long list after the first few, which spares most copies of a kept buffer.
func (o *output) expect(done, total int) {
	const sample, most = 1024, 256 << 20
	if done == sample && o.w == nil {
		o.out = slices.Grow(o.out, min(len(o.out)/sample*(total-done)*9/8, most))
	}
}

func (o *output) flush() error {
	_, err := o.w.Write(o.out)
	o.out = o.out[:0]
	return err
}
