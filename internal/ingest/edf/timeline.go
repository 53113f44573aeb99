package edf

import (
	"context"
	"fmt"
	"math/big"
	"math/bits"
	"sort"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/timef"
)

// stretch is data records that follow each other without a gap.
type stretch struct {
	first, count int64
	// onset counts from the first data record.
	onset time.Duration
}

// timeline places the data records in time.
type timeline struct {
	duration time.Duration
	// tolerance is how far an onset may be from the end of the record before, and still follow it.
	tolerance time.Duration
	// origin is the first record's onset, after the header's start.
	origin    time.Duration
	stretches []stretch
	// moved is the most that the tolerance was used.
	moved time.Duration
}

func (t *timeline) add(record int64, onset time.Duration) error {
	if record == 0 {
		t.origin, t.stretches = onset, []stretch{{count: 1}}
		return nil
	}
	last := &t.stretches[len(t.stretches)-1]
	end := last.onset + time.Duration(last.count)*t.duration
	switch gap := onset - t.origin - end; {
	case gap.Abs() <= t.tolerance:
		last.count++
		t.moved = max(t.moved, gap.Abs())
	case gap < 0:
		return fmt.Errorf("data record %d starts at %s, before the one before it ends at %s", record+1, onset, t.origin+end)
	default:
		t.stretches = append(t.stretches, stretch{first: record, count: 1, onset: onset - t.origin})
	}
	return nil
}

// placement is where the samples of signals with one rate lie.
type placement struct {
	axis *timef.Axis
	// On a regular axis, starts holds each stretch's first step, and length includes the gaps.
	starts []int64
	length int64
}

// maxStretching bounds how much longer gaps may make a signal before it gets an irregular axis instead.
const maxStretching = 1000

// place keeps a regular axis, with null steps in the gaps, if every stretch starts on it.
func (t *timeline) place(perRecord int64) (*placement, error) {
	period, err := timef.PeriodOfRate(big.NewRat(perRecord*int64(time.Second), int64(t.duration)))
	if err != nil {
		return nil, err
	}
	regular := &placement{axis: timef.RegularAxis(period)}
	last := t.stretches[len(t.stretches)-1]
	recorded := (last.first + last.count) * perRecord
	for _, s := range t.stretches {
		onset := s.onset.Microseconds()
		step := regular.axis.StepAt(onset)
		if regular.axis.TimeOf(step)-onset > 1 || step/maxStretching > recorded {
			return &placement{axis: t.irregularAxis(perRecord, recorded)}, nil
		}
		regular.starts, regular.length = append(regular.starts, step), step+s.count*perRecord
	}
	return regular, nil
}

// values lays a signal's recorded samples out on the placement's axis.
func (p *placement) values(t *timeline, recorded frames.Digital, perRecord int64) timef.Values {
	if p.starts == nil {
		return &recorded
	}
	recordBytes := perRecord * int64(recorded.Width)
	runs := make([]frames.Run, len(t.stretches))
	for i, s := range t.stretches {
		part := recorded
		part.Lane = recorded.Lane.Slice(s.first*recordBytes, s.count*recordBytes)
		runs[i] = frames.Run{Start: p.starts[i], Values: &part}
	}
	return frames.WithGaps(runs, p.length, recorded.DType)
}

func (t *timeline) irregularAxis(perRecord, length int64) *timef.Axis {
	times := &offsets{timeline: t, perRecord: perRecord, length: length}
	return &timef.Axis{Kind: timef.AxisIrregular, Offsets: times, Last: times.of(length - 1)}
}

// offsets computes the time of each recorded sample.
type offsets struct {
	*timeline
	perRecord, length int64
}

func (o *offsets) Len() int64 { return o.length }

func (o *offsets) of(step int64) int64 {
	after := sort.Search(len(o.stretches), func(i int) bool { return o.stretches[i].first*o.perRecord > step })
	s := o.stretches[after-1]
	high, low := bits.Mul64(uint64(step-s.first*o.perRecord), uint64(o.duration))
	elapsed, _ := bits.Div64(high, low, uint64(o.perRecord))
	return (s.onset + time.Duration(elapsed)).Microseconds()
}

func (o *offsets) Read(_ context.Context, start, end int64) ([]int64, error) {
	if err := timef.CheckRange(start, end, o.length); err != nil {
		return nil, err
	}
	times := make([]int64, end-start)
	for i := range times {
		times[i] = o.of(start + int64(i))
	}
	return times, nil
}
