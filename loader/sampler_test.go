package loader_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/loader"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rowsOf(sampler loader.Sampler, seed uint64, from, n int64) []int64 {
	rows := make([]int64, n)
	for i := range rows {
		rows[i], _ = sampler.Sample(seed, from+int64(i))
	}
	return rows
}

func checkPermutation(t *testing.T, what any, rows []int64) {
	t.Helper()
	seen := make([]bool, len(rows))
	for _, row := range rows {
		if seen[row] {
			t.Fatalf("%v of %d rows gives row %d twice", what, len(rows), row)
		}
		seen[row] = true
	}
}

func TestShufflesArePermutations(t *testing.T) {
	sizes := []int64{1023, 1024, 1025, 65536, 65537, 262145}
	for n := range int64(200) {
		sizes = append(sizes, n+1)
	}
	for _, n := range sizes {
		for _, sampler := range []loader.Sampler{
			loader.Shuffled(n), must(loader.BlockShuffled(n, 7, 50)), must(loader.BlockShuffled(n, 64, 3)),
		} {
			checkPermutation(t, sampler, rowsOf(sampler, 7, n*(n%3), n))
		}
	}
}

// checkEven applies a chi-squared test, with a bound five deviations above the mean.
func checkEven[K comparable](t *testing.T, what string, counts map[K]int, cells int) {
	t.Helper()
	total := 0
	for _, count := range counts {
		total += count
	}
	expected := float64(total) / float64(cells)
	sum := expected * float64(cells-len(counts))
	for _, count := range counts {
		sum += math.Pow(float64(count)-expected, 2) / expected
	}
	if bound := float64(cells) + 5*math.Sqrt(2*float64(cells)); sum > bound {
		t.Errorf("%s: chi-squared is %.0f over %d cells", what, sum, cells)
	}
}

func TestShuffleLooksUniform(t *testing.T) {
	orders := map[string]int{}
	for seed := range uint64(6000) {
		orders[fmt.Sprint(rowsOf(loader.Shuffled(5), seed, 0, 5))]++
	}
	checkEven(t, "orders of five rows", orders, 120)

	for _, n := range []int64{32, 33, 64, 100} {
		places, neighbours := map[[2]int64]int{}, map[[2]int64]int{}
		for epoch := range int64(2000) {
			rows := rowsOf(loader.Shuffled(n), 1, epoch*n, n)
			for i, row := range rows {
				places[[2]int64{int64(i), row}]++
				neighbours[[2]int64{row, rows[(i+1)%len(rows)]}]++
			}
		}
		checkEven(t, fmt.Sprint("places among ", n), places, int(n*n))
		checkEven(t, fmt.Sprint("neighbours among ", n), neighbours, int(n*(n-1)))
	}

	const n = 262145
	cells := map[[2]int64]int{}
	for i, row := range rowsOf(loader.Shuffled(n), 3, 0, n) {
		cells[[2]int64{int64(i) * 32 / n, row * 32 / n}]++
	}
	checkEven(t, "one large epoch", cells, 32*32)
}

func TestSeedsAndEpochsDoNotOverlap(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(20) {
		for epoch := range int64(20) {
			seen[fmt.Sprint(rowsOf(loader.Shuffled(40), seed, epoch*40, 40))] = true
		}
	}
	if len(seen) != 400 {
		t.Errorf("400 seeds and epochs give %d orders", len(seen))
	}
}

func TestBlockShuffleKeepsWindowsLocal(t *testing.T) {
	rows := rowsOf(must(loader.BlockShuffled(10_000, 100, 400)), 1, 0, 10_000)
	for window := range slices.Chunk(rows, 400) {
		blocks, changes := map[int64]bool{}, 0
		for i, row := range window[1:] {
			if blocks[row/100] = true; row/100 != window[i]/100 {
				changes++
			}
		}
		if len(blocks) != 4 || changes < 200 {
			t.Fatalf("a window has %d blocks, and changes between them %d times", len(blocks), changes)
		}
	}
	if slices.Max(rows[:400]) < 400 {
		t.Error("the blocks are in order")
	}
}

func TestMix(t *testing.T) {
	letters := loader.Concat(loader.Slice([]string{"a", "b", "c", "d", "e", "f"}), loader.Slice([]string{"X", "Y"}))
	for _, weights := range [][]float64{{2, 1}, {2.0 / 3, 1.0 / 3}} {
		mix := must(loader.Mix([]loader.Sampler{loader.InOrder(6), loader.InOrder(2)}, weights))
		got := read(t, open(t, letters, loader.Options{Sampler: mix, Epochs: loader.Endless}), 12)
		if want := "[a b X c d Y e f X a b Y]"; show(got) != want {
			t.Errorf("weights %v: got %s, want %s", weights, show(got), want)
		}
	}

	mix := must(loader.Mix([]loader.Sampler{loader.Shuffled(70), loader.Shuffled(10), loader.Shuffled(10)}, []float64{0.7, 0.2, 0.1}))
	parts := make([][]int64, 3)
	for _, row := range rowsOf(mix, 5, 1e15, 200) {
		part := max(row-60, 0) / 10
		parts[part] = append(parts[part], row-[]int64{0, 70, 80}[part])
	}
	if len(parts[0]) != 140 || len(parts[1]) != 40 || len(parts[2]) != 20 {
		t.Fatalf("the parts have %d, %d and %d rows", len(parts[0]), len(parts[1]), len(parts[2]))
	}
	for epoch := range slices.Chunk(parts[1], 10) {
		checkPermutation(t, "a part's own epoch", epoch)
	}
	if slices.Equal(parts[1][:10], parts[1][10:20]) {
		t.Error("a part does not reshuffle")
	}

	for _, weights := range [][]float64{{1}, {1, 0}, {-1, -1}, {1, math.NaN()}, {1, math.Inf(1)}} {
		if _, err := loader.Mix([]loader.Sampler{loader.InOrder(1), loader.InOrder(1)}, weights); !errors.Is(err, loader.ErrValue) {
			t.Errorf("weights %v: got %v", weights, err)
		}
	}
}

func TestBalanced(t *testing.T) {
	classes := slices.Concat(slices.Repeat([]int{4}, 30), []int{9, 9, 9, -1})
	draws := map[int64]int{}
	for _, row := range rowsOf(must(loader.Balanced(classes)), 1, 0, 90) {
		draws[row]++
	}
	for row, class := range classes {
		if want := map[int]int{4: 1, 9: 10, -1: 30}[class]; draws[int64(row)] != want {
			t.Errorf("row %d of class %d is drawn %d times, want %d", row, class, draws[int64(row)], want)
		}
	}
}

type backwards struct{ loader.Sampler }

func (b backwards) Sample(seed uint64, position int64) (row, epoch int64) {
	row, epoch = b.Sampler.Sample(seed, position)
	return 2 - row, epoch
}

func TestCustomSampler(t *testing.T) {
	got, err := run(t, counting(9), loader.Options{Sampler: backwards{loader.InOrder(4)}})
	if show(got) != "[2 1 0]" || !errors.Is(err, loader.ErrValue) {
		t.Errorf("got %s, %v; want three rows, then the refusal of row -1", show(got), err)
	}
}

func TestTrainValidationSplit(t *testing.T) {
	rows := func(subset *loader.Subset) (rows []int64) {
		for _, row := range read(t, open(t, subset, loader.Options{}), -1) {
			rows = append(rows, int64(row.(int)))
		}
		return rows
	}
	train, validation, err := loader.TrainValidationSplit(counting(10), loader.SplitOptions{Fraction: 0.25, InOrder: true})
	if err != nil || fmt.Sprint(rows(validation), rows(train.Slice(1, 3))) != "[0 1] [3 4]" {
		t.Errorf("got %v and %v, %v", rows(validation), rows(train), err)
	}
	train, validation, err = loader.TrainValidationSplit(counting(100), loader.SplitOptions{Count: 30, Seed: 1})
	if err != nil || validation.Len() != 30 || slices.Max(rows(validation)) < 30 {
		t.Errorf("got %v, %v", rows(validation), err)
	}
	checkPermutation(t, "both sides", append(rows(train), rows(validation)...))
	for _, opts := range []loader.SplitOptions{{}, {Count: 10}, {Fraction: 0.01}, {Fraction: 1}, {Count: 1, Fraction: 0.5}} {
		if _, _, err := loader.TrainValidationSplit(counting(10), opts); !errors.Is(err, loader.ErrValue) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

// A change to these numbers changes what users' checkpoints mean, and so needs a new version of the state.
func TestOrderIsStableAcrossReleases(t *testing.T) {
	got := fmt.Sprint(rowsOf(loader.Shuffled(8), 7, 0, 8), rowsOf(loader.Shuffled(1e6), 42, 123456, 2))
	if want := "[1 3 5 6 2 0 7 4] [431140 746915]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
