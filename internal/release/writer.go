package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/internal/version"
	"github.com/timeloom/timeloom/timef"
)

const controlName = "control.duckdb"

// WriterOptions say what a Writer makes. Only Target is needed.
type WriterOptions struct {
	// Target is the release's directory. Force lets it replace a dataset that is there.
	Target string
	Force  bool
	// Format is timef.Format011, the default, or timef.FormatSchema3.
	Format timef.Format
	// Card gets defaults for what it lacks: an ID and a name after Target, version 1.0.0, and no licence.
	Card   timef.Card
	Values values.WriterOptions

	// Infer lets a spec become nullable when a null arrives, and an enum without categories collect them.
	Infer bool
	// FreshRecords promises records without IDs, keys or references. Those cannot break a rule that spans objects,
	// so a release without tasks needs no audit.
	FreshRecords bool
	// KeepOrder has schema 3 list the records as they were added. Otherwise, and always in 0.11, they go by key.
	KeepOrder bool
	// LastIDs is where the counters of new IDs continue.
	LastIDs LastIDs

	// LinkFrom holds releases whose value files are hard-linked or copied whole, with no decoding, for the signals
	// that are read from them. All that such a file holds comes along.
	LinkFrom []*Reader
	// PointAt holds releases that become payload sources, if the format is schema 3 and they lie in the registry
	// at SourcesRoot, or else in the one that Target lies in. Otherwise their values are copied.
	PointAt     []*Reader
	SourcesRoot string
	// LinksOwn keeps PointAt to the files that those releases point at themselves. A signal's chunks must all lie in
	// one release, so values that a [Splice] may extend, now or later, are linked.
	LinksOwn bool
}

// Writer streams a new release into a directory that appears whole or not at all. It sets the IDs and keys of the
// objects that it is given where they are zero, and holds on to none of them. It is for one goroutine, and needs
// a call of Commit or Abort.
//
// An object that breaks one of its own rules is refused and the writer goes on. Any other error ends the writer.
type Writer struct {
	opts     WriterOptions
	stage    *store.Stage
	builder  *catalog.Builder
	values   *values.Writer
	payloads *values.PayloadWriter
	reuse    *reuser

	last       LastIDs
	schema     schemaBuilder
	modalities modalityTable
	lineage    composition
	properties map[string]string
	// copying is set while an existing release is copied, whose flaws are carried and not refused.
	copying bool
	// looseEvents is set once an annotation with a span has come without its owner.
	looseEvents bool
	err         error
}

var errEnded = timef.Errorf(timef.ErrInvalid, "the writer has been committed or aborted")

// NewWriter starts a release. If Target cannot be replaced, the error is a timef.ErrExists.
func NewWriter(ctx context.Context, opts WriterOptions) (*Writer, error) {
	if err := opts.fill(); err != nil {
		return nil, err
	}
	if err := opts.checkDependents(); err != nil {
		return nil, err
	}
	stage, err := store.NewStage(opts.Target, inventory.Replacing(opts.Force))
	if err != nil {
		return nil, fileError(err)
	}
	w := &Writer{opts: opts, stage: stage, last: opts.LastIDs, payloads: values.NewPayloadWriter(stage)}
	w.properties = map[string]string{"writer": version.String()}
	w.reuse = newReuser(stage, opts)
	opts.Values.FirstPart = w.reuse.linkedParts
	if w.values, err = values.NewWriter(stage, &opts.Values); err == nil {
		w.builder, err = catalog.NewBuilder(ctx, opts.Format, filepath.Join(stage.Scratch(), "control"), packer{w})
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

// checkDependents keeps Force from deleting the only copy of another release's values.
func (o *WriterOptions) checkDependents() error {
	target, err := filepath.Abs(o.Target)
	if ref, root, inRegistry := RefOfPath(target); err == nil && inRegistry && o.Force {
		if dependent := inventory.Dependent(root, ref); dependent != "" {
			return timef.Errorf(timef.ErrExists, "%s holds the values of %s, which even --force does not delete; write another version, "+
				"or first make that release stand alone with timeloom convert", o.Target, dependent)
		}
	}
	return err
}

func (o *WriterOptions) fill() error {
	if o.Target == "" {
		return timef.Errorf(timef.ErrInvalid, "a dataset needs a directory to be written to")
	}
	o.Format, o.Values.Backend = cmp.Or(o.Format, timef.Format011), cmp.Or(o.Values.Backend, timef.BackendParquet)
	if o.Format != timef.Format011 && o.Format != timef.FormatSchema3 {
		return timef.Errorf(timef.ErrInvalid, "cannot write format %q; use %s or %s", o.Format, timef.Format011, timef.FormatSchema3)
	}
	target, err := filepath.Abs(o.Target)
	if err != nil {
		return err
	}
	fillCard(&o.Card, target)
	return o.Card.Validate()
}

// Scratch returns a directory on the target's disk for temporary files. It goes away with the writer.
func (w *Writer) Scratch() string { return w.stage.Scratch() }

// Format returns the format that will be written.
func (w *Writer) Format() timef.Format { return w.opts.Format }

// SetProperty stores a named text with the release, where only Timeloom sees it.
func (w *Writer) SetProperty(name, value string) { w.properties[name] = value }

// TolerateMixedAnnotations lets annotations of one name differ in kind, as they may in the releases being copied.
func (w *Writer) TolerateMixedAnnotations() { w.copying = true }

// AddAside stores a row with the release, where only Timeloom sees it.
func (w *Writer) AddAside(aside Aside) error {
	return w.write(func() error { return w.builder.AddAside(aside) })
}

// write runs a step that may leave half an object behind, so that its failure ends the writer.
func (w *Writer) write(step func() error) error {
	if w.err == nil {
		w.err = step()
	}
	return w.err
}

// Abort discards the release. After Commit it does nothing.
func (w *Writer) Abort() {
	if w.values != nil {
		w.values.Abort()
	}
	if w.builder != nil {
		w.builder.Close()
	}
	w.stage.Abort()
	w.err = cmp.Or(w.err, errEnded)
}

// Commit checks the rules that span objects, and publishes the release. The writer is ended in any case.
func (w *Writer) Commit(ctx context.Context) (*timef.Manifest, error) {
	defer w.Abort()
	if err := w.write(func() error { return w.addHeldRecords(ctx) }); err != nil {
		return nil, err
	}
	task := progress.Start(ctx, "committing", 0, progress.Items)
	defer task.Done()
	manifest := &timef.Manifest{
		Format: w.opts.Format, Card: w.opts.Card, Backend: w.opts.Values.Backend, Packages: map[string]string{"timeloom": version.String()},
	}
	w.lineage.describe(manifest)
	for _, step := range []func(context.Context, *timef.Manifest) error{w.finishValues, w.finishControl, w.audit, w.publish} {
		if err := step(ctx, manifest); err != nil {
			return nil, err
		}
	}
	return manifest, nil
}

func (w *Writer) finishValues(_ context.Context, manifest *timef.Manifest) error {
	written, err := w.values.Finish(w.schema.isNullable)
	if err != nil {
		return err
	}
	payloads, err := w.payloads.Finish()
	if err != nil {
		return err
	}
	manifest.Files.TimeSeries, manifest.Files.Payloads = filesOf(slices.Concat(written.Files, w.reuse.linked)), filesOf(payloads)
	manifest.PayloadSources, manifest.Encodings = w.reuse.payloadSources(), w.reuse.encodings
	maps.Copy(manifest.Encodings, written.Encodings)
	return w.schema.settle(w.opts.Format, written.Categories)
}

func filesOf(entries []store.Entry) []timef.File {
	files := make([]timef.File, len(entries))
	for i, entry := range entries {
		files[i] = timef.File{Path: entry.Path, Checksum: entry.Checksum, Size: entry.Size}
	}
	slices.SortFunc(files, func(a, b timef.File) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

func (w *Writer) finishControl(ctx context.Context, manifest *timef.Manifest) (err error) {
	manifest.Counts, err = w.builder.Finish(ctx, w.stage.Path(controlName), catalog.Settled{
		DatasetID: manifest.Card.DatasetID, Specs: w.schema.settled(), LastIDs: w.last, ParentCards: manifest.ParentCards,
		Imports: w.lineage.imports(), Properties: w.properties, KeepOrder: w.opts.KeepOrder,
	})
	if err != nil {
		return fmt.Errorf("%s: writing %s: %w", w.opts.Target, controlName, err)
	}
	manifest.Schema = w.schema.describe(manifest.Counts)
	control, err := w.stage.Adopt(controlName)
	manifest.Files.Control = filesOf([]store.Entry{control})
	return err
}

// audit reads the finished database back, so that nothing is published that verifying would refuse.
func (w *Writer) audit(ctx context.Context, manifest *timef.Manifest) error {
	if w.opts.FreshRecords && len(manifest.Counts.Tasks) == 0 {
		return nil
	}
	written, err := catalog.Open(ctx, catalog.Source{
		Manifest: manifest, Name: w.opts.Target, Paths: map[string]string{controlName: w.stage.Path(controlName)},
		SpillDir: filepath.Join(w.stage.Scratch(), "audit"), AuditOnly: true,
	})
	if err != nil {
		return err
	}
	defer written.Close()
	breach, err := written.Audit(ctx)
	if breach == "" && err == nil && w.looseEvents {
		breach, err = written.AuditEvents(ctx)
	}
	if strings.HasSuffix(breach, " is used twice") {
		breach += "; an object keeps the ID and key that it was read or written with, so clear them to store it as a new one"
	}
	if breach != "" {
		return timef.Errorf(timef.ErrInvalid, "%s was not written: %s", w.opts.Target, breach)
	}
	return err
}

func (w *Writer) publish(ctx context.Context, manifest *timef.Manifest) (err error) {
	if manifest.Raw, err = manifest.Encode(); err != nil {
		return err
	}
	if err := w.stage.WriteFile(timef.ManifestName, manifest.Raw); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return fileError(w.stage.Commit())
}
