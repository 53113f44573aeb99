package loader

import (
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/tensor"
)

// identifier is a source of this package that knows more of its data than a sample would show.
type identifier interface {
	identify(ctx context.Context) (data, recipe string, err error)
}

const sampledRows = 16

// identify returns the fingerprints of a source's data and recipe.
func identify(ctx context.Context, source Source) (data, recipe string, err error) {
	defer catch(&err)
	switch source := source.(type) {
	case Fingerprinter:
		data, recipe = source.Fingerprint()
		return data, recipe, nil
	case identifier:
		return source.identify(ctx)
	}
	n := source.Len()
	count := min(n, sampledRows)
	for i := range count {
		row := int64(math.Round(float64(i) / float64(max(count-1, 1)) * float64(n-1)))
		record, err := source.Read(ctx, Key{Row: min(row, n-1)})
		if err != nil {
			if ctx.Err() != nil {
				return "", "", ctx.Err()
			}
			// A damaged row must not prevent a checkpoint of the rows before it.
			record = nil
		}
		data = digest(data, record)
	}
	return digest(data, n), "", nil
}

// digest hashes values by content, to the same text in every process.
func digest(values ...any) string {
	return fmt.Sprintf("%016x", hashValue(0, reflect.ValueOf(values), 0))
}

// deepestHash ends the walk through values that refer to themselves.
const deepestHash = 12

func hashValue(sum uint64, value reflect.Value, depth int) uint64 {
	if !value.IsValid() || depth > deepestHash {
		return derive(sum, 0)
	}
	switch kind := value.Kind(); {
	case value.CanInt():
		return derive(sum, value.Int())
	case value.CanUint() && kind != reflect.Uintptr:
		return derive(sum, int64(value.Uint()))
	case value.CanFloat():
		return derive(sum, int64(math.Float64bits(value.Float())))
	case kind == reflect.Bool && value.Bool():
		return derive(sum, 1)
	case kind == reflect.String:
		return xxh3.HashStringSeed(value.String(), sum)
	case kind == reflect.Interface:
		return hashValue(sum, value.Elem(), depth)
	case kind == reflect.Pointer:
		if value.CanInterface() {
			if array, ok := value.Interface().(*tensor.Tensor); ok && array != nil && array.DType() != tensor.String {
				sum = hashValue(sum, reflect.ValueOf([]any{array.DType(), array.Shape(), array.Validity()}), 0)
				return xxh3.HashSeed(array.Bytes(), sum)
			}
		}
		return hashValue(sum, value.Elem(), depth+1)
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range value.Len() {
			sum = hashValue(sum, value.Index(i), depth+1)
		}
		return derive(sum, int64(value.Len()))
	case kind == reflect.Struct:
		for i := range value.NumField() {
			sum = hashValue(sum, value.Field(i), depth+1)
		}
		return sum
	case kind == reflect.Map:
		var entries uint64 // added up, since maps have no order
		for entry := value.MapRange(); entry.Next(); {
			entries += hashValue(hashValue(0, entry.Key(), depth+1), entry.Value(), depth+1)
		}
		return derive(sum, int64(entries))
	}
	return derive(sum, 0)
}
