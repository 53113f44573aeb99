package resample

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Grid is the steps that the channels of a group are brought to.
type Grid struct{ source.Timeline }

// maxCalendarSteps bounds a grid that holds the time of each step.
const maxCalendarSteps = 1 << 24

var errTooManySteps = errors.New("would have more steps than can be counted")

// NewGrid returns the grid from the start of a timeline to a time. If isAligned, and always for months, it starts where
// the record's clock or calendar starts such a step.
func NewGrid(freq period.Step, isAligned bool, clock source.Clock, lead *source.Timeline, last int64) (*Grid, error) {
	if freq.IsCalendar() && !clock.IsDated {
		return nil, fmt.Errorf("has no date, and %s follows the calendar; give a fixed length", freq)
	}
	start := lead.Start()
	own, _ := period.Parse(lead.Calendar)
	if isAligned || freq.Months() > 0 && own != freq {
		start = clock.TimeOfWall(aligned(clock.Wall(start), freq))
		if freq.Days() == 0 && !freq.IsCalendar() { // The clocks may show that reading twice.
			start = lead.Start() - (clock.Wall(lead.Start()) - aligned(clock.Wall(lead.Start()), freq))
		}
	}
	if local := freq.In(clock.Zone); local.IsCalendar() {
		if own == freq && start == lead.Start() && lead.TimeOf(lead.Steps-1) == last {
			return &Grid{*lead}, nil
		}
		if grid, err := calendarGrid(freq, clock, local.Origin(clock.Start+start)-clock.Start, last); grid != nil || err != nil {
			return grid, err
		}
	}
	g := &Grid{source.Timeline{Kind: timef.AxisRegular, Period: freq.Period, Offset: start}}
	if lead.IsRegular() && lead.Period == freq.Period && start == lead.Start() {
		g.Timeline = *lead
	}
	if float64(last-start)/freq.MeanLength() >= source.MaxSteps {
		return nil, errTooManySteps
	}
	g.Steps = g.StepAt(last + 1)
	return g, nil
}

// aligned returns the latest reading of a clock, up to a given one, at which a step starts: a whole number of steps
// after midnight, a Monday, or the first day of a month, quarter or year.
func aligned(wall int64, freq period.Step) int64 {
	past := func(unit int64) int64 { return (wall%unit + unit) % unit }
	midnight := wall - past(period.Day)
	switch months := freq.Months(); {
	case months > 0:
		year, month, _ := time.UnixMicro(wall).UTC().Date()
		if 12%months == 0 || months%12 == 0 {
			month -= (month - 1) % time.Month(months)
		}
		return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	case freq.IsCalendar():
		return midnight
	case freq.Period.Den != 1:
		return wall - past(freq.Period.Num)
	case freq.Period.Num%(7*period.Day) == 0:
		return midnight - period.Weekday(wall)*period.Day
	}
	return wall - past(period.Day)%freq.Period.Num
}

// calendarGrid returns nil for local days that are all 24 hours long.
func calendarGrid(freq period.Step, clock source.Clock, start, last int64) (*Grid, error) {
	if float64(last-start)/freq.MeanLength() > maxCalendarSteps {
		return nil, errTooManySteps
	}
	stamps, isEven := []int64{start}, freq.Days() > 0
	var next int64
	for {
		next = clock.Add(start, freq, int64(len(stamps)))
		if isEven = isEven && next-stamps[len(stamps)-1] == freq.Period.Num; next > last {
			break
		}
		stamps = append(stamps, next)
	}
	if isEven {
		return nil, nil
	}
	return &Grid{source.Timeline{
		Kind: timef.AxisIrregular, Steps: int64(len(stamps)), Stamps: slices.Clip(stamps), Calendar: freq.String(), CalendarEnd: next,
	}}, nil
}

// From returns so many steps of a regular grid, from one on.
func (g *Grid) From(first, steps int64) source.Timeline {
	t := g.Timeline
	t.StartIndex, t.Steps = t.StartIndex+first, steps
	return t
}

// RatioOf returns the ratio of a regular grid's rate to that of a regular timeline.
func (g *Grid) RatioOf(own *source.Timeline) (Ratio, error) {
	ratio := new(big.Rat).Quo(source.Micros(own.Period), source.Micros(g.Period))
	if ratio.Num().BitLen() > 48 || ratio.Denom().BitLen() > 48 {
		return Ratio{}, fmt.Errorf("(%s) has no simple ratio to this rate", own.Describe())
	}
	return Ratio{Up: ratio.Num().Int64(), Down: ratio.Denom().Int64()}, nil
}

// Bins returns the steps of the grid that a timeline falls into, and a function for [Bins.First].
func (g *Grid) Bins(own *source.Timeline) (first func(bin int64) int64, out source.Timeline, err error) {
	switch {
	case !g.IsRegular():
		in := *own
		return func(bin int64) int64 {
			if bin >= g.Steps {
				return in.Steps
			}
			return in.Clamp(in.StepAt(g.Stamps[bin]))
		}, g.Timeline, nil
	case own.IsStamped():
		bins := Stamped{Stamps: own.Stamps, Origin: g.Start(), Num: g.Period.Num, Den: g.Period.Den}
		return bins.First, g.From(0, bins.Len(own.Steps)), nil
	}
	ratio, err := g.RatioOf(own)
	if err != nil {
		return nil, out, err
	}
	step, isOnStep := g.StepNear(own.Start())
	if step = max(step, 0); !isOnStep {
		step--
		into := new(big.Rat).Quo(big.NewRat(own.Start()-g.TimeOf(step), 1), source.Micros(g.Period))
		ratio.Phase = source.ShareOf(into, ratio.Down)
	}
	return ratio.First, g.From(step, ratio.Len(own.Steps)), nil
}
