package release_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

const (
	pumpsHead = `
dataset <note is=a note>`
	pumpsRecord7 = `
record 7 at=1700000000000000 <tags is=[a,b]>
  bench
    14 p kilopascal audio missing={description:A loose cable,reason:sensor_gap} float32=[7.0,8.0,9.0] at=[10,40,90]
    15 count dimensionless int16=[-1,1]`
	pumpsRecord3 = `
record 3 at=1700000000000000 span={End:1000000,Start:0} metadata={rig:\u00e9}
  bench
    11 p kilopascal audio missing={description:A loose cable,reason:sensor_gap} float32=[1.5,null,2.5,3.5,4.5] at=[20045,20068,20090,20113,20136] <burst time@20050..20100 detector sure=0.5 metadata={run:2}>
    probe <speed is=3 rpm Of the shaft time@40 content={description:1}>
      12 state enum=[off,on,off] at=[10,40,90]`
	pumpsLabels = "labels=[worn,new] <checked is=true>"
	pumpsTasks  = `
task 2 classification train of=[3] prompt=\u538b\u529b ? targets=[worn] ` + pumpsLabels + ` <checked is=true>
task 4 answer test of=[7,3] given=[tags] targets=[,yes] why=because from=[5]
task 5 temporal_localization of=[3] time@20050..20150[11] targets=[time@20060,time@20070..20080[11]] sparse
task 6 ts_correspondence of=[3] among=[7] targets=[record 7,signal 14]
task 8 scalar_prediction of=[7] step@1[15] targets=[2.5] kPa`
	pumps = pumpsHead + pumpsRecord7 + pumpsRecord3 + pumpsTasks

	pumpsChild = `
dataset
record 2
  own
    2 count dimensionless int16=[5,6,0]
record 1 at=1700000000000000
  bench
    1 p kilopascal audio missing={description:A loose cable,reason:sensor_gap} float32=[7.0,8.0,9.0] at=[10,40,90]
task 1 answer of=[1] prompt=\u538b\u529b ?`

	earlySamples = `
dataset
record 1 <burst time@4000..7000[2]> <rig is=A> <view is=full> <subject_ids is=[ann]>
  signals
    2 out kilopascal float32=[3.0,4.0,5.0] at=[4000,6000,8000]
    1 in kilopascal float32=[1.0,2.0] at=[0,22]
record 2 <peak is=1.5 time@7200100000> <view is=window>
  signals
    3 out kilopascal float32=[6.0,7.0] at=[7200000000,10800000000]
    4 in kilopascal float32=[8.0] at=[0]
task 1 classification of=[1] time@4000..6000 targets=[worn] inferred=[worn] metadata={timeloom:{stored_type:labeling}}
task 2 answer of=[2] targets=[Flat.] metadata={timeloom:{stored_type:captioning}}
task 3 answer of=[2] prompt=Why? targets=[So.] metadata={timeloom:{grade:3,stored_type:question_and_answer}}
task 4 answer of=[1] targets=[Hence.] from=[1] metadata={timeloom:{stored_type:reasoning}}`

	lateSamples = `
dataset
record 1 at=-5 span={End:9000,Start:0} <stage is=N2 time@2000>
  signals
    1 x count int16=[1,2] at=[2000,4000]
record 2 <limits is=[1, 2] content={timeloom:{value_is_json:true}}>
  signals
    2 y count int16=[3,4] at=[5,50]
    3 z count int16=[5,6]
task 1 classification of=[1] answered=[stage] s inferred=[N2]
task 2 answer of=[1] prompt=Why? targets=[So.] why=As is.
task 3 scalar_prediction of=[2] step@0..1[3] targets=[2.5] kPa
task 4 temporal_localization of=[1] exhaustive
task 5 forecasting of=[1] targets=[time@4000..6000]
task 6 ts_editing of=[1] targets=[record 2]
task 7 ts_generation prompt=Make targets=[record 1]
task 8 ts_correspondence of=[1] among=[1,2] targets=[record 2]`
)

// checkGeneration reads a release in every way, and then its conversion, which it returns.
func checkGeneration(t *testing.T, dir string, format timef.Format, want string, to timef.Format) (converted string) {
	t.Helper()
	r := open(t, dir)
	same(t, "the generation", must(r.Format(t.Context())), format)
	contents := must(r.ReadAll(t.Context(), timef.LoadPlan{}))
	same(t, "what was read", outline(contents), want)
	must(r.Verify(t.Context(), false, 0))
	if to == timef.FormatSchema3 || testenv.Soak() {
		must(r.Summarize(t.Context()))
		checkIndex(t, r, contents)
		checkTables(t, r, contents)
	}
	converted = convert(t, dir, release.WriterOptions{Format: to})
	got := readAll(t, converted)
	for _, record := range got.Records {
		delete(record.Metadata, timef.ReservedKey) // the old place in the order
	}
	same(t, "the conversion", dump(got, true), dump(contents, true))
	same(t, "its imports", fmt.Sprint(got.Imports, got.ParentCards, got.Lineage), fmt.Sprint(contents.Imports, contents.ParentCards, contents.Lineage))
	return converted
}

func TestGenerationsWithIntegerIDs(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testenv.Python(t, "-B", "testdata/integer_generations.py", root)
	dir := func(name string) string { return filepath.Join(root, "acme", name, "1.0.0") }
	with := func(labels string) string { return strings.Replace(pumps, pumpsLabels, labels, 1) }

	checkGeneration(t, dir("schema3"), timef.FormatSchema3, pumps, timef.Format011)
	checkGeneration(t, dir("schema4"), timef.FormatSchema4, with(pumpsLabels+" template={allowable_enumerators:[numeric],"+
		"keys:{enumerator:numeric,marker_prefix:(,marker_suffix:),reference_prefix:,reference_suffix:},"+
		"options:[{label:worn,pinned:false,text:Worn},{label:new,pinned:true,text:null}],reproduces_published_prompt:true,source:text}"),
		timef.FormatSchema3)
	checkGeneration(t, dir("rival4"), timef.FormatSchema4,
		with(pumpsLabels+" metadata={timeloom:{prompt_options:{options:[{label:worn,start:1}],task_id:2}}}"), timef.Format011)
	earliest := strings.NewReplacer(pumpsLabels, "wear inferred=[worn]", "description:A loose cable,reason:sensor_gap", "reason:")
	checkGeneration(t, dir("d"), timef.FormatSchema1, earliest.Replace(pumpsHead+pumpsRecord3+pumpsRecord7+pumpsTasks), timef.FormatSchema3)

	card := open(t, checkGeneration(t, dir("e"), timef.FormatSchema2, with("wear labels=[worn,new]"), timef.Format011)).Manifest().Card
	same(t, "a licence and a domain of a later list", []any{card.License, card.Domains, card.Tags},
		[]any{"other", []string{"energy"}, []string{"license:PDDL-1.0", "robotics"}})

	checkGeneration(t, dir("child"), timef.FormatSchema3, pumpsChild, timef.FormatSchema3)
	child := open(t, dir("child"))
	same(t, "access", child.Manifest().EffectiveAccess(), timef.AccessRestricted)
	same(t, "the copy", must(child.CopiesOf(t.Context(), "acme/schema3@1.0.0", timef.KindRecord, []int64{7})), []int64{1})

	last := must(open(t, dir("schema3")).LastIDs(t.Context()))
	same(t, "the counters", []int64{last.Record, last.Signal, last.Task}, []int64{20, 30, 40})

	// timenet 0.11.0 needs a column that these shards lack, so they cannot be linked into its format.
	edited := edit(t, dir("schema3"), release.EditOptions{Writer: release.WriterOptions{Format: timef.Format011}}, nil)
	same(t, "files that the edit shares with its base", sharedFiles(t, edited, dir("schema3")), 0)
}

// sharedFiles counts the value files of one release that are hard links to those of another.
func sharedFiles(t *testing.T, a, b string) (n int) {
	for _, file := range open(t, a).Manifest().Files.TimeSeries {
		for _, other := range open(t, b).Manifest().Files.TimeSeries {
			if os.SameFile(must(os.Stat(filepath.Join(a, file.Path))), must(os.Stat(filepath.Join(b, other.Path)))) {
				n++
			}
		}
	}
	return n
}

func TestTheFirstGeneration(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testenv.Python(t, "-B", "testdata/sample_generations.py", root)
	early, late := filepath.Join(root, "early"), filepath.Join(root, "late")
	checkGeneration(t, early, timef.FormatSamples, earlySamples, timef.Format011)
	records := readAll(t, early).Records
	same(t, "periods", []timef.Period{records[0].Signal("in").Axis.Period, records[1].Signal("in").Axis.Period},
		[]timef.Period{{Num: 10000, Den: 441}, {Num: 300, Den: 1}})
	same(t, "files that an edit shares with its base", sharedFiles(t, edit(t, early, release.EditOptions{}, nil), early), 0)

	converted := open(t, checkGeneration(t, late, timef.FormatSamples, lateSamples, timef.FormatSchema3))
	same(t, "a key of 16 bytes", must(converted.IDsOfKeys(t.Context(), timef.KindRecord, []string{"00000000-0000-0000-0000-000000000002"})), []int64{2})
	same(t, "the origin", must(converted.Properties(t.Context()))["derived_from"], `{"dataset_version":"0.0.9"}`)

	// The early form lists no checksum for this file.
	check(os.WriteFile(filepath.Join(early, "annotations.parquet"), []byte("not Parquet"), 0o666))
	_, err := open(t, early).RecordIDs(t.Context())
	fails(t, err, timef.ErrFormat, "annotations.parquet")
}

func TestSchema3FollowsItsDescription(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	var dirs []string
	for seed := range seeds(1) {
		parent := write(t, inRegistry(root, fmt.Sprint("parent", seed), "1.0.0"), func(w *release.Writer) { newGenerator(seed, true, false).fill(t, w) })
		dirs = append(dirs, parent, write(t, inRegistry(root, fmt.Sprint("child", seed), "1.0.0"), func(w *release.Writer) {
			r := open(t, parent)
			must(w.Import(t.Context(), "base", r, timef.KindRecord, must(r.RecordIDs(t.Context()))[:1]))
			check(w.AddRecord(t.Context(), record(signal("own", 1))))
		}))
	}
	read := must(metajson.Decode(string(testenv.Python(t, append([]string{"-B", "testdata/schema3_reader.py"}, dirs...)...)))).(object)
	for _, dir := range dirs {
		contents, signals, prompts := readAll(t, dir), object{}, object{}
		for _, r := range contents.Records {
			for _, s := range r.Signals() {
				dumped := (&dumper{}).signal(s).(object)
				signals[fmt.Sprint(s.ID)] = object{"values": dumped["values"], "offsets": dumped["axis"].(object)["time_offsets_us"]}
			}
		}
		for _, task := range contents.Tasks {
			prompts[fmt.Sprint(task.ID)] = valueOf(task.Prompt)
		}
		same(t, "what SQL and PyArrow read", read[dir], plain(object{"signals": signals, "prompts": prompts}))
	}
}
