package table

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// notation is how the numbers of a column are written.
type notation struct {
	// mark is the decimal mark, or 0 while only whole numbers have been seen in a file that may use either.
	mark byte
	// settled says that the mark rests on evidence, so that the other one may group thousands.
	settled bool
	// refusesPoint says that 1.234 may be a stored number, and so is not taken for thousands.
	refusesPoint bool
	unit         string
}

// notations returns how each column writes numbers: by its own cells, else by --decimal, else by the other
// columns, else by the other files. It fails for a column whose values depend on a choice that nothing settles.
func (t *schema) notations(beside *evidence) ([]notation, error) {
	points, commas := t.marks()
	usual := soleMark(points, commas)
	if t.opts.Decimal != "" {
		usual = t.opts.Decimal[0]
	}
	all := make([]notation, len(t.columns))
	for c := range all {
		p, n := &t.profiles[c], &all[c]
		*n = notation{mark: usual, settled: true, unit: p.unit, refusesPoint: t.source.StoresNumbers && t.opts.Decimal == ""}
		isOpen := p.ambiguous != "" && t.classOf(c) == classNumber && !t.dropped[c] && !t.named[c]
		other := cmp.Or(beside.markOf(t.columns[c].Name), beside.mark(), t.opts.Earlier.Decimal)
		switch {
		case t.source.Sheet && p.unit == "%" && p.hasBare && t.classOf(c) == classNumber && !t.dropped[c]:
			return nil, fmt.Errorf("column %d (%s) has percentages as text beside numbers, and a sheet stores 5%% as 0.05; "+
				"make all its cells numbers, or name it in --text or --drop", c+1, t.columns[c].Name)
		case t.columns[c].isDeclared():
			n.mark = '.'
		case p.points > 0 && p.commas > 0 && t.opts.Decimal != "":
		case t.source.StoresNumbers && t.opts.Decimal == "," && p.ambiguous != "":
		case p.points > 0 && p.points >= p.commas:
			n.mark = '.'
		case p.commas > 0:
			n.mark = ','
		case t.source.Sheet && n.refusesPoint && p.ambiguous != "" && isPlain(p.ambiguous):
			n.mark = '.'
		case isOpen && (t.isDisputed(p.ambiguous, usual, other) || t.isDisputed(p.ambiguous, usual, t.opts.Earlier.Decimal)):
			return nil, t.openMark(c)
		case usual != 0:
		case isOpen && (t.source.Semicolons || !isPlain(p.ambiguous)):
			// Other files settle it, unless their mark is foreign to this one's separator.
			if n.mark = other; (other != ',' || t.source.Commas) && (other != '.' || t.source.Semicolons && !isPlain(p.ambiguous)) {
				return nil, t.openMark(c)
			}
		case t.source.Semicolons:
			n.settled = false
		default:
			n.mark, n.settled = '.', false
		}
	}
	return all, nil
}

// isDisputed reports whether other files speak against this one's reading of a cell such as 1.500. Its own mark stands if
// that goes with its separator.
func (t *schema) isDisputed(ambiguous string, own, other byte) bool {
	if own == 0 && !t.source.Semicolons && isPlain(ambiguous) {
		own = '.'
	}
	isCustomary := own == '.' && (t.source.Commas || t.source.StoresNumbers) || own == ',' && t.source.Semicolons
	return t.opts.Decimal == "" && own != 0 && other != 0 && own != other && !isCustomary
}

func (t *schema) openMark(c int) error {
	p := &t.profiles[c]
	return fmt.Errorf("%s, column %d (%s): in %q the mark may stand before decimals or between thousands, and the other numbers do not settle it; "+
		"name the decimal mark with --decimal . or --decimal ,", t.place(p.ambiguousLine), c+1, t.columns[c].Name, p.ambiguous)
}

// soleMark returns the decimal mark that is the only one to occur, or 0.
func soleMark(points, commas int) byte {
	switch {
	case points > 0 == (commas > 0):
		return 0
	case points > 0:
		return '.'
	}
	return ','
}

// marks counts the values that have a decimal point, and those that have a comma. Times such as 07.2011 are no values.
func (t *schema) marks() (points, commas int) {
	for c := range t.profiles {
		if p := &t.profiles[c]; p.points+p.commas > 0 && t.classOf(c) == classNumber && !t.isMonthAndYear(c) {
			points, commas = points+p.points, commas+p.commas
		}
	}
	return points, commas
}

// isPlain reports whether a number, apart from any unit, is written as programs write it.
func isPlain(text string) bool {
	number, _ := cell.CutUnit([]byte(text))
	value, _ := cell.Number(number, '.')
	other, _ := cell.Number(number, ',')
	return math.Abs(value) < math.Abs(other)
}

// settleMarks reads on until every column's decimal mark is known, or the file ends.
func (t *schema) settleMarks(ctx context.Context, beside *evidence) error {
	isSettled := func() bool {
		_, err := t.notations(beside)
		return err == nil
	}
	if t.surveyed || isSettled() {
		return nil
	}
	return t.survey(ctx, isSettled)
}

// read returns the number in a trimmed cell.
func (n *notation) read(text []byte) (float64, cell.Kind) {
	value, kind := cell.Plain(text, n.mark)
	if kind != cell.NotNumber {
		return value, kind
	}
	if number, unit := cell.CutUnit(text); n.unit != "" && string(unit) == n.unit {
		text = number
	} else if number, found := bytes.CutSuffix(text, []byte(n.unit)); found && len(unit) == 0 { // 3kg after 2.5kg
		text = number
	}
	if !n.settled && cell.MarksOf(text) == cell.Ambiguous && (n.mark == 0 || !isPlain(string(text))) {
		return 0, cell.NotNumber
	}
	if n.refusesPoint && n.mark == ',' && cell.MarksOf(text) == cell.Ambiguous && isPlain(string(text)) {
		return 0, cell.NotNumber
	}
	return cell.Number(text, n.mark)
}

// notNumber continues a message about a cell that stands among numbers.
func notNumber(text []byte, n *notation) string {
	if marks := cell.MarksOf(text); marks == cell.Point || marks == cell.Comma || marks == cell.Ambiguous {
		return fmt.Sprintf("%s does not have the decimal mark of the numbers before it; correct it, or give --decimal", cell.Quote(text))
	}
	among := "numbers"
	if n.unit != "" {
		among += " in " + n.unit
	}
	return fmt.Sprintf("%s is text among %s; correct it, declare it missing with --missing, or name the column in --text or --drop", cell.Quote(text), among)
}
