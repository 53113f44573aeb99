package cell

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestSpreadFindsTheCodesOutsideItsRange(t *testing.T) {
	ordinary := slices.Repeat([]float64{20, 99, 120, math.NaN(), 21}, 9)
	for extra, want := range map[float64]string{50: "20 120 []", math.Inf(1): "20 120 []", -999: "20 120 [-999]", 9999: "20 120 [9999]", 500: "20 500 []"} {
		for at := range len(ordinary) {
			var s Spread
			s.Add(slices.Insert(slices.Clone(ordinary), at, extra))
			if got := fmt.Sprint(s.low, s.high, s.Outliers()); got != want {
				t.Fatalf("%v at %d: got %s, want %s", extra, at, got, want)
			}
		}
	}
}
