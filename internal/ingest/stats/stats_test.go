package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/timeloom/timeloom/tensor"
)

func TestQuickAndSlowWaysAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	special := []float32{0, float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), -1e6}
	for n := 1; n < 200; n++ {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(random.IntN(4000)-2000) / 8 // Such sums are exact in any order.
		}
		values[random.IntN(n)] = special[n%len(special)]
		if got, want := Of(tensor.New(values)), measureEach(values); got != want {
			t.Fatalf("%d values: got %+v, want %+v", n, got, want)
		}
	}
}

func TestAssemblyAgreesWithPlainGo(t *testing.T) {
	t.Run("float32", testAssembly[float32])
	t.Run("float64", testAssembly[float64])
}

func testAssembly[T float](t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for n := width; n < 200; n += width {
		values := make([]T, n)
		for i := range values {
			values[i] = T(random.NormFloat64() * math.Pow(10, float64(random.IntN(20))))
		}
		var got lanes[T]
		got.start(values[0])
		want := got
		addFloats(&got, values)
		if want.add(values); got != want {
			t.Fatalf("%d values: got %+v, want %+v", n, got, want)
		}
	}
}

func TestNullsAreLeftOutInEveryTile(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	values, valid := make([]float64, 3001), make([]bool, 3001)
	var kept []float64
	for i := range values {
		if values[i], valid[i] = float64(random.IntN(4000)), i > 600 && random.IntN(5) > 0; valid[i] {
			kept = append(kept, values[i])
		}
	}
	want := measureEach(kept)
	want.Missing = int64(len(values) - len(kept))
	if got := Of(tensor.New(values).WithValidity(valid)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestNullsAndOtherTypes(t *testing.T) {
	for want, values := range map[Stats]*tensor.Tensor{
		{Missing: 1, Finite: 2, Min: -3, Max: 5, Sum: 2}: tensor.New([]int16{5, 99, -3}).WithValidity([]bool{true, false, true}),
		{Finite: 9, Min: 0, Max: 1, Sum: 2}:              tensor.New([]bool{1: true, 8: true}),
		{Missing: 1}:                                     tensor.New([]string{"a", ""}).WithValidity([]bool{true, false}),
	} {
		if got := Of(values); got != want {
			t.Errorf("%s: got %+v, want %+v", values, got, want)
		}
	}
}

func BenchmarkFloats(b *testing.B) {
	values := make([]float32, 5000)
	for name, add := range map[string]func(*lanes[float32], []float32){"best": addFloats[float32], "plain": (*lanes[float32]).add} {
		b.Run(name, func(b *testing.B) {
			var lanes lanes[float32]
			for b.Loop() {
				add(&lanes, values)
			}
		})
	}
}
