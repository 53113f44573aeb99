package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var special = []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1e-42, 1e-310, 3e38, 1e300}

// samples yields values of each length up to 100, first ordinary ones and then with a special one among them.
func samples(yield func([]float64) bool) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 100 {
		x := make([]float64, n)
		for i := range x {
			x[i] = random.NormFloat64()*100 + 7
		}
		if !yield(x) {
			return
		}
		for _, value := range special[:min(n, len(special))] {
			odd := slices.Clone(x)
			odd[random.IntN(n)] = value
			if !yield(odd) {
				return
			}
		}
	}
}

func narrowed(x []float64) []float32 {
	out := make([]float32, len(x))
	for i, value := range x {
		out[i] = float32(value)
	}
	return out
}

func same[T Float](a, b T) bool {
	return math.Float64bits(float64(a)) == math.Float64bits(float64(b)) || a != a && b != b
}

func checkTwins[T Float](t *testing.T, x []T) {
	t.Helper()
	sum, squares := sumsLanes(x, 0.3)
	if wantSum, wantSquares := sumsGo(x, 0.3); !same(sum, wantSum) || !same(squares, wantSquares) {
		t.Errorf("sums of %v: %v and %v, want %v and %v", x, sum, squares, wantSum, wantSquares)
	}
	got, want := make([]float32, len(x)), make([]float32, len(x))
	scaleLanes(got, x, 0.3, 1.7)
	scaleGo(want, x, 0.3, 1.7)
	if !slices.EqualFunc(got, want, same) {
		t.Errorf("scaling %v: %v, want %v", x, got, want)
	}
}

func TestToFloat64(t *testing.T) {
	for x := range samples {
		src, dst := narrowed(x), make([]float64, len(x))
		if ToFloat64(dst, src); !slices.EqualFunc(dst, src, func(a float64, b float32) bool { return same(a, float64(b)) }) {
			t.Errorf("%v becomes %v", src, dst)
		}
	}
}

func TestAssemblyHasTheBitsOfGo(t *testing.T) {
	for x := range samples {
		x = x[:len(x)&^(lanes-1)]
		checkTwins(t, x)
		checkTwins(t, narrowed(x))
		y := slices.Clone(x)
		slices.Reverse(y)
		if got, want := dotLanes(x, y), dotGo(x, y); !same(got, want) {
			t.Errorf("dot of %v: %v, want %v", x, got, want)
		}
	}
}

func TestKernelsCoverEveryValue(t *testing.T) {
	near := func(a, b float64) bool { return same(a, b) || math.Abs(a-b) <= 1e-12*math.Abs(b) }
	for x := range samples {
		var wantSum, wantSquares float64
		scaled := make([]float32, len(x))
		Scale(scaled, x, 2, 0.5)
		for i, value := range x {
			wantSum += value + 1000
			wantSquares += value * value
			if want := float32((value - 2) / 2); !same(scaled[i], want) {
				t.Errorf("scaled %v to %v, want %v", value, scaled[i], want)
			}
		}
		sum, _ := Sums(x, -1000)
		_, squares := Sums(x, 0)
		if dot := Dot(x, x); !near(sum, wantSum) || !near(squares, wantSquares) || !near(dot, wantSquares) {
			t.Errorf("%v: sum %v, squares %v, dot %v; want %v, %v", x, sum, squares, dot, wantSum, wantSquares)
		}
		want := slices.ContainsFunc(x, math.IsNaN)
		if HasNaN(narrowed(x)) != want || hasNaNGo(narrowed(x)) != want {
			t.Errorf("HasNaN(%v) is not %v", x, want)
		}
	}
}

func BenchmarkNormalize(b *testing.B) {
	x, out := make([]float32, 1000), make([]float32, 1000)
	b.Run("fastest", func(b *testing.B) {
		for b.Loop() {
			sum, squares := Sums(x, 1)
			Scale(out, x, sum, squares)
			HasNaN(out)
		}
	})
	b.Run("go", func(b *testing.B) {
		for b.Loop() {
			sum, squares := sumsGo(x, 1)
			scaleGo(out, x, sum, squares)
			hasNaNGo(out)
		}
	})
}

func TestGatherCopiesEachRunAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	src := make([]float32, 1000)
	for i := range src {
		src[i] = float32(i + 1)
	}
	var gather Gather
	for runs := range 40 {
		got, want, at := make([]float32, 200*runs), make([]float32, 200*runs), 0
		for range runs {
			run := src[random.IntN(800):][:random.IntN(190)]
			at += random.IntN(3)
			gather.Add(got[at:], run)
			at += copy(want[at:], run)
		}
		gather.Flush()
		if Fence(); !slices.Equal(got, want) || gather.Len() != 0 {
			t.Fatalf("%d runs gave %v, and not %v", runs, got, want)
		}
	}
}

func TestStreamCopiesAtAnyAlignment(t *testing.T) {
	for x := range samples {
		for shift := range 17 {
			src, dst := narrowed(x), make([]float32, shift+len(x)+1)
			got := Stream(dst[shift:][:len(x)], src)
			if want := slices.Concat(make([]float32, shift), src, []float32{0}); !slices.EqualFunc(dst, want, same) || got != hasNaNGo(src) {
				t.Fatalf("at %d, %v became %v, with NaN: %t", shift, src, dst, got)
			}
			sent := make([]float32, len(dst))
			Send(sent[shift:], src)
			if Fence(); !slices.EqualFunc(sent, dst, same) {
				t.Fatalf("at %d, %v was sent as %v", shift, src, sent)
			}
			mask := make([]bool, 5*shift+3*len(x)+1)
			StreamMask(mask[5*shift:][:3*len(x)], slices.Repeat([]bool{true, true, false}, len(x)))
			if want := slices.Concat(make([]bool, 5*shift), slices.Repeat([]bool{true, true, false}, len(x)), []bool{false}); !slices.Equal(mask, want) {
				t.Fatalf("at %d, a mask of %d became %v", 5*shift, 3*len(x), mask)
			}
		}
	}
}
