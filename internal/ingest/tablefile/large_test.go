package tablefile

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

// manyRows is enough for several blocks.
const manyRows = 60_000

func repeatRows(header string, row func(i int) string) string {
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := range manyRows {
		text.WriteString(row(i) + "\n")
	}
	return text.String()
}

func minute(i int, layout string) string {
	return time.Date(2020, 2, 1, 0, i, 0, 0, time.UTC).Format(layout)
}

// lastIs gives every row but the last the usual cell.
func lastIs(separator, usual, last string) string {
	return repeatRows("date"+separator+"v", func(i int) string {
		if i == manyRows-1 {
			return minute(i, time.DateTime) + separator + last
		}
		return minute(i, time.DateTime) + separator + usual
	})
}

func TestTheLastRowCountsAsMuchAsTheFirst(t *testing.T) {
	for name, c := range map[string]struct{ content, begins, ends string }{
		"decimals":       {lastIs(",", "1", "1.5"), "2020-02-01 @1min v:float64=1,", ",1.5"},
		"decimal comma":  {lastIs(";", "1", "1,5"), "2020-02-01 @1min v:float64=1,", ",1.5"},
		"thousands":      {lastIs("\t", "1.234", "1.234,5"), "2020-02-01 @1min v:float64=1234,", ",1234.5"},
		"three decimals": {lastIs(";", "1,234", "0,5"), "2020-02-01 @1min v:float64=1.234,", ",0.5"},
		"first text":     {lastIs(",", "", "hot"), "2020-02-01 @1min v:enum=_,", ",hot"},
		"not a boolean":  {lastIs(",", "true", "maybe"), "2020-02-01 @1min v:enum=true,", ",maybe"},
		"Windows-1252":   {lastIs(",", "a", "\xe9"), "line 60001: the text is not UTF-8", "shift_jis"},
		"a footer":       {lastIs(",", "1", "2") + "Total,60001\n", "2020-02-01 @1min v:int32=1,", ",2"},
		"a bad cell":     {lastIs(",", "1", "x"), "line 60001, column 2 (v)", "--drop"},
		"an ambiguity":   {lastIs("\t", "1", "1,234"), "line 60001, column 2 (v)", "--decimal ,"},
		"day first": {repeatRows("date,v", func(i int) string { return minute(i/4, "02/01/2006 15:04") + fmt.Sprintf(":%02d,1", i%4*15) }) + "13/02/2020 00:00,2\n",
			"2020-02-01 @(0,15s,", ",2"},
		"numbers after words": {repeatRows("n,v", func(i int) string { return "1234567890," + []string{"warming up", fmt.Sprint(i)}[min(1, i/1000)] }), "line 2, column 2 (v)", "--drop"},
	} {
		got, err := tabletest.Describe(t, text, tabletest.File(t, "", []byte(c.content)), &raw.Options{})
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.begins) || !strings.HasSuffix(got, c.ends) {
			t.Errorf("%s: got %.100s ... %s", name, got, got[max(0, len(got)-100):])
		}
	}
}

func TestOrderOfRowsAndThreadsChangeNothing(t *testing.T) {
	const series = 3
	row := func(i int) string {
		return fmt.Sprintf("s%d,%s,%d.5,\"note\n\"\"%d\"\"\"", i%series, minute(i/series+i/7000, time.DateTime), i, i)
	}
	order := rand.New(rand.NewPCG(1, 2)).Perm(manyRows - series)
	shuffled := func(i int) string {
		if i >= series {
			i = series + order[i-series]
		}
		return row(i)
	}
	var want string
	for i, rows := range []func(int) string{row, shuffled, shuffled} {
		f := tabletest.File(t, "", []byte(repeatRows("s,date,v,note", rows)))
		got, err := tabletest.Describe(t, text, f, &raw.Options{Series: "s", Freq: "1min", Threads: 1 + 2*i})
		if i == 0 {
			want = got
		}
		if err != nil || got != want || !strings.Contains(got, ",6996.5,6999.5,_,7002.5,") || !strings.HasSuffix(got, ",note\n\"59999\"") {
			t.Fatalf("run %d: %v: %.200s", i, err, got)
		}
	}
}

func TestCancellingStopsTheImport(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := tabletest.File(t, "", []byte(lastIs(",", "1", "1")))
	var read int64
	f.Progress = func(bytes int64) {
		if read += bytes; read > 600_000 {
			cancel()
		}
	}
	if err := text.Read(ctx, f, &raw.Options{}, func(*raw.Record) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after %d bytes", err, read)
	}
}

func TestReadWhole(t *testing.T) {
	f := tabletest.File(t, "", []byte("Labels of 2020\n\nid;Age;ok;codes;size;\n06000;59,0;TRUE;\"['a'; 'b']\";1;\n7;n/a;false;;big;\n8;3;true;;2;\n"))
	whole, err := Read(t.Context(), f, &raw.Options{Separator: ","}, "id")
	if err != nil {
		t.Fatal(err)
	}
	const want = "[id Age ok codes size] [{line 4 [{06000 6000} {59,0 59} {TRUE true} {['a'; 'b'] ['a'; 'b']} {1 1}]} " +
		"{line 5 [{7 7} {n/a <nil>} {false false} { <nil>} {big big}]} {line 6 [{8 8} {3 3} {true true} { <nil>} {2 2}]}]"
	rows := make([]struct {
		place string
		cells []table.Value
	}, whole.Len())
	for row := range rows {
		rows[row].place = whole.Place(row)
		for c := range whole.Columns {
			rows[row].cells = append(rows[row].cells, whole.Cell(row, c))
		}
	}
	first := rows[0].cells
	if got := fmt.Sprint(whole.Columns, rows); got != want || first[0].Value != int64(6000) || first[1].Value != 59.0 || first[4].Value != "1" {
		t.Errorf("got %s", got)
	}
	if c, err := whole.Column("age"); c != 1 || err != nil {
		t.Errorf("age is column %d: %v", c, err)
	}
}
