package tablefile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

func column(values string) string { return "a\n" + strings.ReplaceAll(values, " ", "\n") + "\n" }

// autumn returns times of a day on which Europe's clocks go back.
func autumn(clocks string) (times []string) {
	for _, clock := range strings.Fields(clocks) {
		times = append(times, "2024-10-27 "+clock)
	}
	return times
}

// tagsAt has a row for each letter, with the values 1, 2 and so on.
func tagsAt(tags string, times []string) string {
	table := "time,tag,v\n"
	for i, tag := range tags {
		table += fmt.Sprintf("%s,%c,%d\n", times[i], tag, i+1)
	}
	return table
}

var codeCases = cases{
	{Name: "far below", Content: column("1 -9999 3"), Want: "@order a:int32=1,_,3", Note: "--not-missing a=-9999 keeps it"},
	{Name: "kept", Content: column("1 -9999 3"), Options: raw.Options{NotMissing: []string{"a=-9999"}}, Want: "@order a:int32=1,-9999,3"},
	{Name: "within the range", Content: column("-2000 -999 1500"), Want: "@order a:int32=-2000,-999,1500"},
	{Name: "near the range", Content: column("-900 -999 1500"), Want: "@order a:int32=-900,-999,1500"},
	{Name: "below a wide range that starts at zero", Content: column("-2 -999 0 25000"), Want: "@order a:int32=-2,_,0,25000"},
	{Name: "twice the rest, and again", Content: column("-32.5 -99.9 38 -99.9"), Want: "@order a:float64=-32.5,_,38,_"},
	{Name: "a weak radio signal", Content: column("-62 -99 -70"), Want: "@order a:int32=-62,-99,-70", Note: "give --missing a=-99"},
	{Name: "nines in rows", Content: "id,v1,v2,v3\nx,1,999,2\ny,999,3,2\n", Error: "give --missing value=999"},
	{Name: "that another row reaches", Content: "id,v1,v2,v3\nx,1,99,99\ny,120,3,2\n", Want: "id=x @order value:float64=1,99,99 || id=y @order value:float64=120,3,2"},
	{Name: "several", Content: column("1.5 -7999 -999.9 2"), Want: "@order a:float64=1.5,_,_,2"},
	{Name: "nothing else", Content: column("-9999 -9999"), Want: "@order a:int32=_,_"},
	{Name: "extremes", Content: column("1 32767 -32768 4294967295 9223372036854775807 5"), Want: "@order a:int32=1,_,_,_,_,5"},
	{Name: "a clipped signal", Content: column("-30000 32767 32767 31000"), Want: "@order a:int32=-30000,32767,32767,31000"},
	{Name: "beside an extreme", Content: column("1 2147483600 5"), Want: "@order a:int32=1,2147483600,5"},
	{Name: "an identifier", Content: "id,v\n1,1\n2147483647,2\n5,3\n", Want: "@order id:int32=1,2147483647,5 v:int32=1,2,3"},
	{Name: "NetCDF", Content: column("1.5 9.96921e+36 2"), Want: "@order a:float64=1.5,_,2"},
	{Name: "nines once", Content: column("1 999 2"), Want: "@order a:int32=1,999,2", Note: "give --missing a=999"},
	{Name: "nines twice", Content: "a,b c\n1,5\n99.0,999\n99.0,6\n2,7\n", Error: "give --missing a=99 --missing 'b c=999' if such values are missing"},
	{Name: "real nines", Content: column("1 99 99 2"), Options: raw.Options{NotMissing: []string{"99"}}, Want: "@order a:int32=1,99,99,2"},
	{Name: "nines of a percentage", Content: column("20 99 99 85"), Want: "@order a:int32=20,99,99,85"},
	{Name: "one column's", Content: "a,b\n98,7\n99,99.0\n100,ERR\n", Options: raw.Options{Missing: []string{"b=99", "B=ERR"}}, Want: "@order a:int32=98,99,100 b:float64=7,_,_"},
	{Name: "kept by position", Content: "a,b\n1,1\n-999,-999\n3,3\n", Options: raw.Options{NotMissing: []string{"2=-999"}}, Want: "@order a:int32=1,_,3 b:int32=1,-999,3"},
	{Name: "in a row", Content: "id,v1,v2,v3\nx,1,-999,2\n", Want: "id=x @order value:float64=1,_,2"},
	{Name: "in a list", Content: "id,x\na,\"[1, -9999, 2]\"\n", Want: "id=a @order x:float64=1,_,2"},
}

// log returns a table whose rows are at these minutes of a day, and whose values count from 1.
func log(day string, minutes ...int) string {
	start, _ := time.Parse(time.DateOnly, day)
	text := "time,v\n"
	for i, minute := range minutes {
		text += fmt.Sprintf("%s,%d\n", start.Add(time.Duration(minute)*time.Minute).Format("2006-01-02 15:04"), i+1)
	}
	return text
}

var clockCases = cases{
	{Name: "a repeated hour", Content: log("2024-10-27", 90, 120, 150, 120, 150, 180), Error: "line 5, column time: 2024-10-27 02:30:00 is followed by 2024-10-27 02:00:00, as when the clocks"},
	{Name: "in America", Content: log("2023-11-05", 30, 60, 90, 60, 90, 120), Error: "--timezone America/New_York"},
	{Name: "newest first", Content: log("2024-10-27", 180, 150, 120, 150, 120, 90), Error: "--timezone"},
	{Name: "shuffled in that hour", Content: log("2024-10-27", 150, 90, 120, 180, 150, 120, 60), Options: berlin, Error: "does not say which is which"},
	{Name: "sorted by the local time", Content: log("2024-10-27", 90, 120, 120, 150, 150, 180), Options: berlin, Error: "line 4, column time: the clocks of Europe/Berlin"},
	{Name: "two rows at each time", Content: log("2024-10-27", 90, 90, 120, 150, 150, 120, 120, 150), Options: berlin,
		Want: "2024-10-26 23:30:00Z @(0,0,30min,1h,1h,90min,90min,2h) v:int32=1,2,3,4,5,6,7,8"},
	{Name: "a late row elsewhere", Content: log("2024-10-27", 30, 0, 60, 90, 120, 150, 120, 150), Options: berlin, Want: "2024-10-26 22:00:00Z @30min v:int32=2,1,3,4,5,6,7,8"},
	{Name: "a short second sensor", Content: log("2024-01-01", 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 1, 3, 5), Error: "line 14, column time: 2024-01-01 00:22:00 is followed by"},
	{Name: "one step back", Content: log("2024-01-01", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 9, 10, 11),
		Want: "2024-01-01 @(0,1min,2min,3min,4min,5min,6min,7min,8min,9min,9min,10min,10min,11min,11min) v:int32=1,2,3,4,5,6,7,8,9,10,13,11,14,12,15"},
	{Name: "on another day", Content: log("2024-10-20", 90, 120, 150, 120, 150, 180), Want: "2024-10-20 01:30:00 @(0,30min,30min,1h,1h,90min) v:int32=1,2,4,3,5,6"},
	{Name: "a day that ends at 00:00", Content: log("2024-01-01", 480, 960, 0, 1920, 2400, 1440), Want: "2024-01-01 08:00:00 @8h v:int32=1,2,3,4,5,6", Note: "end of that day"},
	{Name: "and runs backwards", Content: log("2024-01-01", 1440, 2400, 1920, 0, 960, 480), Want: "2024-01-01 08:00:00 @8h v:int32=6,5,4,3,2,1"},
	{Name: "midnight out of place", Content: log("2024-01-01", 60, 120, 0), Want: "2024-01-01 @1h v:int32=3,1,2"},
	{Name: "sensors without names", Content: log("2024-01-01", 0, 10, 20, 30, 1, 11, 21, 31), Error: "line 6, column time: 2024-01-01 00:30:00 is followed by 2024-01-01 00:01:00, and the rows"},
	{Name: "sorted all the same", Content: log("2024-01-01", 0, 10, 20, 1, 11, 21), Options: raw.Options{Sort: true}, Want: "2024-01-01 @(0,1min,10min,11min,20min,21min) v:int32=1,4,2,5,3,6"},
	{Name: "runs that fill each other's gaps", Content: log("2024-01-01", 0, 2, 4, 6, 1, 3, 5, 7), Want: "2024-01-01 @1min v:int32=1,5,2,6,3,7,4,8"},
	{Name: "pieces in the wrong order", Content: log("2024-01-01", 0, 1, 20, 21, 23, 10, 11, 13, 14), Want: "2024-01-01 @(0,1min,10min,11min,13min,14min,20min,21min,23min) v:int32=1,2,6,7,8,9,3,4,5"},
	{Name: "a late row", Content: log("2024-01-01", 0, 1, 3, 4, 6, 2, 7, 9), Want: "2024-01-01 @(0,1min,2min,3min,4min,6min,7min,9min) v:int32=1,2,6,3,4,5,7,8"},
	{Name: "sensors with names", Content: "s,time_s,v\na,0,1\na,9,2\na,18,3\nb,1,4\nb,10,5\nb,19,6\n", Want: "s=a @9s v:int32=1,2,3 || s=b @9s v:int32=4,5,6", Note: "for each s"},
	{Name: "sensors that take turns", Content: "s,time_s,v\na,0,1\nb,0,2\na,9,3\nb,9,4\n", Want: "s=a @9s v:int32=1,3 || s=b @9s v:int32=2,4", Note: "for each s"},
	{Name: "within a series", Content: "id,s,time_s,v\nx,a,0,1\nx,b,0,2\nx,a,9,3\nx,b,9,4\n", Options: raw.Options{Series: "id"}, Error: `--series "id,s"`},
	{Name: "trades of one second", Content: "s,time_s,v\na,0,1\na,0,2\nb,9,3\nb,9,4\n", Want: "@(0,0,9s,9s) s:enum=a,a,b,b v:int32=1,2,3,4"},
	{Name: "a counter that wraps", Content: stamps("time_s", "650", "652", "654", "1", "3", "5"), Error: "line 5, column time_s: 654 s is followed by 1 s, as if the clock started again"},
	{Name: "a clock that lost its battery", Content: stamps("d", "2024-01-01", "2024-01-02", "2024-01-03", "1970-01-01", "1970-01-02"), Error: "started again"},
	{Name: "or one series by kind", Content: "s,time_s,v\na,0,1\na,2,2\na,4,3\nb,1,4\nb,3,5\nb,5,6\n", Error: `give --series "s" for a record of each, or --pivot "s=v"`},
	{Name: "sensors within series", Content: "id,s,time_s,v\nx,a,0,1\nx,a,9,2\nx,a,18,3\nx,b,0,4\nx,b,9,5\nx,b,18,6\n", Options: raw.Options{Series: "id"}, Error: `--series "id,s"`},

	{Name: "two dates are no date and time", Content: "time,a,time,b\n2024-01-01,1,2024-01-01,2\n", Error: "both named time"},
	{Name: "one day with a short year", Content: stamps("d", "05/03/24 10:00", "05/03/24 11:00"), Error: "give --date-format dmy or --date-format mdy or --date-format ymd"},
	{Name: "that a later day settles", Content: stamps("d", "05/03/24", "05/04/24", "05/13/24"), Want: "2024-05-03 @(0,1d,10d) v:int32=1,2,3"},
	{Name: "a day without a midnight", Content: stamps("d", "2018-11-03", "2018-11-04", "2018-11-05"), Options: raw.Options{Timezone: "America/Sao_Paulo"},
		Want: "2018-11-03 03:00:00Z @1d(0,1d,47h) v:int32=1,2,3"},
	{Name: "UTC in the name", Content: stamps("Time (UTC)", "2024-07-01 00:00", "2024-07-01 01:00"), Want: "2024-07-01 00:00:00Z @1h v:int32=1,2"},
	{Name: "and a flag against it", Content: stamps("timestamp_utc", "2024-07-01 00:00"), Options: berlin, Error: "but --timezone says Europe/Berlin"},
	{Name: "an offset in the name", Content: stamps("Date Time, GMT-05:00", "2024-07-01 00:00", "2024-07-01 01:00"), Want: "2024-07-01 05:00:00Z @1h v:int32=1,2"},
	{Name: "a place in the name", Content: stamps("time (Asia/Tokyo)", "2024-07-01 09:00", "2024-07-01 10:00"), Want: "2024-07-01 00:00:00Z @1h v:int32=1,2"},
	{Name: "two abbreviations", Content: stamps("MTU (CET/CEST)", "2024-03-31 01:00", "2024-03-31 03:00"), Want: "2024-03-31 00:00:00Z @1h v:int32=1,2"},
	{Name: "one that the flag has", Content: stamps("Time (CET)", "2024-07-01 02:00", "2024-07-01 03:00"), Options: berlin, Want: "2024-07-01 00:00:00Z @1h v:int32=1,2"},
	{Name: "one for the whole year", Content: stamps("Time (CET)", "2024-03-31 01:00", "2024-03-31 02:00", "2024-03-31 03:00"), Want: "2024-03-31 00:00:00Z @1h v:int32=1,2,3"},
	{Name: "one that stands for local time", Content: stamps("Time (CET)", "2024-03-31 00:00", "2024-03-31 01:00", "2024-03-31 03:00"), Error: "--timezone Europe/Berlin, or give --timezone=+01:00"},
	{Name: "in autumn", Content: stamps("Time (EST)", "2024-11-03 01:00", "2024-11-03 01:30", "2024-11-03 01:00"), Error: "--timezone America/New_York"},
	{Name: "two offsets", Content: stamps("Time (UTC+1/UTC+2)", "2024-07-01", "2024-07-02"), Want: "2024-07-01 @1d v:int32=1,2"},
	{Name: "an offset as a place", Content: stamps("time (Etc/GMT+5)", "2024-07-01 00:00", "2024-07-01 01:00"), Want: "2024-07-01 05:00:00Z @1h v:int32=1,2"},
	{Name: "offsets without a colon", Content: "time,tz,v\n2024-07-01 05:30,+0530,1\n2024-07-01 06:30,+0530,2\n", Want: "2024-07-01 00:00:00Z @1h v:int32=1,2"},
	{Name: "a flag against the unit", Content: stamps("time_ms", "0", "1000"), Options: raw.Options{DateFormat: "seconds"}, Error: "its name contradicts --date-format seconds"},
	{Name: "and against the order", Content: stamps("Date (DD/MM/YYYY)", "01/02/2024"), Options: raw.Options{DateFormat: "mdy"}, Error: "its name contradicts"},
	{Name: "an estimate is no zone", Content: stamps("time_est", "2024-07-01", "2024-07-02"), Want: "2024-07-01 @1d v:int32=1,2"},
	{Name: "a column of zones", Content: "datetime,tz_cd,v\n2023-11-05 01:00,EDT,1\n2023-11-05 01:00,EST,2\n", Want: "2023-11-05 05:00:00Z @1h v:int32=1,2"},
	{Name: "that a flag contradicts", Content: "datetime,tz,v\n2023-11-05 01:00,EDT,1\n", Options: berlin, Error: "contradicts --timezone"},
	{Name: "that a flag settles", Content: "datetime,tz,v\n2023-11-05 01:00,CDT,1\n2023-11-05 01:00,CST,2\n", Options: raw.Options{Timezone: "America/Chicago"}, Want: "2023-11-05 06:00:00Z @1h v:int32=1,2"},
	{Name: "and that it must", Content: "datetime,tz,v\n2023-11-05 01:00,CST,1\n", Error: "name the zone with --timezone"},
	{Name: "a column of offsets", Content: "time,utc_offset,v\n2024-03-31 01:00,1,1\n2024-03-31 03:00,2,2\n", Want: "2024-03-31 00:00:00Z @1h v:int32=1,2"},
	{Name: "offsets in hours", Content: "time,UTC Offset (h),v\n2024-07-01 00:00,-5,1\n2024-07-01 01:00,-5,2\n", Want: "2024-07-01 05:00:00Z @1h v:int32=1,2"},
	{Name: "minutes, or hours and minutes", Content: "date,utc_offset,v\n2024-03-01,-300,1\n2024-03-02,-300,2\n", Error: "name the zone with --timezone"},
	{Name: "which the flag settles", Content: "date,utc_offset,v\n2024-03-01,-300,1\n2024-03-02,-300,2\n", Options: raw.Options{Timezone: "-05:00"},
		Want: "2024-03-01 05:00:00Z @1d v:int32=1,2"},
	{Name: "Hawaii", Content: "time,timezone,v\n2024-03-01 10:00,-1000,1\n2024-03-01 11:00,-1000,2\n", Want: "2024-03-01 20:00:00Z @1h v:int32=1,2"},
	{Name: "two kinds of hour", Content: "year,month,day,hour_utc,hour\n2024,1,1,14,9\n2024,1,1,15,10\n", Want: "2024-01-01 09:00:00 @1h hour_utc:int32=14,15"},
	{Name: "PM as a pollutant", Content: "time,kind,v\n2024-01-01 08:00,PM,1\n2024-01-01 09:00,PM,2\n", Want: "2024-01-01 08:00:00 @1h kind:enum=PM,PM v:int32=1,2"},
	{Name: "PM beside 24 hours", Content: "time,AM/PM,v\n2024-01-01 00:00,AM,1\n2024-01-01 13:00,PM,2\n", Want: "2024-01-01 @13h v:int32=1,2"},
	{Name: "PM on a day of the year", Content: "year,doy,hour,minute,ampm,v\n2024,2,1,30,AM,1\n2024,2,1,30,PM,2\n", Want: "2024-01-02 01:30:00 @12h v:int32=1,2"},
	{Name: "hhmm after midnight", Content: "year,doy,hhmm,v\n2024,2,0,1\n2024,2,5,2\n", Want: "2024-01-02 @5min v:int32=1,2"},
	{Name: "a time that is measured", Content: "date,time\n2024-03-01,10230\n2024-03-02,5845\n", Want: "2024-03-01 @1d time:int32=10230,5845"},
	{Name: "a comment of hashes", Content: "a b c\n1 2 3\n### run 2\n4 5 6\n", Want: "@order a:int32=1,4 b:int32=2,5 c:int32=3,6"},
	{Name: "offsets that are measured", Content: "date,offset\n2024-03-01,-1200\n2024-03-02,-1130\n", Want: "2024-03-01 @1d offset:int32=-1200,-1130"},
	{Name: "the west", Content: "date,zone,v\n2024-03-01,WEST,1\n2024-03-02,WEST,2\n", Want: "2024-03-01 @1d zone:enum=WEST,WEST v:int32=1,2"},
	{Name: "a zone in a part's name", Content: "Year,Month,Day,Hour (UTC),v\n2024,1,1,1,1\n2024,1,1,2,2\n", Want: "2024-01-01 01:00:00Z @1h v:int32=1,2"},
	{Name: "PM in a column", Content: "Date,Time,AM/PM,v\n2024-01-01,8:00,AM,1\n2024-01-01,8:00,PM,2\n", Want: "2024-01-01 08:00:00 @12h v:int32=1,2"},
	{Name: "PM between spaces", Content: "01/13/2024 03:00:00 PM 1.5\n01/13/2024 03:01:00 PM 2.5\n", Want: "2024-01-13 15:00:00 @1min column_4:float64=1.5,2.5"},
	{Name: "PM after parts", Content: "year,month,day,hour,minute,ampm,v\n2024,1,1,12,30,am,1\n2024,1,1,12,30,pm,2\n", Want: "2024-01-01 00:30:00 @12h v:int32=1,2"},
	{Name: "PM after a day", Content: "date,ampm,v\n2024-01-01,PM,1\n2024-01-02,PM,2\n", Want: "2024-01-01 @1d ampm:enum=PM,PM v:int32=1,2"},
	{Name: "a time too wide for its cell", Content: "time,v\n2024-01-01,1\n2024-01-02,2\n########,3\n2024-01-04,4\n", Error: `line 4, column 1 (time): "########"`},
	{Name: "a line of hashes", Content: "time,v\n2024-01-01,1\n########\n2024-01-02,2\n", Want: "2024-01-01 @1d v:int32=1,2"},
	{Name: "minutes after midnight", Content: "date,time,v\n2024-03-04,2350,1\n2024-03-05,0,2\n2024-03-05,10,3\n", Want: "2024-03-04 23:50:00 @10min v:int32=1,2,3"},
	{Name: "seconds without their zeros", Content: "date,time,v\n2024-03-04,95959,1\n2024-03-04,100000,2\n", Want: "2024-03-04 09:59:59 @1s v:int32=1,2", Note: "93000"},
	{Name: "a logger's hhmm", Content: "year,doy,hhmm,v\n2024,2,930,1\n2024,2,1000,2\n", Want: "2024-01-02 09:30:00 @30min v:int32=1,2"},
	{Name: "standard time all year", Content: stamps("d", "2023-07-15 00:00 CST", "2023-07-15 01:00 CST"), Options: raw.Options{Timezone: "-06:00"},
		Want: "2023-07-15 06:00:00Z @1h v:int32=1,2"},
	{Name: "zones that are places", Content: "date,zone\n2024-03-01,4\n2024-03-02,5\n", Want: "2024-03-01 @1d zone:int32=4,5"},

	{Name: "steps of ds", Content: "unique_id,ds,y\na,2,20\na,1,10\na,5,50\n", Want: "unique_id=a @order y:int32=10,20,_,_,50"},
	{Name: "steps of ten", Content: "step,loss\n0,3\n10,2\n30,1\n", Want: "@order loss:int32=3,2,_,1"},
	{Name: "a stride of all series", Content: "series_id,time_idx,y\na,0,1\na,2,2\nb,0,3\nb,1,4\n", Want: "series_id=a @order y:int32=1,_,2 || series_id=b @order y:int32=3,4"},
	{Name: "the step of a process", Content: "step,v\n1,5\n1,6\n2,7\n", Want: "@order step:int32=1,1,2 v:int32=5,6,7"},
	{Name: "a step twice", Content: "time_idx,v\n1,5\n1,6\n2,7\n5,8\n", Error: "lines 2 and 3: step 1 occurs twice"},

	{Name: "holidays", Content: stamps("d", "2024-01-11", "2024-01-12", "2024-01-16", "2024-01-17", "2024-01-18", "2024-01-19", "2024-01-22"),
		Want: "2024-01-11 @1bd(0,1d,5d,6d,7d,8d,11d) v:int32=1,2,3,4,5,6,7"},
	{Name: "local days on a grid", Content: stamps("d", "2024-03-30", "2024-04-01", "2024-04-02"), Options: raw.Options{Freq: "1d", Timezone: "Europe/Berlin"},
		Want: "2024-03-29 23:00:00Z @1d(0,1d,47h,71h) v:int32=1,_,2,3"},
	{Name: "by their offsets", Content: stamps("d", "2024-03-30 00:00+01:00", "2024-04-01 00:00+02:00"), Options: raw.Options{Freq: "1d"},
		Want: "2024-03-29 23:00:00Z @1d(0,1d,47h) v:int32=1,_,2", Note: "Europe/Berlin"},

	{Name: "a counter since boot", Content: stamps("timestamp", "252207666810782", "252207716810782"), Error: "--date-format nanoseconds"},
	{Name: "with its unit", Content: stamps("timestamp_ms", "252207666", "252207676"), Want: "@10ms v:int32=1,2"},
	{Name: "that looks recent", Content: stamps("timestamp", "1500000000000001", "1500000050000001"), Options: raw.Options{Freq: "20Hz"}, Error: "--date-format nanoseconds"},
	{Name: "days of the nineties", Content: stamps("timestamp", "631152000", "631238400"), Want: "1990-01-01 00:00:00Z @1d v:int32=1,2"},
	{Name: "a year in the future", Content: stamps("d", "25/11/63", "26/11/63"), Options: raw.Options{SkipBadRows: true}, Error: "--first-year"},
	{Name: "by a pattern", Content: stamps("d", "25/11/63"), Options: raw.Options{DateFormat: "%d/%m/%y"}, Error: "--first-year"},
	{Name: "with its century", Content: stamps("d", "31/12/68", "01/01/69"), Options: raw.Options{FirstYear: 1950, DateFormat: "dmy"}, Want: "1968-12-31 @1d v:int32=1,2"},
	{Name: "seconds and then milliseconds", Content: stamps("ts", "1600000000", "1600000001", "1600000002000"), Error: "looks like Unix milliseconds"},
	{Name: "declared as the first", Content: stamps("ts", "1600000000", "1600000002000"), Options: raw.Options{DateFormat: "unix"}, Error: "looks like Unix milliseconds"},
	{Name: "declared as the second", Content: stamps("ts", "1600000000", "1600000002000"), Options: raw.Options{DateFormat: "unix-ms"}, Error: "the unit changed"},
	{Name: "elapsed", Content: stamps("time_s", "7", "8", "9", "10", "11000", "12000"), Error: "line 6, column time_s: 10 s is followed by 11000 s"},
}

var adviceCases = cases{
	{Name: "months with a point", Content: "Month;v\n11.2011;1.234\n12.2011;2,5\n", Want: "2011-11-01 @1mo(0,30d) v:float64=1234,2.5"},
	{Name: "a pattern finds its column", Content: "n;when\n5;11.2011\n7;12.2011\n", Options: raw.Options{DateFormat: "%m.%Y"}, Want: "2011-11-01 @1mo(0,30d) n:int32=5,7"},
	{Name: "an odd first time", Content: stamps("d", "11:34", "2018/10/15", "2018/10/14"), Options: raw.Options{SkipBadRows: true}, Want: "2018-10-14 @1d v:int32=3,2"},
	{Name: "an odd first order", Content: stamps("d", "13/01/2020", "01/14/2020", "01/15/2020"), Options: raw.Options{SkipBadRows: true}, Want: "2020-01-14 @1d v:int32=2,3"},
	{Name: "an odd first number", Content: stamps("ts", "0", "1600000000", "1600000001"), Options: raw.Options{SkipBadRows: true}, Want: "2020-09-13 12:26:40Z @1s v:int32=2,3"},
	{Name: "too many bad rows", Content: clean + strings.Repeat("2020-01-04,x,1\n2020-01-05,1,1\n", 4), Options: raw.Options{SkipBadRows: true}, Error: "4 of 11 lines cannot be read"},
	{Name: "a second header", Content: "time_s,a,b\n0,1,2\n1,1,2\n2,1,2\ntime_s,b,a\n3,2,1\n", Options: raw.Options{SkipBadRows: true}, Error: "line 5 is a second header"},
	{Name: "with more columns", Content: "a,b\n1,2\n1,2\n1,2\n1,2\n1,2\na,c,b\n1,9,2\n", Options: raw.Options{SkipBadRows: true}, Error: "line 7 is a second header"},
	{Name: "values before their times", Content: "id,x\na,\"[[5,1700000000],[6,1700000060],[4,1700000120]]\"\n", Error: "look like a time and its values"},
	{Name: "a tenth of the rows", Content: column(strings.Repeat("1 2 3 4 x 5 6 7 8 9 ", 10) + "1"), Options: raw.Options{SkipBadRows: true}, Error: "10 of 101 lines cannot be read"},
	{Name: "half of a few", Content: column("1 x 2.5 y 3 4 z 5"), Options: raw.Options{SkipBadRows: true}, Error: "3 of 8 lines cannot be read"},
	{Name: "a legend", Content: clean + "\nn: a count (of things)\ntemp: degrees\n\nSource (c) An agency, 2001-2021\n", Want: cleanWant, Note: "3 lines of totals or remarks"},
	{Name: "a row counter", Content: "No,NO\n1,7\n2,3\n3,9\n", Want: "@order NO:int32=7,3,9", Note: "No counts the rows"},
	{Name: "a hash", Content: "#,a,b\n1,7,1\n2,3,1\n3,9,1\n", Want: "@order a:int32=7,3,9 b:int32=1,1,1"},
}

func TestFaults(t *testing.T) {
	for _, group := range []cases{codeCases, clockCases, adviceCases} {
		tabletest.Run(t, text, group)
	}
}

const tagged = "time_s,tag,value,unit,quality\n0,a,1.5,bar,Good\n0,mode,on,,Good\n2,a,2,bar,Good\n3,b,7,kg,Good\n4,a,Timeout,bar,Bad\n4,b,-9999,kg,Good\n5,b,9,kg,Good\n"

var tagCases = cases{
	{Name: "pivot", Content: tagged, Options: raw.Options{Pivot: "tag=value", Where: "quality = 'Good'"},
		Want: "@2s a[bar]:float64=1.5,2 @(0) mode:enum=on @1s+3 b[kg]:int32=7,_,9", Note: "not stored: quality"},
	{Name: "text among a tag's numbers", Content: tagged, Options: raw.Options{Pivot: "tag=value"}, Error: `line 6: "Timeout" is text among the numbers of a; declare it missing with --missing a=Timeout`},
	{Name: "on one grid", Content: tagged, Options: raw.Options{Pivot: "tag=value", Missing: []string{"a=Timeout", "b=7"}, Drop: []string{"mode"}, Freq: "1s"},
		Want: "@1s a[bar]:float64=1.5,_,2,_,_,_ @1s b[kg]:int32=_,_,_,_,_,9"},
	{Name: "with series", Content: "id,date,k,v\n1,2024-01-01,x,1\n2,2024-01-01,x,2\n1,2024-01-02,y,true\n1,2024-01-02,x,4\n", Options: raw.Options{Pivot: "k=v", Series: "id"},
		Want: "id=1 2024-01-01 @1d x:int32=1,4 @(1d) y:bool=true || id=2 2024-01-01 @(0) x:int32=2"},
	{Name: "two columns of values", Content: "k,lo,hi\nx,1,2\ny,3,4\n", Options: raw.Options{Pivot: "k=lo,hi"}, Want: "@order x_lo:int32=1 x_hi:int32=2 @order y_lo:int32=3 y_hi:int32=4"},
	{Name: "a tag of mostly text", Content: "k,v\nx,1\nx,Bad\nx,Bad\n", Options: raw.Options{Pivot: "k=v"}, Want: "@order x:enum=1,Bad,Bad", Note: "although it has 1 number"},
	{Name: "a tag of codes", Content: "k,v\ndx,250.0\nhr,60\ndx,250.00\ndx,A1\n", Options: raw.Options{Pivot: "k=v", Text: []string{"DX"}},
		Want: "@order dx:enum=250.0,250.00,A1 @order hr:int32=60"},
	{Name: "units in a tag's cells", Content: "k,v\nx,1 kg\n", Options: raw.Options{Pivot: "k=v"}, Want: "@order x:enum=1 kg", Note: "a column named unit"},
	{Name: "two units", Content: "k,v,unit\nx,1,bar\nx,2,psi\n", Options: raw.Options{Pivot: "k=v"}, Error: "line 3: x is in psi, but in bar"},
	{Name: "numbers and dates", Content: "Date;Temp (C)\n13.01.2024;1,5\n14.01.2024;9,5\n15.01.2024;2\n01.02.2024;3\n",
		Options: raw.Options{Where: `"Temp (C)" < 5 AND date < '2024-02-01'`}, Want: "2024-01-13 @2d Temp (C)[°C]:float64=1.5,2", Note: "2 rows left out"},
	{Name: "bits", Content: "q,v\n192,1\n8,2\nNA,3\n216,4\n", Options: raw.Options{Where: "q & 192 = 192", Drop: []string{"q"}}, Want: "@order v:int32=1,4"},
	{Name: "large integers", Content: "k,v\n9007199254740993,1\n9007199254740992,2\n", Options: raw.Options{Where: "k = 9007199254740993", Drop: []string{"k"}}, Want: "@order v:int32=1"},
	{Name: "an instant", Content: stamps("d", "2024-01-01 02:00+02:00", "2024-01-01 03:00+02:00"), Options: raw.Options{Where: "d >= '2024-01-01 00:30:00Z'"}, Want: "2024-01-01 01:00:00Z @(0) v:int32=2"},
	{Name: "against local times", Content: stamps("d", "2024-01-01 02:00"), Options: raw.Options{Where: "d >= '2024-01-01 00:30:00Z'"}, Error: "give --timezone"},
	{Name: "digits as text", Content: "store,v\n01,1\n1,2\n", Options: raw.Options{Where: "store = '01'", Drop: []string{"store"}}, Want: "@order v:int32=1"},
	{Name: "rows that are series", Content: "id,v1,v2,v3\nx,1,2,3\ny,4,5,6\n", Options: raw.Options{Where: "id <> 'x'"}, Want: "id=y @order value:float64=4,5,6"},
	{Name: "times of day", Content: stamps("time", "8:00", "9:30", "10:30", "17:00"), Options: raw.Options{Where: "time between '09:00' and '10:30'"}, Want: "@1h v:int32=2,3"},
	{Name: "that the format of dates does not fit", Content: "date,time,v\n2024-01-01,8:00,1\n", Options: raw.Options{Where: "time > '07:00'", DateFormat: "%Y-%m-%d %H:%M"}, Error: "leave out --date-format"},
	{Name: "the midnight that rows left out have passed", Content: stamps("time", "08:00:00", "14:00:00", "23:00:00", "03:00:00", "09:00:00"), Options: raw.Options{Where: "v in (1, 5)"}, Want: "@25h v:int32=1,5"},
	{Name: "the hour that they have repeated", Content: stamps("t", autumn("01:30 02:00 02:30 02:00 02:30")...),
		Options: raw.Options{Where: "v in (1, 4)", Timezone: "Europe/Berlin"}, Want: "2024-10-26 23:30:00Z @90min v:int32=1,4"},
	{Name: "the last hour of a day that ends at 00:00", Content: stamps("t", autumn("21:00 22:00 23:00 00:00")...),
		Options: raw.Options{Where: "v <> 3"}, Want: "2024-10-27 21:00:00 @(0,1h,3h) v:int32=1,2,4"},
	{Name: "all hours of such a day but its end", Content: stamps("t", autumn("21:00 22:00 23:00 00:00")...), Options: raw.Options{Where: "v = 4"}, Want: "2024-10-28 @(0) v:int32=4"},
	{Name: "a day's total after its hours", Content: stamps("t", autumn("00:00 22:00 23:00 00:00")...), Options: raw.Options{Where: "v = 4"}, Want: "2024-10-27 @(0) v:int32=4"},
	{Name: "minutes and seconds", Content: stamps("time", "05:30", "09:30", "15:00"), Options: raw.Options{Where: "time < '10:00'", DateFormat: "%M:%S"}, Want: "@4min v:int32=1,2"},
	{Name: "hours past a day", Content: "v,lasts\n1,0:45\n2,12:05\n3,25:00\n", Options: raw.Options{Where: "lasts > '10:00'", Drop: []string{"lasts"}}, Want: "@order v:int32=2,3"},
	{Name: "one tag after another over midnight", Content: tagsAt("pppqq", strings.Fields("23:00:00 00:00:00 01:00:00 00:00:00 01:00:00")),
		Options: raw.Options{Pivot: "tag=v"}, Want: "@1h p:int32=1,2,3 @1h+1 q:int32=4,5"},
	{Name: "rows without a time", Content: column("1 2 3"), Options: raw.Options{Where: "a <> 2"}, Want: "@order a:int32=1,3", Note: "later steps move up"},
	{Name: "a rare tag in the repeated hour", Content: tagsAt("ppppqp", autumn("01:30 02:00 02:30 02:00 02:10 02:30")),
		Options: raw.Options{Pivot: "tag=v", Timezone: "Europe/Berlin"}, Want: "2024-10-26 23:30:00Z @30min p:int32=1,2,3,4,6 @(100min) q:int32=5"},
	{Name: "one tag after another in it", Content: tagsAt("pppqq", autumn("01:30 02:00 02:30 01:30 02:00")),
		Options: raw.Options{Pivot: "tag=v", Timezone: "Europe/Berlin"}, Want: "2024-10-26 23:30:00Z @30min p:int32=1,2,3 @30min q:int32=4,5"},
	{Name: "rare tags on the next day", Content: tagsAt("pqppprq", strings.Fields("08:00:00 08:00:00 16:00:00 00:00:00 08:00:00 08:30:00 09:00:00")),
		Options: raw.Options{Pivot: "tag=v"}, Want: "@8h p:int32=1,3,4,5 @25h q:int32=2,7 @(1470min) r:int32=6"},
	{Name: "an unknown column", Content: tagged, Options: raw.Options{Where: "state = 1"}, Error: "the columns are time_s, tag"},
	{Name: "no row", Content: tagged, Options: raw.Options{Where: "false"}, Note: "meets --where"},
	{Name: "past the first block", Content: lastIs(",", "1", "2.5"), Options: raw.Options{Where: "v > 2"}, Want: "2020-03-13 15:59:00 @(0) v:float64=2.5"},
}

func TestTagsAndConditions(t *testing.T) { tabletest.Run(t, text, tagCases) }

func TestJSONByDate(t *testing.T) {
	tabletest.Run(t, objects, cases{
		{Name: "quoted counts", Content: `{"n": "0", "id": "007"}{"n": "7", "id": "8"}`, Want: "@order n:int32=0,7 id:enum=007,8"},
		{Name: "arrays", Content: "[\n[1600000000, 1.5],\n[1600000001,\nnull\n]]", Want: "2020-09-13 12:26:40Z @1s column_2:float64=1.5,_"},
		{Name: "with a header", Content: `[["date", "a"], ["2024-01-01", 1], ["2024-01-02", "2"]]`, Want: "2024-01-01 @1d a:int32=1,2"},
		{Name: "one on each line", Content: "[1, 5]\n[3, 4]\n", Want: "@order column_1:int32=1,3 column_2:int32=5,4"},
		{Name: "cut short", Content: "[[1, 5], [3, 4]", Error: "does not end"},
		{Name: "too deep", Content: "[[[1, 5]]]", Error: "item 1"},
		{Name: "named", Content: `{"columns": ["a", "b"], "data": [[1, 2], [3, 4]]}`, Want: "@order a:int32=1,3 b:int32=2,4"},
		{Name: "values", Content: `{"2024-01-02": 2, "2024-01-01": 1}`, Want: "2024-01-01 @1d value:int32=1,2"},
		{Name: "objects that differ", Content: `{"2024-01-01": {"a": 1}, "2024-01-02": {"a": 2, "b": 3}}`, Want: "2024-01-01 @1d a:int32=1,2 b:int32=_,3"},
		{Name: "inside an answer", Content: `{"meta": {"of": "x"}, "daily": {"2024-01-01": {"open": "1.5"}, "2024-01-02": {"open": "2"}}}`,
			Want: "2024-01-01 @1d open:float64=1.5,2", Note: "and not meta"},
		{Name: "for each column", Content: `{"p": {"T": {"20240101": 1, "20240102": -999}, "H": {"20240102": 3}}}`, Want: "2024-01-01 @1d T:int32=1,_ H:int32=_,3"},
		{Name: "several lists of pairs", Content: `{"a": [[1704067200, 1], [1704067260, 2]], "b": [[1704067260, 3]]}`, Want: "2024-01-01 00:00:00Z @1min a:int32=1,2 b:int32=_,3"},
	})
}

func TestRowsTooLongToHold(t *testing.T) {
	const n = 300_000
	for _, separator := range []string{",", "  "} {
		row := func(id string, values int) string {
			return id + strings.Repeat(separator+"1.25", values-1) + separator + "7\n"
		}
		f := tabletest.File(t, "", []byte(row("a", n)+row("b", 3)+row("c", n+1)))
		got, err := tabletest.Describe(t, text, f, &raw.Options{Layout: "rows"})
		want := func(id string, values int) string {
			return "column_1=" + id + " @order value:float64=" + strings.Repeat("1.25,", values-1) + "7"
		}
		if err != nil || got != want("a", n)+" || "+want("b", 3)+" || "+want("c", n+1) {
			t.Errorf("got %d bytes, %.80s: %v", len(got), got, err)
		}
		if _, err := tabletest.Describe(t, text, f, &raw.Options{Layout: "wide"}); err == nil || !strings.Contains(err.Error(), "--layout rows") {
			t.Errorf("as columns: %v", err)
		}
	}
}

func TestMessagesShortenWhatTheyQuote(t *testing.T) {
	name := strings.Repeat("x", 1<<20)
	for _, options := range []raw.Options{{}, {Time: "when"}, {Time: "1"}} {
		_, err := tabletest.Describe(t, text, tabletest.File(t, "", []byte(name+",b\n1,1\n2,2\n"+name+"y,3\n4.5,4\n")), &options)
		if err == nil || len(err.Error()) > 2*raw.LongestMessage {
			t.Errorf("%.100v", err)
		}
	}
}
