package codec

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"
)

var avroName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

var avroTypeNames = strings.Fields("null boolean int long float double string bytes fixed enum array map record union")

// AvroSchema infers the JSON of an Avro schema from one example row. An integer is an int if it fits 32 bits, and
// else a long. A mapping is a record named after its key, and the items of a list after the list, with "_item".
// Null, an empty list and a list of mixed kinds are errors, since they show no type.
func AvroSchema(example any, name, namespace string) (string, error) {
	shape, err := shapeOf(example, 0)
	if err != nil {
		return "", err
	}
	if shape.kind != "record" {
		return "", unsupported("the example is %s, not a mapping with text keys", describe(example))
	}
	root := avroNames{}.ofShape(shape, name).(Object)
	if namespace != "" {
		root = slices.Insert(root, 0, Member{"namespace", namespace})
	}
	return checkedAvroSchema(root)
}

func checkedAvroSchema(root any) (string, error) {
	text, err := JSON{}.Marshal(root)
	if err != nil {
		return "", err
	}
	if _, err := avro.Parse(string(text)); err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return string(text), nil
}

func checkAvroName(name string) error {
	if !avroName.MatchString(name) {
		return unsupported("%q cannot name an Avro field, which takes ASCII letters, _ and, after the first, digits", name)
	}
	return nil
}

// avroShape is the type of an example, before its records get names.
type avroShape struct {
	kind     string
	keys     []string
	children []*avroShape
}

func shapeOf(example any, depth int) (*avroShape, error) {
	if depth >= maxDepth {
		return nil, errTooDeep
	}
	example, err := portable(example)
	if err != nil {
		return nil, err
	}
	switch v := example.(type) {
	case bool:
		return &avroShape{kind: "boolean"}, nil
	case int64:
		if v < math.MinInt32 || v > math.MaxInt32 {
			return &avroShape{kind: "long"}, nil
		}
		return &avroShape{kind: "int"}, nil
	case float64:
		return &avroShape{kind: "double"}, nil
	case string:
		return &avroShape{kind: "string"}, nil
	case []byte:
		return &avroShape{kind: "bytes"}, nil
	case []any:
		return shapeOfList(v, depth)
	}
	object, ok := asObject(example)
	if !ok {
		return nil, unsupported("no Avro type is inferred from %s; give a schema", describe(example))
	}
	shape := &avroShape{kind: "record"}
	for _, member := range object {
		if err := checkAvroName(member.Key); err != nil {
			return nil, err
		}
		child, err := shapeOf(member.Value, depth+1)
		if err != nil {
			return nil, underKey(member.Key, err)
		}
		shape.keys, shape.children = append(shape.keys, member.Key), append(shape.children, child)
	}
	return shape, nil
}

func shapeOfList(items []any, depth int) (*avroShape, error) {
	if len(items) == 0 {
		return nil, unsupported("an empty list does not show the type of its items")
	}
	list := &avroShape{kind: "array"}
	for i, item := range items {
		shape, err := shapeOf(item, depth+1)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			list.children = []*avroShape{shape}
		} else if !list.children[0].widen(shape) {
			return nil, unsupported("item %d of a list differs in type from the first", i+1)
		}
	}
	return list, nil
}

// widen makes s hold other too, if they differ only in the width of integers.
func (s *avroShape) widen(other *avroShape) bool {
	if s.kind == "int" && other.kind == "long" || s.kind == "long" && other.kind == "int" {
		s.kind = "long"
		return true
	}
	return s.kind == other.kind && slices.Equal(s.keys, other.keys) &&
		slices.EqualFunc(s.children, other.children, (*avroShape).widen)
}

// avroNames holds the record names that a schema has used. Avro allows each once.
type avroNames map[string]bool

func (used avroNames) fresh(name string) string {
	unique := name
	for n := 2; used[unique] || slices.Contains(avroTypeNames, unique); n++ {
		unique = fmt.Sprintf("%s_%d", name, n)
	}
	used[unique] = true
	return unique
}

func (used avroNames) ofShape(s *avroShape, name string) any {
	switch s.kind {
	case "array":
		return Object{{"name", name}, {"type", "array"}, {"items", used.ofShape(s.children[0], name+"_item")}}
	case "record":
		name = used.fresh(name)
		fields := make([]any, len(s.keys))
		for i, key := range s.keys {
			fields[i] = Object{{"name", key}, {"type", used.ofShape(s.children[i], key)}}
		}
		return Object{{"name", name}, {"type", "record"}, {"fields", fields}}
	}
	return s.kind
}

// avroSchemaOf translates an Arrow schema.
func avroSchemaOf(schema *arrow.Schema) (string, error) {
	root, err := avroNames{}.ofType(arrow.StructOf(schema.Fields()...), "Row")
	if err != nil {
		return "", err
	}
	return checkedAvroSchema(root)
}

func (used avroNames) ofField(field arrow.Field, name string) (any, error) {
	t, err := used.ofType(field.Type, name)
	if err != nil || !field.Nullable || field.Type.ID() == arrow.NULL {
		return t, err
	}
	return []any{"null", t}, nil
}

var avroOfArrow = map[arrow.Type]any{
	arrow.NULL: "null", arrow.BOOL: "boolean",
	arrow.INT8: "int", arrow.INT16: "int", arrow.INT32: "int", arrow.UINT8: "int", arrow.UINT16: "int",
	arrow.INT64: "long", arrow.UINT32: "long", arrow.UINT64: "long",
	arrow.FLOAT16: "float", arrow.FLOAT32: "float", arrow.FLOAT64: "double",
	arrow.STRING: "string", arrow.LARGE_STRING: "string", arrow.STRING_VIEW: "string",
	arrow.BINARY: "bytes", arrow.LARGE_BINARY: "bytes", arrow.BINARY_VIEW: "bytes", arrow.FIXED_SIZE_BINARY: "bytes",
	arrow.DATE32: logicalType("int", "date"), arrow.DATE64: logicalType("int", "date"),
	arrow.TIME32: logicalType("int", "time-millis"), arrow.TIME64: logicalType("long", "time-micros"),
}

func logicalType(stored, name string) Object { return Object{{"type", stored}, {"logicalType", name}} }

func (used avroNames) ofType(dataType arrow.DataType, name string) (any, error) {
	switch t := dataType.(type) {
	case *arrow.TimestampType:
		logical := "timestamp-micros"
		if t.Unit.Multiplier() == time.Nanosecond {
			logical = "timestamp-nanos"
		}
		if t.TimeZone == "" {
			logical = "local-" + logical
		}
		return logicalType("long", logical), nil
	case arrow.DecimalType:
		return append(logicalType("bytes", "decimal"),
			Member{"precision", t.GetPrecision()}, Member{"scale", t.GetScale()}), nil
	case *arrow.DictionaryType:
		return used.ofType(t.ValueType, name)
	case *arrow.MapType:
		if avroOfArrow[t.KeyType().ID()] != "string" {
			return nil, unsupported("an Avro map has only text keys")
		}
		values, err := used.ofField(t.ItemField(), name+"_value")
		return Object{{"type", "map"}, {"values", values}}, err
	case arrow.ListLikeType:
		items, err := used.ofField(t.ElemField(), name+"_item")
		return Object{{"type", "array"}, {"items", items}}, err
	case *arrow.StructType:
		name = used.fresh(name)
		fields := make([]any, t.NumFields())
		for i, field := range t.Fields() {
			if err := checkAvroName(field.Name); err != nil {
				return nil, err
			}
			fieldType, err := used.ofField(field, field.Name)
			if err != nil {
				return nil, underKey(field.Name, err)
			}
			fields[i] = Object{{"name", field.Name}, {"type", fieldType}}
		}
		return Object{{"name", name}, {"type", "record"}, {"fields", fields}}, nil
	}
	if t, ok := avroOfArrow[dataType.ID()]; ok {
		return t, nil
	}
	return nil, unsupported("Avro has no type for %s", dataType)
}
