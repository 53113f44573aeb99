package tablefile

import (
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

// stamps returns a table with these times, and values that count from 1.
func stamps(name string, times ...string) string {
	text := name + ";v\n"
	for i, time := range times {
		text += time + ";" + string(rune('1'+i)) + "\n"
	}
	return text
}

var berlin = raw.Options{Timezone: "Europe/Berlin"}

var timeCases = cases{
	{Name: "parts as buoys name them", Content: "#YY MM DD hh mm v\n2020 01 02 03 40 1\n2020 01 02 03 50 2\n", Want: "2020-01-02 03:40:00 @10min v:int32=1,2"},
	{Name: "Unix times named t", Content: stamps("t", "1600000000", "1600000060"), Want: "2020-09-13 12:26:40Z @1min v:int32=1,2"},
	{Name: "nanoseconds", Content: stamps("d", "2021-01-01 00:00:00.000000100", "2021-01-01 00:00:01"), Want: "2021-01-01 @1s v:int32=1,2", Note: "whole microseconds"},
	{Name: "series named almost alike", Content: "id,v\nOslo,1\noslo.,2\n", Options: raw.Options{Series: "id"},
		Want: "id=Oslo @order v:int32=1 || id=oslo. @order v:int32=2", Note: "almost alike"},
	{Name: "day first", Content: stamps("d", "10/9/2016", "30/9/2016"), Want: "2016-09-10 @20d v:int32=1,2", Note: "day first"},
	{Name: "month first", Content: stamps("d", "9/10/2016 1:00 PM", "9/30/2016 1:00 PM"), Want: "2016-09-10 13:00:00 @20d v:int32=1,2"},
	{Name: "either", Content: stamps("d", "10/9/2016", "11/9/2016"), Error: "--date-format dmy or --date-format mdy"},
	{Name: "settled by a pattern", Content: stamps("d", "10/9/2016", "11/9/2016"), Options: raw.Options{DateFormat: "%d/%m/%Y"}, Want: "2016-09-10 @1d v:int32=1,2"},
	{Name: "points, day first", Content: stamps("d", "24.03.05", "25.03.05"), Want: "2005-03-24 @1d v:int32=1,2", Note: "day first"},
	{Name: "points, days or years", Content: stamps("d", "24.03.05", "24.03.06"), Error: "--date-format dmy or --date-format ymd"},
	{Name: "points, as advised", Content: stamps("d", "24.03.05", "24.03.06"), Options: raw.Options{DateFormat: "ymd"}, Want: "2024-03-05 @1d v:int32=1,2"},
	{Name: "points, as the name says", Content: stamps("Date (YY.MM.DD)", "24.03.05 01:00", "24.03.05 02:00"), Want: "2024-03-05 01:00:00 @1h v:int32=1,2"},
	{Name: "points, months", Content: stamps("d", "15.01.24", "15.02.24", "15.03.24", "15.04.24"), Want: "2024-01-15 @1mo(0,31d,60d,91d) v:int32=1,2,3,4"},
	{Name: "points, sorted as text", Content: stamps("d", "13.05.21", "14.02.19", "15.01.24"), Error: "--date-format dmy or --date-format ymd"},
	{Name: "both", Content: stamps("d", "30/9/2016", "1/10/2016", "10/30/2016"), Error: `line 4, column 1 (d): "10/30/2016" is not a date in the column's layout (day first)`},
	{Name: "half converted by a spreadsheet", Content: stamps("d", "2016-10-09", "30/9/2016"), Error: "line 3"},
	{Name: "no such day", Content: stamps("d", "2021-02-27", "2021-02-28", "2021-02-29", "2021-03-01"), Error: "line 4"},
	{Name: "no time", Content: stamps("d", "2021-02-27", "", "2021-03-01"), Error: "line 3, column 1 (d): the row has no time"},
	{Name: "months", Content: stamps("d", "2021-05", "2021-06", "2021-07"), Want: "2021-05-01 @1mo(0,31d,61d) v:int32=1,2,3"},
	{Name: "months of equal length", Content: stamps("d", "2021-07", "2021-08", "2021-09"), Want: "2021-07-01 @1mo(0,31d,62d) v:int32=1,2,3"},
	{Name: "thirty days", Content: stamps("d", "2021-01-01", "2021-01-31", "2021-03-02"), Want: "2021-01-01 @30d v:int32=1,2,3"},
	{Name: "a month is absent", Content: stamps("d", "2021-05", "2021-06", "2021-08"), Want: "2021-05-01 @(0,31d,92d) v:int32=1,2,3", Note: "irregular"},
	{Name: "a grid of months", Content: stamps("d", "2021-01-31", "2021-02-28", "2021-04-30"), Options: raw.Options{Freq: "1mo"}, Want: "2021-01-31 @1mo(0,28d,59d,89d) v:int32=1,2,_,3"},
	{Name: "quarters", Content: stamps("d", "2020Q4", "2021Q1", "2021Q2"), Want: "2020-10-01 @3mo(0,92d,182d) v:int32=1,2,3"},
	{Name: "years", Content: stamps("Year", "1999", "2000", "2001"), Want: "1999-01-01 @1y(0,365d,731d) v:int32=1,2,3"},
	{Name: "business days", Content: stamps("d", "2021-01-07", "2021-01-08", "2021-01-11"), Want: "2021-01-07 @1bd(0,1d,4d) v:int32=1,2,3"},
	{Name: "a holiday", Content: stamps("d", "2021-01-07", "2021-01-08", "2021-01-12"), Options: raw.Options{Freq: "B"}, Want: "2021-01-07 @1bd(0,1d,4d,5d) v:int32=1,2,_,3"},
	{Name: "repeats stay in order", Content: stamps("d", "2021-01-02", "2021-01-01", "2021-01-02", "2021-01-01"), Want: "2021-01-01 @(0,0,1d,1d) v:int32=2,4,1,3", Note: "2 stamps repeated"},
	{Name: "one row", Content: stamps("d", "2021-01-02"), Want: "2021-01-02 @(0) v:int32=1"},
	{Name: "a grid", Content: stamps("d", "2021-01-01 10:00:00", "2021-01-01 10:00:59", "2021-01-01 10:04:01"), Options: raw.Options{Freq: "1min"},
		Want: "2021-01-01 10:00:00 @1min v:int32=1,2,_,_,3", Note: "2 stamps moved, by at most 1s (--freq)"},
	{Name: "a clash", Content: stamps("d", "2021-01-01 10:01:10", "2021-01-01 10:00:00", "2021-01-01 10:00:50"), Options: raw.Options{Freq: "1min"},
		Error: "lines 4 and 2: 2021-01-01 10:00:50 and 2021-01-01 10:01:10 fall in the same slot"},
	{Name: "a grid far too fine", Content: stamps("d", "2001-01-01", "2021-01-01"), Options: raw.Options{Freq: "1ms"}, Error: "check the frequency"},
	{Name: "a rate without times", Content: "v\n1\n2\n", Options: raw.Options{Freq: "360Hz"}, Want: "@360Hz v:int32=1,2"},
	{Name: "offsets across a change of clocks", Content: stamps("d", "2021-10-31T02:30:00+02:00", "2021-10-31T02:00:00+01:00", "2021-10-31 01:30Z"), Want: "2021-10-31 00:30:00Z @30min v:int32=1,2,3"},
	{Name: "local midnights", Content: stamps("d", "2021-03-27 00:00+01:00", "2021-03-28 00:00+01:00", "2021-03-29 00:00+02:00"), Want: "2021-03-26 23:00:00Z @1d(0,1d,47h) v:int32=1,2,3"},
	{Name: "abbreviations", Content: stamps("d", "2021-11-07 01:00 EDT", "2021-11-07 01:00 EST"), Want: "2021-11-07 05:00:00Z @1h v:int32=1,2"},
	{Name: "an abbreviation of two zones", Content: stamps("d", "2021-01-07 01:00 CST"), Error: "--timezone"},
	{Name: "which the flag settles", Content: stamps("d", "2021-11-07 01:00 CDT", "2021-11-07 01:00 CST"), Options: raw.Options{Timezone: "America/Chicago"}, Want: "2021-11-07 06:00:00Z @1h v:int32=1,2"},
	{Name: "with and without a zone", Content: stamps("d", "2021-01-07 01:00Z", "2021-01-07 02:00"), Error: "has no zone, although"},
	{Name: "the repeated hour", Content: stamps("d", "2021-10-31 01:00", "2021-10-31 02:00", "2021-10-31 02:00", "2021-10-31 03:00"), Options: berlin, Want: "2021-10-30 23:00:00Z @1h v:int32=1,2,3,4"},
	{Name: "the repeated hour, newest first", Content: stamps("d", "2021-10-31 03:30", "2021-10-31 03:00", "2021-10-31 02:30", "2021-10-31 02:00", "2021-10-31 02:30", "2021-10-31 02:00", "2021-10-31 01:30"),
		Options: berlin, Want: "2021-10-30 23:30:00Z @30min v:int32=7,6,5,4,3,2,1"},
	{Name: "the skipped hour", Content: stamps("d", "2021-03-28 01:30", "2021-03-28 02:30"), Options: berlin, Error: "does not exist in Europe/Berlin"},
	{Name: "Unix seconds", Content: stamps("timestamp", "1600000000.25", "1600000000.5"), Want: "2020-09-13 12:26:40.25Z @250ms v:int32=1,2", Note: "Unix seconds"},
	{Name: "Unix nanoseconds", Content: stamps("ts", "1600000000000001999", "1600000000000002999"), Want: "2020-09-13 12:26:40.000001Z @1us v:int32=1,2"},
	{Name: "Unix times without a header", Content: "1600000000000,1\n1600000000020,2\n", Want: "2020-09-13 12:26:40Z @20ms column_2:int32=1,2"},
	{Name: "seconds and milliseconds", Content: stamps("t", "1600000000", "1600000001000"), Options: raw.Options{Time: "t"}, Error: "--date-format"},
	{Name: "compact dates", Content: stamps("date", "20200131", "20200201"), Want: "2020-01-31 @1d v:int32=1,2"},
	{Name: "compact hours or Unix", Content: stamps("date", "2020013110", "2020013111"), Error: "--date-format %Y%m%d%H or --date-format unix"},
	{Name: "serial dates", Content: stamps("date", "43831", "43832"), Options: raw.Options{Time: "date"}, Error: "--date-format excel"},
	{Name: "declared serial dates", Content: stamps("date", "43831", "43831.0416666667"), Options: raw.Options{DateFormat: "excel"}, Want: "2020-01-01 @1h v:int32=1,2"},
	{Name: "elapsed time", Content: stamps("Time (s)", "0,2", "0,30000000000000004", "0,4"), Want: "@100ms+2 v:int32=1,2,3"},
	{Name: "numbers without a unit", Content: stamps("time", "0.5", "1"), Options: raw.Options{Time: "time"}, Error: "have no unit; --date-format"},
	{Name: "are a channel unless named", Content: stamps("time", "0.5", "1"), Want: "@order time:float64=0.5,1 v:int32=1,2", Note: "have no unit"},
	{Name: "steps", Content: stamps("i", "3", "2", "1"), Options: raw.Options{Time: "i"}, Want: "@order v:int32=3,2,1"},
	{Name: "steps on a grid", Content: stamps("i", "1", "2", "4"), Options: raw.Options{Time: "i", DateFormat: "steps", Freq: "1s"}, Want: "@1s v:int32=1,2,_,3"},
	{Name: "a clock past midnight", Content: stamps("time", "23:59:59", "00:00:00", "00:00:01"), Want: "@1s v:int32=1,2,3", Note: "midnight"},
	{Name: "date and time apart", Content: "Date;Time;v\n16/12/2006;23.00.00;1\n17/12/2006;00.00.00;2\n", Want: "2006-12-16 23:00:00 @1h v:int32=1,2"},
	{Name: "a time that looks like a date", Content: "Date;Time;v\n16/12/2006;10.10.10;1\n16/12/2006;11.10.10;2\n", Want: "2006-12-16 10:10:10 @1h v:int32=1,2"},
	{Name: "compact date and time", Content: "date,time,v\n20200131,23:00,1\n20200201,00:00,2\n", Want: "2020-01-31 23:00:00 @1h v:int32=1,2"},
	{Name: "a stamp split by the separator", Content: "time v\n2020-01-01 10:00:00 1\n2020-01-01 11:00:00 2\n", Want: "2020-01-01 10:00:00 @1h v:int32=1,2"},
	{Name: "date and hour", Content: "day,hr,v\n2011-01-01,22,1\n2011-01-01,23,2\n2011-01-02,0,3\n", Want: "2011-01-01 22:00:00 @1h v:int32=1,2,3"},
	{Name: "parts of a date", Content: "year,month,day,hour,v\n2010,1,2,23,1\n2010,1,3,0,2\n", Want: "2010-01-02 23:00:00 @1h v:int32=1,2"},
	{Name: "year and quarter", Content: "year,quarter,v\n1959.0,1.0,1\n1959.0,2.0,2\n", Want: "1959-01-01 @3mo(0,90d) v:int32=1,2"},
	{Name: "day of the year", Content: "YEAR,DOY,v\n2020,2,1\n2020,3,2\n", Want: "2020-01-02 @1d v:int32=1,2"},
	{Name: "day of the year by the flag", Content: "yr,day,hhmm,v\n2020,366,930,1\n2020,366,1000,2\n", Options: raw.Options{Time: "yr,day,hhmm"}, Want: "2020-12-31 09:30:00 @30min v:int32=1,2"},
	{Name: "times without their zeros", Content: "Date,Time,v\n2020-01-01,0,1\n2020-01-01,30,2\n2020-01-01,100,3\n", Want: "2020-01-01 @30min v:int32=1,2,3", Note: "the time 09:30"},
	{Name: "hours or minutes", Content: stamps("time", "00:00", "00:30"), Want: "@30min v:int32=1,2", Note: "--date-format %M:%S"},
	{Name: "minutes past 24", Content: stamps("time", "23:30", "24:30", "23:45", "23:50"), Error: "--date-format %M:%S"},
	{Name: "declared minutes", Content: stamps("time", "24:30", "25:00"), Options: raw.Options{DateFormat: "%M:%S"}, Want: "@30s v:int32=1,2"},
	{Name: "spans", Content: stamps("MTU", "13.01.2024 23:00 - 14.01.2024 00:00", "14.01.2024 00:00 - 01:00"), Want: "2024-01-13 23:00:00 @1h v:int32=1,2", Note: "by their start"},
	{Name: "brackets", Content: stamps("d", "[10:00:00.004 13/01/2020]", "[10:00:00.008 13/01/2020]"), Want: "2020-01-13 10:00:00.004 @4ms v:int32=1,2"},
	{Name: "the afternoon in Chinese", Content: stamps("d", "2024/1/13 上午 12:00:00", "2024/1/13 下午 03:00:00"), Want: "2024-01-13 @15h v:int32=1,2"},
	{Name: "dates without a year", Content: stamps("date", "10-Jan", "11-Jan"), Want: "@order date:enum=10-Jan,11-Jan v:int32=1,2", Note: `"10-Jan" is no whole date`},
	{Name: "a unit that --freq settles", Content: stamps("time", "0.000", "0.008", "0.023") + "0.031;4.5\n", Options: raw.Options{Freq: "128Hz", Decimal: "."}, Want: "@128Hz v:float64=1,2,_,3,4.5", Note: "elapsed seconds"},
	{Name: "and one that it does not", Content: stamps("t", "0.5", "1"), Options: raw.Options{Time: "t", Freq: "10Hz"}, Error: "have no unit"},
	{Name: "rounded stamps", Content: stamps("time_s", "0", "0.015625", "0.0312", "0.046875"), Want: "@(0,15625us,31200us,46875us) v:int32=1,2,3,4", Note: "--freq 64Hz puts them"},
	{Name: "series that jitter around different steps", Content: "unique_id,time_s,v\na,0,1\na,61,2\na,120,3\nb,0,4\nb,601,5\nb,1200,6\n", Note: "(--freq puts them",
		Want: "unique_id=a @(0,61s,2min) v:int32=1,2,3 || unique_id=b @(0,601s,20min) v:int32=4,5,6"},
	{Name: "the repeated hour on a grid", Content: stamps("d", "2021-10-31 02:00", "2021-10-31 02:00"), Options: raw.Options{Freq: "1h"}, Error: "give --timezone"},
	{Name: "financial years", Content: stamps("year", "2008/09", "2009/10"), Error: "years that span two"},
	{Name: "a month that looks like one", Content: stamps("d", "2009/10", "2009/11"), Want: "2009-10-01 @1mo(0,31d) v:int32=1,2"},
	{Name: "weeks that look like months", Content: stamps("Week", "2021-05", "2021-06"), Error: "2021-W05"},
	{Name: "one column of large counts", Content: "200000000\n200000007\n", Want: "@order column_1:int32=200000000,200000007"},
	{Name: "two columns of dates", Content: "from,to,v\n2020-01-01,2020-01-02,1\n", Error: "from and to both hold times; name one with --time"},
	{Name: "no time is wanted", Content: stamps("d", "2021-01-02", "2021-01-01"), Options: raw.Options{Time: "none"}, Want: "@order d:str=2021-01-02,2021-01-01 v:int32=1,2"},
}

const long = "town,date,v,kind\nOslo,2021-05,1,a\nNA,2021-06,2,b\nOslo,2021-06,3,a\nNA,2021-07,4,b\n"

var shapeCases = cases{
	{Name: "long", Content: long, Options: raw.Options{Series: "town"},
		Want: "town=Oslo 2021-05-01 @1mo(0,31d) v:int32=1,3 kind:enum=a,a || town=NA 2021-06-01 @1mo(0,30d) v:int32=2,4 kind:enum=b,b"},
	{Name: "long with a label", Content: long, Options: raw.Options{Series: "town", Label: "kind"},
		Want: "town=Oslo kind=a 2021-05-01 @1mo(0,31d) v:int32=1,3 || town=NA kind=b 2021-06-01 @1mo(0,30d) v:int32=2,4"},
	{Name: "two columns name the series", Content: "a,b,v\n1,1,5\n1,2,6\n1,1,7\n", Options: raw.Options{Series: "a,b"}, Want: "a=1 b=1 @order v:int32=5,7 || a=1 b=2 @order v:int32=6"},
	{Name: "long without the flag", Content: strings.ReplaceAll(long, "NA", "Rome"), Options: raw.Options{Freq: "1mo"}, Error: `--series "town"`},
	{Name: "long with a known name", Content: "unique_id,ds,y\na,2020-01-01,1\nb,2020-01-01,2\n", Want: "unique_id=a 2020-01-01 @(0) y:int32=1 || unique_id=b 2020-01-01 @(0) y:int32=2"},
	{Name: "long in two ways", Content: "d,s,metric,v\n2020-01-01,a,x,1\n2020-01-01,a,y,2\n", Options: raw.Options{Series: "s", Freq: "1d"}, Error: `--series "s,metric"`},
	{Name: "a label by position", Content: "0.5,1.5,0\n2.5,3.5,1\n", Options: raw.Options{Layout: "rows", Label: "3"}, Error: `give --label "column_3"`},
	{Name: "no series", Content: "s,v\na,1\n,2\n", Options: raw.Options{Series: "s"}, Error: "line 3, column 1 (s): the row names no series"},
	{Name: "UCR", File: "Toy_TEST.tsv", Content: "2\t0.5\t1\t2\n-1\t3\t4\tNaN\n", Want: "split=test label=2 @order dim_0:float64=0.5,1,2 || split=test label=-1 @order dim_0:float64=3,4"},
	{Name: "UCR of 2015", File: "Toy_TRAIN.txt", Content: "  1.0000000e+00  5.0e-01  1.0e+00\n", Want: "split=train label=1 @order dim_0:float64=0.5,1"},
	{Name: "UCR under another name", Content: strings.Repeat("1"+strings.Repeat(",0.5", 20)+"\n2"+strings.Repeat(",0.25", 20)+"\n", 2),
		Want: strings.TrimSuffix(strings.Repeat("label=1 @order dim_0:float64=0.5"+strings.Repeat(",0.5", 19)+" || label=2 @order dim_0:float64=0.25"+strings.Repeat(",0.25", 19)+" || ", 2), " || ")},
	{Name: "M4", Content: "\"V1\",\"V2\",\"V3\",\"V4\"\n\"H1\",\"1\",,\"3\"\n\"H2\",\"4\",,\n", Options: raw.Options{Freq: "1h"}, Want: "V1=H1 @1h value:float64=1,_,3 || V1=H2 @1h value:float64=4"},
	{Name: "ragged rows", Content: "a,1,2,3\nb,4,5\nc,6,7,8,9,10\nd,1,2,3,4\n",
		Want: "column_1=a @order value:float64=1,2,3 || column_1=b @order value:float64=4,5 || column_1=c @order value:float64=6,7,8,9,10 || column_1=d @order value:float64=1,2,3,4"},
	{Name: "dates in the header", Content: "Country,Lat,1/22/20,1/23/20,1/24/20\nChad,15.5,1,2,\n", Want: "Country=Chad Lat=15.5 2020-01-22 @1d value:float64=1,2,_"},
	{Name: "years in the header", Content: "Country,1999,2000,2001\nChad,5,7,1\nPeru,2,2,3\n", Want: "Country=Chad 1999-01-01 @1y(0,365d,731d) value:float64=5,7,1 || Country=Peru 1999-01-01 @1y(0,365d,731d) value:float64=2,2,3"},
	{Name: "numbered channels", Content: "ch1,ch2,ch3\n1,2,3\n4,5,7\n", Want: "@order ch1:int32=1,4 ch2:int32=2,5 ch3:int32=3,7"},
	{Name: "rows by the flag", Content: "0.5,1.5,0\n2.5,3.5,1\n", Options: raw.Options{Layout: "rows", Label: "column_3"}, Want: "column_3=0 @order value:float64=0.5,1.5 || column_3=1 @order value:float64=2.5,3.5"},
	{Name: "a list of codes beside a series", Content: "id,dx,v1,v2,v3\nx,\"1,2\",1.5,2,3\n", Options: raw.Options{Lists: []string{"dx"}}, Want: "id=x dx=1,2 @order value:float64=1.5,2,3"},
	{Name: "text in a row", File: "Toy_TEST.tsv", Content: "2\t0.5\t1\t2\n1\t3\tx\t5\n1\t3\t4\t5\n", Error: "line 2, column 3"},
	{Name: "lists", Content: "id,x,y,tags\n7,\"[1, 2.5, nan]\",[1. 2.],\"['a', 'b']\"\n", Want: "id=7 tags=[a b] @order x:float64=1,2.5,_ @order y:float64=1,2"},
	{Name: "a list that has the parts of a date", Content: "id,x\na,\"[10.11, 12.13]\"\n", Want: "id=a @order x:float64=10.11,12.13"},
	{Name: "lists between semicolons", Content: "id;x\na;[1,2,3,4,5,6]\nb;[7,8,9,10,11,12]\n", Want: "id=a @order x:float64=1,2,3,4,5,6 || id=b @order x:float64=7,8,9,10,11,12"},
	{Name: "lists without brackets", Content: "id,x\na,1.5 2 3\nb,4 5\nc,6 7 8\n", Want: "id=a @order x:float64=1.5,2,3 || id=b @order x:float64=4,5 || id=c @order x:float64=6,7,8"},
	{Name: "lists of NumPy and R", Content: "id,x\na,\"[np.float64(1.5), np.float64(2.0)]\"\nb,\"c(3, NA)\"\nc,\"[4.\n 5.]\"\n", Want: "id=a @order x:float64=1.5,2 || id=b @order x:float64=3,_ || id=c @order x:float64=4,5"},
	{Name: "a list that NumPy cut short", Content: "id,x\na,[1. 2. ... 8. 9.]\n", Error: "line 2, column 2 (x): the list was cut short"},
	{Name: "text in a list", Content: "id,x\na,\"[1, x]\"\n", Error: `value 2: "x" is text among numbers`},
	{Name: "lists with a start", Content: "start,freq,x\n2020-01-31,M,\"[1, 2]\"\n", Want: "freq=M 2020-01-31 @1mo(0,29d) x:float64=1,2"},
	{Name: "a start without a step", Content: "start,x\n2020-01-31,\"[1, 2]\"\n", Error: "give --freq"},
	{Name: "a list of times", Content: "t,x\n\"[Timestamp('2020-01-02 00:00:00'), Timestamp('2020-01-01 00:00:00')]\",\"[1, 2]\"\n", Want: "2020-01-01 @1d x:float64=2,1"},
	{Name: "too few values for the times", Content: "t,x\n\"['2020-01-01', '2020-01-02']\",[1]\n", Error: "1 value for 2 times"},
}

func TestTimes(t *testing.T) { tabletest.Run(t, text, timeCases) }

func TestShapes(t *testing.T) { tabletest.Run(t, text, shapeCases) }
