package loader_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

type record = map[string]any

// counting is a source whose record is its row.
type counting int64

func (c counting) Len() int64                                          { return int64(c) }
func (c counting) Read(_ context.Context, key loader.Key) (any, error) { return int(key.Row), nil }

// show prints a value with all its contents and dtypes, so that equal text means equal bytes.
func show(value any) string {
	switch value := value.(type) {
	case *tensor.Tensor:
		return fmt.Sprintf("%s%v", value, value.Data())
	case record:
		var fields []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields = append(fields, key+":"+show(value[key]))
		}
		return "{" + strings.Join(fields, " ") + "}"
	case []any:
		return "[" + strings.Join(showEach(value), " ") + "]"
	}
	return fmt.Sprint(value)
}

func showEach(values []any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = show(value)
	}
	return texts
}

func open(t testing.TB, source loader.Source, opts loader.Options) *loader.Loader {
	t.Helper()
	l, err := loader.New(source, &opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

// read returns up to n batches, or all if n is negative.
func read(t testing.TB, l *loader.Loader, n int) []any {
	t.Helper()
	batches := []any{}
	for len(batches) != n {
		batch, err := l.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, batch)
	}
	return batches
}

func collect(sequence iter.Seq2[any, error]) ([]any, error) {
	values := []any{}
	for value, err := range sequence {
		if err != nil {
			return values, err
		}
		values = append(values, value)
	}
	return values, nil
}

// run reads a whole stream, and returns what came before any error.
func run(t testing.TB, source loader.Source, opts loader.Options) ([]any, error) {
	l, err := loader.New(source, &opts)
	if err != nil {
		return nil, err
	}
	return collect(l.All(t.Context()))
}

// save returns the state as it comes back from a JSON file.
func save(t testing.TB, l *loader.Loader) (restored loader.State) {
	t.Helper()
	state, err := l.State(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(state)
	if err == nil {
		err = json.Unmarshal(text, &restored)
	}
	if err != nil {
		t.Fatal(err)
	}
	if limit := 1024 * max(len(state.Lanes), 1); len(text) >= limit {
		t.Fatalf("the state takes %d bytes: %s", len(text), text)
	}
	return restored
}

func resume(t testing.TB, source loader.Source, opts loader.Options, state loader.State) *loader.Loader {
	t.Helper()
	l := open(t, source, opts)
	if err := l.Restore(t.Context(), state); err != nil {
		t.Fatal(err)
	}
	return l
}

func checkSame(t testing.TB, what string, got, want []any) {
	t.Helper()
	if show(got) != show(want) {
		t.Fatalf("%s:\n got %s\nwant %s", what, show(got), show(want))
	}
}

func operations(list ...loader.Operation) []loader.Operation { return list }

func mapInt(f func(int) any) loader.Operation {
	return loader.Map(func(value any) (any, error) { return f(value.(int)), nil })
}

func keepInt(keep func(int) bool) loader.Operation {
	return loader.Filter(func(value any) (bool, error) { return keep(value.(int)), nil })
}

func steps(values ...int32) record { return record{"x": tensor.New(values)} }
