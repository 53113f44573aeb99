package signal

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/values/block"
)

const (
	// inputSteps bounds the inputs of one call of an Op, however much faster they are than its outputs.
	inputSteps = 1 << 16
	// maxRemembered bounds the values that a reader keeps for the other channels of an example.
	maxRemembered = 32 << 20
)

// evaluator holds what a reader needs to work through a graph of Ops.
type evaluator struct {
	// calls has the inputs of the Op at each depth of the graph, of which depth are in use.
	calls []*rows
	depth int

	remembered map[grainKey]*grain
	size       int // of those, in values
	spare      []*grain

	lastSettled struct {
		node         *node
		limit, steps int64
	}
}

// rows are equally long, and share one buffer.
type rows struct {
	buffer []float64
	each   [][]float64
}

func (r *rows) resize(count int, n int64) [][]float64 {
	buffer := Sized(&r.buffer, int64(count)*n)
	r.each = r.each[:0]
	for i := range int64(count) {
		r.each = append(r.each, buffer[i*n:][:n:n])
	}
	return r.each
}

type grainKey struct {
	node       *node
	record     int32
	limit, nth int64
}

// grain is one block of all the outputs of a node.
type grain struct {
	rows
	isUsed bool
}

// forgetUnused drops the grains of other records, and those that nothing has read since the last call.
func (r *Reader) forgetUnused() {
	if r.size == 0 {
		return
	}
	for key, g := range r.remembered {
		if !g.isUsed || key.record != r.Number {
			delete(r.remembered, key)
			r.size, r.spare = r.size-len(g.buffer), append(r.spare, g)
		}
		g.isUsed = false
	}
}

// before returns how many steps of a timeline lie before the reader's limit.
func (r *Reader) before(t *source.Timeline) int64 {
	if r.limit == NoLimit {
		return t.Steps
	}
	return t.Clamp(t.StepAt(r.limit))
}

// evaluate fills dst with steps that an input has, counted from its own first.
func (r *Reader) evaluate(in *input, at int64, dst []float64) error {
	n := in.node
	if n == nil {
		return decode(r, in, at, dst)
	}
	if n.isLimited {
		kept := min(max(r.before(&n.out)-at, 0), int64(len(dst)))
		block.Fill(dst[kept:], math.NaN())
		dst = dst[:kept]
	}
	piece := max(inputSteps/(n.in.Steps/n.out.Steps+1)/int64(len(n.inputs)), 1)
	for len(dst) > 0 {
		var done int
		if n.grain == 0 {
			done = min(len(dst), int(piece))
			if err := r.apply(n, at, [][]float64{dst[:done]}); err != nil {
				return err
			}
		} else {
			g, err := r.grainOf(n, at/n.grain)
			if err != nil {
				return err
			}
			done = copy(dst, g.each[in.row][at%n.grain:])
		}
		dst, at = dst[done:], at+int64(done)
	}
	return nil
}

// evaluated is evaluate for a reader who changes nothing. The result is either buffer, or part of a grain.
func (r *Reader) evaluated(in *input, at int64, buffer []float64) ([]float64, error) {
	n, end := in.node, at+int64(len(buffer))
	if n == nil || n.grain == 0 || at/n.grain != (end-1)/n.grain || n.isLimited && end > r.before(&n.out) {
		return buffer, r.evaluate(in, at, buffer)
	}
	g, err := r.grainOf(n, at/n.grain)
	if err != nil {
		return nil, err
	}
	return g.each[in.row][at%n.grain:][:len(buffer)], nil
}

func (r *Reader) grainOf(n *node, nth int64) (*grain, error) {
	key, end := grainKey{n, r.Number, NoLimit, nth}, n.out.Steps
	if n.isLimited {
		key.limit, end = r.limit, r.before(&n.out)
	}
	g := r.remembered[key]
	if g == nil {
		if r.size > maxRemembered {
			r.forgetUnused()
			r.forgetUnused()
		}
		if g = (&grain{}); len(r.spare) > 0 {
			g, r.spare = r.spare[len(r.spare)-1], r.spare[:len(r.spare)-1]
		}
		if err := r.apply(n, nth*n.grain, g.resize(n.rows, min(end-nth*n.grain, n.grain))); err != nil {
			return nil, err
		}
		if r.remembered == nil {
			r.remembered = map[grainKey]*grain{}
		}
		r.remembered[key], r.size = g, r.size+len(g.buffer)
	}
	g.isUsed = true
	return g, nil
}

// apply calls a node's Op on a signal that ends at the reader's limit.
func (r *Reader) apply(n *node, at int64, dst [][]float64) error {
	steps := n.in.Steps
	if n.isLimited {
		steps = r.before(&n.in)
	}
	needed := n.op.Needs(source.Range{From: at, To: at + int64(len(dst[0]))}, steps)
	if r.depth == len(r.calls) {
		r.calls = append(r.calls, &rows{})
	}
	src := r.calls[r.depth].resize(len(n.inputs), needed.Len())
	r.depth++
	defer func() { r.depth-- }()
	for i := range n.inputs {
		if inside, own := overlap(&n.inputs[i], needed.From, src[i]); len(inside) > 0 {
			if err := r.evaluate(&n.inputs[i], own, inside); err != nil {
				return err
			}
		}
	}
	if op, ok := n.op.(Carrying); ok && op.Carries() && len(src[0]) > 0 && math.IsNaN(src[0][0]) {
		step, err := r.lastObserved(n, needed.From)
		if err == nil && step >= 0 {
			err = r.evaluate(&n.inputs[0], step, src[0][:1])
		}
		if err != nil {
			return err
		}
	}
	n.op.Apply(dst, at, src, needed.From, steps)
	return r.ctx.Err()
}

// lastObserved returns the last observed step of a node's input before another, or -1. What it finds before the start of
// a block is kept for all readers, so that a long gap is searched once.
func (r *Reader) lastObserved(n *node, before int64) (found int64, err error) {
	var searched []grainKey
	buffer := make([]float64, min(before, BlockSteps))
	for found = -1; before > 0 && found < 0; {
		from := (before - 1) / BlockSteps * BlockSteps
		if before%BlockSteps == 0 {
			key := grainKey{node: n, record: r.Number, nth: before / BlockSteps}
			if known, ok := r.carried.Load(key); ok {
				found = known.(int64)
				break
			}
			searched = append(searched, key)
		}
		if err := r.evaluate(&n.inputs[0], from, buffer[:before-from]); err != nil {
			return 0, err
		}
		for step, value := range slices.Backward(buffer[:before-from]) {
			if !math.IsNaN(value) {
				found = from + int64(step)
				break
			}
		}
		before = from
	}
	for _, key := range searched {
		r.carried.Store(key, found)
	}
	return found, nil
}

// settled returns how many of an input's first steps, up to wanted, are the same under the reader's limit as under the
// end of its split. Only those may come from the cache.
func (r *Reader) settled(in *input, wanted int64) int64 {
	if r.limit == r.end || !in.isLimited() {
		return wanted
	}
	last := &r.lastSettled
	if last.node != in.node || last.limit != r.limit {
		steps := r.settledOf(in.node)
		last.node, last.limit, last.steps = in.node, r.limit, steps
	}
	return min(wanted, last.steps)
}

func (r *Reader) settledOf(n *node) int64 {
	good := r.before(&n.in)
	for i := range n.inputs {
		if in := &n.inputs[i]; in.isLimited() {
			good = min(good, in.first+r.settled(in, in.steps))
		}
	}
	isReached := func(step int64) bool { return n.op.Needs(source.Range{From: step, To: step + 1}, n.in.Steps).To > good }
	// Most Ops reach a short way, so the search starts at the limit and doubles its distance.
	end, back := r.before(&n.out), int64(1)
	for back <= end && isReached(end-back) {
		back *= 2
	}
	from := max(end-back+1, 0)
	return from + int64(sort.Search(int(end-from), func(i int) bool { return isReached(from + int64(i)) }))
}

// decode reads steps of a stored signal.
func decode[T Float](r *Reader, in *input, at int64, dst []T) (err error) {
	spec, chunks := r.Data.Storage(r.Position, in.signal, &r.chunk)
	if in.isText {
		texts, err := r.Data.Values().Read(r.ctx, spec, chunks, at, at+int64(len(dst)))
		if err == nil {
			err = toSymbols(r.Signals, dst, texts)
		}
		return r.blame(err)
	}
	if len(spec.Shape) > 0 {
		width := int64(componentsOf(spec))
		for done := int64(0); done < int64(len(dst)) && err == nil; {
			n := min(int64(len(dst))-done, BlockSteps/width+1)
			steps := Sized(&r.interleaved, n*width)
			err = r.decoder.Float64(r.ctx, spec, chunks, at+done, steps)
			for step := range n {
				dst[done+step] = T(steps[step*width+int64(in.row)])
			}
			done += n
		}
	} else if rounded, ok := any(dst).([]float32); ok {
		err = r.decoder.Float32(r.ctx, spec, chunks, at, rounded)
	} else if in.isFloat32 && len(dst) <= inputSteps { // Only float32 is decoded with vector instructions.
		err = r.decoder.Float32(r.ctx, spec, chunks, at, Sized(&r.decoded32, int64(len(dst))))
		kernel.ToFloat64(any(dst).([]float64), r.decoded32)
	} else {
		err = r.decoder.Float64(r.ctx, spec, chunks, at, any(dst).([]float64))
	}
	return r.blame(err)
}

func (r *Reader) blame(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", r.Describe(r.Number), err)
	}
	return nil
}
