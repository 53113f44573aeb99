//go:build !purego

package table

import "golang.org/x/sys/cpu"

// shortTables are the constants of [readShort], at the offsets that it knows.
type shortTables struct {
	// keep has a mask of the last n of 16 bytes.
	keep [17][16]byte
	// close has the shuffle that closes up a decimal mark at some place, and divisor the power of ten for that place.
	// Place 16 is for no mark.
	close   [17][16]byte
	divisor [17]float64
}

var tables = func() (t shortTables) {
	for n := range 17 {
		t.divisor[n] = 1
		for i := range 16 {
			if t.close[n][i] = byte(i); n < 16 && i <= n {
				t.close[n][i]-- // The first byte gets 0xFF, which makes it zero.
			} else if n < 16 {
				t.divisor[n] *= 10
			}
			if i >= 16-n {
				t.keep[n][i] = 0xFF
			}
		}
	}
	return t
}()

//go:noescape
func readShort(t *shortTables, text *byte, spans *Span, rows *Row, dst *uint64, n, column int, mark byte) (left, marks int)

// fillShort reads the numbers of up to 16 characters that have no exponent, and marks the other cells as [unread].
func fillShort(b *Block, column int, mark byte, dst []uint64) (complete, real bool) {
	if !cpu.X86.HasAVX2 || len(dst) == 0 || len(b.Text) == 0 || len(b.Spans) == 0 {
		fillWith(dst, unread)
		return false, false
	}
	left, marks := readShort(&tables, &b.Text[0], &b.Spans[0], &b.Rows[:len(dst)][0], &dst[0], len(dst), column, mark)
	return left == 0, marks != 0
}
