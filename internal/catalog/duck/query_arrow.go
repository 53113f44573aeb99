package duck

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	c "github.com/duckdb/duckdb-go-bindings"
)

// ArrowRows gives a result as Arrow batches. Sums and other 128-bit integers become int64, decimals float64, enums
// and UUIDs text, and a map a list of its entries.
type ArrowRows struct {
	Schema *arrow.Schema

	rows    *Rows
	copiers []copier
	builder *array.RecordBuilder
}

// copier appends rows [start, end) of a vector to a builder.
type copier func(vector c.Vector, start, end int, to array.Builder) error

// Arrow takes over reading the rows. The caller still closes them.
func (r *Rows) Arrow() (*ArrowRows, error) {
	a := &ArrowRows{rows: r, copiers: make([]copier, len(r.columns))}
	fields := make([]arrow.Field, len(r.columns))
	for i, column := range r.columns {
		var err error
		fields[i] = arrow.Field{Name: column.Name, Nullable: true}
		if fields[i].Type, a.copiers[i], err = translate(c.ColumnLogicalType(r.result, c.IdxT(i))); err != nil {
			return nil, fmt.Errorf("the column %q %w", column.Name, err)
		}
	}
	a.Schema = arrow.NewSchema(fields, nil)
	a.builder = array.NewRecordBuilder(memory.DefaultAllocator, a.Schema)
	return a, nil
}

// Next returns the next batch, which the caller owns, or nil at the end.
func (a *ArrowRows) Next() (arrow.RecordBatch, error) {
	n := a.rows.NextChunk()
	if n == 0 {
		return nil, a.rows.Err()
	}
	for i, column := range a.rows.columns {
		if err := a.copiers[i](column.handle, 0, n, a.builder.Field(i)); err != nil {
			return nil, fmt.Errorf("the column %q %w", column.Name, err)
		}
	}
	return a.builder.NewRecordBatch(), nil
}

// cells makes a copier from what it does with one value that is not null.
func cells[B array.Builder](copyCell func(v *Vector, row int, to B) error) copier {
	return func(handle c.Vector, start, end int, to array.Builder) error {
		var v Vector
		v.load(handle)
		builder := to.(B)
		for row := start; row < end; row++ {
			if v.IsNull(row) {
				builder.AppendNull()
			} else if err := copyCell(&v, row, builder); err != nil {
				return err
			}
		}
		return nil
	}
}

type appendable[T any] interface {
	array.Builder
	Append(T)
}

func mapped[From, To any](t arrow.DataType, convert func(From) (To, error)) (arrow.DataType, copier, error) {
	return t, cells(func(v *Vector, row int, to appendable[To]) error {
		value, err := convert(Data[From](v, row+1)[row])
		to.Append(value)
		return err
	}), nil
}

func same[T any](t arrow.DataType) (arrow.DataType, copier, error) {
	return mapped(t, func(value T) (T, error) { return value, nil })
}

type hugeInt struct {
	lower uint64
	upper int64
}

type interval struct {
	months, days int32
	micros       int64
}

func needsCast(what string) error {
	return fmt.Errorf("%s; cast it, for instance with ::VARCHAR", what)
}

// translate destroys logical.
func translate(logical c.LogicalType) (arrow.DataType, copier, error) {
	defer c.DestroyLogicalType(&logical)
	switch id := c.GetTypeId(logical); id {
	case c.TypeBoolean:
		return same[bool](arrow.FixedWidthTypes.Boolean)
	case c.TypeTinyInt:
		return same[int8](arrow.PrimitiveTypes.Int8)
	case c.TypeSmallInt:
		return same[int16](arrow.PrimitiveTypes.Int16)
	case c.TypeInteger, c.TypeSQLNull:
		return same[int32](arrow.PrimitiveTypes.Int32)
	case c.TypeBigInt:
		return same[int64](arrow.PrimitiveTypes.Int64)
	case c.TypeUTinyInt:
		return same[uint8](arrow.PrimitiveTypes.Uint8)
	case c.TypeUSmallInt:
		return same[uint16](arrow.PrimitiveTypes.Uint16)
	case c.TypeUInteger:
		return same[uint32](arrow.PrimitiveTypes.Uint32)
	case c.TypeUBigInt:
		return same[uint64](arrow.PrimitiveTypes.Uint64)
	case c.TypeFloat:
		return same[float32](arrow.PrimitiveTypes.Float32)
	case c.TypeDouble:
		return same[float64](arrow.PrimitiveTypes.Float64)
	case c.TypeDate:
		return same[arrow.Date32](arrow.PrimitiveTypes.Date32)
	case c.TypeTime:
		return same[arrow.Time64](arrow.FixedWidthTypes.Time64us)
	case c.TypeTimestampS:
		return same[arrow.Timestamp](&arrow.TimestampType{Unit: arrow.Second})
	case c.TypeTimestampMS:
		return same[arrow.Timestamp](&arrow.TimestampType{Unit: arrow.Millisecond})
	case c.TypeTimestamp:
		return same[arrow.Timestamp](&arrow.TimestampType{Unit: arrow.Microsecond})
	case c.TypeTimestampNS:
		return same[arrow.Timestamp](&arrow.TimestampType{Unit: arrow.Nanosecond})
	case c.TypeTimestampTZ:
		return same[arrow.Timestamp](arrow.FixedWidthTypes.Timestamp_us)
	case c.TypeInterval:
		return mapped(arrow.FixedWidthTypes.Duration_us, func(i interval) (arrow.Duration, error) {
			const microsPerDay, maxDays = 86400_000_000, 50_000_000
			if i.months != 0 || max(i.days, -i.days) > maxDays || max(i.micros, -i.micros) > maxDays*microsPerDay {
				return 0, needsCast("has an interval of months or of ages")
			}
			return arrow.Duration(int64(i.days)*microsPerDay + i.micros), nil
		})
	case c.TypeHugeInt:
		return mapped(arrow.PrimitiveTypes.Int64, func(n hugeInt) (int64, error) {
			if n.upper != int64(n.lower)>>63 {
				return 0, needsCast("has an integer beyond 64 bits")
			}
			return int64(n.lower), nil
		})
	case c.TypeUUID:
		return mapped(arrow.BinaryTypes.String, func(n hugeInt) (string, error) {
			hex := fmt.Sprintf("%016x%016x", uint64(n.upper)^1<<63, n.lower)
			return hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:], nil
		})
	case c.TypeDecimal:
		return translateDecimal(logical)
	case c.TypeEnum:
		return translateEnum(logical)
	case c.TypeVarchar:
		return arrow.BinaryTypes.String, cells(func(v *Vector, row int, to *array.StringBuilder) error {
			to.BinaryBuilder.Append(v.Bytes(row))
			return nil
		}), nil
	case c.TypeBlob:
		return arrow.BinaryTypes.Binary, cells(func(v *Vector, row int, to *array.BinaryBuilder) error {
			to.Append(v.Bytes(row))
			return nil
		}), nil
	case c.TypeList, c.TypeMap:
		return translateList(c.ListTypeChildType(logical), c.ListVectorGetChild, (*Vector).Range)
	case c.TypeArray:
		size := int(c.ArrayTypeArraySize(logical))
		return translateList(c.ArrayTypeChildType(logical), c.ArrayVectorGetChild,
			func(_ *Vector, row int) (int, int) { return row * size, (row + 1) * size })
	case c.TypeStruct:
		return translateStruct(logical)
	}
	return nil, nil, needsCast("has a type that no file format holds")
}

// integerAt reads the integers in which decimals and enums are stored.
func integerAt(v *Vector, row int, stored Type) float64 {
	switch stored {
	case c.TypeUTinyInt:
		return float64(Data[uint8](v, row+1)[row])
	case c.TypeUSmallInt:
		return float64(Data[uint16](v, row+1)[row])
	case c.TypeSmallInt:
		return float64(Data[int16](v, row+1)[row])
	case c.TypeInteger, c.TypeUInteger:
		return float64(Data[int32](v, row+1)[row])
	case c.TypeBigInt:
		return float64(Data[int64](v, row+1)[row])
	}
	n := Data[hugeInt](v, row+1)[row]
	if n.upper == int64(n.lower)>>63 {
		return float64(int64(n.lower))
	}
	return math.Ldexp(float64(n.upper), 64) + float64(n.lower)
}

func translateDecimal(logical c.LogicalType) (arrow.DataType, copier, error) {
	stored, divisor := c.DecimalInternalType(logical), math.Pow10(int(c.DecimalScale(logical)))
	return arrow.PrimitiveTypes.Float64, cells(func(v *Vector, row int, to *array.Float64Builder) error {
		to.Append(integerAt(v, row, stored) / divisor)
		return nil
	}), nil
}

func translateEnum(logical c.LogicalType) (arrow.DataType, copier, error) {
	stored, labels := c.EnumInternalType(logical), make([]string, c.EnumDictionarySize(logical))
	for i := range labels {
		labels[i] = c.EnumDictionaryValue(logical, c.IdxT(i))
	}
	return arrow.BinaryTypes.String, cells(func(v *Vector, row int, to *array.StringBuilder) error {
		to.Append(labels[int(integerAt(v, row, stored))])
		return nil
	}), nil
}

func translateList(item c.LogicalType, child func(c.Vector) c.Vector, bounds func(*Vector, int) (int, int)) (arrow.DataType, copier, error) {
	itemType, copyItems, err := translate(item)
	if err != nil {
		return nil, nil, err
	}
	return arrow.ListOf(itemType), cells(func(v *Vector, row int, to *array.ListBuilder) error {
		to.Append(true)
		if start, end := bounds(v, row); start < end {
			return copyItems(child(v.handle), start, end, to.ValueBuilder())
		}
		return nil
	}), nil
}

func translateStruct(logical c.LogicalType) (arrow.DataType, copier, error) {
	fields := make([]arrow.Field, c.StructTypeChildCount(logical))
	copiers := make([]copier, len(fields))
	for i := range fields {
		var err error
		if fields[i] = (arrow.Field{Name: c.StructTypeChildName(logical, c.IdxT(i)), Nullable: true}); fields[i].Name == "" {
			fields[i].Name = fmt.Sprint("v", i+1)
		}
		if fields[i].Type, copiers[i], err = translate(c.StructTypeChildType(logical, c.IdxT(i))); err != nil {
			return nil, nil, err
		}
	}
	return arrow.StructOf(fields...), cells(func(v *Vector, row int, to *array.StructBuilder) error {
		to.Append(true)
		for i, copyField := range copiers {
			if err := copyField(c.StructVectorGetChild(v.handle, c.IdxT(i)), row, row+1, to.FieldBuilder(i)); err != nil {
				return err
			}
		}
		return nil
	}), nil
}
