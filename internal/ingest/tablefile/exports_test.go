package tablefile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

// orderCases have stamps that do not say by themselves which row is the earlier.
var orderCases = cases{
	{Name: "newest first past midnight", Content: stamps("time", "01:00:00", "00:00:00", "23:00:00", "22:00:00"), Want: "@1h v:int32=4,3,2,1", Note: "midnight"},
	{Name: "a late row at midnight", Content: stamps("time", "23:59:58", "00:00:00", "23:59:59", "00:00:01"), Want: "@1s v:int32=1,3,2,4"},
	{Name: "a long day", Content: stamps("time", "06:00:00", "20:00:00"), Want: "@14h v:int32=1,2"},
	{Name: "midnight before the direction is known", Content: stamps("time", "00:00:00", "23:00:00", "22:00:00", "21:00:00"), Error: "turn from 00:00:00 to 23:00:00"},
	{Name: "hours that a spreadsheet hid", Content: stamps("time", "59:58.0", "59:59.0", "00:00.0", "00:01.0"), Error: "turn from 00:59:59 to 00:00:00"},
	{Name: "a stopwatch past a day", Content: stamps("time", "23:00:00", "1 day, 0:00:00", "25:00:00"), Want: "@1h v:int32=1,2,3"},
	{Name: "hours that count on", Content: stamps("time", "00:37", "24:07", "47:37"), Options: raw.Options{DateFormat: "%H:%M"}, Want: "@1410min v:int32=1,2,3"},
	{Name: "minutes that count on", Content: stamps("time", "59:30", "60:00"), Options: raw.Options{DateFormat: "%M:%S"}, Want: "@30s v:int32=1,2"},
	{Name: "before a trigger", Content: stamps("time", "-1 days +23:59:59.5", "0 days 00:00:00", "0 days 00:00:00.5"), Want: "@500ms v:int32=1,2,3"},
	{Name: "AM and PM lost", Content: stamps("d", "2021-03-15 11:00", "2021-03-15 12:00", "2021-03-15 01:00"), Error: "as if AM and PM were lost"},
	{Name: "a morning out of order", Content: stamps("d", "2021-03-15 12:00", "2021-03-15 01:00", "2021-03-15 23:00"), Want: "2021-03-15 01:00:00 @11h v:int32=2,1,3"},
	{Name: "short years around 1969", Content: stamps("d", "12/31/68", "01/01/69", "01/02/69"), Error: "may be 1968 or 2068; give --first-year"},
}

// exportCases are shaped like the files of loggers, statistics offices and pandas.
var exportCases = cases{
	{Name: "a logger's line as wide as the header", Content: "TOA5,north,CR1000\nTIMESTAMP,Batt,Rain\nTS,V,mm\n2020-01-01,1,2\n2020-01-02,3,4\n", Want: "2020-01-01 @1d Batt[V]:int32=1,3 Rain[mm]:int32=2,4"},
	{Name: "metadata wider than the header", Content: "Source,City,State,Lat,Lon\nx,y,z,-,-\nYear,Month,v,,\n2020,1,5,,\n2020,2,6,,\n2020,3,7,,\n", Want: "2020-01-01 @1mo(0,31d,60d) v:int32=5,6,7"},
	{Name: "metadata that passes for data", Content: "lat,lon\n52.5,13.4\n\nstep,v\n1,2\n2,3\n3,4\n4,5\n", Error: "give --header 4"},
	{Name: "a station above columns", Content: "Alamosa\n 37.7 105.9 m\n" + strings.Repeat(" 1 2 3 4 5 6 7.5\n", 4), Note: "2 lines above the data",
		Want: "@order column_1:int32=1,1,1,1 column_2:int32=2,2,2,2 column_3:int32=3,3,3,3 column_4:int32=4,4,4,4 column_5:int32=5,5,5,5 column_6:int32=6,6,6,6 column_7:float64=7.5,7.5,7.5,7.5"},
	{Name: "apostrophes around the names", Content: "'sample #','MLII'\n0,995\n1,996\n2,997\n", Want: "@order MLII:int32=995,996,997"},
	{Name: "an index of fractions", Content: ",a\n0.5,1\n1.5,2\n", Want: "@order column_1:float64=0.5,1.5 a:int32=1,2"},
	{Name: "an index of groups", Content: ",a,b\n7,1,1\n7,2,1\n9,3,1\n", Want: "@order column_1:int32=7,7,9 a:int32=1,2,3 b:int32=1,1,1"},
	{Name: "an index of years", Content: ",a\n1821,1\n1822,2\n", Want: "@order a:int32=1,2", Note: "from 1821, so it is not stored; if it is the time, give --time 1"},
	{Name: "a first row that counts", Content: "0,1\n0.5,1.5\n", Want: "@order 0:float64=0.5 1:float64=1.5", Note: "--header none"},
	{Name: "the unit of time in its own row", Content: "Time,U\nms,V\n0,1\n4,2\n", Want: "@4ms U[V]:int32=1,2"},
	{Name: "steps below a microsecond", Content: stamps("time_s", "0", "4e-7"), Want: "@(0,0) v:int32=1,2", Note: "less than a microsecond apart"},
	{Name: "the order in the name", Content: stamps("Date (DD/MM/YYYY)", "01/02/2020", "02/02/2020"), Want: "2020-02-01 @1d v:int32=1,2"},
	{Name: "weeks of pandas", Content: stamps("d", "2020-01-06/2020-01-12", "2020-01-13/2020-01-19"), Want: "2020-01-06 @7d v:int32=1,2"},
	{Name: "intervals of ISO 8601", Content: stamps("d", "2020-01-01T00:00:00.0/2020-01-01T01:00:00.0", "2020-01-01T01:00:00.0/2020-01-01T02:00:00.0"), Want: "2020-01-01 @1h v:int32=1,2"},
	{Name: "Kibana", Content: stamps("d", "Mar 14, 2021 @ 20:00:00.000", "Mar 14, 2021 @ 21:00:00.000"), Want: "2021-03-14 20:00:00 @1h v:int32=1,2"},
	{Name: "dates at midnight beside times", Content: "date,time,v\n2020-01-01 00:00:00,10:00,1\n2020-01-01 00:00:00,11:00,2\n", Want: "2020-01-01 10:00:00 @1h v:int32=1,2"},
	{Name: "parts of a date beside times", Content: "Year,Month,Day,Time,v\n2020,1,1,10:00,1\n2020,1,1,11:00,2\n", Want: "2020-01-01 10:00:00 @1h v:int32=1,2"},
	{Name: "compact dates beside hours", Content: "YYYYMMDD,HH,v\n20200101,23,1\n20200101,24,2\n", Want: "2020-01-01 23:00:00 @1h v:int32=1,2"},
	{Name: "a duration is no time of day", Content: "date,duration\n2020-01-01,00:30:00\n2020-01-01,00:20:00\n", Want: "2020-01-01 @(0,0) duration:str=00:30:00,00:20:00"},
	{Name: "a minimum is no minute", Content: "year,month,day,hr,min,max\n2020,1,1,1,5,9\n2020,1,1,2,7,9\n", Want: "2020-01-01 01:00:00 @1h min:int32=5,7 max:int32=9,9"},
	{Name: "a time for each channel", Content: "Date,a,Date.1,b\n2020-01-01,1,2020-01-05,2\n", Error: "columns 1 and 3 are both named Date"},
	{Name: "dates under another name", Content: stamps("MESS_DATUM", "20200131"), Want: "@order MESS_DATUM:int32=20200131 v:int32=1", Note: `give --time "MESS_DATUM"`},
	{Name: "years that repeat", Content: stamps("year", "2020", "2020"), Want: "@order year:int32=2020,2020 v:int32=1,2", Note: "year repeats"},
	{Name: "a step that is all missing", Content: "geo,2020-01,2020-02,2020-03\nAT,:,1,2\n", Want: "geo=AT 2020-01-01 @1mo(0,31d,60d) value:float64=_,1,2"},
	{Name: "a step that is all text", Content: "geo,2020-01,2020-02,2020-03\nAT,x,1,2\n", Error: "line 2, column 2"},
	{Name: "years of the World Bank", Content: "geo,1990 [YR1990],1991 [YR1991]\nAT,..,1\n", Want: "geo=AT 1990-01-01 @1y(0,365d) value:float64=_,1"},
	{Name: "depths as names", Content: ",0.5,1.5,2.5\n0.1,7,3,4\n0.2,1,9,2\n", Want: "@order column_1:float64=0.1,0.2 0.5:int32=7,1 1.5:int32=3,9 2.5:int32=4,2"},
	{Name: "wavelengths as names", Content: "time_s,400,402,404\n0,7,3,4\n1,1,9,2\n", Want: "@1s 400:int32=7,1 402:int32=3,9 404:int32=4,2"},
	{Name: "other numbers as names", Content: "x,5,7,20\n0,7,3,4\n1,1,9,2\n", Error: "give --header 1"},
	{Name: "a day beside its stamp", Content: "date,ts\n2020-01-01,2020-01-01 10:00\n2020-01-01,2020-01-01 11:00\n", Want: "2020-01-01 10:00:00 @1h date:str=2020-01-01,2020-01-01"},
	{Name: "serial dates beside times", Content: "Date,Time,v\n43831,23:00,1\n43832,00:00,2\n", Options: raw.Options{DateFormat: "excel"}, Want: "2020-01-01 23:00:00 @1h v:int32=1,2"},
	{Name: "and without the flag", Content: "Date,Time\n43831,23:00\n43832,00:00\n", Error: "--date-format excel"},
	{Name: "Unix times beside their day", Content: "date,timestamp\n2020-09-13,1600000000\n2020-09-13,1600000001\n", Want: "2020-09-13 12:26:40Z @1s date:str=2020-09-13,2020-09-13"},
	{Name: "elapsed times beside a day", Content: "date,time_s\n2020-09-13,0\n2020-09-13,2\n", Want: "2020-09-13 @(0,0) time_s:int32=0,2", Note: `give --time "time_s"`},
	{Name: "blanks in aligned columns", Content: "a   b   c\n" + strings.Repeat("1.5 2.5 3.5\n    2.5 3.5\n", 4), Error: "line 3 has 2 cells, but the table has 3 columns; between spaces"},
	{Name: "thousands as a letter", Content: "v\n900\n1.5K\n800\n", Error: `"1.5K" is text among numbers`},
	{Name: "kelvin", Content: "v\n1.5 K\n2 K\n", Want: "@order v[K]:float64=1.5,2"},
	{Name: "a unit after a whole number", Content: "v\n1.5kg\n2kg\n2.5kg\n", Want: "@order v[kg]:float64=1.5,2,2.5"},
	{Name: "debts", Content: "v\n$5.50\n($6.25)\n", Want: "@order v[$]:float64=5.5,-6.25"},
	{Name: "a decimal comma among commas", Content: "a,TMP\n1,\"+0012,1\"\n", Want: "@order a:int32=1 TMP:float64=12.1", Note: "the comma is read as the decimal mark"},
}

func TestExports(t *testing.T) {
	tabletest.Run(t, text, orderCases)
	tabletest.Run(t, text, exportCases)
}

func TestClockBesideManyDates(t *testing.T) {
	content := "Date,Heure,v\n"
	for i := range 200 {
		content += fmt.Sprintln(time.Unix(int64(i)*12*3600, 0).UTC().Format("2006-01-02,15:04") + ",1")
	}
	got, err := tabletest.Describe(t, text, tabletest.File(t, "", []byte(content)), &raw.Options{})
	if want := "1970-01-01 @12h v:int32=1,"; err != nil || !strings.HasPrefix(got, want) {
		t.Errorf("got %.60s and %v, want %s", got, err, want)
	}
}
