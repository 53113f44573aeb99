package window

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/progress"
)

// cutsOf returns where each of some fractions ends among n things.
func cutsOf(parts []SplitPart, n int64) []int64 {
	// The sum starts just above 0, for fractions such as 1/3 that were computed in floating point and fall short.
	cuts, sum := make([]int64, len(parts)), big.NewRat(1, 1e15)
	for i, part := range parts {
		cuts[i] = min(source.ShareOf(sum.Add(sum, part.Fraction), n), n)
	}
	return cuts
}

// timeRanges appends a record's part in each split, in the order of time.
func (s *Splits) timeRanges(ranges []Piece, record int32) ([]Piece, error) {
	extent := s.Extent(record)
	piece := func(split int, from, to int64) Piece {
		return Piece{int32(split), source.NoTask, source.Range{From: from, To: max(from, to)}, max(from, to)}
	}
	if s.spec.Parts[0].Fraction != nil {
		from := extent.From
		for i, cut := range cutsOf(s.spec.Parts, extent.Len()) {
			ranges, from = append(ranges, piece(i, from, extent.From+cut)), extent.From+cut
		}
		return ranges, nil
	}
	for i, part := range s.spec.Parts {
		from, problem := s.stepOf(record, part.From)
		to, other := s.stepOf(record, part.To)
		if problem = cmp.Or(problem, other); problem != "" {
			return nil, s.errorf("splits."+part.Name, "%s %s; give the range in steps", s.signals.Describe(record), problem)
		}
		in := piece(i, min(max(from, extent.From), extent.To), min(to, extent.To))
		for _, earlier := range ranges {
			if shared := overlapOf(in.Range, earlier.Range); shared.Len() > 0 {
				return nil, s.errorf("splits."+part.Name, "shares steps [%d, %d) of %s with %s. Ranges need not overlap: with a horizon, "+
					"contexts reach back by themselves", shared.From, shared.To, s.signals.Describe(record), s.Names[earlier.Split])
			}
		}
		ranges = append(ranges, in)
	}
	slices.SortStableFunc(ranges, func(a, b Piece) int { return cmp.Compare(a.From, b.From) })
	return ranges, nil
}

// stepOf returns the first step of a record at or after a bound, which may lie outside it, or what keeps it from having one.
func (s *Splits) stepOf(record int32, bound recipe.Bound) (step int64, problem string) {
	switch extent := s.Extent(record); {
	case bound.Open:
		return extent.To, ""
	case bound.Steps < 0:
		return extent.To + bound.Steps, ""
	case !isTime(bound):
		return extent.From + bound.Steps, ""
	}
	time, problem := s.timeOf(record, bound)
	if problem != "" {
		return 0, problem
	}
	return s.signals.Records[record].Frames[0].StepAt(time), ""
}

func isTime(bound recipe.Bound) bool { return bound.IsDuration() || bound.Date != nil }

// timeOf returns the time in a record of a date or a duration, or what keeps it from having one.
func (s *Splits) timeOf(record int32, bound recipe.Bound) (time int64, problem string) {
	r, extent := &s.signals.Records[record], s.Extent(record)
	t, clock := &r.Frames[0].Timeline, s.signals.Data.Clock(r.Position)
	switch {
	case t.IsOrdinal():
		return 0, "has no times"
	case !clock.IsDated && bound.Micros() == nil:
		return 0, "has no date"
	case bound.Date != nil && bound.Zone == nil:
		return clock.TimeOfWall(*bound.Date), ""
	case bound.Date != nil:
		return *bound.Date - clock.Start, ""
	}
	time, times := t.TimeOf(extent.From), int64(1)
	if bound.IsNegative {
		time, times = t.TimeOf(extent.To), -1
	}
	if bound.Duration.In(clock.Zone).IsCalendar() {
		if end := []int64{0}; bound.IsNegative && clock.Times(end, t, extent.To) {
			time = end[0]
		}
		return clock.Add(time, bound.Duration, times), ""
	}
	return time + source.Floor(bound.Micros()), ""
}

// endAtTimes tells the signals when the splits end that a date or a duration closes. That may be within a step, whose bin
// would otherwise take values from the next split.
func (s *Splits) endAtTimes() {
	for split, part := range s.spec.Parts {
		if part.Fraction != nil || part.To.Open || !isTime(part.To) || !s.signals.IsComputed() {
			continue
		}
		ends := make([]int64, len(s.signals.Records))
		for record := range ends {
			ends[record], _ = s.timeOf(int32(record), part.To) // timeRanges reports a record that has none
		}
		s.signals.SplitEnds[split] = ends
	}
}

func (s *Splits) checkRangeZones(ctx context.Context) error {
	for _, part := range s.spec.Parts {
		if isNoted, err := s.checkZones(ctx, "splits."+part.Name, part.From, part.To); isNoted || err != nil {
			ctx = progress.With(ctx, nil)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkZones looks for dates that have a zone while the records have none, or the reverse.
func (s *Splits) checkZones(ctx context.Context, key string, bounds ...recipe.Bound) (isNoted bool, err error) {
	find := func(test func(source.Clock) bool) int {
		return slices.IndexFunc(s.signals.Records, func(r signal.Record) bool {
			clock := s.signals.Data.Clock(r.Position)
			return clock.IsDated && test(clock)
		})
	}
	if slices.ContainsFunc(bounds, func(b recipe.Bound) bool { return b.Zone != nil && *b.Zone != 0 }) {
		if i := find(func(c source.Clock) bool { return c.IsZoneless }); i >= 0 {
			return false, s.errorf(key, "the date has a zone, but the times of %s have none; leave the zone out, or import with --timezone",
				s.signals.Describe(int32(i)))
		}
	}
	isNoted = slices.ContainsFunc(bounds, func(b recipe.Bound) bool { return b.Date != nil && b.Zone == nil }) &&
		find(func(c source.Clock) bool { return !c.IsZoneless && c.Zone == nil }) >= 0
	if isNoted {
		progress.Note(ctx, "the records' times have a zone, so a date without one counts as UTC (%s, as in 2024-01-31T00:00+01:00)", key)
	}
	return isNoted, nil
}
