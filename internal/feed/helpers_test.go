package feed

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

const second = 1_000_000

var nan = math.NaN()

func everySeconds(n int64) *timef.Axis {
	return timef.RegularAxis(timef.Period{Num: n * second, Den: 1})
}

func channelOf[T tensor.Element](name string, axis *timef.Axis, values ...T) *timef.Signal {
	array := tensor.New(values)
	dtype := array.DType().String()
	return &timef.Signal{Name: name, Axis: axis, Values: timef.ValuesOf(array), Spec: &timef.Spec{Type: dtype, Name: dtype, DType: timef.DType(dtype)}}
}

// counting returns a channel at 1 Hz that holds first, first+1 and so on.
func counting(name string, first, n int) *timef.Signal {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(first + i)
	}
	return channelOf(name, everySeconds(1), values...)
}

// recordOf takes signals, annotations, and pairs of a field's name and value.
func recordOf(parts ...any) *timef.Record {
	source := &timef.Source{Name: "device"}
	record := &timef.Record{Sources: []*timef.Source{source}}
	for i := 0; i < len(parts); i++ {
		switch part := parts[i].(type) {
		case *timef.Signal:
			source.Signals = append(source.Signals, part)
		case *timef.Annotation:
			record.Annotations = append(record.Annotations, part)
		case string:
			i++
			record.Annotations = append(record.Annotations, timef.Field(part, must(timef.ValueOf(parts[i]))))
		}
	}
	return record
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// write stores records, tasks and annotations of the dataset, and opens the result.
func write(t testing.TB, contents ...any) *release.Reader {
	t.Helper()
	opts := release.WriterOptions{Target: filepath.Join(t.TempDir(), "data"), Infer: true}
	if backend, ok := contents[0].(timef.Backend); ok {
		opts.Values.Backend = backend
	}
	w := must(release.NewWriter(t.Context(), opts))
	defer w.Abort()
	for _, part := range contents {
		var err error
		switch part := part.(type) {
		case *timef.Record:
			err = w.AddRecord(t.Context(), part)
		case *timef.Task:
			err = w.AddTask(t.Context(), part)
		case *timef.Annotation:
			err = w.Annotate(t.Context(), timef.KindDataset, 0, part)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	must(w.Commit(t.Context()))
	reader := must(release.Open(t.Context(), must(store.OpenDir(t.Context(), opts.Target)), nil))
	t.Cleanup(func() { reader.Close() })
	return reader
}

func tryExamples(t testing.TB, data *release.Reader, text string, opts Options) (*Examples, error) {
	r, err := Grammar.Parse([]byte(text), "r.yaml")
	if err != nil {
		return nil, err
	}
	return New(t.Context(), data, r, opts)
}

func examplesOf(t testing.TB, data *release.Reader, text string, opts Options) *Examples {
	t.Helper()
	e, err := tryExamples(t, data, text, opts)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return e
}

func batchesOf(t testing.TB, e *Examples, shuffle *bool, opts loader.Options) []map[string]any {
	t.Helper()
	return rest(t, must(e.Batches(t.Context(), shuffle, opts)))
}

func rest(t testing.TB, l *loader.Loader) (batches []map[string]any) {
	t.Helper()
	for batch, err := range l.All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, batch.(map[string]any))
	}
	return batches
}

// spelled returns the elements of a column in order.
func spelled(column any) string {
	if array, ok := column.(*tensor.Tensor); ok {
		return fmt.Sprint(array.Data())
	}
	return fmt.Sprint(column)
}

// differing returns a key in which two runs are not the same bytes, or nothing.
func differing(a, b []map[string]any) string {
	if len(a) != len(b) {
		return fmt.Sprintf("%d batches against %d", len(a), len(b))
	}
	for i := range a {
		if len(a[i]) != len(b[i]) {
			return "the keys"
		}
		for key, column := range a[i] {
			array, isArray := column.(*tensor.Tensor)
			other, _ := b[i][key].(*tensor.Tensor)
			if isArray && !array.Equal(other) || !isArray && spelled(column) != spelled(b[i][key]) {
				return fmt.Sprintf("%s of batch %d", key, i)
			}
		}
	}
	return ""
}
