package xlsx

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// place is that of a cell, from 1.
type place struct{ row, column int }

// placeOf reads a reference such as B7. A part that it lacks is 0.
func placeOf(reference string) (p place) {
	letters := strings.TrimRight(reference, "0123456789")
	for _, letter := range letters {
		p.column = min(26*p.column+int(letter-'A')%32+1, mostColumns+1)
	}
	p.row, _ = strconv.Atoi(reference[len(letters):])
	return p
}

// merges has the last row of each cell that is merged with the cells below it.
type merges map[place]int

const mostMerges = 4 * mostRows

// add takes a range such as A2:A9. One of several columns is a title or a remark, and is passed over.
func (m merges) add(reference string) error {
	from, to, _ := strings.Cut(reference, ":")
	if first, last := placeOf(from), placeOf(to); first.column == last.column && first.row < last.row {
		m[first] = last.row
	}
	if len(m) > mostMerges {
		return errors.New("the sheet has too many merged cells; unmerge them")
	}
	return nil
}

// mergedCell is the text that a column has down to a row.
type mergedCell struct {
	text    string
	lastRow int
}

// beginRow finds the columns in which a cell from above reaches into the current row.
func (w *sheetWriter) beginRow() {
	maps.DeleteFunc(w.reaching, func(_ int, cell mergedCell) bool { return cell.lastRow < w.row })
	w.due = slices.AppendSeq(w.due[:0], maps.Keys(w.reaching))
	slices.Sort(w.due)
}

// repeatMerged writes those of them that lie before a column. A cell with a text of its own keeps it.
func (w *sheetWriter) repeatMerged(before int) error {
	for ; len(w.due) > 0 && w.due[0] <= before; w.due = w.due[1:] {
		if column := w.due[0]; column < before {
			text := w.reaching[column].text
			if w.repeated += len(text); w.repeated > largestPart {
				return errors.New("the merged cells stand for over 1 GiB of text; unmerge them")
			}
			w.writeCell(column, text)
		}
	}
	return nil
}
