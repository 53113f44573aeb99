// Package jsonl reads JSON objects as the rows of a table: JSON Lines as GluonTS and loggers write them, or an array.
//
// encoding/json is not used because it refuses the NaN and Infinity that Python writes.
package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/timef"
)

// Detect says whether a file holds JSON objects. Other JSON, such as settings, is only read if it is named.
func Detect(f *raw.File, head []byte) raw.Match {
	head = bytes.TrimLeft(delimited.DecodeHead(head), " \t\r\n[")
	isObject := bytes.HasPrefix(head, []byte("{"))
	_, afterTarget, _ := bytes.Cut(head, []byte(`"target"`))
	switch ext := f.Ext(); {
	case isObject && bytes.HasPrefix(bytes.TrimLeft(afterTarget, ": \t\r\n"), []byte("[")):
		return raw.Certain
	case ext == ".jsonl" || ext == ".ndjson" || ext == ".json" && (bytes.Contains(head, []byte("}\n{")) || bytes.Contains(head, []byte("}\r\n{"))):
		return raw.Likely
	case ext == ".json":
		return raw.Possible
	}
	return raw.NoMatch
}

// Metadata returns the file in which GluonTS describes the dataset that f is part of, or nil.
func Metadata(f *raw.File) *raw.File {
	if f.Base() == "metadata.json" {
		return nil
	}
	return cmp.Or(f.Sibling("../metadata/metadata.json"), f.Sibling("../metadata.json"), f.Sibling("metadata.json"))
}

// frequency returns what the metadata says, or "".
func frequency(f *raw.File) string {
	file := Metadata(f)
	if file == nil {
		return ""
	}
	var metadata struct {
		Freq        string `json:"freq"`
		Granularity string `json:"time_granularity"`
	}
	stream, err := delimited.Open(file, &raw.Options{})
	if err == nil {
		defer stream.Close()
		err = json.NewDecoder(io.LimitReader(stream, 16<<20)).Decode(&metadata)
	}
	if err != nil {
		f.Notef("%s is not read: %v", file.Name, err)
	}
	return cmp.Or(metadata.Freq, metadata.Granularity)
}

const mostKeys = 100_000

// Source returns the objects of a file as rows. It reads the file once to find all of their keys.
func Source(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	source := &table.Source{Noun: "line", Freq: frequency(f)}
	places := map[string]int{}
	rows, nested := 0, 0
	for object, err := range objects(ctx, f, opts, false) {
		if rows++; err == nil {
			err = object.members(func(key, value []byte) error {
				c, known := places[string(key)]
				if !known {
					c, places[string(key)] = len(places), len(places)
					source.Columns = append(source.Columns, table.Column{Name: cell.Text(key), DType: timef.String})
				}
				if len(places) > mostKeys {
					return fmt.Errorf("the objects have more than %s, so they are not the rows of a table", cell.Count(mostKeys, "different key"))
				}
				if rows == 1 && (value[0] == '{' || string(key) == "data" && value[0] == '[' && isTableInside(value)) {
					nested++
				}
				if !isText(value) {
					source.Columns[c].DType = ""
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	if len(places) == 0 {
		return nil, errors.New("the file has no JSON objects with keys")
	}
	if _, hasColumns := places["columns"]; rows == 1 && nested > 0 && (nested == len(places) || hasColumns) {
		return nil, errors.New(`the file is one nested object, and not an object for each row; in pandas, save it with to_json(orient="records")`)
	}
	source.Blocks = func(ctx context.Context) iter.Seq2[*table.Block, error] { return blocks(ctx, f, opts, places) }
	return source, nil
}

func isTableInside(list []byte) bool {
	first := bytes.TrimLeft(list[1:], " \t\r\n")
	return len(first) > 0 && (first[0] == '[' || first[0] == '{')
}

// isText reports whether a value is null or a string, and not a measurement in quotes.
func isText(value []byte) bool {
	if value[0] != '"' {
		return string(value) == "null"
	}
	_, kind := cell.Plain(value[1:len(value)-1], '.')
	return kind != cell.Real
}

func blocks(ctx context.Context, f *raw.File, opts *raw.Options, places map[string]int) iter.Seq2[*table.Block, error] {
	const blockBytes = 512 << 10
	return func(yield func(*table.Block, error) bool) {
		b := table.NewBlock()
		for object, err := range objects(ctx, f, opts, true) {
			if len(b.Text)+8*len(b.Spans) >= blockBytes {
				if !yield(b, nil) {
					return
				}
				b = table.NewBlock()
			}
			if err == nil {
				err = addRow(b, object, places)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		b.Last = true
		yield(b, nil)
	}
}

func addRow(b *table.Block, o object, places map[string]int) error {
	first := len(b.Spans)
	b.Spans = append(b.Spans, make([]table.Span, len(places))...)
	b.Rows = append(b.Rows, table.Row{First: int32(first), Count: int32(len(places)), Line: o.line})
	return o.members(func(key, value []byte) (err error) {
		if value[0] == '"' {
			value, err = unquote(value)
		} else if string(value) == "null" {
			value = nil
		}
		start := len(b.Text)
		b.Text = append(append(b.Text, value...), '\n')
		b.Spans[first+places[string(key)]] = table.Span{Start: uint32(start), End: uint32(start + len(value))}
		return err
	})
}
