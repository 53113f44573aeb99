package release_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

var longText = strings.Repeat("é", 3000)

// fillRuns adds three records on one clock, with signals 1 to 3, 4 and 5, and tasks 1 to 5.
func fillRuns(t *testing.T, w *release.Writer) {
	clock := &timef.Clock{Start: new(int64(99))}
	late := signal("late", 7, 8)
	late.Spec = &timef.Spec{Type: "gappy", Name: "Gappy", DType: timef.Float32, Missing: &timef.Missing{Reason: timef.MissingRedacted}}
	late.Axis, late.Values = timef.IrregularAxis([]int64{5e6, 9e6}), timef.ValuesOf(tensor.New([]float32{7, 8}).WithValidity([]bool{true, false}))
	first, second, third := record(signal("a", 1, 2), signal("b", 3, 4)), record(signal("a", 5)), record(signal("a", 6))
	first.Sources[0].Sources = []*timef.Source{{Name: "probe", Signals: []*timef.Signal{late}}}
	first.Annotations = []*timef.Annotation{
		timef.Field("rig", timef.Text("A")), timef.Event("early", timef.Value{}, 0, 1e6), timef.Event("late", timef.Value{}, 6e6, 7e6),
	}
	second.Annotations = []*timef.Annotation{timef.Field("rig", timef.Text("B"))}
	for _, r := range []*timef.Record{first, second, third} {
		r.Clock = clock
		check(w.AddRecord(t.Context(), r))
	}
	cause := answer("cause", second)
	cause.Rationale = timef.Text(longText)
	forecast := &timef.Task{Type: timef.TaskForecasting, Inputs: []*timef.Record{third}, Targets: []timef.Target{{Signal: late}}, Parents: []*timef.Task{cause}}
	both := answer("both", second, third)
	both.InputAnnotations = second.Annotations
	match := &timef.Task{Type: timef.TaskCorrespondence, Inputs: []*timef.Record{third}, Targets: []timef.Target{{Record: first}}}
	for _, task := range []*timef.Task{cause, forecast, both, match, answer("alone", third)} {
		check(w.AddTask(t.Context(), task))
	}
	check(w.Annotate(t.Context(), timef.KindDataset, 0, timef.Field("site", timef.Text("north"))))
}

func shortOutline(t *testing.T, dir string) string {
	must(open(t, dir).Verify(t.Context(), false, 0))
	return strings.NewReplacer(strings.Repeat(`\u00e9`, 3000), "LONG", " volt float32", "").Replace(outline(readAll(t, dir)))
}

func sourcesOf(t *testing.T, dir string) (refs []string) {
	for _, source := range open(t, dir).Manifest().PayloadSources {
		refs = append(refs, source.Release.String())
	}
	return refs
}

const lateSignal = " late missing={reason:redacted} float32=[7.0,null] at=[5000000,9000000]"

func TestImportsCopyNoValues(t *testing.T) {
	t.Parallel()
	for _, backend := range []timef.Backend{timef.BackendParquet, timef.BackendZarr} {
		root := t.TempDir()
		options := inRegistry(root, "base", "1.0.0")
		options.Values = values.WriterOptions{Backend: backend}
		options.Card = timef.Card{Access: timef.AccessRestricted, AccessURL: "https://example.org"}
		base := open(t, write(t, options, func(w *release.Writer) { fillRuns(t, w) }))

		child := write(t, inRegistry(root, "child", "1.0.0"), func(w *release.Writer) {
			same(t, "copies", must(w.Import(t.Context(), "base", base, timef.KindTask, []int64{2, 2})), []int64{1, 1})
			same(t, "a second import", must(w.Import(t.Context(), "base", base, timef.KindRecord, []int64{3})), []int64{2})
			check(w.Annotate(t.Context(), timef.KindRecord, 1, timef.Field("added", timef.Boolean(true))))
		})
		same(t, "a task with all that it needs", byLine(shortOutline(t, child)), byLine(`
dataset
record 1 at=99 <rig is=B> <added is=true>
  device
    1 a=[5.0] at=[0]
record 2 at=99
  device
    2 a=[6.0] at=[0]
record 3 at=99 <rig is=A> <late time@6000000..7000000>
  device
    probe
      3`+lateSignal+`
task 1 forecasting of=[2] targets=[signal 3] from=[2]
task 2 answer of=[1] targets=[cause] why=LONG`))
		contents, files := readAll(t, child), open(t, child).Manifest().Files
		same(t, "own files", len(files.TimeSeries)+len(files.Payloads), 0)
		same(t, "a shared clock", contents.Records[0].Clock == contents.Records[2].Clock, true)

		grandchild := write(t, inRegistry(root, "grandchild", "1.0.0"), func(w *release.Writer) {
			must(w.Import(t.Context(), "child", open(t, child), timef.KindSignal, []int64{3}))
		})
		manifest := open(t, grandchild).Manifest()
		same(t, "who stores the values", sourcesOf(t, grandchild), []string{"lab/base@1.0.0"})
		same(t, "lineage", []any{len(manifest.Lineage), manifest.Card.Access, manifest.EffectiveAccess()},
			[]any{2, timef.AccessOpen, timef.AccessRestricted})
		same(t, "through two hands", strings.HasSuffix(shortOutline(t, grandchild), "1"+lateSignal), true)
	}
}

// byLine is for releases with imports, whose records come in the order in which their values lie.
func byLine(text string) map[string]int {
	lines := map[string]int{}
	for line := range strings.Lines(text + "\n") {
		lines[line]++
	}
	return lines
}

func TestLaterImportsCompleteACopy(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	base := open(t, write(t, inRegistry(root, "base", "1.0.0"), func(w *release.Writer) {
		fillRuns(t, w)
		check(w.AddRecord(t.Context(), record()))
	}))
	partial := write(t, inRegistry(root, "child", "1.0.0"), func(w *release.Writer) {
		must(w.Import(t.Context(), "base", base, timef.KindSignal, []int64{2}))
		must(w.Import(t.Context(), "base", base, timef.KindRecord, []int64{4, 2}))
	})
	same(t, "a partial record", shortOutline(t, partial), `
dataset
record 1 at=99 <rig is=A> <early time@0..1000000>
  device
    1 b=[3.0,4.0] at=[0,1000000]
record 3 at=99 <rig is=B>
  device
    2 a=[5.0] at=[0]
record 2
  device`)

	// The removed copy comes back under a new ID.
	const completed = `
dataset
record 1 at=99 <rig is=A> <early time@0..1000000> <late time@6000000..7000000>
  device
    1 b=[3.0,4.0] at=[0,1000000]
    3 a=[1.0,2.0] at=[0,1000000]
    probe
      4` + lateSignal + `
record 4 at=99 <rig is=B>
  device
    5 a=[5.0] at=[0]
record 2
  device`
	complete := func(w *release.Writer) {
		same(t, "copies", must(w.Import(t.Context(), "base", base, timef.KindRecord, []int64{1, 2})), []int64{1, 4})
	}
	contents := readAll(t, partial)
	contents.Records = append(contents.Records[:1], contents.Records[2])
	same(t, "after reading it whole", byLine(shortOutline(t, write(t, inRegistry(root, "child", "2.0.0"), func(w *release.Writer) {
		check(w.AddContents(t.Context(), contents))
		complete(w)
	}))), byLine(completed))
	edited := edit(t, partial, release.EditOptions{Writer: inRegistry(root, "child", "3.0.0"), Remove: []int64{3}}, complete)
	same(t, "in an edit", byLine(shortOutline(t, edited)), byLine(completed))
}

func TestImportsThatAreRefused(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	base := open(t, write(t, inRegistry(root, "base", "1.0.0"), func(w *release.Writer) { fillRuns(t, w) }))
	importInto := func(w *release.Writer, alias string, kind timef.Kind, id int64) error {
		_, err := w.Import(t.Context(), alias, base, kind, []int64{id})
		return err
	}
	outside := write(t, release.WriterOptions{Format: timef.FormatSchema3}, func(w *release.Writer) {
		fails(t, importInto(w, "base", timef.KindTask, 3), timef.ErrInvalid, "task 3", "annotations")
		fails(t, importInto(w, "base", timef.KindTask, 4), timef.ErrInvalid, "task 4", "candidates")
		fails(t, importInto(w, "base", timef.KindRecord, 9), timef.ErrNotFound, "9")
		fails(t, importInto(w, "base", timef.KindSource, 1), timef.ErrInvalid, "Source")
		fails(t, importInto(w, " ", timef.KindRecord, 1), timef.ErrInvalid, "alias")
		check(importInto(w, "base", timef.KindTask, 1))
		fails(t, importInto(w, "other", timef.KindRecord, 1), timef.ErrInvalid, "one to one")
	})
	same(t, "payload sources outside a registry", sourcesOf(t, outside), []string(nil))
	same(t, "copied text", valueOf(readAll(t, outside).Tasks[0].Rationale), longText)

	for words, options := range map[string]release.WriterOptions{
		"--format schema3": {}, "its own parent": {Format: timef.FormatSchema3, Card: base.Manifest().Card},
	} {
		options.Target = t.TempDir()
		w := must(release.NewWriter(t.Context(), options))
		fails(t, importInto(w, "base", timef.KindRecord, 1), timef.ErrInvalid, words)
		w.Abort()
	}
}

func TestPayloadSourcesAreFoundAndChecked(t *testing.T) {
	t.Parallel()
	root := filepath.Join(t.TempDir(), "why? [*]") // no character of a path is syntax
	options := inRegistry(root, "base", "1.0.0")
	base := write(t, options, func(w *release.Writer) { fillRuns(t, w) })
	child := edit(t, base, release.EditOptions{Writer: inRegistry(root, "base", "1.1.0")}, nil)
	openError := func(dir string) error {
		_, err := release.Open(t.Context(), must(store.OpenDir(t.Context(), dir)), nil)
		return err
	}

	loose, moved := filepath.Join(t.TempDir(), "a", "b", "loose"), inRegistry(t.TempDir(), "base", "1.1.0").Target
	check(os.CopyFS(loose, os.DirFS(child)), os.CopyFS(moved, os.DirFS(child)))
	fails(t, openError(loose), timef.ErrInvalid, "lab/base@1.0.0", "--sources-root")
	fails(t, openError(moved), timef.ErrNotFound, "lab/base@1.0.0", "--sources-root")
	found := must(release.Open(t.Context(), must(store.OpenDir(t.Context(), loose)),
		&release.OpenOptions{SourcesRoot: func() (store.Dir, error) { return store.OpenDir(t.Context(), root) }}))
	defer found.Close()
	same(t, "verified files", must(found.Verify(t.Context(), false, 0)).Files, int64(4))

	shard := filepath.Join(base, "time_series", "part-00000000.parquet")
	data := must(os.ReadFile(shard))
	data[len(data)/2] ^= 1
	check(os.WriteFile(shard, data, 0o666))
	_, err := found.Verify(t.Context(), false, 0)
	fails(t, err, timef.ErrFile, shard)
	check(os.Remove(shard))
	fails(t, openError(child), timef.ErrFile, shard)

	options.Force = true
	_, err = release.NewWriter(t.Context(), options)
	fails(t, err, timef.ErrExists, "holds the values of "+child)
	check(os.RemoveAll(base))
	write(t, options, func(w *release.Writer) { check(w.AddRecord(t.Context(), record(signal("a", 0)))) })
	fails(t, openError(child), timef.ErrFile, "has been replaced")
}
