//go:build !purego

package table

import (
	"math"

	"golang.org/x/sys/cpu"
)

// shortForm says how to read the last 16 bytes of a cell.
type shortForm struct {
	// digits is the shuffle that closes up the decimal mark, and zeroes what lies before the first digit.
	digits [16]byte
	// divisor is a power of ten with the number's sign, or else [Null] or [unread], which a division passes on.
	divisor uint64
	_       uint64
}

// shortForms has a form for each length, sign, and place of the last mark, counted from 1. Place 0 is for none.
var shortForms = func() (forms [18][2][17]shortForm) {
	for length := range forms {
		for sign := range 2 {
			for place := range 17 {
				forms[length][sign][place] = formOf(length, sign, place-1)
			}
		}
	}
	return forms
}()

func formOf(length, sign, mark int) (form shortForm) {
	first, to := max(0, 16-length+sign), 15
	for from := 15; from >= first; from-- {
		if from != mark {
			form.digits[to], to = byte(from), to-1
		}
	}
	for ; to >= 0; to-- {
		form.digits[to] = 0x80
	}
	switch {
	case length == 0:
		form.divisor = Null
	case length == sign || mark == 15:
		form.divisor = unread
	case mark >= first:
		form.divisor = math.Float64bits(math.Pow10(15-mark)) | uint64(sign)<<63
	default:
		form.divisor = math.Float64bits(1) | uint64(sign)<<63
	}
	return form
}

// shortTile holds cells between the two kernels. As one loop they take twice as long, since each cell is then a longer
// chain of steps than a processor looks ahead.
type shortTile struct {
	digits [128][16]byte
	// values has the divisors, and then the quotients.
	values [128]uint64
}

// gatherShort fills a tile from n rows.
//
//go:noescape
func gatherShort(tile *shortTile, forms *shortForm, text []byte, spans *Span, rows *Row, n, column int, mark byte)

// divideShort converts n cells of a tile, a multiple of four. It reports whether one is [unread], and whether one
// that is not has decimals.
//
//go:noescape
func divideShort(tile *shortTile, n int) (anyLeft, anyReal bool)

// fillShort reads the numbers of up to 16 characters that have no exponent, and marks the other cells as [unread].
func fillShort(b *Block, column int, mark byte, dst []uint64) (complete, real bool) {
	if !cpu.X86.HasAVX2 || len(b.Text) < 16 || len(b.Spans) == 0 {
		fillWith(dst, unread)
		return false, false
	}
	var tile shortTile
	complete = true
	for rows := b.Rows[:len(dst)]; len(rows) > 0; {
		n := min(len(rows), len(tile.values))
		gatherShort(&tile, &shortForms[0][0][0], b.Text, &b.Spans[0], &rows[0], n, column, mark)
		for pad := n; pad%4 != 0; pad++ {
			tile.digits[pad], tile.values[pad] = [16]byte{}, Null
		}
		anyLeft, anyReal := divideShort(&tile, (n+3)&^3)
		complete, real = complete && !anyLeft, real || anyReal
		rows, dst = rows[n:], dst[copy(dst, tile.values[:n]):]
	}
	return complete, real
}
