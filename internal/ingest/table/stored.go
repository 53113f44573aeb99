package table

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func (l *loader) values(slot int, rows extent) *storedValues {
	v := &storedValues{store: l.rows, heap: l.heap, labels: l.labels[slot].texts, slot: slot, extent: rows}
	column, s := &l.columns[l.channels[slot].column], &l.stats[slot]
	switch class := l.channels[slot].class; {
	case class == classBool:
		v.dtype = timef.Bool
	case class == classText:
		// Few labels, or ones that repeat, are categories.
		if v.dtype = timef.String; !s.wide && s.values > 0 && (len(v.labels) <= 16 || 2*int64(len(v.labels)) <= s.values) && l.classOf(l.channels[slot].column) != classStamp {
			v.dtype = timef.Enum
		}
	case column.isDeclared() && !column.Whole:
		v.dtype = column.DType
	case s.real || s.wide || s.values == 0:
		v.dtype = timef.Float64
	default:
		v.dtype = timef.Int32
	}
	return v
}

// storedValues is one channel of one series in the store.
type storedValues struct {
	store  *spill.Store
	heap   *spill.Heap
	labels []string
	slot   int
	extent
	dtype timef.DType
}

func (v *storedValues) Len() int64 { return v.n }

func (v *storedValues) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, v.n); err != nil {
		return nil, err
	}
	cells := make([]uint64, end-start)
	if err := v.store.Read(v.slot, v.start+start, cells); err != nil {
		return nil, err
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
		if code < uint64(len(v.labels)) {
			texts[i] = v.labels[code]
		}
	}
	return tensor.New(texts).WithValidity(valid), v.heap.Resolve(cells, texts)
}

// TakeNulls sets each cell that is [Null] to 0, and returns which were not. Without any it returns nil.
func TakeNulls(cells []uint64) (valid []bool) {
	if !slices.Contains(cells, Null) {
		return nil
	}
	valid = make([]bool, len(cells))
	for i, bits := range cells {
		if valid[i] = bits != Null; !valid[i] {
			cells[i] = 0
		}
	}
	return valid
}
