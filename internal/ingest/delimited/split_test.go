package delimited

import (
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/table"
)

func TestQuotedCellsOfAnyLengthReadAsEncodingCSVReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d := dialect{',', '"'}
	for range 300 {
		var text string
		var rowEnds []int
		for range 5 {
			cells := make([]string, 3)
			for i := range cells {
				for range random.IntN(1 << random.IntN(8)) {
					cells[i] += []string{",", `""`, "\r\n", "\n", "\t", "é", "#", "x"}[min(7, random.IntN(60))]
				}
				cells[i] = `"` + cells[i] + `"`
			}
			text += strings.Join(cells, ",") + []string{"\n", "\r\n"}[random.IntN(2)]
			rowEnds = append(rowEnds, len(text))
		}
		want, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		b := &table.Block{Text: []byte(text), FirstLine: 1}
		for _, end := range rowEnds {
			if got := d.lastRowEnd(b.Text, min(len(text), end+2)); got != end {
				t.Fatalf("%q: a row ends at %d, not %d", text, end, got)
			}
		}
		if err := d.split(b); err != nil || len(b.Rows) != len(rowEnds) {
			t.Fatalf("%q has %d rows (%v)", text, len(b.Rows), err)
		}
		for row, cells := range want {
			var got []string
			for _, span := range b.Spans[b.Rows[row].First:][:b.Rows[row].Count] {
				got = append(got, string(b.Text[span.Start:span.End]))
			}
			if !slices.Equal(got, cells) {
				t.Fatalf("got %q, want %q", got, cells)
			}
		}
	}
}
