package volume

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/timef"
)

// rename gives an object the ID and key that it has in the other release. If keys are prefixed there, a record's gets
// position in front, because 0.11 orders records by key, and any other the number of its work.
func (t *translation) rename(k kind, id *int64, key *string, position string) {
	work, original := t.origin(k, *id)
	wasGenerated := *key == catalog.GeneratedKey(*id)
	if *id = t.id(k, *id); *id == 0 {
		*key = ""
		return
	}
	if wasGenerated {
		*key = catalog.GeneratedKey(original)
	} else if _, plain, found := strings.Cut(*key, ":"); found && t.from[work].Prefixed {
		*key = plain
	}
	switch prefixed := t.to[t.match[work]].Prefixed; {
	case prefixed && k == recordKind:
		*key = position + ":" + *key
	case *key == catalog.GeneratedKey(original):
		*key = catalog.GeneratedKey(*id)
	case prefixed:
		*key = strconv.Itoa(t.match[work]+1) + ":" + *key
	}
}

// moveRecord renumbers a record in place. It is the one at index among total.
func (t *translation) moveRecord(record *timef.Record, index, total int) {
	t.rename(recordKind, &record.ID, &record.Key, fmt.Sprintf("%0*d", len(strconv.Itoa(total)), index+1))
	record.Clock = new(*record.Clock) // other records may share it
	record.Clock.ID = t.id(clockKind, record.Clock.ID)
	record.Annotations = each(record.Annotations, t.movedAnnotation)
	t.moveSources(record.Sources)
}

func (t *translation) moveSources(sources []*timef.Source) {
	for _, source := range sources {
		t.rename(sourceKind, &source.ID, &source.Key, "")
		source.Annotations = each(source.Annotations, t.movedAnnotation)
		for _, signal := range source.Signals {
			t.rename(signalKind, &signal.ID, &signal.Key, "")
			signal.Annotations = each(signal.Annotations, t.movedAnnotation)
		}
		t.moveSources(source.Sources)
	}
}

func (t *translation) movedAnnotation(old *timef.Annotation) *timef.Annotation {
	a := new(*old)
	if a.ContentKey == catalog.GeneratedKey(a.ID) {
		a.ContentKey = ""
	}
	t.rename(annotationKind, &a.ID, &a.Key, "")
	a.Span = t.movedSpan(a.Span)
	return a
}

func (t *translation) movedSpan(old *timef.Span) *timef.Span {
	if old == nil {
		return nil
	}
	span := new(*old)
	span.SignalIDs = t.ids(signalKind, span.SignalIDs)
	return span
}

// movedTask returns a renumbered copy of a task. It changes nothing, since tasks share what they refer to.
func (t *translation) movedTask(old *timef.Task) *timef.Task {
	task := new(*old)
	t.rename(taskKind, &task.ID, &task.Key, "")
	record := func(r *timef.Record) *timef.Record { return recordStub(t.id(recordKind, r.ID)) }
	task.Inputs, task.Candidates = each(task.Inputs, record), each(task.Candidates, record)
	task.Parents = each(task.Parents, func(parent *timef.Task) *timef.Task { return taskStub(t.id(taskKind, parent.ID)) })
	task.InputAnnotations, task.TargetAnnotations = each(task.InputAnnotations, t.movedAnnotation), each(task.TargetAnnotations, t.movedAnnotation)
	task.Annotations, task.Scope = each(task.Annotations, t.movedAnnotation), t.movedSpan(task.Scope)
	task.Targets = each(task.Targets, func(target timef.Target) timef.Target {
		if target.Record != nil {
			target.Record = record(target.Record)
		}
		if target.Signal != nil {
			target.Signal = &timef.Signal{ID: t.id(signalKind, target.Signal.ID)}
		}
		target.Span = t.movedSpan(target.Span)
		return target
	})
	if task.LabelSet != nil && len(task.LabelSet.Annotations) > 0 {
		task.LabelSet = new(*task.LabelSet)
		task.LabelSet.Annotations = each(task.LabelSet.Annotations, t.movedAnnotation)
	}
	return task
}
