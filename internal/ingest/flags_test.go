package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

// float32s is a NumPy file of 1, -999.9 and 3.
const float32s = "\x93NUMPY\x01\x00\x39\x00{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }\x00\x00\x80\x3f\x9a\xf9\x79\xc4\x00\x00\x40\x40"

func TestAFlagIsUsedOrGetsANote(t *testing.T) {
	files := with(recordings("r"),
		"plain.csv", "date,v\n2024-01-13,1\n2024-01-14,2\n2024-01-15,4\n",
		"untimed.csv", "v\n1\n2\n",
		"odd.csv", "date,v,w,n\n14/01/63,1,-999,9007199254740993\n13/01/63,2,5,1\nsoon,3,6,2\n15/01/63,3,7,3\n",
		"rows.csv", "id,v1,v2,v3\nx,1,2,9007199254740993\n",
		"tags.csv", "time_s,tag,value\n0,a,1\n0,b,2\n1,a,7\n1,b,3\n",
		"cut.ts", "@equalLength true\n@classLabel false\n@data\n1,2,3\n4,5",
		"years.tsf", "@attribute start_timestamp date\n@frequency daily\n@data\n63-01-13:1,2\n",
		"a.npy", float32s)
	const first = 1930
	for _, c := range []struct {
		flag       string
		options    raw.Options
		used, idle string
	}{
		{"--sort", raw.Options{Sort: true, FirstYear: first, SkipBadRows: true, RoundIntegers: true}, "odd.csv", "plain.csv"},
		{"--first-year", raw.Options{FirstYear: first, SkipBadRows: true, RoundIntegers: true}, "odd.csv", "plain.csv"},
		{"--first-year", raw.Options{FirstYear: first, DateFormat: "%y-%m-%d"}, "years.tsf", "untimed.csv"},
		{"--skip-bad-rows", raw.Options{FirstYear: first, SkipBadRows: true, RoundIntegers: true}, "odd.csv", "plain.csv"},
		{"--round-integers", raw.Options{FirstYear: first, SkipBadRows: true, RoundIntegers: true}, "odd.csv", "plain.csv"},
		{"--not-missing -999", raw.Options{NotMissing: []string{"-999"}, FirstYear: first, SkipBadRows: true, RoundIntegers: true}, "odd.csv", "plain.csv"},
		{"--round-integers", raw.Options{RoundIntegers: true}, "rows.csv", "r.hea"},
		{"--concat", raw.Options{Concat: true, RoundIntegers: true}, "plain.csv", "rows.csv"},
		{"--time", raw.Options{Time: "none", Layout: "rows"}, "", "untimed.csv"},
		{"--date-format", raw.Options{DateFormat: "ymd"}, "plain.csv", "untimed.csv"},
		{"--timezone", raw.Options{Timezone: "UTC"}, "plain.csv", "tags.csv"},
		{"--timezone", raw.Options{Timezone: "UTC"}, "r.hea", "a.npy"},
		{"--encoding", raw.Options{Encoding: "latin1"}, "plain.csv", "a.npy"},
		{"--decimal", raw.Options{Decimal: "."}, "plain.csv", "r.hea"},
		{"--sheet", raw.Options{Sheet: "x"}, "", "plain.csv"},
		{"--axes", raw.Options{Axes: "time"}, "a.npy", "plain.csv"},
		{"--arrays", raw.Options{Arrays: []string{"x"}}, "", "a.npy"},
		{"--keep-patient", raw.Options{KeepPatient: true}, "", "r.hea"},
		{"--keep-partial", raw.Options{KeepPartial: true}, "cut.ts", "r.hea"},
		{"--drop b", raw.Options{Pivot: "tag=value", Drop: []string{"b"}}, "tags.csv", ""},
		{"--drop c", raw.Options{Pivot: "tag=value", Drop: []string{"c"}}, "", "tags.csv"},
		{"--missing a=7", raw.Options{Pivot: "tag=value", Missing: []string{"a=7"}}, "tags.csv", ""},
		{"--missing v=2", raw.Options{Missing: []string{"v=2"}}, "plain.csv", "tags.csv"},
		{"--missing 2", raw.Options{Missing: []string{"2"}}, "a.npy", "r.hea"},
		{"--text v", raw.Options{Text: []string{"v"}}, "plain.csv", "r.hea"},
	} {
		for file, isIdle := range map[string]bool{c.used: false, c.idle: true} {
			if file != "" {
				r := run(t, files, Options{Options: c.options}, file)
				require.NoError(t, r.err, "%s on %s", c.flag, file)
				assert.Equal(t, isIdle, strings.Contains(fmt.Sprint(r.Notes), c.flag+" has no effect"), "%s on %s: %s", c.flag, file, r.Notes)
			}
		}
	}
}

func TestMissingValuesOutsideTables(t *testing.T) {
	files := with(recordings("r"), "a.npy", float32s)
	for _, c := range [][3]string{
		{"a.npy", "-999.9", "1 _ 3"}, {"a.npy", "dim_0=3", "1 -999.9 _"}, {"a.npy", "dim_1=3", "1 -999.9 3"},
		{"r.hea", "x=2", "1 _ _ 6"}, {"r.hea", "2", "1 2 _ 6"},
	} {
		r := run(t, files, Options{Options: raw.Options{Missing: []string{c[1]}}}, c[0])
		require.NoError(t, r.err)
		assert.Equal(t, c[2], rawtest.Text(t, r.records[0].Signals()[0].Values), c[1])
	}
}
