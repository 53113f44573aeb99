package loader

import (
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// Stack is the default collation. It keeps the nesting of mappings and lists, and stacks matching scalars, strings
// and arrays on a new first axis, promoting mixed dtypes as NumPy does. Other values are gathered in a []any. It
// never pads: rows that differ in structure or shape are an error.
func Stack(rows []any) (any, error) {
	if len(rows) == 0 {
		return nil, errorf(ErrValue, "there are no rows to stack")
	}
	var scalars *tensor.Tensor
	switch first := rows[0].(type) {
	case map[string]any:
		return stackMappings(rows, first)
	case []any:
		return stackLists(rows, first)
	case int:
		scalars = stackScalars(rows, func(n int) int64 { return int64(n) })
	case int64:
		scalars = stackScalars(rows, same[int64])
	case float32:
		scalars = stackScalars(rows, same[float32])
	case float64:
		scalars = stackScalars(rows, same[float64])
	case string:
		scalars = stackScalars(rows, same[string])
	}
	if scalars != nil {
		return scalars, nil
	}
	return stackLeaves(rows)
}

func same[T any](value T) T { return value }

// stackScalars is the quick way for rows that all hold a T. It returns nil if one does not.
func stackScalars[T any, E tensor.Element](rows []any, convert func(T) E) *tensor.Tensor {
	column := make([]E, len(rows))
	for i, row := range rows {
		value, ok := row.(T)
		if !ok {
			return nil
		}
		column[i] = convert(value)
	}
	return tensor.New(column)
}

func mismatch(rows []any, i int) error {
	return errorf(ErrValue, "cannot stack %s in row 0 and %s in row %d", describe(rows[0]), describe(rows[i]), i)
}

func stackMappings(rows []any, first map[string]any) (any, error) {
	for i, row := range rows {
		if fields, ok := row.(map[string]any); !ok || len(fields) != len(first) {
			return nil, mismatch(rows, i)
		}
	}
	batch := make(map[string]any, len(first))
	column := make([]any, len(rows))
	for _, key := range slices.Sorted(maps.Keys(first)) {
		for i, row := range rows {
			var ok bool
			if column[i], ok = row.(map[string]any)[key]; !ok {
				return nil, mismatch(rows, i)
			}
		}
		var err error
		if batch[key], err = Stack(column); err != nil {
			return nil, fmt.Errorf("field %q: %w", key, err)
		}
	}
	return batch, nil
}

func stackLists(rows, first []any) (any, error) {
	for i, row := range rows {
		if list, ok := row.([]any); !ok || len(list) != len(first) {
			return nil, mismatch(rows, i)
		}
	}
	batch := make([]any, len(first))
	column := make([]any, len(rows))
	for j := range first {
		for i, row := range rows {
			column[i] = row.([]any)[j]
		}
		var err error
		if batch[j], err = Stack(column); err != nil {
			return nil, fmt.Errorf("member %d: %w", j, err)
		}
	}
	return batch, nil
}

func stackLeaves(rows []any) (any, error) {
	parts := make([]*tensor.Tensor, len(rows))
	for i, row := range rows {
		switch row.(type) {
		case map[string]any, []any:
			return nil, mismatch(rows, i)
		}
		parts[i] = asArray(row)
	}
	if slices.Contains(parts, nil) {
		return slices.Clone(rows), nil
	}
	stacked, err := stackArrays(parts)
	if err != nil {
		return nil, err
	}
	return stacked, nil
}

// stackArrays stacks parts in their common dtype. It may replace members of parts.
func stackArrays(parts []*tensor.Tensor) (stacked *tensor.Tensor, err error) {
	dtype := parts[0].DType()
	for _, part := range parts {
		dtype = promote(dtype, part.DType())
	}
	for i, part := range parts {
		if parts[i], err = part.Cast(dtype); err != nil {
			return nil, errorf(ErrValue, "%v", err)
		}
	}
	if stacked, err = tensor.Stack(parts...); err != nil {
		return nil, errorf(ErrValue, "%v", err)
	}
	return stacked, nil
}

// promote returns the dtype that NumPy gives a mix of a and b.
func promote(a, b tensor.DType) tensor.DType {
	a, b = min(a, b), max(a, b)
	isSigned := func(d tensor.DType) bool { return d >= tensor.Int8 && d <= tensor.Int64 }
	switch {
	case b == tensor.Float32 && a.IsInteger() && a.Size() > 2:
		return tensor.Float64
	case !isSigned(a) || isSigned(b) || !b.IsInteger():
		return b
	case a.Size() > b.Size():
		return a
	case b == tensor.Uint64:
		return tensor.Float64
	}
	return tensor.Int16 + (b - tensor.Uint8) // the signed type of twice b's width
}
