package extend

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Hold keeps copies of values and axes in a scratch file, so that their own files can be closed.
type Hold struct {
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

// NewHold returns an empty hold, which the caller closes.
func NewHold(scratch string) (*Hold, error) {
	file, err := os.CreateTemp(scratch, "added-")
	return &Hold{file: file, buffer: bufio.NewWriterSize(file, 1<<20)}, err
}

// Flush makes the copies readable.
func (h *Hold) Flush() error { return h.buffer.Flush() }

// Close ends the copies.
func (h *Hold) Close() error { return h.file.Close() }

// Values returns a copy of v.
func (h *Hold) Values(ctx context.Context, v timef.Values) (timef.Values, error) {
	copied := &release.Splice{}
	err := Each(ctx, v, func(rows *tensor.Tensor) bool {
		data := Bytes(rows)
		piece := &heldPiece{h.file, h.size, int64(len(data)), rows.DType(), int64(rows.Len()), rows.NullCount() > 0}
		_, err := h.buffer.Write(data)
		h.size += piece.size
		copied.DType = piece.dtype
		copied.Add(piece, 0, piece.n)
		return err == nil // Flush returns it.
	})
	return copied, err
}

// Axis returns a copy of an axis.
func (h *Hold) Axis(ctx context.Context, axis *timef.Axis) (*timef.Axis, error) {
	if axis.Kind != timef.AxisIrregular {
		return axis, nil
	}
	offsets, err := h.Values(ctx, stampValues{axis.Offsets})
	copied := *axis
	copied.Offsets = heldOffsets{offsets}
	return &copied, err
}

// Bytes returns the validity of rows that have nulls, and then their values.
func Bytes(rows *tensor.Tensor) []byte {
	var valid []byte
	if rows.NullCount() > 0 {
		valid = block.View[byte](rows.Validity())
	}
	if rows.DType() != tensor.String {
		return slices.Concat(valid, rows.Bytes())
	}
	texts, _ := json.Marshal(rows.Data()) // Texts cannot fail.
	return slices.Concat(valid, texts)
}

type heldPiece struct {
	file         *os.File
	offset, size int64
	dtype        tensor.DType
	n            int64
	hasNulls     bool
}

func (p *heldPiece) Len() int64 { return p.n }

func (p *heldPiece) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	data := make([]byte, p.size)
	if _, err := p.file.ReadAt(data, p.offset); err != nil {
		return nil, err
	}
	var valid []bool
	if p.hasNulls {
		valid, data = block.View[bool](data[:p.n]), data[p.n:]
	}
	rows := tensor.Zeros(p.dtype, int(p.n))
	if p.dtype != tensor.String {
		copy(rows.Bytes(), data)
	} else if err := json.Unmarshal(data, new(tensor.Data[string](rows))); err != nil {
		return nil, err
	}
	return rows.WithValidity(valid).Slice(int(start), int(end)), nil
}

type heldOffsets struct{ timef.Values }

func (o heldOffsets) Read(ctx context.Context, start, end int64) ([]int64, error) {
	times, err := o.Values.Read(ctx, start, end)
	if err != nil {
		return nil, err
	}
	return tensor.Data[int64](times), nil
}
