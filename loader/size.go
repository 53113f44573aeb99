package loader

import (
	"reflect"

	"github.com/timeloom/timeloom/tensor"
)

// valueOverhead is roughly what a value takes beside its elements.
const valueOverhead = 48

// sizeOf estimates the memory of a record for the prefetch budget.
func sizeOf(value any) int64 {
	size := int64(valueOverhead)
	switch value := value.(type) {
	case nil, int, int64, float64, bool:
	case *tensor.Tensor:
		if value != nil && value.DType() == tensor.String {
			return sizeOf(value.Data())
		} else if value != nil {
			size += int64(value.Size() * value.DType().Size())
		}
	case map[string]any:
		for _, member := range value {
			size += sizeOf(member)
		}
	case []any:
		for _, member := range value {
			size += sizeOf(member)
		}
	case interface{ Size() int64 }:
		size += value.Size()
	default:
		size += reflectedSize(reflect.ValueOf(value), 0)
	}
	return size
}

func reflectedSize(value reflect.Value, depth int) (size int64) {
	const deepest = 6
	if depth > deepest {
		return 0
	}
	switch value.Kind() {
	case reflect.String:
		return int64(value.Len())
	case reflect.Pointer, reflect.Interface:
		return reflectedSize(value.Elem(), depth+1)
	case reflect.Struct:
		for i := range value.NumField() {
			size += reflectedSize(value.Field(i), depth+1)
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			size += valueOverhead + reflectedSize(entry.Value(), depth+1)
		}
	case reflect.Slice:
		element := value.Type().Elem()
		size = int64(value.Len()) * int64(element.Size())
		for i := 0; element.Kind() > reflect.Complex128 && i < value.Len(); i++ {
			size += reflectedSize(value.Index(i), depth+1)
		}
	}
	return size
}
