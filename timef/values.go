package timef

import (
	"context"

	"github.com/timeloom/timeloom/tensor"
)

// Values gives a signal's timesteps on demand. It is safe for concurrent use.
type Values interface {
	// Len returns the number of timesteps.
	Len() int64
	// Read returns timesteps [start, end), one per row, with missing ones null and an enum as its labels.
	// The caller must not change the result, which may share memory with the source.
	Read(ctx context.Context, start, end int64) (*tensor.Tensor, error)
}

// Offsets gives the times of an irregular axis on demand. It is safe for concurrent use.
type Offsets interface {
	// Len returns the number of timesteps.
	Len() int64
	// Read returns the offsets of timesteps [start, end). The caller must not change the result.
	Read(ctx context.Context, start, end int64) ([]int64, error)
}

// ValuesOf returns the rows of t as values held in memory.
func ValuesOf(t *tensor.Tensor) Values { return heldValues{t} }

// Read returns all of the signal's values.
func (s *Signal) Read(ctx context.Context) (*tensor.Tensor, error) {
	return s.Values.Read(ctx, 0, s.Values.Len())
}

// CheckRange returns an error unless [start, end) lies within n timesteps. It serves implementations of
// [Values] and [Offsets].
func CheckRange(start, end, n int64) error {
	if start < 0 || end < start || end > n {
		return invalid("steps [%d, %d) are not within the %d that there are", start, end, n)
	}
	return nil
}

type heldValues struct{ rows *tensor.Tensor }

func (v heldValues) Len() int64 { return int64(v.rows.Len()) }

func (v heldValues) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := CheckRange(start, end, v.Len()); err != nil {
		return nil, err
	}
	if len(v.rows.Shape()) == 0 {
		return nil, invalid("values need an axis of timesteps, but are a scalar")
	}
	return v.rows.Slice(int(start), int(end)), nil
}

type heldOffsets []int64

func (o heldOffsets) Len() int64 { return int64(len(o)) }

func (o heldOffsets) Read(_ context.Context, start, end int64) ([]int64, error) {
	if err := CheckRange(start, end, o.Len()); err != nil {
		return nil, err
	}
	return o[start:end:end], nil
}
