package extend

import (
	"context"
	"sort"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// absent stands for the row of a side that has none at a step.
const absent = -1

// run is n steps of the result, by their first row on each side.
type run struct{ stored, added, n int64 }

// alignment says where each step of the result comes from.
type alignment []run

func (a *alignment) add(stored, added, n int64) {
	follows := func(before, length, now int64) bool {
		return before == absent && now == absent || before != absent && now == before+length
	}
	if n <= 0 {
		return
	}
	if last := len(*a) - 1; last >= 0 {
		if before := &(*a)[last]; follows(before.stored, before.n, stored) && follows(before.added, before.n, added) {
			before.n += n
			return
		}
	}
	*a = append(*a, run{stored, added, n})
}

func (a alignment) steps() (n int64) {
	for _, r := range a {
		n += r.n
	}
	return n
}

// pieceSteps are read at a time.
const pieceSteps = 1 << 16

// cursor reads stamps that are asked for in rising order. It keeps the first error.
type cursor struct {
	stamps timef.Offsets
	start  int64
	piece  []int64
	err    error
}

func (c *cursor) at(ctx context.Context, row int64) int64 {
	if (row < c.start || row >= c.start+int64(len(c.piece))) && c.err == nil {
		c.start = row
		c.piece, c.err = c.stamps.Read(ctx, row, min(row+pieceSteps, c.stamps.Len()))
	}
	if c.err != nil {
		return 0
	}
	return c.piece[row-c.start]
}

func stampAt(ctx context.Context, stamps timef.Offsets, row int64) (int64, error) {
	times, err := stamps.Read(ctx, row, row+1)
	if err != nil {
		return 0, err
	}
	return times[0], nil
}

// alignByTime merges two sorted lists of stamps. Equal stamps pair in their order.
func alignByTime(ctx context.Context, stored, added timef.Offsets) (a alignment, err error) {
	old, fresh := &cursor{stamps: stored}, &cursor{stamps: added}
	first, n := fresh.at(ctx, 0), stored.Len()
	last, err := stampAt(ctx, stored, n-1)
	next := n
	if last >= first {
		next = int64(sort.Search(int(n), func(row int) bool {
			time, readErr := stampAt(ctx, stored, int64(row))
			if readErr != nil {
				err = readErr
			}
			return time >= first
		}))
	}
	a.add(0, absent, next)
	for row := int64(0); row < added.Len() && old.err == nil && fresh.err == nil; row++ {
		time, from := fresh.at(ctx, row), next
		for next < n && old.at(ctx, next) < time {
			next++
		}
		a.add(from, absent, next-from)
		if next < n && old.at(ctx, next) == time {
			a.add(next, row, 1)
			next++
		} else {
			a.add(absent, row, 1)
		}
	}
	a.add(next, absent, n-next)
	for _, readErr := range []error{old.err, fresh.err} {
		if readErr != nil {
			err = readErr
		}
	}
	return a, err
}

// axisStamps are the times of a stored signal, in its frame.
type axisStamps struct {
	axis    *timef.Axis
	n, zero int64
}

func (s axisStamps) Len() int64 { return s.n }

func (s axisStamps) Read(ctx context.Context, start, end int64) ([]int64, error) {
	offsets, err := s.axis.Times(ctx, start, end)
	times := make([]int64, len(offsets))
	for i, offset := range offsets {
		times[i] = s.zero + offset
	}
	return times, err
}

// stampValues lets stamps be spliced as values are.
type stampValues struct{ timef.Offsets }

func (v stampValues) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	times, err := v.Offsets.Read(ctx, start, end)
	return tensor.New(times), err
}
