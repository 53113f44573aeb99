package codec

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// ParquetSchema makes a schema from the JSON of a list of fields, each as for [ParquetField].
func ParquetSchema(spec string) (*arrow.Schema, error) {
	fields, err := parseSpec(spec, specFields)
	if err != nil {
		return nil, err
	}
	return arrow.NewSchema(fields, nil), nil
}

// ParquetField makes a field from the JSON [name, type, nullable, metadata], whose type is as for [ParquetType].
// The last two may be left out, and then the field is nullable.
func ParquetField(spec string) (arrow.Field, error) { return parseSpec(spec, specField) }

// ParquetType makes a type from JSON: the name of PyArrow's function for it, such as "int8" with its quotes, or a list
// of that name and the arguments, such as ["list_", "float32", 3].
func ParquetType(spec string) (arrow.DataType, error) { return parseSpec(spec, specType) }

func parseSpec[T any](text string, parse func(any) (T, error)) (result T, err error) {
	spec, err := JSON{}.Unmarshal([]byte(text))
	if err != nil {
		return result, err
	}
	return parse(spec)
}

func badSpec(spec any, want string) error {
	text, _ := JSON{Compact: true}.Marshal(spec) // it came from JSON, and is only for the message
	return malformed("the spec %.80s should be %s", text, want)
}

func specFields(spec any) ([]arrow.Field, error) {
	items, ok := spec.([]any)
	if !ok {
		return nil, badSpec(spec, "a list of fields")
	}
	fields := make([]arrow.Field, len(items))
	for i, item := range items {
		var err error
		if fields[i], err = specField(item); err != nil {
			return nil, err
		}
	}
	_, err := columnsOf(fields, false)
	return fields, err
}

func specField(spec any) (field arrow.Field, err error) {
	items, _ := spec.([]any)
	args := specArguments{rest: items}
	field.Name = argument[string](&args, nil)
	field.Type = args.dataType()
	field.Nullable = argument(&args, new(true))
	if args.skipNull(); len(args.rest) > 0 {
		var keys, values []string
		for _, member := range argument[Object](&args, nil) {
			value, ok := member.Value.(string)
			keys, values, args.bad = append(keys, member.Key), append(values, value), args.bad || !ok
		}
		field.Metadata = arrow.NewMetadata(keys, values)
	}
	return field, args.finish(spec, "[name, type, nullable?, metadata of text?]")
}

// specArguments takes the items of a spec one by one, and remembers whether any was wrong.
type specArguments struct {
	rest []any
	bad  bool
	err  error // from a nested spec
}

// argument takes the next item. With a fallback it may be null or left out.
func argument[T any](a *specArguments, fallback *T) T {
	if fallback != nil && (a.skipNull() || len(a.rest) == 0) {
		return *fallback
	}
	var item any
	if len(a.rest) > 0 {
		item, a.rest = a.rest[0], a.rest[1:]
	}
	value, ok := item.(T)
	a.bad = a.bad || !ok
	return value
}

func (a *specArguments) skipNull() bool {
	isNull := len(a.rest) > 0 && a.rest[0] == nil
	if isNull {
		a.rest = a.rest[1:]
	}
	return isNull
}

func (a *specArguments) integer(low, high int64, fallback *int64) int32 {
	n := argument(a, fallback)
	a.bad = a.bad || n < low || n > high
	return int32(n)
}

// dataType returns the null type in place of a wrong one.
func (a *specArguments) dataType() arrow.DataType {
	item := argument[any](a, nil)
	if a.bad || a.err != nil {
		return arrow.Null
	}
	t, err := specType(item)
	if err != nil {
		a.err = err
		return arrow.Null
	}
	return t
}

func (a *specArguments) unit(allowed ...arrow.TimeUnit) arrow.TimeUnit {
	name := argument[string](a, nil)
	for _, unit := range allowed {
		if unit.String() == name {
			return unit
		}
	}
	a.bad = true
	return arrow.Second
}

func (a *specArguments) finish(spec any, want string) error {
	if a.err == nil && (a.bad || len(a.rest) > 0) {
		return badSpec(spec, want)
	}
	return a.err
}

var plainTypes = map[string]arrow.DataType{
	"null": arrow.Null, "bool_": arrow.FixedWidthTypes.Boolean,
	"int8": arrow.PrimitiveTypes.Int8, "uint8": arrow.PrimitiveTypes.Uint8,
	"int16": arrow.PrimitiveTypes.Int16, "uint16": arrow.PrimitiveTypes.Uint16,
	"int32": arrow.PrimitiveTypes.Int32, "uint32": arrow.PrimitiveTypes.Uint32,
	"int64": arrow.PrimitiveTypes.Int64, "uint64": arrow.PrimitiveTypes.Uint64,
	"float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "utf8": arrow.BinaryTypes.String,
	"large_string": arrow.BinaryTypes.LargeString, "large_utf8": arrow.BinaryTypes.LargeString,
	"large_binary": arrow.BinaryTypes.LargeBinary,
	"date32":       arrow.PrimitiveTypes.Date32, "date64": arrow.PrimitiveTypes.Date64,
	"month_day_nano_interval": arrow.FixedWidthTypes.MonthDayNanoInterval,
}

func specType(spec any) (arrow.DataType, error) {
	items, ok := spec.([]any)
	if !ok {
		items = []any{spec}
	}
	args := &specArguments{rest: items}
	name := argument[string](args, nil)
	t, want := plainTypes[name], "no arguments"
	switch name {
	case "binary":
		t, want = arrow.BinaryTypes.Binary, "a length, or none"
		if size := args.integer(-1, math.MaxInt32, new(int64(-1))); size >= 0 {
			t = &arrow.FixedSizeBinaryType{ByteWidth: int(size)}
		}
	case "time32":
		t, want = &arrow.Time32Type{Unit: args.unit(arrow.Second, arrow.Millisecond)}, "the unit s or ms"
	case "time64":
		t, want = &arrow.Time64Type{Unit: args.unit(arrow.Microsecond, arrow.Nanosecond)}, "the unit us or ns"
	case "duration":
		t, want = &arrow.DurationType{Unit: args.unit(arrow.TimeUnitValues...)}, "the unit s, ms, us or ns"
	case "timestamp":
		t = &arrow.TimestampType{Unit: args.unit(arrow.TimeUnitValues...), TimeZone: argument(args, new(""))}
		want = "the unit s, ms, us or ns, and a zone or none"
	case "decimal128":
		precision := args.integer(1, 38, nil)
		t = &arrow.Decimal128Type{Precision: precision, Scale: args.integer(-maxScale, maxScale, new(int64(0)))}
		want = "a precision of 1 to 38, and a scale or none"
	case "list_":
		item := args.dataType()
		t, want = arrow.ListOf(item), "the type of the items, and a positive size or none"
		if size := args.integer(-1, math.MaxInt32, new(int64(-1))); size > 0 {
			t = arrow.FixedSizeListOf(size, item)
		} else if size == 0 {
			args.bad = true
		}
	case "large_list":
		t, want = arrow.LargeListOf(args.dataType()), "the type of the items"
	case "map_":
		mapType := arrow.MapOf(args.dataType(), args.dataType())
		mapType.KeysSorted = argument(args, new(false))
		t, want = mapType, "the types of keys and values, and whether keys are sorted or nothing"
	case "dictionary":
		index := args.dataType()
		t = &arrow.DictionaryType{IndexType: index, ValueType: args.dataType(), Ordered: argument(args, new(false))}
		args.bad = args.bad || !arrow.IsInteger(index.ID())
		want = "an integer type, the type of the values, and whether they are ordered or nothing"
	case "struct":
		fields, err := specFields(argument[[]any](args, nil))
		if err != nil {
			return nil, err
		}
		t, want = arrow.StructOf(fields...), "one list of fields"
	}
	if t == nil {
		return nil, badSpec(spec, "a type such as bool_, int64, float64, string, timestamp, list_ or struct")
	}
	if err := args.finish(spec, fmt.Sprintf("%s with %s", name, want)); err != nil {
		return nil, err
	}
	return t, nil
}
