package table

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// Whole is a small table in memory, such as one of labels, tasks or events.
type Whole struct {
	Columns []string
	Rows    []WholeRow
}

// WholeRow is a row with a value for each column.
type WholeRow struct {
	// Place is what messages call the row, such as "line 7".
	Place string
	Cells []Value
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

// Read returns all of a table. Of the rows that could be the header, one with a wanted name is taken.
func Read(ctx context.Context, f *raw.File, source *Source, opts *raw.Options, wanted []string) (*Whole, error) {
	t, err := open(ctx, f, source, opts, wanted)
	if err != nil {
		return nil, err
	}
	if err := t.survey(ctx, func() bool { return false }); err != nil {
		return nil, err
	}
	t.asText = map[int]bool{}
	for _, name := range opts.Text {
		columns, _ := t.findColumns("--text", name)
		for _, c := range columns {
			t.asText[c] = true
		}
	}
	notations, err := t.notations()
	if err != nil {
		return nil, err
	}
	whole := &Whole{}
	var kept []int
	for c, column := range t.columns {
		isIndex := t.isRowNumber(c) && !slices.Contains(wanted, column.Name)
		if !t.unnamed[c] || t.profiles[c].filled() > 0 && !isIndex {
			kept, whole.Columns = append(kept, c), append(whole.Columns, column.Name)
		}
	}
	skipped, err := t.visit(ctx, func(b *Block) error {
		for row := range b.Rows {
			if b.Typed == nil && b.filledWidth(row) == 0 {
				continue
			}
			if err := t.checkWidth(b, row); err != nil {
				return err
			}
			cells := make([]Value, len(kept))
			for i, c := range kept {
				cells[i].Text = cell.Text(b.Cell(row, c))
			}
			whole.Rows = append(whole.Rows, WholeRow{Place: t.place(b.Rows[row].Line), Cells: cells})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.noteSkips(skipped)
	for i, c := range kept {
		t.typeColumn(whole, i, c, &notations[c])
	}
	return whole, nil
}

// typeColumn sets the values in column i of a whole table, which is column c of the source.
func (t *table) typeColumn(whole *Whole, i, c int, n *notation) {
	setAll := func(isMissing func([]byte) bool, read func([]byte) (any, bool)) (ok bool) {
		for _, row := range whole.Rows {
			value := &row.Cells[i]
			if value.Value = nil; !isMissing([]byte(value.Text)) {
				if value.Value, ok = read([]byte(value.Text)); !ok {
					value.Value = nil
					return false
				}
			}
		}
		return true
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
	isNull := func(text []byte) bool { return t.isNull(text, c) }
	switch class := t.classOf(c); {
	case t.columns[c].IsList:
		setAll(isNull, func(text []byte) (any, bool) {
			list, _ := cell.ParseList(text)
			texts := make([]string, len(list.Items))
			for i, item := range list.Items {
				texts[i] = string(item)
			}
			return texts, true
		})
	case class == classNumber && (setAll(t.isMissing, integer) || setAll(t.isMissing, number)):
	case class == classBool && setAll(t.isMissing, func(text []byte) (any, bool) { return cell.Bool(text) }):
	default:
		if p := &t.profiles[c]; class == classNumber {
			t.file.Notef("%s is read as text, since only %d of its %s are numbers (--missing)", t.columns[c].Name, p.cells[classNumber], cell.Count(p.filled(), "cell"))
		}
		setAll(isNull, func(text []byte) (any, bool) { return string(text), true })
	}
}
