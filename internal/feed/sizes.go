package feed

import (
	"math"
	"math/big"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/timef"
)

// group is a run of channels that share a rate, with the recipe's sizes in its own steps.
type group struct {
	name            string
	first, channels int

	period     timef.Period // of its regular records; zero if there are none
	periodFrom int          // the position of a record that has it
	isGuess    bool         // that record has a single step
	unsteady   string       // describes a record without a period, if there is one

	size, horizon, padLength int64
}

// windowing is the rest of the recipe's sizes, in steps of the first group.
type windowing struct{ stride, minSize, packLength int64 }

// maxSize bounds the steps of a window, pad or pack.
const maxSize = math.MaxInt32

// resolveSizes turns the recipe's durations into steps.
func (p *plan) resolveSizes() (err error) {
	r := p.recipe
	resolve := func(g *group, key string, size recipe.Size) (steps int64) {
		if err == nil && !size.IsZero() {
			steps, err = p.stepsOf(g, key, size)
		}
		return steps
	}
	for i := range p.groups {
		g := &p.groups[i]
		if w := r.Window; w != nil {
			g.size, g.horizon = resolve(g, "window.size", w.Size), resolve(g, "window.horizon", w.Horizon)
		}
		if g.padLength = resolve(g, "pad.length", r.Pad.Length); err == nil && g.padLength > 0 && g.size > g.padLength {
			return r.Errorf("pad.length", "is %d steps, less than the window's %d", g.padLength, g.size)
		}
	}
	first := &p.groups[0]
	if w := r.Window; w != nil {
		p.stride, p.minSize = resolve(first, "window.stride", w.Stride), resolve(first, "window.min_size", w.MinSize)
		if err == nil && p.minSize > first.size {
			return r.Errorf("window.min_size", "is %d steps, more than the size of %d", p.minSize, first.size)
		}
	}
	if r.Pack != nil {
		p.packLength = resolve(first, "pack.length", r.Pack.Length)
	}
	return err
}

func (p *plan) stepsOf(g *group, key string, size recipe.Size) (int64, error) {
	first := &p.groups[0]
	steps := big.NewRat(size.Steps, 1)
	switch {
	case size.Duration == nil && g.period != first.period:
		return 0, p.recipe.Errorf(key, "the groups %s and %s differ in rate, so give a duration, such as 30s, and not a count of steps",
			first.name, g.name)
	case size.Duration != nil && g.unsteady != "":
		return 0, p.recipe.Errorf(key, "a duration needs a regular axis, but %s; give a count of steps, "+
			"resample with method: mean, or import with --freq", g.unsteady)
	case size.Duration != nil:
		if steps.Quo(size.Duration, periodRat(g.period)); !steps.IsInt() {
			return 0, p.recipe.Errorf(key, "%s is %s steps at %s; give a whole number of steps",
				size, steps.FloatString(3), recipe.FormatPeriod(periodRat(g.period)))
		}
	}
	// A stride may be longer than any record, which leaves one window of each.
	if most := big.NewRat(maxSize, 1); steps.Cmp(most) > 0 {
		if key != "window.stride" {
			return 0, p.recipe.Errorf(key, "%s is more than %d steps", size, maxSize)
		}
		if steps.Cmp(big.NewRat(maxSteps, 1)) > 0 {
			return maxSteps, nil
		}
	}
	return floor(steps), nil
}

// windowsIn returns the anchor of the first window in steps [from, to), and how many there are, a stride apart.
// The anchor is where the future starts, or without a horizon where the window does.
func (p *plan) windowsIn(from, to int64) (anchor, count int64) {
	g := &p.groups[0]
	fitting := func(anchor, length int64) int64 {
		if anchor+length > to {
			return 0
		}
		return (to-anchor-length)/p.stride + 1
	}
	switch {
	case p.recipe.Window == nil:
		return from, min(to-from, 1)
	case g.horizon > 0:
		anchor = max(from, p.minSize)
		return anchor, fitting(anchor, g.horizon)
	}
	count = fitting(from, g.size)
	leavesSteps := count == 0 || from+(count-1)*p.stride+g.size < to
	if leavesSteps && to-from-count*p.stride >= p.minSize {
		count++
	}
	return from, count
}

// cut is the steps of an example on one frame.
type cut struct {
	from, to int64 // without padding and future
	lead     int64 // steps of padding before a short context
	horizon  int64
}

func (c cut) length() int64 { return c.to - c.from }

// cutOf returns the steps of an example in group g.
func (p *plan) cutOf(e example, g int) cut {
	l, sizes := p.records[e.record].layout, &p.groups[g]
	f := &l.frames[g]
	if p.recipe.Window == nil {
		return cut{from: l.carry(e.anchor, f), to: l.carry(e.end, f)}
	}
	anchor := l.align(e.anchor, f)
	switch {
	case sizes.horizon > 0:
		from := max(anchor-sizes.size, min(anchor, 0))
		return cut{from: from, to: anchor, lead: sizes.size - (anchor - from), horizon: sizes.horizon}
	case e.anchor+p.groups[0].size > e.end:
		return cut{from: anchor, to: min(l.align(e.end, f), anchor+sizes.size)}
	}
	return cut{from: anchor, to: anchor + sizes.size}
}
