package facts

import (
	"bufio"
	"context"
	"encoding/gob"
	"io"
	"math"
	"os"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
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

// Entry is what is known of a record beside its signals.
type Entry struct {
	ID     int64
	Fields []raw.Field
	Events []raw.Event
	Tasks  [][]int
	// Stored is the number of the first fields that are written already.
	Stored int
	// IsStored says that the record has the task of its label already.
	IsStored bool
}

func init() { gob.Register(raw.Cell("")) }

// Store keeps the records' facts in a scratch file until the last file has been read. Only then are a field's type,
// its classes, and whether events are points or intervals known.
type Store struct {
	sources *Sources
	notes   *summary.Notes

	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
	count   int64

	fields     []*fieldTally
	fieldNamed map[string]*fieldTally
	events     []*eventTally
	// Label is the field that gives each record a task, if there is one.
	Label string
	tasks int64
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

// NewStore returns an empty store, which the caller closes.
func NewStore(sources *Sources, notes *summary.Notes) (*Store, error) {
	file, err := os.CreateTemp(sources.scratch, "facts-")
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriter(file)
	return &Store{
		sources: sources, notes: notes, Label: sources.Label,
		file: file, buffer: buffer, encoder: gob.NewEncoder(buffer), fieldNamed: map[string]*fieldTally{},
	}, nil
}

// Close releases the scratch file.
func (f *Store) Close() error { return f.file.Close() }

// Encoded returns the entries so far, as gob values.
func (f *Store) Encoded() (io.Reader, error) {
	return io.NewSectionReader(f.file, 0, math.MaxInt64), f.buffer.Flush()
}

// Declared returns the classes that files have listed for each field.
func (f *Store) Declared() map[string][]string {
	declared := map[string][]string{}
	for _, field := range f.fields {
		declared[field.name] = field.declared
	}
	return declared
}

// Declare adds to the classes of a field.
func (f *Store) Declare(field string, classes []string) { f.field(field).declare(classes) }

func (f *Store) field(name string) *fieldTally {
	if f.fieldNamed[name] == nil {
		f.fieldNamed[name] = &fieldTally{name: name, counts: map[string]int64{}, limit: countedValues}
		f.fields = append(f.fields, f.fieldNamed[name])
	}
	return f.fieldNamed[name]
}

func (f *Store) event(name string) *eventTally {
	i := slices.IndexFunc(f.events, func(e *eventTally) bool { return e.name == name })
	if i < 0 {
		i, f.events = len(f.events), append(f.events, &eventTally{name: name, countsByText: map[string]int64{}})
	}
	return f.events[i]
}

// Add takes the facts of a record whose signals cover a window.
func (f *Store) Add(id int64, p *Record, window timef.Window) error {
	for _, field := range p.Fields {
		f.field(field.Name).observe(field.Value)
	}
	if p.Label != "" {
		f.field(p.Label).declare(p.Classes)
		if f.Label == "" {
			f.Label = p.Label
		}
	}
	for _, event := range p.Events {
		f.event(event.Name).observe(event, window)
	}
	f.count++
	return f.encoder.Encode(Entry{ID: id, Fields: p.Fields, Events: p.Events, Tasks: p.Tasks, Stored: p.Stored, IsStored: p.IsStored})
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

// Replay passes each record's facts to use, with the fields in their final types.
func (f *Store) Replay(ctx context.Context, use func(*Entry) error) error {
	encoded, err := f.Encoded()
	if err != nil {
		return err
	}
	decoder := gob.NewDecoder(encoded)
	for range f.count {
		var record Entry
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
