package tensor

import (
	"errors"
	"fmt"
	"slices"
)

// Concat joins tensors along their first axis into a new tensor, keeping nulls.
func Concat(parts ...*Tensor) (*Tensor, error) {
	if len(parts) == 0 || len(parts[0].shape) == 0 {
		return nil, errors.New("joining needs at least one tensor with an axis")
	}
	first := parts[0]
	shape := slices.Clone(first.shape)
	shape[0] = 0
	hasNulls := false
	for _, part := range parts {
		if part.dtype != first.dtype || len(part.shape) == 0 || !slices.Equal(part.shape[1:], shape[1:]) {
			return nil, fmt.Errorf("cannot join %s and %s", first, part)
		}
		shape[0] += part.Len()
		hasNulls = hasNulls || part.valid != nil
	}
	joined := Zeros(first.dtype, shape...)
	at := 0
	for _, part := range parts {
		Copy(joined, at, part, 0, part.Size())
		at += part.Size()
		for row := 0; hasNulls && row < part.Len(); row++ {
			joined.valid = append(joined.valid, !part.IsNull(row))
		}
	}
	return joined, nil
}

// Stack joins tensors of one dtype and shape along a new first axis. It refuses nulls, which it cannot keep.
func Stack(parts ...*Tensor) (*Tensor, error) {
	if len(parts) == 0 {
		return nil, errors.New("stacking needs at least one tensor")
	}
	first := parts[0]
	stacked := Zeros(first.dtype, append([]int{len(parts)}, first.shape...)...)
	for i, part := range parts {
		if part.dtype != first.dtype || !slices.Equal(part.shape, first.shape) {
			return nil, fmt.Errorf("cannot stack %s and %s", first, part)
		}
		if part.NullCount() > 0 {
			return nil, fmt.Errorf("cannot stack tensor %d, which has null rows; fill them first", i)
		}
		Copy(stacked, i*first.Size(), part, 0, part.Size())
	}
	return stacked, nil
}
