package ingest

import (
	"bufio"
	"context"
	"encoding/gob"
	"io"
	"math"
	"os"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/raw"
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
