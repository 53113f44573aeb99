package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// AddTask stores a task without its annotations, after [Builder.DeclareLabelSet]. modalities must be sorted.
func (b *Builder) AddTask(ctx context.Context, task *timef.Task, modalities []timef.Modality) error {
	extra := b.keptKey(task.ID, task.Key)
	extra.setIf(b.storedUnit(task.Unit) != task.Unit, "unit", task.Unit)
	if !b.isSchema3() {
		extra.setIf(task.Split != "", "split", string(task.Split))
		extra.setIf(!slices.Equal(modalities, defaultModalities(task)), "modalities", modalities)
	}
	taskType, labelSetID, err := b.classify(ctx, task, &extra)
	if err != nil {
		return err
	}
	scope := task.Scope
	if b.cannotPlace(task, scope) {
		extra.set("scope", keptSpan(scope))
		scope = nil
	}
	if err := cmp.Or(b.addTargets(ctx, task, &extra), b.addReferences(task)); err != nil {
		return err
	}
	prompt, promptErr := b.inline(ctx, task.Prompt, "Task", slot{task.ID, "prompt", 0})
	rationale, rationaleErr := b.inline(ctx, task.Rationale, "Task", slot{task.ID, "rationale", 0})
	metadata, metadataErr := b.metadata(task.Metadata, extra)
	if err := cmp.Or(promptErr, rationaleErr, metadataErr); err != nil {
		return err
	}
	mode := task.Mode
	if task.Type == timef.TaskTemporalLocalization {
		mode = cmp.Or(mode, timef.ModeSparse)
	}
	promptText, hasPrompt := prompt.(string)
	rationaleText, hasRationale := rationale.(string)
	b.tasksByType[taskType]++
	row := b.row("tasks").Int(task.ID).Text(task.Key).Text(string(taskType)).TextIf(hasPrompt, promptText).
		TextIf(hasRationale, rationaleText).TextsIf(b.isSchema3(), convertTexts[string](modalities)).TextOrNull(string(task.Split)).
		TextOrNull(string(cmp.Or(scope, &timef.Span{}).Kind))
	return spanColumns(row, scope).Bool(task.Targets != nil).IntIf(labelSetID != 0, labelSetID).TextOrNull(task.TargetSchema).
		TextOrNull(b.storedUnit(task.Unit)).TextOrNull(task.TargetName).TextOrNull(string(mode)).Text(metadata).EndRow()
}

// classify returns the type and label set to store. Schema 3 has no classification whose answer is not labels,
// so such a task is stored as an answer task that remembers its type.
func (b *Builder) classify(ctx context.Context, task *timef.Task, extra *kept) (timef.TaskType, int64, error) {
	if task.Type != timef.TaskClassification {
		return task.Type, 0, nil
	}
	set, err := b.labelSetOf(ctx, task)
	if err == nil && task.Template != nil {
		extra.set("template", task.Template)
		err = task.Template.Validate()
		for _, option := range task.Template.Options {
			if set != nil && !set.set.Inferred {
				err = cmp.Or(err, set.contains([]string{option.Label}))
			}
		}
	}
	extra.setIf(b.isSchema3() && task.TargetSchema != "", "target_schema", task.TargetSchema)
	switch {
	case set == nil && b.isSchema3():
		extra.set("task_type", string(task.Type))
		return timef.TaskAnswer, 0, err
	case set == nil:
		return task.Type, 0, err
	}
	extra.setIf(set.set.Inferred, "inferred_labels", true)
	extra.setIf(!b.isSchema3(), "label_set", set.id)
	return task.Type, set.id, err
}

// cannotPlace reports whether a span is one that 0.11 allows and schema 3 does not: in time, but of no one input.
func (b *Builder) cannotPlace(task *timef.Task, span *timef.Span) bool {
	return b.isSchema3() && span != nil && span.IsTime() && len(span.SignalIDs) == 0 && len(task.Inputs) != 1
}

func keptSpan(span *timef.Span) map[string]any {
	members := map[string]any{"kind": string(span.Kind), "start": span.Start}
	if !span.IsPoint() {
		members["end"] = span.End
	}
	return members
}

func spanColumns(row *duck.Appender, span *timef.Span) *duck.Appender {
	if span == nil {
		return row.Null().Null().Null()
	}
	return row.Int(span.Start).IntIf(!span.IsPoint(), span.End).IntsOrNull(span.SignalIDs)
}

func (b *Builder) addTargets(ctx context.Context, task *timef.Task, extra *kept) error {
	var unplaced []any
	for i, target := range task.Targets {
		if b.cannotPlace(task, target.Span) {
			span := keptSpan(target.Span)
			span["position"], unplaced = i, append(unplaced, span)
			continue
		}
		var plain any
		var err error
		if task.Type == timef.TaskClassification { // Labels stay in the table, where the audit can see them.
			plain, err = target.Value.Read(ctx)
		} else {
			plain, err = b.inline(ctx, target.Value, "Task", slot{task.ID, "targets", int64(i)})
		}
		if err != nil {
			return err
		}
		row := scalarColumns(b.row("task_targets").Int(task.ID).Int(int64(i)).Text(target.Kind()), plain).
			IntIf(target.Record != nil, cmp.Or(target.Record, &timef.Record{}).ID).
			IntIf(target.Signal != nil, cmp.Or(target.Signal, &timef.Signal{}).ID)
		if err := spanColumns(row, target.Span).EndRow(); err != nil {
			return err
		}
	}
	extra.setIf(unplaced != nil, "span_targets", unplaced)
	return nil
}

func (b *Builder) addReferences(task *timef.Task) (err error) {
	refer := func(table, field string, position int, id int64) {
		err = cmp.Or(err, b.row(table).Int(task.ID).Text(field).Int(int64(position)).Int(id).EndRow())
	}
	for i, record := range task.Inputs {
		refer("task_record_refs", "inputs", i, record.ID)
	}
	for i, record := range task.Candidates {
		refer("task_record_refs", "candidate_records", i, record.ID)
	}
	for i, annotation := range task.InputAnnotations {
		refer("task_annotation_refs", "input_annotations", i, annotation.ID)
	}
	for i, annotation := range task.TargetAnnotations {
		refer("task_annotation_refs", "target_annotations", i, annotation.ID)
	}
	for i, parent := range task.Parents {
		err = cmp.Or(err, b.row("task_dependencies").Int(task.ID).Int(int64(i)).Int(parent.ID).EndRow())
	}
	return err
}
