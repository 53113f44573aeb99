package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/export"
)

// Output says where exported rows go, and in what form. docs/export.md lists the formats.
type Output = export.Output

// ExportOptions narrow an export. Nil means all rows.
type ExportOptions struct {
	// Where is an SQL condition on the table's columns, and on the fields of the record that a row belongs to.
	Where string `json:"where"`
}

// ExportTables returns the names of the tables that [Dataset.Export] writes.
func ExportTables() []string { return export.TableNames() }

// Export streams one of [ExportTables] to a file or a writer, and returns the number of rows.
func (d *Dataset) Export(ctx context.Context, table string, out Output, opts *ExportOptions) (rows int64, err error) {
	return export.Table(ctx, d.reader, table, orDefault(opts).Where, out)
}

// Export streams a row for each example, in the recipe's order and before any packing, and returns their number.
// Arrays become nested lists. Without keys, all that an example has are written.
func (e *Examples) Export(ctx context.Context, out Output, keys ...string) (rows int64, err error) {
	return export.Examples(ctx, e.source, keys, out)
}
