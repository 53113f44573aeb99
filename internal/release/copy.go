package release

import (
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// CopyOptions say what part of a release a copy takes. The zero value takes all.
type CopyOptions struct {
	// Records, unless nil, holds the IDs of the records to take, in the order wanted.
	Records []int64
	// Record, if set, may change a record before it is written.
	Record func(*timef.Record) error
	// Task, if set, may change a task or leave it out. It gets shallow tasks.
	Task func(*timef.Task) (keep bool, err error)
	// Annotation, if set, may change an annotation of the dataset.
	Annotation func(*timef.Annotation)
	// HoldImported keeps the copies of a parent's records in memory until the commit, so that imports can complete them.
	HoldImported bool
}

// Copy adds a release's dataset annotations, records and tasks with their IDs and keys, and takes over its
// counters, parents and import map. It streams.
func (w *Writer) Copy(ctx context.Context, r *Reader, opts CopyOptions) error {
	w.copying, w.schema.order = true, &r.manifest.Schema
	defer func() { w.copying = false }()
	c := &copier{w: w, r: r, opts: opts, copied: map[origin]bool{}}
	return w.write(func() error {
		return r.withCatalog(ctx, func(from *catalog.Catalog) error { return c.run(ctx, from) })
	})
}

type copier struct {
	w    *Writer
	r    *Reader
	opts CopyOptions
	// copied says of each imported object whether it has been taken.
	copied map[origin]bool
}

func (c *copier) run(ctx context.Context, from *catalog.Catalog) error {
	if err := from.CheckOwners(ctx); err != nil {
		return err
	}
	last, err := from.LastIDs(ctx)
	if err != nil {
		return err
	}
	c.w.last = c.w.last.Max(last)
	imports, err := from.Imports(ctx)
	if err != nil {
		return err
	}
	for _, i := range imports {
		c.copied[origin{kind: i.Kind, id: i.ID}] = false
	}
	annotations, err := c.r.DatasetAnnotations(ctx)
	if err != nil {
		return err
	}
	for i := 0; c.opts.Annotation != nil && i < len(annotations); i++ {
		c.opts.Annotation(annotations[i])
	}
	if err := c.w.Annotate(ctx, timef.KindDataset, 0, annotations...); err != nil {
		return err
	}
	for _, step := range []func(context.Context, *catalog.Catalog) error{c.records, c.tasks, c.asides} {
		if err := step(ctx, from); err != nil {
			return err
		}
	}
	imports = slices.DeleteFunc(imports, func(i timef.Import) bool { return !c.copied[origin{kind: i.Kind, id: i.ID}] })
	return c.w.lineage.inherit(c.r.manifest.ParentCards, c.r.manifest.Lineage, imports)
}

func (c *copier) mark(kind timef.Kind, id int64) {
	if _, imported := c.copied[origin{kind: kind, id: id}]; imported {
		c.copied[origin{kind: kind, id: id}] = true
	}
}

func (c *copier) records(ctx context.Context, from *catalog.Catalog) error {
	byKey, err := from.OrderFollowsKeys(ctx)
	if err != nil {
		return err
	}
	c.w.opts.KeepOrder = c.w.opts.KeepOrder || !byKey || len(c.copied) > 0
	loseOrder := !byKey && c.w.opts.Format == timef.Format011
	if loseOrder {
		progress.Note(ctx, "format 0.11 orders records by key, so their order changes; each keeps its old place as timeloom.read_order in its metadata")
	}
	total := c.r.manifest.Counts.Records
	if c.opts.Records != nil {
		total = int64(len(c.opts.Records))
	}
	task := progress.Start(ctx, "copying records", total, progress.Items)
	defer task.Done()
	for record, err := range c.r.Records(ctx, c.opts.Records, ReadOptions{}) {
		if err != nil {
			return err
		}
		c.mark(timef.KindRecord, record.ID)
		for _, signal := range record.Signals() {
			c.mark(timef.KindSignal, signal.ID)
		}
		if loseOrder {
			SetOwn(&record.Metadata, "read_order", task.Count())
		}
		if c.opts.Record != nil {
			if err := c.opts.Record(record); err != nil {
				return err
			}
		}
		if c.opts.HoldImported && c.copied[origin{kind: timef.KindRecord, id: record.ID}] {
			c.w.hold(record)
		} else if err := c.w.AddRecord(ctx, record); err != nil {
			return err
		}
		task.Add(1)
	}
	return nil
}

// SetOwn sets a name under timef.ReservedKey.
func SetOwn(metadata *timef.Metadata, name string, value any) {
	if *metadata == nil {
		*metadata = timef.Metadata{}
	}
	own, isObject := (*metadata)[timef.ReservedKey].(map[string]any)
	if !isObject {
		own = map[string]any{}
		if other, present := (*metadata)[timef.ReservedKey]; present {
			own["value"] = other
		}
	}
	own[name], (*metadata)[timef.ReservedKey] = value, own
}

func (c *copier) tasks(ctx context.Context, _ *catalog.Catalog) error {
	task := progress.Start(ctx, "copying tasks", c.r.manifest.Counts.AllTasks(), progress.Items)
	defer task.Done()
	for t, err := range c.r.Tasks(ctx, TaskFilter{}, ReadOptions{Shallow: true}) {
		keep := err == nil
		if keep && c.opts.Task != nil {
			keep, err = c.opts.Task(t)
		}
		if keep && err == nil {
			c.mark(timef.KindTask, t.ID)
			err = c.w.AddTask(ctx, t)
		}
		if err != nil {
			return err
		}
		task.Add(1)
	}
	return nil
}

func (c *copier) asides(ctx context.Context, from *catalog.Catalog) error {
	properties := maps.Clone(from.Properties)
	maps.Copy(properties, c.w.properties)
	c.w.properties = properties
	return from.EachAside(ctx, "", c.w.AddAside)
}

// Convert writes a release again, in another format or backend. The copy stands alone.
// Without a backend, tensors go to Zarr and all else to Parquet.
func Convert(ctx context.Context, r *Reader, opts WriterOptions) (*timef.Manifest, error) {
	opts.Card = WritableCard(r.manifest.Card)
	if opts.Values.Backend == "" && r.hasTensors() {
		opts.Values.Backend = timef.BackendZarr
	}
	w, err := NewWriter(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	if err := w.Copy(ctx, r, CopyOptions{}); err != nil {
		return nil, err
	}
	return w.Commit(ctx)
}

// NearestFormat returns the format in which all of the release can be written again.
func (r *Reader) NearestFormat() timef.Format {
	if r.manifest.Format == timef.FormatSchema3 {
		return timef.FormatSchema3
	}
	return timef.Format011
}

// NearestBackend returns the release's own backend, unless that cannot hold the tensors of a payload source.
func (r *Reader) NearestBackend() timef.Backend {
	if r.hasTensors() {
		return timef.BackendZarr
	}
	return r.manifest.Backend
}

func (r *Reader) hasTensors() bool {
	return slices.ContainsFunc(r.manifest.Schema.Specs, func(spec *timef.Spec) bool { return len(spec.Shape) > 0 })
}
