package volume_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/internal/volume"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func recordKeys(t *testing.T, dir string) (keys []string) {
	t.Helper()
	for record, err := range open(t, dir).Records(t.Context(), nil, release.ReadOptions{}) {
		require.NoError(t, err)
		keys = append(keys, record.Key)
	}
	return keys
}

func TestSelectingRecords(t *testing.T) {
	t.Parallel()
	work, list := usualSites(t), filepath.Join(t.TempDir(), "list.txt")
	require.NoError(t, os.WriteFile(list, []byte("\ufeffr4\r\n\r\n1\r\n"), 0o666))
	by := func(field string, opts volume.ExtractOptions) volume.ExtractOptions { opts.By = field; return opts }
	for _, c := range []struct {
		opts volume.ExtractOptions
		want map[string]int64
	}{
		{by("site", specs()), map[string]int64{"a": 2, "b": 1, "no-site": 1}},
		{by("age", specs("young=0,20.0", "old=60")), map[string]int64{"young": 2, "old": 1}},
		{specs("x=site = 'a' and age > 0", "y=site is null"), map[string]int64{"x": 1, "y": 1}},
		{specs("x=1-2, r3", "=4"), map[string]int64{"x": 3, "4": 1}},
		{specs("x=@" + list), map[string]int64{"x": 2}},
	} {
		c.opts.DryRun = true
		dir, got := t.TempDir(), map[string]int64{}
		for _, result := range must(volume.Extract(t.Context(), work, dir, c.opts))(t) {
			got[result.Name] = result.Records
		}
		equal(t, "records by volume", got, c.want)
		equal(t, "written by a dry run", listing(t, dir), []string{dir})
	}
}

func TestCrossingTasksAndTheOrderOfACollection(t *testing.T) {
	t.Parallel()
	work := usualSites(t)
	for drop, format := range map[bool]timef.Format{false: timef.Format011, true: timef.FormatSchema3} {
		opts := specs("a=r3,r1", "b=r2")
		opts.DropCrossing, opts.Format = drop, format
		dirs := extract(t, work, opts)
		equal(t, "records", recordKeys(t, dirs[0]), []string{"r1", "r3"})
		tasks := read(t, dirs[0]).Tasks
		equal(t, "tasks, and the parents of the last", []int{len(tasks), len(tasks[2].Parents)}, []int{3, 1})
		leaks := false
		require.NoError(t, open(t, dirs[0]).EachAside(t.Context(), "", func(aside release.Aside) error {
			leaks = leaks || strings.Contains(aside.Data, "secret")
			return nil
		}))
		equal(t, "holds the answer of a crossing task", leaks, !drop)
		equal(t, "values", must(open(t, dirs[0]).Verify(t.Context(), false, 1))(t).Values, 4)
		ba := collect(t, "ba", dirs[1], dirs[0])
		order := map[timef.Format][]string{timef.Format011: {"r1", "r2", "r3"}, timef.FormatSchema3: {"r2", "r1", "r3"}}
		equal(t, "order in "+string(format), recordKeys(t, ba), order[format])
		equal(t, "tasks when collected", len(read(t, ba).Tasks), map[bool]int{false: 5, true: 4}[drop])
		equal(t, "provenance", provenance(t, dirs[0]).String(), "volume a (IDs r3,r1) of local/work@1.0.0; "+
			map[bool]string{false: "parked: 1 task, 1 dependency", true: "crossing tasks and dependencies were dropped"}[drop])
	}
}

func TestRefusalsComeBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	work, out := usualSites(t), t.TempDir()
	must(volume.Extract(t.Context(), work, out, specs("b=1,2")))(t)
	b := filepath.Join(out, "b")
	require.NoError(t, os.WriteFile(filepath.Join(b, "scores.csv"), nil, 0o666))
	before := listing(t, out)
	for want, opts := range map[string]volume.ExtractOptions{
		`"a" and "c" overlap: both have record 3`: specs("a=site = 'a'", "c=3"),
		"no record with ID 9":                     specs("a=1", "c=9"),
		`no record with key "r9"`:                 specs("a=1", "c=r9"),
		"would be empty":                          specs("a=1", "c=age > 99"),
		"contains a slash":                        specs("a=1", "../x=2"),
		"two volumes have the name":               specs("a=1", "a=2"),
		"already exists":                          specs("a=3", "b=2"),
		"exactly one list or condition":           specs("a="),
		`no record has the field "ward"`:          {By: "ward"},
		`no record has site "z"`:                  {By: "site", Volumes: specs("a=a,z").Volumes},
		"applies to Text-Fabric":                  {By: "site", ByNumber: true},
		"does not delete: scores.csv":             {Volumes: specs("a=3", "b=2").Volumes, Overwrite: target.Replace, Threads: 1},
		"say how to cut":                          {},
	} {
		_, err := volume.Extract(t.Context(), work, out, opts)
		assert.ErrorContains(t, err, want)
	}
	replace := volume.CollectOptions{Overwrite: target.Replace}
	_, err := volume.Collect(t.Context(), []string{work, b}, filepath.Join(out, "all"), replace)
	assert.ErrorContains(t, err, "overlap: both have record 1 of local/work@1.0.0")
	_, err = volume.Collect(t.Context(), []string{b}, b, replace)
	assert.ErrorContains(t, err, "would delete the input")
	_, err = volume.Collect(t.Context(), []string{work}, b, volume.CollectOptions{})
	assert.ErrorIs(t, err, timef.ErrExists)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = volume.Extract(ctx, work, out, specs("c=1"))
	assert.ErrorIs(t, err, context.Canceled)
	equal(t, "files", listing(t, out), before)
}

// Its licence is of a later list, and its tensors lie in a payload source although its own backend is Parquet.
func TestAWorkThatCannotBeWrittenAsItStands(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	record := newRecord("", &timef.Spec{Type: "pair", Name: "Pair", DType: timef.Float32, Shape: []int{2}}, nil)
	record.Signals()[0].Values = timef.ValuesOf(tensor.New([]float32{1, 2}, 1, 2))
	base := must(release.NewWriter(t.Context(), release.WriterOptions{Target: root + "/lab/base/1.0.0", Values: values.WriterOptions{Backend: timef.BackendZarr}}))(t)
	require.NoError(t, base.AddRecord(t.Context(), record))
	must(base.Commit(t.Context()))(t)
	work := root + "/lab/work/1.0.0"
	child := must(release.NewWriter(t.Context(), release.WriterOptions{Target: work, Format: timef.FormatSchema3}))(t)
	must(child.Import(t.Context(), "base", open(t, root+"/lab/base/1.0.0"), timef.KindRecord, []int64{1}))(t)
	manifest := must(child.Commit(t.Context()))(t)
	manifest.Card.License = "PDDL-1.0"
	require.NoError(t, os.WriteFile(filepath.Join(work, timef.ManifestName), must(manifest.Encode())(t), 0o666))

	for _, dir := range []string{extract(t, work, specs("a=1"))[0], collect(t, "all", work)} {
		equal(t, "tags", open(t, dir).Manifest().Card.Tags, []string{"license:PDDL-1.0"})
		equal(t, "values", read(t, dir).Records[0].Signals()[0].Values, record.Signals()[0].Values)
	}
}

func TestAProvenanceThatLeavesRecordsOutIsRefused(t *testing.T) {
	t.Parallel()
	work := write(t, release.WriterOptions{}, func(w *release.Writer) {
		w.SetProperty("provenance", `{"role": "volume", "works": [{"ids": {"record": {"after": 5, "last": 9}}}]}`)
		require.NoError(t, errors.Join(w.AddRecord(t.Context(), newRecord("", level, []float32{1})), w.AddRecord(t.Context(), newRecord("", level, []float32{2}))))
	})
	_, err := volume.Collect(t.Context(), []string{work}, t.TempDir(), volume.CollectOptions{})
	assert.ErrorContains(t, err, "no work has record 1")
}

func TestValuesOfAFieldBecomeSafeNames(t *testing.T) {
	t.Parallel()
	work := write(t, release.WriterOptions{}, func(w *release.Writer) {
		require.NoError(t, w.AddRecord(t.Context(), newRecord("", level, []float32{1},
			timef.Field("ward", timef.Text("N/A")), timef.Field("path", timef.Text("../x")), timef.Field("codes", timef.TextList([]string{"p", "q"})))))
	})
	plan := func(field string) ([]volume.Result, error) {
		return volume.Extract(t.Context(), work, t.TempDir(), volume.ExtractOptions{By: field, DryRun: true})
	}
	equal(t, "name", must(plan("ward"))(t)[0].Name, "N%2FA")
	_, err := plan("path")
	assert.ErrorContains(t, err, "contains a slash")
	_, err = plan("codes")
	assert.ErrorContains(t, err, "overlap")
}

func TestCollectingAcrossWorks(t *testing.T) {
	t.Parallel()
	feet := new(*level)
	feet.Unit = "foot"
	north := sites(t, release.WriterOptions{Card: timef.Card{DatasetID: "us/north", License: "MIT"}}, level, 7)
	south := sites(t, release.WriterOptions{Card: timef.Card{DatasetID: "us/south", License: "CC0-1.0", Access: timef.AccessRestricted, AccessURL: "https://example.org"}}, feet, 8)
	n, s := extract(t, north, specs("n=2,3"))[0], extract(t, south, specs("s=1,2"))[0]
	ctx := expectNotes(t, "come from 2 works", `one becomes "level_2"`, "differ in licence")
	both := must(volume.Collect(ctx, []string{s, n}, filepath.Join(t.TempDir(), "both"), volume.CollectOptions{}))(t).Location

	equal(t, "keys", recordKeys(t, both), []string{"1:r1", "2:r2", "3:r2", "4:r3"})
	manifest := open(t, both).Manifest()
	equal(t, "rights", []string{manifest.Card.License, string(manifest.Card.Access)}, []string{"other", "restricted"})
	equal(t, "shards, all linked", len(manifest.Files.TimeSeries), 2)
	equal(t, "units", []string{manifest.Schema.Specs[0].Unit, manifest.Schema.Specs[1].Unit}, []string{"foot", "meter"})

	equal(t, "work to collection", mapped(t, north, both, "", "1", "2", "r3"), []string{"", "6", "4:r3"})
	equal(t, "collection to work", mapped(t, both, north, "record", "2", "6", "3:r2"), []string{"", "2", "r2"})
	equal(t, "volume to collection", mapped(t, n, both, "signal", "3"), []string{"7"})
	equal(t, "tasks", mapped(t, south, both, "task", "pair", "3"), []string{"1:pair", ""})
	equal(t, "positions", mapped(t, both, n, "position", "0", "2", "3"), []string{"", "0", "1"})
	_, err := volume.OpenMap(t.Context(), n, south, volume.MapOptions{})
	assert.ErrorContains(t, err, "not of one work")
}

func TestMapToAnotherVersionOfTheWork(t *testing.T) {
	t.Parallel()
	work := usualSites(t)
	b := extract(t, work, specs("b=2,4"))[0]
	m := must(volume.OpenMap(expectNotes(t, "another version"), b, edited(t, work, func(*release.Writer) {}, 4), volume.MapOptions{}))(t)
	defer m.Close()
	equal(t, "a record that stayed", must(m.Translate(t.Context(), []string{"2.0"}))(t), []string{"2"})
	_, err := m.Translate(t.Context(), []string{"4"})
	assert.ErrorContains(t, err, "record 4 of "+b+" is not in")
	_, err = m.Translate(t.Context(), []string{"1"})
	assert.ErrorContains(t, err, "no record with ID 1")

	_, err = volume.OpenMap(t.Context(), b, sites(t, release.WriterOptions{}, level, 8), volume.MapOptions{})
	assert.ErrorContains(t, err, "not of one work")
}

func TestWhatIsAddedToVolumesIsCollectedAndCarried(t *testing.T) {
	for _, format := range cases(1, formats...) {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			work := sites(t, release.WriterOptions{Format: format}, level, 7)
			dirs := extract(t, work, specs("a=1", "b=2-4"))
			for i, grade := range []string{"good", "poor"} {
				dirs[i] = edited(t, dirs[i], func(w *release.Writer) {
					id, field := int64(i+1), timef.Field("grade", timef.Text(grade))
					require.NoError(t, w.Annotate(t.Context(), timef.KindRecord, id, field))
					require.NoError(t, w.Annotate(t.Context(), timef.KindSignal, id, timef.Event("dip", timef.Value{}, 0, id)))
					require.NoError(t, w.AddTask(t.Context(), &timef.Task{Type: timef.TaskAnswer, Inputs: []*timef.Record{{ID: id}}, TargetAnnotations: []*timef.Annotation{field}}))
				})
			}
			summary := func(dir string) (found []any) {
				for _, record := range read(t, dir).Records[:2] {
					dips := record.Signals()[0].Annotations
					found = append(found, record.Field("grade").String(), len(record.Annotations), len(dips), dips[0].Span.End)
				}
				return found
			}
			want := []any{"good", 3, 1, int64(1), "poor", 3, 1, int64(2)}
			all := collect(t, "all", dirs...)
			equal(t, "collected", summary(all), want)
			tasks := read(t, all).Tasks
			equal(t, "the new tasks", []string{tasks[6].TargetAnnotations[0].Value.String(), tasks[7].TargetAnnotations[0].Value.String()}, []string{"good", "poor"})
			equal(t, "a new task in the collection", mapped(t, dirs[1], all, "task", "7"), []string{"8"})

			carry := func(ctx context.Context, to string, only []string, from ...string) volume.Carried {
				return must(volume.Carry(ctx, from, to, filepath.Join(t.TempDir(), "next"), volume.CarryOptions{Only: only}))(t)
			}
			next := carry(expectNotes(t, "only annotations are carried"), work, nil, dirs...)
			equal(t, "names", next.Names, []string{"dip", "grade"})
			equal(t, "carried", summary(next.Location), want)
			if !testenv.Soak() {
				return
			}
			equal(t, "carried twice", summary(carry(t.Context(), next.Location, nil, all).Location), want)

			b := extract(t, work, specs("b=2"))[0]
			down := carry(expectNotes(t, "1 new annotation is on objects that the goal lacks"), b, []string{"grade"}, next.Location)
			equal(t, "carried to a volume", read(t, down.Location).Records[0].Field("grade").String(), "poor")
			regraded := edited(t, b, func(w *release.Writer) {
				require.NoError(t, w.Annotate(t.Context(), timef.KindRecord, 2, timef.Field("grade", timef.Text("fair"))))
			})
			want[4] = "fair"
			equal(t, "a new value", summary(carry(expectNotes(t, "1 field gets a new value"), next.Location, nil, regraded).Location), want)

			_, err := volume.Carry(t.Context(), []string{b}, work, t.TempDir(), volume.CarryOptions{})
			assert.ErrorContains(t, err, "no annotation was added")
		})
	}
}
