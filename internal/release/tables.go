package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/timef"
)

// BatchVisitor takes an Arrow table a batch at a time.
type BatchVisitor = catalog.BatchVisitor

// TaskTable streams the tasks that pass a filter, by ID, building no objects.
func (r *Reader) TaskTable(ctx context.Context, filter TaskFilter, visit BatchVisitor) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.TaskTable(ctx, storage{r}, filter, visit) })
}

// TargetTable streams the targets of the tasks that pass a filter, by task and position.
func (r *Reader) TargetTable(ctx context.Context, filter TaskFilter, visit BatchVisitor) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.TargetTable(ctx, storage{r}, filter, visit) })
}

// AnnotationTable streams the annotations of one kind of owner, or of all if it is empty, by owner and ID.
func (r *Reader) AnnotationTable(ctx context.Context, owner timef.Kind, visit BatchVisitor) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.AnnotationTable(ctx, storage{r}, owner, visit) })
}
