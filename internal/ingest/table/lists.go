package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/tensor"
)

// holdsSeries reports whether the cells of a column are series, as opposed to lists of labels or of static features.
func (t *schema) holdsSeries(c int) bool {
	return t.classOf(c) == classSeries && !t.dropped[c] && !t.listed[c] && !strings.HasPrefix(t.columns[c].Name, "feat_static_")
}

// hasSeriesInCells reports whether each row is a record. A list beside each stamp of a log is just text.
func (t *schema) hasSeriesInCells() bool {
	lists, numbers, stamps := 0, 0, 0
	for c, column := range t.columns {
		switch {
		case t.holdsSeries(c) && (column.IsList || column.Name == "target"):
			return true
		case t.holdsSeries(c):
			lists++
		case t.classOf(c) == classNumber && t.profiles[c].fractional && !t.dropped[c]:
			numbers++
		case t.classOf(c) == classStamp && namesTime(column.Name) && !namesStart(column.Name):
			stamps++
		}
	}
	return lists > 0 && (numbers == 0 || stamps == 0 || strings.EqualFold(t.opts.Layout, "rows"))
}

// items returns the elements of a list in a text cell.
func items(text []byte) ([][]byte, error) {
	if !cell.IsList(text) {
		separator := bareSeparator(text)
		return bytes.FieldsFunc(text, func(r rune) bool {
			return r == ' ' || r == rune(separator) || separator == 0 && strings.ContainsRune(",;|", r)
		}), nil
	}
	list, ok := cell.ParseList(text)
	if !ok || list.IsDict {
		return nil, fmt.Errorf("%s is not a whole list", cell.Quote(text))
	}
	if slices.ContainsFunc(list.Items, func(item []byte) bool { return string(item) == "..." }) {
		return nil, errors.New(`the list was cut short with "..." when it was written; write it again in full, as with tolist()`)
	}
	return list.Items, nil
}

// list returns the series in a cell, which is empty if the cell is missing.
func (r *listReader) list(b *Block, row, c int) (list List, err error) {
	if r.columns[c].IsList {
		list, err = b.Typed.List(row, c)
		if err == nil && list.Rounded && !r.opts.Rounds() {
			err = cell.InexactError([]byte("in this list"))
		}
		for i, channel := range list.Channels {
			list.Channels[i] = r.codes.Remove(r.missingIn(c).numbers.Null(channel), r.columns[c].Name)
		}
		return list, err
	}
	text := b.Cell(row, c)
	if r.missingIn(c).has(text) {
		return List{}, nil
	}
	inner := [][]byte{text}
	if first := cell.Trim(text[1:]); cell.IsList(text) && text[0] != 'c' && len(first) > 0 && (first[0] == '[' || first[0] == '(' || bytes.HasPrefix(first, []byte("array("))) {
		if inner, err = items(text); err != nil {
			return List{}, err
		}
		list.Nested = true
	}
	for _, text := range inner {
		values, err := r.numbers(text, c)
		if err != nil {
			return List{}, err
		}
		list.Channels = append(list.Channels, r.codes.Remove(values, r.columns[c].Name))
	}
	return list, nil
}

func (r *listReader) numbers(text []byte, c int) (*tensor.Tensor, error) {
	vector := cell.Vector{Missing: r.missingIn(c).given, Rounds: r.opts.Rounds}
	body, isPlain := text, bareSeparator(text) != 0
	separator := bareSeparator(text)
	if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
		body, separator = cell.Trim(text[1:len(text)-1]), ','
		isPlain = len(body) > 0 && body[len(body)-1] != ',' && !bytes.ContainsAny(body, `;"'`) && !bytes.Contains(body, []byte("..."))
	}
	if isPlain && vector.AppendAll(body, separator) == nil {
		return vector.Take(), nil
	}
	vector.Take()
	all, err := items(text)
	for i, item := range all {
		// Only semicolons between the items leave the comma free to be a decimal mark.
		if cell.MarksOf(item) == cell.Comma || r.opts.Decimal == "," {
			item = bytes.Replace(item, []byte(","), []byte("."), 1)
		}
		if err := vector.AppendText(item); err != nil {
			return nil, fmt.Errorf("value %d: %w", i+1, err)
		}
	}
	return vector.Take(), err
}

// eachItem passes on the elements of a list as text. A faulty list has none, and is reported when its row is read.
func (r *listReader) eachItem(b *Block, row, c int, visit func([]byte)) {
	all, _ := items(b.Cell(row, c))
	for _, item := range all {
		visit(item)
	}
}

// findTimeList returns the column whose lists hold the times of the others, or -1.
func (r *listReader) findTimeList() int {
	for c, column := range r.columns {
		if !r.holdsSeries(c) {
			continue
		}
		if column.Frame != 0 {
			return c
		}
		var survey stamp.Survey
		for row := range min(len(r.sample.Rows), 3) {
			r.eachItem(r.sample, row, c, survey.Add)
		}
		layout, _, err := survey.Layout(column.Name, nil)
		if survey.HasDates() || namesTime(column.Name) && (r.opts.DateFormat != "" || err == nil && !layout.IsSteps()) {
			return c
		}
	}
	return -1
}

func (r *listReader) newListClock(ctx context.Context, c int) (*clock, error) {
	k := &clock{columns: []int{c}, frame: r.columns[c].Frame, shownIn: r.columns[c].Zone, zone: r.zone, zoneColumn: -1}
	if k.isDeclared() {
		return k, nil
	}
	return k, r.settleLayout(ctx, k, nil, func(b *Block, row int, add func([]byte)) { r.eachItem(b, row, c, add) })
}

// listTimes returns the times in a row's list of them.
func (r *listReader) listTimes(k *clock, b *Block, row int) ([]int64, error) {
	if k.layout == nil {
		list, err := b.Typed.List(row, k.columns[0])
		return list.Times, err
	}
	all, err := items(b.Cell(row, k.columns[0]))
	var sequence stamp.Sequence
	times := make([]int64, len(all))
	for i, item := range all {
		s, fault := k.read(item)
		if fault != "" {
			return nil, fmt.Errorf("value %d: %s %s", i+1, cell.Quote(item), fault)
		}
		times[i], _ = sequence.Next(s)
	}
	return times, cmp.Or(err, sequence.Disorder())
}
