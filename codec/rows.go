package codec

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
)

// errStopped unwinds a reader whose consumer has left its loop.
var errStopped = errors.New("the consumer stopped")

// produce makes a sequence of a function that emits its items, and that returns as soon as emit fails.
func produce[T any](read func(emit func(item T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := read(func(item T) error {
			if !yield(item, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			var none T
			yield(none, err)
		}
	}
}

// consume passes each row to write, and names the row in write's error.
func consume(rows Rows, write func(row any) error) error {
	n := 0
	for row, err := range rows {
		if err != nil {
			return err
		}
		if err := write(row); err != nil {
			return inRow(n, err)
		}
		n++
	}
	return nil
}

func rowsOf(list []any) Rows {
	return func(yield func(any, error) bool) {
		for _, row := range list {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func collect(rows Rows) (any, error) {
	list := []any{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		list = push(list, row)
	}
	return list, nil
}

// push is append that doubles: append grows long slices by a quarter, and so copies them five times over.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, max(len(list), 4))
	}
	return append(list, item)
}

func listOfRows(value any) ([]any, error) {
	list, ok, err := asList(value)
	if err == nil && !ok {
		err = unsupported("the format holds a list of rows, not %s", describe(value))
	}
	return list, err
}

// marshalRows is Marshal for a format of rows.
func marshalRows(c Codec, value any) ([]byte, error) {
	list, err := listOfRows(value)
	if err != nil {
		return nil, err
	}
	return gather(func(w io.Writer) error { return c.WriteRows(w, rowsOf(list)) })
}

// readWhole is ReadRows for a format that is decoded in one piece.
func readWhole(c Codec, r io.Reader, limit int64) Rows {
	return produce(func(emit func(any) error) error {
		data, err := readAll(r, limit)
		if err != nil {
			return err
		}
		value, err := c.Unmarshal(data)
		if err != nil {
			return err
		}
		list, ok := value.([]any)
		if !ok {
			return unsupported("the input holds %s, not a list of rows", describe(value))
		}
		for _, row := range list {
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	})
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

// unmarshalRows is Unmarshal for a format of rows.
func unmarshalRows(c Codec, data []byte) (any, error) {
	return collect(c.ReadRows(bytes.NewReader(data)))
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
