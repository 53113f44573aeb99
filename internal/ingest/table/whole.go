package table

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Whole is a table in memory, such as one of labels, tasks or events. It is safe for concurrent use.
type Whole struct {
	Columns []string
	// Each row is one string: its line, where each cell ends, and the cells' text.
	rows []string
	// types holds the function that gives each column's values.
	types []func(text []byte) any
	noun  string
}

const lineBytes, endBytes = 8, 4

// Len returns the number of rows.
func (w *Whole) Len() int { return len(w.rows) }

// Place returns what messages call a row, such as "line 7".
func (w *Whole) Place(row int) string {
	return fmt.Sprintf("%s %d", w.noun, binary.LittleEndian.Uint64([]byte(w.rows[row][:lineBytes])))
}

// Text returns a cell as written, without the space around it.
func (w *Whole) Text(row, column int) string {
	packed := w.rows[row]
	endOf := func(column int) uint32 {
		return binary.LittleEndian.Uint32([]byte(packed[lineBytes+endBytes*column:][:endBytes]))
	}
	texts := packed[lineBytes+endBytes*len(w.Columns):]
	if column == 0 {
		return texts[:endOf(0)]
	}
	return texts[endOf(column-1):endOf(column)]
}

// Cell returns a cell with its value.
func (w *Whole) Cell(row, column int) Value {
	text := w.Text(row, column)
	return Value{text, w.types[column]([]byte(text))}
}

// Value is a cell of a [Whole].
type Value struct {
	// Text is the cell as written, without the space around it.
	Text string
	// Value is nil if the cell is missing. Otherwise it has the one type that fits the whole column: int64,
	// float64, bool or string, or []string where the file declares a list.
	Value any
}

// Column returns the place of a column: the one of exactly this name, or else of the same words in any letter case.
func (w *Whole) Column(name string) (int, error) {
	if c := findName(w.Columns, name); c >= 0 {
		return c, nil
	}
	return 0, noColumn(w.Columns, name)
}

// RemoveCodes makes the codes for missing values missing, as in a table that is imported, except in the columns of keys.
func (w *Whole) RemoveCodes(codes *Codes, keys []int) error {
	for c, name := range w.Columns {
		var spread cell.Spread
		for row := 0; row < w.Len() && !slices.Contains(keys, c); row++ {
			if number, ok := numberOf(w.Cell(row, c).Value); ok {
				spread.Add([]float64{number})
			}
		}
		if missing, read := codes.ofSeries(&spread, name), w.types[c]; missing != nil {
			w.types[c] = func(text []byte) any {
				if number, ok := numberOf(read(text)); ok && slices.Contains(missing, number) {
					return nil
				}
				return read(text)
			}
		}
	}
	return codes.Check()
}

func numberOf(value any) (float64, bool) {
	if whole, ok := value.(int64); ok {
		return float64(whole), true
	}
	number, ok := value.(float64)
	return number, ok
}

// Read returns all of a table. Of the rows that could be the header, one with a wanted name is taken.
func Read(ctx context.Context, f *raw.File, source *Source, opts *raw.Options, wanted []string) (*Whole, error) {
	rows, err := openSheet(ctx, f, source, opts, wanted)
	if err != nil {
		return nil, err
	}
	t, err := newSchema(rows)
	if err != nil {
		return nil, err
	}
	if err := t.survey(ctx, func() bool { return false }); err != nil {
		return nil, err
	}
	maps.Copy(t.asText, source.CodeColumns)
	notations, err := t.notations(nil)
	if err != nil {
		return nil, err
	}
	whole := &Whole{noun: t.source.Noun}
	var kept []int
	for c, column := range t.columns {
		isIndex := t.isRowNumber(c) && !slices.Contains(wanted, column.Name)
		if !t.unnamed[c] || t.profiles[c].filled() > 0 && !isIndex {
			kept, whole.Columns = append(kept, c), append(whole.Columns, column.Name)
		}
	}
	var ends, texts []byte
	skipped, err := t.visit(ctx, func(b *Block) error {
		for row := range b.Rows {
			if b.Typed == nil && b.filledWidth(row) == 0 {
				continue
			}
			if err := t.checkWidth(b, row); err != nil {
				return err
			}
			ends, texts = binary.LittleEndian.AppendUint64(ends[:0], uint64(b.Rows[row].Line)), texts[:0]
			for _, c := range kept {
				texts = append(texts, cell.Text(b.Cell(row, c))...)
				ends = binary.LittleEndian.AppendUint32(ends, uint32(len(texts)))
			}
			whole.rows = append(whole.rows, string(ends)+string(texts))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.noteSkips(skipped)
	for i, c := range kept {
		whole.types = append(whole.types, t.typeOf(whole, i, c, &notations[c]))
	}
	t.sample, t.source, t.profiles = nil, nil, nil // The types keep t.
	return whole, nil
}

// typeOf returns what gives the values in column i of a whole table, which is column c of the source.
func (t *schema) typeOf(whole *Whole, i, c int, n *notation) func([]byte) any {
	type reader = func([]byte) (value any, ok bool)
	fitsAll := func(read reader) bool {
		for row := range whole.Len() {
			if text := []byte(whole.Text(row, i)); !t.missingIn(c).has(text) {
				if _, ok := read(text); !ok {
					return false
				}
			}
		}
		return true
	}
	unless := func(isMissing func([]byte) bool, read reader) func([]byte) any {
		return func(text []byte) (value any) {
			if !isMissing(text) {
				value, _ = read(text)
			}
			return value
		}
	}
	integer := func(text []byte) (any, bool) {
		if exact, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return exact, t.columns[c].Whole || !t.columns[c].isDeclared() || t.columns[c].DType.Tensor().IsInteger()
		}
		value, kind := n.read(text)
		return int64(value), kind == cell.Whole && math.Abs(value) <= 1<<53
	}
	number := func(text []byte) (any, bool) {
		value, kind := n.read(text)
		return value, kind == cell.Whole || kind == cell.Real
	}
	boolean := func(text []byte) (any, bool) { return cell.Bool(text) }
	isNull := func(text []byte) bool { return t.isNull(text, c) }
	switch class := t.classOf(c); {
	case t.columns[c].IsList:
		return unless(isNull, func(text []byte) (any, bool) {
			list, _ := cell.ParseList(text)
			texts := make([]string, len(list.Items))
			for i, item := range list.Items {
				texts[i] = string(item)
			}
			return texts, true
		})
	case class == classNumber && fitsAll(integer):
		return unless(t.missingIn(c).has, integer)
	case class == classNumber && fitsAll(number):
		return unless(t.missingIn(c).has, number)
	case class == classBool && fitsAll(boolean):
		return unless(t.missingIn(c).has, boolean)
	default:
		if p := &t.profiles[c]; class == classNumber {
			t.file.Notef("%s is read as text, since only %d of its %s are numbers (--missing)", t.columns[c].Name, p.cells[classNumber], cell.Count(p.filled(), "cell"))
		}
		return unless(isNull, func(text []byte) (any, bool) { return string(text), true })
	}
}
