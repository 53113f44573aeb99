package loader_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// forRandomPipelines runs a test on pipelines whose records are {x: int32 vector of 1 to 4 steps} throughout.
// A failing one can be run alone, since its seed is its name.
func forRandomPipelines(t *testing.T, test func(t *testing.T, random *rand.Rand, source loader.Source, opts loader.Options)) {
	count := uint64(60)
	if testenv.Soak() {
		count = 5000
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			records := make([]record, 1+random.IntN(24))
			for row := range records {
				records[row] = steps(countFrom(int32(10*row), 1+random.IntN(4))...)
			}
			n := int64(len(records))
			opts := loader.Options{
				Seed: seed, Epochs: 1 + random.IntN(3), Lanes: []int{1, 1, 3, 4, 8}[random.IntN(5)],
				BatchSize: 1 + random.IntN(4), Collate: stackText,
				Sampler: []loader.Sampler{
					loader.InOrder(n), loader.Shuffled(n), must(loader.BlockShuffled(n, 2, 5)),
					must(loader.Mix([]loader.Sampler{loader.Shuffled(max(n-1, 1)), loader.Shuffled(1)}, []float64{3, 1})),
				}[random.IntN(min(4, int(n)+2))],
			}
			for range random.IntN(5) {
				opts.Operations = append(opts.Operations, randomOperation(random)...)
			}
			t.Log(opts.Operations)
			test(t, random, loader.Slice(records), opts)
		})
	}
}

func countFrom(first int32, n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = first + int32(i)
	}
	return values
}

func xOf(value any) []int32 { return tensor.Data[int32](value.(record)["x"].(*tensor.Tensor)) }

func shifted(value any, by int32) record {
	x := slices.Clone(xOf(value))
	x[0] += by
	return steps(x...)
}

// stackText collates rows of any length.
func stackText(rows []any) (any, error) { return record{"rows": tensor.New(showEach(rows))}, nil }

func randomOperation(random *rand.Rand) []loader.Operation {
	size, drop := 1+random.IntN(4), random.IntN(3) == 0
	jitter := loader.RandomMap(func(value any, random *rand.Rand) (any, error) { return shifted(value, random.Int32N(1000)), nil })
	switch random.IntN(9) {
	case 0:
		return operations(jitter)
	case 1:
		return operations(loader.IndexMap(func(index int64, value any) (any, error) { return shifted(value, int32(index)), nil }))
	case 2:
		return operations(jitter, loader.Filter(func(value any) (bool, error) { return xOf(value)[0]%3 != 0, nil }))
	case 3:
		return operations(jitter, loader.FlatMap(func(value any) (iter.Seq[any], error) {
			outputs := []any{value, shifted(value, 1), shifted(value, 2)}
			return slices.Values(outputs[:xOf(value)[0]&3]), nil
		}, 3))
	case 4:
		return operations(loader.BatchMap(func(rows []any) (any, error) {
			outputs := make([]any, len(rows))
			for i, row := range rows {
				outputs[i] = shifted(row, xOf(rows[len(rows)-1])[0])
			}
			return outputs, nil
		}, size, drop))
	case 5:
		return operations(loader.Batch(size, &loader.BatchOptions{DropRemainder: drop, Collate: func(rows []any) (any, error) {
			return shifted(rows[0], xOf(rows[len(rows)-1])[0]), nil
		}}))
	case 6:
		return operations(loader.ChunkMap(func(_ context.Context, elements []loader.Element) error {
			for i, element := range elements {
				elements[i].Value = shifted(element.Value, int32(element.Seed%1000))
			}
			return nil
		}))
	case 7:
		overflow := []loader.Overflow{loader.OverflowSplit, loader.OverflowSplit, loader.OverflowTruncate}[random.IntN(3)]
		return operations(loader.Pack(loader.PackOptions{Length: size, Keys: []string{"x"}, Overflow: overflow, DropRemainder: drop}))
	}
	opts := loader.PackOptions{Length: 4, Keys: []string{"x"}, DropRemainder: drop}
	if opts.Overflow = []loader.Overflow{loader.OverflowNextFit, loader.OverflowFirstFit, loader.OverflowBestFit}[random.IntN(3)]; opts.Overflow != loader.OverflowNextFit {
		opts.Bins = size
	}
	return operations(loader.Pack(opts))
}

// realRows returns the rows of a batch from stackText, without padding.
func realRows(batch any) (rows []any) {
	mask, isMasked := batch.(record)[loader.RowMaskKey].(*tensor.Tensor)
	for i, row := range tensor.Data[string](batch.(record)["rows"].(*tensor.Tensor)) {
		if !isMasked || tensor.Data[bool](mask)[i] {
			rows = append(rows, row)
		}
	}
	return rows
}

func allRows(batches []any) []any {
	rows := []any{}
	for _, batch := range batches {
		rows = append(rows, realRows(batch)...)
	}
	return rows
}

func TestTuningNeverChangesOutput(t *testing.T) {
	forRandomPipelines(t, func(t *testing.T, random *rand.Rand, source loader.Source, opts loader.Options) {
		want := read(t, open(t, source, opts), -1)
		for _, threads := range []int{1, 2, 7} {
			opts.Threads, opts.Prefetch, opts.PrefetchBytes = threads, random.IntN(9), []int64{0, 1, 5000}[random.IntN(3)]
			checkSame(t, fmt.Sprint(threads, " threads"), read(t, open(t, source, opts), -1), want)
		}
		opts.DropRemainder = true
		rows := allRows(want)
		checkSame(t, "one remainder dropped", allRows(read(t, open(t, source, opts), -1)), rows[:len(rows)-len(rows)%opts.BatchSize])
	})
}

func TestResumeAfterEveryBatch(t *testing.T) {
	forRandomPipelines(t, func(t *testing.T, random *rand.Rand, source loader.Source, opts loader.Options) {
		want := read(t, open(t, source, opts), -1)
		saving, used := open(t, source, opts), open(t, source, opts)
		relay := save(t, saving) // passes through a new loader at every batch
		for k := 0; k <= len(want); k++ {
			state := save(t, saving)
			resumed := resume(t, source, opts, save(t, resume(t, source, opts, state)))
			checkSame(t, fmt.Sprint("after batch ", k), read(t, resumed, -1), want[k:])

			read(t, used, random.IntN(3))
			if err := used.Restore(t.Context(), state); err != nil {
				t.Fatal(err)
			}
			next := read(t, saving, 1)
			checkSame(t, "in a used loader", read(t, used, 1), next)

			runner := resume(t, source, opts, relay)
			checkSame(t, "in a relay", read(t, runner, 1), next)
			relay = save(t, runner)
			runner.Close()
		}
	})
}

// readOnRanks reads up to n steps on all ranks. It returns their rows in the order of the stream, and their state.
func readOnRanks(t *testing.T, source loader.Source, opts loader.Options, world, n int, from *loader.State) ([]any, loader.State) {
	t.Helper()
	var rows [][]any
	var states []loader.State
	counts := map[int]bool{}
	for rank := range world {
		opts.Rank, opts.WorldSize = rank, world
		l := open(t, source, opts)
		if from != nil {
			l = resume(t, source, opts, *from)
		}
		batches := read(t, l, n)
		counts[len(batches)] = true
		rows, states = append(rows, allRows(batches)), append(states, save(t, l))
		l.Close()
	}
	if len(counts) != 1 {
		t.Fatalf("ranks got %v batches", counts)
	}
	merged, err := loader.MergeStates(states...)
	if err != nil {
		t.Fatal(err)
	}
	row, joined := 0, []any{}
	if from != nil {
		row = int(from.Rows)
	}
	for ; len(rows[row%world]) > 0; row++ {
		joined, rows[row%world] = append(joined, rows[row%world][0]), rows[row%world][1:]
	}
	return append(joined, slices.Concat(rows...)...), merged
}

func TestResumeOnAnotherNumberOfRanks(t *testing.T) {
	forRandomPipelines(t, func(t *testing.T, random *rand.Rand, source loader.Source, opts loader.Options) {
		n := -1
		if random.IntN(2) == 0 {
			opts.Epochs, n = loader.Endless, 3
		}
		opts.PadRemainder = random.IntN(4) == 0
		head, state := readOnRanks(t, source, opts, 4, random.IntN(3), nil)
		for _, world := range []int{2, 3, 8} {
			opts.BatchSize = 1 + random.IntN(3)
			tail, _ := readOnRanks(t, source, opts, world, n, &state)
			alone, count := opts, -1
			if alone.BatchSize = 1; n > 0 {
				count = len(head) + n*world*opts.BatchSize
			}
			l := open(t, source, alone)
			checkSame(t, fmt.Sprint("4 ranks, then ", world), slices.Concat(head, tail), allRows(read(t, l, count)))
			l.Close()
		}
	})
}
