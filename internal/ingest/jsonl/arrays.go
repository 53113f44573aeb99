package jsonl

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/jsoncut"
)

// holdsArrays reports whether the rows of a file are arrays: within one array, or one on each line.
func (r *reader) holdsArrays(ctx context.Context) bool {
	var start []byte
	for line, err := range delimited.Lines(ctx, r.file, r.opts, false) {
		if err != nil {
			return false
		}
		// An array that ends with its first line is a row, if another follows.
		if end, depth := jsoncut.SkipNested(line.Text, 0); len(start) == 0 && line.Text[0] == '[' && depth == 0 && end == len(line.Text) &&
			!bytes.ContainsAny(line.Text[1:end-1], "[{") {
			start = []byte("[")
			continue
		}
		start = append(start, bytes.Join(bytes.Fields(line.Text[:min(len(line.Text), 64)]), nil)...)
		if len(start) > 2 {
			break
		}
	}
	return bytes.HasPrefix(start, []byte("[[")) && !bytes.HasPrefix(start, []byte("[[{"))
}

// arrayBlocks gives each innermost array as a row. The first may be the header.
func (r *reader) arrayBlocks(ctx context.Context) iter.Seq2[*table.Block, error] {
	return func(yield func(*table.Block, error) bool) {
		b := table.NewBlock()
		var item int64
		depth, first := 0, 0
		for line, err := range delimited.Lines(ctx, r.file, r.opts, true) {
			for text := line.Text; err == nil; {
				if text = bytes.TrimLeft(text, ", \t"); len(text) == 0 {
					break
				}
				switch isOpen := len(b.Spans) > first; {
				case text[0] == '[' && !isOpen && depth < 2:
					depth, text = depth+1, text[1:]
				case text[0] == ']' && depth > 0:
					if depth, text = depth-1, text[1:]; isOpen {
						item++
						b.Rows = append(b.Rows, table.Row{First: int32(first), Count: int32(len(b.Spans) - first), Line: item})
					}
					if first = len(b.Spans); len(b.Text) >= blockBytes {
						if !yield(b, nil) {
							return
						}
						b, first = table.NewBlock(), 0
					}
				default:
					text, err = r.addElement(b, text, depth > 0)
				}
			}
			if err != nil {
				yield(nil, fmt.Errorf("item %d: %w", item+1, err))
				return
			}
		}
		if b.Last = true; depth > 0 {
			yield(nil, fmt.Errorf("item %d: the array does not end; the file may be cut short", item+1))
			return
		}
		yield(b, nil)
	}
}

// addElement adds the value at the start of text as a cell, and returns what follows it.
func (r *reader) addElement(b *table.Block, text []byte, inArray bool) (rest []byte, err error) {
	value, rest := jsoncut.Value(text)
	if len(value) == 0 && text[0] != '}' && text[0] != ']' { // It ends with its line.
		value, rest = text, nil
	}
	if len(value) == 0 || !inArray || value[0] == '[' || value[0] == '{' || value[0] == '"' && (len(value) < 2 || value[len(value)-1] != '"') {
		return nil, fmt.Errorf("%s is no number or text in an array, as each cell must be", cell.Quote(text))
	}
	span, err := r.addCell(b, value)
	b.Spans = append(b.Spans, span)
	return rest, err
}
