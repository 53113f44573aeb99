// Package label reads the labels of records, tasks and steps, and reduces them to those of examples.
package label

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/values/block"
)

// Labels gives examples their labels as codes: the index of a class, or the number itself. NaN is no label.
// It is safe for concurrent use.
type Labels struct {
	// Classes is nil if labels are numbers.
	Classes []any
	// IsList says that an example has any number of classes.
	IsList bool

	spec    *Spec
	signals *signal.Signals
	facts   *source.Facts
	errorf  recipe.Errorf
	ranks   []float64 // by class, if the classes are numbers
	// fallback is the code of steps that have no stored label.
	fallback float64

	// Labels that hold for a whole record or task are in fixed, which has nil for what is unlabelled. Those that vary in
	// time are in runs, by record. A channel of plain numbers may change at every step, so it is read with each example.
	fixed [][]float64
	runs  []runs
	// marks are the events behind runs, by record, if they are widened or windows lie around them.
	marks    [][]mark
	ownCodes [][]float64 // by record and event, if windows lie around the label's events
	widest   int64       // the most steps by which a mark starts before its onset
}

// Scratch is the memory that one goroutine reuses.
type Scratch struct {
	runs  runs
	votes []vote
	marks []mark
	block signal.Block
}

// Every returns the size of the parts that get a label each, or the zero Size if an example has one label.
func (l *Labels) Every() recipe.Size { return l.spec.Every }

// VaryInTime reports whether the examples of one record or task can differ in label.
func (l *Labels) VaryInTime() bool { return l.fixed == nil }

func (l *Labels) isLive() bool { return l.fixed == nil && l.runs == nil }

// Fixed returns the codes of an example whose label does not depend on its steps.
func (l *Labels) Fixed(e *window.Example) (codes []float64, isFixed bool) {
	switch {
	case l.ownCodes != nil && l.spec.Every == recipe.Size{}:
		if codes = l.ownCodes[e.Record][e.Event:][:1]; math.IsNaN(codes[0]) {
			return nil, true
		}
		return codes, true
	case l.fixed == nil:
		return nil, false
	case e.Task != source.NoTask:
		return l.fixed[e.Task], true
	}
	return l.fixed[e.Record], true
}

// Parts fills dst with the label of each part of some steps of the record that a reader has turned to. The parts have a
// size, and the first starts at step first, which may lie before the steps. Events from step limit on are not seen.
func (l *Labels) Parts(r *signal.Reader, s *Scratch, dst []float64, steps source.Range, first, size, limit int64) error {
	rs, err := l.runsIn(r, s, steps, limit)
	v := votingOf(r.Layout)
	for i := 0; i < len(dst) && err == nil; {
		start := first + int64(i)*size
		from, to := v.steps(source.Range{From: max(start, steps.From), To: min(start+size, steps.To)})
		if !v.isDirect() && r.SplitEnd() != signal.NoLimit {
			to = min(to, v.label.StepAt(r.SplitEnd()))
		}
		rs = rs.after(from)
		dst[i] = l.reduce(s, rs, from, to)
		same := int64(1)
		if v.isDirect() && l.spec.Reduce != mean {
			same = max(min(rs.nextChange(from)-start, int64(len(dst)-i)*size)/size, 1)
		}
		block.Fill(dst[i:][:same], dst[i])
		i += int(same)
	}
	return err
}

// nextChange returns the first step after another whose labels may differ from that one's. The runs must end after it.
func (rs runs) nextChange(step int64) int64 {
	change := int64(source.MaxSteps)
	for _, r := range rs {
		if r.from > step {
			return min(change, r.from)
		} else if r.to > step {
			change = min(change, r.to)
		}
	}
	return change
}

// runsIn returns runs of voting steps that are right for some steps of the first frame.
func (l *Labels) runsIn(r *signal.Reader, s *Scratch, steps source.Range, limit int64) (runs, error) {
	switch {
	case l.isLive():
		return l.readLive(r, s, steps)
	case l.widest == 0 || steps.To <= limit-l.widest:
		return l.runs[r.Number], nil
	}
	marks := l.marks[r.Number]
	s.marks = s.marks[:0]
	for _, m := range marks[sort.Search(len(marks), func(i int) bool { return marks[i].reach > steps.From }):] {
		if m.from >= steps.To {
			break
		} else if m.onset < limit {
			s.marks = append(s.marks, m)
		}
	}
	return paint(s.marks, steps.From, steps.To, l.fallback), nil
}

func (l *Labels) readLive(r *signal.Reader, s *Scratch, steps source.Range) (_ runs, err error) {
	if s.runs = s.runs[:0]; r.Label == nil {
		return s.runs.add(steps.From, steps.To, l.fallback).tidied(), nil
	}
	v, b := votingOf(r.Layout), &s.block
	stored := v.stored(steps)
	for b.From = stored.From; b.From < stored.To && err == nil; b.From += signal.BlockSteps {
		read, n := signal.Block{From: b.From}, min(stored.To-b.From, signal.BlockSteps)
		if r.Tracks[r.Channels].IsFloat32() {
			read.Float32, err = signal.Raw(r, r.Channels, b.From, signal.Sized(&b.Float32, n))
		} else {
			read.Float64, err = signal.Raw(r, r.Channels, b.From, signal.Sized(&b.Float64, n))
		}
		read.Runs(func(steps source.Range, value float64) {
			if math.IsNaN(value) {
				value = l.fallback
			}
			if !math.IsNaN(value) {
				s.runs = s.runs.add(steps.From, steps.To, value)
			}
		})
	}
	s.runs = v.asVotes(s.runs, l.fallback)
	return s.runs, err
}

// ContextLimit returns the step from which nothing may reach an example's context.
func ContextLimit(e *window.Example, c *window.Cut) int64 {
	if c.Horizon > 0 {
		return c.To
	}
	return e.Limit
}

// codesIn appends to an empty slice the code of a context, or with every the distinct codes of its steps.
func (l *Labels) codesIn(r *signal.Reader, s *Scratch, codes []float64, e *window.Example, c *window.Cut) ([]float64, error) {
	if l.spec.Every == (recipe.Size{}) {
		codes = append(codes, 0)
		err := l.Whole(r, s, codes, e, c)
		return slices.DeleteFunc(codes, math.IsNaN), err
	}
	rs, err := l.runsIn(r, s, c.Range, ContextLimit(e, c))
	from, to := votingOf(r.Layout).steps(c.Range)
	for _, run := range rs.within(from, to) {
		if run.to > from && !slices.Contains(codes, run.code) {
			codes = append(codes, run.code)
		}
	}
	return codes, err
}

// Each gives the codes of an index's examples in order, with the number of examples in a row that have them.
// They are valid during the call.
func (l *Labels) Each(r *signal.Reader, w *window.Windows, x *window.Index, use func(codes []float64, examples int64) bool) error {
	var s Scratch
	var codes []float64
	seen := 0
	for e, count := range x.Runs() {
		if codes, isFixed := l.Fixed(&e); isFixed {
			if !use(codes, count) {
				return nil
			}
			continue
		}
		r.Seek(e.Record, e.Split, e.Limit)
		for stride := x.Stride(&e); count > 0; seen++ {
			c := w.Cut(&e, 0)
			var err error
			if codes, err = l.codesIn(r, &s, codes[:0], &e, &c); err != nil || seen%65536 == 0 && r.Context().Err() != nil {
				return cmp.Or(err, r.Context().Err())
			}
			same := l.alike(r, &s, w, e, codes, stride, count)
			if !use(codes, same) {
				return nil
			}
			e.Anchor, count = e.Anchor+same*stride, count-same
		}
	}
	return nil
}

// Whole puts the label of a whole cut of an example into code[0].
func (l *Labels) Whole(r *signal.Reader, s *Scratch, code []float64, e *window.Example, c *window.Cut) error {
	return l.Parts(r, s, code[:1], c.Range, c.From, max(c.Len(), 1), ContextLimit(e, c))
}

// alike returns how many examples, up to count and a stride apart, are sure to have the codes that the first has. While
// neither end of a window leaves its run, each class's votes change evenly, so a class that wins twice wins in between.
func (l *Labels) alike(r *signal.Reader, s *Scratch, w *window.Windows, e window.Example, codes []float64, stride, count int64) int64 {
	if count == 1 || len(codes) == 0 || l.isLive() || l.widest > 0 || !votingOf(r.Layout).isDirect() {
		return 1
	}
	rs, c := l.runs[e.Record], w.Cut(&e, 0)
	room := min(rs.after(c.From).nextChange(c.From)-c.From-1, rs.after(c.To-1).nextChange(c.To-1)-c.To)
	same := min(room/stride+1, count)
	for anchor := e.Anchor; same > 1; same = (same + 1) / 2 {
		e.Anchor = anchor + (same-1)*stride
		if far := w.Cut(&e, 0); far.Len() == c.Len() && (l.spec.Every != recipe.Size{} || l.reduce(s, rs, far.From, far.To) == codes[0]) {
			break
		}
	}
	return same
}
