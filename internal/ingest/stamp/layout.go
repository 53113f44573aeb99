// Package stamp reads time stamps and frequencies. It settles one layout for a whole column, and where the
// column fits two it returns an error instead of choosing.
package stamp

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/period"
)

// Frame says what the microseconds of a stamp count from.
type Frame uint8

// The frames.
const (
	// Zoneless is a wall-clock reading, counted from 1970 as if it were UTC.
	Zoneless Frame = iota + 1
	// UTC is Unix time.
	UTC
	// TimeOfDay counts from a midnight of unknown date.
	TimeOfDay
	// Elapsed counts from an unknown moment.
	Elapsed
	// Steps are positions that give an order and no time. Each step counts as one microsecond.
	Steps
)

// Stamp is a time that has been read.
type Stamp struct {
	Micros int64
	Frame  Frame
	// Fold is not 0 if a zone's clocks showed this time twice. The second time is that much later.
	Fold int64
	// Offset is how far the clocks were ahead of UTC, where the stamp or its zone says so.
	Offset int64
}

// Layout reads the stamps of one column. It is safe for concurrent use.
type Layout struct {
	// At most one of pattern and count is set. Without either, dates are read in any spelling and this order.
	pattern string
	count   *counter
	order   order
	zone    *time.Location
	// chosen says that the order was chosen from the dates, and is not merely that of ISO 8601.
	chosen bool
	// FirstYear is that of --first-year: the earliest year that two digits may mean.
	FirstYear int
}

// FormatHelp lists what [NewLayout] accepts, for messages.
const FormatHelp = `a pattern such as "%d/%m/%Y %H:%M"; dmy, mdy or ymd; unix, unix-ms, unix-us, unix-ns or excel; ` +
	"seconds, milliseconds, microseconds, nanoseconds, minutes, hours or days for elapsed time; or steps"

var orderNames = map[string]order{
	"dmy": dayFirst, "dayfirst": dayFirst, "day-first": dayFirst,
	"mdy": monthFirst, "monthfirst": monthFirst, "month-first": monthFirst,
	"ymd": yearFirst, "yearfirst": yearFirst, "year-first": yearFirst, "iso": yearFirst, "iso8601": yearFirst,
}

// NewLayout returns the layout that a --date-format names. Stamps without a zone are in zone, if it is not nil.
func NewLayout(format string, zone *time.Location) (*Layout, error) {
	name := strings.ToLower(format)
	if o, ok := orderNames[name]; ok {
		return &Layout{order: o, zone: zone}, nil
	}
	if count, ok := counters[name]; ok {
		return &Layout{count: &count, zone: zone}, nil
	}
	pattern, ok := compilePattern(format)
	if !ok {
		return nil, fmt.Errorf("--date-format %q is not understood; give %s", format, FormatHelp)
	}
	return &Layout{pattern: pattern, zone: zone}, nil
}

// IsSteps reports whether the layout reads positions and not times.
func (l *Layout) IsSteps() bool { return l.count != nil && l.count.frame == Steps }

// Counts reports whether the layout reads numbers of some unit of time.
func (l *Layout) Counts() bool { return l.count != nil && l.count.frame != Steps }

// ChosenOrder returns the order of day, month and year if it was told from the dates, and otherwise "".
func (l *Layout) ChosenOrder() string {
	if !l.chosen {
		return ""
	}
	return l.order.String()
}

// In returns the layout for stamps whose zone is another.
func (l *Layout) In(zone *time.Location) *Layout {
	placed := *l
	placed.zone = zone
	return &placed
}

// nextYear is where the future begins, which no two-digit year is taken to mean.
var nextYear, _ = midnight(time.Now().Year()+1, 1, 1)

// Parse reads a trimmed cell. If it fails, [Layout.Explain] says why.
func (l *Layout) Parse(text []byte) (stamp Stamp, ok bool) {
	if l.order == yearFirst && l.zone == nil {
		if stamp, ok = parseISO(text); ok {
			return stamp, true
		}
	}
	var p spelling
	stamp, ok = l.parse(text, &p)
	switch {
	case !ok || l.isFuture(stamp, &p):
		return stamp, false
	case stamp.Frame != Zoneless || l.zone == nil && p.zoneName == nil:
		return stamp, true
	}
	placed, ok := l.place(stamp.Micros, p.zoneName)
	if !ok && !p.hasClock && p.zoneName == nil { // A day whose midnight the clocks skip starts when they do.
		start := period.Instant(stamp.Micros, l.zone)
		return Stamp{Micros: start, Frame: UTC, Offset: offsetAt(start, l.zone)}, true
	}
	return placed, ok
}

func (l *Layout) isFuture(stamp Stamp, p *spelling) bool {
	return stamp.Micros >= nextYear && l.FirstYear == 0 && p.hasShortYear()
}

// LacksCentury reports whether a cell is refused only because its two-digit year would lie in the future.
func (l *Layout) LacksCentury(text []byte) bool {
	var p spelling
	stamp, ok := l.parse(text, &p)
	return ok && l.isFuture(stamp, &p)
}

// Explain continues the sentence "the text ..." for a cell that [Layout.Parse] refuses.
func (l *Layout) Explain(text []byte) string {
	var p spelling
	stamp, ok := l.parse(text, &p)
	switch year := time.UnixMicro(stamp.Micros).UTC().Year(); {
	case ok && l.isFuture(stamp, &p):
		return fmt.Sprintf("has a year of two digits that may be %d or %d; give --first-year %d for years up to this one, or --first-year 1969 for years up to 2068",
			year-100, year, time.Now().Year()-99)
	case ok && p.zoneName != nil:
		return fmt.Sprintf("is in the zone %s, which is not clear by itself; name it with --timezone, such as America/Chicago, or -06:00 if it holds all year", p.zoneName)
	case ok:
		return fmt.Sprintf("does not exist in %s, where clocks skip it; check --timezone", l.zone)
	case l.pattern != "":
		return fmt.Sprintf("does not fit the layout %q; check --date-format", l.pattern)
	case l.count != nil && l.count.frame == UTC && unixUnit(text) >= 0:
		return fmt.Sprintf("looks like %s, but the column is read as %s; write one unit throughout, or check --date-format",
			counters[unixFormats[unixUnit(text)]].name, l.count.name)
	case l.count != nil:
		return fmt.Sprintf("is not a time in %s; check --date-format", l.count.name)
	}
	return fmt.Sprintf("is not a date in the column's layout (%s); correct it, or give --date-format", l.order)
}

func (o order) String() string {
	switch o {
	case dayFirst:
		return "day first"
	case monthFirst:
		return "month first"
	}
	return "year first"
}

// parse reads a stamp without regard to a zone's name, which it leaves in p.
func (l *Layout) parse(text []byte, p *spelling) (stamp Stamp, ok bool) {
	switch {
	case l.count != nil:
		return l.count.parse(text)
	case l.pattern != "":
		stamp.Micros, *p, ok = matchPattern(l.pattern, text, l.FirstYear)
	default:
		if l.order == yearFirst {
			if stamp, ok = parseISO(text); ok {
				return stamp, true
			}
		}
		if *p, ok = scan(text); !ok {
			stamp.Micros, ok = parseDuration(text)
			return Stamp{Micros: stamp.Micros, Frame: Elapsed}, ok
		}
		if p.firstYear = l.FirstYear; p.count > 0 {
			stamp.Micros, ok = p.date(l.order)
		}
	}
	stamp.Offset = p.offset
	stamp.Micros += p.clock - p.offset
	switch {
	case p.count == 0:
		stamp.Frame = TimeOfDay
	case p.hasOffset:
		stamp.Frame = UTC
	default:
		stamp.Frame = Zoneless
	}
	return stamp, ok
}

// parseISO is the fast path for 2006-01-02, then 15:04:05, a fraction, and Z or an offset.
func parseISO(text []byte) (stamp Stamp, ok bool) {
	if len(text) != 10 && len(text) < 19 || text[4] != '-' {
		return Stamp{}, false
	}
	year, month, day, valid := threePairs(text[2:], '-')
	stamp.Frame, valid = Zoneless, valid && isDigit(text[0]) && isDigit(text[1])
	if stamp.Micros, ok = midnight(int(text[0]-'0')*1000+int(text[1]-'0')*100+year, month, day); len(text) == 10 || !ok {
		return stamp, ok && valid
	}
	hour, minute, second, ok := threePairs(text[11:], ':')
	if !ok || text[10] != ' ' && text[10] != 'T' {
		return Stamp{}, false
	}
	var fraction int64
	s := scanner{text: text, at: 19}
	if s.peek(0) == '.' && isDigit(s.peek(1)) {
		s.at++
		fraction = s.fraction()
	}
	clock, ok := clockOf(hour, minute, second, fraction)
	stamp.Micros += clock
	switch s.peek(0) {
	case 'Z':
		stamp.Frame = UTC
		s.at++
	case '+', '-':
		var p spelling
		valid = valid && p.scanOffset(&s)
		stamp.Micros, stamp.Frame, stamp.Offset = stamp.Micros-p.offset, UTC, p.offset
	}
	return stamp, ok && valid && s.done()
}

// threePairs reads eight bytes such as 15:04:05 in one word.
func threePairs(text []byte, separator uint64) (a, b, c int, ok bool) {
	const separators = 1<<16 | 1<<40
	word := binary.LittleEndian.Uint64(text) ^ (0x3030003030003030 | separator*separators)
	pairs := word*10 + word>>8
	return int(byte(pairs)), int(byte(pairs >> 24)), int(byte(pairs >> 48)), (word|(word+0x0606000606000606))&0xF0F0FFF0F0FFF0F0 == 0
}

// parseDuration reads "2 days 03:04:05.5" and "-1 days +23:59:59", as pandas and Python print them, and "125:04:05".
func parseDuration(text []byte) (micros int64, ok bool) {
	s := scanner{text: text}
	sign := int64(1)
	if s.peek(0) == '-' {
		sign, s.at = -1, 1
	}
	hours, digits := s.number(6)
	if s.skipBlank(); digits > 0 && s.peek(0) == 'd' {
		if word := string(s.word()); word != "day" && word != "days" {
			return 0, false
		}
		// The sign is that of the days alone.
		micros, sign = sign*int64(hours)*Day, 1
		if s.skip(", +"); s.done() {
			return micros, true
		}
		hours, digits = s.number(2)
	}
	var parts [2]int
	for i := range parts {
		if digits == 0 || s.peek(0) != ':' {
			return 0, false
		}
		s.at++
		parts[i], digits = s.number(2)
	}
	var fraction int64
	if s.peek(0) == '.' {
		s.at++
		fraction = s.fraction()
	}
	clock, ok := clockOf(0, parts[0], parts[1], fraction)
	return micros + sign*(int64(hours)*Hour+clock), ok && digits == 2 && s.done()
}

// Shape is what a text looks like before any layout is known.
type Shape uint8

// The shapes.
const (
	NoStamp Shape = iota
	DateOnly
	ClockOnly
	DateAndClock
	Duration
)

// ShapeOf says whether a trimmed cell could be a stamp. Bare numbers are the caller's to rule out first.
func ShapeOf(text []byte) Shape {
	p, ok := scan(text)
	switch {
	case !ok:
		if _, ok := parseDuration(text); ok {
			return Duration
		}
		return NoStamp
	case p.count == 0:
		return ClockOnly
	case p.orders() == 0:
		return NoStamp
	case p.hasClock:
		return DateAndClock
	}
	return DateOnly
}

// orders returns the orders under which p is a date.
func (p *spelling) orders() (fits order) {
	for o := dayFirst; o <= yearFirst; o <<= 1 {
		if _, ok := p.date(o); ok || p.count == 0 {
			fits |= o
		}
	}
	return fits
}
