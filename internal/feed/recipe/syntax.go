package recipe

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Schema is a piece of JSON schema.
type Schema map[string]any

func (s Schema) with(more Schema) Schema {
	joined := maps.Clone(s)
	maps.Copy(joined, more)
	return joined
}

// anyOf returns the schema of what meets one of several, without nesting choices.
func anyOf(choices ...Schema) Schema {
	var flat []Schema
	for _, choice := range choices {
		if inner, ok := choice["anyOf"].([]Schema); ok {
			flat = append(flat, inner...)
		} else {
			flat = append(flat, choice)
		}
	}
	return Schema{"anyOf": flat}
}

var null = Schema{"type": "null"}

// Syntax says how a T is written.
type Syntax[T any] struct {
	Schema Schema
	Read   func(Entry) T
}

// Then returns a syntax that passes what s reads through a function, which may fail the entry.
func Then[A, B any](s Syntax[A], convert func(Entry, A) B) Syntax[B] {
	return Syntax[B]{s.Schema, func(e Entry) B { return convert(e, s.Read(e)) }}
}

// Either reads with first where that applies, and else with second.
func Either[T any](applies func(Entry) bool, first, second Syntax[T]) Syntax[T] {
	return Syntax[T]{anyOf(first.Schema, second.Schema), func(e Entry) T {
		if applies(e) {
			return first.Read(e)
		}
		return second.Read(e)
	}}
}

// OrWord reads a word as a given value, and anything else with s.
func OrWord[T any](s Syntax[T], word string, value T) Syntax[T] {
	return Either(func(e Entry) bool { return e.Text() == word }, Syntax[T]{Schema{"const": word}, func(Entry) T { return value }}, s)
}

// OrNull reads null as nil, and anything else with s.
func OrNull[T any](s Syntax[T]) Syntax[*T] {
	return Either(Entry.IsNull, Syntax[*T]{null, func(Entry) *T { return nil }}, Then(s, func(_ Entry, value T) *T { return &value }))
}

// ListOf reads a list. A lone item is a list of one.
func ListOf[T any](item Syntax[T]) Syntax[[]T] {
	return Syntax[[]T]{anyOf(Schema{"type": "array", "items": item.Schema}, item.Schema), func(e Entry) (items []T) {
		for _, each := range e.Items() {
			items = append(items, item.Read(each))
		}
		return items
	}}
}

// PairOf reads a list of two. The text says what they are, as in "[from, to]".
func PairOf[T any](item Syntax[T], what string) Syntax[[2]T] {
	return Syntax[[2]T]{Schema{"type": "array", "items": item.Schema, "minItems": 2, "maxItems": 2}, func(e Entry) (pair [2]T) {
		items := e.Items()
		if len(items) != 2 {
			e.Fail("expected %s", what)
			return pair
		}
		return [2]T{item.Read(items[0]), item.Read(items[1])}
	}}
}

// Named is an entry of a mapping whose keys the user chooses.
type Named[T any] struct {
	Name  string `json:"name"`
	Value T      `json:"value"`
}

// MapOf reads a mapping whose keys the user chooses, in their order.
func MapOf[T any](value Syntax[T]) Syntax[[]Named[T]] {
	return Syntax[[]Named[T]]{Schema{"type": "object", "additionalProperties": value.Schema}, func(e Entry) (all []Named[T]) {
		for _, each := range e.Entries() {
			e.places[each.key] = each.place
			all = append(all, Named[T]{Text.Read(each.Key()), value.Read(each)})
		}
		return all
	}}
}

// ByChannel is a setting for all channels, which some may replace.
type ByChannel[T comparable] struct {
	Default T          `json:"default,omitzero"`
	Others  []Named[T] `json:"others,omitzero"` // sorted
}

// MarshalJSON writes a setting without exceptions as the setting itself.
func (b ByChannel[T]) MarshalJSON() ([]byte, error) {
	if b.Others == nil {
		return json.Marshal(b.Default)
	}
	return json.Marshal([]any{b.Default, b.Others})
}

// ForChannels reads one value, or one for each name and perhaps a default.
func ForChannels[T comparable](value Syntax[T]) Syntax[ByChannel[T]] {
	each := Then(MapOf(value), func(_ Entry, all []Named[T]) (b ByChannel[T]) {
		for _, one := range all {
			if one.Name == "default" {
				b.Default = one.Value
			} else {
				b.Others = append(b.Others, one)
			}
		}
		slices.SortFunc(b.Others, func(a, b Named[T]) int { return cmp.Compare(a.Name, b.Name) })
		return b
	})
	return Either(Entry.IsMapping, each, Then(value, func(_ Entry, all T) ByChannel[T] { return ByChannel[T]{Default: all} }))
}

// Property is a key of an [Object].
type Property struct {
	name, doc string
	schema    Schema
	read      func(Entry)
}

// Prop returns the property that is read into a variable.
func Prop[T any](name, doc string, into *T, s Syntax[T]) Property {
	return Property{name, doc, s.Schema, func(e Entry) { *into = s.Read(e) }}
}

func schemasOf(properties []Property) Schema {
	all := Schema{}
	for _, p := range properties {
		all[p.name] = anyOf(p.schema, null).with(Schema{"description": p.doc})
	}
	return all
}

// Object reads a mapping with fixed keys. If short names one of them, a value that is no mapping stands for that key.
// finish, unless it is nil, fills in defaults and refuses contradictions.
func Object[T any](short string, properties func(*T) []Property, finish func(Entry, *T)) Syntax[*T] {
	described := properties(new(T))
	schema := Schema{"type": "object", "properties": schemasOf(described), "additionalProperties": false}
	at := slices.IndexFunc(described, func(p Property) bool { return p.name == short })
	if at >= 0 {
		schema = anyOf(schema, described[at].schema)
	}
	return Syntax[*T]{schema, func(e Entry) *T {
		value := new(T)
		if at >= 0 && !e.IsMapping() {
			properties(value)[at].read(e)
		} else {
			apply(e.Entries(), properties(value))
		}
		if finish != nil && e.err == nil {
			finish(e, value)
		}
		return value
	}}
}
