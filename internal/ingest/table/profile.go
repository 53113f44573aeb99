package table

import (
	"bytes"
	"math"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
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
	// ups and downs count the numbers that are one above, and one below, the one before.
	ups, downs int
	shapes     [stamp.Duration + 1]int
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
	if len(p.distinct) < fewValues && l.class != classMissing && l.class != classSeries {
		p.addDistinct(string(text), l.class)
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
		switch value - p.last {
		case 1:
			p.ups++
		case -1:
			p.downs++
		}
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

// merge adds what decides the type of a column that several files have.
func (p *profile) merge(other *profile) {
	for class, n := range other.cells {
		p.cells[class] += n
	}
	p.points, p.commas = p.points+other.points, p.commas+other.commas
	for text := range other.distinct {
		p.addDistinct(text, lookAt([]byte(text)).class)
	}
}

func (p *profile) addDistinct(text string, found class) {
	if _, seen := p.distinct[text]; seen || len(p.distinct) == fewValues {
		return
	}
	if p.distinct == nil {
		p.distinct = map[string]struct{}{}
	}
	if p.distinct[text] = struct{}{}; found != classNumber {
		p.words++
	}
}
