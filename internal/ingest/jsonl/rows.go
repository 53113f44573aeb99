package jsonl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/timef"
)

const (
	mostKeys   = 100_000
	blockBytes = 512 << 10
	// deepest is how many objects within each other are flattened.
	deepest = 8
)

// Source returns the objects of a file as rows, with inner objects flattened to columns such as a.b. It reads the file
// once to find all of their keys.
func Source(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	return (&reader{file: f, opts: opts, flattens: true}).source(ctx)
}

// ShallowSource is [Source] for a table of labels or answers, where an inner object is one value.
func ShallowSource(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	return (&reader{file: f, opts: opts}).source(ctx)
}

type reader struct {
	file     *raw.File
	opts     *raw.Options
	flattens bool
	// inside is set if the file is one object, and the rows are in its list of this name.
	inside string
	// frame is set if the file is one data frame, and lists its rows.
	frame []byte
	// places has the column of each key.
	places map[string]int
}

func (r *reader) source(ctx context.Context) (*table.Source, error) {
	if r.holdsArrays(ctx) {
		return &table.Source{Noun: "item", StoresNumbers: true, Blocks: r.arrayBlocks}, nil
	}
	if r.opts.Header != "" {
		r.file.Notef("--header does not apply to JSON objects")
	}
	source := &table.Source{Noun: "line", StoresNumbers: true, Freq: frequency(r.file), Blocks: r.blocks}
	if r.frame = r.findFrame(ctx); r.frame != nil {
		source.Noun = "item"
	}
	only, err := r.findColumns(ctx, source)
	if err == nil && only != nil && r.frame == nil {
		if r.inside, err = r.findRows(*only); r.inside != "" {
			r.file.Notef("the rows are the items of %s, and the rest of the object is not read", r.inside)
			source.Noun = "item"
			_, err = r.findColumns(ctx, source)
		}
	}
	if err == nil && len(source.Columns) == 0 {
		err = errors.New("the file has no JSON objects with keys")
	}
	return source, err
}

// findColumns sets the columns of source, and returns the only row if there is just one.
func (r *reader) findColumns(ctx context.Context, source *table.Source) (only *object, err error) {
	var keys []string
	// valued has every key, and says whether it ever has a value.
	valued, numeric := map[string]bool{}, map[string]bool{}
	quoted := map[string]*quotedCells{}
	rows := 0
	for row, err := range r.rows(ctx, false) {
		if rows, only = rows+1, nil; rows == 1 {
			only = &object{text: slices.Clone(row.text), line: row.line}
		}
		if err == nil {
			err = r.cells(row, func(key, value []byte) error {
				wasValued, known := valued[string(key)]
				if !known {
					keys, quoted[string(key)] = append(keys, string(key)), &quotedCells{}
				}
				if !wasValued {
					valued[string(key)] = string(value) != "null"
				}
				if value[0] == '"' {
					quoted[string(key)].add(value[1:len(value)-1], r.opts.Decimal)
				} else if string(value) != "null" && !numeric[string(key)] {
					numeric[string(key)] = true
				}
				if len(keys) > mostKeys {
					return fmt.Errorf("the objects have more than %s, so they are not the rows of a table", cell.Count(mostKeys, "different key"))
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	// A null in place of an inner object makes no column of its own.
	isParent := map[string]bool{}
	for _, key := range keys {
		for end := strings.LastIndexByte(key, '.'); end > 0; end = strings.LastIndexByte(key[:end], '.') {
			isParent[key[:end]] = true
		}
	}
	source.Columns, r.places = nil, map[string]int{}
	for _, key := range keys {
		if !valued[key] && isParent[key] {
			continue
		}
		column := table.Column{Name: cell.Text([]byte(key))}
		switch q := quoted[key]; {
		case numeric[key] || q.decimals && !q.isCode:
		case r.flattens && q.wholes > q.words && !q.isCode:
			column.Quoted = true
		default:
			column.DType = timef.String
		}
		r.places[key], source.Columns = len(source.Columns), append(source.Columns, column)
	}
	return only, nil
}

// findRows looks at the only object of a file. It returns the name of the list of rows if the object wraps one, as the
// answers of web services do, and "" if the object is a row itself.
func (r *reader) findRows(only object) (string, error) {
	var lists []string
	hasSeries, hasScalars, hasColumns := false, false, false
	err := only.members(func(key, value []byte) error {
		hasScalars, hasColumns = hasScalars || value[0] != '{', hasColumns || string(key) == "columns"
		return nil
	})
	err = cmp.Or(err, r.cells(only, func(key, value []byte) error {
		if value[0] != '[' {
			return nil
		}
		switch inside := bytes.TrimLeft(value[1:], " \t"); {
		case len(inside) == 0 || inside[0] == '"' || inside[0] == ']':
		case inside[0] == '{':
			lists = append(lists, string(key))
		default:
			hasSeries = true
		}
		return nil
	}))
	_, hasData := r.places["data"]
	switch {
	case err != nil || len(r.places) == 0:
		return "", err
	case slices.Contains(lists, "data"):
		return "data", nil
	case hasColumns && hasData, !hasScalars && !hasSeries && lists == nil:
		return "", errors.New(`the file is one nested object, and not an object for each row; in pandas, save it with reset_index().to_json(orient="records", date_format="iso")`)
	case hasSeries || lists == nil:
		return "", nil
	case len(lists) > 1:
		return "", fmt.Errorf("the file is one object with the lists %s and %s; save the one with the rows as a file of its own", lists[0], lists[1])
	}
	return lists[0], nil
}

// rows gives the objects that are rows.
func (r *reader) rows(ctx context.Context, reportsProgress bool) iter.Seq2[object, error] {
	outermost := objects(ctx, r.file, r.opts, reportsProgress)
	if r.frame != nil {
		return items(r.frame)
	} else if r.inside == "" {
		return outermost
	}
	return func(yield func(object, error) bool) {
		var list []byte
		for wrapper, err := range outermost {
			if err == nil {
				err = r.cells(wrapper, func(key, value []byte) error {
					if string(key) == r.inside {
						list = slices.Clone(value)
					}
					return nil
				})
			}
			if err != nil {
				yield(object{}, err)
				return
			}
		}
		for item, err := range items(list) {
			if !yield(item, cmp.Or(err, ctx.Err())) {
				return
			}
		}
	}
}

// cells passes on the name and the value of each column that a row has.
func (r *reader) cells(row object, visit func(key, value []byte) error) error {
	if !r.flattens || bytes.IndexByte(row.text[1:], '{') < 0 {
		return row.members(visit)
	}
	var flatten func(prefix []byte, depth int) func(key, value []byte) error
	flatten = func(prefix []byte, depth int) func(key, value []byte) error {
		return func(key, value []byte) error {
			if key = slices.Concat(prefix, key); value[0] != '{' || depth == deepest || r.isKeptWhole(key) {
				return visit(key, value)
			}
			return objectOf(value, row.line).eachMember(flatten(append(key, '.'), depth+1))
		}
	}
	return row.members(flatten(nil, 0))
}

// isKeptWhole reports whether a flag names an inner object.
func (r *reader) isKeptWhole(key []byte) bool {
	isKey := func(name string) bool { return strings.EqualFold(name, string(key)) }
	return slices.ContainsFunc(r.opts.Lists, isKey) || slices.ContainsFunc(r.opts.Text, isKey) || slices.ContainsFunc(r.opts.Drop, isKey)
}

// quotedCells is what the strings of a column have been.
type quotedCells struct {
	wholes, words int
	// isCode says that a number would lose digits, as "007" would.
	decimals, isCode bool
}

func (q *quotedCells) add(text []byte, decimal string) {
	_, kind := cell.Plain(text, '.')
	if kind == cell.NotNumber && decimal == "," {
		_, kind = cell.Number(text, ',')
	}
	q.isCode = q.isCode || kind == cell.Inexact || kind != cell.NotNumber && cell.IsPadded(text)
	switch {
	case kind == cell.Real:
		q.decimals = true
	case kind != cell.NotNumber:
		q.wholes++
	case !cell.IsMissing(text):
		q.words++
	}
}

func (r *reader) blocks(ctx context.Context) iter.Seq2[*table.Block, error] {
	return func(yield func(*table.Block, error) bool) {
		b := table.NewBlock()
		for object, err := range r.rows(ctx, true) {
			if len(b.Text)+8*len(b.Spans) >= blockBytes {
				if !yield(b, nil) {
					return
				}
				b = table.NewBlock()
			}
			if err == nil {
				err = r.addRow(b, object)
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

func (r *reader) addRow(b *table.Block, o object) error {
	first := len(b.Spans)
	b.Spans = append(b.Spans, make([]table.Span, len(r.places))...)
	b.Rows = append(b.Rows, table.Row{First: int32(first), Count: int32(len(r.places)), Line: o.line})
	return r.cells(o, func(key, value []byte) (err error) {
		column, isColumn := r.places[string(key)]
		if !isColumn {
			return nil
		}
		b.Spans[first+column], err = r.addCell(b, value)
		return err
	})
}

// addCell appends a value to a block's text as a cell would hold it.
func (r *reader) addCell(b *table.Block, value []byte) (span table.Span, err error) {
	switch {
	case value[0] == '"':
		value, err = unquote(value)
	case string(value) == "null":
		value = nil
	case r.opts.Decimal == "," && value[0] != '[' && value[0] != '{':
		value = bytes.Replace(value, []byte("."), []byte(","), 1)
	}
	start := len(b.Text)
	b.Text = append(append(b.Text, value...), '\n')
	return table.Span{Start: uint32(start), End: uint32(start + len(value))}, err
}
