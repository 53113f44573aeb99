package trace

import (
	"context"
	"math"
	"sort"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// block summarises consecutive steps of one lane.
type block struct {
	first, last int64   // the places of its steps
	min, max    float64 // min > max if it has no value
	// Whether any of it is observed, and any missing.
	observed, missing bool
}

func emptyBlock(place int64) block {
	return block{first: place, last: place, min: math.Inf(1), max: math.Inf(-1)}
}

// join adds the steps that follow. If they are more than longest away, the time between is missing.
func (b *block) join(next *block, longest int64) {
	b.observed = b.observed || next.observed
	b.missing = b.missing || next.missing || next.first-b.last > longest
	if b.last = next.last; next.min < b.min {
		b.min = next.min
	}
	if next.max > b.max {
		b.max = next.max
	}
}

const (
	// A block of one level joins 1<<levelBits of the level below.
	levels, levelBits = 4, 3
	// segmentBlocks is how many blocks are summarised at once. A cancelled request loses at most this much work.
	segmentBlocks = 4096
)

// segment holds blocks by level. The lanes of one block lie side by side.
type segment [levels][]block

// block returns block b of a level, for each lane.
func (r *Reducer) block(ctx context.Context, level int, b int64) ([]block, error) {
	n, segmentSteps := r.signal.Values.Len(), segmentBlocks*r.blockSteps
	if r.segments == nil {
		r.segments = make([]*segment, (n-1)/segmentSteps+1)
	}
	each := int64(segmentBlocks) >> (levelBits * level)
	s := b / each
	if r.segments[s] == nil {
		blocks, err := r.summarize(ctx, s*segmentSteps, min((s+1)*segmentSteps, n))
		if err != nil {
			return nil, err
		}
		r.segments[s] = r.segmentOf(blocks)
	}
	return r.segments[s][level][int(b%each)*r.lanes:][:r.lanes], nil
}

func (r *Reducer) segmentOf(finest []block) *segment {
	s := &segment{finest}
	for level := 1; level < levels; level++ {
		for i := range s[level-1] {
			if finer, lane := &s[level-1][i], i%r.lanes; i/r.lanes%(1<<levelBits) == 0 {
				s[level] = append(s[level], *finer)
			} else {
				s[level][len(s[level])-r.lanes+lane].join(finer, r.longest)
			}
		}
	}
	return s
}

func (r *Reducer) summarize(ctx context.Context, start, end int64) ([]block, error) {
	blocks, lanes := make([]block, 0, int((end-start-1)/r.blockSteps+1)*r.lanes), make([]block, r.lanes)
	err := r.eachPiece(ctx, start, end, func(p *piece) {
		for i := 0; i < p.len; {
			within := (p.start + int64(i)) % r.blockSteps
			j := min(i+int(r.blockSteps-within), p.len)
			if p.summarize(lanes, i, j); within == 0 {
				blocks = append(blocks, lanes...)
			} else {
				for lane := range lanes {
					blocks[len(blocks)-r.lanes+lane].join(&lanes[lane], r.longest)
				}
			}
			i = j
		}
	})
	return blocks, err
}

// eachStep reads steps, and summarises those that share a column.
func (r *Reducer) eachStep(ctx context.Context, start, end, columnWidth int64, use func(lanes []block)) error {
	if start >= end {
		return nil
	}
	lanes := make([]block, r.lanes)
	return r.eachPiece(ctx, start, end, func(p *piece) {
		for i := 0; i < p.len; {
			j := p.firstFrom(i+1, (p.place(i)/columnWidth+1)*columnWidth)
			p.summarize(lanes, i, j)
			use(lanes)
			i = j
		}
	})
}

// piece is the steps of one read.
type piece struct {
	*Reducer
	start int64
	len   int
	// The elements are in one of these.
	float32s []float32
	float64s []float64
	valid    []bool
	times    []int64 // of an irregular axis
}

func (r *Reducer) eachPiece(ctx context.Context, start, end int64, use func(*piece)) error {
	for most := int64(max(readElements/r.elements, 1)); start < end; start += most {
		if err := ctx.Err(); err != nil {
			return err
		}
		rows, err := r.signal.Values.Read(ctx, start, min(start+most, end))
		if err != nil {
			return err
		}
		p := &piece{Reducer: r, start: start, len: rows.Len(), valid: rows.Validity()}
		if r.signal.Axis.Kind == timef.AxisIrregular {
			if p.times, err = r.signal.Axis.Times(ctx, start, start+int64(p.len)); err != nil {
				return err
			}
		}
		switch data := rows.Data().(type) {
		case []float32:
			p.float32s = data
		case []string:
			p.float64s = make([]float64, len(data))
			for i, text := range data {
				p.float64s[i] = r.codes[text]
			}
		default:
			if rows, err = rows.Cast(tensor.Float64); err != nil {
				return err
			}
			p.float64s = tensor.Data[float64](rows)
		}
		use(p)
	}
	return nil
}

func (p *piece) place(i int) int64 {
	switch p.signal.Axis.Kind {
	case timef.AxisIrregular:
		return p.times[i]
	case timef.AxisRegular:
		return p.signal.Axis.TimeOf(p.start + int64(i))
	}
	return p.start + int64(i)
}

// firstFrom returns the first step from i on that is at or after a place, or the piece's length.
func (p *piece) firstFrom(i int, place int64) int {
	switch p.signal.Axis.Kind {
	case timef.AxisIrregular:
		return i + sort.Search(p.len-i, func(k int) bool { return p.times[i+k] >= place })
	case timef.AxisRegular:
		place = p.signal.Axis.StepAt(place)
	}
	return int(min(max(place-p.start, int64(i)), int64(p.len)))
}

// summarize fills a block for each lane from steps [i, j).
func (p *piece) summarize(lanes []block, i, j int) {
	shared := emptyBlock(p.place(i))
	shared.last = p.place(j - 1)
	for k := i + 1; p.times != nil && k < j; k++ {
		shared.missing = shared.missing || p.times[k]-p.times[k-1] > p.longest
	}
	for lane := range lanes {
		if lanes[lane] = shared; p.float32s != nil {
			scan(&lanes[lane], p, p.float32s, lane, i, j)
		} else {
			scan(&lanes[lane], p, p.float64s, lane, i, j)
		}
	}
}

// scan counts what is not finite as missing, since it has no place on an axis.
func scan[T float32 | float64](b *block, p *piece, data []T, lane, i, j int) {
	low, high, each := T(math.Inf(1)), T(math.Inf(-1)), p.elements/p.lanes
	if p.elements == 1 && p.valid == nil {
		// Any NaN or infinity makes this NaN, and sends the block the slow way.
		var check T
		for _, value := range data[i:j] {
			if check += value * 0; value < low {
				low = value
			}
			if value > high {
				high = value
			}
		}
		if check == 0 {
			b.min, b.max, b.observed = float64(low), float64(high), true
			return
		}
		low, high = T(math.Inf(1)), T(math.Inf(-1))
	}
	for step := i; step < j; step++ {
		isNull := p.valid != nil && !p.valid[step]
		for _, value := range data[step*p.elements+lane*each:][:each] {
			isFinite := value*0 == 0
			b.observed, b.missing = b.observed || isFinite && !isNull, b.missing || !isFinite || isNull
			if isFinite && (!isNull || p.keepNull) {
				low, high = min(low, value), max(high, value)
			}
		}
	}
	b.min, b.max = float64(low), float64(high)
}
