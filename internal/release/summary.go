package release

import (
	"context"

	"github.com/timeloom/timeloom/internal/catalog"
)

// The parts of a summary.
type (
	// ChannelSummary describes the signals with one name, unit and dtype.
	ChannelSummary = catalog.ChannelSummary
	// AnnotationSummary describes the annotations with one name and kind of value.
	AnnotationSummary = catalog.AnnotationSummary
	// TaskSummary describes the tasks of one type and target schema.
	TaskSummary = catalog.TaskSummary
	// Class says how often a value occurs.
	Class = catalog.Class
)

// Summarize describes the release without reading its values.
func (r *Reader) Summarize(ctx context.Context) (*catalog.Summary, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (*catalog.Summary, error) { return c.Summarize(ctx) })
}
