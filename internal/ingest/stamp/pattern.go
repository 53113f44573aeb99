package stamp

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/timeloom/timeloom/internal/period"
)

var (
	// placeholders are the layouts of spreadsheets, Java and Go, longest first.
	placeholders = strings.NewReplacer(
		"HH:MM", "%H:%M", "HH:mm", "%H:%M", "hh:mm", "%H:%M", "HHMM", "%H%M", "HHmm", "%H%M", ".SSS", ".%f",
		"YYYY", "%Y", "yyyy", "%Y", "YY", "%y", "yy", "%y", "MMMM", "%B", "MMM", "%b", "mmm", "%b", "MM", "%m", "mm", "%m",
		"DD", "%d", "dd", "%d", "HH", "%H", "hh", "%H", "SS", "%S", "ss", "%S", "M", "%m", "D", "%d", "d", "%d", "H", "%H",
		"2006", "%Y", "January", "%B", "Jan", "%b", "01", "%m", "02", "%d", "06", "%y", "15", "%H", "04", "%M", "05", "%S",
		"1", "%m", "2", "%d")
	shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y",
		"%e", "%d", "%-", "%", "%:z", "%z", "%OS", "%S")
	wellFormed = regexp.MustCompile(`^([^%]|%[YymdHIMSfpzZbBaAj%])*$`)
)

// compilePattern returns a format in the directives of strptime that [matchPattern] knows.
func compilePattern(format string) (pattern string, ok bool) {
	if !strings.Contains(format, "%") {
		format = placeholders.Replace(format)
	}
	pattern = shorthands.Replace(format)
	has := func(letters string) bool {
		return regexp.MustCompile("%[" + letters + "]").MatchString(pattern)
	}
	// A day without a year would need a guess.
	return pattern, wellFormed.MatchString(pattern) && (has("Yy") || has("HIMS") && !has("mdbBj"))
}

// matchPattern returns the midnight of text, and its clock and zone in p. A pattern may stop after the date
// or the seconds, and the text after the date: what remains is read in any spelling.
func matchPattern(pattern string, text []byte, firstYear int) (micros int64, p spelling, ok bool) {
	s := scanner{text: text}
	year, month, day, dayOfYear := 0, 1, 1, 0
	var clock [3]int
	var fraction int64
	for i := 0; i < len(pattern); i++ {
		if s.done() && p.count > 0 && !p.hasClock && (strings.HasPrefix(pattern[i+1:], "%H") || strings.HasPrefix(pattern[i+1:], "%I")) ||
			strings.HasPrefix(pattern[i:], ".%f") && s.done() {
			break
		}
		if pattern[i] == ' ' {
			s.skipBlank()
			continue
		}
		directive := pattern[i] == '%'
		if directive {
			i++
		}
		digits := 1
		switch c := pattern[i]; {
		case !directive || c == '%':
			if s.done() || s.peek(0) != c {
				return 0, p, false
			}
			s.at++
		case c == 'Y':
			year, digits = s.number(4)
			p.count, digits = 3, digits/4
		case c == 'y':
			year, digits = s.number(2)
			p.count, p.shortYear, year = 3, true, fullYear(year, firstYear)
		case c == 'm':
			month, digits = s.number(2)
		case c == 'd':
			day, digits = s.number(2)
		case c == 'j':
			dayOfYear, digits = s.number(3)
			digits = min(digits, dayOfYear)
		case c == 'b' || c == 'B':
			month = monthNames[string(bytes.ToLower(s.word()))]
		case c == 'a' || c == 'A':
			digits = len(s.word())
		case c == 'f':
			digits, fraction = s.digitsAhead(), s.fraction()
		case c == 'p':
			if before := s.at; !s.meridiem(&clock[0]) || s.at == before {
				return 0, p, false
			}
		case c == 'z' || c == 'Z':
			if !p.scanZone(&s) {
				return 0, p, false
			}
		default:
			clock[max(0, strings.IndexByte("HMS", c))], digits = s.number(2)
			p.hasClock = true
		}
		if digits == 0 {
			return 0, p, false
		}
	}
	if p.hasClock && strings.HasSuffix(pattern, "%S") && s.peek(0) == '.' {
		s.at++
		fraction = s.fraction()
	}
	// Without a date, the first part counts on, as in 47:37.
	var beyond int64
	if p.count == 0 && strings.HasPrefix(pattern, "%H:") {
		beyond, clock[0] = int64(clock[0]/24)*Day, clock[0]%24
	} else if p.count == 0 && strings.HasPrefix(pattern, "%M:") {
		beyond, clock[1] = int64(clock[1]/60)*Hour, clock[1]%60
	}
	if p.clock, ok = clockOf(clock[0], clock[1], clock[2], fraction); !ok || !p.scanRest(&s) {
		return 0, p, false
	}
	p.clock += beyond
	if p.count == 0 {
		return 0, p, true
	}
	micros, ok = midnight(year, month, day)
	return micros + int64(max(0, dayOfYear-1))*Day, p, ok && dayOfYear <= 337+period.DaysIn(year, 2)
}

func (p *spelling) scanZone(s *scanner) bool {
	if c := s.peek(0); c == '+' || c == '-' {
		return p.scanOffset(s)
	}
	return p.scanWord(s) && (p.hasOffset || p.zoneName != nil)
}

// scanRest reads the clock and the zone that follow what a pattern has described.
func (p *spelling) scanRest(s *scanner) bool {
	if c := s.peek(0); !p.hasClock && (c == ' ' || c == 'T') && isDigit(s.peek(1)) {
		s.at++
		if !p.scanClock(s) {
			return false
		}
	}
	s.skipBlank()
	return s.done() || p.hasClock && p.scanZone(s) && s.done()
}
