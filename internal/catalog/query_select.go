package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// Selection is some rows of one of the views of [ViewNames].
type Selection struct {
	View string
	// Where is a user's SQL condition, or empty. It sees the view's columns, and the fields of the record that a
	// row belongs to, which for a task or a target is the task's first input. A task also sees the keys of its
	// metadata, and a target its task's columns.
	Where string
	// Repeatable refuses a condition that draws random numbers or reads the clock.
	Repeatable bool
}

// SelectIDs returns the ID of each selected row, in the view's order.
func (c *Catalog) SelectIDs(ctx context.Context, storage Storage, selection Selection) ([]int64, error) {
	s, err := c.newSelector(ctx, storage, selection, false)
	if err != nil {
		return nil, err
	}
	found := []int64{}
	read := func(rows *duck.Rows) error {
		for rows.Next() {
			found = append(found, rows.Int(0))
		}
		return s.blame(rows.Err())
	}
	if err := s.fetch(ctx, nil, read); err != nil { // a wrong condition is an error even without rows
		return nil, err
	}
	return found, s.eachPart(ctx, read)
}

// SelectRows streams the selected rows, in the view's order and in bounded memory.
func (c *Catalog) SelectRows(ctx context.Context, storage Storage, selection Selection, use UseTable) error {
	s, err := c.newSelector(ctx, storage, selection, true)
	if err != nil {
		return err
	}
	var schema *arrow.Schema
	err = s.fetch(ctx, nil, func(rows *duck.Rows) error {
		table, err := rows.Arrow()
		if err == nil {
			schema = table.Schema
		}
		return err
	})
	if err != nil {
		return err
	}
	return use(schema, func(yield func(arrow.RecordBatch, error) bool) {
		err := s.eachPart(ctx, func(rows *duck.Rows) error {
			table, err := rows.Arrow()
			if err != nil {
				return err
			}
			return s.emit(table, yield)
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	})
}

// selector fetches a selection a part at a time. DuckDB cannot spill the aggregates that make lists and fields, so
// one statement for all rows would need memory for all rows.
type selector struct {
	*plan
	Selection
	view      *view
	condition string
	shown     []string
	// What the condition or the result needs beside the view's fixed columns.
	ownFields, recordFields    []fieldColumn
	metadataKeys               []fieldColumn
	taskColumns, recordColumns []string
}

func (c *Catalog) newSelector(ctx context.Context, storage Storage, selection Selection, wholeRows bool) (*selector, error) {
	at := slices.Index(ViewNames(), selection.View)
	if at < 0 {
		return nil, badSQL("there is no table %q; there are: %s", selection.View, strings.Join(ViewNames(), ", "))
	}
	parsed, err := c.parseCondition(ctx, selection.Where)
	if err == nil && selection.Repeatable {
		err = parsed.checkRepeatable()
	}
	if err != nil {
		return nil, err
	}
	s := &selector{
		plan:      &plan{c: c, storage: storage, user: parsed, what: "condition", renamed: map[string]string{}},
		Selection: selection, view: views[at],
	}
	if err := s.planViews(ctx); err != nil {
		return nil, err
	}
	names := newColumnNames(s.view.columns)
	if s.ownFields, err = s.fieldsWithColumns(ctx, s.view.owner, names); err != nil {
		return nil, err
	}
	if s.shown = s.view.columns[:1]; wholeRows {
		s.shown = slices.Clone(s.view.columns)
		for _, field := range s.ownFields {
			s.shown = append(s.shown, field.column)
		}
	} else {
		s.ownFields = s.mentionedFields(s.ownFields)
	}
	if s.View == "tasks" {
		if s.metadataKeys, err = s.mentionedMetadata(ctx, names); err != nil {
			return nil, err
		}
	}
	if s.View == "targets" {
		s.taskColumns = s.mentionedColumns(tasksView.columns, names)
	}
	if s.View != "records" && (len(parsed.columns) > 0 || parsed.hasStar) {
		s.recordColumns = s.mentionedColumns(views[0].columns, names)
		if s.recordFields, err = s.fieldsWithColumns(ctx, timef.KindRecord, names); err != nil {
			return nil, err
		}
		s.recordFields = s.mentionedFields(s.recordFields)
	}
	if s.View == "signals" && names.take("signal") { // the name of a signal in exported values
		names.renamed["signal"] = "name"
	}
	s.adopt(ctx, names)
	s.condition, s.columns = parsed.withColumnsRenamed(s.renamed), names.all
	return s, nil
}

func (s *selector) mentionedFields(fields []fieldColumn) []fieldColumn {
	return slices.DeleteFunc(fields, func(field fieldColumn) bool {
		return !s.user.hasStar && !s.user.mentions(field.name) && !s.user.mentions(field.column)
	})
}

// mentionedColumns takes those of another view's columns whose names are free, and returns the ones that are used.
func (s *selector) mentionedColumns(columns []string, names *columnNames) (used []string) {
	for _, column := range columns {
		if names.take(column) && (s.user.hasStar || s.user.mentions(column)) {
			used = append(used, column)
		}
	}
	return used
}

func (s *selector) eachPart(ctx context.Context, use func(*duck.Rows) error) error {
	partRows := 32768
	if s.c.packed {
		partRows = 4096 // each may bring long texts
	}
	var ids []int64
	err := s.c.each(ctx, "SELECT id FROM ("+s.view.ids+") ORDER BY n", func(row *duck.Rows) error {
		if ids = append(ids, row.Int(0)); len(ids) < partRows {
			return nil
		}
		defer func() { ids = ids[:0] }()
		return s.fetch(ctx, ids, use)
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	return s.fetch(ctx, ids, use)
}

// fetch runs the statement for the rows with these IDs, in their order.
func (s *selector) fetch(ctx context.Context, ids []int64, use func(*duck.Rows) error) error {
	const placeholder = "\x00"
	condition := among(placeholder, ids)
	only := func(column string) string { return strings.ReplaceAll(condition, placeholder, column) }
	statement, id := s.newStatement(), s.view.columns[0]
	own := s.view.rows(statement, only)
	rows := statement.withFields(own, id, s.view.owner, s.ownFields, only)
	for _, key := range s.metadataKeys {
		rows = fmt.Sprintf("SELECT *, %s AS %s FROM (%s)", key.value, quoteName(key.column), rows)
	}
	if s.taskColumns != nil {
		rows = joined(rows, s.taskColumns, statement.tasks(only), "others.task_id = own.task_id")
	}
	if s.recordColumns != nil {
		rows = joined(rows, s.recordColumns, statement.records(everything), "others.record_id = own."+recordLink)
	}
	if len(s.recordFields) > 0 {
		links, err := s.linkedRecords(ctx, only)
		if err != nil {
			return err
		}
		rows = statement.withFields(rows, recordLink, timef.KindRecord, s.recordFields, func(column string) string { return among(column, links) })
	}
	shown := make([]string, len(s.shown))
	for i, column := range s.shown {
		shown[i] = "kept." + quoteName(column)
	}
	query := fmt.Sprintf("SELECT %s FROM (SELECT * FROM (%s) %s WHERE (%s\n)) kept", strings.Join(shown, ", "), rows, s.View, s.condition)
	if slices.IsSorted(ids) {
		query += " ORDER BY kept." + id
	} else {
		query += " JOIN (SELECT unnest(ids) AS id, generate_subscripts(ids, 1) AS n FROM (SELECT " + idList(ids) +
			" AS ids)) ranks ON ranks.id = kept." + id + " ORDER BY ranks.n"
	}
	return statement.run(ctx, statement.withViews(query+s.view.tieBreak), use)
}

// linkedRecords returns the records whose fields the rows see.
func (s *selector) linkedRecords(ctx context.Context, only filter) ([]int64, error) {
	query := "SELECT record_id FROM task_record_refs WHERE field = 'inputs' AND " + only("task_id")
	switch s.View {
	case "signals":
		query = "SELECT record_id FROM signals JOIN sources USING (source_id) WHERE " + only("signal_id")
	case "annotations":
		query = "SELECT record_id FROM annotations WHERE record_id IS NOT NULL AND " + only("occurrence_id")
	}
	return s.c.ints(ctx, query)
}

func joined(rows string, columns []string, others, on string) string {
	return "SELECT own.*, others." + strings.Join(columns, ", others.") + " FROM (" + rows + ") own LEFT JOIN (" + others + ") others ON " + on
}
