package values

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func appendValues(t *testing.T, w *Writer, spec *timef.Spec, values *tensor.Tensor) (Stored, error) {
	return w.Append(t.Context(), Series{Spec: spec, Name: "lead", Values: timef.ValuesOf(values)})
}

func TestSeriesThatAreRefused(t *testing.T) {
	stage, _ := newStage(t)
	w, err := NewWriter(stage, nil)
	check(t, err)
	floats := specOf(timef.Float32, false)
	for want, s := range map[string]signal{
		"gave float64[1] for 1 steps of float32": {spec: floats, values: tensor.New([]float64{1})},
		"gave float32[1 2]":                      {spec: floats, values: tensor.Zeros(tensor.Float32, 1, 2)},
		"use --values zarr":                      {spec: specOf(timef.Uint8, false, 2), values: tensor.Zeros(tensor.Uint8, 1, 2)},
		"not UTF-8":                              {spec: specOf(timef.String, false), values: tensor.New([]string{"\xff"})},
		`the label "other"`:                      {spec: specOf(timef.Enum, false), values: tensor.New([]string{"other"})},
		"cannot be stored":                       {spec: specOf("int64", false), values: tensor.New([]int64{1})},
	} {
		if _, err := appendValues(t, w, s.spec, s.values); !errors.Is(err, timef.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := appendValues(t, w, &timef.Spec{Type: floats.Type, DType: timef.Int8}, tensor.New([]int8{1})); !errors.Is(err, timef.ErrInvalid) {
		t.Errorf("a second dtype under one spec type gave %v", err)
	}
	_, err = appendValues(t, w, floats, tensor.New([]float32{1}).WithValidity([]bool{false}))
	check(t, err)
	if _, err := w.Finish(func(string) bool { return false }); !errors.Is(err, timef.ErrInvalid) {
		t.Errorf("nulls under a spec without them gave %v", err)
	}
	for _, opts := range []WriterOptions{{Backend: "hdf5"}, {Compression: "rar"}} {
		if _, err := NewWriter(stage, &opts); !errors.Is(err, timef.ErrInvalid) {
			t.Errorf("%+v gave %v", opts, err)
		}
	}
}

func TestCategoriesSettleAtTheEnd(t *testing.T) {
	for _, backend := range backends {
		stage, path := newStage(t)
		w, err := NewWriter(stage, &WriterOptions{Backend: backend})
		check(t, err)
		spec := &timef.Spec{Type: "stage", DType: timef.Enum}
		ds := &dataset{path: path, backend: backend}
		for _, labels := range [][]string{{"z", "b", "z"}, {"a", "b", "a"}} {
			stored, err := appendValues(t, w, spec, tensor.New(labels))
			if err != nil || !slices.Equal(stored.Labels, labels[:2]) {
				t.Fatalf("the labels are %v (%v)", stored.Labels, err)
			}
			ds.signals = append(ds.signals, &signal{spec: spec, values: tensor.New(labels), placed: stored.Chunks})
		}
		result, err := w.Finish(func(string) bool { return false })
		check(t, err)
		check(t, stage.Commit())
		if ds.files, spec.Categories = result.Files, result.Categories["stage"]; !slices.Equal(spec.Categories, []string{"z", "b", "a"}) {
			t.Errorf("the categories are %v", spec.Categories)
		}
		ds.checkAll(t, ds.open(t, nil))
	}
}

func TestManySpecsShareOneBudget(t *testing.T) {
	const groupBytes = 4000
	stage, _ := newStage(t)
	w, err := NewWriter(stage, &WriterOptions{GroupBytes: groupBytes})
	check(t, err)
	shards := w.backend.(*shardWriter)
	for i := range 3 * (maxOpenShards + 20) {
		_, err := appendValues(t, w, &timef.Spec{Type: fmt.Sprint(i % (maxOpenShards + 20)), DType: timef.Int32}, tensor.Zeros(tensor.Int32, 500))
		check(t, err)
		if shards.buffered > bufferedGroups*groupBytes || shards.open > maxOpenShards {
			t.Fatalf("%d bytes wait, and %d files are open", shards.buffered, shards.open)
		}
	}
	_, err = w.Finish(func(string) bool { return false })
	check(t, err)
	check(t, stage.Commit())
}

func TestAFailureInTheBackgroundIsReported(t *testing.T) {
	for backend, dir := range map[timef.Backend]string{timef.BackendParquet: "time_series", timef.BackendZarr: zarrStore} {
		stage, _ := newStage(t)
		check(t, os.WriteFile(stage.Path(dir), nil, 0o600))
		w, err := NewWriter(stage, &WriterOptions{Backend: backend})
		check(t, err)
		_, err = appendValues(t, w, specOf(timef.Int8, false), tensor.Zeros(tensor.Int8, 10))
		check(t, err)
		if _, err := w.Finish(func(string) bool { return false }); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("%s: got %v", backend, err)
		}
	}
}

func TestEncodingsFollowTheData(t *testing.T) {
	rng := seeded(1)
	noise, steps := make([]float32, 100_000), make([]float32, 100_000)
	for i := range noise {
		noise[i], steps[i] = float32(rng.NormFloat64()), float32(i/300)
	}
	for _, c := range []struct {
		values   []float32
		encoding string
		maxBits  float64
	}{{noise, "byte_stream_split", 27.5}, {steps, "dictionary", 0.4}} {
		stage, _ := newStage(t)
		w, err := NewWriter(stage, nil)
		check(t, err)
		_, err = appendValues(t, w, &timef.Spec{Type: "x", DType: timef.Float32}, tensor.New(c.values))
		check(t, err)
		result, err := w.Finish(func(string) bool { return false })
		check(t, err)
		if bits := 8 * float64(result.Files[0].Size) / float64(len(c.values)); result.Encodings["x"] != c.encoding || bits > c.maxBits {
			t.Errorf("got %v at %.2f bits a value, want %s at no more than %v", result.Encodings, bits, c.encoding, c.maxBits)
		}
	}
}
