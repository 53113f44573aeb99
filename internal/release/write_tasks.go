package release

import (
	"cmp"
	"context"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// AddTask stores a task with its annotations and label set. What it refers to must have an ID, and be added
// before or after it.
func (w *Writer) AddTask(ctx context.Context, task *timef.Task) error {
	if task == nil {
		return timef.Errorf(timef.ErrInvalid, "the task is nil")
	}
	err := task.Validate()
	if err == nil {
		err = checkReferences(task)
	}
	if err != nil {
		return named("task", task.Key, cmp.Or(task.ID, w.last.Task+1), err)
	}
	return w.write(func() error {
		claim(&task.ID, &task.Key, &w.last.Task)
		return named("task", task.Key, task.ID, w.addTask(ctx, task))
	})
}

func checkReferences(task *timef.Task) error {
	newRecord := func(record *timef.Record) bool { return record != nil && record.ID == 0 }
	newAnnotation := func(annotation *timef.Annotation) bool { return annotation.ID == 0 }
	if slices.ContainsFunc(task.Inputs, newRecord) || slices.ContainsFunc(task.Candidates, newRecord) ||
		slices.ContainsFunc(task.InputAnnotations, newAnnotation) || slices.ContainsFunc(task.TargetAnnotations, newAnnotation) ||
		slices.ContainsFunc(task.Parents, func(parent *timef.Task) bool { return parent.ID == 0 }) ||
		slices.ContainsFunc(task.Targets, func(t timef.Target) bool { return newRecord(t.Record) || t.Signal != nil && t.Signal.ID == 0 }) {
		return timef.Errorf(timef.ErrInvalid, "it refers to an object that has no ID; add that to the dataset first")
	}
	return nil
}

func (w *Writer) addTask(ctx context.Context, task *timef.Task) error {
	newSetID, err := w.builder.DeclareLabelSet(ctx, task)
	if err == nil && newSetID != 0 {
		err = w.annotate(ctx, timef.KindLabelSet, newSetID, task.LabelSet.Annotations)
	}
	if err != nil {
		return err
	}
	w.schema.addTaskType(task.Type)
	if err := w.builder.AddTask(ctx, task, w.modalities.of(task)); err != nil {
		return err
	}
	return w.annotate(ctx, timef.KindTask, task.ID, task.Annotations)
}

// modalityTable remembers the records that hold more than time series, so that a task's modalities can be inferred
// after its inputs have left memory.
type modalityTable map[int64]map[int64]timef.Modality // by record, then by signal

func (t *modalityTable) add(record *timef.Record) {
	signals := record.Signals()
	modality := func(signal *timef.Signal) timef.Modality {
		return cmp.Or(signal.Spec.Modality, timef.ModalityTimeSeries)
	}
	if !slices.ContainsFunc(signals, func(signal *timef.Signal) bool { return modality(signal) != timef.ModalityTimeSeries }) {
		return
	}
	if *t == nil {
		*t = modalityTable{}
	}
	(*t)[record.ID] = map[int64]timef.Modality{}
	for _, signal := range signals {
		(*t)[record.ID][signal.ID] = modality(signal)
	}
}

func (t modalityTable) of(task *timef.Task) []timef.Modality {
	if len(task.Modalities) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(task.Modalities)))
	}
	var found []timef.Modality
	if task.Scope != nil && len(task.Scope.SignalIDs) > 0 {
		for _, id := range task.Scope.SignalIDs {
			var modality timef.Modality
			for _, input := range task.Inputs {
				modality = cmp.Or(modality, t[input.ID][id])
			}
			found = append(found, cmp.Or(modality, timef.ModalityTimeSeries))
		}
		return task.InferModalities(found...)
	}
	for _, input := range task.Inputs {
		if t[input.ID] == nil {
			found = append(found, timef.ModalityTimeSeries)
		}
		for _, modality := range t[input.ID] {
			found = append(found, modality)
		}
	}
	return task.InferModalities(found...)
}
