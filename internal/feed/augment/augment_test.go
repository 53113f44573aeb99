package augment

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestWarpingCrossesAGapInOrder(t *testing.T) {
	gap := float32(math.NaN())
	src := []float32{gap, 1, 2, gap, gap, 5, 6, 7, gap}
	dst := slices.Clone(src)
	Interpolate(dst, src, []float64{0, 0.5, 1.5, 2, 2.5, 3.5, 4, 7.5, 8})
	if got, want := fmt.Sprint(dst), "[NaN 1 1.5 NaN NaN 3.5 4 7 NaN]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
