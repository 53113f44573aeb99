package jsonl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/jsoncut"
)

// object is the text of a JSON object, and the line on which it begins.
type object struct {
	text []byte
	line int64
	// isItem says that line counts the items of a list instead.
	isItem bool
}

// objectOf returns a value that is an object. Its text ends in a space, like those of [objects].
func objectOf(value []byte, line int64) object {
	return object{text: append(slices.Clip(value), ' '), line: line}
}

// items gives the objects in a list.
func items(list []byte) iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		for n, rest := int64(1), bytes.TrimPrefix(list, []byte("[")); ; n++ {
			if rest = bytes.TrimLeft(rest, ", \t"); len(rest) == 0 || rest[0] == ']' {
				return
			}
			if rest[0] != '{' {
				yield(object{}, fmt.Errorf("item %d: %s is not a JSON object, as each row must be", n, cell.Quote(rest)))
				return
			}
			var value []byte
			value, rest = jsoncut.Value(rest)
			item := objectOf(value, n)
			if item.isItem = true; !yield(item, nil) {
				return
			}
		}
	}
}

const longestObject = 256 << 20

// objects finds the outermost objects of a file. An object's text is valid until the next is read.
func objects(ctx context.Context, f *raw.File, opts *raw.Options, reportsProgress bool) iter.Seq2[object, error] {
	return func(yield func(object, error) bool) {
		var open object
		depth := 0
		for line, err := range delimited.Lines(ctx, f, opts, reportsProgress) {
			if err != nil {
				yield(object{}, err)
				return
			}
			for text := line.Text; len(text) > 0; {
				if depth == 0 {
					if text = bytes.TrimLeft(text, "[], \t"); len(text) == 0 || bytes.HasPrefix(text, []byte("//")) || bytes.HasPrefix(text, []byte("```")) {
						break
					}
					if text[0] != '{' {
						yield(object{}, fmt.Errorf("line %d: %s is not a JSON object, as each row must be", line.Number, cell.Quote(text)))
						return
					}
					open = object{text: open.text[:0], line: line.Number}
				}
				var end int
				end, depth = jsoncut.SkipNested(text, depth)
				open.text, text = append(append(open.text, text[:end]...), ' '), text[end:]
				if depth == 0 && !yield(open, nil) {
					return
				}
			}
			if len(open.text) > longestObject {
				break
			}
		}
		if depth > 0 || len(open.text) > longestObject {
			yield(object{}, fmt.Errorf("line %d: the object does not end within the file or within %d MB; it may be cut short", open.line, longestObject>>20))
		}
	}
}

func unquote(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return nil, fmt.Errorf("%s is not a JSON string", cell.Quote(quoted))
	}
	return []byte(text), nil
}

// members passes on each key, and its value as written. An error names the object's place.
func (o object) members(visit func(key, value []byte) error) error {
	switch err := o.eachMember(visit); {
	case err == nil:
		return nil
	case o.isItem:
		return fmt.Errorf("item %d: %w", o.line, err)
	default:
		return fmt.Errorf("line %d: %w", o.line, err)
	}
}

func (o object) eachMember(visit func(key, value []byte) error) error {
	const space = " \t"
	text := bytes.TrimLeft(o.text[1:], space)
	for string(text) != "} " {
		key, rest := jsoncut.Value(text)
		rest, hasColon := bytes.CutPrefix(bytes.TrimLeft(rest, space), []byte(":"))
		value, rest := jsoncut.Value(bytes.TrimLeft(rest, space))
		rest, hasComma := bytes.CutPrefix(bytes.TrimLeft(rest, space), []byte(","))
		if rest = bytes.TrimLeft(rest, space); len(key) < 2 || key[0] != '"' || !hasColon || len(value) == 0 || !hasComma && string(rest) != "} " {
			return fmt.Errorf("the JSON is malformed at %s", cell.Quote(text))
		}
		key, err := unquote(key)
		if err == nil {
			err = visit(key, value)
		}
		if err != nil {
			return err
		}
		text = rest
	}
	return nil
}
