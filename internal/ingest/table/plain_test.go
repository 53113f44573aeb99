package table

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

func TestFillPlainEqualsPlain(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const digits, others = "00123456789", "..,,--+e /:"
	for _, mark := range []byte{'.', ',', 0} {
		b := &Block{}
		for row := range 50_000 {
			start := len(b.Text)
			for i := range random.IntN(21) {
				if b.Text = append(b.Text, digits[random.IntN(len(digits))]); random.IntN(10) == 0 || i < 2 && random.IntN(3) == 0 {
					b.Text[start+i] = others[random.IntN(len(others))]
				}
			}
			b.Spans = append(b.Spans, Span{uint32(start), uint32(len(b.Text))})
			b.Rows = append(b.Rows, Row{First: int32(row), Count: 1})
		}
		got := make([]uint64, len(b.Rows))
		fillPlain(b, 0, mark, got)
		for row, r := range b.Rows {
			text := b.untrimmed(r, 0)
			value, kind := cell.Plain(text, mark)
			want := math.Float64bits(value)
			if len(text) == 0 {
				want = Null
			} else if kind == cell.NotNumber || kind == cell.Inexact {
				want = unread
			}
			var one [1]uint64
			complete, real := fillPlain(&Block{Text: b.Text, Spans: b.Spans, Rows: b.Rows[row:]}, 0, mark, one[:])
			if got[row] != want || complete != (want != unread) || real != (kind == cell.Real) {
				t.Fatalf("%q with the mark %q gives %x, %t, %t; want %x", text, mark, got[row], complete, real, want)
			}
		}
	}
}
