package stamp

import (
	"cmp"
	"strconv"
	"time"

	"github.com/timeloom/timeloom/internal/period"
)

// Lengths of time in microseconds.
const (
	Millisecond = period.Millisecond
	Second      = period.Second
	Minute      = period.Minute
	Hour        = period.Hour
	Day         = period.Day
)

// order is a set of orders in which a date gives its parts.
type order uint8

const (
	dayFirst order = 1 << iota
	monthFirst
	yearFirst
	anyOrder = dayFirst | monthFirst | yearFirst
)

// date returns the midnight that p names when its parts are in one order. A month's name, a quarter and a
// month without a day are clear in every order.
func (p *spelling) date(o order) (micros int64, ok bool) {
	a, b, c := p.items[0], p.items[1], p.items[2]
	first := item{value: 1, digits: 1}
	switch {
	case p.period == 'Q':
		return p.civil(a, item{value: 3*b.value - 2}, first, p.count == 2 && a.digits == 4)
	case p.period == 'W':
		return isoWeek(a, b.value, max(c.value, 3-p.count))
	case p.count == 2 && (a.isMonth || b.digits == 4):
		return p.civil(b, a, first, !p.hasClock && (a.isMonth || !p.dotted))
	case p.count == 2:
		return p.civil(a, b, first, !p.hasClock && a.digits == 4 && (b.isMonth || !p.dotted))
	case a.isMonth:
		return p.civil(c, a, b, true)
	case b.isMonth && a.digits == 4:
		return p.civil(a, b, c, true)
	case b.isMonth:
		return p.civil(c, b, a, true)
	case o == dayFirst:
		return p.civil(c, b, a, true)
	case o == monthFirst:
		return p.civil(c, a, b, true)
	}
	micros, ok = p.civil(a, b, c, a.digits == 4 || b.digits == 2 && c.digits == 2)
	return micros, ok && (a.digits == 4 || !p.dotted || micros < nextYear)
}

// dependsOnOrder reports whether a date that fits every order, as 05/03/24 does, is another one in each.
func (p *spelling) dependsOnOrder() bool {
	return p.count == 3 && p.period == 0 && !p.items[0].isMonth && !p.items[1].isMonth
}

// hasShortYear reports whether no part of the date has four digits.
func (p *spelling) hasShortYear() bool {
	return p.shortYear || p.items[0] != (item{}) && max(p.items[0].digits, p.items[1].digits, p.items[2].digits) < 4
}

func (p *spelling) civil(year, month, day item, plausible bool) (micros int64, ok bool) {
	if !plausible || year.digits != 2 && year.digits != 4 || month.digits > 2 || day.digits > 2 || day.isMonth {
		return 0, false
	}
	if year.digits == 2 {
		year.value = fullYear(year.value, p.firstYear)
	}
	return midnight(year.value, month.value, day.value)
}

// fullYear returns the year from first on that ends in two digits. Without a first it follows POSIX, as Python does.
func fullYear(short, first int) int {
	first = cmp.Or(first, 1969)
	return first + (short-first%100+100)%100
}

// midnight returns the start of a day in Unix microseconds, if the calendar has that day.
func midnight(year, month, day int) (micros int64, ok bool) {
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && day > period.DaysIn(year, month) {
		return 0, false
	}
	// Years that begin in March have their leap day last.
	if month < 3 {
		year, month = year-1, month+12
	}
	const marchOfYearZero = -719468
	return int64(marchOfYearZero+365*year+year/4-year/100+year/400+(153*(month-3)+2)/5+day-1) * Day, true
}

func isoWeek(year item, week, weekday int) (micros int64, ok bool) {
	fourth, ok := midnight(year.value, 1, 4) // always in week 1
	monday := fourth - period.Weekday(fourth)*Day + int64(week-1)*7*Day
	_, actual := time.UnixMicro(monday).UTC().ISOWeek()
	return monday + int64(weekday-1)*Day, ok && year.digits == 4 && actual == week && weekday >= 1 && weekday <= 7
}

// Format writes a stamp of this frame for a message or a cell.
func (f Frame) Format(micros int64) string {
	moment := time.UnixMicro(micros).UTC()
	switch f {
	case UTC:
		return moment.Format("2006-01-02 15:04:05.999999Z")
	case TimeOfDay:
		return moment.Format("15:04:05.999999")
	case Elapsed:
		return strconv.FormatFloat(float64(micros)/float64(Second), 'f', -1, 64) + " s"
	case Steps:
		return "step " + strconv.FormatInt(micros, 10)
	}
	if micros%Day == 0 {
		return moment.Format(time.DateOnly)
	}
	return moment.Format("2006-01-02 15:04:05.999999")
}

// HasShortYear reports whether a stamp's year has two digits. The format is that of --date-format, or empty.
func HasShortYear(text []byte, format string) bool {
	var p spelling
	layout, err := NewLayout(cmp.Or(format, "dmy"), nil)
	if err == nil {
		layout.parse(text, &p) // Under another order it fails, and has still seen the digits.
	}
	return p.hasShortYear()
}
