package timeline

import (
	"cmp"
	"context"
	"fmt"
	"sort"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// grid gives each stamp the nearest slot of a step.
type grid struct {
	stamps        Stamps
	step          period.Step
	origin, slots int64
}

// ClashError says that two stamps are nearest to the same slot.
type ClashError struct {
	// Index is the place of the later one among the sorted stamps.
	Index int64
	// FoldZone is set if they are equal, at an hour that the clocks of this zone repeat.
	FoldZone string

	text string
}

func (e *ClashError) Error() string { return e.text }

// IsTooSparse reports whether a grid has so many slots for its stamps that --freq or a date must be mistyped.
func IsTooSparse(slots, stamps int64) bool {
	const freeSlots, slotsPerStamp = 10_000_000, 1000
	return slots > max(freeSlots, slotsPerStamp*stamps)
}

// placeOnGrid takes stride for the size of a slot if the stamps are step numbers.
func (p *Placer) placeOnGrid(ctx context.Context, stamps Stamps, stride int64) (*Placement, error) {
	step := p.Step
	if stamps.Frame == stamp.UTC {
		step = step.In(stamps.Zone)
	}
	g := &grid{stamps: stamps, step: step}
	first, _ := stamps.Frame.Start(0)
	switch {
	case stamps.Frame == stamp.Steps:
		g.step = period.Step{Period: timef.Period{Num: stride, Den: 1}}
	case first == nil && p.Step.IsCalendar():
		return nil, fmt.Errorf("--freq %s needs dates, but the times have none", p.Step)
	}
	var previous int64
	err := p.each(ctx, stamps, func(start int64, piece []int64) error {
		if start == 0 && stamps.Span != nil {
			g.origin = g.step.Origin(stamps.Span[0])
		} else if start == 0 {
			g.origin = g.step.Origin(piece[0])
		}
		for i, micros := range piece {
			slot := g.slots
			if g.step.At(g.origin, slot) != micros {
				slot = g.step.Nearest(g.origin, micros)
			}
			if slot < g.slots {
				return p.clash(stamps.Frame, start+int64(i), previous, micros)
			}
			if distance := g.step.At(g.origin, slot) - micros; distance != 0 {
				p.moved, p.farthest = p.moved+1, max(p.farthest, distance, -distance)
			}
			g.slots, previous = slot+1, micros
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if stamps.Span != nil {
		g.slots = g.step.Nearest(g.origin, stamps.Span[1]) + 1
	}
	if tooMany := IsTooSparse(g.slots, stamps.Len); tooMany && stamps.Frame == stamp.Steps {
		return nil, fmt.Errorf("%s lie between %s and %s, so nearly all steps would be missing; if the numbers are times, give their unit with --date-format, "+
			"and otherwise --time none", cell.Count(stamps.Len, "row"), stamps.Frame.Format(g.origin), stamps.Frame.Format(previous))
	} else if tooMany {
		return nil, fmt.Errorf("--freq %s makes %s for %s from %s to %s; check the frequency and the stamps", p.Step,
			cell.Count(g.slots, "slot"), cell.Count(stamps.Len, "stamp"), stamps.Frame.Format(g.origin), stamps.Frame.Format(previous))
	}
	placement := &Placement{First: g.origin, stamps: stamps}
	if p.empty += g.slots - stamps.Len; g.slots > stamps.Len {
		placement.grid = g
	}
	start, _ := stamps.Frame.Start(g.origin)
	placement.Axis, err = step.Axis(start, g.slots)
	return placement, err
}

func (p *Placer) clash(frame stamp.Frame, index, previous, micros int64) error {
	clash := &ClashError{Index: index, text: fmt.Sprintf("%s and %s fall in the same slot of --freq %s; without --freq both are kept",
		frame.Format(previous), frame.Format(micros), p.Step)}
	if frame == stamp.Steps {
		clash.text = frame.Format(micros) + " occurs twice; with --time none both are kept"
	} else if frame == stamp.Zoneless && micros == previous {
		clash.FoldZone = stamp.FoldZone(micros)
	}
	return clash
}

// firstRowFrom returns the first row in or after a slot.
func (g *grid) firstRowFrom(slot int64) (row int64, err error) {
	var micros [1]int64
	// No row lies after its slot, nor before it by more than there are empty slots.
	low, high := max(0, slot-(g.slots-g.stamps.Len)), min(slot, g.stamps.Len)
	found := sort.Search(int(high-low), func(i int) bool {
		err = cmp.Or(err, g.stamps.Read(low+int64(i), micros[:]))
		return g.step.Nearest(g.origin, micros[0]) >= slot
	})
	return low + int64(found), err
}

// griddedValues spreads rows over the slots of a grid.
type griddedValues struct {
	*grid
	rows timef.Values
}

func (v *griddedValues) Len() int64 { return v.slots }

func (v *griddedValues) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, v.slots); err != nil {
		return nil, err
	}
	from, fromErr := v.firstRowFrom(start)
	to, toErr := v.firstRowFrom(end)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	times := make([]int64, to-from)
	rows, err := v.rows.Read(ctx, from, to)
	if err := cmp.Or(err, v.stamps.Read(from, times)); err != nil {
		return nil, err
	}
	values, valid := tensor.Zeros(rows.DType(), int(end-start)), make([]bool, end-start)
	for i := 0; i < len(times); {
		slot, n := v.step.Nearest(v.origin, times[i]), 1
		for i+n < len(times) && times[i+n] == v.step.At(v.origin, slot+int64(n)) {
			n++
		}
		tensor.Copy(values, int(slot-start), rows, i, n)
		for k := range n {
			valid[int(slot-start)+k] = !rows.IsNull(i + k)
		}
		i += n
	}
	return values.WithValidity(valid), nil
}
