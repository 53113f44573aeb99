package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// schema is a sheet with the types of its columns, and with what the flags say of them.
type schema struct {
	*sheet
	zone *time.Location
	step period.Step // of --freq

	profiles []profile
	// surveyed says that the profiles cover every row.
	surveyed bool
	// dropped, asText and listed hold the columns that --drop, --text and --list name, and named those that a flag
	// gives a role. counters only number the rows.
	dropped, asText, listed, named, counters map[int]bool
	// everywhere is what --missing says for all columns, and particular for those that it names.
	everywhere *spellings
	particular map[int]*spellings
}

// newSchema surveys the sample of a sheet.
func newSchema(rows *sheet) (t *schema, err error) {
	t = &schema{sheet: rows, everywhere: missingFor(rows.opts), particular: map[int]*spellings{}}
	t.dropped, t.asText, t.listed, t.named, t.counters = map[int]bool{}, map[int]bool{}, map[int]bool{}, map[int]bool{}, map[int]bool{}
	if t.zone, err = stamp.LoadZone(t.opts.Timezone); err != nil {
		return nil, err
	}
	if t.opts.Freq != "" {
		if t.step, err = period.Parse(t.opts.Freq); err != nil {
			return nil, fmt.Errorf("--freq: %w", err)
		}
	}
	if !slices.Contains([]string{"", ".", ","}, t.opts.Decimal) {
		return nil, fmt.Errorf("--decimal %q is not a decimal mark; give . or ,", t.opts.Decimal)
	}
	for _, given := range t.opts.Missing {
		if name, value := cutColumn(given); name != "" {
			for _, c := range t.columnsOfFlag("--missing "+given, name) {
				t.particular[c] = cmp.Or(t.particular[c], missingFor(t.opts))
				t.particular[c].add(value)
			}
		}
	}
	mark := func(set map[int]bool, flag string, names []string) {
		for _, name := range names {
			for _, c := range t.columnsOfFlag(flag+" "+name, name) {
				set[c] = true
			}
		}
	}
	mark(t.dropped, "--drop", t.opts.Drop)
	mark(t.asText, "--text", t.opts.Text)
	t.surveySample()
	for c, column := range t.columns {
		if slices.ContainsFunc(t.opts.Lists, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
			t.listed[c] = true
		}
		if _, isStored := t.opts.Earlier.Ranges[column.Name]; t.countsRows(c) && !isStored {
			t.counters[c] = true
		}
	}
	return t, nil
}

// columnsOfFlag returns the columns that a flag names. There may be none, since the name may be another file's.
func (t *schema) columnsOfFlag(flag, name string) []int {
	columns, _ := t.findColumns(flag, name)
	if columns != nil {
		t.opts.Use(flag)
	}
	return columns
}

func (t *schema) missingIn(c int) *spellings {
	if len(t.particular) == 0 {
		return t.everywhere
	}
	return cmp.Or(t.particular[c], t.everywhere)
}

// isNull reports whether a trimmed cell stands for missing text.
func (t *schema) isNull(text []byte, c int) bool {
	return len(text) == 0 || t.missingIn(c).texts[string(text)] || !t.columns[c].isDeclared() && !t.asText[c] && cell.IsNull(text)
}

// classOf returns the type of a column: as the flags say, else as declared, else as its cells look.
func (t *schema) classOf(c int) class {
	column, seen := &t.columns[c], t.profiles[c].class()
	switch {
	case column.IsList:
		return classSeries
	case t.asText[c], t.listed[c], column.DType == timef.String && seen != classStamp && seen != classSeries:
		return classText
	case column.Frame != 0:
		return classStamp
	case column.DType == timef.Bool:
		return classBool
	case column.DType != "" && column.DType != timef.String:
		return classNumber
	}
	return seen
}

func (t *schema) surveyRows(b *Block, rows int) {
	for c := range t.profiles {
		column := &t.columns[c]
		if column.IsList {
			continue
		}
		missing := t.missingIn(c).texts
		for row := range rows {
			text := b.Cell(row, c)
			if missing[string(text)] {
				text = nil
			}
			t.profiles[c].add(text, b.Rows[row].Line)
		}
	}
}

func (t *schema) surveySample() {
	rows := min(len(t.sample.Rows), sampleRows, max(bodyRows, sampleCells/max(1, len(t.columns))))
	t.profiles = make([]profile, len(t.columns))
	t.surveyRows(t.sample, rows)
	t.surveyed = t.isWhole && rows == len(t.sample.Rows)
}

// survey makes the profiles again from the start of the file, until enough says so or the file ends.
func (t *schema) survey(ctx context.Context, enough func() bool) error {
	t.profiles, t.surveyed = make([]profile, len(t.columns)), true
	_, err := t.visit(ctx, func(b *Block) error {
		if t.surveyRows(b, len(b.Rows)); !b.Last && enough() {
			t.surveyed = false
			return errEnough
		}
		return nil
	})
	return err
}

// typical returns a cell of middling length, so that one odd row does not decide how a column is read.
func (t *schema) typical(c int) []byte {
	var cells [][]byte
	for row := range min(len(t.sample.Rows), bodyRows) {
		if text := t.sample.Cell(row, c); !t.missingIn(c).has(text) {
			cells = append(cells, slices.Clone(text))
		}
	}
	if cells == nil {
		return nil
	}
	slices.SortStableFunc(cells, func(a, b []byte) int { return len(b) - len(a) })
	middle := len(cells[(len(cells)-1)/2])
	return cells[slices.IndexFunc(cells, func(text []byte) bool { return len(text) == middle })]
}

func (t *schema) isDate(c int) bool {
	shapes := &t.profiles[c].shapes
	if frame := t.columns[c].Frame; frame != 0 {
		return frame == stamp.Zoneless || frame == stamp.UTC
	}
	return shapes[stamp.DateOnly]+shapes[stamp.DateAndClock] > shapes[stamp.ClockOnly]+shapes[stamp.Duration]
}

// isRowNumber reports whether a column is the index that pandas and R write without a name. One whose numbers
// come in runs names groups of rows instead.
func (t *schema) isRowNumber(c int) bool {
	p := &t.profiles[c]
	return t.unnamed[c] && !t.headless && !t.named[c] && len(t.columns) > 1 && t.classOf(c) == classNumber && !p.fractional &&
		p.cells[classMissing] == 0 && (c == 0 || t.given || !p.jumps) && (!p.stalls || len(p.distinct) == 1)
}

var counterNames = wordSet(`no nr num number index idx id row rowid rowno rownum rownumber line lineno record recordno recordnumber recno
	sno slno srno serialno sample sampleno entryid lfdnr`)

// countsRows reports whether a column is named like "No" or "#", and nearly always counts by one.
func (t *schema) countsRows(c int) bool {
	p, name := &t.profiles[c], t.columns[c].Name
	counted := max(p.ups, p.downs)
	return counted >= 2 && 5*counted >= 4*(p.cells[classNumber]-1) && !p.fractional && !p.stalls &&
		(name == "#" || name == "№" || counterNames[squash(name)])
}
