package table

import (
	"bytes"
	"context"
	"math"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/timef"
)

// profile is what the cells of a column have shown so far.
type profile struct {
	cells [classes]int
	// points and commas count the numbers that are only numbers with that decimal mark.
	points, commas int
	// ambiguous is the first number such as 1,234, and ambiguousLine its line.
	ambiguous     string
	ambiguousLine int64
	// unit is the first unit that stands beside a number.
	unit string
	// hasBare says that a number other than zero has no unit.
	hasBare bool

	// almostNumbers counts the texts that begin with a number, and almostNumber is the first of them.
	almostNumbers int
	almostNumber  string

	fractional bool
	// falls says that a number was below the one before, and jumps that it was not one above it.
	falls, jumps bool
	last         float64
	shapes       [stamp.Duration + 1]int
	// distinct holds the first few different cells, and words counts those of them that are text.
	distinct map[string]struct{}
	words    int
	// previous is the last cell, and stalls says that one was equal to the one before.
	previous []byte
	stalls   bool
}

const (
	sampleRows  = 500
	sampleCells = 20_000
	fewValues   = 64
)

func (p *profile) filled() int {
	return p.cells[classNumber] + p.cells[classStamp] + p.cells[classBool] + p.cells[classSeries] + p.cells[classText]
}

// hasRepeats reports whether some number or stamp is known to occur twice.
func (p *profile) hasRepeats() bool { return p.stalls || len(p.distinct) < min(fewValues, p.filled()) }

func (p *profile) add(text []byte, line int64) {
	l := lookAt(text)
	p.cells[l.class]++
	p.shapes[l.shape]++
	if l.class == classNumber || l.class == classStamp {
		p.stalls, p.previous = p.stalls || bytes.Equal(text, p.previous), append(p.previous[:0], text...)
	}
	if _, seen := p.distinct[string(text)]; !seen && len(p.distinct) < fewValues && l.class != classMissing && l.class != classSeries {
		if p.distinct == nil {
			p.distinct = map[string]struct{}{}
		}
		if p.distinct[string(text)] = struct{}{}; l.class != classNumber {
			p.words++
		}
	}
	if l.class == classText && beginsWithNumber(text) {
		if p.almostNumbers++; p.almostNumber == "" {
			p.almostNumber = cell.Quote(text)
		}
	}
	if l.class != classNumber {
		return
	}
	switch {
	case l.marks == cell.Point:
		p.points++
	case l.marks == cell.Comma:
		p.commas++
	case l.marks == cell.Ambiguous && p.ambiguous == "":
		p.ambiguous, p.ambiguousLine = string(text), line
	}
	if p.unit == "" {
		p.unit = string(l.unit)
	}
	value, kind := cell.Plain(text, '.')
	p.hasBare = p.hasBare || len(l.unit) == 0 && (kind == cell.NotNumber || value != 0)
	p.fractional = p.fractional || kind == cell.NotNumber || value != math.Trunc(value)
	if p.cells[classNumber] > 1 {
		p.falls, p.jumps = p.falls || value < p.last, p.jumps || value != p.last+1
	}
	p.last = value
}

// class returns the type of the column. Many different numbers outweigh a word or two that are repeated more
// often, such as "offline", so that those are reported instead of making the numbers text.
func (p *profile) class() class {
	found := commonest(&p.cells)
	if numbers := len(p.distinct) - p.words; found == classText && p.words <= 2 && numbers > 4*p.words {
		return classNumber
	}
	if found == classBool && p.cells[classBool] < p.filled() {
		return classText
	}
	return found
}

// classOf returns the type of a column: as the flags say, else as declared, else as its cells look.
func (t *table) classOf(c int) class {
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

func (t *table) surveyRows(b *Block, rows int) {
	for c := range t.profiles {
		column := &t.columns[c]
		if column.IsList {
			continue
		}
		for row := range rows {
			text := b.Cell(row, c)
			if len(t.missing) > 0 && t.missing[string(text)] {
				text = nil
			}
			t.profiles[c].add(text, b.Rows[row].Line)
		}
	}
}

func (t *table) surveySample() {
	rows := min(len(t.sample.Rows), sampleRows, max(bodyRows, sampleCells/max(1, len(t.columns))))
	t.profiles = make([]profile, len(t.columns))
	t.surveyRows(t.sample, rows)
	t.surveyed = t.sample.Last && rows == len(t.sample.Rows)
}

// survey makes the profiles again from the start of the file, until enough says so or the file ends.
func (t *table) survey(ctx context.Context, enough func() bool) error {
	// Blocks are screened meanwhile, which does not look at profiles.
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

// isMissing reports whether a trimmed cell stands for a missing number or time.
func (t *table) isMissing(text []byte) bool {
	return cell.IsMissing(text) || t.missing[string(text)] || t.sentinels.Spells(text)
}

// isNull reports whether a trimmed cell stands for missing text.
func (t *table) isNull(text []byte, column int) bool {
	return len(text) == 0 || t.missing[string(text)] || !t.columns[column].isDeclared() && !t.asText[column] && cell.IsNull(text)
}
