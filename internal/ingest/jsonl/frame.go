package jsonl

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/jsoncut"
)

// member is a key of an object, and its value as written.
type member struct{ key, value []byte }

// indexKey is a name that makes a column count as having none.
const indexKey = "Unnamed: index"

// findFrame returns a list of objects for the rows of a file that is one data frame, as pandas writes it by columns,
// by index or split, or that has its values keyed by time. It returns nil for any other file, whose faults are reported when it is read as rows.
func (r *reader) findFrame(ctx context.Context) []byte {
	var outer []member
	for o, err := range objects(ctx, r.file, r.opts, false) {
		if err != nil || outer != nil {
			return nil
		}
		if outer = membersOf(slices.Clone(bytes.TrimSpace(o.text))); outer == nil {
			return nil
		}
	}
	valueOf := func(key string) [][]byte {
		if i := slices.IndexFunc(outer, func(m member) bool { return string(m.key) == key }); i >= 0 {
			return elements(outer[i].value)
		}
		return nil
	}
	if names, data := valueOf("columns"), valueOf("data"); names != nil && data != nil {
		return splitFrame(names, valueOf("index"), data)
	}
	if frame := nestedFrame(outer); frame != nil {
		return frame
	}
	var dated datedFrame
	if dated.find(outer, nil); dated.others != nil && dated.series != nil && !dated.isRow {
		r.file.Notef("only what is keyed by time is read, and not %s", cell.Shorten(strings.Join(dated.others, ", "), 200))
	}
	return dated.list()
}

func splitFrame(names, index, data [][]byte) []byte {
	if index == nil {
		index = slices.Repeat([][]byte{[]byte("null")}, len(data))
	}
	if len(index) != len(data) {
		return nil
	}
	columns := make([][]byte, len(names))
	for c, name := range names {
		if columns[c] = name; name[0] != '"' {
			columns[c] = quote(name)
		}
	}
	var list []byte
	for row := range data {
		values := elements(data[row])
		if len(values) != len(columns) || len(list) > longestObject {
			return nil
		}
		list = appendRow(list, index[row], columns, func(c int) []byte { return values[c] })
	}
	return list
}

// nestedFrame takes objects that all have the same keys. The level whose keys are times or numbers is the index.
func nestedFrame(outer []member) []byte {
	inner := make([][]member, len(outer))
	for i := range outer {
		inner[i] = membersOf(outer[i].value)
		if inner[i] == nil || !slices.EqualFunc(inner[i], inner[0], func(a, b member) bool { return bytes.Equal(a.key, b.key) }) {
			return nil
		}
	}
	if len(outer) == 0 || indexRank(outer) == indexRank(inner[0]) {
		return nil
	}
	index, names, value := inner[0], outer, func(row, c int) []byte { return inner[c][row].value }
	if indexRank(outer) > indexRank(inner[0]) {
		index, names, value = outer, inner[0], func(row, c int) []byte { return inner[row][c].value }
	}
	columns := make([][]byte, len(names))
	for c, name := range names {
		columns[c] = quote(name.key)
	}
	var list []byte
	for row, label := range index {
		if len(list) > longestObject {
			return nil
		}
		list = appendRow(list, labelOf(label.key), columns, func(c int) []byte { return value(row, c) })
	}
	return list
}

// indexRank is 2 for keys that are times, 1 for other numbers, and 0 for names.
func indexRank(members []member) int {
	rank := 2
	for _, m := range members {
		if isTime(m.key) {
			continue
		}
		if _, kind := cell.Plain(m.key, '.'); kind == cell.NotNumber {
			return 0
		}
		rank = 1
	}
	return rank
}

func isTime(text []byte) bool {
	value, kind := cell.Plain(text, '.')
	return value >= 1e8 || (kind == cell.NotNumber || len(text) == len("20240131")) && stamp.ShapeOf(text) != stamp.NoStamp
}

// labelOf returns a key as a value.
func labelOf(key []byte) []byte {
	if _, kind := cell.Plain(key, '.'); kind == cell.NotNumber {
		return quote(key)
	}
	return key
}

func appendRow(list, label []byte, columns [][]byte, value func(c int) []byte) []byte {
	list = append(append(list, `{"`+indexKey+`":`...), label...)
	for c, name := range columns {
		list = append(append(append(append(list, ','), name...), ':'), value(c)...)
	}
	return append(list, "},"...)
}

func quote(text []byte) []byte {
	quoted, _ := json.Marshal(string(text)) // A string always can be.
	return quoted
}

// membersOf returns nil unless value is an object with members.
func membersOf(value []byte) (members []member) {
	if value[0] != '{' {
		return nil
	}
	err := objectOf(value, 0).eachMember(func(key, value []byte) error {
		members = append(members, member{key, value})
		return nil
	})
	if err != nil {
		return nil
	}
	return members
}

// elements returns nil unless value is a list with elements.
func elements(value []byte) (all [][]byte) {
	rest, isList := bytes.CutPrefix(value, []byte("["))
	for isList {
		if rest = bytes.TrimLeft(rest, ", \t"); len(rest) == 0 || rest[0] == ']' {
			return all
		}
		if value, rest = jsoncut.Value(rest); len(value) == 0 {
			break
		}
		all = append(all, value)
	}
	return nil
}
