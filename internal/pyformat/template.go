// Package pyformat renders templates in the language of Python's str.format_map, so that a template gives the same
// text in Go and in Python.
//
// Go values stand for their Python counterparts: nil, bool, integers, floats and strings for themselves, maps for
// dicts (printed in the order of their keys), slices and tensors for lists, and the exported fields of a struct for
// attributes. The type n formats as in the C locale.
package pyformat

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The kinds of failure, named after Python's exceptions.
var (
	// ErrValue means a malformed template, or a format that does not suit its value.
	ErrValue = errors.New("bad format")
	// ErrKey means an absent field or key.
	ErrKey = errors.New("absent field")
	// ErrIndex means an index past the end.
	ErrIndex = errors.New("index out of range")
	// ErrType means a value that cannot be indexed or formatted that way.
	ErrType = errors.New("wrong type")
	// ErrAttribute means an absent attribute.
	ErrAttribute = errors.New("absent attribute")
)

func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	parts []part
}

// part is literal text and the field after it, if any.
type part struct {
	literal string
	field   *field
}

type field struct {
	source     string // as written, for messages
	name       string
	accessors  []accessor
	conversion byte
	spec       *Template
}

type accessor struct {
	isAttribute bool
	key         string
	index       int // or -1 if the key is not all digits
}

// Parse parses a template. A field is {name accessors !conversion :spec}, and doubled braces are literal.
func Parse(text string) (*Template, error) {
	t, err := parse(text, 0)
	if err != nil {
		return nil, fmt.Errorf("template %q: %w", text, err)
	}
	return t, nil
}

func parse(text string, depth int) (*Template, error) {
	t := &Template{}
	for text != "" {
		at := strings.IndexAny(text, "{}")
		if at < 0 {
			t.parts = append(t.parts, part{literal: text})
			break
		}
		brace, rest := text[at], text[at+1:]
		switch {
		case rest != "" && rest[0] == brace:
			t.parts, text = append(t.parts, part{literal: text[:at+1]}), rest[1:]
		case brace == '}':
			return nil, errorf(ErrValue, "a single } must be written }}")
		case depth > 1:
			return nil, errorf(ErrValue, "fields can be nested in a format only one level deep")
		default:
			f, err := parseField(rest, depth)
			if err != nil {
				return nil, err
			}
			t.parts, text = append(t.parts, part{text[:at], f}), rest[len(f.source)+1:]
		}
	}
	return t, nil
}

// parseField parses the field at the start of text, whose opening brace is gone.
func parseField(text string, depth int) (*field, error) {
	errUnclosed := errorf(ErrValue, "a { is not closed; a literal one must be written {{")
	at := 0
	for ; at < len(text) && !strings.ContainsRune("}:!", rune(text[at])); at++ {
		if text[at] == '{' {
			return nil, errorf(ErrValue, "a field's name cannot hold {")
		}
		if text[at] == '[' {
			length := strings.IndexByte(text[at:], ']')
			if length < 0 {
				return nil, errorf(ErrValue, "a [ is not closed")
			}
			at += length
		}
	}
	f, path := &field{}, text[:at]
	if at+1 < len(text) && text[at] == '!' {
		if f.conversion, at = text[at+1], at+2; !strings.ContainsRune("sra", rune(f.conversion)) {
			return nil, errorf(ErrValue, "a conversion must be !s, !r or !a")
		}
	}
	if at < len(text) && text[at] == ':' {
		length := closingBrace(text[at+1:])
		if length < 0 {
			return nil, errUnclosed
		}
		var err error
		if f.spec, err = parse(text[at+1:][:length], depth+1); err != nil {
			return nil, err
		}
		at += 1 + length
	}
	if at == len(text) || text[at] != '}' {
		return nil, errUnclosed
	}
	f.source = text[:at]
	return f, f.parsePath(path)
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

func (f *field) parsePath(path string) error {
	cutName := func(text string) (name, rest string) {
		if at := strings.IndexAny(text, ".["); at >= 0 {
			return text[:at], text[at:]
		}
		return text, ""
	}
	if f.name, path = cutName(path); strings.Trim(f.name, digits) == "" {
		return errorf(ErrValue, "the field {%s} needs a name", f.source)
	}
	for path != "" {
		next := accessor{index: -1}
		switch path[0] {
		case '.':
			next.isAttribute = true
			next.key, path = cutName(path[1:])
		case '[':
			next.key, path, _ = strings.Cut(path[1:], "]")
		default:
			return errorf(ErrValue, "in {%s}, only . or [ may follow ]", f.source)
		}
		if next.key == "" {
			return errorf(ErrValue, "in {%s}, an index or attribute is empty", f.source)
		}
		if !next.isAttribute && strings.Trim(next.key, digits) == "" {
			var err error
			if next.index, err = strconv.Atoi(next.key); err != nil {
				return errorf(ErrValue, "in {%s}, an index has too many digits", f.source)
			}
		}
		f.accessors = append(f.accessors, next)
	}
	return nil
}

const digits = "0123456789"

// Names returns the fields that the template uses, each once, in order of appearance.
func (t *Template) Names() []string { return t.appendNames(nil) }

func (t *Template) appendNames(names []string) []string {
	for _, p := range t.parts {
		if p.field == nil {
			continue
		}
		if !slices.Contains(names, p.field.name) {
			names = append(names, p.field.name)
		}
		if p.field.spec != nil {
			names = p.field.spec.appendNames(names)
		}
	}
	return names
}

// Format renders the template. Widths and precisions above a million are refused.
func (t *Template) Format(fields map[string]any) (string, error) {
	if len(t.parts) == 1 && t.parts[0].field == nil {
		return t.parts[0].literal, nil
	}
	var out strings.Builder
	for _, p := range t.parts {
		out.WriteString(p.literal)
		if p.field != nil {
			text, err := p.field.format(fields)
			if err != nil {
				return "", fmt.Errorf("{%s}: %w", p.field.source, err)
			}
			out.WriteString(text)
		}
	}
	return out.String(), nil
}

func (f *field) format(fields map[string]any) (_ string, err error) {
	value, ok := fields[f.name]
	if !ok {
		return "", errorf(ErrKey, "there is no %q", f.name)
	}
	value = plain(value)
	for _, a := range f.accessors {
		if value, err = a.apply(value); err != nil {
			return "", err
		}
	}
	switch f.conversion {
	case 's':
		value = str(value)
	case 'r':
		value = repr(value, 0)
	case 'a':
		value = escapeNonASCII(repr(value, 0))
	}
	text := ""
	if f.spec != nil {
		if text, err = f.spec.Format(fields); err != nil {
			return "", err
		}
	}
	return formatValue(value, text)
}
