package table

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// clock is how the time of a row is read.
type clock struct {
	// columns are joined with glue in between, if there are several.
	columns []int
	glue    []string
	// layout is nil for a column whose times are declared and need no parsing.
	layout *stamp.Layout
	frame  stamp.Frame
}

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
	k, fits, rows := clock{columns: []int{date, c}, glue: []string{" "}}, 0, min(len(t.sample.Rows), bodyRows)
	var buffer []byte
	for row := range rows {
		if text := k.text(t.sample, row, &buffer); text == nil || stamp.ShapeOf(text) == stamp.DateAndClock && len(t.sample.Cell(row, c)) >= len("0930") {
			fits++
		}
	}
	return fits == rows && t.profiles[c].filled() > 0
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
		isFirst := c == 0 && (t.unnamed[c] || strings.EqualFold(name, "t"))
		if t.dropped[c] || t.named[c] || !namesTime(name) && !isFirst || t.classOf(c) != classNumber && (t.classOf(c) != classText || t.opts.DateFormat == "") {
			continue
		}
		if t.opts.DateFormat != "" {
			return []int{c}, "", nil
		}
		var survey stamp.Survey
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

// newClock settles the layout of the time in some columns, reading as far into the file as that takes.
func (t *table) newClock(ctx context.Context, columns []int) (k *clock, remark string, err error) {
	k = &clock{columns: columns, frame: t.columns[columns[0]].Frame}
	if len(columns) == 1 && k.frame != 0 && (k.frame != stamp.Zoneless || t.zone == nil) {
		return k, "", nil
	}
	k.glue = t.glueOf(columns)
	var buffer []byte
	err = t.settleLayout(ctx, k, &remark, func(b *Block, row int, add func([]byte)) {
		if text := k.text(b, row, &buffer); !t.isMissing(text) {
			add(text)
		}
	})
	return k, remark, err
}

var finerThanMicros = regexp.MustCompile(`:\d\d[.,]\d{6}0*[1-9]|^\d{16}0{0,2}[1-9]`)

// settleLayout sets the layout and frame of a clock from the stamps that cells gives for each row.
func (t *table) settleLayout(ctx context.Context, k *clock, remark *string, cells func(b *Block, row int, add func([]byte))) error {
	name := t.columns[k.columns[0]].Name
	var survey stamp.Survey
	var firsts [][]byte
	var unsettled error
	consider := func(b *Block) error {
		for row := range b.Rows {
			cells(b, row, func(text []byte) {
				if survey.Add(text); len(firsts) < bodyRows {
					firsts = append(firsts, slices.Clone(text))
				}
			})
			if row == sampleRows && survey.IsPlain() {
				break
			}
		}
		if t.opts.DateFormat != "" && t.columns[k.columns[0]].Frame == 0 {
			k.layout, unsettled = stamp.NewLayout(t.opts.DateFormat, t.zone)
		} else if k.layout, *remark, unsettled = survey.Layout(name, t.zone); survey.IsOpen() {
			return nil
		}
		return errEnough
	}
	if consider(t.sample) == nil && !t.sample.Last {
		survey, firsts = stamp.Survey{}, nil
		if _, err := t.visit(ctx, consider); err != nil {
			return err
		}
	}
	if unsettled != nil {
		return fmt.Errorf("column %s: %w", name, unsettled)
	}
	k.frame = 0
	for _, text := range firsts {
		if s, ok := k.layout.Parse(text); ok && k.frame == 0 {
			k.frame = s.Frame
		}
	}
	if slices.ContainsFunc(firsts, finerThanMicros.Match) {
		t.file.Notef("the times in %s are cut to whole microseconds", name)
	}
	return nil
}

// glueOf returns what to put between the cells of several columns so that they spell one stamp.
func (t *table) glueOf(columns []int) []string {
	switch {
	case len(columns) == 1:
		return nil
	case t.opts.DateFormat != "" && strings.Contains(t.opts.DateFormat, " "):
		return slices.Repeat([]string{" "}, len(columns))
	case len(trimPoint(t.sample.Cell(0, columns[0]))) > len("2024"):
		return append([]string{" "}, slices.Repeat([]string{":"}, len(columns))...)
	}
	glue := append([]string{"-", "-", " "}, slices.Repeat([]string{":"}, len(columns))...)
	if second := squash(t.columns[columns[1]].Name); t.classOf(columns[1]) == classNumber && (second == "quarter" || second == "qtr" || second == "q") {
		glue[0] = "-Q"
	} else if t.classOf(columns[1]) == classNumber && strings.Contains(second, "week") {
		glue[0] = "-W"
	}
	return glue
}

// text returns the stamp of a row, put together in buffer if it has several columns.
func (k *clock) text(b *Block, row int, buffer *[]byte) []byte {
	if len(k.columns) == 1 {
		return b.Cell(row, k.columns[0])
	}
	text := (*buffer)[:0]
	for i, c := range k.columns {
		part := b.Cell(row, c)
		if len(part) == 0 {
			return nil
		}
		if i > 0 {
			text = append(text, k.glue[i-1]...)
		}
		text = append(text, trimPoint(part)...)
	}
	*buffer = text
	return text
}

// trimPoint undoes how pandas writes a part of a date whose column ever had a gap.
func trimPoint(part []byte) []byte {
	if len(part) > len("2024.0") {
		return part
	}
	return bytes.TrimSuffix(part, []byte(".0"))
}

// read parses a stamp. The fault continues a message that names the cell.
func (k *clock) read(text []byte) (s stamp.Stamp, fault string) {
	s, ok := k.layout.Parse(text)
	switch {
	case !ok:
		return s, k.layout.Explain(text)
	case s.Frame != k.frame:
		return s, stamp.Mismatch(s.Frame, k.frame)
	}
	return s, ""
}

// noteClock says which columns gave the time and how they were read.
func (t *table) noteClock(k *clock, remark string) {
	var names []string
	for _, c := range k.columns {
		names = append(names, t.columns[c].Name)
	}
	if t.opts.Time == "" {
		t.file.Notef("the time is taken from %s (--time)", strings.Join(names, " and "))
	}
	if remark != "" {
		t.file.Notef("in %s, %s (--date-format)", names[0], remark)
	}
}
