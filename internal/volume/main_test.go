package volume_test

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/volume"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// cases returns the first few cases, or in a soak all of them. Each release that a case writes takes a while.
func cases[T any](few int, all ...T) []T {
	if testenv.Soak() {
		return all
	}
	return all[:few]
}

// must is called as must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

var byContent = cmp.Options{
	cmpopts.EquateNaNs(),
	cmp.Transformer("Value", func(v timef.Value) any { plain, _ := v.Loaded(); return plain }),
	cmp.Comparer(func(a, b timef.Values) bool {
		x, _ := a.Read(context.Background(), 0, a.Len())
		y, _ := b.Read(context.Background(), 0, b.Len())
		return x.Equal(y)
	}),
	cmp.Transformer("Offsets", func(o timef.Offsets) []int64 {
		if o == nil {
			return nil
		}
		offsets, _ := o.Read(context.Background(), 0, o.Len())
		return offsets
	}),
}

func equal[T any](t testing.TB, what string, got, want T, more ...cmp.Option) {
	t.Helper()
	if options := append(more, byContent); !cmp.Equal(want, got, options...) {
		t.Fatalf("%s (-want +got):\n%.4000s", what, cmp.Diff(want, got, options...))
	}
}

// expectNotes returns a context under which each of some texts must be part of a note by the end of the test.
func expectNotes(t testing.TB, parts ...string) context.Context {
	ctx, said := testenv.Listen(t)
	t.Cleanup(func() { said.Want(t, parts...) })
	return ctx
}

func open(t testing.TB, dir string) *release.Reader {
	t.Helper()
	r := must(release.Open(t.Context(), must(store.OpenDir(t.Context(), dir))(t), nil))(t)
	t.Cleanup(func() { r.Close() })
	return r
}

// read returns all objects of a release, with its records by ID.
func read(t testing.TB, dir string) timef.Contents {
	t.Helper()
	all := must(open(t, dir).ReadAll(t.Context(), timef.AllEager()))(t)
	slices.SortFunc(all.Records, func(a, b *timef.Record) int { return int(a.ID - b.ID) })
	return timef.Contents{Annotations: all.Annotations, Records: all.Records, Tasks: all.Tasks}
}

func provenance(t testing.TB, dir string) *volume.Provenance {
	t.Helper()
	return must(volume.Describe(t.Context(), open(t, dir)))(t)
}

// specs makes options from texts such as "a=1,2".
func specs(texts ...string) (opts volume.ExtractOptions) {
	for _, text := range texts {
		name, spec, _ := strings.Cut(text, "=")
		opts.Volumes = append(opts.Volumes, volume.Selection{Name: name, Spec: spec})
	}
	return opts
}

func extract(t testing.TB, work string, opts volume.ExtractOptions) (dirs []string) {
	t.Helper()
	for _, result := range must(volume.Extract(t.Context(), work, t.TempDir(), opts))(t) {
		dirs = append(dirs, result.Location)
	}
	return dirs
}

func collect(t testing.TB, name string, dirs ...string) string {
	t.Helper()
	return must(volume.Collect(t.Context(), dirs, filepath.Join(t.TempDir(), name), volume.CollectOptions{}))(t).Location
}

func mapped(t testing.TB, from, to, kind string, items ...string) []string {
	t.Helper()
	m := must(volume.OpenMap(t.Context(), from, to, volume.MapOptions{Kind: kind, Missing: "blank"}))(t)
	defer m.Close()
	return must(m.Translate(t.Context(), items))(t)
}

func listing(t testing.TB, dir string) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func write(t testing.TB, opts release.WriterOptions, fill func(*release.Writer)) string {
	t.Helper()
	opts.Target = filepath.Join(t.TempDir(), "work")
	w := must(release.NewWriter(t.Context(), opts))(t)
	defer w.Abort()
	fill(w)
	must(w.Commit(t.Context()))(t)
	return opts.Target
}

// edited returns a new version of a release.
func edited(t testing.TB, dir string, change func(*release.Writer), remove ...int64) string {
	t.Helper()
	target := filepath.Join(t.TempDir(), filepath.Base(dir))
	w := must(release.Edit(t.Context(), open(t, dir), release.EditOptions{Writer: release.WriterOptions{Target: target}, Remove: remove, Cascade: true}))(t)
	defer w.Abort()
	change(w)
	must(w.Commit(t.Context()))(t)
	return target
}

var level = &timef.Spec{Type: "level", Name: "Level", Unit: "meter", DType: timef.Float32}

func newRecord(key string, spec *timef.Spec, values []float32, fields ...*timef.Annotation) *timef.Record {
	signal := &timef.Signal{Name: "x", Spec: spec, Axis: timef.RegularAxis(timef.Period{Num: 1000, Den: 1}), Values: timef.ValuesOf(tensor.New(values))}
	return &timef.Record{Key: key, Annotations: fields, Sources: []*timef.Source{{Name: "gauge", Signals: []*timef.Signal{signal}}}}
}

// sites writes records r1 to r4 of the sites a, b, a and none. Each has a task, and task 5 compares r1 with r2.
func sites(t testing.TB, opts release.WriterOptions, spec *timef.Spec, value float32) string {
	return write(t, opts, func(w *release.Writer) {
		var records []*timef.Record
		for i, site := range []string{"a", "b", "a", ""} {
			record := newRecord(fmt.Sprint("r", i+1), spec, []float32{value, float32(i)}, timef.Field("age", timef.Float(20*float64(i))))
			if site != "" {
				record.Annotations = append(record.Annotations, timef.Field("site", timef.Text(site)))
			}
			records = append(records, record)
			require.NoError(t, w.AddRecord(t.Context(), record))
			require.NoError(t, w.AddTask(t.Context(), &timef.Task{Type: timef.TaskAnswer, Inputs: records[i:], Targets: []timef.Target{{Value: timef.Text("fine")}}}))
		}
		require.NoError(t, w.AddTask(t.Context(), &timef.Task{Key: "pair", Type: timef.TaskAnswer, Inputs: records[:2], Targets: []timef.Target{{Value: timef.Text("a secret of r2")}}}))
		require.NoError(t, w.AddTask(t.Context(), &timef.Task{Type: timef.TaskAnswer, Inputs: records[:1], Parents: []*timef.Task{{ID: 2}, {ID: 1}}, Targets: []timef.Target{}}))
	})
}

var plainSites struct {
	sync.Mutex
	dir string
}

// usualSites is [sites] with default options, written once for all the tests that only read it.
func usualSites(t testing.TB) string {
	plainSites.Lock()
	defer plainSites.Unlock()
	if plainSites.dir == "" {
		dir := filepath.Join(os.Getenv("TIMELOOM_CACHE"), "work") // which lasts until the tests end
		require.NoError(t, os.CopyFS(dir, os.DirFS(sites(t, release.WriterOptions{}, level, 7))))
		plainSites.dir = dir
	}
	return plainSites.dir
}

// randomWork writes a release whose tasks refer to others, and to records, in every way that there is.
func randomWork(t testing.TB, r *rand.Rand, format timef.Format) (dir string, records int) {
	ctx, records := t.Context(), 3+r.IntN(5)
	return write(t, release.WriterOptions{Format: format}, func(w *release.Writer) {
		about := timef.Field("about", timef.TextList([]string{"made", "up"}))
		require.NoError(t, w.Annotate(ctx, timef.KindDataset, 0, about))
		clock := &timef.Clock{Start: new(int64(1e15))}
		irregular := timef.IrregularAxis([]int64{0, 5, 900, 2000})
		var all []*timef.Record
		for i := range records {
			record := newRecord(fmt.Sprint("key-", r.IntN(100), "-", i), level, []float32{r.Float32(), 1, 2, 3}, timef.Field("group", timef.Integer(int64(i%3))))
			source := record.Sources[0]
			if r.IntN(2) == 0 {
				record.Clock, source.Signals[0].Axis = clock, irregular
			}
			source.Annotations = []*timef.Annotation{timef.Field("serial", timef.Text(strings.Repeat("s", 1+r.IntN(2)*20_000)))}
			source.Signals[0].Annotations = []*timef.Annotation{timef.Event("spike", timef.Float(math.Inf(1)), 0, 5)}
			require.NoError(t, w.AddRecord(ctx, record))
			all = append(all, record)
		}
		some := func() *timef.Record { return all[r.IntN(records)] }
		labels := &timef.LabelSet{Labels: []timef.Label{{Name: "yes"}, {Name: "no", Description: "not yes"}}, Annotations: []*timef.Annotation{timef.Field("by", timef.Text("us"))}}
		var tasks []*timef.Task
		for range 5 + r.IntN(15) {
			task := &timef.Task{Type: timef.TaskAnswer, Inputs: []*timef.Record{some()}, Prompt: timef.Text("é?"), Targets: []timef.Target{}, Split: timef.SplitTest}
			switch r.IntN(8) {
			case 0:
				task.Inputs = nil
			case 1:
				task.Inputs, task.Targets = append(task.Inputs, some()), []timef.Target{{Value: timef.Float(2)}, {Value: timef.Float(math.NaN())}, {Value: timef.Text("")}}
			case 2:
				task.Type, task.Targets = timef.TaskGeneration, []timef.Target{{Record: some()}}
			case 3:
				task.Type, task.Targets = timef.TaskCorrespondence, []timef.Target{{Signal: some().Signals()[0]}}
			case 4:
				task.Type, task.Candidates = timef.TaskCorrespondence, []*timef.Record{some(), all[0]}[:1+r.IntN(2)]
			case 5:
				task.Targets, task.TargetAnnotations = nil, slices.Collect(task.Inputs[0].AllAnnotations())[r.IntN(3):]
				task.Inputs = append(task.Inputs, some())
			case 6:
				task.Inputs = append(task.Inputs, some())
				task.Type, task.LabelSet, task.Targets = timef.TaskClassification, labels, []timef.Target{{Value: timef.Text("no")}}
				task.Scope = &timef.Span{Kind: timef.TimeInterval, Start: 1, End: 9, SignalIDs: []int64{task.Inputs[1].Signals()[0].ID}}
			}
			if r.IntN(3) == 0 {
				task.InputAnnotations = []*timef.Annotation{about}
			}
			if r.IntN(2) == 0 {
				task.Metadata = timef.Metadata{"n": int64(math.MaxInt64), "x": 1.0}
				task.Annotations = []*timef.Annotation{{Name: "hard", Value: timef.Boolean(true), Confidence: new(1.0), Provenance: "dice"}}
			}
			for _, i := range r.Perm(len(tasks))[:min(len(tasks), r.IntN(3))] {
				task.Parents = append(task.Parents, tasks[i])
			}
			require.NoError(t, w.AddTask(ctx, task))
			tasks = append(tasks, task)
		}
	}), records
}
