package loader_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

var errBroken = errors.New("broken")

var keepAll = keepInt(func(int) bool { return true })

func TestFailuresSurfaceAtTheirPosition(t *testing.T) {
	failAt := func(fail func() error) loader.Operation {
		return loader.Map(func(value any) (any, error) {
			if value == 701 {
				return nil, fail()
			}
			return value, nil
		})
	}
	chunked := loader.ChunkMap(func(_ context.Context, elements []loader.Element) error {
		for i := range elements {
			if elements[i].Value == 701 {
				elements[i].Err = errBroken
			}
		}
		return nil
	})
	passOn := loader.BatchMap(loader.List, 2, false) // 701 ends a group, whose rows all have its position
	for text, failing := range map[string]loader.Operation{
		": broken":         failAt(func() error { return errBroken }),
		"panic: at 701":    failAt(func() error { panic("at 701") }),
		"unexpected EOF":   failAt(func() error { return io.EOF }),
		"row 701): broken": chunked,
	} {
		for _, list := range [][]loader.Operation{{failing}, {keepAll, failing}, {failing, passOn}, {passOn, failing}} {
			l := open(t, counting(2000), loader.Options{Operations: list, BatchSize: 10, Threads: 3})
			got, err := collect(l.All(t.Context()))
			var failure *loader.PositionError
			if len(got) != 70 || !errors.As(err, &failure) || failure.Position != 701 || !strings.Contains(err.Error(), text) {
				t.Fatalf("%v: %d batches, then %v", list, len(got), err)
			}
			if _, again := l.Next(t.Context()); save(t, l).Rows != 700 || !errors.As(again, &failure) {
				t.Fatalf("%v: after the failure, the state is %+v and the next error %v", list, save(t, l), again)
			}
		}
	}
}

func TestResumeInsideARecordThatSpansThreePacks(t *testing.T) {
	source := loader.Slice([]record{steps(1), steps(countFrom(2, 8)...), steps(10)})
	opts := loader.Options{Operations: operations(loader.Pack(loader.PackOptions{Length: 4, Keys: []string{"x"}, PositionKey: "p"}))}
	l := open(t, source, opts)
	for _, want := range []string{"[5 6 7 8][3 4 5 6] [9 10 0 0][7 0 0 0]", "[9 10 0 0][7 0 0 0]", ""} {
		read(t, l, 1)
		if got := columns(read(t, resume(t, source, opts, save(t, l)), -1), "x", "p"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestResumeWithMoreEpochsKeepsThemWhole(t *testing.T) {
	opts := loader.Options{Shuffle: true, BatchSize: 4}
	l := open(t, counting(10), opts)
	read(t, l, -1)
	opts.Epochs, opts.BatchSize = 3, 10
	epochs := read(t, resume(t, counting(10), opts, save(t, l)), -1)
	for _, epoch := range epochs {
		checkPermutation(t, "a later epoch", tensor.Data[int64](epoch.(*tensor.Tensor)))
	}
	if len(epochs) != 2 {
		t.Errorf("%d epochs remain, want 2", len(epochs))
	}
}

type described struct {
	counting
	data, recipe string
}

func (d described) Fingerprint() (data, recipe string) { return d.data, d.recipe }

// shiftedSource has no fingerprint.
type shiftedSource struct {
	counting
	by int
}

func (s shiftedSource) Read(_ context.Context, key loader.Key) (any, error) {
	return int(key.Row) + s.by, nil
}

func TestForeignStateIsRefused(t *testing.T) {
	many := func(changed int) loader.Source {
		rows := make([]record, 1000)
		rows[501] = steps(int32(changed))
		return loader.Slice(rows)
	}
	bins := func(bins, epochs int) loader.Options {
		pack := loader.Pack(loader.PackOptions{Length: 4, Keys: []string{"x"}, Overflow: loader.OverflowBestFit, Bins: bins})
		return loader.Options{Operations: operations(pack), Epochs: epochs}
	}
	type stream struct {
		source loader.Source
		opts   loader.Options
	}
	nine := func(opts loader.Options) stream { return stream{counting(9), opts} }
	plain := nine(loader.Options{})
	for i, c := range []struct {
		saved, now stream
		want       string
	}{
		{plain, stream{source: counting(8)}, "the data differs (saved: 9 rows"},
		{stream{source: many(1)}, stream{source: many(2)}, "the data differs"},
		{stream{source: loader.Concat(many(1))}, stream{source: loader.Concat(many(2))}, "the data differs"},
		{stream{source: shiftedSource{99, 0}}, stream{source: shiftedSource{99, 1}}, "the data differs"},
		{stream{source: described{9, "a", "r"}}, stream{source: described{9, "b", "r"}}, "the data differs"},
		{stream{source: described{9, "a", "r"}}, stream{source: described{9, "a", "s"}}, "the recipe differs (saved: r; now: s)"},
		{plain, nine(loader.Options{Fingerprint: strings.Repeat("é<", 999)}), "the recipe differs"},
		{plain, nine(loader.Options{Seed: 1 << 63}), "the seed differs (saved: 0; now: 9223372036854775808)"},
		{plain, nine(loader.Options{Shuffle: true}), "the order differs (saved: in order"},
		{plain, nine(loader.Options{ShardCount: 2}), "now: shard 0 of 2"},
		{plain, nine(loader.Options{Operations: operations(keepAll)}), "operations differs (saved: []; now: [Filter])"},
		{nine(bins(2, 1)), nine(bins(3, 1)), "operations differs"},
		{nine(bins(2, 1)), nine(bins(2, 2)), "epochs differs (saved: 1; now: 2)"},
		{nine(loader.Options{Operations: operations(keepAll)}), nine(loader.Options{Operations: operations(keepAll), Lanes: 2}), "lanes differs"},
	} {
		state := save(t, open(t, c.saved.source, c.saved.opts))
		err := open(t, c.now.source, c.now.opts).Restore(t.Context(), state)
		if !errors.Is(err, loader.ErrState) || !strings.Contains(err.Error(), c.want) || strings.Count(err.Error(), "differs") > 2 {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
		resume(t, c.now.source, c.now.opts, save(t, open(t, c.now.source, c.now.opts)))
	}
}

func TestSpreadLanesShareTheWorkAndNeedMerging(t *testing.T) {
	var states []loader.State
	opts := loader.Options{Epochs: loader.Endless, Lanes: 4, WorldSize: 2, BatchSize: 2}
	for rank := range 2 {
		opts.Rank, opts.Operations = rank, operations(keepInt(func(row int) bool {
			if row%2 != rank {
				t.Errorf("rank %d read row %d", rank, row)
			}
			return true
		}))
		l := open(t, counting(100), opts)
		read(t, l, 1+rank)
		states = append(states, save(t, l))
		if err := l.Restore(t.Context(), states[rank]); !errors.Is(err, loader.ErrState) || l.Warning() != "" {
			t.Errorf("restoring a partial state gave %v; the warning is %q", err, l.Warning())
		}
	}
	for _, some := range [][]loader.State{nil, states[:1], states} {
		if _, err := loader.MergeStates(some...); !errors.Is(err, loader.ErrState) {
			t.Errorf("merging %d states of different steps gave %v", len(some), err)
		}
	}
	if _, err := loader.MergeStates(loader.State{}, loader.State{Lanes: [][]int64{{0}}}); !errors.Is(err, loader.ErrState) {
		t.Errorf("merging a state that has lost its lane gave %v", err)
	}
	if opts.Lanes = 1; !strings.Contains(open(t, counting(100), opts).Warning(), "read by 2 of the 2 ranks") {
		t.Error("there is no warning of repeated work")
	}
}

func TestFewerRecordsThanRanks(t *testing.T) {
	wrap := mapInt(func(n int) any { return record{"n": n + 1} })
	for _, list := range [][]loader.Operation{nil, {keepAll}} {
		for rank, want := range []string{"[{n:int64[1][1] row_mask:bool[1][true]}]", "[{n:int64[1][0] row_mask:bool[1][false]}]"} {
			opts := loader.Options{Operations: list, BatchSize: 4, Rank: rank, WorldSize: 2}
			if got, err := run(t, counting(1), opts); len(got) > 0 || !errors.Is(err, loader.ErrValue) {
				t.Errorf("rank %d, with no place for a mask: got %s, %v", rank, show(got), err)
			}
			opts.Operations = append(operations(list...), wrap)
			if got, err := run(t, counting(1), opts); show(got) != want {
				t.Errorf("rank %d: got %s, %v; want %s", rank, show(got), err, want)
			}
			opts.DropRemainder = true
			if got, err := run(t, counting(1), opts); !errors.Is(err, loader.ErrValue) {
				t.Errorf("rank %d, dropping all: got %s, %v", rank, show(got), err)
			}
		}
	}
}

func TestEndlessStreamThatYieldsNothingFails(t *testing.T) {
	for _, list := range [][]loader.Operation{
		{keepInt(func(n int) bool { return n%2 == 0 })}, // starves the second lane
		{loader.FlatMap(func(any) (iter.Seq[any], error) { return nil, nil }, 1)},
		{mapInt(func(int) any { return steps() }), loader.Pack(loader.PackOptions{Length: 2, Keys: []string{"x"}})},
	} {
		_, err := run(t, counting(4), loader.Options{Operations: list, Epochs: loader.Endless, Lanes: 2})
		if err == nil || !strings.Contains(err.Error(), "yielded nothing") {
			t.Errorf("%v: got %v", list, err)
		}
	}
}

func TestLen(t *testing.T) {
	for _, opts := range []loader.Options{{}, {BatchSize: 4, Epochs: 3}, {BatchSize: 2, WorldSize: 2, DropRemainder: true}, {ShardCount: 3, ShardIndex: 1}} {
		l := open(t, counting(10), opts)
		if n, known := l.Len(); !known || int(n) != len(read(t, l, -1)) {
			t.Errorf("%+v: the length is %d, %t", opts, n, known)
		}
	}
	for _, opts := range []loader.Options{{Epochs: loader.Endless}, {Operations: operations(keepAll)}} {
		if _, known := open(t, counting(10), opts).Len(); known {
			t.Errorf("%+v: the length is known", opts)
		}
	}
}

func TestPrefetchStaysUnderItsByteBudget(t *testing.T) {
	const recordBytes, budget = 100_000, 20
	for _, list := range [][]loader.Operation{nil, {keepAll}} {
		synctest.Test(t, func(t *testing.T) {
			var made atomic.Int64
			large := mapInt(func(int) any { made.Add(1); return tensor.Zeros(tensor.Uint8, recordBytes) })
			opts := loader.Options{Operations: append(list, large), Threads: 7, Prefetch: 100, PrefetchBytes: budget * recordBytes}
			l := open(t, counting(1000), opts)
			for delivered := int64(1); delivered < 200; delivered++ {
				read(t, l, 1)
				synctest.Wait()
				if ahead := made.Load() - delivered; ahead < budget/2 || ahead > budget {
					t.Fatalf("%d records are made ahead, under a budget of %d", ahead, budget)
				}
			}
		})
	}
}

func TestCancellingAWaitLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := mapInt(func(n int) any { time.Sleep(time.Minute); return n })
		l := open(t, counting(3), loader.Options{Operations: operations(slow)})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := l.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		checkSame(t, "after the time-out", read(t, l, -1), []any{0, 1, 2})
	})
}

func TestOpeningAndClosingLeavesNothingBehind(t *testing.T) {
	rounds := func(n int) (goroutines, files int, heap int64) {
		for range n {
			opts := loader.Options{Operations: operations(loader.FlatMap(twice, 2)), BatchSize: 8, Lanes: 2, Epochs: loader.Endless}
			l := must(loader.New(counting(1000), &opts))
			read(t, l, 1)
			l.Close()
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second collection empties the pools.
		runtime.ReadMemStats(&stats)
		open, _ := os.ReadDir("/dev/fd")
		return runtime.NumGoroutine(), len(open), int64(stats.HeapAlloc)
	}
	goroutines, files, heap := rounds(1000) // enough to fill the runtime's own caches
	// The last goroutines may be counted between their end and their exit.
	if g, f, h := rounds(1000); g > goroutines+8 || f > files || h > heap+200_000 {
		t.Errorf("goroutines went from %d to %d, files from %d to %d, the heap from %d to %d", goroutines, g, files, f, heap, h)
	}
}

// FuzzRestore checks that no state, however damaged, panics or hangs a loader.
func FuzzRestore(f *testing.F) {
	source := loader.Slice([]record{steps(1, 2, 3), steps(4), steps(5, 6)})
	opts := loader.Options{Lanes: 2, Epochs: 4, Operations: operations(loader.FlatMap(twice, 2),
		loader.Pack(loader.PackOptions{Length: 3, Keys: []string{"x"}, Overflow: loader.OverflowBestFit, Bins: 2}),
		loader.Pack(loader.PackOptions{Length: 2, Keys: []string{"x"}}))}
	whole := read(f, open(f, source, opts), -1)
	f.Add([]byte(`{"rows":3,"turn":1,"lanes":[[2,1,1,2],[1,0,9,9]]}`))
	f.Add([]byte(`{"rows":-1,"lanes":[[0],null]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		l := open(t, source, opts)
		state := save(t, l)
		if json.Unmarshal(text, &state) == nil && l.Restore(t.Context(), state) == nil && len(read(t, l, -1)) > 2*len(whole) {
			t.Errorf("%s lengthens the stream", text)
		}
	})
}
