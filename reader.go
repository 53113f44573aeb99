package timeloom

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// RecordIDs returns the IDs of all records, in the release's record order.
func (d *Dataset) RecordIDs(ctx context.Context) ([]int64, error) { return d.reader.RecordIDs(ctx) }

// IDsOfKeys returns the ID of the record, signal or task with each key.
func (d *Dataset) IDsOfKeys(ctx context.Context, kind timef.Kind, keys ...string) ([]int64, error) {
	return d.reader.IDsOfKeys(ctx, kind, keys)
}

// CheckIDs returns an error unless each ID names a record, signal or task, as kind says. It builds nothing.
func (d *Dataset) CheckIDs(ctx context.Context, kind timef.Kind, ids ...int64) error {
	return d.reader.CheckIDs(ctx, kind, ids)
}

// GetOptions tune the reads that take IDs.
type GetOptions struct {
	// Parent, an alias or an exact release, says that the IDs are that parent's. The result is this dataset's copy.
	Parent string         `json:"parent,omitempty"`
	Load   timef.LoadPlan `json:"load"`
}

func (d *Dataset) resolve(ctx context.Context, kind timef.Kind, ids []int64, opts *GetOptions) ([]int64, release.ReadOptions, error) {
	options, err := orDefault(opts), error(nil)
	if options.Parent != "" {
		ids, err = d.reader.CopiesOf(ctx, options.Parent, kind, ids)
	}
	return ids, release.ReadOptions{Load: options.Load}, err
}

// GetRecords returns a record for each ID, or none. They are one graph: what they share is one object.
func (d *Dataset) GetRecords(ctx context.Context, ids []int64, opts *GetOptions) ([]*timef.Record, error) {
	ids, read, err := d.resolve(ctx, timef.KindRecord, ids, opts)
	if err != nil {
		return nil, err
	}
	return d.reader.GetRecords(ctx, ids, read)
}

// GetSignals returns a signal for each ID and the record that holds it, or none, as one graph.
func (d *Dataset) GetSignals(ctx context.Context, ids []int64, opts *GetOptions) ([]*timef.Signal, []*timef.Record, error) {
	ids, read, err := d.resolve(ctx, timef.KindSignal, ids, opts)
	if err != nil {
		return nil, nil, err
	}
	return d.reader.GetSignals(ctx, ids, read)
}

// GetTasks returns a task for each ID, or none, as one graph with the records and tasks that they refer to.
func (d *Dataset) GetTasks(ctx context.Context, ids []int64, opts *GetOptions) ([]*timef.Task, error) {
	ids, read, err := d.resolve(ctx, timef.KindTask, ids, opts)
	if err != nil {
		return nil, err
	}
	return d.reader.GetTasks(ctx, ids, read)
}

// GetRecord returns one record.
func (d *Dataset) GetRecord(ctx context.Context, id int64, opts *GetOptions) (*timef.Record, error) {
	return only(d.GetRecords(ctx, []int64{id}, opts))
}

// GetSignal returns one signal and the record that holds it.
func (d *Dataset) GetSignal(ctx context.Context, id int64, opts *GetOptions) (*timef.Signal, *timef.Record, error) {
	signals, records, err := d.GetSignals(ctx, []int64{id}, opts)
	if err != nil {
		return nil, nil, err
	}
	return signals[0], records[0], nil
}

// GetTask returns one task.
func (d *Dataset) GetTask(ctx context.Context, id int64, opts *GetOptions) (*timef.Task, error) {
	return only(d.GetTasks(ctx, []int64{id}, opts))
}

func only[T any](objects []*T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return objects[0], nil
}

// RecordOptions tune [Dataset.Records].
type RecordOptions struct {
	// IDs, unless nil, gives the records and their order. All are checked before the first is built.
	IDs                []int64        `json:"record_ids"`
	WithoutAnnotations bool           `json:"without_annotations,omitempty"`
	Load               timef.LoadPlan `json:"load"`
	// BatchSize is how many records are built at once, as one graph. The default is 1,000.
	BatchSize int `json:"batch_size,omitempty"`
}

// Records streams records, holding one batch at a time. An error is the last item.
func (d *Dataset) Records(ctx context.Context, opts *RecordOptions) iter.Seq2[*timef.Record, error] {
	options := orDefault(opts)
	return d.reader.Records(ctx, options.IDs,
		release.ReadOptions{Load: options.Load, WithoutAnnotations: options.WithoutAnnotations, BatchSize: options.BatchSize})
}

// TaskFilter selects tasks. All conditions must hold, and the zero filter selects all.
type TaskFilter = release.TaskFilter

// TaskOptions tune [Dataset.Tasks] and [Dataset.ReadTasks].
type TaskOptions struct {
	TaskFilter
	// Inputs, unless nil, adds to RecordIDs records that were read before. Tasks refer to these very objects.
	Inputs []*timef.Record `json:"-"`
	Load   timef.LoadPlan  `json:"load"`
	// BatchSize is how many tasks a stream builds at once, as one graph. The default is 5,000.
	BatchSize int `json:"batch_size,omitempty"`
}

func (o TaskOptions) internal() (TaskFilter, release.ReadOptions, error) {
	filter := o.TaskFilter
	if slices.Contains(o.Inputs, nil) {
		return filter, release.ReadOptions{}, timef.Errorf(timef.ErrInvalid, "one of the input records is nil")
	}
	if o.Inputs != nil {
		filter.RecordIDs = append([]int64{}, filter.RecordIDs...)
	}
	for _, record := range o.Inputs {
		filter.RecordIDs = append(filter.RecordIDs, record.ID)
	}
	return filter, release.ReadOptions{Load: o.Load, Reuse: o.Inputs, BatchSize: o.BatchSize}, nil
}

// Tasks streams tasks by ID, holding one batch at a time. An error is the last item.
func (d *Dataset) Tasks(ctx context.Context, opts *TaskOptions) iter.Seq2[*timef.Task, error] {
	filter, read, err := orDefault(opts).internal()
	if err != nil {
		return func(yield func(*timef.Task, error) bool) { yield(nil, err) }
	}
	return d.reader.Tasks(ctx, filter, read)
}

// ReadTasks returns tasks by ID, as one graph.
func (d *Dataset) ReadTasks(ctx context.Context, opts *TaskOptions) ([]*timef.Task, error) {
	filter, read, err := orDefault(opts).internal()
	if err != nil {
		return nil, err
	}
	return d.reader.ReadTasks(ctx, filter, read)
}

// Annotations returns the annotations of the dataset itself.
func (d *Dataset) Annotations(ctx context.Context) ([]*timef.Annotation, error) {
	return d.reader.DatasetAnnotations(ctx)
}

// Read returns the whole dataset as one graph of new objects.
func (d *Dataset) Read(ctx context.Context, load timef.LoadPlan) (*timef.Contents, error) {
	return d.reader.ReadAll(ctx, load)
}

// TaskTable returns a row for each task, by ID, without building objects. docs/reader.md lists the columns.
func (d *Dataset) TaskTable(ctx context.Context, filter *TaskFilter) (arrow.Table, error) {
	return collectTable(func(visit release.BatchVisitor) error {
		return d.reader.TaskTable(ctx, orDefault(filter), visit)
	})
}

// TargetTable returns a row for each inline target, by task and position.
func (d *Dataset) TargetTable(ctx context.Context, filter *TaskFilter) (arrow.Table, error) {
	return collectTable(func(visit release.BatchVisitor) error {
		return d.reader.TargetTable(ctx, orDefault(filter), visit)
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
