package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
)

// sideTable is a table of --join, --events or --tasks, held in memory with its rows by key.
type sideTable struct {
	*table.Whole
	name  string
	on    pairing
	paths pathResolver
	// keyColumns is empty if the table goes with the only record.
	keyColumns []int
	byKey      map[string][]int
	used       []atomic.Bool
}

// loadTable reads a table. Unless it needs the columns of --on, one without them goes with the only record.
func (im *importer) loadTable(ctx context.Context, f *raw.File, needsKey bool) (*sideTable, error) {
	defer f.Close()
	whole, err := tablefile.Read(ctx, f, im.forFormats(), im.on.columns...)
	if err != nil {
		return nil, err
	}
	t := &sideTable{Whole: whole, name: f.Name, on: im.on, paths: im.paths, byKey: map[string][]int{}, used: make([]atomic.Bool, len(whole.Rows))}
	for _, name := range im.on.columns {
		column, err := whole.Column(name)
		if err != nil && needsKey {
			return nil, fmt.Errorf("--on: %w; if the column has another name than the field, give --on FIELD=COLUMN", err)
		} else if err != nil {
			t.keyColumns = nil
			break
		}
		t.keyColumns = append(t.keyColumns, column)
	}
	for row := range whole.Rows {
		key := t.keyOfRow(row)
		t.byKey[key] = append(t.byKey[key], row)
	}
	return t, nil
}

func (t *sideTable) keyOfRow(row int) string {
	parts := make([]string, len(t.keyColumns))
	for i, column := range t.keyColumns {
		cell := t.Rows[row].Cells[column]
		if parts[i] = cell.Text; isFloat(cell.Value) && strings.Contains(cell.Text, ",") {
			parts[i] = valueText(cell.Value) // a decimal comma
		}
		parts[i] = keyText(strings.TrimPrefix(strings.ReplaceAll(parts[i], `\`, "/"), "./"))
	}
	return joinKey(parts)
}

func isFloat(value any) bool {
	_, ok := value.(float64)
	return ok
}

// rowsOf returns the rows that go with a record. If it lacks the field of --on, the column may name its file.
func (t *sideTable) rowsOf(record *raw.Record, f *raw.File) (rows []int) {
	key, ok := t.on.keyOf(record.Fields)
	switch {
	case len(t.keyColumns) == 0:
		rows = t.byKey[""]
	case ok:
		rows = t.byKey[key]
	case len(t.keyColumns) == 1:
		for _, key := range fileKeys(f, t.paths) {
			if rows = t.byKey[key]; rows != nil {
				break
			}
		}
	}
	for _, row := range rows {
		t.used[row].Store(true)
	}
	return rows
}

// addRow gives the record the columns of a row as fields.
func (t *sideTable) addRow(record *raw.Record, row int, f *raw.File) {
	had := len(record.Fields)
	for column, cell := range t.Rows[row].Cells {
		field := raw.Field{Name: t.Columns[column], Value: cell.Value}
		switch key := slices.Index(t.keyColumns, column); {
		case key >= 0 && fieldIndex(record.Fields[:had], t.on.fields[key]) >= 0:
		case fieldIndex(record.Fields[:had], field.Name) >= 0:
			override(record, field, "--join", f)
		case field.Value != nil:
			record.Fields = append(record.Fields, field)
		}
	}
}

func (t *sideTable) explainMismatch(record *raw.Record, rows []int, remedy string) error {
	fields, columns := strings.Join(t.on.fields, keySeparator), strings.Join(t.on.columns, keySeparator)
	key, ok := t.on.keyOf(record.Fields)
	switch {
	case len(rows) > 1:
		return fmt.Errorf("%s has %d rows whose %s is %s (%s and %s), and a record takes one; remove the others, or add a column to --on",
			t.name, len(rows), columns, t.keyOfRow(rows[0]), t.Rows[rows[0]].Place, t.Rows[rows[1]].Place)
	case ok:
		return fmt.Errorf("%s has no row whose %s is %s; add one, or %s", t.name, columns, key, remedy)
	}
	return fmt.Errorf("the record has no field %s, and no row of %s names its file in the column %s; "+
		"take the field from the file's name with --fields '(?P<%s>...)'", fields, t.name, columns, t.on.fields[0])
}

func (t *sideTable) noteUnmatched(notes *notes) {
	var unmatched sample
	for row := range t.Rows {
		if t.used[row].Load() {
			continue
		}
		if len(t.keyColumns) == 0 {
			unmatched.add(t.Rows[row].Place)
		} else {
			unmatched.add(fmt.Sprintf("%s %s on %s", strings.Join(t.on.columns, keySeparator), t.keyOfRow(row), t.Rows[row].Place))
		}
	}
	if unmatched.count > 0 {
		notes.addf("%s of %s unmatched, and left out: %s (--on)", plural(int64(unmatched.count), "row"), t.name, &unmatched)
	}
}

// column returns the first column that has one of the names, ignoring case, or -1.
func (t *sideTable) column(names ...string) int {
	for _, name := range names {
		if column, err := t.Column(name); err == nil && !slices.Contains(t.keyColumns, column) {
			return column
		}
	}
	return -1
}

// otherCells returns a row's values outside the key and these columns, as metadata.
func (t *sideTable) otherCells(row int, columns ...int) (metadata map[string]any) {
	for column, cell := range t.Rows[row].Cells {
		if cell.Value == nil || slices.Contains(columns, column) || slices.Contains(t.keyColumns, column) {
			continue
		}
		if metadata == nil {
			metadata = map[string]any{}
		}
		metadata[t.Columns[column]] = plainJSON(cell)
	}
	return metadata
}

// plainJSON returns a cell's value, or its text where metadata cannot hold the value.
func plainJSON(cell table.Value) any {
	switch value := cell.Value.(type) {
	case float64:
		if finite(value) == nil {
			return cell.Text
		}
	case []string:
		return valueText(value)
	}
	return cell.Value
}
