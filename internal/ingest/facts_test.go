package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
)

func TestAFieldHasOneTypeOverAllRecords(t *testing.T) {
	for values, want := range map[string]string{
		"59 NaN 007":               "59 <nil> 7",
		"59 Unknown 6.5":           "59.0 <nil> 6.5",
		"007 ?? old":               `"007" "??" "old"`,
		"true False":               "true false",
		"1 true":                   `"1" "true"`,
		"1.5 9007199254740993":     `"1.5" "9007199254740993"`,
		"1 1234567890123456789012": `"1" "1234567890123456789012"`,
	} {
		var names []string
		for i, value := range strings.Fields(values) {
			names = append(names, fmt.Sprintf("r%d|# age: %s", i, value))
		}
		rawtest.Equal(t, run(t, recordings(names...), Options{}, ".").field("age"), want)
	}
}

func TestFieldsFromNames(t *testing.T) {
	files := recordings("s01/run1|# run: first", "s02/run2")
	r := run(t, files, Options{Fields: `s(?P<subject>\d+)/run(?P<run>\d)`}, ".")
	rawtest.Equal(t, r.field("subject")+" "+r.field("run")+" "+r.field("own_run"), `1 2 1 2 "first" <nil>`)
	asText := Options{Fields: `s(?P<subject>\d+)/`, Options: raw.Options{Text: []string{"subject"}}}
	rawtest.Equal(t, run(t, files, asText, ".").field("subject"), `"01" "02"`)
	rawtest.Contains(t, run(t, files, Options{Fields: `(?P<n>1)`}, ".").err, "s02/run2.hea", "finds nothing")
}

func TestJoin(t *testing.T) {
	join := func(table, on string, opts Options) result {
		opts.Fields, opts.Join, opts.On = `(?P<kind>[a-z])(?P<id>\d+)`, []string{"d/t.csv"}, on
		return run(t, with(recordings("d/x/a060", "d/x/b7"), "d/t.csv", table), opts, "d")
	}
	byValue := join("id,height,codes\n7,,\"['x', 'y']\"\n8,1,z\n60.0,1.5,{'z': 1}\n", "id", Options{Options: raw.Options{Lists: []string{"codes"}}})
	rawtest.Equal(t, byValue.field("id")+" "+byValue.field("height")+" "+byValue.field("codes"), `60 7 1.5 <nil> {"z"} {"x", "y"}`)
	rawtest.Contains(t, byValue.Notes, "1 row of d/t.csv unmatched", "id 8 on line 3", "values dropped")

	rawtest.Equal(t, join("number;v\n7;x\n60;y\n", "id=number", Options{}).field("v"), `"y" "x"`)
	rawtest.Equal(t, join("ID,v\n7,x\n60,y\n", "ID", Options{}).field("v"), `"y" "x"`)
	rawtest.Equal(t, join("kind,id,v\na,7,p\nb,7,q\na,60,r\n", "kind,id", Options{}).field("v"), `"r" "q"`)
	rawtest.Equal(t, join("path,v\nx\\a060,p\nb7.hea,q\ny/b7,r\n", "path", Options{}).field("v"), `"p" "q"`)

	rawtest.Contains(t, join("id,v\n60,x\n", "id", Options{}).err, "d/x/b7.hea: d/t.csv has no row whose id is 7; its first row has 60")
	rawtest.Equal(t, join("id,v\n60,x\n", "id", Options{SkipBad: true}).field("v"), `"x"`)
	rawtest.Contains(t, join("id,v\n60,x\n060,y\n", "id", Options{}).err, "2 rows whose id is 60 (line 2 and line 3)")
	rawtest.Contains(t, join("nr,v\n60,x\n", "id", Options{}).err, "d/t.csv: --on", "FIELD=COLUMN")
	rawtest.Contains(t, join("nr,v\n60,x\n", "nr", Options{}).err, "has no field nr", "--fields")
}

func (r result) taskTexts() string {
	if r.err != nil {
		return r.err.Error()
	}
	var texts []string
	for _, task := range r.tasks {
		text := fmt.Sprint(task.Inputs[0].ID, " ", task.Type, " ", task.Split, " ", task.Prompt)
		for _, target := range task.Targets {
			text += " " + target.Value.String()
		}
		texts = append(texts, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(texts, "; ")
}

func TestLabels(t *testing.T) {
	files := recordings("a|#n: 10\n#x: 0.5\n#dx: 3,1\n#split: val", "b|#n: 9\n#x: 2\n#dx: 1", "c")
	label := func(field string) result {
		return run(t, files, Options{Options: raw.Options{Label: field, Lists: []string{"dx"}}}, ".")
	}
	numbers := label("n")
	rawtest.Equal(t, numbers.taskTexts(), "1 classification validation 10; 2 classification 9")
	rawtest.Equal(t, numbers.tasks[0].LabelSet.Names(), "[9 10]")
	rawtest.Contains(t, numbers.Summary, "n: 9 (1), 10 (1)")
	rawtest.Contains(t, numbers.Notes, "1 record without the field n")
	rawtest.Equal(t, label("X").taskTexts(), "1 scalar_prediction validation 0.5; 2 scalar_prediction 2")
	rawtest.Equal(t, label("dx").taskTexts(), "1 classification validation 3 1; 2 classification 1")
	rawtest.Contains(t, label("y").err, "--label y: no record has that field; the fields are n, x, dx")
}

func TestTasks(t *testing.T) {
	tasks := func(table, on string, names ...string) string {
		opts := Options{Fields: `(?P<id>\d)`, Tasks: []string{"qa.csv"}, On: on}
		return run(t, with(recordings(names...), "qa.csv", table), opts, ".").taskTexts()
	}
	rawtest.Equal(t, tasks("id,prompt,answer,split\n2,Age?,59.0,dev\n1,Why?,None,\n2,Sex?,F,test\n", "id", "r1", "r2"),
		"1 answer Why? None; 2 answer validation Age? 59.0; 2 answer test Sex? F")
	rawtest.Equal(t, tasks("prompt,answer\nWhy?,So.\n", "", "r1"), "1 answer Why? So.")
	rawtest.Contains(t, tasks("prompt,answer\nWhy?,So.\n", "", "r1", "r2"), "qa.csv do not say whose they are", "--on")
	rawtest.Contains(t, tasks("prompt,reply\nWhy?,So.\n", "", "r1"), "qa.csv: a table of tasks has the column answer")
	rawtest.Contains(t, tasks("answer,split\nSo.,later\n", "", "r1"), `qa.csv: line 2: the split "later"`)
}

// eventTexts returns each record's events, with times in seconds.
func (r result) eventTexts() string {
	if r.err != nil {
		return r.err.Error()
	}
	var texts []string
	for _, record := range r.records {
		for _, a := range record.Annotations {
			if a.Span != nil {
				texts = append(texts, fmt.Sprint(record.ID, " ", a.Name, " ", a.Value, " ", float64(a.Span.Start)/1e6, " ", float64(a.Span.End)/1e6))
			}
		}
	}
	return strings.Join(texts, "; ")
}

func TestTimesInTablesOfEvents(t *testing.T) {
	for table, want := range map[string]string{
		"onset\tduration\ttrial_type\n0.5\t1\tgo\n1.5\tn/a\tstop\n":   "1 e go 0.5 1.5; 1 e stop 1.5 1.500001",
		"start,end,what\n2020-02-01 09:59:59,2020-02-01 10:00:01,x\n": "1 e x -1 1",
		"time_ms\n250\n750\n":                "1 e e 0.25 0; 1 e e 0.75 0",
		"start_sample,end_sample\n1,3\n":     "1 e e 0.5 1.5",
		"start,label\n2020-02-01T10:00Z,x\n": "only one has a zone; name the other's with --timezone",
		"start_idx,end_idx\n1,3\n":           "1 e e 0.5 1.5",
		"start_date,start_time,end_date,end_time\n2020-02-01,10:00:01,2020-02-02,10:00:00\n": "1 e e 1 86400",
		"Date,Start,End,what\n2020-02-01,10:00:01,10:00:02,x\n":                              "1 e x 1 2",
		"date,time,what\n2020-02-01,10:00:01,x\n":                                            "1 e x 1 0",
		"start,label\n43862.416678,x\n":                                                      "may be seconds, or a spreadsheet's serial dates",
		"start_s,label\n43862.5,x\n":                                                         "1 e x 43862.5 0",
		"start,label\n40000,x\n":                                                             "1 e x 40000 0",
		"onset_ms,offset_ms,label\n500,1500,x\n":                                             "1 e x 0.5 1.5",
		"start,label\n01/02/20 10:00:01,x\n":                                                 "give --date-format dmy",
		"start,end\n2,1\n":                                                                   "a.hea: its events in e.csv: line 2: the event ends before it starts",
		"when,label\n2,x\n":                                                                  "has a column start, onset or time",
	} {
		rawtest.Contains(t, run(t, with(recordings("a"), "e.csv", table), Options{Events: []string{"e=e.csv"}}, ".").eventTexts(), want)
	}
	zoned := Options{Events: []string{"e=e.csv"}, Options: raw.Options{Timezone: "Europe/Berlin"}}
	for _, table := range []string{
		"start,label\n2020-02-01T09:00:01Z,x\n", "start (UTC),label\n2020-02-01 09:00:01,x\n", "start,tz,label\n2020-02-01 18:00:01,Asia/Tokyo,x\n",
	} {
		rawtest.Equal(t, run(t, with(recordings("a"), "e.csv", table), zoned, ".").eventTexts(), "1 e x 1 0")
	}
}

func TestCodesInAJoinedTable(t *testing.T) {
	age := func(table string, kept ...string) string {
		opts := Options{Options: raw.Options{NotMissing: kept}, Fields: `(?P<id>\d+)`, Join: []string{"j.csv"}, On: "id"}
		return run(t, with(recordings("d/1", "d/2", "d/999"), "j.csv", table), opts, "d").field("age")
	}
	rawtest.Equal(t, age("id,age\n1,54\n2,-9999\n999,60\n"), "54 <nil> 60")
	rawtest.Equal(t, age("id,age\n1,54\n2,-9999\n999,60\n", "age=-9999"), "54 -9999 60")
	rawtest.Contains(t, age("id,age\n1,54\n2,999\n999,999\n"), "give --missing age=999")
}

func TestXMLIsInTheEncodingThatItNames(t *testing.T) {
	const night = "<?xml version='1.0' encoding='ISO-8859-1'?><PSGAnnotation><ScoredEvents><ScoredEvent><EventType>Stages</EventType>" +
		"<EventConcept>\xc9veil</EventConcept><Start>0</Start><Duration>1</Duration></ScoredEvent></ScoredEvents></PSGAnnotation>"
	rawtest.Equal(t, run(t, with(recordings("a"), "n.xml", night), Options{Events: []string{"e=n.xml"}}, "a.hea").eventTexts(), "1 e Éveil 0 1")
}

func TestStages(t *testing.T) {
	const two = "1 stage 0 0 1; 1 stage 2 1 2"
	for content, want := range map[string]string{
		"Night 7\n\nstage\n\n0\n2\n":                two,
		"0.000000e+00\n# awake\n2.000000e+00\n":     two,
		"```\n0\n2\n```\n":                          two,
		"subject,epoch,Sleep Stage\n7,1,0\n7,2,2\n": two,
		"onset,duration,stage\n0,1,0\n1,1,2\n":      two,
		"stage\nrest\nstage\n":                      "1 stage stage 0 1; 1 stage rest 1 2; 1 stage stage 2 3",
		"Night 7\nW\nN1\n":                          `line 1: "Night 7" is unlike the other stages`,
		"1,W\n2,N1\n3,N1\n":                         "any of the columns column_1, column_2 may hold the stages",
		"stage\n\"\"\n2\n":                          "line 2 is empty",
		"0 0 1 2\n":                                 "may hold the stages",
	} {
		rawtest.Contains(t, run(t, with(recordings("a"), "e.txt", content), Options{Events: []string{"stage=e.txt"}, Epoch: "1s"}, "a.hea").eventTexts(), want)
	}
}

func TestKeysThatOnlyTheirSpellingTellsApart(t *testing.T) {
	files := rawtest.Files{
		"t.csv": "k,time_s,v\n001,0,1\n1,0,2\n01,0,3\n", "j.csv": "k,y\n1,b\n01,c\n001,a\n", "e.csv": "k,onset,label\n001,0,x\n",
	}
	r := run(t, files, Options{Options: raw.Options{Series: "k"}, Join: []string{"j.csv"}, Events: []string{"e=e.csv"}, On: "k"}, "t.csv")
	rawtest.Equal(t, r.field("y"), `"a" "b" "c"`)
	rawtest.Equal(t, r.eventTexts(), "1 e x 0 0")
}

func TestEventsAreOnTheScaleOfElapsedTimes(t *testing.T) {
	files := rawtest.Files{"t.csv": "time_s,v\n-1,5\n0,6\n1,7\n", "e.csv": "onset,label\n0,x\n"}
	rawtest.Equal(t, run(t, files, Options{Events: []string{"e=e.csv"}}, "t.csv").eventTexts(), "1 e x 1 0")
}

func TestATableOfLabelsNeedsNoHeader(t *testing.T) {
	files := with(recordings("a", "b"), "REFERENCE.csv", "a,N\nb,O\n")
	opts := Options{Join: []string{"REFERENCE.csv"}, On: "path=column_1"}
	rawtest.Equal(t, run(t, files, opts, ".").field("column_2"), `"N" "O"`)
}

func TestNamingTheAnnotationsBesideARecordDoesNotDoubleThem(t *testing.T) {
	files := with(recordings("a"), "a.atr", "\x01\x04\x00\x00")
	rawtest.Equal(t, run(t, files, Options{}, ".").eventTexts(), "1 atr N 0.5 0")
	rawtest.Equal(t, run(t, files, Options{Events: []string{"beat=a.atr"}}, ".").eventTexts(), "1 beat N 0.5 0")
}

func TestPairingOfEvents(t *testing.T) {
	files := with(recordings("d/r1|# e: field", "d/r2"), "all.csv", "id,onset,label\n2,1,x\n3,1,y\n",
		"byname/n1-h.csv", "onset,label\n9,late\n", "byname/n5-h.csv", "onset,label\n1,y\n", "bystem/r2.csv", "onset,label\n0,z\n")
	events := func(flag, on string) result {
		return run(t, files, Options{Fields: `(?P<id>\d)`, Events: []string{flag}, On: on}, "d")
	}
	rawtest.Equal(t, events("s=all.csv", "id").eventTexts(), "2 s x 1 0")
	byName := events("s=byname/*.csv", "id")
	rawtest.Equal(t, byName.eventTexts(), "1 s late 9 0")
	rawtest.Contains(t, byName.Notes, "records have no s events (--on) [r2.hea]", "unmatched, and left out (--on) [byname/n5-h.csv]", "1 of 1 s events lie wholly past")
	rawtest.Equal(t, events("e=bystem", "").eventTexts(), "2 e_event z 0 0")
	rawtest.Contains(t, events("s=all.csv", "").err, "all.csv do not say whose they are")
}
