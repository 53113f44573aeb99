package stamp

// Progress follows all rows of a file, whatever their series. While they run forward, they show which day or which of
// two repeated hours has come, also to a series that has too few rows to tell.
type Progress struct {
	// IsInterleaved says that its series take turns, so that a new one starts on the day that the others have reached.
	IsInterleaved bool

	first, latest, days int64
	midnight            int64 // the last that started its day
	started             bool
	isRepeat            bool // the rows are in the second of two hours that read the same
	hasTurned           bool
	hasLateMidnight     bool
}

// MidnightEndsDay reports whether the rows step back only where 00:00 follows the last hours of its own date.
func (p *Progress) MidnightEndsDay() bool { return p.hasLateMidnight && !p.hasTurned }

// Next takes a stamp. If it lies in an hour that the clocks are known to show for the second time, it returns that time.
func (p *Progress) Next(s Stamp) Stamp {
	if p.hasTurned || !p.started && s.Fold > 0 {
		return s
	}
	if !p.started {
		p.first, p.latest, p.started = s.Micros, s.Micros, true
	}
	rise, isMidnight := s.Micros+p.days-p.latest, (s.Micros+s.Offset)%Day == 0 && s.Fold == 0
	p.isRepeat = s.Fold > 0 && (p.isRepeat || rise < -jitter)
	switch {
	case s.Frame == TimeOfDay && rise < -12*Hour:
		p.days, rise = p.days+Day, rise+Day
	case s.Frame != TimeOfDay && isMidnight && rise >= 0:
		p.midnight = s.Micros
	case s.Frame != TimeOfDay && isMidnight && rise >= -Day && rise <= LastHours-Day && s.Micros != p.midnight:
		p.hasLateMidnight, rise = true, 0
	case p.isRepeat && rise+s.Fold >= -jitter:
		s, rise = Stamp{Micros: s.Micros + s.Fold, Frame: s.Frame, Offset: s.Offset - s.Fold}, rise+s.Fold
	}
	p.hasTurned = rise < -jitter || s.Frame == TimeOfDay && rise >= Day-jitter
	p.latest += max(rise, 0)
	return s
}

// LastHours is how long before the end of a day its last row may be, where the ones after it are absent.
const LastHours = 3 * Hour

// dayOfFirst returns the start of the day of a new series' first time of day. A series that comes after all rows of
// another starts with that one, unless it would then lie half a day before it.
func (p *Progress) dayOfFirst(timeOfDay int64) int64 {
	if p.IsInterleaved && !p.hasTurned {
		return p.days
	} else if p.days > 0 && timeOfDay < p.first-12*Hour {
		return Day
	}
	return 0
}
