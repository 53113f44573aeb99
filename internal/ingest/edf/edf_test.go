package edf

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

type testSignal struct {
	label      string
	perRecord  int
	digitalMax int
}

// build returns an EDF+ file of 1 s records, one for each text of annotations. Each signal counts up from 0.
func build(kind string, signals []testSignal, annotations ...string) string {
	const annotationSamples = 30
	all := append(signals[:len(signals):len(signals)], testSignal{"EDF Annotations", annotationSamples, 100})
	file := fmt.Sprintf("%-8s%-80s%-80s%-16s%-8d%-44s%-8d%-8d%-4d", "0", "P7 F 02-MAY-1951 Ada_Doe", "Startdate 02-MAR-2002 X X X",
		"02.03.0223.59.59", 256*(len(all)+1), kind, len(annotations), 1, len(all))
	for i, width := range []int{16, 80, 8, 8, 8, 8, 8, 80, 8, 32} {
		for _, s := range all {
			file += fmt.Sprintf("%-*v", width, []any{s.label, "", "uV", -100, 100, -100, s.digitalMax, "", s.perRecord, ""}[i])
		}
	}
	for record, text := range annotations {
		for _, s := range signals {
			for i := range s.perRecord {
				file += string(binary.LittleEndian.AppendUint16(nil, uint16(record*s.perRecord+i)))
			}
		}
		file += text + strings.Repeat("\x00", 2*annotationSamples-len(text))
	}
	return file
}

func at(onset string) string { return onset + "\x14\x14\x00" }

func read(t testing.TB, file string) rawtest.Result {
	return rawtest.Read(t, Format{}, rawtest.Files{"a.edf": file}, "a.edf", raw.Options{})
}

var twoRates = []testSignal{{"a", 2, 100}, {"b", 1, 100}}

func TestGapsAreKeptAndAnnotationsStayAligned(t *testing.T) {
	result := read(t, build("EDF+D", twoRates, at("+0"), at("+1"), at("+5")+"+5.5\x150.25\x14spike\x14"))
	record := result.Only(t)
	rawtest.Equal(t, rawtest.Channels(t, record), "a: 0 1 2 3 _ _ _ _ _ _ 4 5; b: 0 1 _ _ _ 2")
	rawtest.Equal(t, record.Events, "[{annotation spike 5500000 250000 map[]}]")
	rawtest.Contains(t, result.Notes, "gaps (1)")
}

func TestGapsOffTheGridGiveExactTimes(t *testing.T) {
	record := read(t, build("EDF+D", twoRates, at("+0.25"), at("+2.75")+"+3\x14x\x14y\x14")).Only(t)
	rawtest.Equal(t, rawtest.Channels(t, record), "a: 0 1 _ _ _ 2 3; b: 0 1")
	times, _ := record.Channels[1].Axis.Times(t.Context(), 0, 2)
	rawtest.Equal(t, times, "[0 2500000]")
	rawtest.Equal(t, time.UnixMicro(*record.Start).UTC(), "2002-03-02 23:59:59.25 +0000 UTC")
	rawtest.Equal(t, record.Events, "[{annotation x 2750000 0 map[]} {annotation y 2750000 0 map[]}]")
}

func TestOnsetsThatCannotBeTrue(t *testing.T) {
	rawtest.Contains(t, read(t, build("EDF+D", twoRates, at("+0"), at("+0.5"))).Err, "data record 2 starts at 500ms, before")
	rawtest.Contains(t, read(t, build("EDF+D", twoRates, at("+0"), "")).Err, "data record 2 does not say when it starts")
	continuous := read(t, build("EDF+C", twoRates, at("+0"), at("+0")))
	rawtest.Equal(t, rawtest.Channels(t, continuous.Only(t)), "a: 0 1 2 3; b: 0 1")
	rawtest.Contains(t, continuous.Notes, "calls the file continuous")
}

func TestOddMetadataDoesNotCostTheSamples(t *testing.T) {
	result := read(t, build("EDF+C", []testSignal{{"-", 3, -100}, {"a", 2, 100}}, at("+0")+"+0\x14\xc8ve\x14\x00oops\x14x\x14"))
	record := result.Only(t)
	rawtest.Equal(t, rawtest.Channels(t, record), "a: 0 1")
	rawtest.Equal(t, record.Events, "[{annotation \uFFFDve 0 0 map[]}]")
	rawtest.Equal(t, record.Fields, "[{patient P7} {sex F}]")
	rawtest.Contains(t, result.Notes, "--encoding windows-1252", `signal "-" is skipped, because its digital minimum equals its maximum`, "1 annotations have no readable onset")
}

func TestYears(t *testing.T) {
	for _, c := range [][3]string{
		{"01.02.84", "", "2084-02-01"}, {"01.02.85", "", "1985-02-01"}, {"01.02.70", "Startdate 01-FEB-1970 X X X", "1970-02-01"},
		{"01.02.yy", "Startdate 01-FEB-2101 X X X", "2101-02-01"}, {"01.02.03", "Startdate X X X X", "2003-02-01"},
	} {
		start, ok := (&header{date: c[0], clock: "10:00:00", recording: c[1]}).start()
		rawtest.Equal(t, fmt.Sprint(start.Format(time.DateTime), " ", ok), c[2]+" 10:00:00 true")
	}
}

func TestFilesThatAreCutShortOrMalformed(t *testing.T) {
	file := build("EDF+C", twoRates, at("+0"), at("+1"))
	short := rawtest.Files{"a.edf": file[:len(file)-1]}
	rawtest.Contains(t, read(t, short["a.edf"]).Err, "has 1155 bytes", "calls for 1156", "--keep-partial")
	rawtest.Equal(t, rawtest.Channels(t, rawtest.Read(t, Format{}, short, "a.edf", raw.Options{KeepPartial: true}).Only(t)), "a: 0 1; b: 0")
	rawtest.Contains(t, read(t, file[:300]).Err, "its header alone takes 1024")
	rawtest.Contains(t, read(t, file[:1026]+"\r\r\r"+file[1026:]).Err, "3 bytes too long", "out of place")
	patched := func(at int, text string) string { return file[:at] + text + file[at+len(text):] }
	rawtest.Equal(t, rawtest.Channels(t, read(t, patched(236, "-1")).Only(t)), "a: 0 1 2 3; b: 0 1")
	rawtest.Equal(t, rawtest.Channels(t, read(t, patched(184, "1030")).Only(t)), "a: 0 1 2 3; b: 0 1")
	rawtest.Equal(t, rawtest.Channels(t, read(t, patched(184, "1030")[:1024]+"filler"+file[1024:]).Only(t)), "a: 0 1 2 3; b: 0 1")
	rawtest.Contains(t, read(t, patched(236, "x")).Err, "byte 236: the number of data records")
	rawtest.Contains(t, read(t, patched(244, "0")).Err, "byte 244")
	rawtest.Contains(t, read(t, patched(0, "<html>")).Err, "byte 0")
}

func FuzzFile(f *testing.F) {
	f.Add(build("EDF+D", twoRates, at("+0.25"), at("+2.75")+"+3\x151\x14x\x14"))
	f.Add(bdfMark + build("24BIT", twoRates, "", "", "")[8:])
	f.Fuzz(func(t *testing.T, file string) {
		rawtest.Read(t, Format{}, rawtest.Files{"a.edf": file}, "a.edf", raw.Options{KeepPartial: true}).CheckSound(t)
	})
}
