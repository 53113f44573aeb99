package facts

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// Writer receives facts.
type Writer interface {
	Annotate(ctx context.Context, owner timef.Kind, id int64, annotations ...*timef.Annotation) error
	AddTask(ctx context.Context, task *timef.Task) error
}

// Settle fixes the types and names, and counts the values.
func (f *Store) Settle(ctx context.Context, channels *summary.Channels) error {
	if i := slices.IndexFunc(f.fields, func(field *fieldTally) bool { return strings.EqualFold(field.name, f.Label) }); i >= 0 && f.fieldNamed[f.Label] == nil {
		f.Label = f.fields[i].name
	}
	for _, field := range f.fields {
		f.sources.Use("--text " + field.name)
		field.texts = field.texts || slices.Contains(f.sources.Text, field.name)
		if field.name == f.Label {
			field.limit = math.MaxInt
		} else if field.lists {
			field.limit = countedItems
		}
	}
	for _, e := range f.events {
		if e.stored = e.name; f.fieldNamed[e.name] != nil {
			e.stored = raw.UnusedName(e.name+"_event", func(name string) bool { return f.fieldNamed[name] != nil })
			f.notes.Addf("the %s events are stored as %s, because a field has their name", e.name, e.stored)
		}
	}
	err := f.Replay(ctx, func(record *Entry) error {
		for _, field := range record.Fields {
			f.fieldNamed[field.Name].count(field.Value)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if f.sources.Label != "" && f.field(f.Label).records == 0 {
		return fmt.Errorf("--label %s: no record has that field; the fields are %s. To label windows by a channel or by events, "+
			"name it in a recipe instead", f.sources.Label, f.fieldNames())
	}
	for _, name := range f.sources.Lists {
		if !slices.ContainsFunc(f.fields, func(field *fieldTally) bool { return strings.EqualFold(field.name, name) }) && !channels.Has(name) {
			f.notes.Addf("no record has the field %s; the fields are %s (--list)", name, f.fieldNames())
		}
	}
	return nil
}

// Continue makes the new events fit those that a dataset has under the same names.
func (f *Store) Continue(stored map[string]timef.AnnotationDescriptor) {
	f.ContinueIntervals(stored)
	for _, events := range f.events {
		if _, found := stored[events.stored]; found {
			f.notes.Addf("the dataset has %s events already; they are kept beside the new ones (--events)", events.stored)
		}
	}
}

func (f *Store) fieldNames() string {
	var names []string
	for _, field := range f.fields {
		if field.records > 0 {
			names = append(names, field.name)
		}
	}
	return strings.Join(names, ", ")
}

// Write writes the fields, the events and the tasks.
func (f *Store) Write(ctx context.Context, writer Writer) error {
	task := progress.Start(ctx, "writing fields", f.count, progress.Items)
	defer task.Done()
	err := f.Replay(ctx, func(record *Entry) error {
		task.Add(1)
		if err := writer.Annotate(ctx, timef.KindRecord, record.ID, f.annotations(record)...); err != nil {
			return err
		}
		for i, rows := range record.Tasks {
			for _, row := range rows {
				if err := f.addTask(ctx, writer, f.sources.tasks[i].task(row, record.ID, record.split())); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, field := range f.fields {
		if field.declared != nil && !field.isListed {
			if err := writer.Annotate(ctx, timef.KindDataset, 0, timef.Field(classesPrefix+field.name, timef.TextList(field.classes()))); err != nil {
				return err
			}
		}
	}
	if f.Label == "" {
		return nil
	}
	labels := newLabeller(f.field(f.Label))
	if labels.set == nil {
		f.notes.Addf("%s is a quantity and no class, so its tasks are scalar predictions (--label)", f.Label)
	}
	return f.Replay(ctx, func(record *Entry) error {
		if value := record.field(f.Label); value != nil && !record.IsStored {
			if task := labels.task(value, record.ID, record.split()); task != nil {
				return f.addTask(ctx, writer, task)
			}
		}
		return nil
	})
}

func (f *Store) addTask(ctx context.Context, writer Writer, task *timef.Task) error {
	f.tasks++
	return writer.AddTask(ctx, task)
}

func (f *Store) annotations(record *Entry) []*timef.Annotation {
	annotations := make([]*timef.Annotation, 0, len(record.Fields)+len(record.Events))
	for _, field := range record.Fields[record.Stored:] {
		value, _ := timef.ValueOf(field.Value) // A settled value has one of its types.
		annotations = append(annotations, timef.Field(field.Name, value))
	}
	for _, event := range record.Events {
		tally := f.event(event.Name)
		if tally.anyInterval {
			event.Duration = max(event.Duration, 1)
		}
		annotation := timef.Event(tally.stored, timef.Text(event.Text), event.Onset, event.Onset+event.Duration)
		annotation.Metadata = event.Metadata
		annotations = append(annotations, annotation)
	}
	return annotations
}

func (r *Entry) field(name string) any {
	if i := fieldIndex(r.Fields, name); i >= 0 {
		return r.Fields[i].Value
	}
	return nil
}

func (r *Entry) split() timef.Split {
	text, _ := r.field(SplitField).(string)
	return timef.Split(raw.ParseSplit(text))
}

// Describe lists the fields, events and tasks in the summary.
func (f *Store) Describe(s *summary.Summary) {
	s.Label, s.Tasks, s.Fields, s.EventKinds = f.Label, f.tasks, []summary.Field{}, []summary.Events{}
	for _, t := range f.fields {
		if t.records == 0 {
			continue
		}
		field := summary.Field{Name: t.name, Type: string(t.kind()), Records: t.records}
		if t.counts != nil && !t.fractional && (t.kind() == timef.ValueText || len(t.counts) <= maxNumericClasses) {
			field.Classes = counts(t.classes(), t.counts)
		}
		s.Fields = append(s.Fields, field)
		if t.name == s.Label && t.records < s.Records {
			f.notes.Addf("%s without the field %s got no task (--label)", cell.Count(s.Records-t.records, "record"), t.name)
		}
		if t.kind() == timef.ValueText && (t.integers || t.floats) && !slices.Contains(f.sources.Text, t.name) {
			f.notes.Addf("the field %s is a number in only some records, so it is text in all", t.name)
		}
	}
	for _, e := range f.events {
		s.Events += e.count
		s.EventKinds = append(s.EventKinds, summary.Events{
			Name: e.stored, Count: e.count, Classes: counts(slices.Sorted(maps.Keys(e.countsByText)), e.countsByText),
		})
		if e.late > 0 {
			f.notes.Addf("%s of %s %s events lie wholly past the end of their record; they are kept", humanize.Comma(e.late), humanize.Comma(e.count), e.stored)
		}
		if e.early > 0 {
			f.notes.Addf("%s of %s %s events lie wholly before the start of their record; they are kept", humanize.Comma(e.early), humanize.Comma(e.count), e.stored)
		}
	}
}

func counts(values []string, byValue map[string]int64) (list []summary.Count) {
	for _, value := range values {
		list = append(list, summary.Count{Value: value, Count: byValue[value]})
	}
	return list
}
