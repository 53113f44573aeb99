package jsonl

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// datedFrame gathers the values that a document has under times, wherever they lie: in objects whose keys are times,
// and in lists of [time, value] pairs. Web services answer in both ways.
type datedFrame struct {
	// series are those objects, with the path of keys to each.
	series []datedSeries
	// others names the members that hold no such values.
	others []string
	// isRow says that the document has a list of another kind, and so is a row with its series in cells.
	isRow bool
}

// timeKey names the column of the times, unlike any that the values are likely to have.
const timeKey = "time stamp"

type datedSeries struct {
	path    []string
	members []member
}

func (d *datedFrame) find(members []member, path []string) {
	if indexRank(members) == 2 {
		d.series = append(d.series, datedSeries{path, members})
		return
	}
	for _, m := range members {
		below, before, others := append(slices.Clip(path), string(m.key)), len(d.series), len(d.others)
		if pairs := pairsOf(m.value); pairs != nil {
			d.find(pairs, below)
		} else if inner := membersOf(m.value); inner != nil && len(path) < deepest {
			d.find(inner, below)
		} else if inside := bytes.TrimLeft(m.value, "[ \t"); m.value[0] == '[' && len(path) == 0 && len(inside) > 0 && inside[0] != '"' && inside[0] != ']' {
			d.isRow = true
		}
		if len(d.series) == before {
			d.others = append(d.others[:others], strings.Join(below, "."))
		}
	}
}

// pairsOf returns a list of lists that begin with their times, in either order, as members. For any other value it returns nil.
func pairsOf(value []byte) (members []member) {
	if inside, isList := bytes.CutPrefix(value, []byte("[")); !isList || !bytes.HasPrefix(bytes.TrimLeft(inside, " \t"), []byte("[")) {
		return nil
	}
	width := 0
	for _, row := range elements(value) {
		cells := elements(row)
		if width = cmp.Or(width, len(cells)); len(cells) < 2 || len(cells) != width || !isTime(bytes.Trim(cells[0], `"`)) {
			return nil
		}
		rest := cells[1]
		if width > 2 {
			rest = slices.Concat([]byte("["), bytes.Join(cells[1:], []byte(",")), []byte("]"))
		}
		members = append(members, member{bytes.Trim(cells[0], `"`), rest})
	}
	// A few long lists of large numbers are channels.
	if len(members) > 0 && width > max(2, len(members)) && isTime(elements(members[0].value)[0]) {
		return nil
	}
	return members
}

// list returns an object for each time, or nil if there is none.
func (d *datedFrame) list() (list []byte) {
	if d.isRow {
		return nil
	}
	type row struct {
		time   string
		repeat int
	}
	var order []row
	cells := map[row][]byte{}
	for _, series := range d.series {
		seen, name := map[string]int{}, d.nameOf(series)
		for _, m := range series.members {
			at := row{string(m.key), seen[string(m.key)]}
			if seen[at.time]++; cells[at] == nil {
				order = append(order, at)
			}
			cells[at] = d.appendCells(cells[at], name, m.value)
		}
	}
	for _, at := range order {
		list = append(append(append(append(list, `{"`+timeKey+`":`...), labelOf([]byte(at.time))...), cells[at]...), "},"...)
	}
	return list
}

// nameOf returns the path of a series without the start that all share, but at least its last key.
func (d *datedFrame) nameOf(series datedSeries) string {
	path := series.path
	for shared := 0; len(path) > 1; shared++ {
		if slices.ContainsFunc(d.series, func(other datedSeries) bool { return len(other.path) <= shared+1 || other.path[shared] != path[0] }) {
			break
		}
		path = path[1:]
	}
	return strings.Join(path, ".")
}

// appendCells adds a value as members of a row: one for a number, and one for each element of a list or an object.
func (d *datedFrame) appendCells(row []byte, name string, value []byte) []byte {
	add := func(name string, value []byte) {
		row = append(append(append(append(row, ','), quote([]byte(name))...), ':'), value...)
	}
	if inner := membersOf(value); len(d.series) == 1 && inner != nil {
		for _, m := range inner {
			add(string(m.key), m.value)
		}
	} else if items := elements(value); items != nil {
		for i, item := range items {
			add(fmt.Sprint(cmp.Or(name, "value"), "_", i), item)
		}
	} else {
		add(cmp.Or(name, "value"), value)
	}
	return row
}
