package release

import (
	"cmp"
	"context"
	"fmt"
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
		Records: append([]int64{}, kept...), Record: opts.Record, Task: keepTask, HoldImported: w.opts.Format == timef.FormatSchema3,
	}
	if err := w.Copy(ctx, r, copied); err != nil {
		w.Abort()
		return nil, err
	}
	if len(removal.tasks) > 0 {
		progress.Note(ctx, "tasks dropped with the removed records: %d (--cascade)", len(removal.tasks))
	}
	return w, nil
}

func (o EditOptions) writerOptions(r *Reader) (WriterOptions, error) {
	w, base := o.Writer, r.manifest.Card
	id, version := w.Card.DatasetID, w.Card.Version
	w.Card = writableCard(base)
	w.Card.Version.Patch++
	target, _ := filepath.Abs(w.Target)
	if ref, _, inRegistry := refOfPath(target); inRegistry {
		w.Card.DatasetID, w.Card.Version = ref.DatasetID, ref.Version
	}
	w.Card.DatasetID, w.Card.Version = cmp.Or(id, w.Card.DatasetID), cmp.Or(version, w.Card.Version)
	if w.Card.Ref() == base.Ref() {
		return w, timef.Errorf(timef.ErrInvalid, "an edit is a new release, and %s is its base; give another with --version", base.Ref())
	}
	if w.Format == "" && r.manifest.Format == timef.FormatSchema3 {
		w.Format = timef.FormatSchema3
	}
	w.Values.Backend, w.PointAt = cmp.Or(w.Values.Backend, r.manifest.Backend), []*Reader{r}
	return w, nil
}

// removal is what goes when some records do.
type removal struct{ records, signals, annotations, tasks map[int64]bool }

func planRemoval(ctx context.Context, r *Reader, ids []int64, cascade bool) (*removal, error) {
	gone := &removal{map[int64]bool{}, map[int64]bool{}, map[int64]bool{}, map[int64]bool{}}
	if len(ids) == 0 {
		return gone, nil
	}
	for record, err := range r.Records(ctx, ids, ReadOptions{}) {
		if err != nil {
			return nil, err
		}
		gone.records[record.ID] = true
		for _, signal := range record.Signals() {
			gone.signals[signal.ID] = true
		}
		for annotation := range record.AllAnnotations() {
			gone.annotations[annotation.ID] = true
		}
	}
	var invalid []int64
	derived := map[int64][]int64{}
	for task, err := range r.Tasks(ctx, TaskFilter{}, ReadOptions{Shallow: true}) {
		if err != nil {
			return nil, err
		}
		if loss := gone.loss(task); loss != "" && !cascade {
			return nil, named("task", task.Key, task.ID, timef.Errorf(timef.ErrInvalid,
				"it would lose %s; --cascade drops such tasks and those derived from them", loss))
		} else if loss != "" {
			gone.tasks[task.ID], invalid = true, append(invalid, task.ID)
		}
		for _, parent := range task.Parents {
			derived[parent.ID] = append(derived[parent.ID], task.ID)
		}
	}
	for i := 0; i < len(invalid); i++ {
		for _, id := range derived[invalid[i]] {
			if !gone.tasks[id] {
				gone.tasks[id], invalid = true, append(invalid, id)
			}
		}
	}
	return gone, nil
}

func (g *removal) hasRecord(record *timef.Record) bool { return record != nil && g.records[record.ID] }

func (g *removal) hasAnnotation(annotation *timef.Annotation) bool {
	return g.annotations[annotation.ID]
}

func (g *removal) touches(span *timef.Span) bool {
	return span != nil && slices.ContainsFunc(span.SignalIDs, func(id int64) bool { return g.signals[id] })
}

// loss says what makes a task invalid, or nothing.
func (g *removal) loss(task *timef.Task) string {
	switch {
	case len(task.Inputs) > 0 && !slices.ContainsFunc(task.Inputs, func(r *timef.Record) bool { return !g.hasRecord(r) }):
		return "all its inputs"
	case slices.ContainsFunc(task.Candidates, g.hasRecord):
		return "a candidate"
	case slices.ContainsFunc(task.TargetAnnotations, g.hasAnnotation):
		return "a target annotation"
	case g.touches(task.Scope):
		return "the signals of its scope"
	}
	for i, target := range task.Targets {
		if g.hasRecord(target.Record) || target.Signal != nil && g.signals[target.Signal.ID] || g.touches(target.Span) {
			return fmt.Sprintf("its target %d", i)
		}
	}
	return ""
}

func (g *removal) trim(task *timef.Task) (keep bool, err error) {
	task.Inputs = slices.DeleteFunc(task.Inputs, g.hasRecord)
	task.InputAnnotations = slices.DeleteFunc(task.InputAnnotations, g.hasAnnotation)
	return !g.tasks[task.ID], nil
}
