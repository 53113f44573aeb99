package table

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// rowShape describes a table with a series per row.
type rowShape struct {
	// values are the columns of the steps. The others are fields.
	values []int
	// dated says that the header gives each step's time.
	dated bool
	// labelled says that the first column is the class, as in the UCR archive.
	labelled bool
}

var (
	numberedName = regexp.MustCompile(`^(\D*?)[ _.\-]?(\d{1,9})$`)
	// stepPrefixes begin the names of steps. Other prefixes, as in ch1 and sensor_2, number channels.
	stepPrefixes = wordSet("v x t d w h att step day week month hour time ts value val")
	ucrName      = regexp.MustCompile(`_(TRAIN|TEST)$`)
)

// manySteps is how many numbered columns are more likely to be steps than channels.
const manySteps = 20

// shapeSearch tells a table with a series per row from one with a column per channel.
type shapeSearch struct{ *schema }

// findRowShape returns nil unless the table has a series per row, or forced says so.
func (t *shapeSearch) findRowShape(forced bool) (*rowShape, error) {
	var numeric []int
	for c := range t.columns {
		class := t.classOf(c)
		if (class == classNumber || class == classMissing && (t.headless || !t.unnamed[c])) && !t.dropped[c] && !t.named[c] && !t.isRowNumber(c) {
			numeric = append(numeric, c)
		}
	}
	dated := slices.DeleteFunc(slices.Clone(numeric), func(c int) bool { return t.unnamed[c] || !namesDate(t.columns[c].Name) })
	if len(dated) >= 2 {
		// A step whose cells are mostly text is still a step, and its cells are reported.
		dated = slices.DeleteFunc(t.positions(), func(c int) bool {
			return t.unnamed[c] || t.dropped[c] || t.named[c] || t.asText[c] || !namesDate(t.columns[c].Name)
		})
	}
	times, _, err := t.findTime()
	untimed := times == nil && err == nil
	run, prefix := t.numberedRun(numeric)
	switch {
	case len(dated) >= 2 && 2*len(dated) > len(numeric) && (forced || untimed) && (len(run) <= len(dated) || prefix != ""):
		return &rowShape{values: dated, dated: true}, nil
	case t.headless && len(numeric) > 2 && numeric[0] == 0 && t.opts.Label == "" && t.startsWithLabel(forced, untimed):
		return &rowShape{values: numeric[1:], labelled: true}, nil
	case len(run) >= 2 && (forced || untimed && (prefix == "" || stepPrefixes[prefix]) && len(run) >= 3 &&
		(t.hasRowIdentity() || len(run) >= manySteps && t.opts.Series == "" && (prefix != "" || t.hasPadding(run)))):
		return &rowShape{values: run}, nil
	case forced && len(numeric) == 0:
		return nil, errors.New("--layout rows needs columns of numbers, and there are none")
	case forced || t.headless && untimed && len(numeric) >= 3 && (t.hasRowIdentity() || t.hasPadding(numeric)):
		return &rowShape{values: numeric}, nil
	}
	return nil, nil
}

func (t *shapeSearch) positions() []int {
	all := make([]int, len(t.columns))
	for c := range all {
		all[c] = c
	}
	return all
}

// dateIn returns a column's name without what R puts before a date, and the World Bank after it, as in "1990 [YR1990]".
func dateIn(name string) string {
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "X"), " [YR")
	return name
}

// namesDate reports whether a column's name is a date or a year.
func namesDate(name string) bool {
	name = dateIn(name)
	if year, err := strconv.Atoi(name); err == nil {
		return year >= 1500 && year <= 2200
	}
	return cell.MarksOf([]byte(name)) == 0 && stamp.ShapeOf([]byte(name)) != stamp.NoStamp
}

// numberedRun returns the longest run of columns named like V1, V2, V3, and their prefix in lower case.
func (t *shapeSearch) numberedRun(numeric []int) (longest []int, prefix string) {
	var run []int
	var runPrefix string
	last := 0
	for _, c := range numeric {
		parts := numberedName.FindStringSubmatch(t.columns[c].Name)
		if parts == nil || t.unnamed[c] {
			run = nil
			continue
		}
		number, _ := strconv.Atoi(parts[2])
		if number != last+1 || parts[1] != runPrefix {
			run = nil
		}
		if run, runPrefix, last = append(run, c), parts[1], number; len(run) > len(longest) {
			longest, prefix = run, strings.ToLower(runPrefix)
		}
	}
	return longest, prefix
}

// startsWithLabel reports whether the first column holds a few classes and the others measurements.
func (t *shapeSearch) startsWithLabel(forced, untimed bool) bool {
	first, second := &t.profiles[0], &t.profiles[1]
	few := len(first.distinct) < fewValues && len(first.distinct) < first.filled()
	switch {
	case first.fractional || first.filled() == 0:
		return false
	case ucrName.MatchString(t.file.Stem()):
		return true
	}
	return few && second.fractional && (forced || untimed && len(t.columns) > manySteps && len(first.distinct) > 1 && second.falls)
}

// hasRowIdentity reports whether the first column, or that of --series, gives each row a name of its own.
func (t *shapeSearch) hasRowIdentity() bool {
	c := 0
	if columns, _ := t.findColumns("--series", t.opts.Series); len(columns) == 1 {
		c = columns[0]
	} else if t.classOf(c) != classText {
		return false
	}
	seen := map[string]bool{}
	for row := range t.sample.Rows {
		text := string(t.sample.Cell(row, c))
		if seen[text] {
			return false
		}
		seen[text] = text != ""
	}
	return true
}

// hasPadding reports whether rows end at several different places and have no other gaps, as series of unequal length do.
func (t *shapeSearch) hasPadding(columns []int) bool {
	lengths := map[int]bool{}
	for row := range min(len(t.sample.Rows), sampleRows) {
		n := slices.IndexFunc(columns, func(c int) bool { return t.missing.has(t.sample.Cell(row, c)) })
		if n >= 0 && slices.ContainsFunc(columns[n:], func(c int) bool { return !t.missing.has(t.sample.Cell(row, c)) }) {
			return false
		}
		lengths[n] = true
	}
	return len(lengths) > 3
}
