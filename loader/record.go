package loader

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

func asMapping(record any) (map[string]any, error) {
	fields, ok := record.(map[string]any)
	if !ok {
		return nil, errorf(ErrType, "the record must be a mapping, not %s", describe(record))
	}
	return fields, nil
}

func field(fields map[string]any, key string) (any, error) {
	value, ok := fields[key]
	if !ok {
		return nil, errorf(ErrKey, "no %q among %q", key, slices.Sorted(maps.Keys(fields)))
	}
	return value, nil
}

func describe(value any) string {
	switch value := value.(type) {
	case *tensor.Tensor:
		if value != nil {
			return value.String()
		}
	case map[string]any:
		return fmt.Sprintf("a mapping of %q", slices.Sorted(maps.Keys(value)))
	case []any:
		return fmt.Sprintf("a list of %d", len(value))
	}
	return fmt.Sprintf("%T", value)
}

// asArray views a tensor, a scalar or a slice of scalars as a tensor. It returns nil for anything else.
func asArray(value any) *tensor.Tensor {
	switch value := value.(type) {
	case *tensor.Tensor:
		return value
	case int:
		return tensor.Scalar(int64(value))
	case []int:
		wide := make([]int64, len(value))
		for i, n := range value {
			wide[i] = int64(n)
		}
		return tensor.New(wide)
	}
	for _, view := range arrayViews {
		if array := view(value); array != nil {
			return array
		}
	}
	return nil
}

var arrayViews = []func(any) *tensor.Tensor{
	viewAs[float32], viewAs[float64], viewAs[int64], viewAs[int32], viewAs[bool], viewAs[string],
	viewAs[int8], viewAs[int16], viewAs[uint8], viewAs[uint16], viewAs[uint32], viewAs[uint64],
}

func viewAs[T tensor.Element](value any) *tensor.Tensor {
	switch value := value.(type) {
	case T:
		return tensor.Scalar(value)
	case []T:
		return tensor.New(value)
	}
	return nil
}

// toArray is asArray that also stacks lists, to any depth.
func toArray(value any) (*tensor.Tensor, error) {
	if array := asArray(value); array != nil {
		return array, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, errorf(ErrValue, "%s is not an array", describe(value))
	}
	if len(list) == 0 {
		return tensor.Zeros(tensor.Float64, 0), nil
	}
	parts := make([]*tensor.Tensor, len(list))
	for i, member := range list {
		var err error
		if parts[i], err = toArray(member); err != nil {
			return nil, err
		}
	}
	return stackArrays(parts)
}

// castScalar converts a padding value to dtype as NumPy's astype does: -1.9 becomes -1, and -1 becomes 255.
func castScalar(value any, dtype tensor.DType) (*tensor.Tensor, error) {
	scalar := asArray(value)
	if scalar == nil || len(scalar.Shape()) > 0 {
		return nil, errorf(ErrValue, "the padding value must be a scalar, not %s", describe(value))
	}
	if scalar.DType().IsFloat() && dtype.IsInteger() {
		// Go leaves floats out of an integer's range to the CPU, so go through int64, which wraps.
		wide, _ := scalar.Cast(tensor.Float64)
		number := tensor.Data[float64](wide)[0]
		if !(math.Abs(number) < 1<<63) {
			return nil, errorf(ErrValue, "cannot pad %s with %v", dtype, number)
		}
		scalar = tensor.Scalar(int64(number))
	}
	cast, err := scalar.Cast(dtype)
	if err != nil {
		return nil, errorf(ErrValue, "cannot pad %s with %v", dtype, value)
	}
	return cast, nil
}

// fill sets n elements of dst, from start on, to a scalar of its dtype.
func fill(dst *tensor.Tensor, start, n int, scalar *tensor.Tensor) {
	if n > 0 {
		tensor.Copy(dst, start, scalar, 0, 1)
		repeat(dst, start, 1, n)
	}
}

// repeat extends the first done elements from start on to n, doubling them each time.
func repeat(dst *tensor.Tensor, start, done, n int) {
	for ; done < n; done *= 2 {
		tensor.Copy(dst, start+done, dst, start, min(done, n-done))
	}
}
