package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

const (
	// SplitField holds the split that an import stored.
	SplitField = "split"
	// ClassesPrefix, before a field's name, is the dataset's annotation that lists its classes in their declared order.
	ClassesPrefix = "classes:"
	// NoTask stands for the task of an example that is made from a record.
	NoTask = -1
)

// Facts are the fields, events and tasks that a recipe uses. A value is a string, bool, int64, float64 or []string.
type Facts struct {
	data       *Dataset
	names      []string
	fields     map[string][]any         // by name and record position; nil where missing
	taskFields map[string]map[int64]any // by name and task ID
	events     map[string][][]Event     // by name and record position, in the order of their onsets
	lists      map[string][]string      // the dataset's own

	// Tasks are in the order of their first records, and then in the dataset's. They are nil before ReadTasks.
	Tasks     []Task
	firstTask []int32 // by record position, with one more for the end
	// OfTasks says that examples are made from tasks, so that the tasks' fields count.
	OfTasks bool
}

// Event is a value over a span, or at a point.
type Event struct {
	Span  timef.Span
	Value any
}

// ReadFacts reads the fields and events that have one of these names.
func (d *Dataset) ReadFacts(ctx context.Context, names []string) (*Facts, error) {
	f := &Facts{
		data: d, names: slices.Compact(slices.Sorted(slices.Values(names))), fields: map[string][]any{},
		taskFields: map[string]map[int64]any{}, events: map[string][][]Event{}, lists: map[string][]string{},
	}
	if slices.ContainsFunc(f.names, d.index.MayHaveAnnotation) {
		err := d.reader.EachAnnotation(ctx, release.AnnotationFilter{Names: f.names}, func(a release.AnnotationRow) error { return f.add(ctx, &a) })
		if err != nil {
			return nil, err
		}
	}
	for _, byRecord := range f.events {
		for _, events := range byRecord {
			slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
		}
	}
	f.addIdentity("record_key", func(position int32) any { return d.Key(position) })
	f.addIdentity("record_id", func(position int32) any { return d.ID(position) })
	return f, nil
}

func (f *Facts) addIdentity(name string, value func(position int32) any) {
	if f.fields[name] != nil || !slices.Contains(f.names, name) {
		return
	}
	f.fields[name] = make([]any, f.data.Len())
	for position := range f.fields[name] {
		f.fields[name][position] = value(int32(position))
	}
}

func (f *Facts) add(ctx context.Context, a *release.AnnotationRow) error {
	value, err := a.Value.Read(ctx)
	if err != nil || isNaN(value) {
		return err
	}
	if a.Owner != timef.KindRecord && a.Owner != timef.KindSource && a.Owner != timef.KindSignal {
		if a.Span == nil && a.Owner == timef.KindTask {
			f.addTaskField(a.Name, a.OwnerID, value)
		} else if a.Span == nil && a.Owner == timef.KindDataset {
			f.lists[a.Name], _ = value.([]string)
		}
		return nil
	}
	position, err := f.data.PositionOf(a.RecordID)
	switch {
	case err != nil:
		return err
	case a.Span != nil:
		if f.events[a.Name] == nil {
			f.events[a.Name] = make([][]Event, f.data.Len())
		}
		if value == nil {
			value = a.Name
		}
		f.events[a.Name][position] = append(f.events[a.Name][position], Event{*a.Span, value})
	case a.Owner == timef.KindRecord:
		if f.fields[a.Name] == nil {
			f.fields[a.Name] = make([]any, f.data.Len())
		}
		f.fields[a.Name][position] = joined(f.fields[a.Name][position], value)
	}
	return nil
}

func (f *Facts) addTaskField(name string, id int64, value any) {
	if f.taskFields[name] == nil {
		f.taskFields[name] = map[int64]any{}
	}
	f.taskFields[name][id] = joined(f.taskFields[name][id], value)
}

func isNaN(value any) bool {
	number, ok := value.(float64)
	return ok && math.IsNaN(number)
}

// joined makes a list of a field that one owner has several times with different values.
func joined(earlier, value any) any {
	if earlier == nil {
		return value
	}
	if _, isList := value.([]string); !isList && earlier == value {
		return value
	}
	return slices.Concat(AsList(earlier), AsList(value))
}

// AsList returns a value as a list of texts, which is never nil.
func AsList(value any) []string {
	if list, ok := value.([]string); ok {
		return list
	}
	if value == nil {
		return []string{}
	}
	return []string{recipe.Spell(value)}
}

// Field is one field of all records and tasks.
type Field struct {
	ofRecords []any
	ofTasks   map[int64]any
	tasks     []Task
}

// Field returns a field, or nil if no record has it, and no task that makes examples.
func (f *Facts) Field(name string) *Field {
	field := &Field{ofRecords: f.fields[name]}
	if f.OfTasks {
		field.ofTasks, field.tasks = f.taskFields[name], f.Tasks
	}
	if field.ofRecords == nil && field.ofTasks == nil {
		return nil
	}
	return field
}

// RecordField returns a field of each record by position, or nil if none has it.
func (f *Facts) RecordField(name string) []any { return f.fields[name] }

// Of returns the value of a task, else of the record at a position, else nil.
func (f *Field) Of(position, task int32) any {
	if task != NoTask && f.ofTasks != nil {
		if value := f.ofTasks[f.tasks[task].ID]; value != nil {
			return value
		}
	}
	if f.ofRecords == nil {
		return nil
	}
	return f.ofRecords[position]
}

// Events returns the events of a name by record position, or nil if there are none.
func (f *Facts) Events(name string) [][]Event { return f.events[name] }

// DeclaredClasses returns the order that the dataset gives to the values of a field or of events, if any.
func (f *Facts) DeclaredClasses(name string) []string { return f.lists[ClassesPrefix+name] }

// Names lists the dataset's fields and events for an error. It scans every annotation, and gives up quietly.
func (f *Facts) Names(ctx context.Context) (fields, events []string) {
	found := map[bool]map[string]bool{false: {}, true: {}}
	_ = f.data.reader.EachAnnotation(ctx, release.AnnotationFilter{}, func(a release.AnnotationRow) error {
		if a.Span != nil || a.Owner == timef.KindRecord {
			found[a.Span != nil][a.Name] = true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(found[false])), slices.Sorted(maps.Keys(found[true]))
}

// NoField is the error for a field that no record has.
func (f *Facts) NoField(ctx context.Context, name string) error {
	fields, _ := f.Names(ctx)
	return fmt.Errorf("no record has a field %q%s; the fields are %s", name, recipe.Suggest(name, fields), recipe.Listed(fields))
}
