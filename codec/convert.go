package codec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/tensor"
)

// canonical converts the outermost level of a Go value to one of the types that decoding gives.
// The result is never a nil pointer.
func canonical(value any) (any, error) {
	switch v := value.(type) {
	case nil, bool, int64, float64, string, []byte, []any, Object, Map, Tuple, Set, FrozenSet, ByteArray,
		time.Time, LocalTime, Date, TimeOfDay, time.Duration, Decimal:
		return value, nil
	case int:
		return int64(v), nil
	case float32:
		return float64(v), nil
	case json.Number:
		return JSON{}.Unmarshal([]byte(v))
	case *big.Int:
		if v != nil {
			return smallest(v), nil
		}
	case *tensor.Tensor:
		if v != nil {
			return v, nil
		}
	}
	return reflected(reflect.ValueOf(value))
}

func reflected(v reflect.Value) (any, error) {
	switch {
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint():
		return fromUnsigned(v.Uint()), nil
	case v.CanFloat():
		return v.Float(), nil
	}
	switch v.Kind() {
	case reflect.Bool:
		return v.Bool(), nil
	case reflect.String:
		return v.String(), nil
	case reflect.Pointer:
		if v.IsNil() {
			return nil, nil
		}
		if kind := v.Elem().Kind(); kind != reflect.Pointer && kind != reflect.Interface { // those can form a loop
			return canonical(v.Elem().Interface())
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			return v.Bytes(), nil
		}
		list := make([]any, v.Len())
		for i := range list {
			list[i] = v.Index(i).Interface()
		}
		return list, nil
	case reflect.Map:
		return reflectedMap(v), nil
	case reflect.Struct:
		if object := reflectedStruct(v); len(object) > 0 || v.NumField() == 0 {
			return object, nil
		}
	}
	return nil, unsupported("a Go value of type %s is not plain data", v.Type())
}

func reflectedMap(v reflect.Value) any {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		switch {
		case a.Kind() == reflect.String:
			return cmp.Compare(a.String(), b.String())
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
	pairs := make(Map, len(keys))
	for i, key := range keys {
		pairs[i].Key = key.Interface()
		if key.Kind() == reflect.String {
			pairs[i].Key = key.String()
		}
		if item := v.MapIndex(key); item.IsValid() { // a NaN key cannot be looked up
			pairs[i].Value = item.Interface()
		}
	}
	if object, ok := pairs.object(); ok {
		return object
	}
	return pairs
}

func reflectedStruct(v reflect.Value) Object {
	object := Object{}
	var closed []int // the latest embedded field that has a tag, and so promotes nothing
	for _, field := range reflect.VisibleFields(v.Type()) {
		if closed != nil && len(field.Index) > len(closed) && slices.Equal(field.Index[:len(closed)], closed) {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && (name == "-" || name != "" && field.IsExported()) {
			closed = field.Index
		}
		if !field.IsExported() || name == "-" || field.Anonymous && name == "" && embedsFields(field.Type) {
			continue
		}
		member := Member{Key: cmp.Or(name, field.Name)}
		if item, err := v.FieldByIndexErr(field.Index); err == nil { // else it lies behind a nil pointer
			member.Value = item.Interface()
		}
		object = append(object, member)
	}
	return object
}

// embedsFields reports whether embedding t promotes exported fields, which then stand for it.
func embedsFields(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

func (m Map) object() (Object, bool) {
	object := make(Object, len(m))
	for i, pair := range m {
		key, ok := pair.Key.(string)
		if !ok {
			return nil, false
		}
		object[i] = Member{key, pair.Value}
	}
	return object, true
}

func (o Object) pairs() Map {
	pairs := make(Map, len(o))
	for i, member := range o {
		pairs[i] = Pair{member.Key, member.Value}
	}
	return pairs
}

// portable is canonical for formats that lack Python's own kinds: a tuple or an array becomes a list, and a
// bytearray bytes.
func portable(value any) (any, error) {
	switch value.(type) {
	case nil, bool, int64, float64, string, []any, Object:
		return value, nil
	}
	value, err := canonical(value)
	switch v := value.(type) {
	case Tuple:
		return []any(v), nil
	case ByteArray:
		return []byte(v), nil
	case *tensor.Tensor:
		return unstack(v)
	}
	return value, err
}

// unstack returns the rows of t as a list, or its only element if it has no axes.
func unstack(t *tensor.Tensor) (any, error) {
	shape := t.Shape()
	elements := reflect.ValueOf(t.Data())
	if len(shape) == 0 {
		if t.IsNull(0) {
			return nil, nil
		}
		return canonical(elements.Index(0).Interface())
	}
	list := make([]any, t.Len())
	for i := range list {
		switch {
		case t.IsNull(i):
		case len(shape) == 1:
			list[i] = elements.Index(i).Interface()
		default:
			list[i] = t.Row(i)
		}
	}
	return list, nil
}

func asList(value any) (list []any, ok bool, err error) {
	value, err = portable(value)
	list, ok = value.([]any)
	return list, ok, err
}

// asObject takes a portable value.
func asObject(value any) (Object, bool) {
	if pairs, ok := value.(Map); ok {
		return pairs.object()
	}
	object, ok := value.(Object)
	return object, ok
}
