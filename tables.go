package timeloom

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// TaskTable returns a row for each task, by ID, without building objects. docs/reader.md lists the columns.
func (d *Dataset) TaskTable(ctx context.Context, filter *TaskFilter) (arrow.Table, error) {
	return collectTable(func(visit release.BatchVisitor) error {
		return d.reader.TaskTable(ctx, orDefault(filter).internal(), visit)
	})
}

// TargetTable returns a row for each inline target, by task and position.
func (d *Dataset) TargetTable(ctx context.Context, filter *TaskFilter) (arrow.Table, error) {
	return collectTable(func(visit release.BatchVisitor) error {
		return d.reader.TargetTable(ctx, orDefault(filter).internal(), visit)
	})
}

// AnnotationTable returns a row for each annotation on one kind of owner, or on all if it is empty.
func (d *Dataset) AnnotationTable(ctx context.Context, owner timef.Kind) (arrow.Table, error) {
	return collectTable(func(visit release.BatchVisitor) error { return d.reader.AnnotationTable(ctx, owner, visit) })
}

func collectTable(stream func(release.BatchVisitor) error) (arrow.Table, error) {
	var batches []arrow.RecordBatch
	err := stream(func(batch arrow.RecordBatch) error {
		batches = append(batches, batch)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return array.NewTableFromRecords(batches[0].Schema(), batches), nil
}
