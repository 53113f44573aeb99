package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/period"
)

// orderCheck looks at the times of one file in the order of its rows. Sorting puts right the rows that are shuffled or
// newest first. But where a log runs one way and steps back in a pattern, sorting would mix up what does not belong
// together, so the cause is settled from the file or reported.
type orderCheck struct {
	*stack
	file *stackedFile
	plan *plan
}

// move is the step from one row of a track to its next.
type move struct {
	row      int64
	track    uint64
	from, to int64
}

// errAmended says that a part has learnt something, and must be read again.
var errAmended = errors.New("the plan was amended")

// checkOrder runs before the stack is sorted.
func (s *stack) checkOrder(ctx context.Context, f *stackedFile, p *plan) error {
	if p.clock == nil {
		return nil
	}
	o := &orderCheck{s, f, p}
	var turns, stalls int64
	for i := range s.tracks {
		if t := &s.tracks[i]; t.file == len(s.files)-1 {
			turns, stalls = turns+t.turns(), stalls+t.stalls
			if err := t.sequence.Disorder(); err != nil {
				return fmt.Errorf("column %s: %w%s", o.timeName(), err, s.seriesHint())
			}
		}
	}
	if s.opts.Sort && (!f.sorted || stalls > 0) {
		s.opts.Use("--sort")
		return nil
	}
	// The rows that --where left out may be all that shows it.
	if p.keep != nil && p.clock.zoneColumn < 0 && f.progress.MidnightEndsDay() && !f.midnightEndsDay && !s.opts.Sort {
		f.midnightEndsDay = true
		return errAmended
	}
	if p.clock.layout != nil && p.clock.layout.Counts() {
		if err := o.checkUnit(ctx); err != nil {
			return err
		}
	}
	if zone := p.clock.zone; zone != nil && p.zone == nil && zone != time.UTC && !strings.Contains(zone.String(), "/") {
		if err := o.checkFixedZone(ctx); err != nil {
			return err
		}
	}
	// Two series that take turns repeat half of the stamps.
	if 5*stalls >= 2*f.n {
		if err := o.checkRepeats(ctx); err != nil {
			return err
		}
	}
	var checks []func(context.Context) error
	if turns > 0 {
		checks = append(checks, o.checkMidnight, o.checkHours, o.checkOverlap, o.checkRestart)
	}
	if turns+stalls > 0 && f.inferred > 0 && f.kind.frame == stamp.UTC && p.clock.zone != nil {
		checks = append(checks, o.checkFold)
	}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// turns counts the steps against a track's usual direction.
func (t *track) turns() int64 { return min(t.rises, t.falls) }

// isLog reports whether a track mostly runs one way. Shuffled rows turn at every second step.
func (t *track) isLog() bool { return 3*t.turns() < t.rises+t.falls }

func (o *orderCheck) timeName() string { return o.plan.columns[o.plan.timeColumns[0]].Name }

// isTurn reports whether a move goes against the direction of its track.
func (o *orderCheck) isTurn(m move) bool {
	t := &o.tracks[m.track]
	return m.to != m.from && m.to < m.from == (t.rises >= t.falls)
}

// eachMove passes on the moves in the order of the rows. The first row of a track moves from its own time.
func (o *orderCheck) eachMove(ctx context.Context, visit func(move) error) error {
	last, started := make([]int64, len(o.tracks)), make([]bool, len(o.tracks))
	return ignoreEnough(o.each(ctx, o.file.extent, []int{o.slots.track, o.slots.time}, func(start int64, columns [][]uint64) error {
		for i, number := range columns[0] {
			m := move{start + int64(i), number, last[number], int64(columns[1][i])}
			if !started[number] {
				m.from, started[number] = m.to, true
			}
			last[number] = m.to
			if err := visit(m); err != nil {
				return err
			}
		}
		return nil
	}))
}

// fault is an error about a move. The message continues with its cause.
func (o *orderCheck) fault(m move, format string, args ...any) error {
	line, err := o.lineOf(m.row)
	if err != nil {
		return err
	}
	frame := o.file.kind.frame
	return fmt.Errorf("%s, column %s: %s is followed by %s%s", o.plan.place(line), o.timeName(), frame.Format(m.from), frame.Format(m.to), fmt.Sprintf(format, args...))
}

// checkUnit looks for a count that grows or shrinks a thousandfold from one row to the next.
func (o *orderCheck) checkUnit(ctx context.Context) error {
	isUnix := o.file.kind.frame == stamp.UTC
	return o.eachMove(ctx, func(m move) error {
		low, high, t := min(m.from, m.to), max(m.from, m.to), &o.tracks[m.track]
		if low <= 0 || high/900 < low || high/1300 > low || !isUnix && (t.turns() > 1 || t.rises+t.falls < 5) {
			return nil
		}
		if o.opts.Use("--sort"); o.opts.Sort {
			return nil
		}
		return o.fault(m, ", as if the unit changed by a factor of 1,000; write one unit throughout, or give --sort if the times are right")
	})
}

// checkMidnight amends the part if its rows turn only because 00:00 stands at the end of its own date.
func (o *orderCheck) checkMidnight(ctx context.Context) error {
	zone := o.plan.clock.zone
	if frame := o.file.kind.frame; o.file.midnightEndsDay || frame != stamp.Zoneless && (frame != stamp.UTC || zone == nil) {
		return nil
	}
	moved := func(micros int64) int64 {
		if wall := period.Wall(micros, zone); wall%stamp.Day == 0 {
			return wall + stamp.Day
		}
		return period.Wall(micros, zone)
	}
	mended := true
	shortestTurn, longestOther := int64(math.MaxInt64), stamp.LastHours
	err := o.eachMove(ctx, func(m move) error {
		after := move{track: m.track, from: moved(m.from), to: moved(m.to)}
		length := max(after.to-after.from, after.from-after.to)
		if !o.isTurn(m) {
			longestOther = max(longestOther, length)
		} else if shortestTurn = min(shortestTurn, length); o.isTurn(after) {
			mended = false
			return errEnough
		}
		// The clocks of a zone go back once a year, which is no turn.
		mended = mended && (!o.isTurn(after) || length <= stamp.Hour && zone != nil)
		return nil
	})
	if err != nil || !mended || shortestTurn > longestOther {
		return err
	}
	o.file.midnightEndsDay = true
	return errAmended
}

// checkHours looks for an hour that the clocks repeated, and for a clock of twelve hours without AM and PM.
func (o *orderCheck) checkHours(ctx context.Context) error {
	if o.file.kind.frame != stamp.Zoneless {
		return nil
	}
	hourOf := func(micros int64) int64 { return (micros%stamp.Day + stamp.Day) % stamp.Day / stamp.Hour }
	var noon *move
	allHours := false
	err := o.eachMove(ctx, func(m move) error {
		allHours = allHours || hourOf(m.to) < 1 || hourOf(m.to) > 12
		if noon == nil && m.to < m.from && m.from-m.to < 12*stamp.Hour && hourOf(m.from) == 12 && hourOf(m.to) == 1 {
			noon = new(m)
		}
		length := max(m.to-m.from, m.from-m.to)
		if length <= stamp.Minute || length > stamp.Hour || !o.isTurn(m) || !o.tracks[m.track].isLog() {
			return nil
		}
		zone := stamp.FoldZone(min(m.from, m.to))
		if zone == "" {
			return nil
		}
		return o.fault(m, ", as when the clocks are put back; name the zone of the times, as in --timezone %s", zone)
	})
	if err != nil || allHours || noon == nil {
		return err
	}
	return o.fault(*noon, " and every hour is from 1 to 12, as if AM and PM were lost; export the times again, or keep the file's order with --time none%s", o.seriesHint())
}

// checkFixedZone looks for a step that is an hour off when the clocks change, since a name such as "Time (CET)" often
// stands for local time, in summer too.
func (o *orderCheck) checkFixedZone(ctx context.Context) error {
	steps, fixed := make([]int64, len(o.tracks)), o.plan.clock.zone
	return o.eachMove(ctx, func(m move) error {
		step, before := m.to-m.from, steps[m.track]
		if steps[m.track] = step; before == 0 || max(step-before, before-step) != stamp.Hour {
			return nil
		}
		zone := stamp.ChangingZone(period.Wall(m.from, fixed)-m.from, m.from, m.to)
		if zone == "" {
			return nil
		}
		return o.fault(m, ", as when the clocks change, although the name has one offset; name the zone of the times, as in --timezone %s, or give --timezone=%s", zone, fixed)
	})
}

// checkFold looks for rows in the hour that the clocks repeat whose order cannot say which of the two they are in:
// they are shuffled or turn there, or only there do times occur twice, as when rows were sorted by the local time.
func (o *orderCheck) checkFold(ctx context.Context) error {
	zone, started := o.plan.clock.zone, make([]bool, len(o.tracks))
	var doubt, repeat *move
	repeatsElsewhere := false
	err := o.eachMove(ctx, func(m move) error {
		t, stalls := &o.tracks[m.track], started[m.track] && m.from == m.to
		switch started[m.track] = true; {
		case stalls && !stamp.IsShownTwice(m.to, zone):
			repeatsElsewhere = true
		case stalls:
			repeat = cmp.Or(repeat, &m)
		case (o.isTurn(m) || t.turns() > 0 && !t.isLog()) && (stamp.IsShownTwice(m.from, zone) || stamp.IsShownTwice(m.to, zone)):
			doubt = &m
			return errEnough
		}
		return nil
	})
	if !repeatsElsewhere {
		doubt = cmp.Or(doubt, repeat)
	}
	if err != nil || doubt == nil {
		return err
	}
	line, err := o.lineOf(doubt.row)
	return cmp.Or(err, fmt.Errorf("%s, column %s: the clocks of %s show an hour twice around %s, and the order of the rows does not say which is which; "+
		"export the rows in their true order or with offsets, or leave out --timezone to keep the times as written",
		o.plan.place(line), o.timeName(), zone, stamp.Zoneless.Format(period.Wall(doubt.to, zone))))
}

// checkRestart looks for a clock that falls back to about its zero, as it does when a device starts again.
func (o *orderCheck) checkRestart(ctx context.Context) error {
	if frame := o.file.kind.frame; frame == stamp.Steps || frame == stamp.TimeOfDay {
		return nil
	}
	return o.eachMove(ctx, func(m move) error {
		if t := &o.tracks[m.track]; m.to < 0 || m.to >= m.from/50 || !t.isLog() || t.rises < t.falls {
			return nil
		}
		return o.fault(m, ", as if the clock started again; --time none keeps the file's order, and --sort sorts the rows if the times are right")
	})
}

// checkRepeats looks for a column that names the series whose rows share each stamp.
func (o *orderCheck) checkRepeats(ctx context.Context) error {
	slot, isName, err := o.findKey(ctx, true)
	if err != nil || !isName {
		return err
	}
	if o.slots.track < 0 {
		o.file.series = o.columns[slot].name
		return errAmended
	}
	return fmt.Errorf("column %s: the times repeat for each %s, so the table seems to hold more series; give %s, or --sort to keep them together",
		o.timeName(), o.columns[slot].name, o.seriesFlags(slot))
}

// overlap is how the runs of a log would mix if its rows were sorted. A run lasts from one turn to the next.
type overlap struct {
	// switches counts the neighbours that come from different runs.
	rows, turns, switches int64
	first, last           int64
	// isEven says that the sorted times have one step.
	isEven bool
}

// A late row switches runs up to three times, and runs that only stand in the wrong order once.
func (v *overlap) isMixed() bool { return v.switches > 3*v.turns+1 }

// returnsToStart reports whether a turn undoes nearly all the time that came before it.
func (v *overlap) returnsToStart(m move) bool {
	start := v.first
	if m.to > m.from { // The log runs backwards.
		start = v.last
	}
	return math.Abs(float64(m.to-start)) < math.Abs(float64(m.from-start))/10
}

func (o *orderCheck) measureOverlap(ctx context.Context) (map[uint64]*overlap, error) {
	runs := spill.New(3, o.file.File.Scratch)
	pending, run := make([][]uint64, 3), make([]uint64, len(o.tracks))
	flush := func() error {
		err := runs.Append(pending)
		pending[0], pending[1], pending[2] = pending[0][:0], pending[1][:0], pending[2][:0]
		return err
	}
	err := o.eachMove(ctx, func(m move) error {
		if t := &o.tracks[m.track]; t.turns() == 0 || !t.isLog() {
			return nil
		}
		if o.isTurn(m) {
			run[m.track]++
		}
		pending[0], pending[1], pending[2] = append(pending[0], m.track), append(pending[1], uint64(m.to)), append(pending[2], run[m.track])
		if len(pending[0]) < 1<<12 {
			return nil
		}
		return flush()
	})
	if err = cmp.Or(err, flush()); err == nil {
		runs, err = runs.Sort(ctx, 0, 1)
	}
	if err != nil {
		return nil, err
	}
	found := map[uint64]*overlap{}
	var v *overlap
	var number, lastRun, step uint64
	err = (&stack{rows: runs}).each(ctx, extent{0, runs.Len()}, []int{0, 1, 2}, func(_ int64, columns [][]uint64) error {
		for i := range columns[0] {
			now, run := columns[1][i], columns[2][i]
			if v == nil || columns[0][i] != number {
				number, v = columns[0][i], &overlap{turns: o.tracks[columns[0][i]].turns(), first: int64(now), isEven: true}
				found[number], lastRun = v, run
			} else if v.rows == 1 {
				step = now - uint64(v.last)
			}
			if v.isEven = v.isEven && (v.rows == 0 || now-uint64(v.last) == step && step > 0); run != lastRun {
				v.switches++
			}
			v.rows, v.last, lastRun = v.rows+1, int64(now), run
		}
		return nil
	})
	return found, errors.Join(err, runs.Discard())
}

// checkOverlap looks for runs that cover the same time, as those of several sensors do.
func (o *orderCheck) checkOverlap(ctx context.Context) error {
	found, err := o.measureOverlap(ctx)
	if maps.DeleteFunc(found, func(_ uint64, v *overlap) bool { return !v.isMixed() }); err != nil || len(found) == 0 {
		return err
	}
	slot, isName, err := o.findKey(ctx, false)
	if err != nil {
		return err
	}
	isEven := !slices.ContainsFunc(slices.Collect(maps.Values(found)), func(v *overlap) bool { return !v.isEven })
	if isName && !isEven && o.slots.track < 0 {
		o.file.series = o.columns[slot].name
		return errAmended
	}
	return o.eachMove(ctx, func(m move) error {
		// Runs that fill each other's gaps are one series, and so is a clock that was set back once, but not to the start.
		switch v := found[m.track]; {
		case v == nil || !o.isTurn(m):
			return nil
		case isName || slot >= 0 && !v.isEven && v.turns > 1:
			return o.fault(m, ", where %s changes, so the table seems to hold several series; give %s, or --sort if it is one", o.columns[slot].name, o.seriesFlags(slot))
		case v.isEven || v.turns == 1 && 2*v.switches < v.rows && !v.returnsToStart(m):
			return nil
		}
		return o.fault(m, ", and the rows from there cover the same time again; if they are other series, name their column with --series or --pivot; "+
			"--time none keeps the file's order, and --sort mixes the rows by time")
	})
}

// findKey returns a column that parts the rows into series which never turn, or -1. It prefers one that looks like
// a name of series. If isStrict is set, the series must not repeat a time either.
func (o *orderCheck) findKey(ctx context.Context, isStrict bool) (slot int, isName bool, err error) {
	for _, isName := range []bool{true, false} {
		for _, slot := range o.file.slots {
			if column := o.columns[slot]; o.mayNameSeries(slot) != isName || o.stats[slot].real || o.stats[slot].varied || column.role == roleUnit || column.ofTags {
				continue
			}
			if parts, err := o.partsCleanly(ctx, slot, isStrict); err != nil || parts {
				return slot, isName, err
			}
		}
	}
	return -1, false, nil
}

func (o *orderCheck) partsCleanly(ctx context.Context, slot int, isStrict bool) (bool, error) {
	last := map[[2]uint64]int64{}
	err := o.each(ctx, o.file.extent, []int{o.slots.track, o.slots.time, slot}, func(_ int64, columns [][]uint64) error {
		for i, number := range columns[0] {
			key, now := [2]uint64{number, columns[2][i]}, int64(columns[1][i])
			before, seen := last[key]
			last[key] = now
			isBroken := seen && (isStrict && now == before || o.isTurn(move{track: number, from: before, to: now}))
			if key[1] == Null || isBroken || 2*int64(len(last)) > o.file.n || len(last) > 1<<20 {
				return errEnough
			}
		}
		return nil
	})
	return err == nil, ignoreEnough(err)
}
