// Package trace reduces a signal to what a screen can show: the least and the greatest value in each column.
//
// Steps are summarised once, in blocks of several sizes, so that a wide view reads no values and a narrow one reads few.
package trace

import (
	"context"
	"math"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// MaxComponents is the most elements that a step may have for each to get a lane. Beyond it they share one.
const MaxComponents = 64

// Trace is one lane of a signal, with an entry for each column that holds a step or a gap.
type Trace struct {
	// X is the place of the column's first step: its time, or on an ordinal axis its number.
	X []int64
	// Min and Max are NaN where the column has no value.
	Min, Max []float64
	// Missing is 1 where all steps are missing or time has a gap, 0.5 where part of the column is so, and else 0.
	Missing []float64
}

// Options tune a [Reducer].
type Options struct {
	// KeepNull draws the values of null steps, which are still marked as missing. An example's filling is such.
	KeepNull bool
	// MaxBlocks bounds the summary of each lane. The default is 262,144.
	MaxBlocks int64
}

// Reducer reduces one signal. It is safe for concurrent use.
type Reducer struct {
	signal   *timef.Signal
	keepNull bool
	// A step has so many elements, in so many lanes.
	elements, lanes int
	codes           map[string]float64 // of an enum
	blockSteps      int64

	turn     chan struct{} // a lock that a cancelled request stops waiting for
	segments []*segment    // each nil until first needed
	// longest is the most time between two steps that is no gap, or 0 until it is known.
	longest int64
}

const (
	minBlockSteps = 64
	// readElements bounds one read, as far as whole steps allow.
	readElements = 1 << 18
)

// New reads nothing yet.
func New(signal *timef.Signal, opts Options) *Reducer {
	r := &Reducer{signal: signal, keepNull: opts.KeepNull, elements: 1, blockSteps: minBlockSteps, turn: make(chan struct{}, 1)}
	for _, length := range signal.Spec.Shape {
		r.elements *= length
	}
	if r.lanes = r.elements; r.elements > MaxComponents || signal.Spec.DType == timef.String {
		r.lanes = 1
	}
	if signal.Spec.DType == timef.Enum {
		r.codes = map[string]float64{}
		for code, category := range signal.Spec.Categories {
			r.codes[category] = float64(code)
		}
	}
	if opts.MaxBlocks <= 0 {
		opts.MaxBlocks = 1 << 18
	}
	for signal.Values.Len()/r.blockSteps > opts.MaxBlocks {
		r.blockSteps *= 2
	}
	if signal.Axis.Kind != timef.AxisIrregular || signal.Axis.CalendarStep != "" {
		r.longest = math.MaxInt64
	}
	return r
}

// Lanes returns the number of traces that Reduce gives.
func (r *Reducer) Lanes() int { return r.lanes }

// lock waits for the reducer's turn, and makes sure that r.longest is known.
func (r *Reducer) lock(ctx context.Context) (err error) {
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.longest == 0 {
		r.longest, err = r.longestInterval(ctx)
	}
	if err != nil {
		r.unlock()
	}
	return err
}

func (r *Reducer) unlock() { <-r.turn }

// Reduce divides the places [from, to) into about width columns. It adds a step on either side, so that lines reach
// the edges. A value is at most one column away from its place. An enum gives the index of its category, and text 0.
func (r *Reducer) Reduce(ctx context.Context, from, to int64, width int) ([]Trace, error) {
	if err := r.lock(ctx); err != nil {
		return nil, err
	}
	defer r.unlock()
	start, end, err := r.Steps(ctx, from, to)
	if err != nil {
		return nil, err
	}
	c := newColumns(r.lanes, (to-from-1)/int64(width)+1, r.longest)
	next := max(start-1, 0) // Steps from here on have not been added yet.
	// add takes the blocks of a level that start in [first, last). In place of one that is wider than a column, as it
	// may be on an irregular axis, it takes its parts.
	var add func(level int, first, last int64) error
	add = func(level int, first, last int64) error {
		steps := r.blockSteps << (levelBits * level)
		for b := (first + steps - 1) / steps; b*steps < last; b++ {
			lanes, err := r.block(ctx, level, b)
			switch {
			case err != nil:
			case lanes[0].last-lanes[0].first <= c.width:
				err = r.eachStep(ctx, next, b*steps, c.width, c.add)
				c.add(lanes)
				next = (b + 1) * steps
			case level > 0:
				err = add(level-1, b*steps, min((b+1)*steps, last))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	// The coarsest level that fills the columns is used, and finer ones lead up to its first block. A narrow view is
	// read as it is, and does not wait for a summary.
	for level, first := 0, start; level < levels && end-start >= (r.blockSteps<<(levelBits*level))*int64(width); level++ {
		last, coarser := end, r.blockSteps<<(levelBits*(level+1))
		if level+1 < levels && end-start >= coarser*int64(width) {
			last = (first + coarser - 1) / coarser * coarser
		}
		if err := add(level, first, last); err != nil {
			return nil, err
		}
		first = last
	}
	if err := r.eachStep(ctx, next, min(end+1, r.signal.Values.Len()), c.width, c.add); err != nil {
		return nil, err
	}
	return c.finish(), nil
}

// Steps returns the steps whose places are in [from, to).
func (r *Reducer) Steps(ctx context.Context, from, to int64) (start, end int64, err error) {
	if n := r.signal.Values.Len(); r.signal.Axis.Kind == timef.AxisOrdinal {
		return min(max(from, 0), n), min(max(to, 0), n), nil
	}
	return r.signal.Steps(ctx, timef.Window{Start: from, End: to})
}

// longestInterval is 1.5 times the median interval, as in recipes. Of a long axis, it looks at a few stretches.
func (r *Reducer) longestInterval(ctx context.Context) (int64, error) {
	const stretches, stretchSteps = 8, 1 << 13
	var intervals []int64
	n := r.signal.Values.Len()
	for start := int64(0); start < n; start += max(stretchSteps, n/stretches) {
		times, err := r.signal.Axis.Times(ctx, start, min(start+stretchSteps+1, n))
		if err != nil {
			return 0, err
		}
		for i := 1; i < len(times); i++ {
			if times[i] > times[i-1] {
				intervals = append(intervals, times[i]-times[i-1])
			}
		}
	}
	if len(intervals) == 0 {
		return math.MaxInt64, nil
	}
	slices.Sort(intervals)
	median := min(intervals[(len(intervals)-1)/2], math.MaxInt64/2)
	return median + median/2, nil
}
