package loader

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/pyformat"
)

// TemplateOptions configure [ApplyTemplate].
type TemplateOptions struct {
	// ReturnKey is the field that takes the result. The default is "template".
	ReturnKey string
	// Format, if set, runs once on the whole result.
	Format func(rendered any) (any, error)
}

// ApplyTemplate emits a shallow copy of a mapping with the rendered template added. Strings in the template follow
// the language of Python's str.format over the record's fields. Its mappings and lists are rebuilt for each
// record, and other values pass through shared.
func ApplyTemplate(template any, opts *TemplateOptions) Operation {
	if opts == nil {
		opts = &TemplateOptions{}
	}
	key, format := cmp.Or(opts.ReturnKey, "template"), opts.Format
	parsed, err := mapLeaves(template, func(leaf any) (any, error) {
		if text, ok := leaf.(string); ok {
			return pyformat.Parse(text)
		}
		return leaf, nil
	})
	if err != nil {
		return invalid("ApplyTemplate", templateError{err})
	}
	return plainMap(fmt.Sprintf("ApplyTemplate(%s)", digest(template, key)), func(record any) (any, error) {
		fields, err := asMapping(record)
		if err != nil {
			return nil, err
		}
		rendered, err := mapLeaves(parsed, func(leaf any) (any, error) {
			if text, ok := leaf.(*pyformat.Template); ok {
				return text.Format(fields)
			}
			return leaf, nil
		})
		if err != nil {
			return nil, templateError{err}
		}
		if format != nil {
			if rendered, err = format(rendered); err != nil {
				return nil, err
			}
		}
		result := make(map[string]any, len(fields)+1)
		maps.Copy(result, fields)
		result[key] = rendered
		return result, nil
	})
}

// mapLeaves rebuilds nested mappings and lists with f's result in place of each other value.
func mapLeaves(value any, f func(leaf any) (any, error)) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		rebuilt := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if rebuilt[key], err = mapLeaves(value[key], f); err != nil {
				return nil, err
			}
		}
		return rebuilt, nil
	case []any:
		rebuilt := make([]any, len(value))
		for i, member := range value {
			if rebuilt[i], err = mapLeaves(member, f); err != nil {
				return nil, err
			}
		}
		return rebuilt, nil
	case []string:
		members, _ := membersOf(value, len(value))
		return mapLeaves(members, f)
	case map[string]string:
		fields := make(map[string]any, len(value))
		for key, text := range value {
			fields[key] = text
		}
		return mapLeaves(fields, f)
	}
	return f(value)
}

// templateError lets pyformat's errors match this package's kinds too.
type templateError struct{ error }

func (e templateError) Unwrap() error { return e.error }

func (e templateError) Is(kind error) bool {
	return kind == ErrKey && errors.Is(e.error, pyformat.ErrKey) ||
		kind == ErrType && errors.Is(e.error, pyformat.ErrType) ||
		kind == ErrValue && errors.Is(e.error, pyformat.ErrValue)
}
