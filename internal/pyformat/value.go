package pyformat

import (
	"cmp"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/pyrepr"
	"github.com/timeloom/timeloom/tensor"
)

// plain reduces a value of any scalar type to nil, bool, *big.Int, float64 or string. Other values stay as they are.
func plain(value any) any {
	switch value := value.(type) {
	case nil, bool, float64, string:
		return value
	case *tensor.Tensor:
		if value == nil {
			return nil
		} else if len(value.Shape()) == 0 {
			return row(value.Reshape(1), 0)
		}
		return value
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return big.NewInt(v.Int())
	case v.CanUint():
		return new(big.Int).SetUint64(v.Uint())
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.Kind() == reflect.Pointer && v.IsNil():
		return nil
	}
	return value
}

func row(array *tensor.Tensor, i int) any {
	if array.IsNull(i) {
		return nil
	}
	if len(array.Shape()) == 1 {
		return plain(reflect.ValueOf(array.Data()).Index(i).Interface())
	}
	return array.Row(i)
}

// asList returns the length of a slice or tensor and a way to its members, or nil.
func asList(value any) (n int, member func(i int) any) {
	if array, ok := value.(*tensor.Tensor); ok {
		return array.Len(), func(i int) any { return row(array, i) }
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice || v.Kind() == reflect.Array {
		return v.Len(), func(i int) any { return plain(v.Index(i).Interface()) }
	}
	return 0, nil
}

func (a accessor) apply(value any) (any, error) {
	if a.isAttribute {
		if v := reflect.Indirect(reflect.ValueOf(value)); v.Kind() == reflect.Struct {
			if f, ok := v.Type().FieldByName(a.key); ok && f.IsExported() {
				if attribute, err := v.FieldByIndexErr(f.Index); err == nil {
					return plain(attribute.Interface()), nil
				}
			}
		}
		return nil, errorf(ErrAttribute, "%s has no attribute %q; a mapping's key is written [%s]", kindOf(value), a.key, a.key)
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Map {
		return a.lookUp(v)
	}
	n, member := asList(value)
	if text, ok := value.(string); ok {
		runes := []rune(text)
		n, member = len(runes), func(i int) any { return string(runes[i]) }
	}
	switch {
	case member == nil:
		return nil, errorf(ErrType, "%s cannot be indexed", kindOf(value))
	case a.index < 0:
		return nil, errorf(ErrType, "an index into %s must be all digits, not %q", kindOf(value), a.key)
	case a.index >= n:
		return nil, errorf(ErrIndex, "there is no index %d among %d", a.index, n)
	}
	return member(a.index), nil
}

func (a accessor) lookUp(mapping reflect.Value) (any, error) {
	for entry := mapping.MapRange(); entry.Next(); {
		isMatch := false
		switch key := plain(entry.Key().Interface()).(type) {
		case string:
			isMatch = a.index < 0 && key == a.key
		case *big.Int:
			isMatch = a.index >= 0 && key.IsInt64() && key.Int64() == int64(a.index)
		}
		if isMatch {
			return plain(entry.Value().Interface()), nil
		}
	}
	return nil, errorf(ErrKey, "there is no key %s", a.key)
}

func kindOf(value any) string {
	switch value.(type) {
	case nil:
		return "a missing value"
	case bool, *big.Int:
		return "an integer"
	case float64:
		return "a float"
	case string:
		return "text"
	}
	if _, member := asList(value); member != nil {
		return "a list"
	} else if reflect.ValueOf(value).Kind() == reflect.Map {
		return "a mapping"
	}
	return fmt.Sprintf("%T", value)
}

func str(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return repr(value, 0)
}

// deepestRepr ends the printing of a value that holds itself.
const deepestRepr = 64

func repr(value any, depth int) string {
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		if value {
			return "True"
		}
		return "False"
	case float64:
		return (&spec{precision: -1}).float(value)
	case string:
		return string(pyrepr.AppendQuoted(nil, value, utf8.DecodeRuneInString, false))
	}
	if depth > deepestRepr {
		return "..."
	}
	var members []string
	if n, member := asList(value); member != nil {
		for i := range n {
			members = append(members, repr(member(i), depth+1))
		}
		return "[" + strings.Join(members, ", ") + "]"
	}
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Map {
		return fmt.Sprint(value)
	}
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	for _, key := range keys {
		members = append(members, repr(plain(key.Interface()), depth+1)+": "+repr(plain(v.MapIndex(key).Interface()), depth+1))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func escapeNonASCII(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r > unicode.MaxASCII {
			out.Write(pyrepr.AppendEscape(nil, r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
