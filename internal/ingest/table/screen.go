package table

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// tally counts rows of one kind and remembers the first.
type tally struct {
	n     int
	first int64
}

func (c *tally) add(other tally) {
	if c.n == 0 {
		c.first = other.first
	}
	c.n += other.n
}

func (c *tally) addLine(line int64) { c.add(tally{1, line}) }

// skips counts the lines among the data that are not data.
type skips struct {
	comments, headers, footer tally
	// gaps are empty lines in a table of one column or a sheet without stamps, and swallowed are rows inside another row's quotes.
	gaps, swallowed tally
}

func (s *skips) add(other skips) {
	s.comments.add(other.comments)
	s.headers.add(other.headers)
	s.footer.add(other.footer)
	s.gaps.add(other.gaps)
	s.swallowed.add(other.swallowed)
}

func (t *table) noteSkips(s skips) {
	t.noteTally(s.comments, "%s of comments among the data not read, first %s")
	t.noteTally(s.headers, "the header is repeated in %s, first %s")
	t.noteTally(s.footer, "%s of totals or remarks below the data not read, from %s")
	t.noteTally(s.gaps, "%s without any text left out, first %s; if a value is missing there, write NA, or later steps move up")
	t.noteTally(s.swallowed, "the quoted text of %s has what look like rows in it, first %s; look for a stray quote")
}

// noteTally fills format with the number of rows and the place of the first, if there are any.
func (t *table) noteTally(c tally, format string) {
	if c.n > 0 {
		t.file.Notef(format, cell.Count(c.n, t.source.Noun), t.place(c.first))
	}
}

// screen removes from a block the rows that are not data: those above it, comments, repeats of the header,
// and a footer.
func (t *table) screen(b *Block) (s skips) {
	if t.given {
		return s
	}
	if b.Last {
		s.footer = t.cutFooter(b)
	}
	kept := b.Rows[:0]
	for row, r := range b.Rows {
		switch first := cell.Trim(b.untrimmed(r, 0)); {
		case r.Line < t.firstLine:
		case len(first) == 0 && int(r.Count) < len(t.columns) && b.filledWidth(row) == 0:
		case len(first) > 0 && first[0]-'0' > 9 && isComment(first) && (int(r.Count) < len(t.columns) || t.rate(b, row).fits == 0 && t.isTyped() || t.types[0] != classText):
			s.comments.addLine(r.Line)
		case t.headerCells != nil && string(first) == t.headerCells[0] && t.repeatsHeader(b, row):
			s.headers.addLine(r.Line)
		default:
			if row+1 < len(b.Rows) && b.Rows[row+1].Line > r.Line+1 {
				t.explainJump(b, row, &s)
			}
			kept = append(kept, r)
		}
	}
	b.Rows = kept
	return s
}

// explainJump counts the lines between a row and the next, where they may have been meant as rows.
func (t *table) explainJump(b *Block, row int, s *skips) {
	line := b.Rows[row].Line
	for c := range int(b.Rows[row].Count) {
		if _, rest, found := bytes.Cut(b.Cell(row, c), []byte("\n")); found {
			if end := bytes.IndexAny(rest, ",;\t|"); t.timeColumn == 0 && end > 0 && lookAt(rest[:end]).class == classStamp {
				s.swallowed.addLine(line)
			}
			return
		}
	}
	if len(t.columns) == 1 || t.source.Sheet && !t.source.Aside && t.timeColumn < 0 {
		s.gaps.add(tally{int(b.Rows[row+1].Line - line - 1), line + 1})
	}
}

// isTyped reports whether any column holds something other than text.
func (t *table) isTyped() bool {
	return slices.ContainsFunc(t.types, func(c class) bool { return c != classText && c != classMissing })
}

func (t *table) repeatsHeader(b *Block, row int) bool {
	for c, name := range t.headerCells {
		if string(b.Cell(row, c)) != name {
			return false
		}
	}
	return t.rate(b, row).misfits > 0 || len(t.columns) > 1 && !t.isTyped()
}

var summaryWords = wordSet(`total totals grandtotal subtotal sum average avg mean median min minimum max maximum count std stdev
	summe gesamt gesamtsumme gesamtergebnis insgesamt mittelwert mittel durchschnitt somme moyenne suma promedio media média
	totale totaal gemiddelde summa razem итого всего среднее 合计 总计 合計 総計 平均 합계 평균`)

// namesSummary reports whether a cell is like "Total" or "Monthly average (kWh)".
func namesSummary(text []byte) bool {
	return slices.ContainsFunc(stamp.Words(string(text)), func(word string) bool { return summaryWords[word] })
}

// cutFooter removes the rows at the end that sum up the others, or hold a remark and no value.
func (t *table) cutFooter(b *Block) (footer tally) {
	const longest = 30
	// A table need not start in the first column of its sheet.
	left := max(0, slices.IndexFunc(t.types, func(c class) bool { return c != classMissing }))
	end := len(b.Rows)
	for ; end > 0 && footer.n < longest && b.Rows[end-1].Line > t.firstLine; end-- {
		row := end - 1
		first := b.Cell(row, 0)
		if len(first) == 0 {
			first = b.Cell(row, left)
		}
		r := t.rate(b, row)
		if r.filled == 0 {
			continue
		}
		outOfPlace := r.untimed || t.types[left] != classText
		isSummary := outOfPlace && r.misfits <= 1 && namesSummary(first) && lookAt(first).class == classText
		isRemark := r.fits == 0 && len(t.columns) > 1 && t.isTyped() && lookAt(first).class == classText &&
			(int(b.Rows[row].Count) < len(t.columns) && !t.omitsEmpty || r.filled == 1 && outOfPlace) || isComment(first) && r.filled == 1
		// Such as "Source: NOAA, 2020", whose commas make cells.
		isProse := t.timeColumn == left && r.untimed && bytes.Contains(first, []byte(" ")) && !bytes.ContainsAny(first, "0123456789") &&
			int(b.Rows[row].Count) != len(t.columns) && !t.source.Sheet
		if !isSummary && !isRemark && !isProse {
			break
		}
		footer.n, footer.first = footer.n+1, b.Rows[row].Line
	}
	b.Rows = b.Rows[:end]
	return footer
}

// checkWidth returns an error if a row has more cells than the table has columns, or fewer without that being
// the file's habit. Either may mean that values stand in the wrong column.
func (t *table) checkWidth(b *Block, row int) error {
	n := int(b.Rows[row].Count)
	if n == len(t.columns) || t.given || n < len(t.columns) && t.mayLack(n) {
		return nil
	}
	remedy := "correct it, check --separator, " + skipHint
	if n > len(t.columns) && b.filledWidth(row) <= len(t.columns) {
		number := t.splitNumber(b, row)
		if number == "" {
			return nil
		}
		remedy = fmt.Sprintf("put quotes around %s if it is one number, and otherwise remove the last comma, %s", number, skipHint)
	}
	if t.source.Aside {
		remedy = "correct it, and put quotes around text that holds the separator"
	}
	if t.source.Spaces && n < len(t.columns) {
		remedy = "between spaces an empty cell cannot be placed, so write NA in it, " + skipHint
	}
	return fmt.Errorf("%s has %s, but the table has %s; %s", t.place(b.Rows[row].Line), cell.Count(n, "cell"), cell.Count(len(t.columns), "column"), remedy)
}

// splitNumber returns two cells that may be one number such as 1,200, in a row that ends in a surplus empty cell.
// That cell may then be the last column's, if the column has gaps.
func (t *table) splitNumber(b *Block, row int) string {
	n, last := int(b.Rows[row].Count), len(t.columns)-1
	if !t.source.Commas || n <= t.usualWidth || last >= len(t.profiles) || t.profiles[last].cells[classMissing] == 0 {
		return ""
	}
	for c := range last {
		if left, right := b.Cell(row, c), b.Cell(row, c+1); leadingGroup.Match(left) && thousandsGroup.Match(right) {
			return fmt.Sprintf("%s,%s", left, right)
		}
	}
	return ""
}

var (
	leadingGroup   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}$`)
	thousandsGroup = regexp.MustCompile(`^\d{3}(\.\d+)?$`)
)

// mayLack reports whether a row may end after n cells.
func (t *table) mayLack(n int) bool {
	for c := n; c < len(t.columns); c++ {
		// A column that hardly any row reaches holds remarks, or nothing.
		if c < len(t.types) && t.types[c] != classMissing && t.types[c] != classText {
			return t.omitsEmpty && !t.source.Spaces
		}
	}
	return t.omitsEmpty || n >= len(t.types) || !slices.Contains(t.types[n:], classText) || t.profiles[n].cells[classMissing] > t.profiles[n].filled()
}
