package timef

import (
	"context"
	"fmt"
)

// ValueKind is the type of a [Value].
type ValueKind string

// The kinds of value. The zero Value has the empty kind.
const (
	ValueText     ValueKind = "text"
	ValueInteger  ValueKind = "integer"
	ValueFloat    ValueKind = "float"
	ValueBoolean  ValueKind = "boolean"
	ValueTextList ValueKind = "text_list"
)

// Value is an annotation's value, a prompt or a plain target: a string, int64, float64, bool or []string.
// Long text may be left in storage until it is read. The zero Value is absent, which differs from empty text.
type Value struct{ held any }

// Lazy is a value that lies in storage.
type Lazy interface {
	Kind() ValueKind
	// Load returns the Go type of that kind.
	Load(ctx context.Context) (any, error)
}

// Text returns a text value.
func Text(text string) Value { return Value{text} }

// Integer returns an integer value.
func Integer(number int64) Value { return Value{number} }

// Float returns a floating-point value.
func Float(number float64) Value { return Value{number} }

// Boolean returns a boolean value.
func Boolean(truth bool) Value { return Value{truth} }

// TextList returns a list of texts.
func TextList(items []string) Value {
	if items == nil {
		items = []string{}
	}
	return Value{items}
}

// ValueOf wraps a string, int, int64, float64, bool or []string. Nil gives the zero Value.
func ValueOf(plain any) (Value, error) {
	switch plain := plain.(type) {
	case nil, string, int64, float64, bool:
		return Value{plain}, nil
	case int:
		return Integer(int64(plain)), nil
	case []string:
		return TextList(plain), nil
	}
	return Value{}, invalid("a value is text, an integer, a float, a boolean or a list of texts, not %T", plain)
}

// LazyValue returns a value that is loaded each time it is read.
func LazyValue(lazy Lazy) Value { return Value{lazy} }

// Lazy returns what [LazyValue] was given, or nil for a value held in memory.
func (v Value) Lazy() Lazy {
	lazy, _ := v.held.(Lazy)
	return lazy
}

// IsZero reports whether the value is absent.
func (v Value) IsZero() bool { return v.held == nil }

// Kind returns the value's type without loading it.
func (v Value) Kind() ValueKind {
	switch held := v.held.(type) {
	case string:
		return ValueText
	case int64:
		return ValueInteger
	case float64:
		return ValueFloat
	case bool:
		return ValueBoolean
	case []string:
		return ValueTextList
	case Lazy:
		return held.Kind()
	}
	return ""
}

// Loaded returns the plain value if that needs no storage. An absent value is nil.
func (v Value) Loaded() (plain any, ok bool) {
	if v.Lazy() != nil {
		return nil, false
	}
	return v.held, true
}

// Read returns the plain value, loading it if need be. An absent value is nil.
func (v Value) Read(ctx context.Context) (any, error) {
	if lazy := v.Lazy(); lazy != nil {
		return lazy.Load(ctx)
	}
	return v.held, nil
}

// ReadText returns a text value. An absent one gives the empty string, and another kind an error.
func (v Value) ReadText(ctx context.Context) (string, error) {
	plain, err := v.Read(ctx)
	text, ok := plain.(string)
	if err == nil && plain != nil && !ok {
		return "", invalid("the value is of kind %s, not text", v.Kind())
	}
	return text, err
}

// String formats the value for people, without loading it.
func (v Value) String() string {
	switch plain, loaded := v.Loaded(); {
	case !loaded:
		return fmt.Sprintf("(%s in storage)", v.Kind())
	case plain == nil:
		return ""
	default:
		return fmt.Sprint(plain)
	}
}
