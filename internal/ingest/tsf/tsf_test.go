package tsf

import (
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

func file(frequency, data string) string {
	return "# caf\xe9\n@relation toy\n@attribute series_name string\n@attribute start_timestamp date\n@frequency " + frequency +
		"\n@missing true\n@equallength true\n@data\n" + data
}

const two = "T1:2020-01-31 10-30-00:1.5,?,3\nT2:1850-03-01 00-00-00:4,5,6\n"

var cases = []tabletest.Case{
	{Name: "ten minutes", Content: file("10_minutes", two),
		Want: "series_name=T1 2020-01-31 10:30:00 @10min value:float64=1.5,_,3 || series_name=T2 1850-03-01 @10min value:float64=4,5,6"},
	{Name: "months", Content: strings.ReplaceAll(file("monthly", two), "\n", "\r\n"),
		Want: "series_name=T1 2020-01-31 10:30:00 @1mo(0,29d,60d) value:float64=1.5,_,3 || series_name=T2 1850-03-01 @1mo(0,31d,61d) value:float64=4,5,6"},
	{Name: "an unknown frequency", Content: file("often", two), Error: `line 5: the frequency "often" is not known`},
	{Name: "which the flag replaces", Content: file("often", "T1:2020-01-31 10:30:00:1"), Options: raw.Options{Freq: "1h"}, Want: "series_name=T1 2020-01-31 10:30:00 @1h value:float64=1"},
	{Name: "no start", Content: "@attribute n string\n@attribute size numeric\n@frequency yearly\n@horizon 4\n@data\nT1:7:1,2\n", Want: "n=T1 size=7 horizon=4 @order value:float64=1,2", Note: "without a date"},
	{Name: "no frequency", Content: "@attribute start date\n@data\n2020-01-01 00-00-00:1,2\n", Want: "start=2020-01-01 00-00-00 @order value:float64=1,2", Note: "--freq"},
	{Name: "text among numbers", Content: file("daily", "T1:2020-01-31 00-00-00:1,x\n"), Error: `line 9: value 2: "x" is text among numbers`},
	{Name: "a code", Content: file("daily", "T1:2020-01-31 00-00-00:1,-9999,2\n"), Want: "series_name=T1 2020-01-31 @1d value:float64=1,_,2", Note: "--not-missing"},
	{Name: "nines", Content: file("daily", "T1:2020-01-31 00-00-00:1,999,999\n"), Error: "give --missing value=999"},
	{Name: "declared", Content: file("daily", "T1:2020-01-31 00-00-00:1,999,999\n"), Options: raw.Options{Missing: []string{"value=999"}}, Want: "series_name=T1 2020-01-31 @1d value:float64=1,_,_"},
	{Name: "no such day", Content: file("daily", "T1:2020-02-31 00-00-00:1\n"), Error: "line 9: start_timestamp"},
	{Name: "an attribute short", Content: file("daily", "T1:1,2\n"), Error: "2 parts between colons, but the header lists 2 attributes"},
	{Name: "cut short", Content: file("daily", two[:len(two)-3]), Error: "line 10: the file ends after 2 of the 3 values"},
	{Name: "no data", Content: file("daily", ""), Error: "no series"},
}

func TestRead(t *testing.T) { tabletest.Run(t, Format{}, cases) }

func FuzzRead(f *testing.F) { tabletest.Fuzz(f, Format{}, cases) }
