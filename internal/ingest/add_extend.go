package ingest

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/extend"
	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// extension is a stored record with all that has been added to it.
type extension struct {
	*timef.Record
	// isShifted says that its offsets count from another time than before.
	isShifted bool
	// added has the new events, with onsets in the frame of the stamps, and events counts them.
	added  []raw.Event
	events map[eventKey]int
}

type eventKey struct {
	name, text      string
	onset, duration int64
}

func keyOfEvent(event raw.Event) eventKey {
	return eventKey{event.Name, event.Text, event.Onset, max(1, event.Duration)}
}

func (a *adder) extend(ctx context.Context, stored *timef.Record, came *arrival) error {
	if err := a.checkFields(stored, came); err != nil {
		return err
	}
	opts := extend.Options{Pivoted: a.Pivot != "", IsLocal: a.Timezone != "", Where: a.Where}
	if a.Freq != "" {
		opts.Step, _ = period.Parse(a.Freq) // The options have been checked.
	}
	if came.Series.Frame == stamp.Steps {
		opts.Stride = a.earlier.Stride
	}
	a.respec(stored)
	merged, err := extend.Record(ctx, stored, came.Record.Record, opts)
	if err != nil {
		return err
	}
	grew := slices.ContainsFunc(merged.Channels, func(c extend.Channel) bool { return c.Stored == nil || c.Stored.Values.Len() != c.Values.Len() })
	if merged.Values == 0 && !grew {
		return nil
	}
	if merged.Inserted > 0 {
		a.notes.AddFor(came.file.Name, "rows whose times lie between stored ones are put there")
	}
	if a.extended[stored.ID] == nil {
		a.extended[stored.ID] = &extension{Record: stored, events: map[eventKey]int{}}
	}
	e := a.extended[stored.ID]
	a.values += merged.Values
	before := outlineOf(stored)
	if err := a.setChannels(ctx, stored, merged); err != nil {
		return err
	}
	merged.SetTime(stored)
	stored.TimeSpan = nil
	e.shift(extend.ZeroOf(before.Start, before.Metadata) - extend.ZeroOf(stored.Clock.Start, stored.Metadata))
	a.mergeFields(stored, came, merged.Precedes)
	return a.addEvents(ctx, e, came, before)
}

// checkFields refuses rows that give a series another label or the like.
func (a *adder) checkFields(stored *timef.Record, came *arrival) error {
	for _, name := range came.Series.Fields {
		old := fieldText(stored, name)
		added := facts.SameText(came.field(name), stored.Field(name).Kind() == timef.ValueText)
		if old != added && old != "" && added != "" {
			return fmt.Errorf("%s is %s, but the dataset has %s; correct the file, or import all files again to make it a channel", name, added, old)
		}
	}
	return nil
}

func (a *adder) setChannels(ctx context.Context, stored *timef.Record, merged *extend.Result) error {
	for _, c := range merged.Channels {
		signal := c.Stored
		if signal == nil {
			signal = a.specs.signal(*c.Added)
			stored.Sources[0].Signals = append(stored.Sources[0].Signals, signal)
			a.columns.byName[signal.Name].records++
		} else if signal.Axis.Kind == timef.AxisRegular && c.Axis.Rate() == string(timef.AxisIrregular) {
			a.notes.Addf("the added rows do not follow the stored ones at their rate, so the axis becomes irregular (an import with --freq keeps a grid)")
		}
		signal.Axis, signal.Values = c.Axis, c.Values
		if c.HasGaps {
			a.specs.allowNulls(signal.Spec)
		}
		if c.Added != nil {
			if err := a.specs.admit(ctx, signal.Spec, c.Added.Rows.Values); err != nil {
				return err
			}
		}
	}
	return nil
}

// shift moves the stored events, so that they keep their times when the record starts earlier.
func (e *extension) shift(by int64) {
	if by == 0 {
		return
	}
	e.isShifted = true
	annotations := slices.Concat(e.Annotations, e.Sources[0].Annotations)
	for _, signal := range e.Signals() {
		annotations = append(annotations, signal.Annotations...)
	}
	for _, annotation := range annotations {
		if span := annotation.Span; span != nil {
			annotation.Span = new(*span)
			if annotation.Span.Start += by; span.Kind == timef.TimeInterval {
				annotation.Span.End += by
			}
		}
	}
}

// checkUnshifted refuses a task that names times of a record which now starts earlier.
func (a *adder) checkUnshifted(task *timef.Task) error {
	hasTimes := task.Scope != nil || slices.ContainsFunc(task.Targets, func(t timef.Target) bool { return t.Span != nil })
	for _, input := range task.Inputs {
		if e := a.extended[input.ID]; hasTimes && e != nil && e.isShifted {
			return timef.Errorf(timef.ErrInvalid, "the added rows would move the start of record %d, from which task %d counts its times; "+
				"leave the earlier rows out with --where", input.ID, task.ID)
		}
	}
	return nil
}

// mergeFields does what an import does for a record of several files: it has the name of the earliest, and those
// fields of their names and folders in which all agree.
func (a *adder) mergeFields(stored *timef.Record, came *arrival, precedes bool) {
	named, _ := a.sources.NameFields(came.file) // It has been read with them.
	named = append(named, raw.Field{Name: facts.FolderField})
	stored.Annotations = slices.DeleteFunc(stored.Annotations, func(field *timef.Annotation) bool {
		if field.Span != nil {
			return false
		}
		added := facts.SameText(came.field(field.Name), field.Value.Kind() == timef.ValueText)
		if field.Name == facts.FileField && precedes {
			field.Value, field.ContentKey = timef.Text(added), ""
		}
		differs := added != fieldText(stored, field.Name) && slices.ContainsFunc(named, func(f raw.Field) bool { return f.Name == field.Name })
		if differs && field.Name != facts.FolderField {
			a.notes.Addf("the field %s differs between the files of one record, which therefore lacks it", field.Name)
		}
		return differs
	})
}

// outlineOf returns what places events in a record: its start and its axes.
func outlineOf(record *timef.Record) raw.Record {
	outline := raw.Record{Start: record.Clock.Start, Zoneless: record.Clock.Zoneless, Zone: record.Clock.Zone, Metadata: maps.Clone(record.Metadata)}
	for _, signal := range record.Signals() {
		outline.Channels = append(outline.Channels, raw.Channel{Axis: signal.Axis})
	}
	return outline
}

// addEvents pairs the whole record with the files of --events, and adds the events that it lacks. `before` is the
// record's outline without the added rows.
func (a *adder) addEvents(ctx context.Context, e *extension, came *arrival, before raw.Record) error {
	if len(a.Events)+len(came.Events) == 0 {
		return nil
	}
	events, err := a.newEvents(ctx, e, came, outlineOf(e.Record))
	if err != nil {
		return err
	}
	if e.isShifted {
		// Events that are new only because the start has moved count from the start.
		unmoved, err := a.newEvents(ctx, e, came, before)
		if err == nil && len(unmoved) < len(events) {
			return fmt.Errorf("the added rows would move the start of record %d, from which its events count their times; "+
				"leave the earlier rows out with --where, or give the events dates", e.ID)
		}
	}
	for _, event := range events {
		e.events[keyOfEvent(event)]++
	}
	e.added = append(e.added, events...)
	return nil
}

// newEvents returns the events of an outline that the record lacks, with onsets in the frame of the stamps.
func (a *adder) newEvents(ctx context.Context, e *extension, came *arrival, outline raw.Record) (events []raw.Event, err error) {
	zero := extend.ZeroOf(outline.Start, outline.Metadata)
	outline.Fields, outline.Series = came.Fields, came.Series
	for _, event := range came.Events {
		event.Onset += extend.ZeroOf(came.Start, came.Metadata) - zero
		outline.Events = append(outline.Events, event)
	}
	if err := a.sources.PairEventsAndTasks(ctx, &facts.Record{Record: &outline, FirstStem: fileOf(e.Record, "").Stem()}, came.file); err != nil {
		return nil, err
	}
	known := maps.Clone(e.events)
	for _, event := range storedEvents(e.Record) {
		event.Onset += extend.ZeroOf(e.Clock.Start, e.Metadata)
		known[keyOfEvent(event)]++
	}
	for _, event := range outline.Events {
		event.Onset += zero
		key := keyOfEvent(event)
		if known[key]--; known[key] < 0 {
			events = append(events, event)
		}
	}
	return events, nil
}

// gatherEvents hands the added events to the facts, once no record's start can move any more.
func (a *adder) gatherEvents() error {
	for _, id := range slices.Sorted(maps.Keys(a.extended)) {
		e := a.extended[id]
		for i := range e.added {
			e.added[i].Onset -= extend.ZeroOf(e.Clock.Start, e.Metadata)
		}
		if e.added == nil {
			continue
		}
		if err := a.facts.Add(id, &facts.Record{Record: &raw.Record{Events: e.added}, IsStored: true}, a.times.Add(e.Record)); err != nil {
			return err
		}
	}
	return nil
}

// revise changes a record of the base as it is copied.
func (a *adder) revise(ctx context.Context, record *timef.Record) error {
	isSeries := a.isSeries(record)
	if e := a.extended[record.ID]; e != nil {
		*record = *e.Record
	} else {
		a.respec(record)
	}
	if isSeries {
		a.pad(record)
		if split := a.splitOf(record); len(a.survey.splits) > 1 && split != "" && record.Field(facts.SplitField).IsZero() {
			record.Annotations = append(record.Annotations, timef.Field(facts.SplitField, timef.Text(split)))
		}
	}
	for _, annotation := range record.Annotations {
		if span := annotation.Span; span != nil && span.Kind == timef.TimePoint && a.facts.HasIntervals(annotation.Name) {
			annotation.Span = &timef.Span{Kind: timef.TimeInterval, Start: span.Start, End: span.Start + 1, SignalIDs: span.SignalIDs}
		}
	}
	for _, field := range storedFields(record) {
		if !a.survey.fields[field.Name] {
			continue
		}
		old, err := field.Value.Read(ctx)
		if err != nil {
			return err
		}
		if value := a.facts.Retype(field.Name, old); !reflect.DeepEqual(value, old) {
			field.Value, _ = timef.ValueOf(value) // A settled value has one of its types.
			field.ContentKey = ""
		}
	}
	return nil
}
