package timeloom

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/export"
)

// Output says where exported rows go, and in which format. docs/export.md lists the formats.
type Output = export.Output

// ExportOptions narrow an export. Nil means all rows.
type ExportOptions struct {
	// Where is an SQL condition on the table's columns, and on the fields of the record that a row belongs to.
	Where string `json:"where"`
}

// Export streams a table of docs/export.md to a file or a writer, and returns the number of rows.
func (d *Dataset) Export(ctx context.Context, table string, out Output, opts *ExportOptions) (rows int64, err error) {
	return export.Table(ctx, d.reader, table, orDefault(opts).Where, out)
}

// Export streams a row for each example, in the recipe's order and before any packing, and returns their number.
// Arrays become nested lists. Without keys, all that an example has are written.
func (e *Examples) Export(ctx context.Context, out Output, keys ...string) (rows int64, err error) {
	return export.Examples(ctx, e.source, keys, out)
}

// SQL runs one SELECT over the views records, signals, annotations, tasks and targets, which docs/export.md describes.
// A query that is wrong, or that reaches for anything else, is a timef.ErrInvalid.
func (d *Dataset) SQL(ctx context.Context, query string) (table arrow.Table, err error) {
	err = d.reader.Query(ctx, query, func(schema *arrow.Schema, batches codec.Batches) error {
		var all []arrow.RecordBatch
		for batch, err := range batches {
			if err != nil {
				return err
			}
			all = append(all, batch)
		}
		table = array.NewTableFromRecords(schema, all)
		return nil
	})
	return table, err
}

// ExportSQL is [Dataset.SQL] for a result that streams to a file or a writer. It returns the number of rows.
func (d *Dataset) ExportSQL(ctx context.Context, query string, out Output) (rows int64, err error) {
	return export.Query(ctx, d.reader, query, out)
}
