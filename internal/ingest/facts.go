package ingest

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

const (
	// classesPrefix starts the name of the dataset's annotation that lists a field's declared classes.
	classesPrefix = "classes:"
	// countedValues is the most distinct values that the summary counts of a field or an event, and countedItems
	// the same for a list.
	countedValues = 12
	countedItems  = 1000
)

// recordFacts is what is known of a record beside its signals.
type recordFacts struct {
	ID     int64
	Fields []raw.Field
	Events []raw.Event
	Tasks  [][]int
	// Stored is the number of the first fields that are written already.
	Stored int
}

func init() { gob.Register(raw.Cell("")) }

// facts keeps the records' facts in a scratch file until the last file has been read. Only then are a field's type,
// its classes, and whether events are points or intervals known.
type facts struct {
	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
	count   int64

	fields     []*fieldTally
	fieldNamed map[string]*fieldTally
	events     []*eventTally
	// label is the field that gives each record a task, if there is one.
	label string
}

type eventTally struct {
	name string
	// stored differs from name where a field has that name, since TimeF gives a name one meaning.
	stored       string
	anyInterval  bool
	count        int64
	early, late  int64
	countsByText map[string]int64
}

func newFacts(scratch, label string) (*facts, error) {
	file, err := os.CreateTemp(scratch, "facts-")
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriter(file)
	return &facts{file: file, buffer: buffer, encoder: gob.NewEncoder(buffer), fieldNamed: map[string]*fieldTally{}, label: label}, nil
}

func (f *facts) field(name string) *fieldTally {
	if f.fieldNamed[name] == nil {
		f.fieldNamed[name] = &fieldTally{name: name, counts: map[string]int64{}, limit: countedValues}
		f.fields = append(f.fields, f.fieldNamed[name])
	}
	return f.fieldNamed[name]
}

func (f *facts) event(name string) *eventTally {
	i := slices.IndexFunc(f.events, func(e *eventTally) bool { return e.name == name })
	if i < 0 {
		i, f.events = len(f.events), append(f.events, &eventTally{name: name, countsByText: map[string]int64{}})
	}
	return f.events[i]
}

// add takes the facts of a record whose signals cover a window.
func (f *facts) add(id int64, p *prepared, window timef.Window) error {
	for _, field := range p.Fields {
		f.field(field.Name).observe(field.Value)
	}
	if p.Label != "" {
		f.field(p.Label).declare(p.Classes)
		if f.label == "" {
			f.label = p.Label
		}
	}
	for _, event := range p.Events {
		f.event(event.Name).observe(event, window)
	}
	f.count++
	return f.encoder.Encode(recordFacts{ID: id, Fields: p.Fields, Events: p.Events, Tasks: p.tasks, Stored: p.stored})
}

func (e *eventTally) observe(event raw.Event, window timef.Window) {
	e.count++
	e.anyInterval = e.anyInterval || event.Duration > 0
	if event.Onset >= window.End {
		e.late++
	} else if event.Onset+max(event.Duration, 1) <= window.Start {
		e.early++
	}
	if e.countsByText != nil {
		if e.countsByText[event.Text]++; len(e.countsByText) > 4*countedValues {
			e.countsByText = nil
		}
	}
}

// replay passes each record's facts to use, with the fields in their final types.
func (f *facts) replay(ctx context.Context, use func(*recordFacts) error) error {
	if err := f.buffer.Flush(); err != nil {
		return err
	}
	decoder := gob.NewDecoder(io.NewSectionReader(f.file, 0, math.MaxInt64))
	for range f.count {
		var record recordFacts
		if err := decoder.Decode(&record); err != nil {
			return err
		}
		for i, field := range record.Fields {
			record.Fields[i].Value = f.fieldNamed[field.Name].settle(field.Value)
		}
		record.Fields = slices.DeleteFunc(record.Fields, func(field raw.Field) bool { return field.Value == nil })
		if err := use(&record); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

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
