package stamp

// Progress follows all rows of a file, whatever their series. While they run forward, they show which day or which of
// two repeated hours has come, also to a series that has too few rows to tell.
type Progress struct {
	// IsInterleaved says that its series take turns, so that a new one starts on the day that the others have reached.
	IsInterleaved bool

	last, days int64
	started    bool
	isRepeat   bool // the rows are in the second of two hours that read the same
	hasTurned  bool
}

// Next takes a stamp. If it lies in an hour that the clocks are known to show for the second time, it returns that time.
func (p *Progress) Next(s Stamp) Stamp {
	if p.hasTurned || !p.started && s.Fold > 0 {
		return s
	}
	if s.Frame == TimeOfDay && p.started && s.Micros+p.days-p.last < -12*Hour {
		p.days += Day
	}
	if p.isRepeat = s.Fold > 0 && (p.isRepeat || s.Micros < p.last-jitter); p.isRepeat {
		later := Stamp{Micros: s.Micros + s.Fold, Frame: s.Frame, Offset: s.Offset - s.Fold}
		if p.hasTurned = later.Micros < p.last-jitter; !p.hasTurned {
			s = later
		}
	}
	rise := s.Micros + p.days - p.last
	p.hasTurned = p.hasTurned || p.started && (rise < -jitter || s.Frame == TimeOfDay && rise >= Day-jitter)
	p.last, p.started = s.Micros+p.days, true
	return s
}
