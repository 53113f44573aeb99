package augment

import (
	"math"
	"slices"
	"testing"
)

func TestQuantilesAreThoseOfTheNormalDistribution(t *testing.T) {
	for bits := range 1 << 16 {
		want := math.Sqrt2 * math.Erfcinv(float64(bits|1)/(1<<16)) * float64(1-2*(bits&1))
		if got := quantile(uint16(bits)); math.Abs(float64(got)-want) > 0.001 {
			t.Fatalf("%#x gives %v, want %v", bits, got, want)
		}
	}
}

func TestAssemblyEqualsGo(t *testing.T) {
	for _, n := range []int{0, 1, 15, 16, 17, 47, 1250, 1 << 20} {
		got, want := slices.Repeat([]float32{0.7}, n), slices.Repeat([]float32{0.7}, n)
		r := Keyed(int64(n))
		twin := r
		word := twin.Word()
		Noise(got, 0.3, &r)
		if noiseGo(want, 0.3, uint32(word), uint32(word>>32)); !slices.Equal(got, want) {
			t.Errorf("%d steps differ", n)
		}
	}
}

func TestNoiseIsWhite(t *testing.T) {
	const n = 1 << 18
	r, x := Keyed(1), make([]float32, 2*n)
	Noise(x[:n], 1, &r)
	Noise(x[n:], 1, &r)
	for _, lag := range []int{1, 2, 3, 7, 8, 9, 16, 32, 256, n} {
		var values, squares float64
		for i := range n {
			a, b := float64(x[i]), float64(x[i+lag])
			values, squares = values+a*b, squares+(a*a-1)*(b*b-1)/2
		}
		if limit := 4 * math.Sqrt(n); math.Abs(values) > limit || math.Abs(squares) > limit {
			t.Errorf("at lag %d, steps correlate by %.4f and their squares by %.4f", lag, values/n, squares/n)
		}
	}
}

func BenchmarkNoise(b *testing.B) {
	r, x := Keyed(1), make([]float32, 1250)
	for b.Loop() {
		Noise(x, 1, &r)
	}
}
