package values

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/parquet"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	// chunksPerPage sets the chunks of a long signal, which are pages of their own, so that a window costs little.
	chunksPerPage  = 8
	maxChunkBytes  = 1 << 20 // of text, unless one string is longer
	maxOpenShards  = 64
	maxShardGroups = 1 << 12
)

// The columns of a shard.
const (
	idField = iota
	specField
	nameField
	chunkField
	lengthField
	valuesField
	offsetsField
	fieldCount
)

func shardFields(dtype tensor.DType) []parquet.Field {
	return []parquet.Field{
		idField:      {Name: "time_series_id", DType: tensor.String},
		specField:    {Name: "spec_type", DType: tensor.String},
		nameField:    {Name: "signal", DType: tensor.String},
		chunkField:   {Name: "chunk_idx", DType: tensor.Int32},
		lengthField:  {Name: "n_values", DType: tensor.Int32},
		valuesField:  {Name: columnNames[valuesColumn], DType: dtype, IsList: true},
		offsetsField: {Name: columnNames[chunkOffsetsColumn], DType: tensor.Int64, IsList: true},
	}
}

func partPath(dir string, part int) string { return fmt.Sprintf("%s/part-%08d.parquet", dir, part) }

// shardWriter is the Parquet backend. Every choice of layout is made as values are added, and from sizes alone.
type shardWriter struct {
	settings
	stage    *store.Stage
	pipeline *pipeline[shardWorker]
	spare    sync.Pool // of *rowGroup

	bySpec   map[*specState]*openShard
	shards   []*openShard // in order of first use
	touched  []*openShard // by the current record
	buffered int
	open     int // shards that have written a row group and are not finished
	nextPart int

	result Result // only the pipeline's writes touch it
}

type shardWorker struct {
	encoder parquet.Encoder
	chunks  [fieldCount]parquet.Encoded
}

// openShard is the file that a spec's values go to next.
type openShard struct {
	spec      *specState
	file      *parquetFile // nil between files
	groups    int          // submitted for file
	size      int          // of those groups
	group     *rowGroup    // nil between row groups
	wasFull   bool         // the last row group was, so a large buffer is worth having
	isTouched bool
}

type rowGroup struct {
	columns [fieldCount]parquet.Column
	breaks  []int32
	size    int
}

func newShardWriter(stage *store.Stage, s settings) *shardWriter {
	return &shardWriter{
		settings: s, stage: stage, pipeline: newPipeline[shardWorker](s.Threads), nextPart: s.FirstPart,
		bySpec: make(map[*specState]*openShard), result: Result{Encodings: make(map[string]string)},
	}
}

// chunkSteps keeps a short signal in one chunk, so that its record is one page.
func (w *shardWriter) chunkSteps(total int64) int {
	steps := max(1, w.PageValues/chunksPerPage)
	if total <= 2*int64(steps) {
		return max(1, int(total))
	}
	return steps
}

func (w *shardWriter) pieceSteps(spec *specState, total int64) int64 {
	const chunksPerPiece = 32
	if spec.DType == timef.String {
		return int64(w.chunkSteps(total))
	}
	return int64(w.chunkSteps(total)) * chunksPerPiece
}

func (w *shardWriter) add(chunks []Placed, p piece) ([]Placed, error) {
	if len(p.spec.Shape) > 0 {
		return nil, timef.Errorf(timef.ErrInvalid, "signal %q has a tensor at each step, which only Zarr can hold; use --values zarr", p.Name)
	}
	s := w.bySpec[p.spec]
	if s == nil {
		s = &openShard{spec: p.spec}
		w.bySpec[p.spec], w.shards = s, append(w.shards, s)
	}
	total := p.Values.Len()
	for start, steps := 0, w.chunkSteps(total); start < p.steps; {
		end := start + fittingSteps(p.values.Slice(start, min(p.steps, start+steps)))
		var valid []bool
		if p.valid != nil {
			valid = p.valid[start:end]
		}
		placed := w.addChunk(s, p.Series, len(chunks), p.values.Slice(start, end), valid)
		chunks, start = append(chunks, placed), end
	}
	return chunks, w.pipeline.err()
}

// fittingSteps returns how many leading values fit in a chunk.
func fittingSteps(values block.Vector) int {
	size := 0
	for i, text := range values.Strings {
		if size += len(text); size > maxChunkBytes && i > 0 {
			return i
		}
	}
	return values.Len()
}

func (w *shardWriter) addChunk(s *openShard, series *Series, index int, values block.Vector, valid []bool) Placed {
	g := w.currentGroup(s)
	row := g.columns[valuesField].Rows()
	if !s.isTouched || index > 0 {
		g.breaks = append(g.breaks, int32(row))
	}
	if !s.isTouched {
		s.isTouched, w.touched = true, append(w.touched, s)
	}
	addText(&g.columns[idField], series.Key)
	addText(&g.columns[specField], s.spec.Type)
	addText(&g.columns[nameField], strings.Clone(series.Name)) // It may be part of a whole file's text.
	addInt32(&g.columns[chunkField], index)
	addInt32(&g.columns[lengthField], values.Len())
	g.columns[valuesField].AddRow(values, valid)
	g.columns[offsetsField].AddNullRow()
	placed := Placed{Path: s.file.path, Major: int64(s.groups), Minor: int64(row), Len: int64(values.Len())}

	const rowOverhead = 96
	size := max(values.Size(), 4*values.Len()) + len(series.Key) + rowOverhead
	g.size, w.buffered = g.size+size, w.buffered+size
	if g.size >= w.GroupBytes {
		w.flush(s)
	}
	for w.buffered > bufferedGroups*w.GroupBytes {
		w.flush(slices.MaxFunc(w.shards, func(a, b *openShard) int { return cmp.Compare(a.buffered(), b.buffered()) }))
	}
	return placed
}

func addText(column *parquet.Column, text string) {
	column.AddRow(block.Vector{DType: tensor.String, Strings: []string{text}}, nil)
}

func addInt32(column *parquet.Column, value int) {
	column.AddRow(block.Vector{DType: tensor.Int32, Bytes: block.View[byte]([]int32{int32(value)})}, nil)
}

func (s *openShard) buffered() int {
	if s.group == nil {
		return 0
	}
	return s.group.size
}

func (w *shardWriter) currentGroup(s *openShard) *rowGroup {
	if s.file == nil {
		s.file = &parquetFile{stage: w.stage, path: partPath("time_series", w.nextPart), fields: shardFields(s.spec.DType.Tensor())}
		w.nextPart++
	}
	if s.group != nil {
		return s.group
	}
	if s.wasFull {
		s.group, _ = w.spare.Get().(*rowGroup)
	}
	if s.group == nil {
		s.group = new(rowGroup)
	}
	for i, field := range s.file.fields {
		expected := 0
		if i == valuesField && s.wasFull && field.DType != tensor.String {
			expected = w.GroupBytes / max(4, field.DType.Size())
		}
		s.group.columns[i].Reset(field.DType, expected)
	}
	return s.group
}

// endRecord ends the row groups that are nearly full, so that the next record is not torn between two.
func (w *shardWriter) endRecord() {
	for _, s := range w.touched {
		if s.isTouched = false; s.buffered() > w.GroupBytes*7/8 {
			w.flush(s)
		}
	}
	w.touched = w.touched[:0]
}

// flush submits the row group of s, and ends the file if it is full or too many are open.
func (w *shardWriter) flush(s *openShard) {
	size := s.group.size
	w.submitGroup(s.group, s.file, s.spec.Type)
	if s.groups == 0 {
		w.open++
	}
	w.buffered -= size
	s.group, s.wasFull, s.groups, s.size = nil, size >= w.GroupBytes/2, s.groups+1, s.size+size
	if s.size >= w.ShardBytes || s.groups == maxShardGroups || w.open > maxOpenShards {
		w.endFile(s)
	}
}

func (w *shardWriter) submitGroup(g *rowGroup, file *parquetFile, specType string) {
	w.pipeline.submit(func(worker *shardWorker) error {
		for i, field := range file.fields {
			layout := parquet.Layout{Method: w.method, PageValues: max(w.PageValues, defaultPageValues)}
			if i == valuesField {
				layout.PageValues, layout.Breaks = w.PageValues, g.breaks
			}
			if err := worker.encoder.Encode(&worker.chunks[i], field, &g.columns[i], layout); err != nil {
				return timef.Errorf(timef.ErrInvalid, "spec %q: %w", specType, err)
			}
			g.columns[i].Reset(field.DType, 0) // Text is not kept alive.
		}
		g.breaks, g.size = g.breaks[:0], 0
		w.spare.Put(g)
		return nil
	}, func(worker *shardWorker) error {
		if _, ok := w.result.Encodings[specType]; !ok {
			w.result.Encodings[specType] = encodingNames[worker.chunks[valuesField].Encoding]
		}
		return file.writeGroup(worker.chunks[:])
	})
}

var encodingNames = map[format.Encoding]string{
	format.RLEDictionary: "dictionary", format.ByteStreamSplit: "byte_stream_split", format.Plain: "plain",
}

func (w *shardWriter) endFile(s *openShard) {
	file := s.file
	w.pipeline.submit(nil, func(*shardWorker) error {
		entry, err := file.finish()
		w.result.Files = append(w.result.Files, entry)
		return err
	})
	s.file, s.groups, s.size = nil, 0, 0
	w.open--
}

func (w *shardWriter) finish(func(string) bool) (Result, error) {
	for _, s := range w.shards {
		if s.group != nil {
			w.flush(s)
		}
		if s.file != nil {
			w.endFile(s)
		}
	}
	if err := w.pipeline.wait(); err != nil {
		return Result{}, err
	}
	slices.SortFunc(w.result.Files, func(a, b store.Entry) int { return cmp.Compare(a.Path, b.Path) })
	return w.result, nil
}

func (w *shardWriter) abort() { w.pipeline.abort() }

// parquetFile is a staged file that is created with its first row group.
type parquetFile struct {
	stage  *store.Stage
	path   string
	fields []parquet.Field

	staged *store.StagedFile
	writer *parquet.Writer
}

func (f *parquetFile) writeGroup(chunks []parquet.Encoded) (err error) {
	if f.staged == nil {
		if f.staged, err = f.stage.Create(f.path); err != nil {
			return err
		}
		if f.writer, err = parquet.NewWriter(f.staged, f.fields); err != nil {
			return err
		}
	}
	return f.writer.WriteGroup(chunks)
}

func (f *parquetFile) finish() (store.Entry, error) {
	if err := f.writer.Close(); err != nil {
		return store.Entry{}, err
	}
	return f.staged.Finish()
}
