package feed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// noisy has short records and one of several blocks, with missing steps and a rare class.
func noisy(t testing.TB) *release.Reader {
	random := rand.New(rand.NewPCG(3, 4))
	var contents []any
	for i, n := range []int{50, 2*signal.BlockSteps + 77, 31, 64, 90, 45} {
		narrow, wide, state := make([]float32, n), make([]float64, n), make([]int8, n)
		for step := range n {
			narrow[step], wide[step], state[step] = random.Float32(), 1e6+random.NormFloat64(), int8(step%1000/900)
			if random.IntN(500) == 0 {
				narrow[step], wide[step] = float32(nan), nan
			}
		}
		axis := everySeconds(1)
		contents = append(contents, recordOf(channelOf("a", axis, narrow...), channelOf("b", axis, wide...), channelOf("state", axis, state...),
			"n", n, "tags", []string{"x", "y"}[:i%3], "split", []string{"train", "test"}[i/4]))
	}
	return write(t, contents...)
}

var variedRecipes = []string{
	"{where: n < 100, normalize: train, fields: [tags, n], text: {say: '{loc[0]} {n}'}, pad: {multiple: 4, side: left}, timestamps: true}",
	"{where: n < 100, channels: {one: [a], two: [b]}, channels_last: true, label: tags}",
	"{window: {size: 300, stride: 211, horizon: 40, min_size: 9}, splits: {by: time, train: 0.8, test: 0.2}, normalize: record, fill: linear, label: {from: state, reduce: mean}}",
	"{window: {size: 20, stride: 1, per_record: 7, min_observed: 1}, resample: 700ms, normalize: window, univariate: true}",
	"{window: 400, resample: {freq: 3s, method: mean}, normalize: train, label: {from: state, classes: [0, 1]}, balance: true}",
	"{window: {size: 700, min_size: 5}, normalize: record, pack: {length: 500, overflow: split}, lanes: 2, shuffle: {block: 3}}",
	"{window: {size: 30, horizon: 7, stride: 61, min_size: 4}, normalize: train, fill: ffill, pad: {side: left}}",
	"{window: {size: 25, stride: 190}, univariate: true, label: {from: state, reduce: mean}}",
	"{window: {size: 700, min_size: 5}, normalize: train, pack: {length: 900, fit: best, bins: 3}, label: n}",
}

func TestTuningAndPathsNeverChangeABatch(t *testing.T) {
	data := noisy(t)
	for _, text := range variedRecipes {
		opts := loader.Options{BatchSize: 4, Seed: 5, Epochs: 2, PadRemainder: true}
		want := batchesOf(t, examplesOf(t, data, text, Options{Split: "all", Threads: 1, CacheBytes: -1}), new(true), opts)
		for _, tuning := range []Options{{Threads: 2}, {Threads: 7, CacheBytes: 70_000}, {Threads: 3, CacheBytes: 1 << 30}} {
			tuning.Split = "all"
			e := examplesOf(t, data, text, tuning)
			for _, operations := range [][]loader.Operation{nil, {loader.Compose()}} {
				opts.Operations = operations
				if key := differing(want, batchesOf(t, e, new(true), opts)); key != "" {
					t.Errorf("%s\nwith %+v and %d operations, %s differs", text, tuning, len(operations), key)
				}
			}
		}
	}
}

func TestRecycledMemoryLeavesNoTrace(t *testing.T) {
	data, opts := noisy(t), loader.Options{BatchSize: 2, Epochs: 3, Prefetch: 1}
	for _, text := range append(variedRecipes[:4:4], "{where: n < 100, pad: 90}") {
		e := examplesOf(t, data, text, Options{})
		want := batchesOf(t, e, nil, opts)
		for batch, err := range must(e.Batches(t.Context(), nil, opts)).All(t.Context()) {
			got := must(batch, err).(map[string]any)
			if key := differing(want[:1], []map[string]any{got}); key != "" {
				t.Fatalf("%s\n%s differs", text, key)
			}
			for _, column := range got {
				if array, isArray := column.(*tensor.Tensor); isArray && array.DType() != tensor.String {
					block.Fill(array.Bytes(), 1)
				}
			}
			e.Recycle(got)
			want = want[1:]
		}
	}
}

func TestStatesResumeExactly(t *testing.T) {
	data, ctx := noisy(t), t.Context()
	opts := loader.Options{BatchSize: 8, Seed: 1, Epochs: 2}
	var foreign loader.State
	for _, text := range variedRecipes {
		e, again := examplesOf(t, data, text, Options{Split: "all"}), examplesOf(t, data, text, Options{Split: "all"})
		all := batchesOf(t, e, new(true), opts)
		running := must(e.Batches(ctx, new(true), opts))
		defer running.Close()
		if err := running.Restore(ctx, foreign); foreign.Version > 0 && !strings.Contains(fmt.Sprint(err), "the recipe differs") {
			t.Errorf("%s\nthe state of another recipe gives %v", text, err)
		}
		for k := range all {
			foreign = must(running.State(ctx))
			resumed := must(again.Batches(ctx, new(true), opts))
			if err := resumed.Restore(ctx, foreign); err != nil {
				t.Fatal(err)
			}
			if key := differing(all[k:], rest(t, resumed)); key != "" {
				t.Errorf("%s\nafter %d batches, %s differs", text, k, key)
			}
			must(running.Next(ctx))
		}
	}
}

func column(batches []map[string]any, key string) (all []int64) {
	for _, batch := range batches {
		all = append(all, tensor.Data[int64](batch[key].(*tensor.Tensor))...)
	}
	return all
}

func TestCropsAreRedrawnEachEpoch(t *testing.T) {
	data := write(t, recordOf(counting("x", 0, 14)), recordOf(counting("x", 0, 5)))
	e := examplesOf(t, data, "window: {size: 4, stride: 1, per_record: 3}", Options{})
	const epochs = 2200
	starts := column(batchesOf(t, e, nil, loader.Options{BatchSize: 500, Epochs: epochs}), "start")
	drawn := make([]int, 11)
	for epoch := range slices.Chunk(starts, 5) {
		if epoch[0] >= epoch[1] || epoch[1] >= epoch[2] || epoch[3] != 0 || epoch[4] != 1 {
			t.Fatalf("an epoch starts at %v", epoch)
		}
		for _, start := range epoch[:3] {
			drawn[start]++
		}
	}
	if even := epochs * 3 / len(drawn); slices.Min(drawn) < even*8/10 || slices.Max(drawn) > even*12/10 {
		t.Errorf("the windows were drawn %v times", drawn)
	}
	if other := column(batchesOf(t, e, nil, loader.Options{BatchSize: 500, Epochs: epochs, Seed: 1}), "start"); slices.Equal(starts, other) {
		t.Error("the seed makes no difference")
	}
}

func TestOrderFollowsTheRecipeUnlessOverridden(t *testing.T) {
	data, opts := noisy(t), loader.Options{BatchSize: 100}
	balanced := examplesOf(t, data, "{window: 10, label: {from: state, classes: [0, 1]}, balance: true}", Options{Split: "all"})
	for shuffle, want := range map[*bool]int64{nil: balanced.Len() / 2, new(false): 160} {
		labels := column(batchesOf(t, balanced, shuffle, opts), "label")
		if rare := int64(len(slices.DeleteFunc(labels, func(label int64) bool { return label == 0 }))); rare < want || rare > want+1 {
			t.Errorf("the rare class came %d times, want %d", rare, want)
		}
	}
	blocks := examplesOf(t, data, "{where: n > 100, window: 1, shuffle: {block: 59, window: 59}}", Options{})
	starts := column(batchesOf(t, blocks, nil, opts), "start")
	if first := starts[:59]; slices.IsSorted(first) || slices.Max(first)-slices.Min(first) != 58 {
		t.Errorf("the first block is %v", first)
	}
}

func TestMix(t *testing.T) {
	data := write(t, recordOf(counting("x", 0, 4), counting("y", 10, 4), "class", "a"))
	part := func(text string) *Examples { return examplesOf(t, data, text, Options{}) }
	mix := must(Mix(t.Context(), []*Examples{part("{channels: x, window: 2}"), part("{univariate: true, window: 3, normalize: window}")}, MixOptions{Weights: []float64{2, 1}}))
	opts := loader.Options{BatchSize: 6, Epochs: 3}
	batches := batchesOf(t, mix, nil, opts)
	for key, want := range map[string]string{"dataset": "[0 0 1 0 0 1]", "length": "[2 2 3 2 2 3]", "loc": "[0 0 1 0 0 11]"} {
		if got := spelled(batches[0][key]); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
	opts.Operations = []loader.Operation{loader.Compose()}
	if key := differing(batches, batchesOf(t, mix, nil, opts)); key != "" {
		t.Errorf("with an operation, %s differs", key)
	}
	if _, known := must(mix.Batches(t.Context(), nil, loader.Options{})).Len(); known {
		t.Error("a mix ends by default")
	}
	must(Mix(t.Context(), []*Examples{part("channels: [x, y]"), part("channels: [y, x]")}, MixOptions{}))
	for other, want := range map[string]string{
		"label: {from: class, classes: [b, a]}":               "label is one of [a] in part 0 and one of [b a] in part 1",
		"{label: class, channels: x}":                         "mask is bool of 2 channels by steps in part 0 and bool of 1 channels by steps in part 1",
		"{label: class, window: {size: 1, horizon: 1}}":       "future_mask is absent in part 0",
		"{label: class, channels: [Y, x]}":                    "part 0 has the channels x, y, and part 1 has them as Y, x",
		"{label: class, channels_last: true}":                 "must agree on channels_last",
		"{label: class, text: {dataset: from the other one}}": "adds the key dataset",
	} {
		if _, err := Mix(t.Context(), []*Examples{part("label: class"), part(other)}, MixOptions{}); !errors.Is(err, timef.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", other, err, want)
		}
	}
}

func TestABatchAllocatesNothingForEachExample(t *testing.T) {
	data := noisy(t)
	for _, cache := range []int64{0, -1} {
		e := examplesOf(t, data, "{window: {size: 96, horizon: 9, stride: 1}, normalize: window, label: {from: state, classes: [0, 1]}}", Options{CacheBytes: cache})
		keys := make([]loader.Key, 1000)
		for i := range keys {
			keys[i].Row = int64(i * 16)
		}
		if n := testing.AllocsPerRun(5, func() { must(e.ReadBatch(t.Context(), keys)) }); n > 200 {
			t.Errorf("%v allocations for %d examples", n, len(keys))
		}
	}
}

func TestWindowsTakeNoMemory(t *testing.T) {
	data := write(t, recordOf(counting("x", 0, 1000)))
	var before, after runtime.MemStats
	examplesOf(t, data, "", Options{})
	runtime.ReadMemStats(&before)
	e := examplesOf(t, data, "{resample: {freq: 1us, method: mean}, window: {size: 2, stride: 1}}", Options{})
	runtime.ReadMemStats(&after)
	last := must(e.Read(t.Context(), loader.Key{Row: e.Len() - 1})).(map[string]any)
	if used := after.TotalAlloc - before.TotalAlloc; e.Len() != 999*second || used > 1<<20 || spelled(last["values"]) != "[0 999]" {
		t.Errorf("%d windows took %d bytes, and the last is %s", e.Len(), used, spelled(last["values"]))
	}
	if _, err := e.Read(t.Context(), loader.Key{Row: e.Len()}); !errors.Is(err, timef.ErrNotFound) {
		t.Errorf("reading past the end gives %v", err)
	}
}

func TestSplitSharesTheProgram(t *testing.T) {
	data, opts := noisy(t), loader.Options{BatchSize: 3}
	test := must(examplesOf(t, data, variedRecipes[0], Options{Split: "train"}).Split(t.Context(), "test"))
	if key := differing(batchesOf(t, test, nil, opts), batchesOf(t, examplesOf(t, data, variedRecipes[0], Options{Split: "test"}), nil, opts)); key != "" {
		t.Errorf("%s differs", key)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := test.Split(ctx, "train"); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled set-up gives %v", err)
	}
}

func BenchmarkForecastWindows(b *testing.B) {
	var channels []any
	random := rand.New(rand.NewPCG(1, 1))
	for c := range 7 {
		values := make([]float64, 17420)
		for i := range values {
			values[i] = float64(random.IntN(3000)) / 100
		}
		channels = append(channels, channelOf(fmt.Sprint("c", c), everySeconds(3600), values...))
	}
	data := write(b, recordOf(channels...))
	for _, normalize := range []string{"train", "window"} {
		for _, cache := range []int64{0, -1} {
			b.Run(fmt.Sprintf("normalize=%s,cache=%d", normalize, cache), func(b *testing.B) {
				text := "splits: {by: time, train: [0, 8640]}\nwindow: {size: 96, horizon: 96, stride: 1}\nnormalize: " + normalize
				e := examplesOf(b, data, text, Options{CacheBytes: cache})
				l := must(e.Batches(b.Context(), new(true), loader.Options{BatchSize: 32, Epochs: loader.Endless}))
				defer l.Close()
				for b.Loop() {
					e.Recycle(must(l.Next(b.Context())).(map[string]any))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(32*b.N), "ns/example")
			})
		}
	}
}
