package table

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	timeWords = wordSet(`time timestamp timestamps times datetime date dates ds ts stamp epoch unix unixtime elapsed
		seconds millis milliseconds zeit zeitstempel datum uhrzeit yyyymmdd`)
	// formatWords spell a layout in a name such as "Time (HH:MM)".
	formatWords = wordSet("yyyy yy mm dd hh ss hhmm hhmmss")
	// notClockWords name times that are a measurement, and not when a row was taken.
	notClockWords = wordSet("duration dauer length elapsed total pace lap runtime uptime sunrise sunset daylight")
	// timeQualifiers may stand beside a time word in the name of a column of times.
	timeQualifiers = wordSet("t utc gmt local in since start relative rel")
	dayOfYearNames = wordSet("doy dayofyear yday jday julianday")
	// dateParts are the names of columns that hold one part of a date each, in order.
	dateParts = []map[string]bool{
		wordSet("year yr yyyy yy jahr"), wordSet("month mon mo mm monat"), wordSet("day dy dd tag dayofmonth"),
		wordSet("hour hr hh hhmm stunde"), wordSet("minute mn min mm"), wordSet("second sec ss"),
	}
)

// namesTime reports whether a name is of the kind of "Timestamp" or "time (ms)", and unlike "response_time".
func namesTime(name string) bool {
	words, found := stamp.Words(name), false
	for _, word := range words {
		if !timeWords[word] && !timeQualifiers[word] && !formatWords[word] && stamp.UnitIn(word) == "" {
			return false
		}
		found = found || timeWords[word]
	}
	return found || len(words) == 2 && words[0] == "t" && stamp.UnitIn(name) != "" && !strings.HasPrefix(stamp.UnitIn(name), "min")
}

// timeName returns the name of a column with its unit, which may stand in a row of its own.
func (t *schema) timeName(c int) string {
	column := &t.columns[c]
	if stamp.UnitIn(column.Name) == "" && len(stamp.Words(column.Unit)) == 1 && stamp.UnitIn(column.Unit) != "" || strings.Contains(strings.ToLower(column.Unit), "yy") {
		return column.Name + " " + column.Unit
	}
	return column.Name
}

// zoneSuffix ends a squashed name such as that of "Hour (UTC)".
var zoneSuffix = regexp.MustCompile(`(utc|gmt|local)$`)

// copyNumber is what pandas adds to a name that a table has twice.
var copyNumber = regexp.MustCompile(`\.\d+$`)

// timeSearch looks for the columns that hold the time.
type timeSearch struct{ *schema }

// findTwin returns a later column with the same name as c, or -1.
func (t *timeSearch) findTwin(c int) int {
	for other := c + 1; other < len(t.columns); other++ {
		if copyNumber.ReplaceAllString(t.columns[other].Name, "") == t.columns[c].Name && !t.dropped[other] && t.classOf(other) == t.classOf(c) {
			return other
		}
	}
	return -1
}

// findTime returns the columns of --time, or else those that clearly hold the time, or none. The hint says
// why a column that may hold it was not taken.
func (t *schema) findTime() (columns []int, hint string, err error) {
	if t.opts.Time != "" {
		if strings.EqualFold(t.opts.Time, "none") && findName(t.names(), "none") < 0 {
			return nil, "", nil
		}
		columns, err = t.findColumns("--time", t.opts.Time)
		return t.withMeridiem(columns), "", err
	}
	search := &timeSearch{t}
	columns, hint, err = search.detectTime()
	if len(columns) == 1 && search.findTwin(columns[0]) >= 0 {
		return nil, "", fmt.Errorf("columns %d and %d are both named %s, so the channels may not share their times; if they do, give --time %[1]d, "+
			"and otherwise save each time with its channels as a file", columns[0]+1, search.findTwin(columns[0])+1, t.columns[columns[0]].Name)
	}
	return t.withMeridiem(columns), hint, err
}

var (
	meridiem      = regexp.MustCompile(`(?i)^[ap]\.?m\.?$`)
	meridiemNames = wordSet("ampm amorpm meridiem meridian")
)

// withMeridiem adds the column of AM and PM that follows those of a time of day. Under another name, such as shift
// or pollutant, those letters mean something else.
func (t *schema) withMeridiem(columns []int) []int {
	if len(columns) == 0 {
		return nil
	}
	last := columns[len(columns)-1]
	c := last + 1
	if c >= len(t.columns) || t.dropped[c] || t.named[c] || !t.unnamed[c] && !meridiemNames[squash(t.columns[c].Name)] || !meridiem.Match(t.typical(c)) {
		return columns
	}
	shape, name := stamp.ShapeOf(t.typical(last)), squash(t.columns[last].Name)
	isClock := shape == stamp.ClockOnly || shape == stamp.DateAndClock || slices.ContainsFunc(dateParts[3:], func(names map[string]bool) bool { return names[name] })
	isLeftOut := strings.Contains(t.opts.DateFormat, "%") && !strings.Contains(t.opts.DateFormat, "%p")
	if !isClock || isLeftOut || t.columns[last].Frame != 0 || bytes.HasSuffix(t.typical(last), t.typical(c)) {
		return columns
	}
	return append(columns, c)
}

func (t *timeSearch) detectTime() (columns []int, hint string, err error) {
	var dates, clocks []int
	for c := range t.columns {
		if t.classOf(c) != classStamp || t.dropped[c] || t.named[c] {
			continue
		}
		if t.isDate(c) {
			dates = append(dates, c)
		} else {
			clocks = append(clocks, c)
		}
	}
	if c := t.findByPattern(); c >= 0 && dates == nil {
		return t.withClock(c, clocks), "", nil
	}
	if len(dates) == 2 && t.completesDate(dates[0], dates[1]) {
		return dates, "", nil
	}
	if len(dates) > 1 {
		named := slices.DeleteFunc(slices.Clone(dates), func(c int) bool { return !namesTime(t.columns[c].Name) && !t.unnamed[c] })
		if len(named) == 2 {
			named = t.withoutDay(named[0], named[1])
		}
		if t.findTwin(dates[0]) >= 0 {
			return dates[:1], "", nil
		} else if len(named) != 1 {
			return nil, "", fmt.Errorf("%s and %s both hold times; name one with --time, or give --time none", t.columns[dates[0]].Name, t.columns[dates[1]].Name)
		}
		dates = named
	}
	if len(dates) == 1 {
		return t.orFiner(t.withClock(dates[0], clocks))
	}
	if parts := t.findDateParts(); parts != nil {
		if len(parts) == 3 && dateParts[2][squash(t.columns[parts[2]].Name)] {
			parts = append(parts, t.findClock(parts[2], clocks)...)
		}
		return t.orFiner(parts)
	}
	columns, hint, err = t.findNumericTime()
	if steps := t.findSteps(); steps >= 0 && columns == nil && err == nil && clocks == nil {
		return []int{steps}, "", nil
	}
	if len(columns) == 1 && strings.EqualFold(t.opts.DateFormat, "excel") && !t.profiles[columns[0]].fractional {
		return append(columns, t.findClock(columns[0], clocks)...), "", nil
	}
	if len(columns) == 1 && t.looksLikeDays(columns[0]) {
		return t.withClock(columns[0], clocks), "", nil
	}
	if len(clocks) == 1 && columns == nil && err == nil && (namesTime(t.columns[clocks[0]].Name) || t.unnamed[clocks[0]]) {
		return clocks, hint, nil
	}
	if columns == nil && hint == "" && len(clocks) == 1 {
		hint = fmt.Sprintf("%s is stored as text; if it says when each row was taken, give --time %[1]q", t.columns[clocks[0]].Name)
	} else if columns == nil && hint == "" {
		hint = t.yearHint()
	}
	return columns, hint, err
}

// orFiner returns the columns of a date, unless the date repeats and Unix times tell its rows apart. Elapsed times
// may start again each day, so they only get a hint.
func (t *timeSearch) orFiner(date []int) (columns []int, hint string, err error) {
	last := date[len(date)-1]
	p := &t.profiles[last]
	isCoarse := len(date) <= 3 && p.shapes[stamp.DateAndClock]+p.shapes[stamp.ClockOnly] == 0 || len(p.distinct) == 1
	if !isCoarse || !p.hasRepeats() || t.opts.DateFormat != "" {
		return date, "", nil
	}
	finer, _, _ := t.findNumericTime()
	if finer == nil || slices.Contains(date, finer[0]) || t.profiles[finer[0]].stalls && len(t.profiles[finer[0]].distinct) <= len(p.distinct) {
		return date, "", nil
	}
	var survey stamp.Survey
	survey.Add(t.typical(finer[0]))
	if !namesTime(t.columns[finer[0]].Name) || !survey.IsUnix(t.timeName(finer[0])) {
		return date, fmt.Sprintf("%s is stored as a channel; if it says when each row was taken, give --time %[1]q", t.columns[finer[0]].Name), nil
	}
	return finer, "", nil
}

// withoutDay returns two columns of times, or one if the other only repeats its date.
func (t *timeSearch) withoutDay(a, b int) []int {
	day, moment := a, b
	if len(t.typical(a)) > len(t.typical(b)) {
		day, moment = b, a
	}
	for row := range min(len(t.sample.Rows), sampleRows) {
		if !strings.HasPrefix(string(t.sample.Cell(row, moment)), string(t.sample.Cell(row, day))) {
			return []int{a, b}
		}
	}
	return []int{moment}
}

// yearHint tells of a column of years that repeat, which alone are no times.
func (t *timeSearch) yearHint() string {
	year := t.findParts(dateParts[:1], -1)
	if year == nil || len(trimPoint(t.typical(year[0]))) != len("2024") {
		return ""
	}
	return fmt.Sprintf("%[1]s repeats; name the column of series with --series, or add the rest of the date, as in --time %[1]s,week", t.columns[year[0]].Name)
}

// looksLikeDays reports whether a column of numbers is written like 20240131.
func (t *timeSearch) looksLikeDays(c int) bool {
	first := t.typical(c)
	return len(first) == len("20240131") && stamp.ShapeOf(first) == stamp.DateOnly && stamp.UnitIn(t.timeName(c)) == ""
}

// withClock adds to a column of dates without times the columns that have the times.
func (t *timeSearch) withClock(date int, clocks []int) []int {
	columns := []int{date}
	for row := range min(len(t.sample.Rows), sampleRows) {
		if stamp.ShapeOf(withoutMidnight(t.sample.Cell(row, date))) == stamp.DateAndClock {
			return columns
		}
	}
	if clock := t.findClock(date, clocks); clock != nil {
		return append(columns, clock...)
	}
	for c := range t.columns {
		if t.completesDate(date, c) {
			return append(columns, c)
		}
	}
	if t.profiles[date].hasRepeats() {
		columns = append(columns, t.findParts(dateParts[3:], date)...)
	}
	return columns
}

// findClock returns the one of clocks that says when on its day a row was taken, or nil: one that is named as the time,
// or else the neighbour of days that repeat.
func (t *timeSearch) findClock(day int, clocks []int) []int {
	clocks = slices.DeleteFunc(slices.Clone(clocks), func(c int) bool {
		return slices.ContainsFunc(stamp.Words(t.columns[c].Name), func(word string) bool { return notClockWords[word] })
	})
	i := slices.IndexFunc(clocks, func(c int) bool { return namesTime(t.columns[c].Name) })
	if i < 0 && t.profiles[day].hasRepeats() {
		i = slices.Index(clocks, day+1)
	}
	if i < 0 {
		return nil
	}
	return clocks[i : i+1]
}

// completesDate reports whether a column is named as the time, and has times of day that only show as such
// after a date, such as 18.30.00 or 0930.
func (t *timeSearch) completesDate(date, c int) bool {
	if c == date || t.dropped[c] || !slices.Contains([]string{"time", "zeit", "uhrzeit"}, squash(t.columns[c].Name)) {
		return false
	}
	if digits, _ := t.clockDigits(c, 0); digits == len("hhmm") || digits > 0 && t.profiles[date].hasRepeats() {
		return true
	}
	if text := t.typical(c); len(text) >= len("2024-01-31") && stamp.ShapeOf(text) == stamp.DateOnly {
		return false
	}
	k, fits, rows := clock{columns: []int{date, c}, glue: []string{" "}}, 0, min(len(t.sample.Rows), bodyRows)
	var buffer []byte
	for row := range rows {
		if text := k.text(t.sample, row, &buffer); text == nil || stamp.ShapeOf(text) == stamp.DateAndClock && len(t.sample.Cell(row, c)) >= len("0930") {
			fits++
		}
	}
	return fits == rows && t.profiles[c].filled() > 0
}

// clockDigits returns 4 if a column has times of day as numbers such as 0, 30, 930 and 1000, 6 if they have seconds too,
// and otherwise 0. Least is what other files have shown, which counts unless leading zeros show the width.
func (t *schema) clockDigits(c, least int) (digits int, hasZeros bool) {
	highest := uint64(0)
	for row := range min(len(t.sample.Rows), sampleRows) {
		text := t.sample.Cell(row, c)
		n, err := strconv.ParseUint(string(text), 10, 32)
		if len(text) > 0 && (err != nil || n%100 >= 60 || n/100%100 >= 60) || len(text) > len("093000") {
			return 0, false
		}
		highest, hasZeros = max(highest, n), hasZeros || cell.IsPadded(text)
		if len(text) > len("30") {
			digits = max(digits, len(text)+len(text)%2)
		}
	}
	if squash(t.columns[c].Name) == "hhmm" {
		digits = len("hhmm")
	} else if !hasZeros {
		digits = max(digits, least)
	}
	if highest > 240000 || digits == len("hhmm") && highest > 2400 {
		return 0, false
	}
	return digits, hasZeros
}

// findParts returns a column of whole numbers for each of the parts, as far as there is one.
func (t *timeSearch) findParts(parts []map[string]bool, after int) (columns []int) {
	for _, names := range parts {
		c := -1
		for other := range t.columns {
			name := t.partName(other)
			if !names[name] || c >= 0 || t.dropped[other] || t.named[other] || t.profiles[other].fractional {
				continue
			}
			// "min" and "mm" are a minute only beside the hour, and "min" not where there is a "max".
			isMeasure := names["minute"] && ((name == "min" || name == "mm") && other != after+1 || name == "min" && findName(t.names(), "max") >= 0)
			if isWeekday := names["day"] && t.classOf(other) == classText; !isMeasure && !isWeekday {
				c = other
			}
		}
		if c < 0 {
			break
		}
		columns, after = append(columns, c), c
	}
	return columns
}

// partName takes "Hour (UTC)" for the hour, unless another column has an hour too.
func (t *timeSearch) partName(c int) string {
	name := squash(t.columns[c].Name)
	bare := zoneSuffix.ReplaceAllString(name, "")
	for other := 0; bare != name && other < len(t.columns); other++ {
		if other != c && zoneSuffix.ReplaceAllString(squash(t.columns[other].Name), "") == bare {
			return name
		}
	}
	return bare
}

func (t *timeSearch) findDateParts() []int {
	columns := t.findParts(dateParts, -1)
	if len(columns) == 0 || len(trimPoint(t.typical(columns[0]))) != len("2024") {
		return nil
	}
	if c := findName(t.names(), "quarter"); len(columns) == 1 && c >= 0 {
		return append(columns, c)
	}
	if day := t.findParts([]map[string]bool{dayOfYearNames}, -1); len(columns) == 1 && day != nil {
		return slices.Concat(columns, day, t.findParts(dateParts[3:], day[0]))
	}
	// Years alone are the time only if nothing finer tells their rows apart.
	if p := &t.profiles[columns[0]]; len(columns) == 1 && p.hasRepeats() && t.opts.Series == "" {
		return nil
	}
	return columns
}
