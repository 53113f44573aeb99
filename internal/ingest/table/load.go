package table

import (
	"context"
	"math"
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
)

// loader carries out a plan: it moves the rows to a store, in the order of series and time.
type loader struct {
	*table
	*plan
	spare sync.Pool // of batches

	rows  *spill.Store
	heap  *spill.Heap
	stats []stats
	// labels has the first texts of each channel, which are stored by number, and all the names of series.
	labels []labels
	// lengths has the number of rows of each series.
	lengths   []int64
	sequences []stamp.Sequence

	lastSeries int64
	// scattered says that the rows of a series are not together, and unsorted that they go back in time.
	scattered, unsorted bool
	lastTimes           []int64
	turns               turns
	filled, inferred    int64
	bad                 tally
}

// mostLabels is the most categories of an enum.
const mostLabels = 1000

func (t *table) newLoader(p *plan) *loader {
	return &loader{
		table: t, plan: p, rows: spill.New(p.width, t.file.Scratch), heap: spill.NewHeap(t.file.Scratch),
		stats: make([]stats, len(p.channels)), labels: make([]labels, p.width),
	}
}

func (l *loader) load(ctx context.Context) error {
	skipped, err := scan(ctx, l.table, l.convert, func(_ *Block, b *batch) error {
		defer l.spare.Put(b)
		return l.add(b)
	})
	if err != nil {
		return err
	}
	if l.filled == 0 {
		return errNoRows
	}
	if l.clock == nil && l.series == nil {
		l.lengths[0] = l.filled // without the empty rows at the end
	}
	if err := l.checkOrder(); err != nil {
		return err
	}
	for _, note := range l.notes {
		note()
	}
	l.noteSkips(skipped)
	l.noteNamesakes()
	l.noteTally(l.bad, "%s that cannot be read left out, first %s (--skip-bad-rows)")
	if l.inferred > 0 && l.clock.frame == stamp.TimeOfDay {
		l.file.Notef("the clock is taken to pass midnight %s, as the rows have no date", cell.Count(l.inferred, "time"))
	} else if l.inferred > 0 {
		l.file.Notef("%s in an hour that the clocks repeat, placed by the order of the rows (--timezone)", cell.Count(l.inferred, "stamp"))
	}
	var keys []int
	if l.scattered || l.unsorted && l.series != nil {
		keys = append(keys, l.seriesSlot)
	}
	if l.unsorted {
		keys = append(keys, l.timeSlot)
		l.file.Notef("the rows are not in order of time, and were sorted")
	}
	if keys != nil {
		l.rows, err = l.rows.Sort(ctx, keys...)
	}
	return err
}

// add takes the batches in file order.
func (l *loader) add(b *batch) error {
	if b.err != nil {
		return b.err
	}
	for slot, channel := range l.channels {
		l.stats[slot].add(b.stats[slot])
		if channel.class == classText {
			if err := l.recode(b, slot); err != nil {
				return err
			}
		}
	}
	series := 1
	if l.series != nil {
		if err := l.recode(b, l.seriesSlot); err != nil {
			return err
		}
		series = len(l.labels[l.seriesSlot].texts)
	}
	for len(l.lengths) < series {
		l.lengths, l.lastTimes = append(l.lengths, 0), append(l.lastTimes, math.MinInt64)
	}
	l.follow(b)
	if l.bad.add(b.bad); b.filled > 0 {
		l.filled = l.rows.Len() + int64(b.filled)
	}
	return l.rows.Append(b.columns)
}

// recode replaces the batch's own numbers for texts with those of the whole table, or with places in the heap.
func (l *loader) recode(b *batch, slot int) (err error) {
	const longestLabel = 200
	known := &l.labels[slot]
	codes := make([]uint64, len(b.labels[slot].texts))
	for i, text := range b.labels[slot].texts {
		text = cell.Text([]byte(text))
		if _, ok := known.codes[text]; ok || slot == l.seriesSlot || len(known.texts) < mostLabels && len(text) <= longestLabel {
			codes[i], _ = known.code([]byte(text))
			continue
		}
		l.stats[slot].wide = true
		if codes[i], err = l.heap.Add(text); err != nil {
			return err
		}
	}
	for i, code := range b.columns[slot] {
		if code != Null {
			b.columns[slot][i] = codes[code]
		}
	}
	return nil
}

// follow counts the rows of each series, settles the times that depend on the rows before, and checks the order.
func (l *loader) follow(b *batch) {
	var times []int64
	if l.clock != nil {
		times = spill.View[int64](b.columns[l.timeSlot])
	}
	inSequence := l.clock != nil && (l.zone != nil || l.clock.frame == stamp.TimeOfDay)
	if inSequence {
		l.sequences = append(l.sequences, make([]stamp.Sequence, len(l.lengths)-len(l.sequences))...)
	}
	for row := range b.columns[0] {
		if l.series != nil {
			series := int64(b.columns[l.seriesSlot][row])
			l.scattered, l.lastSeries = l.scattered || series < l.lastSeries, series
		}
		if l.lengths[l.lastSeries]++; times == nil {
			continue
		}
		if inSequence {
			s := stamp.Stamp{Micros: times[row], Frame: l.clock.frame}
			if l.zone != nil {
				s.Fold = b.folds[row]
			}
			var inferred bool
			if times[row], inferred = l.sequences[l.lastSeries].Next(s); inferred {
				l.inferred++
			}
		}
		l.unsorted = l.unsorted || times[row] < l.lastTimes[l.lastSeries]
		l.turns.add(l.lastTimes[l.lastSeries], times[row])
		l.lastTimes[l.lastSeries] = times[row]
	}
}
