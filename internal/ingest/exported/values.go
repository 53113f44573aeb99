package exported

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Len implements timef.Values.
func (s *run) Len() int64 { return s.length }

func (s *run) cells(column int, start, end int64) ([]uint64, error) {
	if err := timef.CheckRange(start, end, s.length); err != nil {
		return nil, err
	}
	cells := make([]uint64, end-start)
	return cells, s.table.store.Read(column, s.first+start, cells)
}

// Read implements timef.Values.
func (s *run) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	cells, err := s.cells(storedValue, start, end)
	if err != nil {
		return nil, err
	}
	var values *tensor.Tensor
	if dtype := s.channel.DType.Tensor(); dtype == tensor.String {
		texts := make([]string, len(cells))
		values, err = tensor.New(texts), s.table.texts.Resolve(cells, texts)
	} else {
		values, err = tensor.New(spill.View[float64](cells)).Cast(dtype)
	}
	if err != nil {
		return nil, err
	}
	missing, err := s.cells(storedMissing, start, end)
	if err != nil || !slices.Contains(missing, 1) {
		return values, err
	}
	valid := make([]bool, len(missing))
	for i, flag := range missing {
		valid[i] = flag == 0
	}
	return values.WithValidity(valid), nil
}

// runTimes is the timef.Offsets of a run.
type runTimes struct{ *run }

// Read implements timef.Offsets.
func (t runTimes) Read(_ context.Context, start, end int64) ([]int64, error) {
	cells, err := t.cells(storedTime, start, end)
	return spill.View[int64](cells), err
}
