package table

import (
	"fmt"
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
		seconds millis milliseconds zeit zeitstempel datum`)
	// timeQualifiers may stand beside a time word in the name of a column of times.
	timeQualifiers = wordSet("t utc gmt local in since start relative rel")
	dayOfYearNames = wordSet("doy dayofyear yday jday julianday")
	// dateParts are the names of columns that hold one part of a date each, in order.
	dateParts = []map[string]bool{
		wordSet("year yr yyyy yy jahr"), wordSet("month mon mo mm monat"), wordSet("day dy dd tag dayofmonth"),
		wordSet("hour hr hh stunde"), wordSet("minute mn min mm"), wordSet("second sec ss"),
	}
)

// namesTime reports whether a name is of the kind of "Timestamp" or "time (ms)", and unlike "response_time".
func namesTime(name string) bool {
	words, found := stamp.Words(name), false
	for _, word := range words {
		if !timeWords[word] && !timeQualifiers[word] && stamp.UnitIn(word) == "" {
			return false
		}
		found = found || timeWords[word]
	}
	return found || len(words) == 2 && words[0] == "t" && stamp.UnitIn(name) != "" && !strings.HasPrefix(stamp.UnitIn(name), "min")
}

// findTime returns the columns of --time, or else those that clearly hold the time, or none. The hint says
// why a column that may hold it was not taken.
func (t *table) findTime() (columns []int, hint string, err error) {
	if t.opts.Time != "" {
		if strings.EqualFold(t.opts.Time, "none") && findName(t.names(), "none") < 0 {
			return nil, "", nil
		}
		columns, err = t.findColumns("--time", t.opts.Time)
		return columns, "", err
	}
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
	if len(dates) == 2 && t.completesDate(dates[0], dates[1]) {
		return dates, "", nil
	}
	if len(dates) > 1 {
		named := slices.DeleteFunc(slices.Clone(dates), func(c int) bool { return !namesTime(t.columns[c].Name) && !t.unnamed[c] })
		if len(named) != 1 {
			return nil, "", fmt.Errorf("%s and %s both hold times; name one with --time, or give --time none", t.columns[dates[0]].Name, t.columns[dates[1]].Name)
		}
		dates = named
	}
	switch {
	case len(dates) == 1:
		return t.withClock(dates[0], clocks), "", nil
	case t.findDateParts() != nil:
		return t.findDateParts(), "", nil
	}
	columns, hint, err = t.findNumericTime()
	if len(clocks) == 1 && len(columns) == 1 && t.looksLikeDays(columns[0]) {
		return append(columns, clocks[0]), "", nil
	}
	if len(clocks) == 1 && columns == nil && err == nil && (namesTime(t.columns[clocks[0]].Name) || t.unnamed[clocks[0]]) {
		return clocks, "", nil
	}
	return columns, hint, err
}

func (t *table) isDate(c int) bool {
	shapes := &t.profiles[c].shapes
	if frame := t.columns[c].Frame; frame != 0 {
		return frame == stamp.Zoneless || frame == stamp.UTC
	}
	return shapes[stamp.DateOnly]+shapes[stamp.DateAndClock] > shapes[stamp.ClockOnly]+shapes[stamp.Duration]
}

// looksLikeDays reports whether a column of numbers is written like 20240131.
func (t *table) looksLikeDays(c int) bool { return len(t.sample.Cell(0, c)) == len("20240131") }

// withClock adds to a column of dates without times the column that has the times.
func (t *table) withClock(date int, clocks []int) []int {
	p := &t.profiles[date]
	if p.shapes[stamp.DateAndClock] > 0 {
		return []int{date}
	}
	for c := range t.columns {
		isClock := slices.Contains(clocks, c) &&
			(namesTime(t.columns[c].Name) || c == date+1 && (len(clocks) == 1 || t.headless) && len(p.distinct) < min(fewValues, p.filled()))
		if isClock || t.completesDate(date, c) {
			return []int{date, c}
		}
	}
	columns := []int{date}
	if len(p.distinct) < p.filled() {
		columns = append(columns, t.findParts(dateParts[3:], date)...)
	}
	return columns
}

// completesDate reports whether a column is named as the time, and has times of day that only show as such
// after a date, such as 18.30.00 or 0930.
func (t *table) completesDate(date, c int) bool {
	if c == date || t.dropped[c] || !slices.Contains([]string{"time", "zeit", "uhrzeit"}, squash(t.columns[c].Name)) {
		return false
	}
	if t.lacksZeros(c) {
		return true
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

// lacksZeros reports whether a column has times of day as numbers such as 0, 30, 930 and 1000.
func (t *table) lacksZeros(c int) (short bool) {
	for row := range min(len(t.sample.Rows), sampleRows) {
		text := t.sample.Cell(row, c)
		if n, err := strconv.ParseUint(string(text), 10, 16); len(text) > 0 && (err != nil || n > 2400 || n%100 >= 60) {
			return false
		}
		short = short || len(text) == len("930")
	}
	return short
}

// findParts returns a column of whole numbers for each of the parts, as far as there is one.
func (t *table) findParts(parts []map[string]bool, after int) (columns []int) {
	for _, names := range parts {
		c := -1
		for other := range t.columns {
			name := squash(t.columns[other].Name)
			// "min" and "mm" are a minute only beside the hour.
			if names[name] && (name != "min" && name != "mm" || !names["minute"] || other == after+1) && !t.dropped[other] && !t.named[other] && !t.profiles[other].fractional && c < 0 {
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

func (t *table) findDateParts() []int {
	columns := t.findParts(dateParts, -1)
	if len(columns) == 0 || len(trimPoint(t.sample.Cell(0, columns[0]))) != len("2024") {
		return nil
	}
	if c := findName(t.names(), "quarter"); len(columns) == 1 && c >= 0 {
		return append(columns, c)
	}
	if day := t.findParts([]map[string]bool{dayOfYearNames}, -1); len(columns) == 1 && day != nil {
		return slices.Concat(columns, day, t.findParts(dateParts[3:], day[0]))
	}
	// Years alone are the time only if nothing finer tells their rows apart.
	if p := &t.profiles[columns[0]]; len(columns) == 1 && len(p.distinct) < min(fewValues, p.filled()) && t.opts.Series == "" {
		return nil
	}
	return columns
}

// findNumericTime looks for a column of numbers whose name and values both say that it is the time.
func (t *table) findNumericTime() (columns []int, hint string, err error) {
	for c := range t.columns {
		// A name that says little is enough for numbers that look like dates.
		name := t.columns[c].Name
		isFirst := c == 0 && len(t.columns) > 1 && (t.unnamed[c] || strings.EqualFold(name, "t"))
		class := t.classOf(c)
		if t.dropped[c] || t.named[c] || !namesTime(name) && !isFirst || class != classNumber && class != classText {
			continue
		}
		if t.opts.DateFormat != "" {
			return []int{c}, "", nil
		}
		if class == classText {
			if !isFirst && hint == "" && !t.asText[c] {
				hint = fmt.Sprintf("%s is stored as text, since %s is no whole date in a known spelling (--date-format)", name, cell.Quote(t.sample.Cell(0, c)))
			}
			continue
		}
		survey := stamp.Survey{Step: t.step}
		for row := range min(len(t.sample.Rows), sampleRows) {
			survey.Add(t.sample.Cell(row, c))
		}
		layout, _, err := survey.Layout(name, t.zone)
		switch {
		case isFirst && (!survey.IsCalendar() || t.profiles[c].falls):
		case survey.IsCalendar() || err == nil && !layout.IsSteps():
			return []int{c}, "", nil
		case err != nil && hint == "":
			hint = fmt.Sprintf("%s is stored as a channel, since %v", name, err)
		}
	}
	return nil, hint, nil
}
