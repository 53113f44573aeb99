package bridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/timeloom/timeloom/tensor"
)

// A value of any type crosses as JSON in which null, booleans, integers, strings and lists stand for themselves,
// and every object has one key that says what it is. python/timeloom/_wire.py is the other end.
const (
	tagMapping = "m" // {key: value}
	tagFloat   = "f" // its text, since JSON has no NaN and does not tell 1.0 from 1
	tagArray   = "a" // [dtype, shape, attachment or list of strings or null for all true]
	tagSealed  = "s" // [size, label, attachments...]
	tagGroup   = "g" // a chunk
)

// sealed is a Python object that Go carries and never opens: a pickle, or the number of an object that Python holds.
type sealed struct {
	size  int64
	label json.Number
	parts [][]byte
}

// Size counts for the loader's prefetch budget.
func (s *sealed) Size() int64 { return s.size }

func tagged(tag string, content any) any { return map[string]any{tag: content} }

func encodeValue(value any, out *attachments) (any, error) {
	switch value := value.(type) {
	case nil, bool, int, int64, string, json.Number:
		return value, nil
	case []string:
		return append([]string{}, value...), nil
	case float64:
		return tagged(tagFloat, strconv.FormatFloat(value, 'g', -1, 64)), nil
	case float32:
		return encodeArray(tensor.Scalar(value), out), nil
	case *tensor.Tensor:
		return encodeArray(value, out), nil
	case *sealed:
		content := []any{value.size, value.label}
		for _, part := range value.parts {
			content = append(content, out.add(part))
		}
		return tagged(tagSealed, content), nil
	case group:
		content, err := encodeChunk(value.elements(), out)
		return tagged(tagGroup, content), err
	case []any:
		return encodeList(value, out)
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, member := range value {
			var err error
			if fields[key], err = encodeValue(member, out); err != nil {
				return nil, err
			}
		}
		return tagged(tagMapping, fields), nil
	}
	return nil, fmt.Errorf("cannot send a %T to Python", value)
}

func encodeList(values []any, out *attachments) ([]any, error) {
	list := make([]any, len(values))
	for i, value := range values {
		var err error
		if list[i], err = encodeValue(value, out); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// encodeArray leaves out validity, which only signals have, and send beside their values.
func encodeArray(array *tensor.Tensor, out *attachments) any {
	var content any
	switch {
	case array.DType() == tensor.String:
		content = append([]string{}, tensor.Data[string](array)...)
	case array.DType() != tensor.Bool || bytes.IndexByte(array.Bytes(), 0) >= 0:
		content = out.add(array.Bytes())
	}
	return tagged(tagArray, []any{array.DType().String(), append([]int{}, array.Shape()...), content})
}

// decodeValue turns what encoding/json made of a value, with numbers kept as text, into the value.
func decodeValue(value any, in attachments) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		if n, err := value.Int64(); err == nil {
			return n, nil
		}
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = decodeValue(value[i], in)
		}
	case map[string]any:
		return decodeTagged(value, in)
	}
	return value, err
}

func decodeTagged(object map[string]any, in attachments) (_ any, err error) {
	if fields, ok := object[tagMapping].(map[string]any); ok {
		for key, member := range fields {
			if fields[key], err = decodeValue(member, in); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	if text, ok := object[tagFloat].(string); ok {
		return strconv.ParseFloat(text, 64)
	}
	if content, ok := object[tagArray].([]any); ok && len(content) == 3 {
		return decodeArray(content, in)
	}
	content, _ := object[tagSealed].([]any)
	numbers, ok := naturals(content)
	if !ok || len(numbers) < 2 {
		return nil, fmt.Errorf("%.80v is not a value", fmt.Sprint(object))
	}
	opaque := &sealed{size: int64(numbers[0]), label: content[1].(json.Number)}
	for _, i := range numbers[2:] {
		part, err := in.get(i)
		if err != nil {
			return nil, err
		}
		opaque.parts = append(opaque.parts, part)
	}
	return opaque, nil
}

func naturals(list []any) ([]int, bool) {
	numbers := make([]int, len(list))
	for i, member := range list {
		text, _ := member.(json.Number)
		var err error
		if numbers[i], err = strconv.Atoi(string(text)); err != nil || numbers[i] < 0 {
			return nil, false
		}
	}
	return numbers, true
}

func decodeArray(content []any, in attachments) (*tensor.Tensor, error) {
	name, _ := content[0].(string)
	dtype, err := tensor.ParseDType(name)
	if err != nil {
		return nil, err
	}
	lengths, _ := content[1].([]any)
	shape, isSound := naturals(lengths)
	size := 1.0 // a float cannot wrap around
	for _, length := range shape {
		size, isSound = size*float64(length), isSound && length < largestAttachments
	}
	if texts, ok := content[2].([]any); ok && isSound && dtype == tensor.String && size == float64(len(texts)) {
		array := tensor.Zeros(dtype, shape...)
		for i, text := range texts {
			tensor.Data[string](array)[i], _ = text.(string)
		}
		return array, nil
	}
	if number, ok := naturals(content[2:]); ok && isSound && dtype != tensor.String {
		if data, err := in.get(number[0]); err == nil && size*float64(dtype.Size()) == float64(len(data)) {
			array := tensor.Zeros(dtype, shape...)
			copy(array.Bytes(), data)
			return array, nil
		}
	}
	return nil, fmt.Errorf("an array of %s does not fill its shape %v", dtype, content[1])
}
