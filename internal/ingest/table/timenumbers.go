package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// findNumericTime looks for a column of numbers whose name and values both say that it is the time.
func (t *timeSearch) findNumericTime() (columns []int, hint string, err error) {
	for c := range t.columns {
		// A name that says little is enough for numbers that look like dates.
		name := t.columns[c].Name
		isFirst := c == 0 && len(t.columns) > 1 && (t.unnamed[c] || strings.EqualFold(name, "t"))
		class := t.classOf(c)
		if t.dropped[c] || t.named[c] || class != classNumber && class != classText {
			continue
		}
		if t.isMonthAndYear(c) {
			return []int{c}, "", nil
		}
		if !namesTime(name) && !isFirst {
			hint = cmp.Or(hint, t.dateHint(c))
			continue
		}
		if t.opts.DateFormat != "" {
			return []int{c}, "", nil
		}
		if class == classText {
			if !isFirst && hint == "" && !t.asText[c] {
				hint = fmt.Sprintf("%s is stored as text, since %s is no whole date in a known spelling (--date-format)", name, cell.Quote(t.typical(c)))
			}
			continue
		}
		survey := stamp.Survey{Step: t.step}
		for row := range min(len(t.sample.Rows), sampleRows) {
			survey.Add(t.sample.Cell(row, c))
		}
		layout, _, err := survey.Layout(t.timeName(c), t.zone)
		switch {
		case isFirst && (!survey.IsCalendar() || t.profiles[c].falls):
		case survey.IsCalendar() || survey.MayBeUnix() || err == nil && !layout.IsSteps():
			return []int{c}, "", nil
		case err != nil && survey.MayBeSerial() && (!t.profiles[c].falls || !slices.Equal(stamp.Words(name), []string{"time"})):
			return []int{c}, "", nil // which is refused with the flags that settle it
		case err != nil && hint == "":
			hint = fmt.Sprintf("%s is stored as a channel, since %v", name, err)
		}
	}
	return nil, hint, nil
}

// dateHint tells of a column such as MESS_DATUM or created_time, whose numbers look like dates although its name leaves that open.
func (t *timeSearch) dateHint(c int) string {
	name := t.columns[c].Name
	if !slices.ContainsFunc(stamp.Words(name), func(word string) bool { return timeWords[word] }) {
		return ""
	}
	var survey stamp.Survey
	for row := range min(len(t.sample.Rows), bodyRows) {
		survey.Add(t.sample.Cell(row, c))
	}
	if !survey.IsCalendar() {
		return ""
	}
	return fmt.Sprintf("%s is stored as a channel; if numbers such as %s are the time, give --time %[1]q", name, t.typical(c))
}

// findByPattern returns the first column that mostly fits a --date-format with a year in it, or -1. One that is
// named as the time comes first.
func (t *timeSearch) findByPattern() (found int) {
	layout, err := stamp.NewLayout(t.opts.DateFormat, nil)
	if err != nil || layout.Counts() || layout.IsSteps() {
		return -1
	}
	layout.FirstYear = 1969
	found = -1
	rows := min(len(t.sample.Rows), bodyRows)
	for c, column := range t.columns {
		fits := 0
		for row := range rows {
			if s, ok := layout.Parse(t.sample.Cell(row, c)); ok && (s.Frame == stamp.Zoneless || s.Frame == stamp.UTC) {
				fits++
			}
		}
		isNamed := namesTime(column.Name) || dateParts[0][squash(column.Name)]
		if 2*fits > rows && !t.dropped[c] && !t.named[c] && (found < 0 || isNamed) {
			if found = c; isNamed {
				break
			}
		}
	}
	return found
}

var monthAndYear = regexp.MustCompile(`^(0[1-9]|1[0-2])\.(19|20)\d\d$`)

// isMonthAndYear reports whether a column is named as a date, and has months such as 07.2011, which pass for numbers.
func (t *schema) isMonthAndYear(c int) bool {
	p := &t.profiles[c]
	for text := range p.distinct {
		if !monthAndYear.MatchString(text) {
			return false
		}
	}
	name := t.columns[c].Name
	return p.points > 0 && (namesTime(name) || dateParts[1][squash(name)] || squash(name) == "period")
}

// findSteps returns a column of step numbers, or -1. Under a name as vague as "step", no number may repeat in a
// series, and they must be in order or leave none out.
func (t *timeSearch) findSteps() int {
	vague := -1
	for c, column := range t.columns {
		p, name := &t.profiles[c], squash(column.Name)
		if t.dropped[c] || t.named[c] || t.classOf(c) != classNumber || p.fractional || p.cells[classMissing] > 0 && !stamp.NamesSteps(name) {
			continue
		}
		if stamp.NamesSteps(column.Name) {
			return c
		}
		if vague < 0 && (name == "step" || name == "time" || name == "t" || name == "timestamp") && t.numbersSteps(c) {
			vague = c
		}
	}
	return vague
}

func (t *timeSearch) numbersSteps(c int) bool {
	keys := t.keyColumns()
	seen := map[string]bool{}
	var numbers []float64
	for row := range min(len(t.sample.Rows), sampleRows) {
		value, _ := cell.Plain(t.sample.Cell(row, c), '.')
		key := fmt.Sprint(value)
		for _, other := range keys {
			key += keyGlue + string(t.sample.Cell(row, other))
		}
		if seen[key] {
			return false
		}
		seen[key], numbers = true, append(numbers, value)
	}
	isDense := slices.Max(numbers)-slices.Min(numbers) < float64(len(numbers))
	// Numbers that skip under the name "time" have some unit.
	return len(numbers) > 2 && slices.Min(numbers) >= 0 && (isDense || squash(t.columns[c].Name) == "step" && !t.profiles[c].falls)
}
