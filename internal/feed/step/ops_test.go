package step

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/feed/filter"
	"github.com/timeloom/timeloom/internal/feed/resample"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/timef"
)

// opCase is an Op and the length of its output.
type opCase struct {
	name  string
	op    signal.Op
	steps int64
}

// everyOp returns each kind of Op that looks beyond one step, for an input of n steps.
func everyOp(t *testing.T, random *rand.Rand, n int64) (cases []opCase) {
	for _, spec := range []filter.Spec{
		{Low: 2, High: 30}, {Notch: []float64{25}}, {High: 20, Butter: true}, {Low: 1, High: 30, Butter: true, Causal: true},
	} {
		designed, err := filter.Design(spec, 100)
		require.NoError(t, err)
		cases = append(cases, opCase{fmt.Sprintf("filter %+v", spec), &filterOp{Filter: designed, isCausal: spec.Causal}, n})
	}

	for _, factors := range [][2]int64{{1, 5}, {3, 2}, {25, 64}} {
		poly, err := resample.NewPoly(factors[0], factors[1])
		require.NoError(t, err)
		cases = append(cases, opCase{fmt.Sprint("poly ", factors), poly, poly.Len(n)})
	}

	stamps := make([]int64, n)
	for i := range stamps[1:] {
		stamps[i+1] = stamps[i] + 1 + random.Int64N(9)
	}
	ratio, stamped := resample.Ratio{Up: 2, Down: 7, Phase: 3}, resample.Stamped{Stamps: stamps, Num: 20, Den: 3}
	for _, reduce := range []func([]float64) float64{resample.Mean, resample.Sum, resample.Min, resample.Max} {
		cases = append(cases,
			opCase{"bins by ratio", resample.Bins{First: ratio.First, Reduce: reduce}, ratio.Len(n)},
			opCase{"bins by stamp", resample.Bins{First: stamped.First, Reduce: reduce}, stamped.Len(n)})
	}

	in := source.Timeline{Kind: timef.AxisIrregular, Steps: n, Stamps: stamps}
	out := source.Timeline{Kind: timef.AxisRegular, Steps: stamps[n-1]/7 + 1, Period: timef.Period{Num: 7, Den: 1}}
	for _, maxAge := range []int64{0, 12} {
		cases = append(cases, opCase{fmt.Sprint("hold for ", maxAge), &resample.Hold{In: in, Out: out, MaxAge: maxAge}, out.Steps})
	}
	return cases
}

// outputs gives an Op only the inputs that it needs, as a reader does, and returns the bits of its result.
func outputs(t *testing.T, op signal.Op, x []float64, out source.Range) []uint64 {
	n := int64(len(x))
	needed := op.Needs(out, n)
	src := slices.Clone(x[needed.From:needed.To])
	if carrying, ok := op.(signal.Carrying); ok && carrying.Carries() {
		for i := needed.From - 1; i >= 0 && len(src) > 0 && math.IsNaN(src[0]); i-- {
			src[0] = x[i]
		}
	}
	given, dst := bitsOf(src), make([]float64, out.Len())
	op.Apply([][]float64{dst}, out.From, [][]float64{src}, needed.From, n)
	require.True(t, slices.Equal(given, bitsOf(src)), "%T changed its input", op)
	return bitsOf(dst)
}

func bitsOf(values []float64) []uint64 {
	bits := make([]uint64, len(values))
	for i, value := range values {
		if math.IsNaN(value) {
			value = math.NaN()
		}
		bits[i] = math.Float64bits(value)
	}
	return bits
}

func TestEveryOpGivesSlicesOfTheWholeAndLooksNoFurtherThanItSays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int64{1, 2, 37, 900, 40_000} {
		x := make([]float64, n)
		for i := range x {
			isInGap := i > 0 && math.IsNaN(x[i-1]) && random.IntN(4) > 0
			if x[i] = 3 + random.NormFloat64(); isInGap || random.IntN(100) == 0 {
				x[i] = math.NaN()
			}
		}
		for _, c := range everyOp(t, random, n) {
			whole := outputs(t, c.op, x, source.Range{To: c.steps})
			for range 40 {
				from := random.Int64N(c.steps)
				out := source.Range{From: from, To: from + 1 + random.Int64N(min(c.steps-from, 1<<random.IntN(14)))}
				for _, end := range []int64{n, max(c.op.Needs(out, n).To, 1)} {
					if !slices.Equal(outputs(t, c.op, x[:end], out), whole[out.From:out.To]) {
						t.Fatalf("%s: %+v differs from the whole, with %d of %d inputs", c.name, out, end, n)
					}
				}
			}
		}
	}
}
