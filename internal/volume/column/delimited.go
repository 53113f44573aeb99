package column

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	delimiters = "\t;,|"
	// maxTitleRows is how many rows may stand above the header.
	maxTitleRows = 50
)

// delimited is CSV with any usual delimiter. It finds cells itself, because encoding/csv does not say where they end.
type delimited struct {
	lines *lineReader
	name  string

	delimiter    byte // 0 until the header is found
	index, width int  // of the column, and of the header
	firstRow     []byte
}

type cell struct {
	start, end int
	value      string
}

func (d *delimited) next() (row, error) {
	if d.delimiter == 0 {
		return d.nextAboveData()
	}
	var text []byte
	var cells []cell
	for open := true; open; {
		start := len(text)
		var err error
		if text, err = d.lines.appendLine(text); errors.Is(err, io.EOF) && start > 0 {
			return row{}, d.lines.errorf("the file ends inside a quoted cell")
		} else if err != nil {
			return row{}, err
		}
		if start == 0 || bytes.IndexByte(text[start:], '"') >= 0 {
			cells, open = split(text, d.delimiter)
		}
	}
	if !slices.ContainsFunc(cells, func(c cell) bool { return c.value != "" }) {
		return row{text: text}, nil
	}
	for len(cells) > d.width && cells[len(cells)-1].value == "" {
		cells = cells[:len(cells)-1]
	}
	// With more cells than names, as where R writes row names, nothing says which cell is meant.
	if len(cells) <= d.index || len(cells) > d.width {
		return row{}, d.lines.errorf("the row has %d cells, and the header %d", len(cells), d.width)
	}
	c := cells[d.index]
	return row{text: text, start: c.start, end: c.end, value: c.value, isText: c.value != "" && text[c.start] == '"'}, nil
}

// nextAboveData passes on a title row or the header.
func (d *delimited) nextAboveData() (row, error) {
	text, err := d.lines.appendLine(nil)
	if errors.Is(err, io.EOF) || d.lines.number > maxTitleRows {
		return row{}, fmt.Errorf("no header names the column %q; the first row is %.200q", d.name, bytes.TrimSpace(d.firstRow))
	} else if err != nil {
		return row{}, err
	}
	if d.firstRow == nil {
		d.firstRow = text
	}
	for _, matches := range []func(string, string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, delimiter := range []byte(delimiters) {
			cells, _ := split(text, delimiter)
			isNamed := func(c cell) bool { return matches(c.value, d.name) }
			index := slices.IndexFunc(cells, isNamed)
			if index < 0 || len(cells) <= d.width {
				continue
			}
			if slices.ContainsFunc(cells[index+1:], isNamed) {
				return row{}, d.lines.errorf("two columns have the name %q", d.name)
			}
			d.delimiter, d.index, d.width = delimiter, index, len(cells)
		}
	}
	return row{text: text}, nil
}

// split finds the cells of a row. It reports whether the last is a quoted one that goes on in the next line.
func split(text []byte, delimiter byte) (cells []cell, open bool) {
	padding := strings.ReplaceAll(space, string(delimiter), "")
	for start := 0; start <= len(text); {
		at := len(text) - len(bytes.TrimLeft(text[start:], padding))
		isQuoted := at < len(text) && text[at] == '"'
		for open = false; at < len(text) && (open || text[at] != delimiter); at++ {
			if isQuoted && text[at] == '"' {
				open = !open
			}
		}
		c := cell{}
		c.start, c.end = trimmed(text, start, at)
		if c.value = string(text[c.start:c.end]); isQuoted {
			c.value = strings.TrimSpace(strings.ReplaceAll(strings.TrimSuffix(c.value[1:], `"`), `""`, `"`))
		}
		cells, start = append(cells, c), at+1
	}
	return cells, open
}

func (d *delimited) spell(old row, value string) []byte {
	// A row that is nothing but an empty cell would pass for a blank line.
	if old.isText || strings.ContainsAny(value, delimiters+"\"\r\n") || value == "" && d.width == 1 {
		value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return []byte(value)
}
