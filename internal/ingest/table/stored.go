package table

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// storedValues is a quantity in some rows of a store.
type storedValues struct {
	*quantity
	store *spill.Store
	heap  *spill.Heap
	rows  rowSet
}

func (v *storedValues) Len() int64 { return v.rows.len() }

func (v *storedValues) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, v.Len()); err != nil {
		return nil, err
	}
	cells := make([]uint64, end-start)
	if err := v.rows.read(v.store, v.slot, start, cells); err != nil {
		return nil, err
	}
	if len(v.missing) > 0 {
		nullify(cells, v.missing)
	}
	if v.isMixed {
		v.unmix(cells)
	}
	valid := TakeNulls(cells)
	if v.dtype.Tensor() != tensor.String {
		values, err := tensor.New(spill.View[float64](cells)).Cast(v.dtype.Tensor())
		if err != nil {
			return nil, err
		}
		return values.WithValidity(valid), nil
	}
	texts := make([]string, len(cells))
	for i, code := range cells {
		switch {
		case valid != nil && !valid[i]:
		case v.isMixed && isMarkedText(code):
			texts[i] = v.labels[code&^textMark]
		case v.isMixed:
			texts[i] = strconv.FormatFloat(math.Float64frombits(code), 'f', -1, 64)
		case code < uint64(len(v.labels)):
			texts[i] = v.labels[code]
		}
	}
	if v.isMixed {
		return tensor.New(texts).WithValidity(valid), nil
	}
	return tensor.New(texts).WithValidity(valid), v.heap.Resolve(cells, texts)
}

// unmix turns the texts that stand for missing values and for booleans into those.
func (v *storedValues) unmix(cells []uint64) {
	for i, bits := range cells {
		switch {
		case !isMarkedText(bits):
		case v.missingTexts[bits]:
			cells[i] = Null
		case v.dtype == timef.Bool:
			if cells[i] = 0; strings.EqualFold(v.labels[bits&^textMark], "true") {
				cells[i] = math.Float64bits(1)
			}
		}
	}
}

// TakeNulls sets each cell that is [Null] to 0, and returns which were not. Without any it returns nil.
func TakeNulls(cells []uint64) (valid []bool) {
	if !slices.Contains(cells, Null) {
		return nil
	}
	valid = make([]bool, len(cells))
	for i, bits := range cells {
		if valid[i] = bits != Null; bits == Null {
			bits = 0
		}
		cells[i] = bits // A store that always happens needs no branch.
	}
	return valid
}
