package values

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var allDTypes = []timef.DType{
	timef.Float32, timef.Float64, timef.Int8, timef.Int16, timef.Int32, timef.Uint8, timef.Uint16, timef.Uint32,
	timef.Bool, timef.String, timef.Enum,
}

// signal is values with their spec and, once they are stored, their place.
type signal struct {
	spec   *timef.Spec
	values *tensor.Tensor
	placed []Placed
	chunks []Chunk
}

// dataset is a directory of value files, with all that a release would know about them.
type dataset struct {
	path    string
	backend timef.Backend
	files   []store.Entry
	signals []*signal
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStage(t testing.TB) (*store.Stage, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "release")
	stage, err := store.NewStage(path, nil)
	check(t, err)
	t.Cleanup(stage.Abort)
	return stage, path
}

// write stores signals, perRecord to a record.
func write(t testing.TB, signals []*signal, perRecord int, opts WriterOptions) *dataset {
	t.Helper()
	stage, path := newStage(t)
	w, err := NewWriter(stage, &opts)
	check(t, err)
	ds := &dataset{path: path, backend: opts.Backend}
	nullable := make(map[string]bool)
	for i, s := range signals {
		stored, err := w.Append(t.Context(), Series{Spec: s.spec, Key: fmt.Sprintf("%06d", i), Name: "signal", Values: timef.ValuesOf(s.values)})
		check(t, err)
		if stored.NullCount != int64(s.values.NullCount()) {
			t.Fatalf("signal %d has %d nulls, and the writer counted %d", i, s.values.NullCount(), stored.NullCount)
		}
		if (i+1)%perRecord == 0 {
			w.EndRecord()
		}
		nullable[s.spec.Type] = s.spec.Missing != nil
		ds.signals = append(ds.signals, &signal{spec: s.spec, values: s.values, placed: stored.Chunks})
	}
	result, err := w.Finish(func(specType string) bool { return nullable[specType] })
	check(t, err)
	check(t, stage.Commit())
	ds.files = result.Files
	return ds
}

func (ds *dataset) dir(t testing.TB) store.Dir {
	t.Helper()
	dir, err := store.OpenDir(t.Context(), ds.path)
	check(t, err)
	return dir
}

func (ds *dataset) open(t testing.TB, opts *ReaderOptions) *Reader {
	t.Helper()
	r := ds.openIn(ds.dir(t), opts)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

// openIn returns a reader, and sets the chunks of every signal.
func (ds *dataset) openIn(dir store.Dir, opts *ReaderOptions) *Reader {
	files := make(map[string]store.Entry)
	for _, entry := range ds.files {
		files[entry.Path] = entry
	}
	var locations []Location
	for _, s := range ds.signals {
		s.chunks = nil
		var start int64
		for _, p := range s.placed {
			file := slices.IndexFunc(locations, func(l Location) bool { return l.Path == p.Path })
			if file < 0 {
				file, locations = len(locations), append(locations, Location{Dir: dir, Path: p.Path, Backend: ds.backend, Files: files})
			}
			s.chunks = append(s.chunks, Chunk{Start: start, Len: p.Len, Major: p.Major, File: int32(file), Minor: int32(p.Minor)})
			start += p.Len
		}
	}
	return NewReader(locations, opts)
}

func (ds *dataset) size() (size int64) {
	for _, entry := range ds.files {
		size += entry.Size
	}
	return size
}

func (s *signal) readAll(ctx context.Context, r *Reader) (*tensor.Tensor, error) {
	return r.Read(ctx, s.spec, s.chunks, 0, int64(s.values.Len()))
}

// checkRange compares steps [start, end) with what was written, as a tensor and as floats.
func (s *signal) checkRange(t testing.TB, r *Reader, start, end int) {
	t.Helper()
	want := s.values.Slice(start, end)
	got, err := r.Read(t.Context(), s.spec, s.chunks, int64(start), int64(end))
	if err != nil || !got.Equal(want) {
		t.Errorf("%s, steps %d to %d: the values differ (%v)", s.spec.Type, start, end, err)
		return
	}
	if want.DType() == tensor.String {
		return
	}
	d := r.Decoder()
	defer d.Release()
	singles, streamed, doubles := make([]float32, want.Size()), make([]float32, want.Size()), make([]float64, want.Size())
	isFreeOfNaN, err := d.Stream(t.Context(), s.spec, s.chunks, int64(start), streamed)
	err = errors.Join(err, d.Float32(t.Context(), s.spec, s.chunks, int64(start), singles), d.Float64(t.Context(), s.spec, s.chunks, int64(start), doubles))
	if err != nil {
		t.Errorf("%s, steps %d to %d as floats: %v", s.spec.Type, start, end, err)
	}
	for _, floats := range []*tensor.Tensor{tensor.New(singles), tensor.New(streamed), tensor.New(doubles)} {
		if cast, _ := want.Cast(floats.DType()); !floats.Reshape(want.Shape()...).WithValidity(want.Validity()).Equal(cast) {
			t.Errorf("%s, steps %d to %d: the %s differ", s.spec.Type, start, end, floats)
		}
	}
	for i := range singles {
		isNaN := math.IsNaN(float64(singles[i])) && math.IsNaN(float64(streamed[i])) && math.IsNaN(doubles[i])
		if want.IsNull(i/stepWidth(s.spec)) && !isNaN || isNaN && isFreeOfNaN {
			t.Errorf("%s, step %d: NaN is %t, and all are said to be free of it: %t", s.spec.Type, start+i, isNaN, isFreeOfNaN)
			break
		}
	}
}

func (ds *dataset) checkAll(t testing.TB, r *Reader) {
	t.Helper()
	for _, s := range ds.signals {
		s.checkRange(t, r, 0, s.values.Len())
	}
}

var categories = []string{"wake", "light", "deep", "rêve"}

func specOf(dtype timef.DType, nullable bool, shape ...int) *timef.Spec {
	spec := &timef.Spec{Type: fmt.Sprintf("%s/%t %v", dtype, nullable, shape), DType: dtype, Shape: shape}
	if nullable {
		spec.Missing = &timef.Missing{}
	}
	if dtype == timef.Enum {
		spec.Categories = categories
	}
	return spec
}

// randomSignal draws runs of values from few or many bit patterns, and runs of nulls.
func randomSignal(rng *rand.Rand, spec *timef.Spec, steps int) *signal {
	values := tensor.Zeros(spec.DType.Tensor(), slices.Concat([]int{steps}, spec.Shape)...)
	vector := block.VectorOf(values)
	patterns := []uint64{1, 2, 200, 3000, 1 << 63}[rng.IntN(5)]
	runLength := []int{1, 1, 30}[rng.IntN(3)]
	var bits uint64
	for i := range values.Size() {
		if rng.IntN(runLength) == 0 {
			bits = rng.Uint64N(patterns) * 0x9E3779B97F4A7C15
		}
		switch element := vector.Slice(i, i+1); spec.DType {
		case timef.Enum:
			element.Strings[0] = categories[bits>>62]
		case timef.String:
			element.Strings[0] = fmt.Sprintf("é%016x", bits)[:2+bits>>60]
		case timef.Bool:
			element.Bytes[0] = byte(bits >> 63)
		default:
			copy(element.Bytes, block.View[byte]([]uint64{bits ^ bits>>32}))
		}
	}
	if share := []float64{0, 0.02, 0.5, 1}[rng.IntN(4)]; spec.Missing != nil {
		valid := make([]bool, steps)
		for i := range valid {
			if i == 0 || rng.IntN(runLength) == 0 {
				valid[i] = rng.Float64() >= share
			} else {
				valid[i] = valid[i-1]
			}
		}
		values = values.WithValidity(valid)
	}
	return &signal{spec: spec, values: values}
}

// everyDType returns two signals of each dtype, with and without nulls. Zarr also gets tensors.
func everyDType(rng *rand.Rand, backend timef.Backend, maxSteps int) []*signal {
	var specs []*timef.Spec
	for _, dtype := range allDTypes {
		specs = append(specs, specOf(dtype, false), specOf(dtype, true))
	}
	if backend == timef.BackendZarr {
		specs = append(specs, specOf(timef.Float32, true, 3), specOf(timef.Uint8, false, 2, 1, 3), specOf(timef.Bool, true, 2))
	}
	var signals []*signal
	for _, spec := range slices.Concat(specs, specs) {
		signals = append(signals, randomSignal(rng, spec, 1+rng.IntN(maxSteps)))
	}
	return signals
}

// quantised returns leads that compress about as an ECG does: a noisy walk in steps of a thousandth.
func quantised(rng *rand.Rand, count, steps int) []*signal {
	spec := &timef.Spec{Type: "ecg", DType: timef.Float32}
	signals := make([]*signal, count)
	for i := range signals {
		values := make([]float32, steps)
		level := 0.0
		for step := range values {
			level = 0.98*level + 25*rng.NormFloat64()
			values[step] = float32(math.Round(level) / 1000)
		}
		signals[i] = &signal{spec: spec, values: tensor.New(values)}
	}
	return signals
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

var backends = []timef.Backend{timef.BackendParquet, timef.BackendZarr}
