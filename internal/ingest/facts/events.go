package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/nsrr"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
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
	hasNamesakes := slices.ContainsFunc(inputs, func(in *find.Input) bool { return stems[recordStem(in.File)] })
	for _, in := range inputs {
		if in.Err != nil || in.Format == nil {
			return nil, fmt.Errorf("%s: %w", in.File.Name, raw.WithoutPath(cmp.Or(in.Err, errNoEventFormat)))
		}
		file := &eventFile{Input: in}
		fields, _ := s.NameFields(in.File) // A name that --fields does not match is paired in another way.
		key, hasKey := s.on.keyOf(fields)
		stages, err := e.stagesIn(ctx, in.File, in.Format)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.File.Name, err)
		}
		if stages == nil && find.IsTable(in.Format) && len(s.on.columns) > 0 && (!hasKey || len(inputs) == 1) {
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
			e.byStem[recordStem(in.File)] = append(e.byStem[recordStem(in.File)], file)
		default:
			e.unpaired = append(e.unpaired, file)
		}
	}
	return e, nil
}

var errNoEventFormat = errors.New("events are read from EDF+, WFDB annotations, NSRR's XML and tables")

// recordStem returns the stem of the record that a file of events is named after. NSRR adds an ending to it.
func recordStem(f *raw.File) string {
	return strings.TrimSuffix(strings.TrimSuffix(f.Stem(), "-nsrr"), "-profusion")
}

// addTo gives a record its events.
func (e *eventSource) addTo(ctx context.Context, p *Record, f *raw.File) error {
	record := p.Record
	key, _ := e.sources.on.keyOf(record.Fields)
	files, stems := slices.Concat(e.byKey[key], e.byStem[f.Stem()], e.unpaired), map[string]bool{f.Stem(): true}
	for i := 0; record.Series != nil && len(e.byStem) > 0 && i < len(record.Series.Files); i++ {
		if stem := record.Series.Files[i].Stem(); !stems[stem] {
			files, stems[stem] = append(files, e.byStem[stem]...), true
		}
	}
	for _, file := range files {
		file.used.Store(true)
		if _, isWFDB := file.Format.(wfdb.Annotations); isWFDB && file.File.Stem() == f.Stem() {
			// The record has read this file already, under the name of its extension.
			record.Events = slices.DeleteFunc(record.Events, func(event raw.Event) bool { return "."+event.Name == file.File.Ext() })
		}
		had := len(record.Events)
		if err := e.addFile(ctx, record, file, f, e.isNamedAfterAnother(file, cmp.Or(p.FirstStem, f.Stem()))); err != nil {
			return fmt.Errorf("its events in %s: %w", file.File.Name, raw.WithoutPath(err))
		}
		if err := p.addHypnogram(record.Events[had:], e.name, file.File.Name); err != nil {
			return err
		}
	}
	for _, table := range e.keyed {
		had := len(record.Events)
		if err := table.addTo(record, table.rowsOf(record, f)); err != nil {
			return fmt.Errorf("its events in %s: %w", table.name, err)
		}
		if err := p.addHypnogram(record.Events[had:], e.name, table.name); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(record.Events, func(event raw.Event) bool { return event.Name == e.name }) {
		f.Notef("records have no %s events (--on)", e.name)
	}
	return nil
}

func (e *eventSource) isNamedAfterAnother(file *eventFile, stem string) bool {
	own := recordStem(file.File)
	return own != stem && slices.Contains(e.byStem[own], file)
}

var errCountFromFile = errors.New("they count from the start of a file that continues an earlier one; give them dates, or import the files apart")

// addFile places the events of a file. isLater says that it is named after a table whose rows do not start the record.
func (e *eventSource) addFile(ctx context.Context, record *raw.Record, file *eventFile, recordFile *raw.File, isLater bool) error {
	f := raw.NewFile(file.File.Name, file.File.Path, e.sources.scratch)
	defer func() {
		for _, note := range f.Notes() {
			recordFile.AddNote(raw.Note{Kind: note.Kind, Text: e.name + " events: " + note.Text})
		}
		f.Close()
	}()
	if stages, err := e.stagesIn(ctx, f, file.Format); isLater && (stages != nil || !find.IsTable(file.Format)) {
		return errCountFromFile
	} else if stages != nil || err != nil {
		record.Events = append(record.Events, stages...)
		return err
	}
	if find.IsTable(file.Format) {
		table, err := e.sources.loadEventTable(ctx, f, e.name)
		if err != nil {
			return err
		}
		if isLater && table.Len() > 0 && table.starts.countFromStartOf(record) {
			return errCountFromFile
		}
		rows := make([]int, table.Len())
		for i := range rows {
			rows[i] = i
		}
		return table.addTo(record, rows)
	}
	return file.Format.Read(ctx, f, e.sources.Options.Options, func(events *raw.Record) error {
		if err := e.sources.placeInZone(events); err != nil {
			return err
		}
		shift, err := shiftOf(events, record, f)
		_, hasOwnNames := file.Format.(nsrr.Format)
		for _, event := range events.Events {
			if event.Name == "" || !hasOwnNames {
				event.Name = e.name
			}
			event.Onset += shift
			record.Events = append(record.Events, event)
		}
		return err
	})
}

// stagesIn returns nil unless --epoch is given and the file has a stage on each line.
func (e *eventSource) stagesIn(ctx context.Context, f *raw.File, format raw.Format) ([]raw.Event, error) {
	if e.sources.epoch == 0 || !find.IsText(format) {
		return nil, nil
	}
	return e.sources.readStages(ctx, f, e.name)
}

// shiftOf returns how long after a record the file of its events starts.
func shiftOf(events, record *raw.Record, f *raw.File) (int64, error) {
	if events.Start != nil && record.Start != nil {
		if *events.Start != *record.Start {
			f.Notef("their file starts at %s and the record at %s, and they were aligned by that", summary.TimeText(*events.Start), summary.TimeText(*record.Start))
		}
		return *events.Start - *record.Start, checkSameZone(record, events.Zoneless)
	}
	own, hasOwn := timeOfDay(events)
	other, hasOther := timeOfDay(record)
	if !hasOwn || !hasOther {
		if hasOwn {
			f.Notef("the record has no start time, so they count from its first step")
		}
		return 0, nil
	}
	shift := (own-other+stamp.Day+stamp.Day/2)%stamp.Day - stamp.Day/2
	if shift != 0 {
		f.Notef("a date is missing, so they were aligned with the record by the time of day, which differs by %s", time.Duration(shift)*time.Microsecond)
	}
	return shift, nil
}

// timeOfDay returns the microseconds from midnight to a record's start, as its clock showed them.
func timeOfDay(record *raw.Record) (int64, bool) {
	if record.Start == nil {
		micros, err := strconv.ParseFloat(fmt.Sprint(record.Metadata[raw.FirstTimeOfDay]), 64)
		return int64(micros), err == nil
	}
	zone, _ := stamp.LoadZone(record.Zone)
	_, offset := time.UnixMicro(*record.Start).In(cmp.Or(zone, time.UTC)).Zone()
	return ((*record.Start+int64(offset)*1e6)%stamp.Day + stamp.Day) % stamp.Day, true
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
