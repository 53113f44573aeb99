package release_test

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var bothFormats = []timef.Format{timef.Format011, timef.FormatSchema3}

// must stops the test binary on an error, with a stack that shows where.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if reflect.DeepEqual(got, want) { // many times quicker than a diff
		return
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func fails(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	require.ErrorIs(t, err, kind)
	for _, word := range words {
		assert.ErrorContains(t, err, word)
	}
}

func open(t *testing.T, dir string) *release.Reader {
	t.Helper()
	r := must(release.Open(t.Context(), must(store.OpenDir(t.Context(), dir)), nil))
	t.Cleanup(func() { check(r.Close()) })
	return r
}

func readAll(t *testing.T, dir string) *timef.Contents {
	t.Helper()
	return must(open(t, dir).ReadAll(t.Context(), timef.LoadPlan{}))
}

// write makes a release, in a new directory unless opts names one, and returns where.
func write(t *testing.T, opts release.WriterOptions, fill func(*release.Writer)) string {
	t.Helper()
	if opts.Target == "" {
		opts.Target = filepath.Join(t.TempDir(), "set")
	}
	w := must(release.NewWriter(t.Context(), opts))
	defer w.Abort()
	fill(w)
	must(w.Commit(t.Context()))
	return opts.Target
}

func convert(t *testing.T, from string, opts release.WriterOptions) string {
	t.Helper()
	opts.Target = filepath.Join(t.TempDir(), "converted")
	must(release.Convert(t.Context(), open(t, from), opts))
	return opts.Target
}

var volts = &timef.Spec{Type: "voltage", Name: "Voltage", Unit: "volt", DType: timef.Float32}

// signal returns values a second apart.
func signal(name string, values ...float32) *timef.Signal {
	axis := timef.RegularAxis(timef.Period{Num: 1e6, Den: 1})
	return &timef.Signal{Name: name, Spec: volts, Axis: axis, Values: timef.ValuesOf(tensor.New(values))}
}

func record(signals ...*timef.Signal) *timef.Record {
	return &timef.Record{Sources: []*timef.Source{{Name: "device", Signals: signals}}}
}

func answer(text string, inputs ...*timef.Record) *timef.Task {
	return &timef.Task{Type: timef.TaskAnswer, Inputs: inputs, Targets: []timef.Target{{Value: timef.Text(text)}}}
}

// readJSON reads a file, gzipped or not, with integers apart from floats.
func readJSON(path string) map[string]any {
	file := must(os.Open(path))
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text = must(gzip.NewReader(file))
	}
	return must(metajson.Decode(string(must(io.ReadAll(text))))).(map[string]any)
}

// inRegistry is for a release of schema 3, lab/name@version.
func inRegistry(root, name, version string) release.WriterOptions {
	return release.WriterOptions{Target: filepath.Join(root, "lab", name, version), Format: timef.FormatSchema3}
}

// edit makes a new version, in a new directory unless opts names one, and returns where. add may be nil.
func edit(t *testing.T, base string, opts release.EditOptions, add func(*release.Writer)) string {
	t.Helper()
	if opts.Writer.Target == "" {
		opts.Writer.Target = filepath.Join(t.TempDir(), "edited")
	}
	w := must(release.Edit(t.Context(), open(t, base), opts))
	defer w.Abort()
	if add != nil {
		add(w)
	}
	must(w.Commit(t.Context()))
	return opts.Writer.Target
}
