package window

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/period"
)

// MaxSize bounds the steps of a window, pad or pack.
const MaxSize = math.MaxInt32

// length is a size in one group's steps.
type length struct {
	// steps is the usual number, or for months the least.
	steps int64
	// calendar is set if the number depends on the date, as that of a month's days or of a local day's hours does.
	calendar period.Step
}

func (l length) varies() bool { return l.calendar != period.Step{} }

// StepsOf returns a size as a fixed number of a group's steps, or an error at a key.
func StepsOf(s *signal.Signals, group int, key string, size recipe.Size, errorf recipe.Errorf) (int64, error) {
	first, g := &s.Groups[0], &s.Groups[group]
	if size == (recipe.Size{}) {
		return 0, nil
	}
	if !size.IsDuration() && g.Period != first.Period {
		return 0, errorf(key, "the groups %s and %s differ in rate, so give a duration, such as 30s, and not a count of steps", first.Name, g.Name)
	}
	steps, err := g.WholeCount(size)
	if err != nil {
		return 0, errorf(key, "%w", err)
	}
	// A stride may be longer than any record, which leaves one window of each.
	if steps > MaxSize && key != "window.stride" {
		return 0, errorf(key, "%s is more than %d steps", size, MaxSize)
	}
	return steps, nil
}

// lengthOf is StepsOf for a size that may follow the calendar.
func (w *Windows) lengthOf(group int, key string, size recipe.Size) (length, error) {
	g, d := &w.signals.Groups[group], size.Duration
	isFiner := g.Unsteady == "" && g.Period.Num > 0 && period.Day*g.Period.Den%g.Period.Num == 0
	if !isFiner || d.Days() == 0 && !d.IsCalendar() {
		steps, err := StepsOf(w.signals, group, key, size, w.errorf)
		return length{steps: steps}, err
	}
	perDay := period.Day * g.Period.Den / g.Period.Num
	l := length{steps: (d.Days() + 28*d.Months() + d.BusinessDays()) * perDay}
	if l.steps > MaxSize && key != "window.stride" {
		return l, w.errorf(key, "%s is more than %d steps", size, MaxSize)
	}
	for i, r := range w.signals.Records {
		clock := w.signals.Data.Clock(r.Position)
		if d.IsCalendar() && !clock.IsDated {
			return l, w.errorf(key, "%s follows the calendar, but %s has no date; give a count of steps", size, w.signals.Describe(int32(i)))
		}
		if d.IsCalendar() || r.Frames[group].IsRegular() && perDay > 1 && clock.ChangesWithin(&r.Frames[group].Timeline) {
			l.calendar = d
		}
	}
	return l, nil
}

// after returns the step of a record's frame that lies so many times a length after another. It may lie outside the steps.
func (w *Windows) after(record int32, f *signal.Frame, step int64, l length, times int64) int64 {
	if !l.varies() {
		return step + times*l.steps
	}
	clock := w.signals.Data.Clock(w.signals.Records[record].Position)
	var edges [1]int64
	clock.Times(edges[:], &f.Timeline, step)
	time := clock.Add(edges[0], l.calendar, times)
	if f.IsStamped() {
		if clock.Times(edges[:], &f.Timeline, f.Steps); time > edges[0] {
			return f.Steps + (time-edges[0]+period.Day/2)/period.Day
		} else if time < f.Stamps[0] {
			return -1
		}
	}
	return f.StepAt(time)
}

// resolveSizes turns the spec's sizes into steps.
func (w *Windows) resolveSizes(ctx context.Context) (err error) {
	resolve := func(group int, key string, size recipe.Size) (l length) {
		if err == nil {
			l, err = w.lengthOf(group, "window."+key, size)
			w.varies = w.varies || l.varies()
		}
		return l
	}
	for g := range w.groups {
		w.groups[g].size, w.groups[g].horizon = resolve(g, "size", w.spec.Size), resolve(g, "horizon", w.spec.Horizon)
	}
	w.stride, w.least = resolve(0, "stride", w.spec.Stride), resolve(0, "size", w.spec.Least).steps
	w.minSize = resolve(0, "min_size", w.spec.MinSize)
	switch size := w.groups[0].size.steps; {
	case err != nil:
		return err
	case w.least > size:
		return w.errorf("window.size", "the range runs from %d steps down to %d; put the smaller first", w.least, size)
	case w.minSize.steps > size && !w.spec.TakesAll:
		return w.errorf("window.min_size", "is %d steps, more than the size of %d", w.minSize.steps, size)
	case w.spec.HorizonField != "":
		return w.readHorizons(ctx)
	}
	return nil
}

func (w *Windows) readHorizons(ctx context.Context) error {
	const key = "window.horizon"
	field := w.facts.RecordField(w.spec.HorizonField)
	if field == nil {
		return w.errorf(key, "expected a count of steps, a duration or a field, but %w", w.facts.NoField(ctx, w.spec.HorizonField))
	}
	if slices.ContainsFunc(w.signals.Groups, func(g signal.Group) bool { return g.Period != w.signals.Groups[0].Period }) {
		return w.errorf(key, "a field gives a count of steps, but the groups differ in rate; give a duration")
	}
	for i, r := range w.signals.Records {
		number, _ := recipe.ParseNumber(recipe.Spell(field[r.Position]))
		horizon, _ := number.(int64)
		if horizon < 1 || horizon > MaxSize {
			return w.errorf(key, "the %s of %s is %q, and not a count of steps; give the horizon as a number, or leave the record out with where",
				w.spec.HorizonField, w.signals.Describe(int32(i)), recipe.Spell(field[r.Position]))
		}
		w.horizons = append(w.horizons, int32(horizon))
	}
	return nil
}

// resolveEvents finds the events that windows lie around, and rounds the windows' ends to steps.
func (w *Windows) resolveEvents(ctx context.Context) (err error) {
	if w.events = w.facts.Events(w.spec.Around); w.events == nil {
		_, events := w.facts.Names(ctx)
		return w.errorf("window.around", "no record has events called %q%s; the events are %s",
			w.spec.Around, recipe.Suggest(w.spec.Around, events), recipe.Listed(events))
	}
	w.stride = length{steps: 1}
	for g := range w.groups {
		steps, err := w.AroundOnset(g, *w.spec.From, *w.spec.To)
		switch {
		case err != nil:
			return w.errorf("window.around", "%w", err)
		case steps.Len() < 1 || steps.Len() > MaxSize:
			return w.errorf("window.to", "from %s to %s is %d steps; to must come after from", w.spec.From, w.spec.To, steps.Len())
		}
		w.groups[g].size.steps, w.groups[g].fromOnset = steps.Len(), steps.From
	}
	return nil
}

// AroundOnset rounds two offsets to steps of a group, counted from an event's onset.
func (w *Windows) AroundOnset(group int, from, to recipe.Size) (steps source.Range, err error) {
	first, g := &w.signals.Groups[0], &w.signals.Groups[group]
	if g.Period != first.Period && (from.Steps != 0 || to.Steps != 0) {
		return steps, fmt.Errorf("the groups %s and %s differ in rate, so give durations, and not counts of steps", first.Name, g.Name)
	}
	if steps.From, err = g.RoundedCount(from); err == nil {
		steps.To, err = g.RoundedCount(to)
	}
	return steps, err
}
