package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/wfdb"
)

// eventSource is one --events NAME=FILES.
type eventSource struct {
	name string
	im   *importer
	// A file is paired by the fields of its name, else by a column, else by its stem, else with the only record.
	byKey, byStem map[string][]*eventFile
	keyed         []*eventTable
	unpaired      []*eventFile
	files         []*eventFile
}

// eventFile is read again for each record that it goes with, so that the events of all are never in memory.
type eventFile struct {
	*input
	used atomic.Bool
}

// loadEvents pairs the files of one --events. Stems holds those of the import's own files.
func (im *importer) loadEvents(ctx context.Context, name string, inputs []*input, stems map[string]bool) (*eventSource, error) {
	s := &eventSource{name: name, im: im, byKey: map[string][]*eventFile{}, byStem: map[string][]*eventFile{}}
	hasNamesakes := slices.ContainsFunc(inputs, func(in *input) bool { return stems[in.file.Stem()] })
	for _, in := range inputs {
		if in.err != nil || in.format == nil {
			return nil, fmt.Errorf("%s: %w", in.file.Name, withoutPath(cmp.Or(in.err, errNoEventFormat)))
		}
		file := &eventFile{input: in}
		fields, _ := im.nameFields(in.file) // A name that --fields does not match is paired in another way.
		key, hasKey := im.on.keyOf(fields)
		if isTable(in.format) && len(im.on.columns) > 0 && (!hasKey || len(inputs) == 1) {
			table, err := im.loadEventTable(ctx, in.file, name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", in.file.Name, err)
			}
			if len(table.keyColumns) > 0 {
				im.addNotes(in.file, in.file.Name)
				s.keyed = append(s.keyed, table)
				continue
			}
		}
		switch s.files = append(s.files, file); {
		case hasKey:
			s.byKey[key] = append(s.byKey[key], file)
		case hasNamesakes && len(stems) > 1:
			s.byStem[in.file.Stem()] = append(s.byStem[in.file.Stem()], file)
		default:
			s.unpaired = append(s.unpaired, file)
		}
	}
	return s, nil
}

var errNoEventFormat = errors.New("events are read from EDF+, WFDB annotations and tables")

// addTo gives a record its events.
func (s *eventSource) addTo(ctx context.Context, record *raw.Record, f *raw.File) error {
	key, _ := s.im.on.keyOf(record.Fields)
	for _, file := range slices.Concat(s.byKey[key], s.byStem[f.Stem()], s.unpaired) {
		file.used.Store(true)
		if err := s.addFile(ctx, record, file, f); err != nil {
			return fmt.Errorf("its events in %s: %w", file.file.Name, withoutPath(err))
		}
	}
	for _, table := range s.keyed {
		if err := table.addTo(record, table.rowsOf(record, f)); err != nil {
			return fmt.Errorf("its events in %s: %w", table.name, err)
		}
	}
	if !slices.ContainsFunc(record.Events, func(event raw.Event) bool { return event.Name == s.name }) {
		f.Notef("records have no %s events (--on)", s.name)
	}
	return nil
}

func (s *eventSource) addFile(ctx context.Context, record *raw.Record, file *eventFile, recordFile *raw.File) error {
	f := raw.NewFile(file.file.Name, file.file.Path, s.im.scratch)
	defer func() {
		for _, note := range f.Notes() {
			recordFile.AddNote(raw.Note{Kind: note.Kind, Text: s.name + " events: " + note.Text})
		}
		f.Close()
	}()
	if isTable(file.format) {
		table, err := s.im.loadEventTable(ctx, f, s.name)
		if err != nil {
			return err
		}
		rows := make([]int, table.Len())
		for i := range rows {
			rows[i] = i
		}
		return table.addTo(record, rows)
	}
	if _, isWFDB := file.format.(wfdb.Annotations); isWFDB && f.Stem() == recordFile.Stem() {
		// The record has read this file already, under the name of its extension.
		record.Events = slices.DeleteFunc(record.Events, func(event raw.Event) bool { return "."+event.Name == f.Ext() })
	}
	return file.format.Read(ctx, f, s.im.forFormats(), func(events *raw.Record) error {
		if err := s.im.placeInZone(events); err != nil {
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
				f.Notef("their file starts at %s and the record at %s, and they were aligned by that", timeText(*events.Start), timeText(*record.Start))
			}
		}
		for _, event := range events.Events {
			event.Name, event.Onset = s.name, event.Onset+shift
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

func (s *eventSource) noteUnmatched(notes *notes) {
	for _, table := range s.keyed {
		table.noteUnmatched(notes)
	}
	for _, file := range s.files {
		if !file.used.Load() {
			notes.addFor(file.file.Name, "files of --events are unmatched, and left out (--on)")
		}
	}
}
