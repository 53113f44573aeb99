// Package recipe reads recipes: the YAML files that say how a dataset becomes examples.
//
// It knows no key itself. Each key's package gives a [Syntax], which both reads a value and describes it for the JSON
// schema, and a [Grammar] lists the keys. A recipe remembers where each key was written, so that later errors can
// point there.
package recipe

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// Recipe is a checked recipe.
type Recipe struct {
	// Mix holds the entries of the key mix, each with the recipe's other keys under its own.
	Mix []Part

	grammar *Grammar
	values  map[string]any   // by key; those at their default are absent
	written []Entry          // the top-level keys, for overriding
	places  map[string]place // by dotted key
}

// Part is an entry of a mix.
type Part struct {
	Dataset Path
	Weight  float64 // zero if none is given
	Recipe  *Recipe
}

// Key is a top-level key whose value is a T.
type Key[T any] struct {
	Name, Doc string
	Syntax    Syntax[T]
}

// AnyKey is a [Key] of any type.
type AnyKey interface {
	// In reports whether a recipe sets the key to something other than its default.
	In(r *Recipe) bool
	property(r *Recipe) Property
}

// Of returns the key's value in a recipe, or the zero value.
func (k Key[T]) Of(r *Recipe) T {
	value, _ := r.values[k.Name].(T)
	return value
}

// In implements [AnyKey].
func (k Key[T]) In(r *Recipe) bool { return r.values[k.Name] != nil }

func (k Key[T]) property(r *Recipe) Property {
	return Property{k.Name, k.Doc, k.Syntax.Schema, func(e Entry) {
		if value := k.Syntax.Read(e); !reflect.ValueOf(&value).Elem().IsZero() {
			r.values[k.Name] = value
		}
	}}
}

// Without returns the recipe with one key at its default.
func (r *Recipe) Without(key string) *Recipe {
	rest := *r
	rest.values = maps.Clone(r.values)
	delete(rest.values, key)
	return &rest
}

// Annotations returns the names of the fields and events that the recipe may refer to. A key's value lists its own
// with a method of this name.
func (r *Recipe) Annotations() (names []string) {
	for _, value := range r.values {
		if user, ok := value.(interface{ Annotations() []string }); ok {
			names = append(names, user.Annotations()...)
		}
	}
	return names
}

// MarshalJSON writes the recipe's meaning, which checkpoints hold a hash of. Two ways to write one recipe give the same
// text, and a key at its default leaves no trace, so checkpoints outlive the arrival of new keys.
func (r *Recipe) MarshalJSON() ([]byte, error) {
	var members []string
	for _, key := range r.grammar.Keys {
		if name := key.property(r).name; key.In(r) {
			value, err := json.Marshal(r.values[name])
			if err != nil {
				return nil, err
			}
			members = append(members, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Error is a fault in a recipe, or a key that does not suit the dataset.
type Error struct {
	File string // empty for keys given in code
	Line int
	Key  string // dotted, as in window.size
	Err  error
}

func (e *Error) Error() string {
	where := "recipe"
	if e.File != "" {
		where = e.File
		if e.Line > 0 {
			where += fmt.Sprintf(":%d", e.Line)
		}
	}
	if e.Key != "" {
		where += ": " + e.Key
	}
	return where + ": " + e.Err.Error()
}

// Unwrap makes the error a [timef.ErrInvalid] too.
func (e *Error) Unwrap() []error { return []error{timef.ErrInvalid, e.Err} }

type place struct {
	file string
	line int
}

// Errorf is [Recipe.Errorf] for those who do not see the recipe.
type Errorf func(key, format string, args ...any) error

// Errorf returns an [Error] at the place of a dotted key, or of the nearest key around it that was written.
func (r *Recipe) Errorf(key, format string, args ...any) error {
	around := key
	for {
		at, written := r.places[around]
		if written || around == "" {
			return &Error{File: at.file, Line: at.line, Key: key, Err: fmt.Errorf(format, args...)}
		}
		around = around[:max(strings.LastIndexByte(around, '.'), 0)]
	}
}
