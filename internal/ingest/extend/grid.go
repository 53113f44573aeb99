package extend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// grid is that of --freq or of step numbers. Its slots count from the first stored step.
type grid struct {
	step period.Step
	// base is the time of slot -back, which no row precedes.
	base, back int64
}

func (g grid) timeOf(slot int64) int64 { return g.step.At(g.base, g.back+slot) }
func (g grid) slotOf(time int64) int64 { return g.step.Nearest(g.base, time) - g.back }

func newGrid(step period.Step, origin, earliest int64) grid {
	g := grid{step: step, base: origin}
	if earliest >= origin {
		return g
	}
	g.back = int64(math.Ceil(float64(origin-earliest) / step.MeanLength()))
	if step.Period.Den > 1 {
		rounds := (g.back + step.Period.Den - 1) / step.Period.Den
		g.back, g.base = rounds*step.Period.Den, origin-rounds*step.Period.Num
		return g
	}
	for step.At(origin, -g.back) > earliest {
		g.back++
	}
	g.base = step.At(origin, -g.back)
	return g
}

var errOtherGrid = errors.New("the stored steps do not lie on the grid of --freq that would hold the added ones; import all files again")

// placeOnGrid aligns all tracks on one grid, on which the stored steps stay where they are.
func (m *merger) placeOnGrid(ctx context.Context) error {
	freq := m.step
	if m.frame == stamp.UTC {
		freq = freq.In(m.zone)
	}
	step, origin := freq, m.stored.first
	if m.frame == stamp.Steps {
		step = period.Step{Period: timef.Period{Num: m.stride, Den: 1}}
	}
	g := newGrid(step, origin, m.added.first)
	low, end, rows := min(0, g.slotOf(m.added.first)), g.slotOf(m.added.last)+1, int64(0)
	for _, t := range m.tracks {
		end, rows = max(end, t.storedLen()), max(rows, t.storedLen()+t.addedLen)
	}
	if timeline.IsTooSparse(end-low, rows) {
		return fmt.Errorf("its rows from %s to %s lie so far from the stored ones that there would be %s; check the stamps",
			m.frame.Format(m.added.first), m.frame.Format(m.added.last), cell.Count(end-low, "step"))
	}
	first := g.timeOf(low)
	if g.timeOf(0) != origin || step.IsCalendar() && step.At(first, -low) != origin {
		return errOtherGrid
	}
	start, _ := m.frame.Start(first)
	axis, err := freq.Axis(start, end-low)
	if err != nil {
		return err
	}
	for _, t := range m.tracks {
		if err := cmp.Or(m.checkOnGrid(ctx, t, g), m.alignOnGrid(ctx, t, g, low, end)); err != nil {
			return err
		}
		t.placement = timeline.Placed(timeline.Stamps{Frame: m.frame, Len: end - low, Zone: m.zone}, first, axis)
	}
	return nil
}

func (m *merger) checkOnGrid(ctx context.Context, t *track, g grid) error {
	if t.stored == nil || m.frame == stamp.Steps {
		return nil
	}
	if t.stored.axis.Kind == timef.AxisIrregular && t.stored.axis.CalendarStep == "" && t.stored.n > 1 {
		return errOtherGrid
	}
	first, last, err := ends(ctx, t.stored)
	if err == nil && (first != g.timeOf(0) || last != g.timeOf(t.stored.n-1)) {
		return errOtherGrid
	}
	return err
}

func (m *merger) alignOnGrid(ctx context.Context, t *track, g grid, low, end int64) error {
	n, next := t.storedLen(), low
	coverUpTo := func(slot int64) {
		t.add(absent, absent, min(slot, 0)-next)
		t.add(max(next, 0), absent, min(slot, n)-max(next, 0))
		t.add(absent, absent, slot-max(next, n))
	}
	added := &cursor{stamps: t.added}
	for row := range t.addedLen {
		time := added.at(ctx, row)
		slot := g.slotOf(time)
		switch {
		case added.err != nil:
			return added.err
		case slot < next:
			return fmt.Errorf("%s and the row before it fall in the same slot of --freq %s", m.frame.Format(time), g.step)
		case m.frame == stamp.Steps && g.timeOf(slot) != time:
			return fmt.Errorf("%s lies between the stored steps, which are %d apart; import all files again", m.frame.Format(time), m.stride)
		}
		coverUpTo(slot)
		if slot >= 0 && slot < n {
			t.add(slot, row, 1)
		} else {
			t.add(absent, row, 1)
		}
		next = slot + 1
	}
	coverUpTo(end)
	return nil
}
