package release

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// EditOptions say how a new version differs from its base.
type EditOptions struct {
	// Of Writer's card only the ID and version count. What is zero there is the base's, but the version is the next
	// patch, and a format that is only read gives the nearest one that is written.
	Writer WriterOptions
	Remove []int64
	// Cascade drops the tasks that Remove makes invalid, and those derived from them. Without it they are an error.
	Cascade bool
	// Record, if set, may change each record that stays, and Task may refuse each task that stays.
	Record func(*timef.Record) error
	Task   func(*timef.Task) error
	// Annotation, if set, may change each annotation of the dataset.
	Annotation func(*timef.Annotation)
	// Prepare, if set, gets the writer before anything is copied.
	Prepare func(*Writer) error
}

// Edit starts a new version that holds all of r but the removed records. The caller adds what is new, and commits.
// IDs and keys survive. Under schema 3 and within a registry, the values stay in the base.
func Edit(ctx context.Context, r *Reader, opts EditOptions) (*Writer, error) {
	writerOptions, err := opts.writerOptions(r)
	if err != nil {
		return nil, err
	}
	removal, err := planRemoval(ctx, r, opts.Remove, opts.Cascade)
	if err != nil {
		return nil, err
	}
	kept, err := r.RecordIDs(ctx)
	if err != nil {
		return nil, err
	}
	kept = slices.DeleteFunc(kept, func(id int64) bool { return removal.records[id] })
	if len(opts.Remove) == 0 { // A removed record must not travel on in a shared file.
		writerOptions.LinkFrom = []*Reader{r}
	}
	w, err := NewWriter(ctx, writerOptions)
	if err != nil {
		return nil, err
	}
	keepTask := func(task *timef.Task) (bool, error) {
		if keep, err := removal.trim(task); !keep || err != nil || opts.Task == nil {
			return keep, err
		}
		return true, opts.Task(task)
	}
	copied := CopyOptions{
		Records: append([]int64{}, kept...), Record: opts.Record, Task: keepTask, Annotation: opts.Annotation,
		HoldImported: w.opts.Format == timef.FormatSchema3,
	}
	if opts.Prepare != nil {
		err = opts.Prepare(w)
	}
	if err == nil {
		err = w.Copy(ctx, r, copied)
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	if len(removal.tasks) > 0 {
		progress.Note(ctx, "tasks dropped with the removed records: %d (--cascade)", len(removal.tasks))
	}
	return w, nil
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

func (o EditOptions) writerOptions(r *Reader) (WriterOptions, error) {
	w, base := o.Writer, r.manifest.Card
	id, version := w.Card.DatasetID, w.Card.Version
	w.Card = WritableCard(base)
	w.Card.Version.Patch++
	target, _ := filepath.Abs(w.Target)
	if ref, _, inRegistry := RefOfPath(target); inRegistry {
		w.Card.DatasetID, w.Card.Version = ref.DatasetID, ref.Version
	}
	w.Card.DatasetID, w.Card.Version = cmp.Or(id, w.Card.DatasetID), cmp.Or(version, w.Card.Version)
	if w.Card.Ref() == base.Ref() {
		return w, timef.Errorf(timef.ErrInvalid, "an edit is a new release, and %s is its base; give another with --version", base.Ref())
	}
	w.Format = cmp.Or(w.Format, r.NearestFormat())
	w.Values.Backend, w.PointAt = cmp.Or(w.Values.Backend, r.NearestBackend()), []*Reader{r}
	return w, nil
}
