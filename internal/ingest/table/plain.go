package table

import (
	"math"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// fillPlain is the inner loop of importing text. It reports whether it has read every cell, and whether one had decimals.
func fillPlain(b *Block, column int, mark byte, dst []uint64) (complete, real bool) {
	if complete, real = fillShort(b, column, mark, dst); complete {
		return true, real
	}
	var kinds uint8
	for row, r := range b.Rows[:len(dst)] {
		if dst[row] != unread {
			continue
		}
		var span Span
		if column < int(r.Count) {
			span = b.Spans[int(r.First)+column]
		}
		if span.Start == span.End {
			dst[row] = Null
			continue
		}
		value, kind := cell.Within(b.Text, int(span.Start), int(span.End), mark)
		if kinds |= 1 << (kind & 3); kind == cell.Whole || kind == cell.Real {
			dst[row] = math.Float64bits(value)
		}
	}
	return kinds&(1<<cell.NotNumber|1<<cell.Inexact) == 0, real || kinds&(1<<cell.Real) != 0
}
