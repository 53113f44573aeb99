package trace

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

var nan = math.NaN()

func signalOf(values *tensor.Tensor, axis *timef.Axis) *timef.Signal {
	spec := &timef.Spec{DType: timef.DType(values.DType().String()), Shape: values.Shape()[1:]}
	return &timef.Signal{Spec: spec, Axis: axis, Values: timef.ValuesOf(values)}
}

func reduce(t *testing.T, r *Reducer, from, to int64, width int) []Trace {
	t.Helper()
	traces, err := r.Reduce(t.Context(), from, to, width)
	require.NoError(t, err)
	return traces
}

// randomSignal also returns the place of each step, and each lane's values with NaN for what is missing.
func randomSignal(random *rand.Rand) (signal *timef.Signal, places []int64, lanes [][]float64) {
	n, elements := 1+random.IntN([]int{50, 5000, 30_000, 150_000}[random.IntN(4)]), []int{1, 1, 3}[random.IntN(3)]
	data, valid := make([]float64, n*elements), slices.Repeat([]bool{true}, n)
	for i := range data {
		if data[i] = float64(random.IntN(2001) - 1000); random.IntN(3000) == 0 {
			data[i] = []float64{nan, math.Inf(1), math.Inf(-1), 1e9, -1e9}[random.IntN(5)]
		}
	}
	holes := random.IntN(4)
	for range holes {
		start := random.IntN(n)
		clear(valid[start:min(start+1+random.IntN(1+n/8), n)])
	}
	values := tensor.New(data, []int{n, elements}[:min(elements, 2)]...)
	if holes > 0 {
		values = values.WithValidity(valid)
	}
	values, _ = values.Cast([]tensor.DType{tensor.Float32, tensor.Float64}[random.IntN(2)])
	axis := []*timef.Axis{timef.OrdinalAxis(), {Kind: timef.AxisRegular, Period: timef.Period{Num: 25_000, Den: 9}, Offset: 700}, nil}[random.IntN(3)]
	places, lanes = make([]int64, n), make([][]float64, elements)
	for i := range places {
		switch {
		case axis == nil && i > 0:
			if places[i] = places[i-1] + 1000; random.IntN(500) == 0 {
				places[i] += random.Int64N(4000 * int64(n))
			}
		case axis != nil && axis.Kind == timef.AxisRegular:
			places[i] = axis.TimeOf(int64(i))
		default:
			places[i] = int64(i)
		}
		for lane := range lanes {
			value := data[i*elements+lane]
			if !valid[i] || math.IsInf(value, 0) {
				value = nan
			}
			lanes[lane] = append(lanes[lane], value)
		}
	}
	if axis == nil {
		axis = timef.IrregularAxis(places)
	}
	return signalOf(values, axis), places, lanes
}

// Whatever steps a column starts and ends at, it must hold what a plain pass over them gives.
func TestColumnsAgreeWithPlainReduction(t *testing.T) {
	seeds := uint64(testenv.Sized(100, 20_000))
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 1))
		signal, places, lanes := randomSignal(random)
		r, last := New(signal, Options{MaxBlocks: []int64{0, 40}[random.IntN(2)]}), places[len(places)-1]
		for range 4 {
			from := random.Int64N(last+1) / int64(1+random.IntN(20))
			to, width := from+1+random.Int64N(last+1), 1+random.IntN([]int{3, 20, 300}[random.IntN(3)])
			for lane, trace := range reduce(t, r, from, to, width) {
				if err := compareWithPlain(&trace, places, lanes[lane], from, to, width); err != "" {
					t.Fatalf("seed %d, %d columns of [%d, %d), lane %d: %s", seed, width, from, to, lane, err)
				}
			}
		}
	}
}

func compareWithPlain(trace *Trace, places []int64, values []float64, from, to int64, width int) string {
	stepAt := func(place int64) int { step, _ := slices.BinarySearch(places, place); return step }
	column, end := (to-from-1)/int64(width)+1, min(stepAt(to)+1, len(places))
	switch {
	case len(trace.X) > 2*(width+4) || !slices.IsSorted(trace.X):
		return "there are too many columns, or they are out of order"
	case trace.X[0] != places[max(stepAt(from)-1, 0)]:
		return "the first column does not start a step before the view"
	}
	for i, x := range trace.X {
		start, next, isLast := stepAt(x), end, i == len(trace.X)-1
		if !isLast {
			next = stepAt(trace.X[i+1])
		}
		low, high, missing := math.Inf(1), math.Inf(-1), false
		for _, value := range values[start:max(start, next)] {
			if missing = missing || math.IsNaN(value); !math.IsNaN(value) {
				low, high = min(low, value), max(high, value)
			}
		}
		switch {
		case isLast: // Its block may reach past the view, so it may hold more.
			if low <= high && (math.IsNaN(trace.Min[i]) || trace.Min[i] > low || trace.Max[i] < high) {
				return "the last column lacks values"
			}
		case start < next && places[next-1]-x > 2*column:
			return "a value is more than a column from its place"
		case low > high && (!math.IsNaN(trace.Min[i]) || trace.Missing[i] != 1):
			return "a column without values is drawn"
		case low <= high && (trace.Min[i] != low || trace.Max[i] != high):
			return cmp.Diff([]float64{low, high}, []float64{trace.Min[i], trace.Max[i]})
		case low <= high && (trace.Missing[i] == 1 || missing && trace.Missing[i] == 0):
			return "a column's missing steps are marked wrongly"
		}
	}
	return ""
}

func TestSmallSignals(t *testing.T) {
	stamps, counts := []int64{0, 10, 20, 30, 100, 110}, tensor.New([]int16{1, 2, 3, 4, 5, 6})
	months := timef.IrregularAxis(stamps)
	months.CalendarStep = "1mo"
	nulls := tensor.New([]float32{1, 7, 3}).WithValidity([]bool{true, false, true})
	enum := signalOf(tensor.New([]string{"b", "a", "c"}), timef.OrdinalAxis())
	enum.Spec = &timef.Spec{DType: timef.Enum, Categories: []string{"c", "b", "a"}}
	images := make([]uint8, 2*81)
	images[5], images[81+80] = 9, 200
	exact := func(x []int64, values, missing []float64) Trace { return Trace{x, values, values, missing} }
	for name, c := range map[string]struct {
		signal *timef.Signal
		opts   Options
		width  int
		want   Trace
	}{
		"a gap in time": {signalOf(counts, timef.IrregularAxis(stamps)), Options{}, 120,
			exact([]int64{0, 10, 20, 30, 40, 100, 110}, []float64{1, 2, 3, 4, nan, 5, 6}, []float64{0, 0, 0, 0, 1, 0, 0})},
		"a gap within a column": {signalOf(counts, timef.IrregularAxis(stamps)), Options{}, 1,
			Trace{[]int64{0}, []float64{1}, []float64{6}, []float64{0.5}}},
		"a calendar has no gaps": {signalOf(counts, months), Options{}, 120, exact(stamps, []float64{1, 2, 3, 4, 5, 6}, make([]float64, 6))},
		"a null":                 {signalOf(nulls, timef.OrdinalAxis()), Options{}, 120, exact([]int64{0, 1, 2}, []float64{1, nan, 3}, []float64{0, 1, 0})},
		"a null that is kept": {signalOf(nulls, timef.OrdinalAxis()), Options{KeepNull: true}, 120,
			exact([]int64{0, 1, 2}, []float64{1, 7, 3}, []float64{0, 1, 0})},
		"an enum": {enum, Options{}, 120, exact([]int64{0, 1, 2}, []float64{1, 2, 0}, []float64{0, 0, 0})},
		"images": {signalOf(tensor.New(images, 2, 9, 9), timef.OrdinalAxis()), Options{}, 120,
			Trace{[]int64{0, 1}, []float64{0, 0}, []float64{9, 200}, []float64{0, 0}}},
	} {
		if diff := cmp.Diff([]Trace{c.want}, reduce(t, New(c.signal, c.opts), 0, 120, c.width), cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// countedValues counts the steps that are read, and fails from some on.
type countedValues struct {
	timef.Values
	read, failsFrom int64
}

var errUnreadable = errors.New("unreadable")

func (v *countedValues) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	if v.read += end - start; end > v.failsFrom {
		return nil, errUnreadable
	}
	return v.Values.Read(ctx, start, end)
}

func TestAZoomReadsLittleOnceOpened(t *testing.T) {
	const n, width, spike = 1 << 21, 1000, 1_234_567
	data := make([]float32, n)
	data[spike] = 1
	signal := signalOf(tensor.New(data), timef.OrdinalAxis())
	values := &countedValues{Values: signal.Values, failsFrom: n / 2}
	signal.Values = values
	r := New(signal, Options{})
	_, err := r.Reduce(t.Context(), 0, n, width)
	require.ErrorIs(t, err, errUnreadable)
	values.read, values.failsFrom = 0, n
	if reduce(t, r, 0, n, width); values.read != n/2 {
		t.Errorf("after half was summarised, opening read %d of %d steps", values.read, n)
	}
	for length := int64(n); length > 1; length = length * 2 / 3 {
		values.read = 0
		trace := reduce(t, r, spike-length/2, spike+length/2, width)[0]
		if slices.Max(trace.Max) != 1 || values.read > minBlockSteps*width+2 {
			t.Errorf("a view of %d steps read %d, and its greatest value is %v", length, values.read, slices.Max(trace.Max))
		}
	}
}
