// Package metajson reads and writes the JSON of TimeF's metadata columns: sorted keys, no spaces, ASCII only,
// integers distinct from floats, and the bare words NaN and Infinity that Python writes.
package metajson

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/pyrepr"
)

// MaxDepth is the deepest nesting that is written.
const MaxDepth = 200

// Encode returns the text of value, and whether it is strict JSON, which has no NaN or infinity.
// A type that is not plain data is written as encoding/json would write it.
func Encode(value any) (text string, strict bool, err error) {
	e := encoder{out: make([]byte, 0, 64), strict: true}
	err = e.value(value, 0)
	return string(e.out), e.strict, err
}

type encoder struct {
	out    []byte
	strict bool
}

func (e *encoder) value(value any, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("it is nested more than %d deep", MaxDepth)
	}
	switch value := value.(type) {
	case nil:
		e.out = append(e.out, "null"...)
	case bool:
		e.out = strconv.AppendBool(e.out, value)
	case int:
		e.out = strconv.AppendInt(e.out, int64(value), 10)
	case int64:
		e.out = strconv.AppendInt(e.out, value, 10)
	case float64:
		e.float(value)
	case float32:
		e.float(float64(value))
	case json.Number:
		text, err := json.Marshal(value)
		e.out = append(e.out, text...)
		return err
	case string:
		return e.text(value)
	case map[string]any:
		return e.object(value, depth)
	default:
		return e.other(value, depth)
	}
	return nil
}

func (e *encoder) other(value any, depth int) error {
	_, custom := value.(json.Marshaler)
	switch v := reflect.ValueOf(value); {
	case !custom && (v.Kind() == reflect.Slice || v.Kind() == reflect.Array):
		e.out = append(e.out, '[')
		for i := range v.Len() {
			if i > 0 {
				e.out = append(e.out, ',')
			}
			if err := e.value(v.Index(i).Interface(), depth+1); err != nil {
				return err
			}
		}
		e.out = append(e.out, ']')
		return nil
	case !custom && v.Kind() == reflect.Pointer && !v.IsNil() && v.Elem().CanFloat():
		return e.value(v.Elem().Float(), depth)
	case !custom && v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		members := make(map[string]any, v.Len())
		for key, member := range v.Seq2() {
			members[key.String()] = member.Interface()
		}
		return e.object(members, depth)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	plain, err := Decode(string(text))
	if err != nil {
		return err
	}
	return e.value(plain, depth)
}

func (e *encoder) object(members map[string]any, depth int) error {
	e.out = append(e.out, '{')
	keys := make([]string, 0, 8) // on the stack, for the usual few
	for key := range members {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for i, key := range keys {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		if err := e.text(key); err != nil {
			return err
		}
		e.out = append(e.out, ':')
		if err := e.value(members[key], depth+1); err != nil {
			return err
		}
	}
	e.out = append(e.out, '}')
	return nil
}

func (e *encoder) float(number float64) {
	var text string
	switch {
	case math.IsNaN(number):
		text, e.strict = "NaN", false
	case math.IsInf(number, 1):
		text, e.strict = "Infinity", false
	case math.IsInf(number, -1):
		text, e.strict = "-Infinity", false
	default:
		e.out = pyrepr.AppendFloat(e.out, number)
	}
	e.out = append(e.out, text...)
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func (e *encoder) text(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("it has text that is not UTF-8")
	}
	e.out = append(e.out, '"')
	for _, r := range text {
		switch {
		case int(r) < len(shortEscapes) && shortEscapes[r] != 0:
			e.out = append(e.out, '\\', shortEscapes[r])
		case r < ' ' || r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				e.out = fmt.Appendf(e.out, `\u%04x`, unit)
			}
		default:
			e.out = append(e.out, byte(r))
		}
	}
	e.out = append(e.out, '"')
	return nil
}
