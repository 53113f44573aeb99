package timeloom

import (
	"context"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// StorageOptions say how a new release is stored.
type StorageOptions struct {
	// Format is timef.Format011, which timenet 0.11.0 opens and is the default, or timef.FormatSchema3.
	Format timef.Format `json:"format,omitempty"`
	// Values is the backend. The default is Parquet, which cannot hold tensors.
	Values timef.Backend `json:"values,omitempty"`
	// Compression trades size for speed; docs/values.md lists the choices.
	Compression string `json:"compression,omitempty"`
	// Force replaces a dataset at the target, once the new one is whole.
	Force bool `json:"force,omitempty"`
	// Threads bounds the workers. The default is one for each core.
	Threads int `json:"threads,omitempty"`
}

func (o StorageOptions) writerOptions(dir string) release.WriterOptions {
	return release.WriterOptions{
		Target: dir, Force: o.Force, Format: o.Format,
		Values: values.WriterOptions{Backend: o.Values, Compression: o.Compression, Threads: o.Threads},
	}
}

// checkReplaced keeps Force from deleting the files that are being read. Events are NAME=FILES.
func (o StorageOptions) checkReplaced(dir string, files, events []string) error {
	if !o.Force {
		return nil
	}
	paths := each(events, func(named string) string { return named[strings.Index(named, "=")+1:] })
	if err := target.CheckInputs(dir, slices.Concat(files, paths)); err != nil {
		return timef.Errorf(timef.ErrExists, "%w", err)
	}
	return nil
}

// CreateOptions tune [Create].
type CreateOptions struct {
	StorageOptions
	// Card gets defaults for what it lacks: an ID and a name after the directory, version 1.0.0, and no licence.
	Card timef.Card `json:"card"`
	// InferSpecs lets a spec become nullable when a null arrives, and an enum without categories collect them.
	InferSpecs bool `json:"infer_specs,omitempty"`
	// SourcesRoot is the registry that holds the parents, if that is not the one that the directory lies in.
	SourcesRoot string `json:"sources_root,omitempty"`
}

// Writer streams a new release into a directory that appears whole or not at all. It sets the ID and Key of each
// object that lacks them. It is for one goroutine, and needs a call of Commit or Abort.
//
// An object that breaks one of its own rules is refused, and the writer goes on. Any other error ends the writer.
type Writer struct{ writer *release.Writer }

// Create starts a release in dir, which must be empty or absent unless Force is set.
func Create(ctx context.Context, dir string, opts *CreateOptions) (*Writer, error) {
	options := orDefault(opts)
	internal := options.writerOptions(dir)
	internal.Card, internal.Infer, internal.SourcesRoot = options.Card, options.InferSpecs, options.SourcesRoot
	writer, err := release.NewWriter(ctx, internal)
	if err != nil {
		return nil, err
	}
	return &Writer{writer}, nil
}

// AddRecord stores a record with all that it holds. Values are read in bounded pieces, and nothing is kept.
func (w *Writer) AddRecord(ctx context.Context, record *timef.Record) error {
	return w.writer.AddRecord(ctx, record)
}

// AddTask stores a task. The records, signals, annotations and tasks that it refers to must have their IDs.
func (w *Writer) AddTask(ctx context.Context, task *timef.Task) error {
	return w.writer.AddTask(ctx, task)
}

// Annotate adds annotations to a record, source, signal or task by its ID, or to the dataset, whose ID is ignored.
func (w *Writer) Annotate(ctx context.Context, owner timef.Kind, id int64, annotations ...*timef.Annotation) error {
	return w.writer.Annotate(ctx, owner, id, annotations...)
}

// Import copies records, signals or tasks of a parent, which it declares under alias, and returns the IDs of the
// copies. It needs format schema3. An object that was imported before keeps its copy.
//
// A signal comes in a partial record, which later imports complete, and a task brings what it refers to. If the
// parent lies in the same registry as the new release, or in SourcesRoot, no values are copied: it becomes a
// payload source. Imported records are held, without their values, until Commit.
func (w *Writer) Import(ctx context.Context, alias string, parent *Dataset, kind timef.Kind, ids ...int64) ([]int64, error) {
	return w.writer.Import(ctx, alias, parent.reader, kind, ids)
}

// AddContents adds the annotations, records and tasks that [Dataset.Read] gave, with their parents and import map,
// so that a later Import reuses the copies among them. The card is that of [CreateOptions].
func (w *Writer) AddContents(ctx context.Context, contents *timef.Contents) error {
	return w.writer.AddContents(ctx, contents)
}

// Commit checks the rules that span objects and publishes the release. The writer is ended in any case.
func (w *Writer) Commit(ctx context.Context) (*timef.Manifest, error) { return w.writer.Commit(ctx) }

// Abort discards the release. After Commit it does nothing, so it can be deferred.
func (w *Writer) Abort() { w.writer.Abort() }

// Convert writes the dataset to dir in another format or backend, with its card, IDs and keys. The copy stands alone.
// What the format has no place for is kept in metadata or refused by name. A dataset with tensors goes to Zarr.
func (d *Dataset) Convert(ctx context.Context, dir string, opts *StorageOptions) (*timef.Manifest, error) {
	return release.Convert(ctx, d.reader, orDefault(opts).writerOptions(dir))
}
