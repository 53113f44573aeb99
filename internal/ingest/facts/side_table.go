package facts

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
)

// sideTable is a table of --join, --events or --tasks, held in memory with its rows by key.
type sideTable struct {
	*table.Whole
	name  string
	on    pairing
	paths find.Paths
	// keyColumns is empty if the table goes with the only record.
	keyColumns []int
	// byKey has a number for each row, sorted: a hash of its key in the upper half, and the row in the lower.
	byKey []uint64
	used  []atomic.Bool
}

// loadTable reads a table. Unless it needs the columns of --on, one without them goes with the only record.
func (s *Sources) loadTable(ctx context.Context, f *raw.File, on pairing, needsKey bool) (*sideTable, error) {
	defer f.Close()
	whole, err := tablefile.Read(ctx, f, s.Options.Options, on.columns...)
	if err != nil {
		return nil, err
	}
	t := &sideTable{Whole: whole, name: f.Name, on: on, paths: s.paths, used: make([]atomic.Bool, whole.Len())}
	for _, name := range on.columns {
		column, err := whole.Column(name)
		if err != nil && needsKey {
			return nil, fmt.Errorf("--on: %w; if the column has another name than the field, give --on FIELD=COLUMN, or --on FIELD=column_1 if the table has no header", err)
		} else if err != nil {
			t.keyColumns = nil
			break
		}
		t.keyColumns = append(t.keyColumns, column)
	}
	t.byKey = make([]uint64, t.Len())
	for row := range t.byKey {
		t.byKey[row] = keyHash(t.keyOfRow(row)) | uint64(row)
	}
	slices.Sort(t.byKey)
	return t, nil
}

func keyHash(key string) uint64 { return xxh3.HashString(key) << 32 }

// rowsWithKey returns rows in their order.
func (t *sideTable) rowsWithKey(key string) (rows []int) {
	hash := keyHash(key)
	at, _ := slices.BinarySearch(t.byKey, hash)
	for ; at < len(t.byKey) && t.byKey[at]>>32 == hash>>32; at++ {
		if row := int(uint32(t.byKey[at])); t.keyOfRow(row) == key {
			rows = append(rows, row)
		}
	}
	return rows
}

func (t *sideTable) keyOfRow(row int) string {
	parts := make([]string, len(t.keyColumns))
	for i, column := range t.keyColumns {
		cell := t.Cell(row, column)
		if parts[i] = cell.Text; isFloat(cell.Value) && strings.Contains(cell.Text, ",") {
			parts[i] = valueText(cell.Value) // a decimal comma
		}
		parts[i] = keyText(parts[i])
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
		rows = t.rowsWithKey("")
	case ok:
		rows = t.spelledAlike(t.rowsWithKey(key), record)
	case len(t.keyColumns) == 1:
		for _, key := range fileKeys(f, t.paths) {
			if rows = t.rowsWithKey(key); rows != nil {
				break
			}
		}
	}
	for _, row := range rows {
		t.used[row].Store(true)
	}
	return rows
}

// spelledAlike narrows rows to those that write a record's key exactly as it does, if some do. That keeps 1.1 from
// 1.10, and 01 from 1, where they are different names. If other series have such names, no other spelling will do.
func (t *sideTable) spelledAlike(rows []int, record *raw.Record) []int {
	isStrict := record.Series != nil && record.Series.SpelledTwice
	if len(rows) < 2 && !isStrict {
		return rows
	}
	alike := slices.DeleteFunc(slices.Clone(rows), func(row int) bool {
		for i, column := range t.keyColumns {
			value := record.Fields[findField(record.Fields, t.on.fields[i])].Value
			_, isText := value.(string)
			if name := valueText(value); (isText || !cell.IsDigits(name)) && t.Text(row, column) != name {
				return true
			}
		}
		return false
	})
	if len(alike) == 0 && !isStrict {
		return rows
	}
	return alike
}

// addRow gives the record the columns of a row as fields.
func (t *sideTable) addRow(record *raw.Record, row int, f *raw.File) {
	had := len(record.Fields)
	for column := range t.Columns {
		cell := t.Cell(row, column)
		field := raw.Field{Name: t.Columns[column], Value: cell.Value}
		switch key := slices.Index(t.keyColumns, column); {
		case key >= 0 && findField(record.Fields[:had], t.on.fields[key]) >= 0:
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
			t.name, len(rows), columns, t.keyOfRow(rows[0]), t.Place(rows[0]), t.Place(rows[1]))
	case ok:
		return fmt.Errorf("%s has no row whose %s is %s; %sadd one, or %s", t.name, columns, key, t.firstKey(), remedy)
	}
	return fmt.Errorf("the record has no field %s, and no row of %s names its file in the column %s; "+
		"take the field from the file's name with --fields '(?P<%s>...)', or add a row, or %s", fields, t.name, columns, t.on.fields[0], remedy)
}

// firstKey is a clause with an example, which shows it if the keys are spelled in another way.
func (t *sideTable) firstKey() string {
	if t.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("its first row has %.80s; ", t.keyOfRow(0))
}

func (t *sideTable) noteUnmatched(notes *summary.Notes) {
	var unmatched summary.Sample
	for row := range t.Len() {
		if t.used[row].Load() {
			continue
		}
		if len(t.keyColumns) == 0 {
			unmatched.Add(t.Place(row))
		} else {
			unmatched.Add(fmt.Sprintf("%s %s on %s", strings.Join(t.on.columns, keySeparator), t.keyOfRow(row), t.Place(row)))
		}
	}
	if unmatched.Count > 0 {
		notes.Addf("%s of %s unmatched, and left out: %s (--on)", cell.Count(unmatched.Count, "row"), t.name, &unmatched)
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
	for column := range t.Columns {
		cell := t.Cell(row, column)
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
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return cell.Text
		}
	case []string:
		return valueText(value)
	}
	return cell.Value
}
