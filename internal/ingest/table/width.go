package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// checkWidth returns an error if a row has more cells than the table has columns, or fewer without that being
// the file's habit. Either may mean that values stand in the wrong column.
func (t *schema) checkWidth(b *Block, row int) error {
	n := int(b.Rows[row].Count)
	if n == t.width || t.given || n < t.width && t.mayLack(n) {
		return nil
	}
	remedy := "correct it, or check --separator"
	if n > t.width && b.filledWidth(row) <= t.width {
		number := t.splitNumber(b, row)
		if number == "" {
			return nil
		}
		remedy = fmt.Sprintf("put quotes around %s if it is one number, and otherwise remove the last comma", number)
	}
	if t.source.Aside {
		remedy = "correct it, and put quotes around text that holds the separator"
	}
	if t.source.Spaces && n < t.width {
		remedy = "between spaces an empty cell cannot be placed, so write NA in it"
	}
	return cmp.Or[error](t.checkNoHeader(b, row),
		skippable{fmt.Errorf("%s has %s, but the table has %s; %s", t.place(b.Rows[row].Line), cell.Count(n, "cell"), cell.Count(t.width, "column"), remedy)})
}

// splitNumber returns two cells that may be one number such as 1,200, in a row that ends in a surplus empty cell.
// That cell may then be the last column's, if the column has gaps.
func (t *schema) splitNumber(b *Block, row int) string {
	n, last := int(b.Rows[row].Count), t.width-1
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
func (t *schema) mayLack(n int) bool {
	for c := n; c < t.width; c++ {
		// A column that hardly any row reaches holds remarks, or nothing.
		if c < len(t.types) && t.types[c] != classMissing && t.types[c] != classText {
			return t.omitsEmpty && !t.source.Spaces
		}
	}
	return t.omitsEmpty || n >= len(t.types) || !slices.Contains(t.types[n:], classText) || t.profiles[n].cells[classMissing] > t.profiles[n].filled()
}
