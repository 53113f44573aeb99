package ingest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// settleFacts fixes the types and names, and counts the values.
func (im *importer) settleFacts(ctx context.Context) error {
	f := im.facts
	if i := slices.IndexFunc(f.fields, func(field *fieldTally) bool { return strings.EqualFold(field.name, f.label) }); i >= 0 && f.fieldNamed[f.label] == nil {
		f.label = f.fields[i].name
	}
	for _, field := range f.fields {
		field.texts = field.texts || slices.Contains(im.Text, field.name)
		if field.name == f.label {
			field.limit = math.MaxInt
		} else if field.lists {
			field.limit = countedItems
		}
	}
	for _, e := range f.events {
		if e.stored = e.name; f.fieldNamed[e.name] != nil {
			e.stored = unusedName(e.name+"_event", func(name string) bool { return f.fieldNamed[name] != nil })
			im.notes.addf("the %s events are stored as %s, because a field has their name", e.name, e.stored)
		}
	}
	err := f.replay(ctx, func(record *recordFacts) error {
		for _, field := range record.Fields {
			f.fieldNamed[field.Name].count(field.Value)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if im.Label != "" && f.field(f.label).records == 0 {
		return fmt.Errorf("--label %s: no record has that field; the fields are %s. To label windows by a channel or by events, "+
			"name it in a recipe instead", im.Label, f.fieldNames())
	}
	for _, name := range im.Lists {
		if !slices.ContainsFunc(f.fields, func(field *fieldTally) bool { return strings.EqualFold(field.name, name) }) && !im.channels.has(name) {
			im.notes.addf("no record has the field %s; the fields are %s (--list)", name, f.fieldNames())
		}
	}
	return nil
}

func (f *facts) fieldNames() string {
	var names []string
	for _, field := range f.fields {
		if field.records > 0 {
			names = append(names, field.name)
		}
	}
	return strings.Join(names, ", ")
}

// writeFacts writes the fields, the events and the tasks.
func (im *importer) writeFacts(ctx context.Context) error {
	f := im.facts
	task := progress.Start(ctx, "writing fields", f.count, progress.Items)
	defer task.Done()
	err := f.replay(ctx, func(record *recordFacts) error {
		task.Add(1)
		if err := im.writer.Annotate(ctx, timef.KindRecord, record.ID, f.annotations(record)...); err != nil {
			return err
		}
		for i, rows := range record.Tasks {
			for _, row := range rows {
				if err := im.addTask(ctx, im.tasks[i].task(row, record.ID, record.split())); err != nil {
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
		if field.declared != nil {
			if err := im.writer.Annotate(ctx, timef.KindDataset, 0, timef.Field(classesPrefix+field.name, timef.TextList(field.classes()))); err != nil {
				return err
			}
		}
	}
	if f.label == "" {
		return nil
	}
	labels := newLabeller(f.field(f.label))
	if labels.set == nil {
		im.notes.addf("%s is a quantity and no class, so its tasks are scalar predictions (--label)", f.label)
	}
	return f.replay(ctx, func(record *recordFacts) error {
		if value := record.field(f.label); value != nil {
			if task := labels.task(value, record.ID, record.split()); task != nil {
				return im.addTask(ctx, task)
			}
		}
		return nil
	})
}

func (im *importer) addTask(ctx context.Context, task *timef.Task) error {
	im.summary.Tasks++
	return im.writer.AddTask(ctx, task)
}

func (f *facts) annotations(record *recordFacts) []*timef.Annotation {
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

func (r *recordFacts) field(name string) any {
	if i := fieldIndex(r.Fields, name); i >= 0 {
		return r.Fields[i].Value
	}
	return nil
}

func (r *recordFacts) split() timef.Split {
	text, _ := r.field(splitField).(string)
	return timef.Split(raw.ParseSplit(text))
}
