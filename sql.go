package timeloom

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/export"
)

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
	return export.Query(ctx, d.reader, query, export.Output(out))
}
