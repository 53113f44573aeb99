package release

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// AddContents adds a dataset that was read whole, with its parents and import map, so that a later import
// reuses the copies that it has.
func (w *Writer) AddContents(ctx context.Context, contents *timef.Contents) error {
	if err := w.lineage.inherit(contents.ParentCards, contents.Lineage, contents.Imports); err != nil {
		return err
	}
	imported, present := map[int64]bool{}, map[origin]bool{}
	for _, i := range contents.Imports {
		imported[i.ID] = imported[i.ID] || i.Kind == timef.KindRecord
	}
	last := contents.LastIDs
	w.last = w.last.Max(LastIDs{Record: last[timef.KindRecord], Signal: last[timef.KindSignal], Task: last[timef.KindTask]})
	w.reserveIDs(contents, present)
	w.lineage.keepOnly(present)
	if err := w.Annotate(ctx, timef.KindDataset, 0, contents.Annotations...); err != nil {
		return err
	}
	for _, record := range contents.Records {
		if record != nil && imported[record.ID] {
			if err := w.checkRecord(record); err != nil {
				return err
			}
			w.hold(record)
		} else if err := w.AddRecord(ctx, record); err != nil {
			return err
		}
	}
	for _, task := range contents.Tasks {
		if err := w.AddTask(ctx, task); err != nil {
			return err
		}
	}
	return nil
}

// reserveIDs moves the counters past every ID in contents, so that objects without one can come in any place,
// and notes which entities are there.
func (w *Writer) reserveIDs(contents *timef.Contents, present map[origin]bool) {
	annotations := slices.Clone(contents.Annotations)
	see := func(kind timef.Kind, id int64, last *int64) {
		present[origin{kind: kind, id: id}], *last = true, max(*last, id)
	}
	for _, record := range contents.Records {
		if record == nil || record.Validate() != nil {
			continue // AddRecord will say what is wrong.
		}
		see(timef.KindRecord, record.ID, &w.last.Record)
		if record.Clock != nil {
			w.last.Clock = max(w.last.Clock, record.Clock.ID)
		}
		for sources := slices.Clone(record.Sources); len(sources) > 0; sources = append(sources[1:], sources[0].Sources...) {
			w.last.Source = max(w.last.Source, sources[0].ID)
		}
		for _, signal := range record.Signals() {
			see(timef.KindSignal, signal.ID, &w.last.Signal)
		}
		annotations = slices.AppendSeq(annotations, record.AllAnnotations())
	}
	for _, task := range contents.Tasks {
		if task == nil {
			continue
		}
		see(timef.KindTask, task.ID, &w.last.Task)
		if annotations = append(annotations, task.Annotations...); task.LabelSet != nil {
			annotations = append(annotations, task.LabelSet.Annotations...)
		}
	}
	for _, annotation := range annotations {
		if annotation != nil {
			w.last.Annotation = max(w.last.Annotation, annotation.ID)
		}
	}
}
