package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
	"unicode/utf8"
)

// encode appends a value in Avro's binary form.
func (t *avroType) encode(out []byte, value any, depth int) ([]byte, error) {
	value, err := portable(value)
	if err != nil {
		return nil, err
	}
	if t.kind == avroUnion {
		return t.encodeUnion(out, value, depth)
	}
	encoded, fits, err := t.tryEncode(out, value, depth)
	if err == nil && !fits {
		err = t.misfit(value)
	}
	return encoded, err
}

func (t *avroType) misfit(value any) error {
	return unsupported("%s does not fit the Avro type %s", describe(value), t)
}

// encodeUnion takes the first branch that gives the value back as it is, else the first that holds it.
func (t *avroType) encodeUnion(out []byte, value any, depth int) ([]byte, error) {
	var firstErr error
	for _, wantNatural := range []bool{true, false} {
		for i, branch := range t.children {
			if branch.isNaturalFor(value) != wantNatural {
				continue
			}
			encoded, fits, err := branch.tryEncode(binary.AppendVarint(out, int64(i)), value, depth)
			if fits && err == nil || errors.Is(err, ErrLimit) {
				return encoded, err
			}
			if firstErr == nil {
				firstErr = err
			}
		}
	}
	if firstErr != nil {
		return nil, firstErr
	}
	return nil, t.misfit(value)
}

// isNaturalFor is false where a number would come back as another kind of value, or rounded.
func (t *avroType) isNaturalFor(value any) bool {
	switch value.(type) {
	case int64:
		return (t.kind == avroInt || t.kind == avroLong) && t.logical == ""
	case float64:
		return t.kind == avroDouble
	case time.Time:
		return t.logical == "timestamp"
	}
	return true
}

// tryEncode reports false, and no error, for a value of the wrong kind or range.
func (t *avroType) tryEncode(out []byte, value any, depth int) (_ []byte, fits bool, err error) {
	if t.logical != "" {
		if value, fits = t.stored(value); !fits {
			return nil, false, nil
		}
	}
	switch t.kind {
	case avroNull:
		return out, value == nil, nil
	case avroBoolean:
		truth, ok := value.(bool)
		if truth {
			return append(out, 1), true, nil
		}
		return append(out, 0), ok, nil
	case avroInt:
		n, ok := exactInt(value, math.MinInt32, math.MaxInt32)
		return binary.AppendVarint(out, n), ok, nil
	case avroLong:
		n, ok := exactInt(value, math.MinInt64, math.MaxInt64)
		return binary.AppendVarint(out, n), ok, nil
	case avroFloat:
		f, ok := exactFloat(value, 32)
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(f))), ok, nil
	case avroDouble:
		f, ok := exactFloat(value, 64)
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(f)), ok, nil
	case avroString:
		s, ok := value.(string)
		out, err = appendAvroString(out, s)
		return out, ok, err
	case avroBytes:
		data, ok := value.([]byte)
		return append(binary.AppendVarint(out, int64(len(data))), data...), ok, nil
	case avroFixed:
		data, ok := value.([]byte)
		return append(out, data...), ok && len(data) == t.node.Size, nil
	case avroEnum:
		s, ok := value.(string)
		i := slices.Index(t.node.Symbols, s)
		return binary.AppendVarint(out, int64(i)), ok && i >= 0, nil
	}
	if depth >= maxDepth {
		return nil, false, errTooDeep
	}
	if items, ok := value.([]any); ok && t.kind == avroArray {
		out, err = t.encodeArray(out, items, depth+1)
		return out, true, err
	}
	object, ok := asObject(value)
	switch {
	case ok && t.kind == avroMap:
		out, err = t.encodeMap(out, object, depth+1)
	case ok && t.kind == avroRecord:
		out, err = t.encodeRecord(out, object, depth+1)
	default:
		return nil, false, nil
	}
	return out, true, err
}

// stored converts the value of a logical type to what Avro stores for it.
func (t *avroType) stored(value any) (any, bool) {
	switch t.logical {
	case "date":
		return exactDays(value)
	case "time":
		return exactTimeOfDay(value, t.unit)
	case "decimal":
		if _, ok := value.([]byte); ok { // as a default is given
			return value, true
		}
		n, ok := exactDecimal(value, t.node.Precision, t.node.Scale)
		if !ok {
			return nil, false
		}
		return twosComplement(n, t.node.Size), true
	}
	return exactStamp(value, t.unit, t.logical == "timestamp")
}

func appendAvroString(out []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return nil, notUTF8(s)
	}
	return append(binary.AppendVarint(out, int64(len(s))), s...), nil
}

func (t *avroType) encodeArray(out []byte, items []any, depth int) (_ []byte, err error) {
	if len(items) > 0 {
		out = binary.AppendVarint(out, int64(len(items)))
	}
	for _, item := range items {
		if out, err = t.children[0].encode(out, item, depth); err != nil {
			return nil, err
		}
	}
	return append(out, 0), nil
}

func (t *avroType) encodeMap(out []byte, object Object, depth int) (_ []byte, err error) {
	if len(object) > 0 {
		out = binary.AppendVarint(out, int64(len(object)))
	}
	for _, member := range object {
		if out, err = appendAvroString(out, member.Key); err != nil {
			return nil, err
		}
		if out, err = t.children[0].encode(out, member.Value, depth); err != nil {
			return nil, underKey(member.Key, err)
		}
	}
	return append(out, 0), nil
}

func (t *avroType) encodeRecord(out []byte, object Object, depth int) (_ []byte, err error) {
	if object, err = t.columns.arrange(object); err != nil {
		return nil, err
	}
	for i, field := range t.children {
		value := object[i].Value
		_, isAbsent := value.(absent)
		if isAbsent {
			value = t.node.Fields[i].Default
		}
		if out, err = field.encode(out, value, depth); err != nil && isAbsent {
			return nil, unsupported("the field %q is missing, and has no default", object[i].Key)
		} else if err != nil {
			return nil, underKey(object[i].Key, err)
		}
	}
	return out, nil
}
