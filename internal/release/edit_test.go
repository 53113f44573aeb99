package release_test

import (
	"fmt"
	"testing"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

func TestEditsKeepIDs(t *testing.T) {
	for i, format := range bothFormats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			version := func(text string) release.WriterOptions {
				return release.WriterOptions{Target: inRegistry(root, "runs", text).Target}
			}
			options := version("1.0.0")
			options.Format, options.Values = format, values.WriterOptions{Backend: []timef.Backend{timef.BackendZarr, timef.BackendParquet}[i]}
			base := write(t, options, func(w *release.Writer) { fillRuns(t, w) })
			refusal := func(options release.EditOptions) error {
				_, err := release.Edit(t.Context(), open(t, base), options)
				return err
			}
			fails(t, refusal(release.EditOptions{Writer: version("1.0.1"), Remove: []int64{2}}), timef.ErrInvalid, "task 1", "all its inputs", "--cascade")
			fails(t, refusal(release.EditOptions{Writer: version("1.0.1"), Remove: []int64{1}}), timef.ErrInvalid, "task 2", "target")
			fails(t, refusal(release.EditOptions{Writer: version("1.0.1"), Remove: []int64{9}}), timef.ErrNotFound, "9")
			fails(t, refusal(release.EditOptions{Writer: version("1.0.0")}), timef.ErrInvalid, "is its base")

			// Task 2 goes with the task that it derives from, and task 3 lives on with one input.
			second := edit(t, base, release.EditOptions{Writer: version("2.0.0"), Remove: []int64{2}, Cascade: true}, func(w *release.Writer) {
				check(w.Annotate(t.Context(), timef.KindRecord, 1, timef.Field("grade", timef.Integer(1))))
				check(w.Annotate(t.Context(), timef.KindSignal, 5, timef.Event("spike", timef.Value{}, 0, 0)))
				check(w.AddTask(t.Context(), answer("new", &timef.Record{ID: 1})))
			})
			const first = `
dataset <site is=north>
record 1 at=99 <rig is=A> <early time@0..1000000> <late time@6000000..7000000> <grade is=1>
  device
    1 a=[1.0,2.0] at=[0,1000000]
    2 b=[3.0,4.0] at=[0,1000000]
    probe
      3` + lateSignal
			same(t, "the second version", shortOutline(t, second), first+`
record 3 at=99
  device
    5 a=[6.0] at=[0] <spike time@0>
task 3 answer of=[3] targets=[both]
task 4 ts_correspondence of=[3] targets=[record 1]
task 5 answer of=[3] targets=[alone]
task 6 answer of=[1] targets=[new]`)
			manifest := open(t, second).Manifest()
			same(t, "the release", fmt.Sprint(manifest.Card.Ref(), manifest.Format, manifest.Backend), fmt.Sprint("lab/runs@2.0.0", format, options.Values.Backend))

			third := edit(t, second, release.EditOptions{Writer: version("3.0.0"), Remove: []int64{3}, Cascade: true}, nil)
			fourth := edit(t, third, release.EditOptions{}, func(w *release.Writer) { check(w.AddRecord(t.Context(), record(signal("a", 9)))) })
			same(t, "IDs are not used again", shortOutline(t, fourth), first+`
record 4
  device
    6 a=[9.0] at=[0]
task 6 answer of=[1] targets=[new]`)
			same(t, "the next patch", open(t, fourth).Manifest().Card.Version.String(), "3.0.1")
			same(t, "payload sources outside the registry", sourcesOf(t, fourth), []string(nil))
			if format == timef.Format011 {
				same(t, "an edit that removes nothing links its files", sharedFiles(t, fourth, third) > 0, true)
			} else {
				same(t, "payload sources", sourcesOf(t, third), []string{"lab/runs@1.0.0"})
				same(t, "files that carry removed records out of the registry", sharedFiles(t, fourth, base), 0)
			}
		})
	}
}

func TestAnEditInPlaceKeepsItsValues(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	options := inRegistry(root, "runs", "1.0.0")
	base := write(t, options, func(w *release.Writer) { fillRuns(t, w) })
	want := shortOutline(t, base)
	options.Force, options.SourcesRoot, options.Card.Version = true, root, timef.Version{Major: 2}
	same(t, "the edit", shortOutline(t, edit(t, base, release.EditOptions{Writer: options}, nil)), want)
}

func TestAReleaseNeverPointsIntoTheDirectoryThatItReplaces(t *testing.T) {
	t.Parallel()
	target := write(t, release.WriterOptions{}, func(*release.Writer) {})
	root := target + "/payload_sources"
	base := write(t, inRegistry(root, "runs", "1.0.0"), func(w *release.Writer) { fillRuns(t, w) })
	want := shortOutline(t, base)
	options := release.WriterOptions{Target: target, Force: true, SourcesRoot: root}
	same(t, "the edit", shortOutline(t, edit(t, base, release.EditOptions{Writer: options}, nil)), want)
}
