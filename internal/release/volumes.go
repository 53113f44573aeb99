package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/timef"
)

// EachTaskRecords visits every task, ascending, with the sorted IDs of the records that it needs. The slice is reused.
func (r *Reader) EachTaskRecords(ctx context.Context, visit func(taskID int64, recordIDs []int64) error) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.EachTaskRecords(ctx, visit) })
}

// EachAnnotationID visits the ID of every annotation.
func (r *Reader) EachAnnotationID(ctx context.Context, visit func(id int64) error) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.EachAnnotationID(ctx, visit) })
}

// AllIDs returns the ID of every record, signal or task, ascending.
func (r *Reader) AllIDs(ctx context.Context, kind timef.Kind) ([]int64, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]int64, error) { return c.AllIDs(ctx, kind) })
}

// KeysOfIDs returns the key of each of the IDs that names a record, signal or task, as kind says.
func (r *Reader) KeysOfIDs(ctx context.Context, kind timef.Kind, ids []int64) (map[int64]string, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (map[int64]string, error) { return c.KeysOfIDs(ctx, kind, ids) })
}

// TolerateMixedAnnotations lets annotations of one name differ in kind, as they may in the releases being copied.
func (w *Writer) TolerateMixedAnnotations() { w.copying = true }

// RenameSpec gives a signal's spec another type, in such a way that a writer can still link its value files.
func RenameSpec(signal *timef.Signal, specType string) {
	signal.Spec = new(*signal.Spec)
	signal.Spec.Type = specType
	if stored, ok := signal.Values.(*storedValues); ok {
		renamed := *stored
		renamed.spec, signal.Values = signal.Spec, &renamed
	}
}

// RefOfPath returns the release that a directory stands for in a registry, if it is named as one.
func RefOfPath(dir string) (timef.Ref, bool) {
	ref, _, ok := refOfPath(dir)
	return ref, ok
}

// NewVersionWriter starts a new version of r, named and stored as [Edit] would, for the caller to copy r into.
func NewVersionWriter(ctx context.Context, r *Reader, opts WriterOptions) (*Writer, error) {
	opts, err := EditOptions{Writer: opts}.writerOptions(r)
	if err != nil {
		return nil, err
	}
	opts.LinkFrom = []*Reader{r}
	return NewWriter(ctx, opts)
}
