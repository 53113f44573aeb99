package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
)

// Summarize describes the release without reading its values.
func (r *Reader) Summarize(ctx context.Context) (*catalog.Summary, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (*catalog.Summary, error) { return c.Summarize(ctx) })
}
