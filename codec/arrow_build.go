package codec

import (
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/timeloom/timeloom/internal/arrowcheck"
)

// A batch of rows ends at either bound, which keeps memory small and Arrow's 32-bit offsets safe.
const (
	batchRows  = 16384
	batchBytes = 16 << 20
)

const maxColumnDepth = arrowcheck.MaxDepth

var errColumnsTooDeep = fmt.Errorf("%w: columns are nested more than %d deep", ErrLimit, maxColumnDepth)

// batchBuilder turns rows into Arrow batches, and refuses every value that its column would change.
type batchBuilder struct {
	ignoreExtra bool
	bytes       int // roughly, in the batch so far
}

// appender adds a value to a column. After an error the column is of no use.
type appender func(value any) error

func batchesOf(schema *arrow.Schema, rows Rows, ignoreExtra bool) Batches {
	return produce(func(emit func(arrow.RecordBatch) error) error {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		defer builder.Release()
		b := batchBuilder{ignoreExtra: ignoreExtra}
		add, err := b.members(schema.Fields(), builder.Fields())
		if err != nil {
			return err
		}
		pending := 0
		flush := func() error {
			batch := builder.NewRecordBatch()
			defer batch.Release()
			pending, b.bytes = 0, 0
			return emit(batch)
		}
		err = consume(rows, func(row any) error {
			object, err := asRow(row)
			if err != nil {
				return err
			}
			if schema.NumFields() == 0 && len(object) == 0 {
				return unsupported("a table without columns cannot hold rows")
			}
			if err := add(object); err != nil {
				return err
			}
			if pending++; pending < batchRows && b.bytes < batchBytes {
				return nil
			}
			return flush()
		})
		if err != nil || pending == 0 {
			return err
		}
		return flush()
	})
}

func columnsOf(fields []arrow.Field, ignoreExtra bool) (*columns, error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return newColumns(names, ignoreExtra)
}

func (b *batchBuilder) members(fields []arrow.Field, builders []array.Builder) (func(Object) error, error) {
	columns, err := columnsOf(fields, b.ignoreExtra)
	if err != nil {
		return nil, err
	}
	appenders := make([]appender, len(fields))
	for i, field := range fields {
		if appenders[i], err = b.field(field, builders[i]); err != nil {
			return nil, underKey(field.Name, err)
		}
	}
	return func(object Object) error {
		object, err := columns.arrange(object)
		if err != nil {
			return err
		}
		for i, add := range appenders {
			if err := add(object[i].Value); err != nil {
				return underKey(object[i].Key, err)
			}
		}
		return nil
	}, nil
}

func (b *batchBuilder) field(field arrow.Field, builder array.Builder) (appender, error) {
	add, err := b.nested(field.Type, builder)
	if err != nil {
		return nil, err
	}
	return func(value any) (err error) {
		b.bytes += 8
		switch value.(type) {
		case nil, bool, int64, float64, string:
		case absent:
			value = nil
		default:
			if value, err = portable(value); err != nil {
				return err
			}
		}
		if value != nil {
			return add(value)
		}
		if !field.Nullable {
			return unsupported("the value is null or missing, and the field is not nullable")
		}
		builder.AppendNull()
		return nil
	}, nil
}

func misfit(value any, t arrow.DataType) error {
	return unsupported("%s does not fit the type %s", describe(value), t)
}

func (b *batchBuilder) nested(t arrow.DataType, builder array.Builder) (appender, error) {
	switch builder := builder.(type) {
	case *array.StructBuilder:
		builders := make([]array.Builder, builder.NumField())
		for i := range builders {
			builders[i] = builder.FieldBuilder(i)
		}
		add, err := b.members(t.(*arrow.StructType).Fields(), builders)
		return func(value any) error {
			object, ok := asObject(value)
			if !ok {
				return misfit(value, t)
			}
			builder.Append(true)
			return add(object)
		}, err
	case *array.MapBuilder:
		return b.mapping(t.(*arrow.MapType), builder)
	case array.ListLikeBuilder:
		add, err := b.field(t.(arrow.ListLikeType).ElemField(), builder.ValueBuilder())
		fixed, isFixed := t.(*arrow.FixedSizeListType)
		return func(value any) error {
			items, ok := value.([]any)
			if !ok {
				return misfit(value, t)
			}
			if isFixed && len(items) != int(fixed.Len()) {
				return unsupported("the list has %d items, not %d", len(items), fixed.Len())
			}
			builder.Append(true)
			for _, item := range items {
				if err := add(item); err != nil {
					return err
				}
			}
			return nil
		}, err
	}
	if add := b.scalar(t, builder); add != nil {
		return add, nil
	}
	return nil, unsupported("values of the type %s cannot be written", t)
}

func (b *batchBuilder) mapping(t *arrow.MapType, builder *array.MapBuilder) (appender, error) {
	addKey, err := b.field(t.KeyField(), builder.KeyBuilder())
	if err != nil {
		return nil, err
	}
	addItem, err := b.field(t.ItemField(), builder.ItemBuilder())
	return func(value any) error {
		pairs, ok := asPairs(value)
		if !ok {
			return misfit(value, t)
		}
		builder.Append(true)
		for _, pair := range pairs {
			if err := addKey(pair.Key); err != nil {
				return err
			}
			if err := addItem(pair.Value); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// asPairs also takes a list of pairs, which is how PyArrow gives a map.
func asPairs(value any) (Map, bool) {
	switch v := value.(type) {
	case Object:
		return v.pairs(), true
	case []any:
		pairs := make(Map, len(v))
		for i, item := range v {
			pair, _, _ := asList(item)
			if len(pair) != 2 {
				return nil, false
			}
			pairs[i] = Pair{pair[0], pair[1]}
		}
		return pairs, true
	}
	pairs, ok := value.(Map)
	return pairs, ok
}

// converted makes the appender of a column from the function that fits values to it.
func converted[T any](t arrow.DataType, add func(T), convert func(any) (T, bool)) appender {
	return func(value any) error {
		v, ok := convert(value)
		if !ok {
			return misfit(value, t)
		}
		add(v)
		return nil
	}
}

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// counted is converted for a column of integers, which refuses those that T does not hold.
func counted[T integer](t arrow.DataType, add func(T), count func(any) (int64, bool)) appender {
	return converted(t, add, func(value any) (T, bool) {
		n, ok := count(value)
		return T(n), ok && int64(T(n)) == n && (T(n) < 0) == (n < 0)
	})
}

func wholeNumber(value any) (int64, bool) { return exactInt(value, math.MinInt64, math.MaxInt64) }

func (b *batchBuilder) text(value any) (string, bool) {
	s, ok := value.(string)
	b.bytes += len(s)
	return s, ok && utf8.ValidString(s) && len(s) < math.MaxInt32-batchBytes
}

func (b *batchBuilder) binary(value any) ([]byte, bool) {
	data, ok := value.([]byte)
	if s, isText := value.(string); isText {
		data, ok = []byte(s), true
	}
	b.bytes += len(data)
	return data, ok && len(data) < math.MaxInt32-batchBytes
}

// scalar returns nil for a type that it does not know.
func (b *batchBuilder) scalar(t arrow.DataType, builder array.Builder) appender {
	switch builder := builder.(type) {
	case *array.NullBuilder:
		return func(value any) error { return misfit(value, t) }
	case *array.BooleanBuilder:
		return converted(t, builder.Append, func(value any) (truth, ok bool) {
			truth, ok = value.(bool)
			return truth, ok
		})
	case *array.Int8Builder:
		return counted(t, builder.Append, wholeNumber)
	case *array.Int16Builder:
		return counted(t, builder.Append, wholeNumber)
	case *array.Int32Builder:
		return counted(t, builder.Append, wholeNumber)
	case *array.Int64Builder:
		return converted(t, builder.Append, wholeNumber)
	case *array.Uint8Builder:
		return counted(t, builder.Append, wholeNumber)
	case *array.Uint16Builder:
		return counted(t, builder.Append, wholeNumber)
	case *array.Uint32Builder:
		return counted(t, builder.Append, wholeNumber)
	case *array.Uint64Builder:
		return converted(t, builder.Append, func(value any) (uint64, bool) {
			if large, ok := value.(uint64); ok {
				return large, true
			}
			n, ok := exactInt(value, 0, math.MaxInt64)
			return uint64(n), ok
		})
	case *array.Float32Builder:
		return converted(t, builder.Append, func(value any) (float32, bool) {
			f, ok := exactFloat(value, 32)
			return float32(f), ok
		})
	case *array.Float64Builder:
		return converted(t, builder.Append, func(value any) (float64, bool) { return exactFloat(value, 64) })
	case *array.StringBuilder:
		return converted(t, builder.Append, b.text)
	case *array.LargeStringBuilder:
		return converted(t, builder.Append, b.text)
	case *array.BinaryBuilder:
		return converted(t, builder.Append, b.binary)
	case *array.FixedSizeBinaryBuilder:
		return converted(t, builder.Append, func(value any) ([]byte, bool) {
			data, ok := b.binary(value)
			return data, ok && len(data) == t.(*arrow.FixedSizeBinaryType).ByteWidth
		})
	case *array.Decimal128Builder:
		decimal := t.(*arrow.Decimal128Type)
		return converted(t, builder.Append, func(value any) (decimal128.Num, bool) {
			if n, ok := exactDecimal(value, int(decimal.Precision), int(decimal.Scale)); ok {
				return decimal128.FromBigInt(n), true
			}
			return decimal128.Num{}, false
		})
	}
	return temporal(t, builder)
}

func temporal(t arrow.DataType, builder array.Builder) appender {
	var unit time.Duration
	if t, ok := t.(arrow.TemporalWithUnit); ok {
		unit = t.TimeUnit().Multiplier()
	}
	timeOfDay := func(value any) (int64, bool) { return exactTimeOfDay(value, unit) }
	switch builder := builder.(type) {
	case *array.Date32Builder:
		return counted(t, builder.Append, exactDays)
	case *array.Date64Builder:
		return counted(t, builder.Append, func(value any) (int64, bool) {
			const millisPerDay = 1000 * secondsPerDay
			if millis, ok := value.(int64); ok {
				return millis, millis%millisPerDay == 0
			}
			days, ok := exactDays(value)
			return days * millisPerDay, ok
		})
	case *array.Time32Builder:
		return counted(t, builder.Append, timeOfDay)
	case *array.Time64Builder:
		return counted(t, builder.Append, timeOfDay)
	case *array.TimestampBuilder:
		zoned := t.(*arrow.TimestampType).TimeZone != ""
		return counted(t, builder.Append, func(value any) (int64, bool) { return exactStamp(value, unit, zoned) })
	case *array.DurationBuilder:
		return counted(t, builder.Append, func(value any) (int64, bool) {
			if d, ok := value.(time.Duration); ok {
				return int64(d / unit), d%unit == 0
			}
			return wholeNumber(value)
		})
	}
	return nil
}
