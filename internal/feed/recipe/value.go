package recipe

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// Value is a label or a field's value as a recipe spells it.
type Value struct {
	Text string // as written, without quotes
	Data any    // a string, a bool, or the result of [Number]
}

// Literal reads text, a number, true or false.
var Literal = Syntax[Value]{Schema{"type": []string{"string", "number", "boolean"}}, func(e Entry) Value {
	if e.IsList() || e.IsMapping() || e.IsNull() {
		e.Expected("text or a number")
	}
	value := Value{Text: e.Text(), Data: e.Text()}
	if e.node.Style != 0 {
		return value
	}
	if number, ok := ParseNumber(value.Text); ok {
		value.Data = number
	} else if truth, ok := parseTruth(value.Text); ok {
		value.Data = truth
	}
	return value
}}

// Literals reads a list of distinct values, which is never nil.
var Literals = Then(ListOf(Literal), func(e Entry, values []Value) []Value {
	if _, repeated := NewMatcher(values); repeated >= 0 {
		e.Fail("lists %q twice", values[repeated].Text)
	}
	return append([]Value{}, values...)
})

// MarshalJSON writes the value, and its spelling if that could match other text, as 007 does.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Text != Spell(v.Data) {
		return json.Marshal([]any{v.Data, v.Text})
	}
	return json.Marshal(v.Data)
}

// Number returns one form for each number: an int64 if it is whole, else a float64.
func Number(value float64) any {
	if value == math.Trunc(value) && math.Abs(value) < 1<<63 {
		return int64(value)
	}
	return value
}

// Float returns a number or a bool as a float64.
func Float(data any) (float64, bool) {
	switch data := data.(type) {
	case int64:
		return float64(data), true
	case float64:
		return data, true
	case bool:
		if data {
			return 1, true
		}
		return 0, true
	}
	return math.NaN(), false
}

// ParseNumber reads decimal text as [Number] would give it.
func ParseNumber(text string) (any, bool) {
	if !decimalPattern.MatchString(text) {
		return nil, false
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, true
	}
	value, err := strconv.ParseFloat(text, 64)
	return Number(value), err == nil
}

// Spell writes a string, a bool or a number as text. A whole number has no point, whatever its type.
func Spell(data any) string {
	switch value := data.(type) {
	case bool:
		return strconv.FormatBool(value)
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	text, _ := data.(string)
	return text
}

// SpellByValue is Spell, except that text such as "007" is written as its number.
func SpellByValue(data any) string {
	if number, ok := ParseNumber(Spell(data)); ok {
		data = number
	}
	return Spell(data)
}

// Matcher finds the data's values in a recipe's list. Text matches the same text. If either side is a number
// they match by value, so that 7 finds 7.0 and "007", while the codes "250.1" and "250.10" stay apart.
type Matcher struct {
	byText    map[string]int
	byNumber  map[any]int // values written as numbers
	byNumeral map[any]int // values written as text that reads as a number
	byTruth   map[bool]int
}

// NewMatcher returns a matcher for values, and the position of the first that repeats another, or -1.
func NewMatcher(values []Value) (m *Matcher, repeated int) {
	m = &Matcher{map[string]int{}, map[any]int{}, map[any]int{}, map[bool]int{}}
	for i, value := range values {
		if _, found := m.Find(value.Data); found {
			return m, i
		}
		m.byText[value.Text] = i
		if truth, ok := parseTruth(value.Text); ok {
			m.byTruth[truth] = i
		} else if _, isText := value.Data.(string); !isText {
			m.byNumber[value.Data] = i
		} else if number, ok := ParseNumber(value.Text); ok {
			m.byNumeral[number] = i
		}
	}
	return m, -1
}

// Find returns the position of a string, bool, int64 or float64 in the list.
func (m *Matcher) Find(data any) (int, bool) {
	switch value := data.(type) {
	case string:
		if i, found := m.byText[value]; found || len(m.byNumber) == 0 {
			return i, found
		}
		number, _ := ParseNumber(value)
		i, found := m.byNumber[number]
		return i, found
	case bool:
		if i, found := m.byTruth[value]; found {
			return i, true
		}
		data = int64(0)
		if value {
			data = int64(1)
		}
	case float64:
		data = Number(value)
	}
	if i, found := m.byNumber[data]; found {
		return i, true
	}
	i, found := m.byNumeral[data]
	return i, found
}

func parseTruth(text string) (truth, ok bool) {
	truth = strings.EqualFold(text, "true")
	return truth, truth || strings.EqualFold(text, "false")
}
