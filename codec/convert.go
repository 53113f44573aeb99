package codec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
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
	for _, field := range reflect.VisibleFields(v.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" || field.Anonymous && embedsFields(field.Type) {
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
			list[i] = t.Slice(i, i+1).WithValidity(nil).Reshape(shape[1:]...)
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

// exactInt returns a portable number that is whole and lies in [low, high].
func exactInt(value any, low, high int64) (int64, bool) {
	switch v := value.(type) {
	case int64:
		return v, low <= v && v <= high
	case float64:
		if v == math.Trunc(v) && v >= math.MinInt64 && v < math.MaxInt64 {
			return exactInt(int64(v), low, high)
		}
	}
	return 0, false
}

// exactFloat returns a portable number for a column of 32 or 64 bits. A float may be rounded to 32 bits, as that is
// what such a column is for, but not to infinity. An integer must stay what it is.
func exactFloat(value any, bits int) (float64, bool) {
	var f float64
	var accuracy big.Accuracy
	switch v := value.(type) {
	case float64:
		return v, bits == 64 || math.IsInf(v, 0) || !math.IsInf(float64(float32(v)), 0)
	case int64:
		if f = float64(v); f >= math.MaxInt64 || int64(f) != v {
			return 0, false
		}
	case uint64:
		f, accuracy = new(big.Int).SetUint64(v).Float64()
	case *big.Int:
		f, accuracy = v.Float64()
	default:
		return 0, false
	}
	return f, accuracy == big.Exact && (bits == 64 || float64(float32(f)) == f)
}

// exactDecimal returns the unscaled form of a portable integer or Decimal, if precision and scale hold all its digits.
func exactDecimal(value any, precision, scale int) (*big.Int, bool) {
	var d Decimal
	switch v := value.(type) {
	case Decimal:
		d = v
	case int64:
		d.Unscaled = big.NewInt(v)
	case uint64:
		d.Unscaled = new(big.Int).SetUint64(v)
	case *big.Int:
		d.Unscaled = v
	default:
		return nil, false
	}
	n, rest := new(big.Int), new(big.Int)
	if scale >= d.Scale {
		n.Mul(d.unscaled(), powerOfTen(scale-d.Scale))
	} else {
		n.QuoRem(d.unscaled(), powerOfTen(d.Scale-scale), rest)
	}
	return n, rest.Sign() == 0 && n.CmpAbs(powerOfTen(precision)) < 0
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// exactTicks counts the units from 1970 to t, if that is a whole number that fits.
func exactTicks(t time.Time, unit time.Duration) (int64, bool) {
	ticks := t.Unix()*int64(time.Second/unit) + int64(t.Nanosecond())/int64(unit)
	return ticks, timeOf(ticks, unit).Equal(t)
}

func timeOf(ticks int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(unit)).UTC()
}

// exactStamp is exactTicks for a portable value and a column with or without a zone. An integer is a count of ticks
// already. A zoneless time does not fit a column with a zone, because its instant is unknown.
func exactStamp(value any, unit time.Duration, zoned bool) (int64, bool) {
	switch v := value.(type) {
	case time.Time:
		return exactTicks(v, unit)
	case LocalTime:
		ticks, ok := exactTicks(v.wallClock(), unit)
		return ticks, ok && !zoned
	case int64:
		return v, true
	}
	return 0, false
}

// exactTimeOfDay counts the units since midnight.
func exactTimeOfDay(value any, unit time.Duration) (int64, bool) {
	if v, ok := value.(TimeOfDay); ok && v >= 0 && time.Duration(v)%unit == 0 {
		value = int64(time.Duration(v) / unit)
	}
	return exactInt(value, 0, int64(24*time.Hour/unit)-1)
}

func exactDays(value any) (int64, bool) {
	if v, ok := value.(Date); ok {
		value = v.days()
	}
	return exactInt(value, math.MinInt32, math.MaxInt32)
}

// columns matches the keys of rows to a fixed list of names.
type columns struct {
	names       []string
	places      map[string]int
	ignoreExtra bool
}

func newColumns(names []string, ignoreExtra bool) (*columns, error) {
	c := &columns{names: names, places: make(map[string]int, len(names)), ignoreExtra: ignoreExtra}
	for i, name := range names {
		if _, seen := c.places[name]; seen {
			return nil, unsupported("two columns are named %q", name)
		}
		c.places[name] = i
	}
	return c, nil
}

// absent stands for the value of a key that a row lacks.
type absent struct{}

// arrange returns a member per column, in the columns' order. That is row itself if it has them so.
func (c *columns) arrange(row Object) (Object, error) {
	if slices.EqualFunc(row, c.names, func(member Member, name string) bool { return member.Key == name }) {
		return row, nil
	}
	arranged := make(Object, len(c.names))
	for i, name := range c.names {
		arranged[i] = Member{name, absent{}}
	}
	for _, member := range row {
		if at, ok := c.places[member.Key]; ok {
			arranged[at].Value = member.Value
		} else if !c.ignoreExtra {
			return nil, unsupported("there is no column for the key %q; add one, or set IgnoreExtra", member.Key)
		}
	}
	return arranged, nil
}
