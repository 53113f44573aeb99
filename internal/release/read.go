package release

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/timef"
)

// The catalog's plain types, for the packages above.
type (
	// TaskFilter selects tasks.
	TaskFilter = catalog.TaskFilter
	// AnnotationFilter selects annotations.
	AnnotationFilter = catalog.AnnotationFilter
	// AnnotationRow is an annotation without its metadata.
	AnnotationRow = catalog.AnnotationRow
	// Aside is a row that only Timeloom reads.
	Aside = catalog.Aside
	// LastIDs holds the highest ID of each kind that was ever handed out.
	LastIDs = catalog.LastIDs
)

const (
	recordsPerBatch = 1000
	tasksPerBatch   = 5000
)

// ReadOptions say what a read builds. The zero value builds whole objects with lazy values.
type ReadOptions struct {
	Load timef.LoadPlan
	// WithoutAnnotations leaves out the annotations of records, sources and signals.
	WithoutAnnotations bool
	// Shallow builds the records, signals and parents that tasks refer to with an ID and nothing else.
	Shallow bool
	// Reuse holds records that tasks refer to in place of new ones. They are never changed.
	Reuse []*timef.Record
	// BatchSize is how many objects a stream builds at once.
	BatchSize int
	// Transient makes a stream of tasks build each batch in the memory of the one before. What a task and its lists hold
	// stays valid. Tasks then have no key, only the modalities that are stored, and share equal metadata.
	Transient bool

	recycled *catalog.TaskMemory
}

func (r *Reader) newGraph(c *catalog.Catalog, opts ReadOptions) (*catalog.Graph, *loader) {
	graph := c.NewGraph(storage{r}, catalog.GraphOptions{WithoutAnnotations: opts.WithoutAnnotations, Shallow: opts.Shallow, Recycled: opts.recycled})
	load := &loader{plan: opts.Load, done: map[any]bool{}}
	for _, record := range opts.Reuse {
		graph.Adopt(record)
		load.skip(record)
	}
	return graph, load
}

// RecordIDs returns all IDs in the release's record order.
func (r *Reader) RecordIDs(ctx context.Context) ([]int64, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]int64, error) { return c.RecordIDs(ctx) })
}

// IDsOfKeys returns the ID of the record, signal or task with each key.
func (r *Reader) IDsOfKeys(ctx context.Context, kind timef.Kind, keys []string) ([]int64, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]int64, error) { return c.IDsOfKeys(ctx, kind, keys) })
}

// CheckIDs returns an error unless each ID names a record, signal or task, as kind says.
func (r *Reader) CheckIDs(ctx context.Context, kind timef.Kind, ids []int64) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.CheckIDs(ctx, kind, ids) })
}

// CopiesOf returns the IDs here of objects that were imported from a parent, given its alias or exact release.
func (r *Reader) CopiesOf(ctx context.Context, parent string, kind timef.Kind, parentIDs []int64) ([]int64, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]int64, error) { return c.CopiesOf(ctx, parent, kind, parentIDs) })
}

// LastIDs returns where the counters of a new version continue.
func (r *Reader) LastIDs(ctx context.Context) (LastIDs, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (LastIDs, error) { return c.LastIDs(ctx) })
}

// GetRecords returns a record for each ID, as one graph.
func (r *Reader) GetRecords(ctx context.Context, ids []int64, opts ReadOptions) ([]*timef.Record, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]*timef.Record, error) {
		graph, load := r.newGraph(c, opts)
		records, err := graph.Records(ctx, ids)
		if err != nil {
			return nil, err
		}
		return records, load.records(ctx, records)
	})
}

// GetSignals returns a signal for each ID and the record that holds it, as one graph.
func (r *Reader) GetSignals(ctx context.Context, ids []int64, opts ReadOptions) (signals []*timef.Signal, records []*timef.Record, err error) {
	err = r.withCatalog(ctx, func(c *catalog.Catalog) (err error) {
		graph, load := r.newGraph(c, opts)
		if signals, records, err = graph.Signals(ctx, ids); err != nil {
			return err
		}
		return load.records(ctx, records)
	})
	if err != nil {
		return nil, nil, err
	}
	return signals, records, nil
}

// GetTasks returns a task for each ID, as one graph.
func (r *Reader) GetTasks(ctx context.Context, ids []int64, opts ReadOptions) ([]*timef.Task, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]*timef.Task, error) {
		graph, load := r.newGraph(c, opts)
		tasks, err := graph.Tasks(ctx, ids)
		if err != nil {
			return nil, err
		}
		return tasks, load.tasks(ctx, tasks)
	})
}

// RecordBatches streams records in the order of ids, or all in record order if ids is nil. Every ID is checked
// first. Each batch is one graph, and shares nothing with the others.
func (r *Reader) RecordBatches(ctx context.Context, ids []int64, opts ReadOptions) iter.Seq2[[]*timef.Record, error] {
	return func(yield func([]*timef.Record, error) bool) {
		order, err := ids, error(nil)
		if ids == nil {
			order, err = r.RecordIDs(ctx)
		} else {
			err = r.CheckIDs(ctx, timef.KindRecord, ids)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for batch := range slices.Chunk(order, batchSize(opts, recordsPerBatch)) {
			records, err := r.GetRecords(ctx, batch, opts)
			if !yield(records, err) || err != nil {
				return
			}
		}
	}
}

func batchSize(opts ReadOptions, otherwise int) int { return cmp.Or(max(0, opts.BatchSize), otherwise) }

// tasksPerBatch is larger where tasks are small and bring no records, since each batch costs some ten milliseconds.
func (r *Reader) tasksPerBatch(opts ReadOptions) int {
	const smallTaskBytes, smallTasksPerBatch = 256, 30 * 2048
	control := timef.Files{Control: r.manifest.Files.Control, Tables: r.manifest.Files.Tables}
	if opts.Shallow && control.Bytes()/smallTaskBytes < r.manifest.Counts.AllTasks() {
		return smallTasksPerBatch
	}
	return tasksPerBatch
}

// TaskBatches streams the tasks that pass a filter, by ID. Each batch is one graph.
func (r *Reader) TaskBatches(ctx context.Context, filter TaskFilter, opts ReadOptions) iter.Seq2[[]*timef.Task, error] {
	return func(yield func([]*timef.Task, error) bool) {
		s, err := r.enter(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		defer s.leave()
		opts := opts
		if opts.Transient {
			opts.recycled = &catalog.TaskMemory{}
		}
		for ids, err := range s.TaskIDs(ctx, filter, batchSize(opts, r.tasksPerBatch(opts))) {
			var tasks []*timef.Task
			if err == nil {
				tasks, err = r.GetTasks(ctx, ids, opts)
			}
			if !yield(tasks, err) || err != nil {
				return
			}
		}
	}
}

// Records is [Reader.RecordBatches], a record at a time.
func (r *Reader) Records(ctx context.Context, ids []int64, opts ReadOptions) iter.Seq2[*timef.Record, error] {
	return flatten(r.RecordBatches(ctx, ids, opts))
}

// Tasks is [Reader.TaskBatches], a task at a time.
func (r *Reader) Tasks(ctx context.Context, filter TaskFilter, opts ReadOptions) iter.Seq2[*timef.Task, error] {
	return flatten(r.TaskBatches(ctx, filter, opts))
}

func flatten[T any](batches iter.Seq2[[]*T, error]) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for batch, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, object := range batch {
				if !yield(object, nil) {
					return
				}
			}
		}
	}
}

// ReadTasks returns all tasks that pass a filter, by ID, as one graph.
func (r *Reader) ReadTasks(ctx context.Context, filter TaskFilter, opts ReadOptions) ([]*timef.Task, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]*timef.Task, error) {
		graph, load := r.newGraph(c, opts)
		tasks, err := allTasks(ctx, c, graph, filter)
		if err != nil {
			return nil, err
		}
		return tasks, load.tasks(ctx, tasks)
	})
}

func allTasks(ctx context.Context, c *catalog.Catalog, graph *catalog.Graph, filter TaskFilter) (tasks []*timef.Task, err error) {
	for ids, err := range c.TaskIDs(ctx, filter, 10*tasksPerBatch) {
		var batch []*timef.Task
		if err == nil {
			batch, err = graph.Tasks(ctx, ids)
		}
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, batch...)
	}
	return tasks, nil
}

// DatasetAnnotations returns the annotations of the dataset itself.
func (r *Reader) DatasetAnnotations(ctx context.Context) ([]*timef.Annotation, error) {
	return ask(ctx, r, func(c *catalog.Catalog) ([]*timef.Annotation, error) {
		graph, _ := r.newGraph(c, ReadOptions{})
		return graph.DatasetAnnotations(ctx)
	})
}

// ReadAll returns the whole release as one graph of new objects.
func (r *Reader) ReadAll(ctx context.Context, plan timef.LoadPlan) (*timef.Contents, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (*timef.Contents, error) {
		graph, load := r.newGraph(c, ReadOptions{Load: plan})
		all := &timef.Contents{
			Card: r.manifest.Card, ParentCards: maps.Clone(r.manifest.ParentCards), Lineage: slices.Clone(r.manifest.Lineage),
		}
		ids, err := c.RecordIDs(ctx)
		if err != nil {
			return nil, err
		}
		if all.Records, err = graph.Records(ctx, ids); err != nil {
			return nil, err
		}
		if all.Annotations, err = graph.DatasetAnnotations(ctx); err != nil {
			return nil, err
		}
		if all.Tasks, err = allTasks(ctx, c, graph, TaskFilter{}); err != nil {
			return nil, err
		}
		if all.Imports, err = c.Imports(ctx); err != nil {
			return nil, err
		}
		last, err := c.LastIDs(ctx)
		if err != nil {
			return nil, err
		}
		all.LastIDs = map[timef.Kind]int64{timef.KindRecord: last.Record, timef.KindSignal: last.Signal, timef.KindTask: last.Task}
		return all, cmp.Or(c.CheckOwners(ctx), load.annotations(ctx, all.Annotations), load.records(ctx, all.Records), load.tasks(ctx, all.Tasks))
	})
}

// EachAnnotation visits annotations in the order of their IDs, in one scan that builds no objects.
func (r *Reader) EachAnnotation(ctx context.Context, filter AnnotationFilter, visit func(AnnotationRow) error) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.EachAnnotation(ctx, storage{r}, filter, visit) })
}

// EachAside visits the asides of one kind, or of all kinds if it is empty, ordered by kind and ID.
func (r *Reader) EachAside(ctx context.Context, kind string, visit func(Aside) error) error {
	return r.withCatalog(ctx, func(c *catalog.Catalog) error { return c.EachAside(ctx, kind, visit) })
}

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
