package jsonl

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// member is a key of an object, and its value as written.
type member struct{ key, value []byte }

// indexKey is a name that makes a column count as having none.
const indexKey = "Unnamed: index"

// findFrame returns a list of objects for the rows of a file that is one data frame, as pandas writes it by columns,
// by index or split. It returns nil for any other file, whose faults are reported when it is read as rows.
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
	if len(outer) == 3 && string(outer[0].key) == "columns" && string(outer[1].key) == "index" && string(outer[2].key) == "data" {
		return splitFrame(elements(outer[0].value), elements(outer[1].value), elements(outer[2].value))
	}
	return nestedFrame(outer)
}

func splitFrame(names, index, data [][]byte) []byte {
	if len(index) != len(data) || len(data) == 0 {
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
		text := label.key
		if _, kind := cell.Plain(text, '.'); kind == cell.NotNumber {
			text = quote(text)
		}
		list = appendRow(list, text, columns, func(c int) []byte { return value(row, c) })
	}
	return list
}

// indexRank is 2 for keys that are times, 1 for other numbers, and 0 for names.
func indexRank(members []member) int {
	rank := 2
	for _, m := range members {
		if value, kind := cell.Plain(m.key, '.'); kind != cell.NotNumber && value < 1e8 {
			rank = 1
		} else if kind == cell.NotNumber && stamp.ShapeOf(m.key) == stamp.NoStamp {
			return 0
		}
	}
	return rank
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
		if value, rest = cutValue(rest); len(value) == 0 {
			break
		}
		all = append(all, value)
	}
	return nil
}
