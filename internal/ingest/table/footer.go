package table

import (
	"bytes"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// legend returns how many rows at the end of a block have text and no number, and stand apart from rows that begin
// with a value, below an empty line.
func legend(b *Block) int {
	row := len(b.Rows) - 1
	isProse := func(row int) bool {
		for c := range b.filledWidth(row) {
			if text := b.Cell(row, c); c == 0 && IsValue(text) || cell.MarksOf(text) != 0 {
				return false
			}
		}
		return true
	}
	for ; row >= 0 && len(b.Rows)-row <= topRows && isProse(row); row-- {
	}
	if row < 0 || row+1 == len(b.Rows) || !IsValue(b.Cell(row, 0)) || b.Rows[row+1].Line == b.Rows[row].Line+1 && b.filledWidth(row+1) > 0 {
		return 0
	}
	return len(b.Rows) - row - 1
}

// Remarks returns how many rows at the end of a block are a legend, or else hold one text or nothing, unless most of
// its rows do.
func Remarks(b *Block) (n int) {
	if n = legend(b); n > 0 && 3*n < 2*len(b.Rows) {
		return n
	}
	n = 0
	for row := len(b.Rows) - 1; row >= 0 && (b.filledWidth(row) == 0 || b.filledWidth(row) == 1 && !IsValue(b.Cell(row, 0))); row-- {
		n++
	}
	if 2*n > len(b.Rows) {
		return 0
	}
	return n
}

var summaryWords = wordSet(`total totals grandtotal subtotal sum average avg mean median min minimum max maximum count std stdev
	summe gesamt gesamtsumme gesamtergebnis insgesamt mittelwert mittel durchschnitt somme moyenne suma promedio media média
	totale totaal gemiddelde summa razem итого всего среднее 合计 总计 合計 総計 平均 합계 평균`)

// namesSummary reports whether a cell is like "Total" or "Monthly average (kWh)".
func namesSummary(text []byte) bool {
	return slices.ContainsFunc(stamp.Words(string(text)), func(word string) bool { return summaryWords[word] })
}

// cutFooter removes the rows at the end that sum up the others, or hold a remark and no value.
func (t *sheet) cutFooter(b *Block) (footer tally) {
	const longest = 30
	// A table need not start in the first column of its sheet.
	left := max(0, slices.IndexFunc(t.types, func(c class) bool { return c != classMissing }))
	end := len(b.Rows)
	if n := legend(b); n > 0 && t.types[0] != classText && b.Rows[end-n].Line > t.firstLine {
		end -= n
		footer = tally{n, b.Rows[end].Line}
	}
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
		isRemark := r.fits == 0 && t.width > 1 && t.isTyped() && lookAt(first).class == classText &&
			(int(b.Rows[row].Count) < t.width && !t.omitsEmpty || r.filled == 1 && outOfPlace) || isComment(first) && r.filled == 1
		// Such as "Source: NOAA, 2020", whose commas make cells.
		isProse := t.timeColumn == left && r.untimed && bytes.Contains(first, []byte(" ")) && !bytes.ContainsAny(first, "0123456789") &&
			int(b.Rows[row].Count) != t.width && !t.source.Sheet
		if !isSummary && !isRemark && !isProse {
			break
		}
		footer.n, footer.first = footer.n+1, b.Rows[row].Line
	}
	b.Rows = b.Rows[:end]
	return footer
}
