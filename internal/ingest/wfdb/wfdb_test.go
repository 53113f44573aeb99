package wfdb

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

func levels(values any) string {
	data, err := binary.Append(nil, le, values)
	if err != nil {
		panic(err)
	}
	return string(data)
}

const twoSignals = "r 2 100 3\nr.dat 16 10(2)/mV 16 0 0 0 0 lead I\nr.dat 16 10 16 -10 0 0 0 II\n"

var twoSignalsBody = levels([]int16{2, 0, 12, 10, -32768, 20})

func read(t testing.TB, header, body string, opts raw.Options) rawtest.Result {
	return rawtest.Read(t, &Format{}, rawtest.Files{"r.hea": header, "r.dat": body}, "r.hea", opts)
}

func TestHeadersAsPeopleSaveThem(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(twoSignals, ""), "\x00") + "\x00"
	for name, c := range map[string]struct{ header, note string }{
		"clean":          {twoSignals, ""},
		"Windows":        {"\ufeff" + strings.ReplaceAll(twoSignals, "\n", " \r\n") + "\x1a", ""},
		"old Mac":        {strings.ReplaceAll(twoSignals, "\n", "\r"), ""},
		"UTF-16":         {utf16, ""},
		"no length":      {strings.Replace(twoSignals, "100 3", "100", 1), ""},
		"counter":        {strings.Replace(twoSignals, "100 3", "100.0/24(5)\t3.0", 1), ""},
		"Latin-1":        {twoSignals + "# caf\xe9\n", "--encoding windows-1252"},
		"stale folder":   {strings.ReplaceAll(twoSignals, "r.dat", `C:\old/../r.dat`), "beside the header"},
		"wrong checksum": {strings.Replace(twoSignals, "0 0 II", "31 0 II", 1), "checksums"},
		"right checksum": {strings.Replace(twoSignals, "0 0 II", "30 0 II", 1), ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := read(t, c.header, twoSignalsBody, raw.Options{})
			record := result.Only(t)
			rawtest.Equal(t, rawtest.Channels(t, record), "lead I: 0 1 _; II: 1 2 3")
			rawtest.Equal(t, record.Channels[1].Axis.Period, "{10000 1}")
			if rawtest.Contains(t, result.Notes, c.note); c.note == "" {
				rawtest.Equal(t, result.Notes, "")
			}
		})
	}
}

func TestStartOfARecord(t *testing.T) {
	for line, want := range map[string][2]string{
		"r 2 100 3 8:26:04.5 4/10/1994":          {"1994-10-04 08:26:04.5", ""},
		"r.mat 2 100 3 05-May-2020 14:50:55":     {"2020-05-05 14:50:55", "read as 2020-05-05"},
		"r 2 100 3 14:50:55 10/25/1994":          {"", "no start time"},
		"r 2 100 3 14:50:55 10/11/94":            {"", "no start time"},
		"r 2 100 3 19:46:25.757":                 {"", ""},
		"r 2 100 3 10:44:18.529 04/05/2704 more": {"2704-05-04 10:44:18.529", ""},
	} {
		result := read(t, strings.Replace(twoSignals, "r 2 100 3", line, 1), twoSignalsBody, raw.Options{})
		got := ""
		if start := result.Only(t).Start; start != nil {
			got = time.UnixMicro(*start).UTC().Format("2006-01-02 15:04:05.999")
		}
		rawtest.Equal(t, got, want[0])
		rawtest.Contains(t, result.Notes, want[1])
	}
}

func TestRoundedRatesBecomeFractions(t *testing.T) {
	for text, want := range map[string]string{
		"360": "360/1", "0.0166666666667": "1/60", "124.945": "24989/200", "333.3333333333333": "1000/3", "0.9765625": "125/128", "1e3": "1000/1",
	} {
		rate, err := parseRate(text)
		rawtest.Equal(t, err, "<nil>")
		rawtest.Equal(t, rate, want)
	}
}

func TestMalformedHeadersNameTheLine(t *testing.T) {
	for _, c := range [][3]string{
		{twoSignals, "", "no record line"},
		{"r 2", "r two", "line 1: the number of signals"},
		{"100 3", "-100 3", "line 1: the rate"},
		{"100 3", "100 99999999999999", "line 1: the number of samples"},
		{"r 2", "r 3", "promises 3 signals, but the header ends after 2"},
		{"r 2", "r 1", "line 3: the record line promises 1 signals"},
		{"16 10(2)", "17 10(2)", "line 2: WFDB has no format 17"},
		{"10(2)", "10,5(2)", "line 2: the gain"},
		{"10(2)", "nan(2)", "line 2: the gain"},
		{"/mV", "/mm Hg", `line 2: expected a whole number after the gain, found "Hg"`},
		{"r.dat 16 10 ", "r.dat 80 10 ", "must have the same format"},
		{"r.dat 16 10 ", "../x.dat 16 10 ", "signal 2 is in ../x.dat, which is not beside the header"},
		{"100 3", "2000000 3", "up to 1 MHz"},
	} {
		rawtest.Contains(t, read(t, strings.Replace(twoSignals, c[0], c[1], 1), twoSignalsBody, raw.Options{}).Err, c[2])
	}
}

func TestShortBody(t *testing.T) {
	rawtest.Contains(t, read(t, twoSignals, twoSignalsBody[:11], raw.Options{}).Err, "r.dat has 11 bytes", "calls for 12", "--keep-partial")
	kept := read(t, twoSignals, twoSignalsBody[:11], raw.Options{KeepPartial: true})
	rawtest.Equal(t, rawtest.Channels(t, kept.Only(t)), "lead I: 0 1; II: 1 2")
	rawtest.Contains(t, kept.Notes, "the 2 whole ones are kept")
	rawtest.Contains(t, read(t, twoSignals, "x", raw.Options{KeepPartial: true}).Err, "none of them is whole")
}

func TestBaselinesNearTheEndOf32Bits(t *testing.T) {
	record := read(t, "r 1 1 2\nr.dat 32 1(-2147483000)/mV", levels([]int32{2147483647, -2147483647}), raw.Options{}).Only(t)
	rawtest.Equal(t, rawtest.Channels(t, record), ": 4.294966647e+09 -647")
}

func TestDifferencesWithSeveralSamplesPerFrameAndSkew(t *testing.T) {
	header := "r 2 10 3\nr.dat 8x2:1 1 8 0 100 0 0 a\nr.dat 8 1 8 0 -5 0 0 b"
	record := read(t, header, levels([]int8{0, 1, 0, 1, 1, -128, 127, 127, -1}), raw.Options{}).Only(t)
	rawtest.Equal(t, rawtest.Channels(t, record), "a: 102 103 230 357 _ _; b: -5 -133 -134")
	rawtest.Equal(t, record.Channels[0].Axis.Period.Hertz(), "20")
}

func TestSegmentsAreJoinedByNameWithGaps(t *testing.T) {
	files := rawtest.Files{
		"r.hea":      "r/4 3 10 5\nlayout 0\none 2\n~ 1\ntwo 2",
		"layout.hea": "layout 3 10 0\n~ 0 1/mV 8 0 0 0 0 a\n~ 0 1/mV 8 0 0 0 0 b\n~ 0 1/mV 8 0 0 0 0 never",
		"one.hea":    "one 1 10 2\none.dat 16 1/mV 16 0 0 0 0 b", "one.dat": levels([]int16{1, 2}),
		"two.hea": "two 2 10 2\ntwo.dat 16 2/mV 16 0 0 0 0 b\ntwo.dat 16 1/mV 16 0 0 0 0 a", "two.dat": levels([]int16{6, 7, 8, 9}),
	}
	rawtest.Equal(t, rawtest.Channels(t, rawtest.Read(t, &Format{}, files, "r.hea", raw.Options{}).Only(t)), "a: _ _ _ 7 9; b: 1 2 _ 3 4; never: _ _ _ _ _")
	files["one.dat"] = files["one.dat"][:2]
	rawtest.Contains(t, rawtest.Read(t, &Format{}, files, "r.hea", raw.Options{}).Err, "segment one: one.dat has 2 bytes")
	kept := rawtest.Read(t, &Format{}, files, "r.hea", raw.Options{KeepPartial: true}).Only(t)
	rawtest.Equal(t, rawtest.Text(t, kept.Channels[1].Values), "1 _ _ 3 4")
}

func TestCommentsBecomeFields(t *testing.T) {
	fields := commentFields([]string{"Age: 59", "<age>: 25  <sex>: M", "Diagnose:", "Start (hh.mm): 19:45", "at 10:30 he woke", "https://example.org", "Dx:1,2"})
	rawtest.Equal(t, fields, "[{Age 59} {age 25} {sex M} {Start (hh.mm) 19:45} {Dx 1,2} {comments [at 10:30 he woke https://example.org]}]")
}

// A rhythm mark with text at frame 1, a beat after a skip to frame 65538, a beat with a subtype, and the end.
var annotations = levels([]uint16{28<<10 | 1, 63<<10 | 3}) + "(AF\x00" + levels([]uint16{59 << 10, 1, 0, 1<<10 | 1, 5<<10 | 2, 61<<10 | 3, 0})

func TestAnnotationFilesBecomeEvents(t *testing.T) {
	files := rawtest.Files{"r.hea": twoSignals, "r.dat": twoSignalsBody, "r.mine": annotations, "r.atr": annotations[:9], "r.log": "text"}
	result := rawtest.Read(t, &Format{}, files, "r.hea", raw.Options{})
	rawtest.Equal(t, result.Only(t).Events,
		"[{mine + 10000 0 map[aux:(AF]} {mine N 655380000 0 map[]} {mine V 655400000 0 map[subtype:3]} {mine_rhythm AF 10000 20000 map[]}]")
	rawtest.Contains(t, result.Notes, "the annotations in r.atr are left out: byte 9")
	rawtest.Equal(t, len(rawtest.Read(t, Annotations{}, files, "r.mine", raw.Options{}).Only(t).Events), "3")
	rawtest.Contains(t, rawtest.Read(t, Annotations{}, rawtest.Files{"r.atr": annotations}, "r.atr", raw.Options{}).Err, "put the .hea file beside it")
}

func TestSumOfLevels(t *testing.T) {
	values, want := make([]uint16, 200_003), uint16(0)
	for i := range values {
		values[i] = 65535 - uint16(i%7)
		want += values[i]
	}
	if got := sumLevels([]byte(levels(values)), 2); got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(twoSignals, twoSignalsBody, annotations)
	f.Add("r/2 1 0.5 7 1:2:3 4/5/2006\n~ 3\nr 4", "", "")
	for _, format := range []string{"8", "24x2", "61:1", "80+1", "160", "212x3", "310", "311", "516"} {
		f.Add("r 1 250\nr.dat "+format+" 200/mV\n#<a>: 1", "fLaC\x80\x00\x00\x22"+strings.Repeat("\x10", 40), "\x00\x00")
	}
	f.Fuzz(func(t *testing.T, header, body, annotations string) {
		rawtest.Read(t, &Format{}, rawtest.Files{"r.hea": header, "r.dat": body, "r.atr": annotations}, "r.hea", raw.Options{KeepPartial: len(body)%2 == 0}).CheckSound(t)
	})
}
