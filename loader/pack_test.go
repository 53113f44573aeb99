package loader_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

func pack(t testing.TB, opts loader.PackOptions, records ...any) ([]any, error) {
	return collect(loader.Pack(opts).Apply(t.Context(), slices.Values(records), 0))
}

// columns prints the named fields of each pack.
func columns(packs []any, keys ...string) string {
	var texts []string
	for _, pack := range packs {
		text := ""
		for _, key := range keys {
			text += fmt.Sprint(pack.(record)[key].(*tensor.Tensor).Data())
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " ")
}

func TestPackOverflow(t *testing.T) {
	long := []any{steps(1, 2, 3), steps(4, 5, 6, 7, 8, 9), steps(10)}
	masked := slices.Clone(long)
	masked[1] = record{"x": long[1].(record)["x"], "mask": []float64{0, -1, 0, 0, math.NaN(), 0}}
	short := []any{steps(1, 1), steps(2, 2, 2), steps(3)}
	for _, c := range []struct {
		opts    loader.PackOptions
		records []any
		want    string
	}{
		{loader.PackOptions{}, long, "[1 2 3 4][0 1 2 0][1 1 1 2] [5 6 7 8][1 2 3 4][1 1 1 1] [9 10 -1 -1][5 0 0 0][1 2 0 0]"},
		{loader.PackOptions{DropRemainder: true}, long, "[1 2 3 4][0 1 2 0][1 1 1 2] [5 6 7 8][1 2 3 4][1 1 1 1]"},
		{loader.PackOptions{Overflow: loader.OverflowTruncate}, long, "[1 2 3 4][0 1 2 0][1 1 1 2] [10 -1 -1 -1][0 0 0 0][1 0 0 0]"},
		{loader.PackOptions{}, masked, "[1 2 3 5][0 1 2 0][1 1 1 2] [8 10 -1 -1][1 0 0 0][1 2 0 0]"},
		{loader.PackOptions{Overflow: loader.OverflowNextFit}, short, "[1 1 -1 -1][0 1 0 0][1 1 0 0] [2 2 2 3][0 1 2 0][1 1 1 2]"},
		{loader.PackOptions{Overflow: loader.OverflowFirstFit, Bins: 2}, short, "[1 1 3 -1][0 1 0 0][1 1 2 0] [2 2 2 -1][0 1 2 0][1 1 1 0]"},
		{loader.PackOptions{Overflow: loader.OverflowBestFit, Bins: 2}, short, "[1 1 -1 -1][0 1 0 0][1 1 0 0] [2 2 2 3][0 1 2 0][1 1 1 2]"},
		{loader.PackOptions{Overflow: loader.OverflowFirstFit, DropRemainder: true}, short, "[1 1 3 -1][0 1 0 0][1 1 2 0]"},
	} {
		opts := c.opts
		opts.Length, opts.Keys, opts.PaddingValues = 4, []string{"x"}, record{"x": -1}
		opts.PositionKey, opts.MaskKey, opts.SegmentKey = "position", "mask", "segment"
		packs, err := pack(t, opts, c.records...)
		if got := columns(packs, "x", "position", "segment"); err != nil || got != c.want {
			t.Errorf("%+v:\n got %s, %v\nwant %s", c.opts, got, err, c.want)
		}
	}
}

func TestPackSpreadsLabelsOverTheStepsOfChannels(t *testing.T) {
	opts := loader.PackOptions{
		Length: 4, Keys: []string{"x"}, Axis: -1, Overflow: loader.OverflowNextFit,
		Spread: []string{"label", "hot"}, PaddingValues: record{"label": -100, "x": 9},
	}
	packs, err := pack(t, opts,
		record{"x": tensor.New([]int8{1, 2, 5, 6}, 2, 2), "label": 7, "hot": []int8{1, 0}},
		record{"x": tensor.New([]int8{3, 7}, 2, 1), "label": 8, "hot": []int8{0, 1}})
	const want = "[{hot:int8[4 2][1 0 1 0 0 1 0 0] label:int64[4][7 7 8 -100] x:int8[2 4][1 2 3 9 5 6 7 9]}]"
	if err != nil || show(packs) != want {
		t.Errorf("got %s, %v", show(packs), err)
	}
}

func TestPackCastsPadding(t *testing.T) {
	for _, c := range []struct {
		x, padding any
		want       string
	}{
		{[]int32{1}, -1.9, "[1 -1]"},
		{[]uint8{1}, -1, "[1 255]"},
		{[]uint8{1}, -1.0, "[1 255]"},
		{[]any{1, 2}, math.NaN(), "[1 2]"}, // never needed
		{[]int32{1}, math.NaN(), ""},
	} {
		packs, err := pack(t, loader.PackOptions{Length: 2, Keys: []string{"x"}, PaddingValues: record{"x": c.padding}}, record{"x": c.x})
		if got := columns(packs, "x"); got != c.want || errors.Is(err, loader.ErrValue) != (c.want == "") {
			t.Errorf("%v padded with %v: got %s, %v", c.x, c.padding, got, err)
		}
	}
}

func TestPackRefusesBadRecords(t *testing.T) {
	for i, c := range []struct {
		second any
		kind   error
	}{
		{5, loader.ErrType},
		{record{}, loader.ErrKey},
		{record{"x": 5}, loader.ErrValue},
		{record{"x": []int64{1}}, loader.ErrValue},
		{record{"x": tensor.New([]int32{1}, 1, 1)}, loader.ErrValue},
		{record{"x": []int32{1}, "mask": []bool{true, true}}, loader.ErrValue},
		{record{"x": tensor.New([]int32{1}).WithValidity([]bool{false})}, loader.ErrValue},
		{steps(1, 2, 3), loader.ErrValue},
	} {
		_, err := pack(t, loader.PackOptions{Length: 2, Keys: []string{"x"}, MaskKey: "mask", Overflow: loader.OverflowBestFit}, steps(1), c.second)
		var failure *loader.PositionError
		if !errors.Is(err, c.kind) || !errors.As(err, &failure) || failure.Position != 1 {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestBinPackersMatchGrain(t *testing.T) {
	const script = `
import sys, grain, numpy as np
records = [{"x": np.full(int(n), i, np.int32)} for i, n in enumerate(sys.argv[1:])]
for packer in grain.experimental.FirstFitPackIterDataset, grain.experimental.BestFitPackIterDataset:
    for bins in 1, 3, 20:
        source = grain.MapDataset.source(records).to_iter_dataset(grain.ReadOptions(num_threads=0))
        packs = packer(source, length_struct={"x": 16}, num_packing_bins=bins, shuffle_bins=False)
        print(*("".join(str(p[k].tolist()).replace(",", "") for k in ("x", "x_segment_ids", "x_positions")) for p in packs))
`
	random := rand.New(rand.NewPCG(1, 2))
	args, records := []string{"-c", script}, []any{}
	for i := range int32(300) {
		n := 1 + random.IntN(16)
		args, records = append(args, fmt.Sprint(n)), append(records, steps(slices.Repeat([]int32{i}, n)...))
	}
	want := strings.Split(string(testenv.Python(t, args...)), "\n")
	for _, overflow := range []loader.Overflow{loader.OverflowFirstFit, loader.OverflowBestFit} {
		for _, bins := range []int{1, 3, 20} {
			opts := loader.PackOptions{Length: 16, Keys: []string{"x"}, SegmentKey: "s", PositionKey: "p", Overflow: overflow, Bins: bins}
			packs, err := pack(t, opts, records...)
			if got := columns(packs, "x", "s", "p"); err != nil || got != want[0] {
				t.Errorf("%s with %d bins:\n got %s, %v\nwant %s", overflow, bins, got, err, want[0])
			}
			want = want[1:]
		}
	}
}
