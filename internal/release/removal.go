package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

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
