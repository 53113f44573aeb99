package facts

import (
	"context"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/timef"
)

// Recall takes the declared classes from the annotations of a dataset that files are added to.
func (f *Store) Recall(ctx context.Context, annotations []*timef.Annotation) error {
	for _, a := range annotations {
		if name, declares := strings.CutPrefix(a.Name, classesPrefix); declares && a.Value.Kind() == timef.ValueTextList {
			classes, err := a.Value.Read(ctx)
			if err != nil {
				return err
			}
			f.Declare(name, classes.([]string))
			f.field(name).isListed = true
		}
	}
	return nil
}

// ReviseClasses brings one of those annotations up to date.
func (f *Store) ReviseClasses(a *timef.Annotation) {
	name, declares := strings.CutPrefix(a.Name, classesPrefix)
	if field := f.fieldNamed[name]; declares && field != nil && field.isListed {
		a.Value, a.ContentKey = timef.TextList(field.classes()), ""
	}
}

// ContinueIntervals makes new points intervals where a dataset has intervals of their name.
func (f *Store) ContinueIntervals(stored map[string]timef.AnnotationDescriptor) {
	for _, events := range f.events {
		events.anyInterval = events.anyInterval || stored[events.stored].SpanType == "interval"
	}
}

// Retype returns a stored value of a field in the type that the field has now.
func (f *Store) Retype(field string, value any) any { return f.fieldNamed[field].settle(value) }

// HasIntervals reports whether the events of a name are stored as intervals.
func (f *Store) HasIntervals(name string) bool {
	return slices.ContainsFunc(f.events, func(e *eventTally) bool { return e.stored == name && e.anyInterval })
}

// Relabeller returns what gives the stored tasks of --label the classes that the field has now.
func (f *Store) Relabeller() func(*timef.Task) error {
	labels := newLabeller(f.field(f.Label))
	return func(task *timef.Task) error {
		if f.Label == "" || task.Type != timef.TaskClassification || task.TargetSchema != f.Label {
			return nil
		}
		if labels.set == nil {
			return timef.Errorf(timef.ErrInvalid, "--label %s: the dataset has it as a class, and the added files make it a quantity; import all files again", f.Label)
		}
		task.LabelSet = labels.set
		return nil
	}
}

// SameText returns a value as text that is equal for equal values, and empty for none. In a field that is text,
// digits stay as they are written.
func SameText(value any, isText bool) string {
	if value == nil {
		return ""
	}
	if text, isCell := value.(raw.Cell); isCell && !isText && parseCell(text) != nil {
		value = parseCell(text)
	}
	return valueText(value)
}
