package resample

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/testenv"
)

func noise(random *rand.Rand, n int, missing float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		if x[i] = random.NormFloat64() + 3; random.Float64() < missing {
			x[i] = math.NaN()
		}
	}
	return x
}

// whole resamples all of x to n steps.
func whole(op signal.Op, x []float64, n int64) []float64 {
	out := make([]float64, n)
	op.Apply([][]float64{out}, 0, [][]float64{x}, 0, int64(len(x)))
	return out
}

func within(tolerance float64) func(a, b float64) bool {
	return func(a, b float64) bool { return math.Abs(a-b) <= tolerance || math.IsNaN(a) && math.IsNaN(b) }
}

// JSON has no NaN, so this stands in for it on the way to SciPy and back.
const standIn = 1e300

const scipyScript = `
import json, sys, numpy as np, scipy.signal
out = []
for case in json.load(open(sys.argv[1])):
    x = np.array(case["X"])
    y = scipy.signal.resample_poly(np.where(x == 1e300, np.nan, x), case["Up"], case["Down"], padtype="edge")
    out.append(np.nan_to_num(y, nan=1e300).tolist())
print(json.dumps(out))
`

func TestPolyEqualsSciPy(t *testing.T) {
	type input struct {
		Up, Down int64
		X        []float64
	}
	random := rand.New(rand.NewPCG(1, 1))
	var inputs []input
	var got [][]float64
	markNaN := func(x []float64) []float64 {
		for i := range x {
			if math.IsNaN(x[i]) {
				x[i] = standIn
			}
		}
		return x
	}
	for _, ratio := range [][2]int64{{1, 5}, {5, 1}, {2, 3}, {3, 2}, {25, 64}, {160, 441}, {100, 257}, {1, 60}, {7, 4}} {
		filter, err := NewPoly(ratio[0], ratio[1])
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range whole(filter, slices.Repeat([]float64{20}, 90), filter.Len(90)) {
			if value != 20 {
				t.Fatalf("a constant 20 at %d/%d gives %v", ratio[0], ratio[1], value)
			}
		}
		for _, n := range []int{2, 9, 100, 1203} {
			for _, missing := range []float64{0, 0.003} {
				x := noise(random, n, missing)
				got = append(got, markNaN(whole(filter, x, filter.Len(int64(n)))))
				inputs = append(inputs, input{ratio[0], ratio[1], markNaN(x)})
			}
		}
	}
	path := filepath.Join(t.TempDir(), "inputs.json")
	encoded, _ := json.Marshal(inputs)
	if err := os.WriteFile(path, encoded, 0o600); err != nil {
		t.Fatal(err)
	}
	var want [][]float64
	if err := json.Unmarshal(testenv.Python(t, "-c", scipyScript, path), &want); err != nil {
		t.Fatal(err)
	}
	for i, in := range inputs {
		if !slices.EqualFunc(got[i], want[i], within(1e-12)) {
			t.Errorf("%d steps at %d/%d:\n got %v\nwant %v", len(in.X), in.Up, in.Down, got[i], want[i])
		}
	}
}

func meansOf(x []float64, binOf func(i int64) int64) []float64 {
	sums := make([]float64, binOf(int64(len(x)-1))+1)
	counts := make([]float64, len(sums))
	for i, value := range x {
		if !math.IsNaN(value) {
			sums[binOf(int64(i))] += value
			counts[binOf(int64(i))]++
		}
	}
	for i := range sums {
		sums[i] /= counts[i]
	}
	return sums
}

func TestMeans(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		up, down := 1+random.Int64N(7), 1+random.Int64N(12)
		x := noise(random, 1+random.IntN(300), 0.01)
		mean := Ratio{up, down, random.Int64N(30)}
		stamped := &Stamped{Origin: 5, Num: down * 3, Den: up}
		for time := int64(5); len(stamped.Stamps) < len(x); {
			time += random.Int64N(9)
			stamped.Stamps = append(stamped.Stamps, time)
		}
		n := int64(len(x))
		byRatio := meansOf(x, func(i int64) int64 { return (i*up + mean.Phase) / down })
		if got := whole(Bins{mean.First, Mean}, x, mean.Len(n)); !slices.EqualFunc(got, byRatio, within(0)) {
			t.Fatalf("%+v:\n got %v\nwant %v", mean, got, byRatio)
		}
		byStamp := meansOf(x, func(i int64) int64 { return (stamped.Stamps[i] - 5) * up / (down * 3) })
		if got := whole(Bins{stamped.First, Mean}, x, stamped.Len(n)); !slices.EqualFunc(got, byStamp, within(0)) {
			t.Fatalf("%+v:\n got %v\nwant %v", stamped, got, byStamp)
		}
	}
}

func TestPolyRefusesAnEndlessFilter(t *testing.T) {
	if _, err := NewPoly(1, MaxFactor+1); err == nil {
		t.Error("no error")
	}
}
