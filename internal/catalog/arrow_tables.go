package catalog

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const (
	arrowBatchRows  = 1 << 16
	arrowBatchBytes = 64 << 20
)

// BatchVisitor takes a table a batch at a time, and may keep the batches. An empty table is one batch without rows.
type BatchVisitor func(arrow.RecordBatch) error

// cellFunc fills a cell that is not simply the query's. It reports false to have the query's value after all.
type cellFunc func(column *arrowColumn, row *duck.Rows) (filled bool, err error)

// arrowTable is a query and how its rows become a table's.
type arrowTable struct {
	query string
	args  []any
	// hidden is how many of the query's last columns are not the table's.
	hidden int
	cells  map[string]cellFunc
	// lists names columns that are folded from several rows with one first column. The hidden columns then hold
	// which of the lists a row adds to, and the element.
	lists []string
}

// TaskTable streams the tasks that pass a filter, by ID, with packed text filled in.
func (c *Catalog) TaskTable(ctx context.Context, storage Storage, filter TaskFilter, visit BatchVisitor) error {
	where, args, err := filter.condition()
	if err != nil {
		return err
	}
	packed, err := c.packedValues(ctx, "Task", nil)
	if err != nil {
		return err
	}
	text := func(field string) cellFunc {
		return packedCell(ctx, storage, packed, func(row *duck.Rows) slot { return slot{row.Int(0), field, 0} })
	}
	return c.streamTable(ctx, visit, arrowTable{
		query: `SELECT task_id, task_type, prompt, rationale, scope_type, scope_start, scope_end, scope_signal_ids, label_set_id, unit,
				target_name, mode, has_inline_targets, input_modalities, split, NULL::BIGINT[] AS input_record_ids,
				NULL::BIGINT[] AS from_task_ids, metadata, list, element
			FROM tasks LEFT JOIN (
				SELECT task_id, 0::BIGINT AS list, position, record_id AS element FROM task_record_refs WHERE field = 'inputs'
				UNION ALL SELECT task_id, 1, position, parent_task_id FROM task_dependencies) USING (task_id)
			WHERE ` + where + ` ORDER BY task_id, list, position`,
		args: args, hidden: 2, lists: []string{"input_record_ids", "from_task_ids"},
		cells: map[string]cellFunc{"prompt": text("prompt"), "rationale": text("rationale"), "metadata": c.metadataCell(&metadataDecoder{}, 17)},
	})
}

// TargetTable streams the targets of the tasks that pass a filter, by task and position.
func (c *Catalog) TargetTable(ctx context.Context, storage Storage, filter TaskFilter, visit BatchVisitor) error {
	where, args, err := filter.condition()
	if err != nil {
		return err
	}
	packed, err := c.packedValues(ctx, "Task", nil)
	if err != nil {
		return err
	}
	return c.streamTable(ctx, visit, arrowTable{
		query: "FROM task_targets WHERE " + where + " ORDER BY task_id, position", args: args,
		cells: map[string]cellFunc{
			"text_value": packedCell(ctx, storage, packed, func(row *duck.Rows) slot { return slot{row.Int(0), "targets", row.Int(1)} }),
		},
	})
}

// AnnotationTable streams the annotations of one kind of owner, or of all if it is empty, by owner and ID.
func (c *Catalog) AnnotationTable(ctx context.Context, storage Storage, owner timef.Kind, visit BatchVisitor) error {
	kinds := []timef.Kind{timef.KindDataset, timef.KindRecord, timef.KindSource, timef.KindSignal, timef.KindTask, timef.KindLabelSet}
	if owner != "" && !slices.Contains(kinds, owner) {
		return timef.Errorf(timef.ErrInvalid, "a %q owns no annotations; use one of %v", owner, kinds)
	}
	packed, err := c.packedValues(ctx, "Content", nil)
	if err != nil {
		return err
	}
	value := packedCell(ctx, storage, packed, func(row *duck.Rows) slot { return slot{row.Int(3), "value", 0} })
	return c.streamTable(ctx, visit, arrowTable{
		query: `SELECT occurrence_id, object_type, object_id, content_id, name AS key, ` + valueColumns + `, unit, description, span_type,
				start_us, end_us, confidence, provenance, c.metadata AS content_metadata, o.metadata
			FROM annotation_occurrences o JOIN annotation_contents c USING (content_id)
			WHERE ? IN ('', object_type) ORDER BY object_type, object_id, occurrence_id`,
		args: []any{string(owner)},
		cells: map[string]cellFunc{
			"text_value": value, "text_list_value": value,
			"content_metadata": c.metadataCell(c.contentMetadataDecoder(), 18), "metadata": c.metadataCell(&metadataDecoder{}, 19),
		},
	})
}

func packedCell(ctx context.Context, storage Storage, packed map[slot]Packed, at func(*duck.Rows) slot) cellFunc {
	if len(packed) == 0 {
		return nil
	}
	return func(column *arrowColumn, row *duck.Rows) (bool, error) {
		locator, ok := packed[at(row)]
		if !ok || (locator.Kind == PackedTexts) != (column.kind == duck.List) {
			return false, nil
		}
		value, err := storage.Text(locator)
		if err != nil {
			return false, timef.Errorf(timef.ErrFormat, "the %s of object %d: %w", at(row).field, at(row).id, err)
		}
		switch plain, err := value.Read(ctx); plain := plain.(type) {
		case []string:
			for _, text := range plain {
				column.child.appendText([]byte(text), true)
			}
			column.endList(true)
			return true, err
		case string:
			column.appendText([]byte(plain), true)
			return true, err
		default:
			return false, err
		}
	}
}

func (c *Catalog) metadataCell(decoder *metadataDecoder, at int) cellFunc {
	return func(column *arrowColumn, row *duck.Rows) (bool, error) {
		text, err := decoder.userText(row.Bytes(at))
		column.appendText(text, true)
		return true, c.wrong("object", row.Int(0), err)
	}
}

// tableStream turns the rows of an arrowTable into batches.
type tableStream struct {
	schema  *arrow.Schema
	columns []*arrowColumn
	cells   []cellFunc
	lists   []*arrowColumn
	rows    int
	visit   BatchVisitor
}

func (c *Catalog) streamTable(ctx context.Context, visit BatchVisitor, table arrowTable) error {
	rows, err := c.query(ctx, table.query, table.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	vectors := rows.Columns()
	shown := len(vectors) - table.hidden
	s := newTableStream(table, vectors[:shown], visit)
	for open, id := false, int64(0); rows.Next(); open, id = true, rows.Int(0) {
		if !open || s.lists == nil || rows.Int(0) != id {
			if err := s.startRow(rows, vectors); err != nil {
				return err
			}
		}
		if s.lists != nil && !rows.IsNull(shown) {
			list := s.lists[rows.Int(shown)]
			list.child.appendCell(&vectors[shown+1], rows.Row())
			list.ends[len(list.ends)-1]++
		}
	}
	if err := rows.Err(); err != nil {
		return c.blame(err)
	}
	return s.flush()
}

func newTableStream(table arrowTable, vectors []duck.Vector, visit BatchVisitor) *tableStream {
	s := &tableStream{visit: visit}
	var fields []arrow.Field
	for i, vector := range vectors {
		column, cell := newArrowColumn(&vectors[i]), table.cells[vector.Name]
		if slices.Contains(table.lists, vector.Name) {
			s.lists = append(s.lists, column)
			cell = func(column *arrowColumn, _ *duck.Rows) (bool, error) {
				column.endList(true)
				return true, nil
			}
		}
		s.columns, s.cells = append(s.columns, column), append(s.cells, cell)
		fields = append(fields, arrow.Field{Name: vector.Name, Type: column.dataType(), Nullable: true})
	}
	s.schema = arrow.NewSchema(fields, nil)
	return s
}

func (s *tableStream) startRow(row *duck.Rows, vectors []duck.Vector) error {
	if s.rows == arrowBatchRows || slices.ContainsFunc(s.columns, func(c *arrowColumn) bool { return c.size() > arrowBatchBytes }) {
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.rows++
	for i, column := range s.columns {
		if s.cells[i] != nil {
			if filled, err := s.cells[i](column, row); err != nil {
				return err
			} else if filled {
				continue
			}
		}
		column.appendCell(&vectors[i], row.Row())
	}
	return nil
}

func (s *tableStream) flush() error {
	arrays := make([]arrow.Array, len(s.columns))
	for i, column := range s.columns {
		arrays[i] = array.MakeFromData(column.take())
	}
	batch := array.NewRecordBatch(s.schema, arrays, int64(s.rows))
	s.rows = 0
	return s.visit(batch)
}
