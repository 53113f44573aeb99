package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/ingest/wfdb"
)

// eventSource is one --events NAME=FILES.
type eventSource struct {
	name    string
	sources *Sources
	// A file is paired by the fields of its name, else by a column, else by its stem, else with the only record.
	byKey, byStem map[string][]*eventFile
	keyed         []*eventTable
	unpaired      []*eventFile
	files         []*eventFile
}

// eventFile is read again for each record that it goes with, so that the events of all are never in memory.
type eventFile struct {
	*find.Input
	used atomic.Bool
}

// loadEvents pairs the files of one --events. Stems holds those of the import's own files.
func (s *Sources) loadEvents(ctx context.Context, name string, inputs []*find.Input, stems map[string]bool, notes *summary.Notes) (*eventSource, error) {
	e := &eventSource{name: name, sources: s, byKey: map[string][]*eventFile{}, byStem: map[string][]*eventFile{}}
	hasNamesakes := slices.ContainsFunc(inputs, func(in *find.Input) bool { return stems[in.File.Stem()] })
	for _, in := range inputs {
		if in.Err != nil || in.Format == nil {
			return nil, fmt.Errorf("%s: %w", in.File.Name, raw.WithoutPath(cmp.Or(in.Err, errNoEventFormat)))
		}
		file := &eventFile{Input: in}
		fields, _ := s.NameFields(in.File) // A name that --fields does not match is paired in another way.
		key, hasKey := s.on.keyOf(fields)
		if find.IsTable(in.Format) && len(s.on.columns) > 0 && (!hasKey || len(inputs) == 1) {
			table, err := s.loadEventTable(ctx, in.File, name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", in.File.Name, err)
			}
			if len(table.keyColumns) > 0 {
				notes.AddAll(in.File.Name, in.File)
				e.keyed = append(e.keyed, table)
				continue
			}
		}
		switch e.files = append(e.files, file); {
		case hasKey:
			e.byKey[key] = append(e.byKey[key], file)
		case hasNamesakes && len(stems) > 1:
			e.byStem[in.File.Stem()] = append(e.byStem[in.File.Stem()], file)
		default:
			e.unpaired = append(e.unpaired, file)
		}
	}
	return e, nil
}

var errNoEventFormat = errors.New("events are read from EDF+, WFDB annotations and tables")

// addTo gives a record its events.
func (e *eventSource) addTo(ctx context.Context, record *raw.Record, f *raw.File) error {
	key, _ := e.sources.on.keyOf(record.Fields)
	for _, file := range slices.Concat(e.byKey[key], e.byStem[f.Stem()], e.unpaired) {
		file.used.Store(true)
		if err := e.addFile(ctx, record, file, f); err != nil {
			return fmt.Errorf("its events in %s: %w", file.File.Name, raw.WithoutPath(err))
		}
	}
	for _, table := range e.keyed {
		if err := table.addTo(record, table.rowsOf(record, f)); err != nil {
			return fmt.Errorf("its events in %s: %w", table.name, err)
		}
	}
	if !slices.ContainsFunc(record.Events, func(event raw.Event) bool { return event.Name == e.name }) {
		f.Notef("records have no %s events (--on)", e.name)
	}
	return nil
}

func (e *eventSource) addFile(ctx context.Context, record *raw.Record, file *eventFile, recordFile *raw.File) error {
	f := raw.NewFile(file.File.Name, file.File.Path, e.sources.scratch)
	defer func() {
		for _, note := range f.Notes() {
			recordFile.AddNote(raw.Note{Kind: note.Kind, Text: e.name + " events: " + note.Text})
		}
		f.Close()
	}()
	if find.IsTable(file.Format) {
		table, err := e.sources.loadEventTable(ctx, f, e.name)
		if err != nil {
			return err
		}
		rows := make([]int, table.Len())
		for i := range rows {
			rows[i] = i
		}
		return table.addTo(record, rows)
	}
	if _, isWFDB := file.Format.(wfdb.Annotations); isWFDB && f.Stem() == recordFile.Stem() {
		// The record has read this file already, under the name of its extension.
		record.Events = slices.DeleteFunc(record.Events, func(event raw.Event) bool { return "."+event.Name == f.Ext() })
	}
	return file.Format.Read(ctx, f, e.sources.Options.Options, func(events *raw.Record) error {
		if err := e.sources.placeInZone(events); err != nil {
			return err
		}
		shift := int64(0)
		switch {
		case events.Start != nil && record.Start == nil:
			f.Notef("the record has no start time, so they count from its first step")
		case events.Start != nil:
			if err := checkSameZone(record, events.Zoneless); err != nil {
				return err
			}
			if shift = *events.Start - *record.Start; shift != 0 {
				f.Notef("their file starts at %s and the record at %s, and they were aligned by that", summary.TimeText(*events.Start), summary.TimeText(*record.Start))
			}
		}
		for _, event := range events.Events {
			event.Name, event.Onset = e.name, event.Onset+shift
			record.Events = append(record.Events, event)
		}
		return nil
	})
}

func checkSameZone(record *raw.Record, eventsZoneless bool) error {
	if record.Zoneless == eventsZoneless {
		return nil
	}
	return errors.New("of the record's times and the events', only one has a zone; name the other's with --timezone")
}

func (e *eventSource) noteUnmatched(notes *summary.Notes) {
	for _, table := range e.keyed {
		table.noteUnmatched(notes)
	}
	for _, file := range e.files {
		if !file.used.Load() {
			notes.AddFor(file.File.Name, "files of --events are unmatched, and left out (--on)")
		}
	}
}
