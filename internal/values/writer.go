package values

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Series is a signal to be stored.
type Series struct {
	// Spec gives the type, dtype and shape. An enum without categories takes any label.
	Spec      *timef.Spec
	Key, Name string
	Values    timef.Values
}

// Placed locates a stored chunk, as a row of the control tables does. Minor is -1 in Zarr.
type Placed struct {
	Path              string
	Major, Minor, Len int64
}

// Stored says where a series went, and what it held.
type Stored struct {
	Chunks    []Placed
	NullCount int64
	// Labels are the distinct labels of an enum, in order of first appearance.
	Labels []string
}

// Result is what the manifest needs to know.
type Result struct {
	Files []store.Entry
	// Encodings names the encoding of each spec's first row group. It is empty for Zarr.
	Encodings map[string]string
	// Categories has each enum's declared categories, or else its labels in order of first appearance.
	// The spec must list them in this order, because Zarr stores positions in it.
	Categories map[string][]string
}

// Writer streams signals into Parquet shards or Zarr arrays within a fixed budget of memory.
// It is for one goroutine at a time, and needs a call of Finish or Abort.
type Writer struct {
	backend backend
	specs   map[string]*specState
}

// specState is what is known of a spec type so far.
type specState struct {
	*timef.Spec
	width      int
	hasNulls   bool
	categories []string
	positions  map[string]int32 // in categories
}

// piece is some consecutive steps of a series, checked against its spec.
type piece struct {
	*Series
	spec   *specState
	values block.Vector
	valid  []bool // per step, or nil
	steps  int
}

type backend interface {
	// pieceSteps returns how many steps of a series add wants at a time.
	pieceSteps(spec *specState, total int64) int64
	// add copies a piece, and extends the chunks of its series.
	add(chunks []Placed, p piece) ([]Placed, error)
	endRecord()
	finish(nullable func(specType string) bool) (Result, error)
	abort()
}

// NewWriter returns a writer that adds files to stage.
func NewWriter(stage *store.Stage, opts *WriterOptions) (*Writer, error) {
	s, err := opts.settle()
	if err != nil {
		return nil, err
	}
	w := &Writer{specs: make(map[string]*specState)}
	if s.Backend == timef.BackendZarr {
		w.backend = newArrayWriter(stage, s)
	} else {
		w.backend = newShardWriter(stage, s)
	}
	return w, nil
}

// Append reads a series in pieces and returns where it will lie. It is encoded and written in the background, and a
// failure of that is reported by a later call. After an error of the series itself, the writer remains usable.
func (w *Writer) Append(ctx context.Context, series Series) (stored Stored, err error) {
	spec, err := w.state(series.Spec)
	if err != nil {
		return Stored{}, err
	}
	var seen map[string]bool
	if spec.DType == timef.Enum {
		seen = make(map[string]bool)
	}
	total := series.Values.Len()
	for start, size := int64(0), w.backend.pieceSteps(spec, total); start < total; start += size {
		p, err := readPiece(ctx, &series, spec, start, min(total, start+size))
		if err == nil && seen != nil {
			stored.Labels, err = spec.noteLabels(stored.Labels, seen, p)
		}
		if err != nil {
			return Stored{}, err
		}
		if stored.Chunks, err = w.backend.add(stored.Chunks, p); err != nil {
			return Stored{}, err
		}
		stored.NullCount += int64(block.CountNulls(p.valid))
	}
	spec.hasNulls = spec.hasNulls || stored.NullCount > 0
	return stored, nil
}

func (w *Writer) state(spec *timef.Spec) (*specState, error) {
	state, ok := w.specs[spec.Type]
	if ok && (state.DType != spec.DType || !slices.Equal(state.Shape, spec.Shape)) {
		return nil, timef.Errorf(timef.ErrInvalid, "spec %q has steps of %s%v in one signal and %s%v in another",
			spec.Type, state.DType, state.Shape, spec.DType, spec.Shape)
	}
	if ok {
		return state, nil
	}
	if spec.DType.Tensor() == 0 || stepWidth(spec) == 0 {
		return nil, timef.Errorf(timef.ErrInvalid, "spec %q has steps of %s%v, which cannot be stored", spec.Type, spec.DType, spec.Shape)
	}
	own := *spec
	state = &specState{Spec: &own, width: stepWidth(spec), categories: slices.Clone(spec.Categories), positions: make(map[string]int32)}
	for i, category := range state.categories {
		state.positions[category] = int32(i)
	}
	w.specs[spec.Type] = state
	return state, nil
}

func readPiece(ctx context.Context, series *Series, spec *specState, start, end int64) (piece, error) {
	if err := ctx.Err(); err != nil {
		return piece{}, err
	}
	t, err := series.Values.Read(ctx, start, end)
	if err != nil {
		return piece{}, err
	}
	shape := t.Shape()
	if t.DType() != spec.DType.Tensor() || len(shape) == 0 || int64(shape[0]) != end-start || !slices.Equal(shape[1:], spec.Shape) {
		return piece{}, timef.Errorf(timef.ErrInvalid, "signal %q gave %s for %d steps of %s%v", series.Name, t, end-start, spec.DType, spec.Shape)
	}
	p := piece{Series: series, spec: spec, values: block.VectorOf(t), steps: shape[0]}
	if t.NullCount() > 0 {
		p.valid = t.Validity()
	}
	if t.DType() == tensor.String {
		if err := checkText(p.values.Strings, p.valid, spec.width); err != nil {
			return piece{}, fmt.Errorf("signal %q: %w", series.Name, err)
		}
	}
	return p, nil
}

// noteLabels appends the labels of a piece that its series has not shown before.
func (s *specState) noteLabels(labels []string, seen map[string]bool, p piece) ([]string, error) {
	for i, label := range p.values.Strings {
		if seen[label] || p.valid != nil && !p.valid[i/s.width] {
			continue
		}
		if _, known := s.positions[label]; !known {
			if len(s.Categories) > 0 || label == "" {
				return nil, timef.Errorf(timef.ErrInvalid, "signal %q has the label %q, which is not a category of %q", p.Name, label, s.Type)
			}
			s.positions[label] = int32(len(s.categories))
			s.categories = append(s.categories, label)
		}
		seen[label] = true
		labels = append(labels, label)
	}
	return labels, nil
}

// EndRecord says that the series since the last call will be read together. Pages end at such places where they can.
func (w *Writer) EndRecord() { w.backend.endRecord() }

// Finish writes what is left. It asks nullable about each spec type, since a producer may know that only now.
func (w *Writer) Finish(nullable func(specType string) bool) (Result, error) {
	categories := make(map[string][]string)
	for specType, spec := range w.specs {
		if spec.hasNulls && !nullable(specType) {
			w.Abort()
			return Result{}, timef.Errorf(timef.ErrInvalid, "a signal of spec %q has nulls, which the spec does not allow", specType)
		}
		if spec.DType == timef.Enum {
			categories[specType] = spec.categories
		}
	}
	result, err := w.backend.finish(nullable)
	result.Categories = categories
	return result, err
}

// Abort stops the work in the background. The files are left to the stage. After Finish it does nothing.
func (w *Writer) Abort() { w.backend.abort() }
