package stamp

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/period"
)

func parseColumn(format string, texts ...string) string {
	cells := make([][]byte, len(texts))
	for i, text := range texts {
		cells[i] = []byte(text)
	}
	micros, frame, _, err := ParseAll("time", cells, format, nil, 0)
	if err != nil {
		return "error: " + err.Error()
	}
	return frame.Format(micros[0])
}

var spellings = map[string][]string{
	"2021-05-13": {"2021-05-13", "2021/5/13", "2021.05.13", "13.05.2021", "13/5/2021", "5/13/2021", "13-May-21", "13 May 2021", "May 13, 2021",
		"Thursday, May 13th, 2021", "13. Mai 2021", "13 de mayo de 2021", "13MAY2021", "2021年5月13日", "20210513", "2021-W19-4", "2021-05-12 24:00", "13.05.21"},
	"2021-04-01": {"2021-04", "2021/4", "04/2021", "Apr 2021", "Apr-21", "2021 April", "2021M04", "2021Q2", "2021-Q2", "Q2 2021"},
	"2021-05-13 14:05:00": {"2021-05-13T14:05", "2021-05-13 14:05:00", "5/13/2021 2:05 PM", "May 13, 2021 at 2:05\u202fp.m.", "20210513T140500", "202105131405",
		"2021-05-13 14-05-00", "2021-05-13_14.05.00", "13.05.2021 14:05 Uhr", "Thu May 13 14:05:00 2021", "2021:05:13 14:05:00", "13MAY2021:14:05:00", "14:05 13/05/2021", "13 mai 2021 14h05"},
	"2021-05-13 00:05:00":        {"5/13/2021 12:05:00 AM"},
	"2021-05-13 14:05:06.123456": {"2021-05-13 14:05:06.123456789", "2021-05-13 14:05:06,123456"},
	"2021-05-13 14:05:06.12":     {"2021-05-13 14:05:06:120"},
	"2021-05-13 14:05:00Z": {"2021-05-13T14:05:00Z", "2021-05-13T19:35:00+05:30", "2021-05-13 10:05:00-0400", "2021-05-13 16:05:00+02", "2021-05-13 14:05:00 UTC",
		"Thu, 13 May 2021 14:05:00 GMT", "13/May/2021:07:05:00 -0700", "2021-05-13 16:05:00 +0200 CEST", "2021-05-13T16:05:00+02:00[Europe/Paris]",
		"Thu May 13 2021 16:05:00 GMT+0200 (Central European Summer Time)", "Thu May 13 10:05:00 EDT 2021", "1620914700", "1620914700000", "1.6209147E+09"},
	"14:05:00":   {"14:05", "2:05 PM"},
	"00:14:05.5": {"14:05.5"},
	"93784.5 s":  {"1 days 02:03:04.500000", "1 day, 2:03:04.5", "26:03:04.5"},
}

func TestSpellings(t *testing.T) {
	for want, texts := range spellings {
		for _, text := range texts {
			if got := parseColumn("", text); got != want {
				t.Errorf("%q gives %s, want %s", text, got, want)
			}
		}
	}
	for _, text := range []string{"May", "May 5", "2021-13-01", "2021-02-30", "2021-05-13 25:00", "2021-05-13 14:61", "5/13/2021 14:05 AM", "1.2.3", "10.0.0.1",
		"2021-05-13 and more", "2021Q5", "2021-W54", "12-34", "2021-05-13 14:05+25:00", "-2021-05-13", "Sat"} {
		if shape := ShapeOf([]byte(text)); shape != NoStamp {
			t.Errorf("%q is taken for a stamp of shape %d", text, shape)
		}
	}
}

func TestShortYearsAreSettledByDirection(t *testing.T) {
	if got := parseColumn("", "30/09/16", "01/10/16", "02/10/16"); got != "2016-09-30" {
		t.Error(got)
	}
	if got := parseColumn("", "16/09/29", "16/09/30", "16/10/01"); got != "2016-09-29" {
		t.Error(got)
	}
	if got := parseColumn("", "13/09/16", "14/09/16"); !strings.Contains(got, "--date-format dmy or --date-format ymd") {
		t.Error(got)
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][3]string{
		{"%d/%m/%Y", "1/2/2021", "2021-02-01"}, {"%d/%m/%Y", "1/2/2021 10:30", "2021-02-01 10:30:00"}, {"%m/%d/%Y %H:%M", "1/2/2021", "2021-01-02"},
		{"DD/MM/YYYY HH:mm", "01/02/2021 10:30", "2021-02-01 10:30:00"}, {"M/D/YY", "1/2/21", "2021-01-02"}, {"02.01.2006 15:04", "01.02.2021 10:30", "2021-02-01 10:30:00"},
		{"%Y %j", "2020 366", "2020-12-31"}, {"%Y %j", "2021 366", "error"}, {"%d %b %y %I:%M %p", "1 FEB 69 12:30 pm", "1969-02-01 12:30:00"},
		{"%FT%T.%f%z", "2021-02-01T10:30:00.5+0100", "2021-02-01 09:30:00.5Z"}, {"%Y%m%d%H", "2021020110", "2021-02-01 10:00:00"}, {"%M:%S", "59:30", "00:59:30"},
		{"mdy", "1/2/2021", "2021-01-02"}, {"unix-ms", "-1500", "1969-12-31 23:59:58.5Z"}, {"minutes", "1.5", "90 s"}, {"%d/%m", "1/2", "error"}, {"%d/%m/%Y", "1/13/2021", "error"},
		{"%Q", "1", "error"}, {"unix", "1e300", "error"},
	} {
		if got := parseColumn(c[0], c[1]); got != c[2] && (c[2] != "error" || !strings.HasPrefix(got, "error")) {
			t.Errorf("%q in %s gives %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestCalendarAgreesWithTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		moment := time.Date(1, 1, 2+random.IntN(3_650_000), 0, 0, random.IntN(86400), 1000*random.IntN(1e6), time.FixedZone("", 900*(random.IntN(96)-48)))
		for _, layout := range []string{time.RFC3339Nano, "Mon, 2 January 2006 3:04:05.000000 PM -0700"} {
			if got, ok := (&Layout{order: yearFirst}).Parse([]byte(moment.Format(layout))); !ok || got.Micros != moment.UnixMicro() {
				t.Fatalf("%s gives %v", moment.Format(layout), UTC.Format(got.Micros))
			}
		}
	}
}

func TestGridsAndCadencesAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		name := []string{"1bd", "1mo", "3mo", "1y", "2y", "1h"}[random.IntN(6)]
		step, _ := period.Parse(name)
		origin := step.Origin((random.Int64N(40000)-20000)*Day + random.Int64N(24)*Hour)
		cadence := Cadence{Frame: Zoneless + Frame(random.IntN(2))}
		for k := range int64(30) {
			at := step.At(origin, k)
			if cadence.Add(at); step.Nearest(origin, at+20*Minute) != k || step.Nearest(origin, at-20*Minute) != k || name == "1bd" && period.Weekday(at) > 4 {
				t.Fatalf("slot %d of %s from %s is %s", k, name, UTC.Format(origin), UTC.Format(at))
			}
		}
		if got := cadence.Axis(nil).CalendarStep; got != strings.TrimPrefix(name, "1h") {
			t.Fatalf("steps of %s from %s are taken for %q", name, cadence.Frame.Format(origin), got)
		}
		if cadence.Add(step.At(origin, 45)); cadence.Axis(nil).CalendarStep != "" {
			t.Fatalf("a gap in steps of %s from %s is missed", name, cadence.Frame.Format(origin))
		}
	}
}

func TestISOStampsWithAWrongByteReadAsTimeReadsThem(t *testing.T) {
	for _, layout := range []string{time.DateOnly, time.DateTime} {
		for at := range len(layout) {
			for wrong := range 256 {
				text := []byte("2021-10-17 13:45:27"[:len(layout)])
				text[at] = byte(wrong)
				got, ok := parseISO(text)
				want, err := time.Parse(layout, string(text))
				// Go allows a run of spaces and an hour of one digit, and no T.
				if at == 10 && wrong == 'T' || at == 11 && wrong == ' ' {
					continue
				}
				if ok != (err == nil) || ok && got.Micros != want.UnixMicro() {
					t.Errorf("%q gives %d, %t; want %v, %v", text, got.Micros, ok, want, err)
				}
			}
		}
	}
}

func FuzzStamp(f *testing.F) {
	for _, texts := range spellings {
		for _, text := range texts {
			f.Add(text, "%d/%m/%Y %H:%M")
		}
	}
	f.Add("1h30min", "DD.MM.YY")
	f.Fuzz(func(t *testing.T, text, format string) {
		ShapeOf([]byte(text))
		parseColumn("", text)
		parseColumn(format, text)
		if fast, ok := parseISO([]byte(text)); ok {
			p, _ := scan([]byte(text))
			if day, _ := p.date(yearFirst); day+p.clock-p.offset != fast.Micros {
				t.Fatalf("the two parsers disagree on %q", text)
			}
		}
		if step, err := period.Parse(text); err == nil && step.At(0, 1) <= 0 {
			t.Fatalf("%q does not advance", text)
		}
	})
}
