package loader_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

func twice(value any) (iter.Seq[any], error) { return slices.Values([]any{value, value}), nil }

func batchMapTo(result any) loader.Operation {
	return loader.BatchMap(func([]any) (any, error) { return result, nil }, 2, false)
}

// Each case runs both in a loader and alone.
func TestOperations(t *testing.T) {
	endless := func(value any) (iter.Seq[any], error) {
		return func(yield func(any) bool) {
			for yield(value) {
			}
		}, nil
	}
	plus273 := loader.MapFields(map[string]func(any) (any, error){"c": func(c any) (any, error) { return c.(int) + 273, nil }})
	for _, c := range []struct {
		name      string
		input     []any
		operation loader.Operation
		want      string
		kind      error
	}{
		{"compose", []any{5}, loader.Compose(mapInt(func(x int) any { return x - 2 }), mapInt(func(x int) any { return x * x })), "[9]", nil},
		{"compose nothing", []any{[]any{1, 2}}, loader.Compose(), "[[1 2]]", nil},
		{"fields", []any{record{"c": 20, "id": "a"}}, plus273, "[{c:293 id:a}]", nil},
		{"absent field", []any{record{"id": "a"}}, plus273, "[]", loader.ErrKey},
		{"fields of a scalar", []any{1}, plus273, "[]", loader.ErrType},
		{"filter", []any{7, 8, 9}, keepInt(func(n int) bool { return n != 8 }), "[7 9]", nil},
		{"index", []any{7, 8}, loader.IndexMap(pair), "[[0 7] [1 8]]", nil},
		{"fan-out", []any{1, 2}, loader.FlatMap(twice, 2), "[1 1 2 2]", nil},
		{"endless fan-out", []any{1}, loader.FlatMap(endless, 3), "[]", loader.ErrValue},
		{"batch", []any{record{"t": 1}, record{"t": 2}, record{"t": 3}}, loader.Batch(2, nil), "[{t:int64[2][1 2]} {t:int64[1][3]}]", nil},
		{"batch of nothing", nil, loader.Batch(2, nil), "[]", nil},
		{"promotion", []any{1, 2.5, true}, loader.Batch(3, nil), "[float64[3][1 2.5 1]]", nil},
		{"slices", []any{[]float32{1, 2}, []float32{3, 4}}, loader.Batch(2, nil), "[float32[2 2][1 2 3 4]]", nil},
		{"objects", []any{nil, struct{ n int }{1}}, loader.Batch(2, nil), "[[<nil> {1}]]", nil},
		{"text and numbers", []any{"a", 1}, loader.Batch(2, nil), "[]", loader.ErrValue},
		{"other keys", []any{record{"a": 1}, record{"b": 1}}, loader.Batch(2, nil), "[]", loader.ErrValue},
		{"leaf and mapping", []any{1, record{"b": 1}}, loader.Batch(2, nil), "[]", loader.ErrValue},
		{"no columns", []any{1, 2}, batchMapTo(record{}), "[{} {}]", nil},
		{"tensor rows", []any{1, 2}, batchMapTo(tensor.New([]int8{1, 2, 3, 4}, 2, 2)), "[int8[2][1 2] int8[2][3 4]]", nil},
		{"text result", []any{1, 2}, batchMapTo("ab"), "[]", loader.ErrType},
		{"text column", []any{1, 2}, batchMapTo(record{"a": "ab"}), "[]", loader.ErrType},
		{"scalar column", []any{1, 2}, batchMapTo(record{"a": 1}), "[]", loader.ErrValue},
		{"short column", []any{1, 2}, batchMapTo(record{"a": []int{1}}), "[]", loader.ErrValue},
		{"template", []any{record{"n": 5}}, loader.ApplyTemplate([]string{"{n:03}"}, nil), "[{n:5 template:[005]}]", nil},
		{"template of a scalar", []any{5}, loader.ApplyTemplate("", nil), "[]", loader.ErrType},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := show(c.input)
			got, err := run(t, loader.Slice(c.input), loader.Options{Operations: operations(c.operation)})
			alone, errAlone := collect(c.operation.Apply(t.Context(), slices.Values(c.input), 0))
			if show(got) != c.want || show(alone) != c.want || !errors.Is(err, c.kind) || !errors.Is(errAlone, c.kind) {
				t.Errorf("got %s, %v; alone %s, %v; want %s, %v", show(got), err, show(alone), errAlone, c.want, c.kind)
			}
			if show(c.input) != before {
				t.Errorf("the input changed to %s", show(c.input))
			}
		})
	}
}

func TestBadArgumentsAreRefusedAtOnce(t *testing.T) {
	pack := func(change func(*loader.PackOptions)) loader.Options {
		opts := loader.PackOptions{Length: 4, Keys: []string{"x"}}
		change(&opts)
		return loader.Options{Operations: operations(loader.Pack(opts))}
	}
	with := func(operation loader.Operation) loader.Options {
		return loader.Options{Operations: operations(operation)}
	}
	for kind, cases := range map[error][]loader.Options{
		loader.ErrType: {
			with(loader.Operation{}), with(loader.Map(nil)), with(loader.Filter(nil)), with(loader.FlatMap(nil, 1)),
			with(loader.Compose(loader.IndexMap(pair))), with(loader.Compose(loader.Batch(2, nil))),
			{AfterBatch: operations(loader.FlatMap(twice, 2))},
			pack(func(o *loader.PackOptions) { o.Keys = nil }),
			pack(func(o *loader.PackOptions) { o.Keys = []string{""} }),
		},
		loader.ErrValue: {
			with(loader.Batch(0, nil)), with(loader.FlatMap(twice, 0)), with(loader.ApplyTemplate("{a", nil)),
			{DropRemainder: true}, {Collate: loader.List}, {BatchSize: -1}, {Epochs: -2}, {ShardIndex: 2, ShardCount: 2},
			{Rank: 1}, {BatchSize: 1, DropRemainder: true, PadRemainder: true}, {Epochs: 1 << 62},
			pack(func(o *loader.PackOptions) { o.Length = 0 }),
			pack(func(o *loader.PackOptions) { o.MaskKey = "x" }),
			pack(func(o *loader.PackOptions) { o.Axes = map[string]int{"y": 0} }),
			pack(func(o *loader.PackOptions) { o.PaddingValues = record{"y": 0} }),
			pack(func(o *loader.PackOptions) { o.PaddingValues = record{"x": []int{0}} }),
			pack(func(o *loader.PackOptions) { o.Overflow = "wrap" }),
			pack(func(o *loader.PackOptions) { o.Bins = 2 }),
		},
	} {
		for i, opts := range cases {
			if _, err := loader.New(counting(3), &opts); !errors.Is(err, kind) {
				t.Errorf("case %d of %q: got %v", i, kind, err)
			}
		}
	}
}

func TestStreamOrder(t *testing.T) {
	indexed := func(list ...loader.Operation) loader.Options {
		return loader.Options{Operations: append(list, loader.IndexMap(pair))}
	}
	sharded, ranked := indexed(), indexed()
	sharded.ShardIndex, sharded.ShardCount, ranked.Rank, ranked.WorldSize = 1, 2, 1, 2
	for _, c := range []struct {
		rows counting
		opts loader.Options
		want string
	}{
		{3, loader.Options{Epochs: 2, BatchSize: 2, Collate: loader.List}, "[[0 1] [2 0] [1 2]]"},
		{5, loader.Options{Epochs: 2, ShardCount: 2}, "[0 2 4 1 3]"},
		{4, sharded, "[[0 1] [1 3]]"},
		{4, ranked, "[[1 1] [3 3]]"},
		{0, loader.Options{Epochs: loader.Endless, Shuffle: true}, "[]"},
		{2, indexed(loader.FlatMap(twice, 3)), "[[0 0] [1 0] [3 1] [4 1]]"},
		{5, indexed(loader.Batch(2, &loader.BatchOptions{Collate: loader.List})), "[[1 [0 1]] [3 [2 3]] [4 [4]]]"},
		{7, loader.Options{BatchSize: 2, Collate: loader.List, Threads: 2, DropRemainder: true}, "[[0 1] [2 3] [4 5]]"},
		{3, loader.Options{BatchSize: 2, Collate: loader.List, AfterBatch: operations(loader.IndexMap(pair))}, "[[1 [0 1]] [2 [2]]]"},
		{3, loader.Options{BatchSize: 2, PadRemainder: true}, "[int64[2][0 1] int64[2][2 0]]"},
		{
			3,
			loader.Options{
				Operations: operations(mapInt(func(n int) any { return record{"label": n, "text": "t"} })),
				BatchSize:  2, PadRemainder: true, PaddingValues: record{"label": -100},
			},
			"[{label:int64[2][0 1] row_mask:bool[2][true true] text:str[2][t t]} " +
				"{label:int64[2][2 -100] row_mask:bool[2][true false] text:str[2][t ]}]",
		},
	} {
		if got, err := run(t, c.rows, c.opts); err != nil || show(got) != c.want {
			t.Errorf("got %s, %v; want %s", show(got), err, c.want)
		}
	}
}

func TestEveryRecordAndOperationDrawsItsOwnNumbers(t *testing.T) {
	draw := loader.RandomMap(func(value any, random *rand.Rand) (any, error) {
		drawn, _ := value.([]any)
		return append(slices.Clone(drawn), random.Uint64()), nil
	})
	seen := map[any]bool{}
	for seed := range uint64(3) {
		opts := loader.Options{Seed: seed, Epochs: 3, Operations: operations(loader.FlatMap(twice, 2), draw, draw)}
		for _, drawn := range read(t, open(t, counting(10), opts), -1) {
			seen[drawn.([]any)[0]], seen[drawn.([]any)[1]] = true, true
		}
	}
	if want := 3 * 3 * 10 * 2 * 2; len(seen) != want {
		t.Errorf("%d different numbers in %d draws", len(seen), want)
	}
}

// keyed shows the keys that it is given, and whether a batch was read at once.
type keyed struct{ counting }

func (keyed) Read(_ context.Context, key loader.Key) (any, error) {
	if key.Row == 3 {
		return nil, errBroken
	}
	return key, nil
}

func (k keyed) ReadBatch(ctx context.Context, keys []loader.Key) (any, error) {
	for _, key := range keys {
		if _, err := k.Read(ctx, key); err != nil {
			return nil, err
		}
	}
	return fmt.Sprint("at once", keys), nil
}

func TestBatchSource(t *testing.T) {
	got, _ := run(t, keyed{3}, loader.Options{BatchSize: 2, Epochs: 2, Seed: 9, Rank: 1, WorldSize: 2, DropRemainder: true})
	if want := "[at once[{1 0 1 9} {0 1 3 9}]]"; show(got) != want {
		t.Errorf("got %s, want %s", show(got), want)
	}
	got, _ = run(t, keyed{2}, loader.Options{BatchSize: 2, Collate: func(rows []any) (any, error) { return fmt.Sprint("mine", rows), nil }})
	if want := "[mine[{0 0 0 0} {1 0 1 0}]]"; show(got) != want {
		t.Errorf("with Collate, got %s, want %s", show(got), want)
	}
	var failure *loader.PositionError
	if _, err := run(t, keyed{6}, loader.Options{BatchSize: 3}); !errors.As(err, &failure) || failure.Row != 3 {
		t.Errorf("got %v, want the failure of row 3", err)
	}
}

func TestPromotionMatchesNumPy(t *testing.T) {
	var names, got []string
	for a := tensor.Bool; a <= tensor.Float64; a++ {
		names = append(names, a.String())
		for b := tensor.Bool; b <= tensor.Float64; b++ {
			stacked, err := loader.Stack([]any{tensor.Zeros(a, 1), tensor.Zeros(b, 1)})
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, stacked.(*tensor.Tensor).DType().String())
		}
	}
	const script = "import sys, numpy; d = sys.argv[1:]; print(*(numpy.promote_types(a, b) for a in d for b in d))"
	if want := strings.Fields(string(testenv.Python(t, append([]string{"-c", script}, names...)...))); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
