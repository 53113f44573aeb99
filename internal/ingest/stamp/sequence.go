package stamp

import "fmt"

// Sequence follows the stamps of one series in file order, to settle what a stamp alone leaves open.
type Sequence struct {
	last, step int64
	days       int64
	// fileDays is how far the file's [Progress] had come at the last stamp.
	fileDays int64
	started  bool
	// rises and falls describe the steps between times of day.
	rises, falls moves
}

// moves counts steps in one direction, and keeps the longest.
type moves struct{ n, longest, from, to int64 }

func (m *moves) add(from, to int64) {
	if m.n++; max(to-from, from-to) > m.longest {
		m.longest, m.from, m.to = max(to-from, from-to), from, to
	}
}

// jitter is how far a row may be out of order among times of day, as when several threads write one log.
const jitter = Minute

// Next returns the time of a stamp, and whether the rows before it decided that. An hour that the clocks repeat
// is read as the first one until the stamps turn back. A time of day that falls by over 12 hours has passed midnight,
// and so has one that rises that far while the rows run backwards.
func (q *Sequence) Next(s Stamp) (micros int64, inferred bool) {
	return q.NextIn(&Progress{hasTurned: true}, s)
}

// NextIn is Next for a series among the other rows of a file.
func (q *Sequence) NextIn(file *Progress, s Stamp) (micros int64, inferred bool) {
	s = file.Next(s)
	micros = s.Micros
	switch {
	case s.Fold > 0 && q.started:
		tied := q.step >= s.Fold || -q.step >= s.Fold
		if later := micros + s.Fold; q.step >= 0 && (micros < q.last || tied && micros == q.last) ||
			q.step < 0 && (later < q.last || !tied && later == q.last) {
			micros = later
		}
	case s.Frame == TimeOfDay && !q.started:
		q.days = file.dayOfFirst(micros)
		micros += q.days
	case s.Frame == TimeOfDay:
		switch rise := micros + q.days - q.last; {
		case !file.hasTurned:
			q.days, inferred = q.days+file.days-q.fileDays, file.days > q.fileDays
		case rise < -12*Hour:
			q.days, inferred = q.days+Day, true
		case rise > 12*Hour && q.falls.n > q.rises.n, rise >= Day-jitter && q.days > 0:
			q.days, inferred = q.days-Day, true
		}
		if micros += q.days; micros > q.last {
			q.rises.add(q.last, micros)
		} else if micros < q.last {
			q.falls.add(q.last, micros)
		}
	}
	if q.started && micros != q.last {
		q.step = micros - q.last
	}
	q.last, q.fileDays, q.started = micros, file.days, true
	return micros, inferred || s.Fold > 0
}

// Disorder returns an error if times of day ran both ways, so that the day of a row cannot be told.
func (q *Sequence) Disorder() error {
	against := q.falls
	if q.falls.n > q.rises.n || q.falls.n == q.rises.n && q.rises.longest > q.falls.longest {
		against = q.rises
	}
	if q.rises.n == 0 || q.falls.n == 0 || against.longest <= jitter {
		return nil
	}
	return fmt.Errorf("the times have no date and turn from %s to %s, so their order is unknown; add the date or the hour that they lack, "+
		"or keep the file's order with --time none", TimeOfDay.Format(against.from), TimeOfDay.Format(against.to))
}
