package codec

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/x448/float16"
)

// objectsOf returns an Object for each of n rows, which share no memory with the columns. They lie in members, unless
// that is nil.
func objectsOf(fields []arrow.Field, columns []arrow.Array, n int, members Object) ([]any, error) {
	width := len(fields)
	if members == nil {
		members = make(Object, n*width)
	}
	for c, column := range columns {
		if firstInvalid(fields[c].Name) >= 0 {
			return nil, malformed("the name %.40q is not UTF-8", fields[c].Name)
		}
		values, err := valuesOf(column)
		if err != nil {
			return nil, underKey(fields[c].Name, err)
		}
		for i, value := range values[:n] {
			members[i*width+c] = Member{fields[c].Name, value}
		}
	}
	rows := make([]any, n)
	for i := range rows {
		rows[i] = members[i*width : (i+1)*width : (i+1)*width]
	}
	return rows, nil
}

// each returns value(i) for every element that is not null.
func each(column arrow.Array, value func(i int) any) ([]any, error) {
	values := make([]any, column.Len())
	hasNulls := column.NullN() > 0
	for i := range values {
		if !hasNulls || column.IsValid(i) {
			values[i] = value(i)
		}
	}
	return values, nil
}

func integers[T integer](column arrow.Array, raw []T) ([]any, error) {
	var last any // a run of equal values shares one allocation
	return each(column, func(i int) any {
		if last != int64(raw[i]) {
			last = int64(raw[i])
		}
		return last
	})
}

func texts(column interface {
	arrow.Array
	Value(i int) string
}) ([]any, error) {
	var last any
	var all strings.Builder // never changes what it has given out
	var err error
	values, _ := each(column, func(i int) any {
		if s := column.Value(i); last != s {
			if all.Cap()-all.Len() < len(s) {
				all = strings.Builder{}
				all.Grow(max(len(s), 4096))
			}
			all.WriteString(s)
			if last = all.String()[all.Len()-len(s):]; firstInvalid(s) >= 0 {
				err = malformed("the text %.40q is not UTF-8", s)
			}
		}
		return last
	})
	return values, err
}

func valuesOf(column arrow.Array) ([]any, error) {
	switch c := column.(type) {
	case *array.Null:
		return make([]any, c.Len()), nil
	case *array.Boolean:
		return each(c, func(i int) any { return c.Value(i) })
	case *array.Int8:
		return integers(c, c.Values())
	case *array.Int16:
		return integers(c, c.Values())
	case *array.Int32:
		return integers(c, c.Values())
	case *array.Int64:
		return integers(c, c.Values())
	case *array.Uint8:
		return integers(c, c.Values())
	case *array.Uint16:
		return integers(c, c.Values())
	case *array.Uint32:
		return integers(c, c.Values())
	case *array.Uint64:
		return each(c, func(i int) any { return fromUnsigned(c.Value(i)) })
	case *array.Float16:
		return each(c, func(i int) any { return float64(float16.Frombits(c.Value(i).Uint16()).Float32()) })
	case *array.Float32:
		return each(c, func(i int) any { return float64(c.Value(i)) })
	case *array.Float64:
		return each(c, func(i int) any { return c.Value(i) })
	case *array.String:
		return texts(c)
	case *array.LargeString:
		return texts(c)
	case *array.StringView:
		return texts(c)
	case interface{ Value(int) []byte }:
		return each(column, func(i int) any { return append([]byte{}, c.Value(i)...) })
	case *array.Decimal32, *array.Decimal64, *array.Decimal128, *array.Decimal256:
		return decimals(c)
	case array.ExtensionArray:
		return valuesOf(c.Storage())
	case *array.Dictionary:
		values, err := valuesOf(c.Dictionary())
		if err != nil {
			return nil, err
		}
		return each(c, func(i int) any { return values[c.GetValueIndex(i)] })
	case *array.Struct:
		columns := make([]arrow.Array, c.NumField())
		for i := range columns {
			columns[i] = c.Field(i)
		}
		objects, err := objectsOf(c.DataType().(*arrow.StructType).Fields(), columns, c.Len(), nil)
		if err != nil {
			return nil, err
		}
		return each(c, func(i int) any { return objects[i] })
	case array.ListLike:
		return lists(c)
	}
	return times(column)
}

func decimals(column arrow.Array) ([]any, error) {
	scale := int(column.DataType().(arrow.DecimalType).GetScale())
	if scale < -maxScale || scale > maxScale {
		return nil, unsupported("a decimal has the scale %d", scale)
	}
	size, data := column.DataType().(arrow.FixedWidthDataType).Bytes(), column.Data()
	return each(column, func(i int) any {
		digits := bytes.Clone(data.Buffers()[1].Bytes()[(data.Offset()+i)*size:][:size])
		if !machineIsBigEndian {
			slices.Reverse(digits)
		}
		return Decimal{fromTwosComplement(digits), scale}
	})
}

func lists(column array.ListLike) ([]any, error) {
	first, last := int64(column.ListValues().Len()), int64(0) // a slice of a batch uses few of its items
	for i := range column.Len() {
		start, end := column.ValueOffsets(i)
		first, last = min(first, start), max(last, end)
	}
	used := array.NewSlice(column.ListValues(), min(first, last), last)
	defer used.Release()
	items, err := valuesOf(used)
	if err != nil {
		return nil, err
	}
	return each(column, func(i int) any {
		start, end := column.ValueOffsets(i)
		list := items[start-first : end-first : end-first]
		if column.DataType().ID() != arrow.MAP {
			return list
		}
		pairs := make(Map, len(list))
		for j, entry := range list {
			pairs[j] = Pair{entry.(Object)[0].Value, entry.(Object)[1].Value}
		}
		return pairs
	})
}

func times(column arrow.Array) ([]any, error) {
	var unit time.Duration
	if t, ok := column.DataType().(arrow.TemporalWithUnit); ok {
		unit = t.TimeUnit().Multiplier()
	}
	switch c := column.(type) {
	case *array.Date32:
		return each(c, func(i int) any { return dateOf(int64(c.Value(i))) })
	case *array.Date64:
		return each(c, func(i int) any { return Date{timeOf(int64(c.Value(i)), time.Millisecond)} })
	case *array.Time32:
		return each(c, func(i int) any { return TimeOfDay(time.Duration(c.Value(i)) * unit) })
	case *array.Time64:
		return each(c, func(i int) any { return TimeOfDay(time.Duration(c.Value(i)) * unit) })
	case *array.Duration:
		var err error
		values, _ := each(c, func(i int) any {
			d := time.Duration(c.Value(i)) * unit
			if int64(d/unit) != int64(c.Value(i)) {
				err = unsupported("a duration is longer than the 292 years that Go's type holds")
			}
			return d
		})
		return values, err
	case *array.Timestamp:
		t := c.DataType().(*arrow.TimestampType)
		if t.TimeZone == "" {
			return each(c, func(i int) any { return LocalTime{timeOf(int64(c.Value(i)), unit)} })
		}
		zone, err := t.GetZone()
		if err != nil { // the instants are right in any zone
			zone = time.UTC
		}
		return each(c, func(i int) any { return timeOf(int64(c.Value(i)), unit).In(zone) })
	}
	return nil, unsupported("values of the type %s are not read", column.DataType())
}
