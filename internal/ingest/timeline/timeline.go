// Package timeline makes the axis of a series from its stamps, or puts them on the grid of --freq, and sums up
// what it found for the import's notes.
package timeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Stamps are the sorted times of a series.
type Stamps struct {
	Frame stamp.Frame
	Len   int64
	// Read fills dst with the stamps from start on. It must stay usable for as long as the series' values.
	Read func(start int64, dst []int64) error
	// Zone is where the series was recorded, if that is known.
	Zone *time.Location
	// Span, if set, holds the first and last stamp of all the series that must share a grid with this one.
	Span *[2]int64
}

// Placement is where a series lies in time.
type Placement struct {
	// First is the first stamp, which the axis counts from.
	First int64
	Axis  *timef.Axis

	stamps Stamps
	// grid is set if some slots have no row.
	grid *grid
}

// Placer places the series of one file.
type Placer struct {
	// Step is that of --freq, or zero.
	Step period.Step
	// Zone is that of the series which name none.
	Zone *time.Location
	// Stride is the difference of two step numbers that follow each other. If it is 0, each series has its own.
	Stride int64

	buffer                      []int64
	series, irregular, unsorted int64
	// repeats, shortest and longest describe the irregular series.
	repeats, shortest, longest int64
	// likelyStep is the --freq that all of them jitter around, or "".
	likelyStep             string
	moved, farthest, empty int64
}

// each passes the stamps to visit, a piece at a time.
func (p *Placer) each(ctx context.Context, stamps Stamps, visit func(start int64, piece []int64) error) error {
	for start := int64(0); start < stamps.Len; start += int64(len(p.buffer)) {
		n := int(min(1<<16, stamps.Len-start))
		p.buffer = slices.Grow(p.buffer[:0], n)[:n]
		if err := cmp.Or(ctx.Err(), stamps.Read(start, p.buffer)); err != nil {
			return err
		}
		if err := visit(start, p.buffer); err != nil {
			return err
		}
	}
	return nil
}

// Place finds the axis of one or more stamps. Two stamps in one slot of the grid give a [*ClashError].
func (p *Placer) Place(ctx context.Context, stamps Stamps) (*Placement, error) {
	p.series++
	stamps.Zone = cmp.Or(stamps.Zone, p.Zone)
	if p.Step != (period.Step{}) {
		return p.placeOnGrid(ctx, stamps, 1)
	}
	cadence := stamp.Cadence{Frame: stamps.Frame, Zone: stamps.Zone}
	stride := p.Stride
	err := p.each(ctx, stamps, func(_ int64, piece []int64) error {
		for _, micros := range piece {
			if cadence.Add(micros); stamps.Frame == stamp.Steps {
				stride = GCD(stride, micros-cadence.First)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if stamps.Frame == stamp.Steps && (cadence.Longest > stride || stamps.Span != nil) {
		return p.placeOnGrid(ctx, stamps, max(1, stride))
	}
	axis := cadence.Axis(offsets{stamps, cadence.First})
	if axis.Kind == timef.AxisIrregular && axis.CalendarStep == "" && stamps.Len > 1 {
		if likely := cadence.LikelyStep(); p.irregular == 0 {
			p.likelyStep = likely
		} else if likely != p.likelyStep {
			p.likelyStep = ""
		}
		p.irregular++
		p.longest = max(p.longest, cadence.Longest)
		if p.shortest == 0 || cadence.Shortest > 0 && cadence.Shortest < p.shortest {
			p.shortest = cadence.Shortest
		}
	}
	p.repeats += cadence.Repeats
	return &Placement{First: cadence.First, Axis: axis, stamps: stamps}, nil
}

// GCD returns the greatest common divisor of a number that is not negative and any other.
func GCD(a, b int64) int64 {
	for b = max(b, -b); b != 0; {
		a, b = b, a%b
	}
	return a
}

// PlaceHeld is [Placer.Place] for stamps in memory and in any order. It sorts them, and the channels with them.
func (p *Placer) PlaceHeld(ctx context.Context, frame stamp.Frame, times []int64, channels []*tensor.Tensor) (*Placement, error) {
	if !slices.IsSorted(times) {
		p.unsorted++
		order := make([]int, len(times))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
		for c, channel := range channels {
			sorted, valid := tensor.Zeros(channel.DType(), len(order)), make([]bool, len(order))
			for to, from := range order {
				tensor.Copy(sorted, to, channel, from, 1)
				valid[to] = !channel.IsNull(from)
			}
			channels[c] = sorted.WithValidity(valid)
		}
		times = slices.Sorted(slices.Values(times))
	}
	return p.Place(ctx, Stamps{Frame: frame, Len: int64(len(times)), Read: func(start int64, dst []int64) error {
		copy(dst, times[start:])
		return nil
	}})
}

// Values returns a channel's values as the axis has them, with nulls in the empty slots of a grid.
func (p *Placement) Values(rows timef.Values) timef.Values {
	if p.grid == nil {
		return rows
	}
	return &griddedValues{p.grid, rows}
}

// Record returns a record without channels that starts where the placement does. Elapsed times keep their own
// zero if the axis can say so, since events count from there too.
func (p *Placement) Record() *raw.Record {
	record := &raw.Record{}
	switch frame := p.stamps.Frame; {
	case frame == stamp.Elapsed && p.First > 0 && (p.Axis.Kind == timef.AxisIrregular || p.startIndex(0) >= 0):
		p.CountFrom(0)
	case frame == stamp.TimeOfDay && p.First != 0: // It is negative if a log with its newest row first passes midnight.
		record.Metadata = map[string]any{raw.FirstTimeOfDay: (p.First%stamp.Day + stamp.Day) % stamp.Day}
	case frame == stamp.Elapsed && p.First != 0:
		record.Metadata = map[string]any{raw.FirstTime: p.First}
	case frame == stamp.Steps && p.First != 0:
		record.Metadata = map[string]any{raw.FirstStep: p.First}
	default:
		if record.Start, record.Zoneless = frame.Start(p.First); p.stamps.Zone != nil && frame == stamp.UTC {
			record.Zone = p.stamps.Zone.String()
		}
	}
	return record
}

// startIndex returns how many periods of a regular axis lie between zero and the first stamp, or -1 if not a whole number.
func (p *Placement) startIndex(zero int64) int64 {
	if period := p.Axis.Period; period.Num > 0 && (p.First-zero)%period.Num == 0 {
		return (p.First - zero) / period.Num * period.Den
	}
	return -1
}

// CountFrom makes the axis count from an earlier time than its first stamp.
func (p *Placement) CountFrom(zero int64) {
	axis := *p.Axis
	switch {
	case zero == p.First || axis.Kind == timef.AxisOrdinal:
		return
	case p.startIndex(zero) >= 0:
		axis.StartIndex = p.startIndex(zero)
	case axis.Kind == timef.AxisRegular:
		n := p.stamps.Len
		if p.grid != nil {
			n = p.grid.slots
		}
		axis = timef.Axis{Kind: timef.AxisIrregular, Offsets: shifted{p.Axis, n, p.First - zero}, First: p.First - zero, Last: p.First - zero + axis.TimeOf(n-1)}
	default:
		axis.Offsets, axis.First, axis.Last = shifted{p.Axis, axis.Offsets.Len(), p.First - zero}, p.First-zero, axis.Last+p.First-zero
	}
	p.Axis, p.First = &axis, zero
}

// Repeats returns how many stamps so far were equal to the one before.
func (p *Placer) Repeats() int64 { return p.repeats }

// Note tells the user of all that was irregular, moved or out of order.
func (p *Placer) Note(f *raw.File) {
	if p.unsorted > 0 {
		f.Notef("%s not in order of time, and sorted", cell.Count(p.unsorted, "series"))
	}
	if p.irregular > 0 {
		subject, reason := "the axis is irregular", ""
		if p.series > 1 {
			subject = fmt.Sprintf("%s of %d with an irregular axis", cell.Count(p.irregular, "series"), p.series)
		}
		if p.shortest != p.longest {
			reason = fmt.Sprintf(": steps of %s to %s (%s puts them on a grid)", period.FormatLength(p.shortest), period.FormatLength(p.longest),
				strings.TrimSpace("--freq "+p.likelyStep))
		}
		f.Notef("%s%s", subject, reason)
	}
	if p.repeats > 0 {
		f.Notef("%s repeated; every row is kept, in the file's order", cell.Count(p.repeats, "stamp"))
	}
	if p.moved > 0 {
		f.Notef("%s moved, by at most %s (--freq)", cell.Count(p.moved, "stamp"), period.FormatLength(p.farthest))
	}
	if p.empty > 0 {
		if p.Step == (period.Step{}) {
			f.Notef("%s without a row, stored as missing", cell.Count(p.empty, "step number"))
		} else {
			f.Notef("%s without a row, stored as missing (--freq)", cell.Count(p.empty, "slot"))
		}
	}
}

// offsets are stamps counted from the first.
type offsets struct {
	stamps Stamps
	first  int64
}

func (o offsets) Len() int64 { return o.stamps.Len }

func (o offsets) Read(_ context.Context, start, end int64) ([]int64, error) {
	if err := timef.CheckRange(start, end, o.Len()); err != nil {
		return nil, err
	}
	times := make([]int64, end-start)
	err := o.stamps.Read(start, times)
	for i := range times {
		times[i] -= o.first
	}
	return times, err
}

// shifted are the n times of an axis, made later.
type shifted struct {
	axis  *timef.Axis
	n, by int64
}

func (s shifted) Len() int64 { return s.n }

func (s shifted) Read(ctx context.Context, start, end int64) ([]int64, error) {
	times, err := s.axis.Times(ctx, start, end)
	times = slices.Clone(times)
	for i := range times {
		times[i] += s.by
	}
	return times, err
}
