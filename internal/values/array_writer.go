package values

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/zarr"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	zarrStore        = "time_series.zarr"
	maxChunksPerFile = 1 << 12
	// maxPlacedSteps is where the format splits a signal's locator.
	maxPlacedSteps = 1 << 30
)

// arrayWriter is the Zarr backend. It lays each spec's signals end to end in one array.
type arrayWriter struct {
	settings
	stage    *store.Stage
	pipeline *pipeline[arrayWorker]
	bySpec   map[*specState]*openArray
	arrays   []*openArray
	files    []store.Entry // only the pipeline's writes touch it
}

type arrayWorker struct {
	encoder zarr.Encoder
	stored  []byte
}

type openArray struct {
	spec             *specState
	values, validity arrayFiles
	rows             int64

	// The chunk that is being filled.
	pending     block.Vector
	valid       []bool
	pendingRows int
	chunks      int64 // before it
}

// arrayFiles is one array on disk. Its layout is fixed when its first chunk is submitted, but for ChunksPerFile.
type arrayFiles struct {
	path   string
	layout zarr.Layout

	// Only the pipeline's writes touch these.
	staged *store.StagedFile
	writer *zarr.FileWriter
}

func newArrayWriter(stage *store.Stage, s settings) *arrayWriter {
	return &arrayWriter{settings: s, stage: stage, pipeline: newPipeline[arrayWorker](s.Threads), bySpec: make(map[*specState]*openArray)}
}

// arrayName percent-encodes a spec type.
func arrayName(specType string) string {
	var name strings.Builder
	for _, c := range []byte(specType) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0 {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "%%%02X", c)
		}
	}
	return name.String()
}

func (w *arrayWriter) array(spec *specState) *openArray {
	if a := w.bySpec[spec]; a != nil {
		return a
	}
	layout := zarr.Layout{DType: spec.DType.Tensor(), RowShape: spec.Shape, Method: w.method}
	chunkValues := w.PageValues / 4
	switch spec.DType {
	case timef.Enum:
		layout.DType = tensor.Int32
	case timef.String:
		chunkValues /= 16
	}
	layout.ChunkRows = max(1, chunkValues/spec.width)
	layout.ChunksPerFile = max(1, min(maxChunksPerFile, w.ShardBytes/(layout.ChunkRows*spec.width*elementBytes(layout.DType))))
	a := &openArray{spec: spec, pending: block.Vector{DType: layout.DType}}
	a.values = arrayFiles{path: zarrStore + "/" + arrayName(spec.Type), layout: layout}
	layout.DType, layout.RowShape, layout.FillsTrue = tensor.Bool, nil, true
	a.validity = arrayFiles{path: twinPath(a.values.path, validityGroup), layout: layout}
	w.bySpec[spec], w.arrays = a, append(w.arrays, a)
	return a
}

func (w *arrayWriter) pieceSteps(spec *specState, _ int64) int64 {
	return int64(w.array(spec).values.layout.ChunkRows) * 4
}

func (w *arrayWriter) add(chunks []Placed, p piece) ([]Placed, error) {
	a := w.array(p.spec)
	if len(chunks) == 0 || chunks[len(chunks)-1].Len+int64(p.steps) > maxPlacedSteps {
		chunks = append(chunks, Placed{Path: a.values.path, Major: a.rows, Minor: -1})
	}
	chunks[len(chunks)-1].Len += int64(p.steps)
	a.rows += int64(p.steps)
	for start := 0; start < p.steps; {
		end := min(p.steps, start+a.values.layout.ChunkRows-a.pendingRows)
		var valid []bool
		if p.valid != nil && block.CountNulls(p.valid[start:end]) > 0 {
			valid = p.valid[start:end]
		}
		a.addRows(p.values.Slice(start*p.spec.width, end*p.spec.width), valid, end-start)
		if start = end; a.pendingRows == a.values.layout.ChunkRows {
			w.flush(a)
		}
	}
	return chunks, w.pipeline.err()
}

func (a *openArray) addRows(values block.Vector, valid []bool, rows int) {
	if a.spec.DType == timef.Enum {
		positions := make([]int32, values.Len())
		for i, label := range values.Strings {
			positions[i] = a.spec.positions[label]
		}
		values = block.VectorOf(tensor.New(positions))
	}
	a.pending.Append(values)
	for row, isValid := range valid {
		if !isValid {
			a.pending.Zero((a.pendingRows+row)*a.spec.width, (a.pendingRows+row+1)*a.spec.width)
		}
	}
	a.valid = block.JoinFlags(a.valid, a.pendingRows, valid, rows, true)
	a.pendingRows += rows
}

// flush submits a full chunk. Its validity is stored only if it has a null.
func (w *arrayWriter) flush(a *openArray) {
	w.submitChunk(&a.values, a.chunks, a.pending)
	if len(a.valid) > 0 {
		w.submitChunk(&a.validity, a.chunks, block.VectorOf(tensor.New(a.valid)))
	}
	a.pending, a.valid, a.pendingRows = block.Vector{DType: a.pending.DType}, nil, 0
	if a.chunks++; a.chunks%int64(a.values.layout.ChunksPerFile) == 0 {
		w.endSection(a)
	}
}

func (w *arrayWriter) submitChunk(f *arrayFiles, chunk int64, values block.Vector) {
	layout := f.layout
	perFile := int64(layout.ChunksPerFile)
	w.pipeline.submit(func(worker *arrayWorker) (err error) {
		if worker.stored, err = worker.encoder.Encode(worker.stored, &layout, values); err != nil {
			return timef.Errorf(timef.ErrInvalid, "%s: %w", f.path, err)
		}
		return nil
	}, func(worker *arrayWorker) (err error) {
		if f.staged == nil {
			if f.staged, err = w.stage.Create(f.path + "/" + layout.Key(chunk/perFile)); err != nil {
				return err
			}
			f.writer = zarr.NewFileWriter(f.staged)
		}
		return f.writer.WriteChunk(int(chunk%perFile), worker.stored)
	})
}

func (w *arrayWriter) endSection(a *openArray) {
	chunks := a.values.layout.ChunksPerFile
	for _, f := range []*arrayFiles{&a.values, &a.validity} {
		w.pipeline.submit(nil, func(*arrayWorker) error {
			staged := f.staged
			if f.staged = nil; staged == nil {
				return nil
			}
			if err := f.writer.Close(chunks); err != nil {
				return err
			}
			return w.finishFile(staged)
		})
	}
}

func (w *arrayWriter) finishFile(staged *store.StagedFile) error {
	entry, err := staged.Finish()
	w.files = append(w.files, entry)
	return err
}

func (w *arrayWriter) endRecord() {}

// endArray writes the last chunk. An array that fills no chunk or no file gets smaller ones, and so no padding.
func (w *arrayWriter) endArray(a *openArray) {
	layout := &a.values.layout
	if a.chunks == 0 {
		layout.ChunkRows = max(1, a.pendingRows)
	}
	if chunks := int(a.chunks) + min(1, a.pendingRows); chunks < layout.ChunksPerFile {
		layout.ChunksPerFile = max(1, chunks)
	}
	a.validity.layout.ChunkRows, a.validity.layout.ChunksPerFile = layout.ChunkRows, layout.ChunksPerFile
	if padding := layout.ChunkRows - a.pendingRows; a.pendingRows > 0 {
		a.pending.Append(block.VectorOf(tensor.Zeros(layout.DType, padding*a.spec.width)))
		a.valid = block.JoinFlags(a.valid, a.pendingRows, nil, padding, true)
		w.flush(a)
	}
	w.endSection(a)
}

func (w *arrayWriter) finish(nullable func(string) bool) (Result, error) {
	documents := map[string][]byte{}
	for _, a := range w.arrays {
		w.endArray(a)
		described := []*arrayFiles{&a.values}
		documents[zarrStore] = []byte(zarr.GroupMetadata)
		if nullable(a.spec.Type) {
			described = append(described, &a.validity)
			documents[zarrStore+"/"+validityGroup] = []byte(zarr.GroupMetadata)
		}
		for _, f := range described {
			var err error
			if documents[f.path], err = f.layout.Metadata(a.rows); err != nil {
				w.abort()
				return Result{}, timef.Errorf(timef.ErrInvalid, "spec %q: %w", a.spec.Type, err)
			}
		}
	}
	if err := w.pipeline.wait(); err != nil {
		return Result{}, err
	}
	for dir, document := range documents {
		if err := w.writeDocument(dir+"/"+zarr.MetadataFile, document); err != nil {
			return Result{}, err
		}
	}
	slices.SortFunc(w.files, func(a, b store.Entry) int { return cmp.Compare(a.Path, b.Path) })
	return Result{Files: w.files, Encodings: map[string]string{}}, nil
}

func (w *arrayWriter) writeDocument(path string, document []byte) error {
	staged, err := w.stage.Create(path)
	if err != nil {
		return err
	}
	if _, err := staged.Write(document); err != nil {
		return err
	}
	return w.finishFile(staged)
}

func (w *arrayWriter) abort() { w.pipeline.abort() }
