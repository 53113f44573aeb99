package volume_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/volume"
	"github.com/timeloom/timeloom/timef"
)

var formats = []timef.Format{timef.Format011, timef.FormatSchema3}

func TestRandomWorksSurviveExtractAndCollect(t *testing.T) {
	for seed := range uint64(testenv.Sized(1, 60)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 1))
			work, _ := randomWork(t, r, formats[(seed+1)%2])
			dirs := extract(t, work, volume.ExtractOptions{By: "group"})
			order := r.Perm(3)
			some := collect(t, "some", dirs[order[0]], dirs[order[1]])
			asOne := extract(t, work, specs(fmt.Sprintf(`one="group" <> %d`, order[2])))[0]
			equal(t, "some volumes, against extracting them as one", read(t, some), read(t, asOne))
			got, want := provenance(t, some), provenance(t, asOne)
			equal(t, "what they park", []int64{got.ParkedTasks, got.ParkedDependencies}, []int64{want.ParkedTasks, want.ParkedDependencies})

			parts := []string{dirs[order[2]], some}
			if seed%3 == 1 { // cut the collection again
				parts = append(extract(t, some, volume.ExtractOptions{By: "group"}), parts[0])
			}
			all := collect(t, "all", parts...)
			equal(t, "all volumes", read(t, all), read(t, work))
			equal(t, "parked in the end", provenance(t, all).ParkedTasks+provenance(t, all).ParkedDependencies, 0)
		})
	}
}

func TestRandomWorksSurviveBeingCollectedWithAnother(t *testing.T) {
	t.Parallel()
	for seed, format := range cases(1, formats...) {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		first, _ := randomWork(t, r, format)
		second, records := randomWork(t, r, format)
		dirs := extract(t, second, specs("a=1-2", fmt.Sprint("b=3-", records)))
		both := read(t, collect(t, "both", collect(t, "inner", first, dirs[1]), dirs[0]))

		// What the second work has, under its own IDs, must be what follows the first.
		before, want := read(t, first), read(t, second)
		got := timef.Contents{Annotations: both.Annotations[1:], Records: both.Records[len(before.Records):], Tasks: both.Tasks[len(before.Tasks):]}
		equal(t, "the second work", got, want, cmpopts.IgnoreFields(timef.Record{}, "ID", "Key"), cmpopts.IgnoreFields(timef.Source{}, "ID", "Key"),
			cmpopts.IgnoreFields(timef.Signal{}, "ID", "Key"), cmpopts.IgnoreFields(timef.Task{}, "ID", "Key"), cmpopts.IgnoreFields(timef.Clock{}, "ID"),
			cmpopts.IgnoreFields(timef.Annotation{}, "ID", "Key", "ContentKey"), cmpopts.IgnoreFields(timef.Axis{}, "Key"), cmpopts.IgnoreFields(timef.Span{}, "SignalIDs"))
		for _, task := range got.Tasks {
			if task.Scope != nil {
				equal(t, "the signal of a scope", task.Scope.SignalIDs, []int64{task.Inputs[1].Signals()[0].ID})
			}
		}
	}
}

func TestRealReleasesSurviveExtractAndCollectAndTimenetReadsThem(t *testing.T) {
	t.Parallel()
	type realCase struct {
		path   string
		format timef.Format
	}
	var forTimenet []string
	for _, c := range cases(1,
		realCase{"0.11.0/timeloom/rich/1.2.3", timef.Format011}, realCase{"0.1.0/timeloom/rich/1.2.3", timef.Format011},
		realCase{"0.11.0/timeloom/rich/1.2.3", timef.FormatSchema3}, realCase{"0.11.0/timeloom/tensors/0.1.0", timef.Format011},
	) {
		work := testenv.Shared(t, "data/timef/"+c.path)
		ids := must(open(t, work).RecordIDs(t.Context()))(t)
		opts := volume.ExtractOptions{Format: c.format, Volumes: make([]volume.Selection, testenv.Sized(2, len(ids)))}
		for i, id := range ids {
			items := &opts.Volumes[i%len(opts.Volumes)].Items
			*items = append(*items, strconv.FormatInt(id, 10))
		}
		dirs := extract(t, work, opts)
		slices.Reverse(dirs)
		all, want := collect(t, "all", dirs...), work
		must(open(t, all).Verify(t.Context(), false, 1))(t)
		if open(t, work).Manifest().Format != c.format {
			want = filepath.Join(t.TempDir(), "converted")
			must(release.Convert(t.Context(), open(t, work), release.WriterOptions{Target: want, Format: c.format}))(t)
		}
		equal(t, c.path+" as "+string(c.format), read(t, all), read(t, want))
		if c.format == timef.Format011 && want == work {
			forTimenet = append(append(forTimenet, dirs...), all)
		}
	}
	readByTimenet(t, forTimenet)
}

// readByTimenet has timenet verify, audit and read releases, and compares its records and tasks with ours by key.
func readByTimenet(t *testing.T, dirs []string) {
	peer := filepath.Join(testenv.Root(), "internal/release/testdata/timenet_peer.py")
	testenv.Python(t, append([]string{peer, testenv.Shared(t, "tools"), "dump"}, dirs...)...)
	for _, dir := range dirs {
		type object struct{ ID string }
		var got, want struct{ Records, Tasks []object }
		require.NoError(t, json.Unmarshal(must(os.ReadFile(dir+".json"))(t), &got))
		ours := read(t, dir)
		for _, record := range ours.Records {
			want.Records = append(want.Records, object{record.Key})
		}
		for _, task := range ours.Tasks {
			want.Tasks = append(want.Tasks, object{task.Key})
		}
		equal(t, "what timenet reads in "+dir, got, want, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b object) bool { return a.ID < b.ID }))
	}
}

func TestCollectingDecodesNoValues(t *testing.T) {
	t.Parallel()
	dirs := extract(t, usualSites(t), specs("a=1", "b=2"))
	var shards []os.FileInfo
	for _, dir := range dirs {
		for _, file := range open(t, dir).Manifest().Files.TimeSeries {
			path := filepath.Join(dir, file.Path)
			require.NoError(t, os.WriteFile(path, make([]byte, file.Size), 0o666)) // which no decoder accepts
			shards = append(shards, must(os.Stat(path))(t))
		}
	}
	all := collect(t, "all", dirs...)
	files := open(t, all).Manifest().Files.TimeSeries
	equal(t, "shards", len(files), 2)
	for i, file := range files {
		equal(t, file.Path+" is a link", os.SameFile(shards[i], must(os.Stat(filepath.Join(all, file.Path)))(t)), true)
	}
}
