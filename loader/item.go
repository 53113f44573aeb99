package loader

import (
	"errors"
	"fmt"
	"io"
	"math"
)

// unbounded stands for the length of an endless stream. It leaves room to add to it.
const unbounded = math.MaxInt64 / 4

// cursor is a place from which a lane can start: a source position, and an offset for each fan-out or pack that
// the records have been through. Cursors are immutable and share their offsets.
type cursor struct {
	position int64 // counted within the shard
	offsets  *offset
}

type offset struct {
	value    int64
	upstream *offset
}

// with returns the cursor of a stage that starts its input at c and skips so much of what it makes of it.
func (c cursor) with(skip int64) cursor { return cursor{c.position, &offset{skip, c.offsets}} }

// split undoes with.
func (c cursor) split() (upstream cursor, skip int64) {
	return cursor{c.position, c.offsets.upstream}, c.offsets.value
}

// item is a record, or the error that took its place, with what travels beside it.
type item struct {
	Element
	position, row int64  // of the last source record that went into it
	after         cursor // starting here gives the items that follow
	dropped       bool   // by a filter; it travels on to the end of the stateless run
}

// failure returns the item's error with its place.
func (it *item) failure() error {
	err := it.Err
	if errors.Is(err, io.EOF) {
		// A truncated file must not pass for the end of the stream.
		err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
	}
	return &PositionError{it.position, it.row, err}
}

// failed returns an item that carries err in place of this one.
func (it item) failed(err error) item {
	it.Value, it.Err = nil, err
	return it
}

// stream gives the next item, or io.EOF, or the error of a cancelled context. The failure of a source or an
// operation is an item, so that it keeps its place in the order.
type stream func() (item, error)

// flatten turns a stream of chunks into a stream of their members.
func flatten[T any](next func() ([]T, error)) func() (T, error) {
	var chunk []T
	return func() (first T, err error) {
		for len(chunk) == 0 {
			if chunk, err = next(); err != nil {
				return first, err
			}
		}
		first, chunk[0], chunk = chunk[0], first, chunk[1:]
		return first, nil
	}
}

// take returns up to n members of a stream, and an error only if there were none.
func take[T any](next func() (T, error), n int) ([]T, error) {
	chunk := make([]T, 0, min(n, largestPiece))
	for len(chunk) < n {
		member, err := next()
		if err == io.EOF && len(chunk) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		chunk = append(chunk, member)
	}
	return chunk, nil
}
