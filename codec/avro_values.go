package codec

import (
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/avro"
)

// The library encodes and decodes. It calls the functions here on each value, to turn its Go types into ours and back.

// onEveryType registers a conversion for each type by name, since only then does the library leave logical types to it.
func onEveryType(conversion avro.CustomType) (options []avro.SchemaOpt) {
	for _, conversion.AvroType = range avroTypeNames {
		if conversion.AvroType != "union" {
			options = append(options, conversion)
		}
	}
	return options
}

var avroUnits = map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": 1}

// logicalOf returns decimal, date, time, timestamp or local-timestamp, the last three with their unit. Other logical
// types are treated as what they are stored as.
func logicalOf(node *avro.SchemaNode) (kind string, unit time.Duration) {
	if node.LogicalType == "" || !node.OkLogicalType() {
		return "", 0
	}
	at := strings.LastIndexByte(node.LogicalType, '-')
	if unit = avroUnits[node.LogicalType[at+1:]]; unit != 0 {
		return node.LogicalType[:at], unit
	}
	if node.LogicalType == "date" || node.LogicalType == "decimal" && node.Precision <= maxDigits {
		return node.LogicalType, 0
	}
	return "", 0
}

// avroRecords holds the definitions of a schema's records by their full names, which is all that the library passes on.
type avroRecords map[string]*avro.SchemaNode

func (records avroRecords) add(node *avro.SchemaNode) {
	if node == nil {
		return
	}
	if node.Type == "record" || node.Type == "error" {
		name := node.Name
		if node.Namespace != "" && !strings.Contains(name, ".") {
			name = node.Namespace + "." + name
		}
		records[name] = node
	}
	for i := range node.Fields {
		records.add(&node.Fields[i].Type)
	}
	for i := range node.Branches {
		records.add(&node.Branches[i])
	}
	records.add(node.Items)
	records.add(node.Values)
}

func (records avroRecords) fields(name string) ([]avro.SchemaField, error) {
	if node := records[name]; node != nil {
		return node.Fields, nil
	}
	return nil, unsupported("the Avro record %.40q has a name that cannot be resolved", name)
}

// valueBytes is roughly what a decoded value takes in memory.
const valueBytes = 32

// avroDecoder makes our values, and counts their memory.
type avroDecoder struct {
	records     avroRecords
	input       countingReader
	used, limit int64
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

func (d *avroDecoder) value(stored any, node *avro.SchemaNode) (any, error) {
	// Each byte of input pays for two values, so that only compression and values of no bytes meet the limit.
	if d.used += valueBytes; d.used-2*valueBytes*d.input.count > d.limit {
		return nil, tooLarge("the input expands to", d.limit)
	}
	logical, unit := logicalOf(node)
	switch v := stored.(type) {
	case int32:
		return fromAvroInteger(int64(v), logical, unit), nil
	case int64:
		return fromAvroInteger(v, logical, unit), nil
	case float32:
		return float64(v), nil
	case string:
		d.used += int64(len(v))
		return v, checkAvroText(v)
	case []byte:
		if d.used += int64(len(v)); logical == "decimal" {
			return Decimal{fromTwosComplement(v), node.Scale}, nil
		}
	case map[string]any:
		if node.Type == "map" {
			return fromAvroMap(v)
		}
		return d.record(v, node.Name)
	}
	return stored, nil
}

func checkAvroText(s string) error {
	if !utf8.ValidString(s) {
		return malformed("the text %.40q is not UTF-8", s)
	}
	return nil
}

func fromAvroInteger(n int64, logical string, unit time.Duration) any {
	switch logical {
	case "date":
		return dateOf(n)
	case "time":
		return TimeOfDay(time.Duration(n) * unit)
	case "timestamp":
		return timeOf(n, unit)
	case "local-timestamp":
		return LocalTime{timeOf(n, unit)}
	}
	return n
}

func (d *avroDecoder) record(members map[string]any, name string) (Object, error) {
	fields, err := d.records.fields(name)
	object := make(Object, len(fields))
	for i := range fields {
		object[i] = Member{fields[i].Name, members[fields[i].Name]}
	}
	return object, err
}

func fromAvroMap(members map[string]any) (Object, error) {
	object := make(Object, 0, len(members))
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if err := checkAvroText(key); err != nil {
			return nil, err
		}
		object = append(object, Member{key, members[key]})
	}
	return object, nil
}

// avroEncoder refuses what the library would round, cut or drop.
type avroEncoder struct {
	ignoreExtra bool
	records     avroRecords
	columns     map[string]*columns
}

func (e *avroEncoder) value(value any, node *avro.SchemaNode) (any, error) {
	object, isObject := asObject(value)
	items, isList := value.([]any)
	switch {
	case isObject && (node.Type == "record" || node.Type == "error"):
		return e.record(object, node.Name)
	case isObject && node.Type == "map":
		return toAvroMap(object)
	case isList && node.Type == "array":
		return toAvroArray(items)
	}
	if text, ok := value.(string); ok && !utf8.ValidString(text) {
		return nil, notUTF8(text)
	}
	if stored, fits := toAvroScalar(value, node); fits {
		return stored, nil
	}
	if logical, _ := logicalOf(node); logical != "" {
		return nil, unsupported("%s does not fit the Avro type %s", describe(value), node.LogicalType)
	}
	return nil, unsupported("%s does not fit the Avro type %s", describe(value), node.Type)
}

func toAvroScalar(value any, node *avro.SchemaNode) (stored any, fits bool) {
	switch logical, unit := logicalOf(node); logical {
	case "date":
		return exactDays(value)
	case "time":
		return exactTimeOfDay(value, unit)
	case "timestamp", "local-timestamp":
		return exactStamp(value, unit, logical == "timestamp")
	case "decimal":
		if n, ok := exactDecimal(value, node.Precision, node.Scale); ok {
			return twosComplement(n, node.Size), true
		}
	}
	switch node.Type {
	case "int":
		return exactInt(value, math.MinInt32, math.MaxInt32)
	case "long":
		return exactInt(value, math.MinInt64, math.MaxInt64)
	case "float":
		return exactFloat(value, 32)
	case "double":
		return exactFloat(value, 64)
	case "null":
		fits = value == nil
	case "boolean":
		_, fits = value.(bool)
	case "string", "enum":
		_, fits = value.(string)
	case "bytes", "fixed":
		_, fits = value.([]byte)
	}
	return value, fits
}

// avroInput prepares a value for the library, which picks a union's branch by the Go type, and takes
// a nil slice for null.
func avroInput(value any) (any, error) {
	value, err := portable(value)
	switch v := value.(type) {
	case []any:
		return notNil(v), nil
	case []byte:
		return notNil(v), nil
	case Object:
		return notNil(v), nil
	case Map:
		return notNil(v), nil
	}
	return value, err
}

func notNil[S ~[]E, E any](items S) S {
	if items == nil {
		return S{}
	}
	return items
}

func isNullable(node avro.SchemaNode) bool {
	return node.Type == "null" || slices.ContainsFunc(node.Branches, isNullable)
}

func toAvroArray(items []any) (_ []any, err error) {
	inputs := make([]any, len(items))
	for i, item := range items {
		if inputs[i], err = avroInput(item); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func toAvroMap(object Object) (_ map[string]any, err error) {
	inputs := make(map[string]any, len(object))
	for _, member := range object {
		if !utf8.ValidString(member.Key) {
			return nil, notUTF8(member.Key)
		}
		if inputs[member.Key], err = avroInput(member.Value); err != nil {
			return nil, underKey(member.Key, err)
		}
	}
	return inputs, nil
}

func (e *avroEncoder) record(object Object, name string) (avro.ArrayRecord, error) {
	fields, err := e.records.fields(name)
	if err == nil && e.columns[name] == nil {
		names := make([]string, len(fields))
		for i, field := range fields {
			names[i] = field.Name
		}
		e.columns[name], err = newColumns(names, e.ignoreExtra)
	}
	if err != nil {
		return nil, err
	}
	if object, err = e.columns[name].arrange(object); err != nil {
		return nil, err
	}
	inputs := make(avro.ArrayRecord, len(object))
	for i, member := range object {
		if _, isAbsent := member.Value.(absent); isAbsent {
			if member.Value = fields[i].Default; member.Value == nil && !isNullable(fields[i].Type) {
				return nil, unsupported("the field %q is missing, and has no default", member.Key)
			}
		}
		if inputs[i], err = avroInput(member.Value); err != nil {
			return nil, underKey(member.Key, err)
		}
	}
	return inputs, nil
}
