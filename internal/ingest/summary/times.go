package summary

import (
	"math"

	"github.com/timeloom/timeloom/timef"
)

// Times follows the times of the first and last step.
type Times struct {
	first, last     int64
	zoned, zoneless bool
}

// Add returns the window that the record's signals cover.
func (t *Times) Add(record *timef.Record) timef.Window {
	covered, lastStep := timef.Window{Start: math.MaxInt64}, int64(0)
	for _, signal := range record.Signals() {
		window, timed := signal.Window()
		if !timed {
			continue
		}
		covered = timef.Window{Start: min(covered.Start, window.Start), End: max(covered.End, window.End)}
		if lastStep = max(lastStep, signal.Axis.Last); signal.Axis.Kind == timef.AxisRegular {
			lastStep = max(lastStep, signal.Axis.TimeOf(signal.Values.Len()-1))
		}
	}
	if record.Clock == nil || record.Clock.Start == nil || covered.End == 0 {
		return covered
	}
	first, last := *record.Clock.Start+covered.Start, *record.Clock.Start+lastStep
	if !t.zoned && !t.zoneless {
		t.first, t.last = first, last
	}
	t.first, t.last = min(t.first, first), max(t.last, last)
	t.zoned, t.zoneless = t.zoned || !record.Clock.Zoneless, t.zoneless || record.Clock.Zoneless
	return covered
}

// Describe sets the summary's first and last time.
func (t *Times) Describe(s *Summary, notes *Notes) {
	if t.zoned || t.zoneless {
		s.First, s.Last, s.Zoneless = TimeText(t.first), TimeText(t.last), t.zoneless
	}
	if t.zoned && t.zoneless {
		notes.Addf("some records have a zone and others have none (--timezone)")
	}
}
