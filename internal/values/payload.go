package values

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/compress"
	"github.com/timeloom/timeloom/internal/values/parquet"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Text returns the string in a row of a payload file.
func (r *Reader) Text(ctx context.Context, file int32, row int64) (string, error) {
	texts, err := r.payload(ctx, file, row, textColumn, tensor.String)
	if err != nil {
		return "", err
	}
	return tensor.Data[string](texts)[0], nil
}

// Texts returns the list of strings in a row of a payload file.
func (r *Reader) Texts(ctx context.Context, file int32, row int64) ([]string, error) {
	texts, err := r.payload(ctx, file, row, textsColumn, tensor.String)
	if err != nil {
		return nil, err
	}
	return tensor.Data[string](texts), nil
}

// Offsets returns the time offsets in a row of a payload file.
func (r *Reader) Offsets(ctx context.Context, file int32, row int64) ([]int64, error) {
	offsets, err := r.payload(ctx, file, row, offsetsColumn, tensor.Int64)
	if err != nil {
		return nil, err
	}
	return tensor.Data[int64](offsets), nil
}

func (r *Reader) payload(ctx context.Context, file int32, row int64, column column, dtype tensor.DType) (*tensor.Tensor, error) {
	src, err := r.source(file)
	if err != nil {
		return nil, err
	}
	d := r.Decoder()
	defer d.Release()
	out, err := d.payload(ctx, src, row, column, dtype)
	if src.mayBeStale(err) {
		return d.payload(ctx, src, row, column, dtype)
	}
	return out, err
}

func (d *Decoder) payload(ctx context.Context, src *source, row int64, column column, dtype tensor.DType) (out *tensor.Tensor, err error) {
	switch err = d.fileRow(ctx, src, column, row); {
	case err != nil:
	case d.span.DType() != dtype || column == textColumn && d.span.Len != 1:
		err = fmt.Errorf("column %q has the wrong type", columnNames[column])
	case block.CountNulls(d.span.Valid) > 0:
		err = fmt.Errorf("column %q is null there", columnNames[column])
	default:
		out = tensor.Zeros(dtype, d.span.Len)
		err = d.span.CopyTo(block.VectorOf(out))
	}
	if err != nil {
		return nil, src.blame(fmt.Errorf("row %d: %w", row, err))
	}
	return out, nil
}

const (
	payloadFileBytes = 4 << 20
	maxOffsets       = compress.MaxDecoded / 8
)

var payloadFields = []parquet.Field{
	{Name: columnNames[textColumn], DType: tensor.String},
	{Name: columnNames[textsColumn], DType: tensor.String, IsList: true, Required: true},
	{Name: columnNames[offsetsColumn], DType: tensor.Int64, IsList: true, Required: true},
}

// PayloadWriter packs long text and time offsets into payload files. It is for one goroutine at a time.
type PayloadWriter struct {
	// FirstPart numbers the first file, and may be set before anything is added.
	FirstPart int

	stage   *store.Stage
	files   []store.Entry
	columns [3]parquet.Column
	rows    []int32
	size    int
	encoder parquet.Encoder
}

// NewPayloadWriter returns a writer that adds files to stage as they fill.
func NewPayloadWriter(stage *store.Stage) *PayloadWriter {
	w := &PayloadWriter{stage: stage}
	for i, field := range payloadFields {
		w.columns[i].Reset(field.DType, 0)
	}
	return w
}

// AddText stores a string, and returns its file and row.
func (w *PayloadWriter) AddText(text string) (path string, row int64, err error) {
	return w.add(textColumn, block.Vector{DType: tensor.String, Strings: []string{text}})
}

// AddTexts stores a list of strings, and returns its file and row.
func (w *PayloadWriter) AddTexts(texts []string) (path string, row int64, err error) {
	return w.add(textsColumn, block.Vector{DType: tensor.String, Strings: texts})
}

// AddOffsets stores the offsets of an axis, and returns their file and row. The format keeps them in one piece.
func (w *PayloadWriter) AddOffsets(ctx context.Context, offsets timef.Offsets) (path string, row int64, err error) {
	if offsets.Len() > maxOffsets {
		return "", 0, timef.Errorf(timef.ErrInvalid, "an irregular axis has %d steps, and a payload holds at most %d", offsets.Len(), maxOffsets)
	}
	all, err := offsets.Read(ctx, 0, offsets.Len())
	if err != nil {
		return "", 0, err
	}
	return w.add(offsetsColumn, block.Vector{DType: tensor.Int64, Bytes: block.View[byte](all)})
}

func (w *PayloadWriter) add(to column, values block.Vector) (path string, row int64, err error) {
	if err := checkText(values.Strings, nil, 1); err != nil {
		return "", 0, err
	}
	for i := range w.columns {
		switch {
		case textColumn+column(i) == to:
			w.columns[i].AddRow(values, nil)
		case payloadFields[i].IsList:
			w.columns[i].AddNullRow()
		default:
			w.columns[i].AddRow(block.Vector{DType: tensor.String, Strings: []string{""}}, []bool{false})
		}
	}
	path, row = w.path(), int64(len(w.rows))
	w.rows = append(w.rows, int32(row))
	if w.size += values.Size() + block.StringOverhead; w.size >= payloadFileBytes {
		err = w.flush()
	}
	return path, row, err
}

// checkText refuses a string that is not UTF-8, unless its step is null.
func checkText(texts []string, valid []bool, width int) error {
	for i, text := range texts {
		if !utf8.ValidString(text) && (valid == nil || valid[i/width]) {
			return timef.Errorf(timef.ErrInvalid, "the text %.40q is not UTF-8", text)
		}
	}
	return nil
}

func (w *PayloadWriter) path() string { return partPath("payloads", w.FirstPart+len(w.files)) }

func (w *PayloadWriter) flush() error {
	if len(w.rows) == 0 {
		return nil
	}
	layout := parquet.Layout{Method: compressions[0].method, PageValues: defaultPageValues, Breaks: w.rows}
	chunks := make([]parquet.Encoded, len(w.columns))
	for i := range chunks {
		if err := w.encoder.Encode(&chunks[i], payloadFields[i], &w.columns[i], layout); err != nil {
			return timef.Errorf(timef.ErrInvalid, "%s: %w", w.path(), err)
		}
		w.columns[i].Reset(payloadFields[i].DType, 0)
	}
	file := parquetFile{stage: w.stage, path: w.path(), fields: payloadFields}
	if err := file.writeGroup(chunks); err != nil {
		return err
	}
	entry, err := file.finish()
	w.files, w.rows, w.size = append(w.files, entry), w.rows[:0], 0
	return err
}

// Finish writes what is left, and returns all files.
func (w *PayloadWriter) Finish() ([]store.Entry, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	return w.files, nil
}
