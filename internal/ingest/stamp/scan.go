package stamp

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// item is one of the up to three parts of a date, before their order is known.
type item struct {
	value, digits int
	isMonth       bool
}

// spelling is a stamp taken apart.
type spelling struct {
	items [3]item
	count int
	// period is 'Q' or 'W' if the second item counts quarters or ISO weeks.
	period byte
	// dotted says that points part the date, as they seldom do when a short year comes first.
	dotted bool

	// firstYear is the earliest that two digits may mean, or 0 for 1969. shortYear says that a pattern read such a year.
	firstYear int
	shortYear bool

	// isSpan says that an end followed, which is not read.
	isSpan bool
	// half is 'a' or 'p' if a word for the morning or the afternoon came before the clock.
	half byte

	hasClock bool
	clock    int64

	hasOffset bool
	offset    int64
	// zoneName is an abbreviation such as "CET" that stands without an offset.
	zoneName []byte
}

// scanner is a cursor over a stamp.
type scanner struct {
	text []byte
	at   int
}

func (s *scanner) done() bool { return s.at >= len(s.text) }

// peek returns the byte at a distance, or 0 outside the text.
func (s *scanner) peek(distance int) byte {
	if uint(s.at+distance) < uint(len(s.text)) {
		return s.text[s.at+distance]
	}
	return 0
}

func (s *scanner) skip(set string) {
	for !s.done() && strings.IndexByte(set, s.text[s.at]) >= 0 {
		s.at++
	}
}

// skipBlank also passes no-break spaces, which some systems put before AM and PM.
func (s *scanner) skipBlank() {
	s.at = len(s.text) - len(bytes.TrimLeftFunc(s.text[s.at:], unicode.IsSpace))
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digitsAhead returns the length of the run of digits at the cursor.
func (s *scanner) digitsAhead() (n int) {
	for isDigit(s.peek(n)) {
		n++
	}
	return n
}

// number reads at most limit digits.
func (s *scanner) number(limit int) (value, digits int) {
	for ; digits < limit && isDigit(s.peek(0)); digits++ {
		value = value*10 + int(s.text[s.at]-'0')
		s.at++
	}
	return value, digits
}

// fraction reads the digits after a decimal mark as microseconds, cutting off the rest.
func (s *scanner) fraction() int64 {
	value, digits := s.number(6)
	s.at += s.digitsAhead()
	for ; digits < 6; digits++ {
		value *= 10
	}
	return int64(value)
}

// word reads a run of letters.
func (s *scanner) word() []byte {
	start := s.at
	for !s.done() {
		r, size := utf8.DecodeRune(s.text[s.at:])
		if !unicode.IsLetter(r) {
			break
		}
		s.at += size
	}
	return s.text[start:s.at]
}

// longestStamp keeps prose from being scanned.
const longestStamp = 100

// scan takes apart a date, a clock time or both. They may stand in the brackets of a log, behind the apostrophe that
// keeps a spreadsheet from converting them, or at the start of a span such as "13.01.2024 00:00 - 13.01.2024 01:00".
func scan(text []byte) (p spelling, ok bool) {
	if len(text) > longestStamp || len(text) == 0 {
		return p, false
	}
	// The end of 2020-01-06/2020-01-12 would pass for a clock and an offset.
	isDays := len(text) == len("2020-01-06/2020-01-12") && text[4] == '-' && text[10] == '/'
	if p, ok = scanBare(bytes.TrimPrefix(text, []byte("'"))); ok && !isDays {
		return p, true
	}
	if text[0] == '[' && text[len(text)-1] == ']' && bytes.IndexByte(text, ':') >= 0 { // A list of numbers has no colon.
		return scanBare(text[1 : len(text)-1])
	}
	start, end, isSpan := bytes.Cut(text, []byte(" - "))
	if !isSpan && bytes.Count(text, []byte("/")) == 1 { // ISO 8601, and the weeks of pandas
		start, end, isSpan = bytes.Cut(text, []byte("/"))
	}
	if !isSpan {
		return p, false
	}
	if _, ok = scanBare(end); ok {
		p, ok = scanBare(start)
	}
	p.isSpan = true
	return p, ok && p.count == 3
}

func scanBare(text []byte) (p spelling, ok bool) {
	s := scanner{text: text}
	if len(text) == 0 || text[0] == '-' {
		return p, false
	}
	for s.skipBlank(); !s.done(); s.skipBlank() {
		switch c := s.peek(0); {
		case isDigit(c):
			ok = p.scanNumber(&s)
		case (c == '+' || c == '-') && p.hasClock && (p.count == 0 || p.count == 3 || s.peek(3) == ':' || isDigit(s.peek(3))),
			(c == '+' || c == '-' && s.peek(3) == ':' && len(text)-s.at == 6 && s.peek(-3) == '-') && p.count == 3:
			ok = p.scanOffset(&s)
		case (c == '[' || c == '(') && p.hasOffset:
			return p, text[len(text)-1] == ']' || text[len(text)-1] == ')'
		case strings.IndexByte(",./-_:@", c) >= 0:
			p.dotted = p.dotted || c == '.'
			s.at++
			ok = true
		default:
			ok = p.scanWord(&s)
		}
		if !ok {
			return p, false
		}
	}
	return p, p.count > 1 || p.count == 0 && p.hasClock
}

func (p *spelling) add(value, digits int, isMonth bool) bool {
	if p.count == len(p.items) {
		return false
	}
	p.items[p.count] = item{value, digits, isMonth}
	p.count++
	return true
}

func (p *spelling) scanNumber(s *scanner) bool {
	digits := s.digitsAhead()
	switch {
	case !p.hasClock && (p.count == 3 || p.count != 1 && digits <= 2 && s.peek(digits) == ':'):
		return p.scanClock(s)
	case p.count == 0 && (digits == 8 || digits == 10 || digits == 12 || digits == 14):
		for _, width := range [...]int{4, 2, 2} {
			value, _ := s.number(width)
			p.add(value, width, false)
		}
		return true
	}
	value, _ := s.number(4)
	return digits != 3 && digits <= 4 && p.add(value, digits, false)
}

// scanClock reads 10:30:15.5, 10.30.15, 10-30-15, 103015, 10h30, or any start of those, and AM or PM.
func (p *spelling) scanClock(s *scanner) bool {
	var parts [3]int
	run, count := s.digitsAhead(), 1
	if run > 6 || run > 2 && run%2 == 1 {
		return false
	}
	parts[0], _ = s.number(2)
	separator := s.peek(0)
	for ; count < 3; count++ {
		if run <= 2 {
			if s.peek(0) != separator || strings.IndexByte(":.-_h", separator) < 0 || !isDigit(s.peek(1)) {
				break
			}
			s.at++
		} else if 2*count == run {
			break
		}
		var digits int
		if parts[count], digits = s.number(2); digits < 2 && separator != ':' {
			return false
		}
	}
	var fraction int64
	if c := s.peek(0); isDigit(s.peek(1)) && (c == '.' || c == ',' || c == ':' && len(s.text[s.at:]) >= 4 && isDigit(s.peek(3))) {
		if count == 2 && p.count == 0 && c == '.' {
			parts = [3]int{0, parts[0], parts[1]} // minutes and seconds, as a stopwatch shows them
		} else if count < 3 {
			return false
		}
		s.at++
		fraction = s.fraction()
	}
	if isDigit(s.peek(0)) || !s.meridiem(&parts[0]) || p.half != 0 && !inHalf(&parts[0], p.half) {
		return false
	}
	p.clock, p.hasClock = clockOf(parts[0], parts[1], parts[2], fraction)
	return p.hasClock
}

// clockOf accepts 24:00:00 and a leap second, which both run into the next day or minute.
func clockOf(hour, minute, second int, fraction int64) (micros int64, ok bool) {
	micros = int64(hour)*Hour + int64(minute)*Minute + int64(second)*Second + fraction
	return micros, minute < 60 && second <= 60 && (hour < 24 || micros == Day)
}

// meridiem applies an AM or PM at the cursor to hour. It fails if the hour does not fit one.
func (s *scanner) meridiem(hour *int) bool {
	ahead := *s
	ahead.skipBlank()
	half := ahead.peek(0) | 0x20
	if half != 'a' && half != 'p' {
		return true
	}
	ahead.at++
	ahead.skip(". ")
	if word := ahead.word(); len(word) != 1 || word[0]|0x20 != 'm' {
		return true
	}
	ahead.skip(".")
	*s = ahead
	return inHalf(hour, half)
}

// inHalf puts an hour in the morning for 'a', and in the afternoon for 'p'.
func inHalf(hour *int, half byte) bool {
	if *hour > 12 {
		return half == 'p' && *hour < 24
	}
	*hour %= 12
	if half == 'p' {
		*hour += 12
	}
	return true
}

// scanOffset reads +01, +0100 or +01:00.
func (p *spelling) scanOffset(s *scanner) bool {
	sign := int64(1)
	if s.peek(0) == '-' {
		sign = -1
	}
	s.at++
	hours, digits := s.number(2)
	if s.peek(0) == ':' {
		s.at++
	}
	minutes, minuteDigits := s.number(2)
	p.hasOffset, p.offset, p.zoneName = true, sign*(int64(hours)*Hour+int64(minutes)*Minute), nil
	return digits > 0 && minuteDigits != 1 && hours <= 18 && minutes < 60 && !isDigit(s.peek(0))
}

func (p *spelling) scanWord(s *scanner) bool {
	word := s.word()
	if len(word) == 1 && word[0] == 'T' {
		return p.count == 3
	}
	var buffer [24]byte
	lower := buffer[:0]
	for _, r := range string(word) {
		lower = utf8.AppendRune(lower, unicode.ToLower(r))
	}
	if month := monthNames[string(lower)]; month > 0 {
		return p.add(month, 0, true)
	}
	switch string(lower) {
	case "z", "utc", "gmt", "ut":
		p.hasOffset = true
		return p.count > 1 || p.hasClock
	case "q", "w":
		p.period = word[0] &^ 0x20
		if p.count == 0 && p.period == 'Q' { // Q1 2021 is kept as 2021 Q1
			quarter, _ := s.number(1)
			s.skip(" -/")
			year, digits := s.number(4)
			return p.add(year, digits, false) && p.add(quarter, 1, false)
		}
		return p.count == 1
	case "上午", "午前", "오전":
		p.half = 'a'
		return !p.hasClock
	case "下午", "午後", "오후":
		p.half = 'p'
		return !p.hasClock
	case "m":
		return p.count == 1 && p.items[0].digits == 4
	}
	if fillers[string(lower)] {
		return true
	}
	if p.hasClock && len(word) >= 3 && len(word) <= 5 && word[len(word)-1] < 'a' && (word[len(word)-1] == 'T' || isZoneName(word)) {
		if !p.hasOffset {
			p.zoneName = word
		}
		return true
	}
	return false
}
