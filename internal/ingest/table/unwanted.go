package table

import (
	"cmp"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// unwantedRow is one that --where left out. It still tells on which day, or in which of two repeated hours, later rows lie.
type unwantedRow struct {
	stamp.Stamp
	key string
	// before is the row of the batch that comes after it.
	before int
}

// unwantedRows reads the times and keys of the rows that were left out. These may hold anything, so it passes over faults.
// places has the row in the batch at which each row of the block was put, or would have been, and then the batch's length.
func (v *converter) unwantedRows(b *Block, places []int) (rows []unwantedRow) {
	all, own := b.unpicked, &batch{columns: make([][]uint64, v.slots.width)}
	if v.clock.layout == nil {
		own.columns[v.slots.time] = make([]uint64, len(all.Rows))
		all.Typed.Fill(v.clock.columns[0], own.columns[v.slots.time])
	}
	kept := 0
	for row, r := range all.Rows {
		if kept < len(b.Rows) && b.Rows[kept] == r {
			kept++
			continue
		}
		s, timeErr := v.convertTime(all, row, own)
		if _, keyErr := v.convertKey(all, row, own); timeErr == nil && keyErr == nil {
			s.Frame = v.clock.frame
			rows = append(rows, unwantedRow{s, string(own.buffer), places[kept]})
		}
	}
	return rows
}

// unfiltered follows the rows of each key as they are without --where.
type unfiltered map[string]*unfilteredSeries

type unfilteredSeries struct {
	sequence  stamp.Sequence
	last      int64
	direction int
	// isMixed says that its times repeat or turn, as when the condition chooses among several sensors.
	isMixed bool
}

// settle returns a stamp of the repeated hour as the one of the two that all rows of its key show, if they do.
func (all unfiltered) settle(key string, s stamp.Stamp) stamp.Stamp {
	if all == nil {
		return s
	}
	u, started := all[key], true
	if u == nil {
		u, started = &unfilteredSeries{}, false
		all[key] = u
	}
	micros, _ := u.sequence.Next(s)
	if direction := cmp.Compare(micros, u.last); started && s.Fold == 0 {
		u.isMixed, u.direction = u.isMixed || direction == 0 || direction == -u.direction, direction
	}
	// A series that runs forward and has not stepped back may only be too sparse to tell.
	if u.last = micros; !u.isMixed && (u.direction < 0 || u.direction > 0 && micros > s.Micros) {
		return stamp.Stamp{Micros: micros, Frame: s.Frame, Offset: s.Offset - (micros - s.Micros)}
	}
	return s
}
