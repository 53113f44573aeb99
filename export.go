package timeloom

import (
	"context"
	"io"

	"github.com/timeloom/timeloom/internal/export"
)

// Output says where exported rows go, and in what form. docs/export.md lists the formats.
type Output struct {
	// Path is a file, which is replaced whole or not at all. Without one, rows go to Writer.
	Path   string    `json:"path"`
	Writer io.Writer `json:"-"`
	// Format is a name for [github.com/timeloom/timeloom/codec.ByName]. The default is the extension of Path, or else JSON Lines.
	Format string `json:"format"`
	// Raw leaves text that starts like a formula as it is in CSV.
	Raw bool `json:"raw"`
}

// Validate returns an error unless the output has a known format and somewhere to go. An export checks that too.
func (o Output) Validate() error { return export.Output(o).Check() }

// ExportOptions narrow an export. Nil means all rows.
type ExportOptions struct {
	// Where is an SQL condition on the table's columns, and on the fields of the record that a row belongs to.
	Where string `json:"where"`
}

// ExportTables returns the names of the tables that [Dataset.Export] writes.
func ExportTables() []string { return export.TableNames() }

// Export streams one of [ExportTables] to a file or a writer, and returns the number of rows.
func (d *Dataset) Export(ctx context.Context, table string, out Output, opts *ExportOptions) (rows int64, err error) {
	return export.Table(ctx, d.reader, table, orDefault(opts).Where, export.Output(out))
}

// Export streams a row for each example, in the recipe's order and before any packing, and returns their number.
// Arrays become nested lists. Without keys, all that an example has are written.
func (e *Examples) Export(ctx context.Context, out Output, keys ...string) (rows int64, err error) {
	return export.Examples(ctx, e.source, keys, export.Output(out))
}
