package filter

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
)

type example struct {
	Spec
	Rate float64
}

func examples() []example {
	bands := []example{
		{Spec{Low: 0.5, High: 40}, 500},
		{Spec{Low: 8, High: 30}, 250},
		{Spec{Low: 0.3, High: 49}, 100},
		{Spec{Low: 1}, 360},
		{Spec{Low: 20}, 128},
		{Spec{High: 40}, 360},
		{Spec{High: 2}, 150},
		{Spec{High: 0.1}, 1},
		{Spec{Notch: []float64{50}}, 250},
		{Spec{Notch: []float64{120, 60}}, 360},
	}
	var all []example
	for i, e := range bands {
		all = append(all, e)
		e.Butter = true
		for j, order := range []int{0, []int{1, 2, 3, 5, 8, 9, 16}[i%7]} {
			e.Order = order
			all = append(all, e)
			if (i+j)%2 == 0 {
				causal := e
				causal.Causal = true
				all = append(all, causal)
			}
		}
	}
	return all
}

func (e example) design(t testing.TB) *Filter {
	t.Helper()
	f, err := Design(e.Spec, e.Rate)
	if err != nil {
		t.Fatal(e, err)
	}
	return f
}

// signal is noise on an offset and a slow wave.
func signal(random *rand.Rand, n int64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = 3 + 2*math.Sin(float64(i)/300) + random.NormFloat64()
	}
	return x
}

func withGaps(random *rand.Rand, x []float64) []float64 {
	for range random.IntN(6) {
		gap := x[random.IntN(len(x)):]
		for i := range min(len(gap), 1<<random.IntN(15)) {
			gap[i] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[i%3]
		}
	}
	return x
}

// part gives Apply only what Needs asks for.
func part(f *Filter, channels [][]float64, from, to, n int64, scratch *Scratch) [][]float64 {
	lo, hi := f.Needs(from, to, n)
	var dst, src [][]float64
	for _, x := range channels {
		dst = append(dst, make([]float64, to-from))
		src = append(src, x[lo:hi:hi])
	}
	f.Apply(dst, from, src, lo, n, scratch)
	return dst
}

func whole(f *Filter, x []float64) []float64 {
	return part(f, [][]float64{x}, 0, int64(len(x)), int64(len(x)), &Scratch{})[0]
}

func sameBits(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
}

const peers = `
import json, sys, mne, numpy as np, scipy.signal as ss
mne.set_log_level("ERROR")
signal = np.fromfile(sys.argv[2])
for case in json.load(open(sys.argv[1])):
    x, rate, low, high, notch = signal[: case["N"]], case["Rate"], case["Low"] or None, case["High"] or None, case["Notch"]
    if not case["Butter"]:
        y = mne.filter.notch_filter(x, rate, notch) if notch else mne.filter.filter_data(x, rate, low, high)
    else:
        bands = [([f - f / 400 - 0.5, f + f / 400 + 0.5], "bandstop") for f in notch or []]
        bands = bands or [([low, high], "bandpass") if low and high else (low, "highpass") if low else (high, "lowpass")]
        sos = np.vstack([ss.butter(case["Order"] or 4, *band, fs=rate, output="sos") for band in bands])
        try:
            y = ss.sosfilt(sos, x) if case["Causal"] else ss.sosfiltfilt(sos, x)
        except ValueError:
            y = ss.sosfiltfilt(sos, x, padlen=len(x) - 1)
    sys.stdout.buffer.write(y.tobytes())
`

func TestEqualsMNEAndSciPy(t *testing.T) {
	type input struct {
		example
		N int64
	}
	var inputs []input
	var longest int64
	for _, e := range examples() {
		long := 2*e.design(t).Block() + 77
		longest = max(longest, long)
		for _, n := range []int64{1, 2, 13, 28, 700, 5000, long} {
			inputs = append(inputs, input{e, n})
		}
	}
	x := signal(rand.New(rand.NewPCG(1, 1)), longest)
	casesFile, signalFile := filepath.Join(t.TempDir(), "cases"), filepath.Join(t.TempDir(), "signal")
	cases, _ := json.Marshal(inputs)
	raw, _ := binary.Append(nil, binary.NativeEndian, x)
	for path, content := range map[string][]byte{casesFile: cases, signalFile: raw} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	answers := bytes.NewReader(testenv.Python(t, "-c", peers, casesFile, signalFile))
	for _, in := range inputs {
		want := make([]float64, in.N)
		if err := binary.Read(answers, binary.NativeEndian, want); err != nil {
			t.Fatal(err)
		}
		tolerance := 1e-12
		if in.Butter {
			tolerance = 2e-6
		}
		for i, got := range whole(in.design(t), x[:in.N]) {
			if !(math.Abs(got-want[i]) <= tolerance) {
				t.Errorf("%+v: step %d is %v, want %v", in, i, got, want[i])
				break
			}
		}
	}
}

func TestARangeEqualsItsSliceOfTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var scratch Scratch
	for _, e := range examples() {
		f := e.design(t)
		for _, n := range []int64{1 + random.Int64N(40), f.Block() + random.Int64N(2*f.Block())} {
			var channels, want [][]float64
			for range 1 + random.IntN(6) {
				x := withGaps(random, signal(random, n))
				channels = append(channels, x)
				want = append(want, whole(f, x))
			}
			untouched := slices.Clone(channels[0])
			for range 5 {
				from := random.Int64N(n)
				to := from + random.Int64N(min(n-from, 1<<random.IntN(18))+1)
				// A signal that ends anywhere after the inputs gives the same outputs.
				_, hi := f.Needs(from, to, n)
				for c, got := range part(f, channels, from, to, min(hi+1, n), &scratch) {
					if !sameBits(got, want[c][from:to]) {
						t.Fatalf("%+v: [%d, %d) of %d steps differs in channel %d", e, from, to, n, c)
					}
				}
			}
			if !sameBits(channels[0], untouched) {
				t.Fatalf("%+v changed its input", e)
			}
		}
	}
}

func TestAssemblyEqualsGo(t *testing.T) {
	if !useAVX {
		t.Skip("this build has no assembly")
	}
	defer func() { useAVX = true }()
	random := rand.New(rand.NewPCG(3, 3))
	for _, e := range examples() {
		for _, n := range []int64{1 + random.Int64N(9), 30 + random.Int64N(9), 9000 + random.Int64N(9)} {
			channels := [][]float64{signal(random, n), withGaps(random, signal(random, n)), make([]float64, n), signal(random, n)}
			channels[2][0] = 1e-190 // decays to nothing
			useAVX = true
			got := part(e.design(t), channels, 0, n, n, &Scratch{})
			useAVX = false
			want := part(e.design(t), channels, 0, n, n, &Scratch{})
			if !slices.EqualFunc(got, want, sameBits) {
				t.Errorf("%+v differs over %d steps", e, n)
			}
		}
	}
}

func TestAGapStaysAndDoesNotRing(t *testing.T) {
	const offset = 1e6
	random := rand.New(rand.NewPCG(4, 4))
	for _, e := range examples() {
		f := e.design(t)
		x := slices.Repeat([]float64{offset}, int(2*f.Block()))
		want := whole(f, x)
		x[0] = math.NaN()
		x[len(x)-1] = math.NaN()
		for i, got := range whole(f, withGaps(random, x)) {
			if finite(x[i]) == math.IsNaN(got) || math.Abs(got-want[i]) > 1e-6 {
				t.Fatalf("%+v: step %d, which held %v, is %v, want %v", e, i, x[i], got, want[i])
			}
		}
		if got := whole(f, []float64{math.NaN(), math.Inf(1)}); !math.IsNaN(got[0]) || !math.IsNaN(got[1]) {
			t.Errorf("%+v made %v of nothing", e, got)
		}
	}
}

func TestCausalIgnoresLaterInputs(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	f := example{Spec{Low: 5, High: 40, Butter: true, Causal: true}, 250}.design(t)
	for range 50 {
		x := withGaps(random, signal(random, 2*f.Block()))
		want := whole(f, x)
		cut := random.IntN(len(x))
		copy(x[cut:], withGaps(random, signal(random, int64(len(x)))))
		if !sameBits(whole(f, x)[:cut], want[:cut]) {
			t.Fatalf("the inputs from %d on changed an earlier output", cut)
		}
	}
}

func TestAFlatLineEndsInZerosAndNotSubnormals(t *testing.T) {
	x := make([]float64, minBlock)
	x[0] = 1
	y := whole(example{Spec{High: 40, Butter: true, Causal: true}, 250}.design(t), x)
	if y[1] == 0 || slices.ContainsFunc(y[minBlock/2:], func(v float64) bool { return v != 0 }) {
		t.Errorf("the response starts with %v and ends with %v", y[:3], y[minBlock-3:])
	}
}

func TestAFlatStretchComesOutExactly(t *testing.T) {
	const level = 3.3
	for _, e := range examples() {
		f := e.design(t)
		reach := int(f.reach)
		x := signal(rand.New(rand.NewPCG(1, 2)), 8*f.reach)
		copy(x[2*reach:], slices.Repeat([]float64{level}, 3*reach))
		n := int64(len(x))
		got, want := whole(f, x), level*f.flatGain
		if slices.ContainsFunc(got[3*reach:4*reach], func(y float64) bool { return y != want }) {
			t.Errorf("%v leaves rounding errors", e)
		}
		if !sameBits(part(f, [][]float64{x}, 3*f.reach-1, 3*f.reach+1, n, &Scratch{})[0], got[3*reach-1:3*reach+1]) {
			t.Errorf("%v: a range at the start of the stretch differs from the whole", e)
		}
	}
}

func TestDesignNamesTheRemedy(t *testing.T) {
	for want, e := range map[string]example{
		"below 50 Hz":           {Spec{Low: 1, High: 50}, 100},
		"lower frequency first": {Spec{Low: 40, High: 1}, 100},
		"give one above 0":      {Spec{Low: -1}, 100},
		"NaN Hz":                {Spec{High: math.NaN()}, 100},
		"give one of":           {Spec{}, 100},
		"method: butter":        {Spec{Low: 1, Causal: true}, 100},
		"from 1 to 32":          {Spec{Low: 1, Butter: true, Order: 33}, 100},
		"fixed rate":            {Spec{Low: 1}, 0},
		"notch at 50.5 Hz":      {Spec{Notch: []float64{50, 50.5}}, 500},
		"notch at 49.9 Hz":      {Spec{Notch: []float64{49.9}}, 100},
		"kernel of more":        {Spec{Low: 1e-300}, 1000},
		"warm-up of more":       {Spec{Low: 1e-300, High: 1, Butter: true}, 1000},
	} {
		if _, err := Design(e.Spec, e.Rate); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", e, err, want)
		}
	}
}

// BenchmarkECG filters a record of 12 leads and 10 seconds.
func BenchmarkECG(b *testing.B) {
	random := rand.New(rand.NewPCG(6, 6))
	var dst, src [][]float64
	for range 12 {
		dst = append(dst, make([]float64, 5000))
		src = append(src, signal(random, 5000))
	}
	for _, butter := range []bool{true, false} {
		b.Run(fmt.Sprint("butter=", butter), func(b *testing.B) {
			f := example{Spec{Low: 0.5, High: 40, Butter: butter}, 500}.design(b)
			var scratch Scratch
			b.ReportAllocs()
			for b.Loop() {
				f.Apply(dst, 0, src, 0, 5000, &scratch)
			}
		})
	}
}
