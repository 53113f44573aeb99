package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
)

type (
	// Selection is some rows of one of the users' views.
	Selection = catalog.Selection
	// UseTable receives a table as Arrow batches.
	UseTable = catalog.UseTable
)

// ViewNames returns the names of the views that users query.
func ViewNames() []string { return catalog.ViewNames() }

// Where returns, in record order, the IDs of the records that meet an SQL condition on their fields.
// A condition that is wrong, or that reaches for anything but the users' views, is a timef.ErrInvalid.
func (r *Reader) Where(ctx context.Context, condition string) ([]int64, error) {
	return r.SelectIDs(ctx, Selection{View: "records", Where: condition})
}

// SelectIDs returns the ID of each selected row, in the view's order. The result is not nil.
func (r *Reader) SelectIDs(ctx context.Context, selection Selection) ([]int64, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]int64, error) { return c.SelectIDs(ctx, storage{r}, selection) })
}

// SelectRows streams the selected rows, in the view's order and in bounded memory.
func (r *Reader) SelectRows(ctx context.Context, selection Selection, use UseTable) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.SelectRows(ctx, storage{r}, selection, use) })
}

// Query runs a user's SELECT over the views of [ViewNames].
func (r *Reader) Query(ctx context.Context, query string, use UseTable) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.Query(ctx, storage{r}, query, use) })
}

// IsAboutTasks reports whether a SQL condition names something that tasks have of their own, and not only their records'.
func (r *Reader) IsAboutTasks(ctx context.Context, where string) (bool, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (bool, error) { return c.IsAboutTasks(ctx, storage{r}, where) })
}
