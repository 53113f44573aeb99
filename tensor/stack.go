package tensor

import (
	"errors"
	"fmt"
	"slices"
)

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
