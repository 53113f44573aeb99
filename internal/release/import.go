package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// Import copies records, signals or tasks of a parent, which it declares under alias, and returns the IDs of the
// copies. An object that was imported before keeps its copy.
//
// A signal comes in a partial record, which later imports complete. A task brings what it refers to. Imported
// records stay in memory, without their values, until the commit, and parent must stay readable until then.
func (w *Writer) Import(ctx context.Context, alias string, parent *Reader, kind timef.Kind, ids []int64) ([]int64, error) {
	if w.opts.Format != timef.FormatSchema3 {
		return nil, timef.Errorf(timef.ErrInvalid, "format %s has no parents; use --format schema3", w.opts.Format)
	}
	card := w.opts.Card
	card.Parents = map[string]timef.Ref{alias: parent.manifest.Card.Ref()}
	if err := card.Validate(); err != nil {
		return nil, err
	}
	if parent.manifest.Card.Ref() == card.Ref() {
		return nil, timef.Errorf(timef.ErrInvalid, "%s cannot be its own parent; give the new release another ID or version", card.Ref())
	}
	if err := parent.CheckIDs(ctx, kind, ids); err != nil {
		return nil, err
	}
	m := &importer{w: w, alias: alias, parent: parent}
	var tasks []*timef.Task
	if kind == timef.KindTask {
		var err error
		if tasks, err = m.tasksWithParents(ctx, ids); err != nil {
			return nil, err
		}
	}
	if err := w.lineage.addParent(alias, parent.manifest.Card, parent.manifest.Lineage); err != nil {
		return nil, err
	}
	if !slices.Contains(w.reuse.pointAt, parent) {
		w.reuse.pointAt = append(w.reuse.pointAt, parent)
	}
	err := w.write(func() error {
		switch kind {
		case timef.KindRecord:
			return m.records(ctx, ids)
		case timef.KindSignal:
			return m.signals(ctx, ids)
		}
		return m.tasks(ctx, tasks)
	})
	if err != nil {
		return nil, err
	}
	return m.copiesOf(kind, ids), nil
}

type importer struct {
	w      *Writer
	alias  string
	parent *Reader
}

func (m *importer) copyOf(kind timef.Kind, id int64) int64 {
	return m.w.lineage.copies[origin{m.alias, kind, id}]
}

func (m *importer) copiesOf(kind timef.Kind, ids []int64) (copies []int64) {
	for _, id := range ids {
		copies = append(copies, m.copyOf(kind, id))
	}
	return copies
}

// newCopy hands out the ID of a copy.
func (m *importer) newCopy(kind timef.Kind, id int64, last *int64) int64 {
	*last++
	m.w.lineage.copies[origin{m.alias, kind, id}] = *last
	return *last
}

func (m *importer) records(ctx context.Context, ids []int64) error {
	for record, err := range m.parent.Records(ctx, append([]int64{}, ids...), ReadOptions{}) {
		if err == nil {
			err = m.merge(ctx, record, record.Signals())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) signals(ctx context.Context, ids []int64) error {
	for batch := range slices.Chunk(ids, recordsPerBatch) {
		signals, records, err := m.parent.GetSignals(ctx, batch, ReadOptions{})
		if err != nil {
			return err
		}
		for i, record := range records {
			if err := m.merge(ctx, record, signals[i:i+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// tasksWithParents returns the tasks that have no copy yet, and all that they derive from.
func (m *importer) tasksWithParents(ctx context.Context, ids []int64) (tasks []*timef.Task, err error) {
	seen := map[int64]bool{}
	for {
		var wanted []int64
		for _, id := range ids {
			if !seen[id] && m.copyOf(timef.KindTask, id) == 0 {
				seen[id], wanted = true, append(wanted, id)
			}
		}
		if len(wanted) == 0 {
			return tasks, nil
		}
		found, err := m.parent.GetTasks(ctx, wanted, ReadOptions{Shallow: true})
		if err != nil {
			return nil, err
		}
		tasks, ids = append(tasks, found...), nil
		for _, task := range found {
			if err := checkImportable(task); err != nil {
				return nil, fmt.Errorf("task %d of %s: %w", task.ID, m.parent.manifest.Card.Ref(), err)
			}
			for _, parent := range task.Parents {
				ids = append(ids, parent.ID)
			}
		}
	}
}

func checkImportable(task *timef.Task) error {
	if len(task.InputAnnotations)+len(task.TargetAnnotations) > 0 {
		return timef.Errorf(timef.ErrInvalid, "a task that refers to annotations cannot be imported; import its records and add it anew")
	}
	if task.Type == timef.TaskCorrespondence && len(task.Candidates) == 0 {
		return timef.Errorf(timef.ErrInvalid, "a correspondence without candidates asks about the whole parent, so it cannot be imported")
	}
	return nil
}

func (m *importer) tasks(ctx context.Context, tasks []*timef.Task) error {
	var recordIDs, signalIDs []int64
	for _, task := range tasks {
		m.newCopy(timef.KindTask, task.ID, &m.w.last.Task)
		for _, record := range slices.Concat(task.Inputs, task.Candidates) {
			recordIDs = append(recordIDs, record.ID)
		}
		for _, target := range task.Targets {
			if target.Record != nil {
				recordIDs = append(recordIDs, target.Record.ID)
			} else if target.Signal != nil {
				signalIDs = append(signalIDs, target.Signal.ID)
			}
		}
	}
	slices.Sort(recordIDs)
	if err := m.records(ctx, slices.Compact(recordIDs)); err != nil {
		return err
	}
	if err := m.signals(ctx, signalIDs); err != nil {
		return err
	}
	labelSets := map[*timef.LabelSet]*timef.LabelSet{}
	for _, task := range tasks {
		if set := task.LabelSet; set != nil && labelSets[set] == nil {
			labelSets[set] = new(*set)
			labelSets[set].Annotations = m.copyAnnotations(set.Annotations)
		}
		copied := m.copyTask(*task)
		copied.LabelSet = labelSets[task.LabelSet]
		if err := m.w.AddTask(ctx, copied); err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) copyTask(task timef.Task) *timef.Task {
	record := func(r *timef.Record) *timef.Record { return &timef.Record{ID: m.copyOf(timef.KindRecord, r.ID)} }
	task.ID, task.Key, task.Scope = m.copyOf(timef.KindTask, task.ID), "", m.copySpan(task.Scope)
	task.Inputs, task.Candidates = mapped(task.Inputs, record), mapped(task.Candidates, record)
	task.Parents = mapped(task.Parents, func(t *timef.Task) *timef.Task { return &timef.Task{ID: m.copyOf(timef.KindTask, t.ID)} })
	task.Annotations = m.copyAnnotations(task.Annotations)
	task.Targets = mapped(task.Targets, func(target timef.Target) timef.Target {
		if target.Span = m.copySpan(target.Span); target.Record != nil {
			target.Record = record(target.Record)
		} else if target.Signal != nil {
			target.Signal = &timef.Signal{ID: m.copyOf(timef.KindSignal, target.Signal.ID)}
		}
		return target
	})
	return &task
}

// mapped keeps the difference between a nil slice and an empty one.
func mapped[T any](items []T, change func(T) T) []T {
	changed := slices.Clone(items)
	for i, item := range changed {
		changed[i] = change(item)
	}
	return changed
}

func (m *importer) copySpan(span *timef.Span) *timef.Span {
	if span == nil {
		return nil
	}
	return &timef.Span{Kind: span.Kind, Start: span.Start, End: span.End, SignalIDs: m.copiesOf(timef.KindSignal, span.SignalIDs)}
}

func (m *importer) copyAnnotations(annotations []*timef.Annotation) []*timef.Annotation {
	return mapped(annotations, func(annotation *timef.Annotation) *timef.Annotation {
		copied := *annotation
		copied.ID, copied.Key, copied.ContentKey, copied.Span = 0, "", "", m.copySpan(annotation.Span)
		return &copied
	})
}
