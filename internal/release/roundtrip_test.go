package release_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

func seeds(quick int) uint64 {
	if testenv.Soak() {
		return 50
	}
	return uint64(quick)
}

func storageOf(seed uint64) release.WriterOptions {
	backend := []timef.Backend{timef.BackendParquet, timef.BackendZarr}[seed/2%2]
	return release.WriterOptions{Format: bothFormats[seed%2], Values: values.WriterOptions{Backend: backend, PageValues: 16}}
}

func TestRandomDatasetsRoundTrip(t *testing.T) {
	for seed := range seeds(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var written *timef.Contents
			opts := storageOf(seed)
			dir := write(t, opts, func(w *release.Writer) {
				written = newGenerator(seed, true, opts.Values.Backend == timef.BackendZarr).fill(t, w)
			})
			got := readAll(t, dir)
			// The writer infers modalities, and leaves the task as it was.
			same(t, "what was read", without(dump(got, true), "modalities"), without(dump(written, true), "modalities"))
			checkIndex(t, open(t, dir), got)
			checkTables(t, open(t, dir), got)

			other := convert(t, dir, release.WriterOptions{Format: bothFormats[(seed+1)%2]})
			same(t, "the other format", dump(readAll(t, other), true), dump(got, true))
			same(t, "the order of records", must(open(t, other).RecordIDs(t.Context())), must(open(t, dir).RecordIDs(t.Context())))
			must(open(t, other).Verify(t.Context(), false, 0))
		})
	}
}

func checkIndex(t *testing.T, r *release.Reader, want *timef.Contents) {
	index := must(r.Index(t.Context()))
	same(t, "records in the index", index.Len(), len(want.Records))
	for position, record := range want.Records {
		same(t, "record", []any{index.RecordID(position), index.RecordKey(position), index.Clock(position)}, []any{record.ID, record.Key, *record.Clock})
		signals := index.Signals(position)
		same(t, "signals in the index", len(signals), len(record.Signals()))
		for i, s := range record.Signals() {
			entry, n := signals[i], s.Values.Len()
			rows, axis := must(r.Values().Read(t.Context(), index.Spec(entry), index.Chunks(entry, new([1]values.Chunk)), 0, n)), index.Axis(entry)
			same(t, "signal", []any{index.Steps(entry), index.Name(entry), index.Spec(entry), rows, axis.CalendarStep},
				[]any{n, s.Name, s.Spec, must(s.Read(t.Context())), s.Axis.CalendarStep})
			if s.Axis.Kind != timef.AxisOrdinal {
				same(t, "times", must(axis.Times(t.Context(), 0, n)), must(s.Axis.Times(t.Context(), 0, n)))
			}
		}
	}
}

func runTimenet(t *testing.T, action string, dirs ...string) {
	t.Helper()
	testenv.Python(t, append([]string{"testdata/timenet_peer.py", testenv.Shared(t, "tools"), action}, dirs...)...)
}

var dumpedObjects = []string{"annotations", "records", "tasks"}

func TestRandomDatasetsPassThroughTimenet(t *testing.T) {
	t.Parallel()
	var within, beyond []string
	for seed := range seeds(3) {
		opts := storageOf(2 * seed)
		fill := func(beyond bool) func(*release.Writer) {
			return func(w *release.Writer) {
				newGenerator(seed, beyond, opts.Values.Backend == timef.BackendZarr).fill(t, w)
			}
		}
		within, beyond = append(within, write(t, opts, fill(false))), append(beyond, write(t, opts, fill(true)))
	}
	runTimenet(t, "rewrite", slices.Concat(within, beyond)...)
	for _, dir := range within {
		// We make up a key for an axis that has none.
		same(t, "what timenet read", without(only(readJSON(dir+".json"), dumpedObjects...), "axis_id"), without(dump(readAll(t, dir), false), "axis_id"))
		again := filepath.Join(dir+".again", "local", "set", "1.0.0")
		same(t, "what timenet wrote", without(dump(readAll(t, again), false), "axis_id"), without(only(readJSON(again+".json"), dumpedObjects...), "axis_id"))
	}
	for _, dir := range beyond {
		// What we keep in metadata survives a new version by timenet, which numbers and orders objects anew.
		ours, theirs := readAll(t, dir), readAll(t, filepath.Join(dir+".again", "local", "set", "1.0.0"))
		same(t, "timenet's version", without(dump(theirs, false), "axis_id"), without(dump(ours, false), "axis_id"))
		same(t, "splits and labels", taskFacts(theirs), taskFacts(ours))
	}
}

func taskFacts(contents *timef.Contents) map[string]any {
	facts := map[string]any{}
	for _, task := range dump(contents, true)["tasks"].([]any) {
		facts[task.(object)["id"].(string)] = without(only(task.(object), "split", "modalities", "labels", "template"), "number")
	}
	return facts
}
