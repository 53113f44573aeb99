package codec

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// inferenceRows is how many rows of a stream a schema is inferred from.
const inferenceRows = 65536

// maxScale bounds a decimal's scale, so that its text stays short.
const maxScale = 1000

// observed is the narrowest type that holds the values seen so far in one place.
type observed struct {
	kind     arrow.Type
	example  any
	zoned    bool
	nanos    bool // some time is finer than a microsecond
	whole    int  // the most digits of a decimal before its point
	scale    int  // and after it
	keys     []string
	places   map[string]int
	children []*observed
}

// inferSchema finds a column for every key of every row.
func inferSchema(rows []any) (*arrow.Schema, error) {
	root := observed{kind: arrow.STRUCT}
	err := consume(rowsOf(rows), func(row any) error {
		object, err := asRow(row)
		if err != nil {
			return err
		}
		return root.seeObject(object, 0)
	})
	if err != nil {
		return nil, err
	}
	return arrow.NewSchema(root.fields(), nil), nil
}

// A tableWriter writes rows in a format that needs their schema first.
type tableWriter func(io.Writer, *arrow.Schema, Rows) error

// marshalTable is Marshal for such a format. A nil schema is inferred from all rows.
func marshalTable(value any, schema *arrow.Schema, write tableWriter) ([]byte, error) {
	list, err := listOfRows(value)
	if err == nil && schema == nil {
		schema, err = inferSchema(list)
	}
	if err != nil {
		return nil, err
	}
	return gather(func(w io.Writer) error { return write(w, schema, rowsOf(list)) })
}

// streamTable is WriteRows for such a format. A nil schema is inferred from the start of the stream.
func streamTable(w io.Writer, rows Rows, schema *arrow.Schema, write tableWriter) error {
	if schema != nil {
		return write(w, schema, rows)
	}
	next, stop := iter.Pull2(rows)
	defer stop()
	var first []any
	for len(first) < inferenceRows {
		row, err, ok := next()
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		first = push(first, row)
	}
	schema, err := inferSchema(first)
	if err != nil {
		return err
	}
	pastFirst := false
	err = write(w, schema, func(yield func(any, error) bool) {
		for _, row := range first {
			if !yield(row, nil) {
				return
			}
		}
		first = nil
		for row, err, ok := next(); ok; row, err, ok = next() {
			if pastFirst = true; !yield(row, err) {
				return
			}
		}
	})
	if pastFirst && errors.Is(err, ErrUnsupported) {
		return fmt.Errorf("%w (the schema was inferred from the first %d rows; set Schema)", err, inferenceRows)
	}
	return err
}

func asRow(row any) (Object, error) {
	row, err := portable(row)
	if err != nil {
		return nil, err
	}
	object, ok := asObject(row)
	if !ok {
		return nil, unsupported("a row is a mapping with text keys, not %s", describe(row))
	}
	return object, nil
}

func (o *observed) see(value any, depth int) error {
	value, err := portable(value)
	if err != nil {
		return err
	}
	switch v := value.(type) {
	case nil:
		return nil
	case bool:
		return o.become(arrow.BOOL, value)
	case int64:
		return o.become(arrow.INT64, value)
	case uint64:
		return o.become(arrow.UINT64, value)
	case float64:
		return o.become(arrow.FLOAT64, value)
	case string:
		return o.become(arrow.STRING, value)
	case []byte:
		return o.become(arrow.BINARY, value)
	case Date:
		return o.become(arrow.DATE32, value)
	case TimeOfDay:
		o.nanos = o.nanos || v%1000 != 0
		return o.become(arrow.TIME64, value)
	case time.Duration:
		o.nanos = o.nanos || v%1000 != 0
		return o.become(arrow.DURATION, value)
	case LocalTime:
		return o.seeStamp(value, v.Time, false)
	case time.Time:
		return o.seeStamp(value, v, true)
	case Decimal:
		o.scale = max(o.scale, v.Scale)
		o.whole = max(o.whole, len(new(big.Int).Abs(v.unscaled()).String())-v.Scale)
		return o.become(arrow.DECIMAL128, value)
	case []any:
		return o.seeList(value, v, depth)
	}
	object, ok := asObject(value)
	if !ok {
		return unsupported("no type is inferred from %s; give a schema", describe(value))
	}
	if err := o.become(arrow.STRUCT, value); err != nil {
		return err
	}
	return o.seeObject(object, depth)
}

// widerKinds lists the different kinds that can share a column, and the kind of that column. Writing checks that
// every value does fit.
var widerKinds = map[[2]arrow.Type]arrow.Type{
	{arrow.INT64, arrow.FLOAT64}:  arrow.FLOAT64,
	{arrow.UINT64, arrow.FLOAT64}: arrow.FLOAT64,
	{arrow.INT64, arrow.UINT64}:   arrow.UINT64,
	{arrow.STRING, arrow.BINARY}:  arrow.BINARY,
}

func (o *observed) become(kind arrow.Type, value any) error {
	if o.kind == kind {
		return nil
	}
	if o.kind == arrow.NULL {
		o.kind, o.example = kind, value
		return nil
	}
	for _, pair := range [][2]arrow.Type{{o.kind, kind}, {kind, o.kind}} {
		if wider, ok := widerKinds[pair]; ok {
			o.kind = wider
			return nil
		}
	}
	return o.clash(value)
}

func (o *observed) clash(value any) error {
	return unsupported("%s cannot share a column with %s", describe(value), describe(o.example))
}

func (o *observed) seeStamp(value any, t time.Time, zoned bool) error {
	if o.kind == arrow.TIMESTAMP && o.zoned != zoned {
		return o.clash(value)
	}
	o.zoned, o.nanos = zoned, o.nanos || t.Nanosecond()%1000 != 0
	return o.become(arrow.TIMESTAMP, value)
}

func (o *observed) seeList(value any, items []any, depth int) error {
	if err := o.become(arrow.LIST, value); err != nil {
		return err
	}
	if depth >= maxColumnDepth {
		return errColumnsTooDeep
	}
	if o.children == nil {
		o.children = []*observed{{}}
	}
	for _, item := range items {
		if err := o.children[0].see(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (o *observed) seeObject(object Object, depth int) error {
	if depth >= maxColumnDepth {
		return errColumnsTooDeep
	}
	for i, member := range object {
		if i >= len(o.keys) || o.keys[i] != member.Key {
			i = o.place(member.Key)
		}
		if err := o.children[i].see(member.Value, depth+1); err != nil {
			return underKey(member.Key, err)
		}
	}
	return nil
}

func (o *observed) place(key string) int {
	i, ok := o.places[key]
	if !ok {
		if o.places == nil {
			o.places = map[string]int{}
		}
		i, o.places[key] = len(o.keys), len(o.keys)
		o.keys, o.children = append(o.keys, key), append(o.children, &observed{})
	}
	return i
}

func (o *observed) fields() []arrow.Field {
	fields := make([]arrow.Field, len(o.keys))
	for i, key := range o.keys {
		fields[i] = arrow.Field{Name: key, Type: o.children[i].dataType(), Nullable: true}
	}
	return fields
}

func (o *observed) dataType() arrow.DataType {
	unit := arrow.Microsecond
	if o.nanos {
		unit = arrow.Nanosecond
	}
	switch o.kind {
	case arrow.BOOL:
		return arrow.FixedWidthTypes.Boolean
	case arrow.INT64:
		return arrow.PrimitiveTypes.Int64
	case arrow.UINT64:
		return arrow.PrimitiveTypes.Uint64
	case arrow.FLOAT64:
		return arrow.PrimitiveTypes.Float64
	case arrow.STRING:
		return arrow.BinaryTypes.String
	case arrow.BINARY:
		return arrow.BinaryTypes.Binary
	case arrow.DATE32:
		return arrow.PrimitiveTypes.Date32
	case arrow.TIME64:
		return &arrow.Time64Type{Unit: unit}
	case arrow.DURATION:
		return &arrow.DurationType{Unit: unit}
	case arrow.TIMESTAMP:
		if o.zoned {
			return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
		}
		return &arrow.TimestampType{Unit: unit}
	case arrow.DECIMAL128: // what 38 digits do not hold is refused when it is written
		return &arrow.Decimal128Type{Precision: int32(min(max(o.whole+o.scale, 1), 38)), Scale: int32(min(o.scale, 38))}
	case arrow.LIST:
		return arrow.ListOf(o.children[0].dataType())
	case arrow.STRUCT:
		return arrow.StructOf(o.fields()...)
	}
	return arrow.Null
}
