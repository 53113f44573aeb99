package loader

import (
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// padBatch keeps the first real rows of a collated batch, and appends padding rows until it has size.
func padBatch(batch any, real, size int, values map[string]any) (any, error) {
	fields, ok := batch.(map[string]any)
	if !ok {
		return padRows(batch, real, size, nil)
	}
	padded := make(map[string]any, len(fields)+1)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		var err error
		if padded[key], err = padRows(fields[key], real, size, values[key]); err != nil {
			return nil, fmt.Errorf("field %q: %w", key, err)
		}
	}
	return padded, nil
}

func padRows(column any, real, size int, value any) (_ any, err error) {
	switch column := column.(type) {
	case map[string]any:
		return padBatch(column, real, size, nil)
	case []any:
		if len(column) == max(real, 1) && !isCollated(column[0]) {
			return append(column[:real:real], make([]any, size-real)...), nil
		}
		padded := make([]any, len(column))
		for i := 0; i < len(column) && err == nil; i++ {
			padded[i], err = padRows(column[i], real, size, value)
		}
		return padded, err
	}
	array := asArray(column)
	if array == nil || len(array.Shape()) == 0 || array.Len() != max(real, 1) {
		return nil, errorf(ErrValue, "cannot add padding rows to %s, which is not an array of the batch's rows", describe(column))
	}
	padded := tensor.Zeros(array.DType(), append([]int{size}, array.Shape()[1:]...)...)
	kept := array.Size() / array.Len() * real
	tensor.Copy(padded, 0, array, 0, kept)
	if value != nil {
		scalar, err := castScalar(value, array.DType())
		if err != nil {
			return nil, err
		}
		fill(padded, kept, padded.Size()-kept, scalar)
	}
	return padded, nil
}

// isCollated tells the lists that Stack keeps as structure from those in which it gathers other values.
func isCollated(member any) bool {
	switch member := member.(type) {
	case map[string]any, *tensor.Tensor:
		return true
	case []any:
		return slices.ContainsFunc(member, isCollated)
	}
	return false
}
