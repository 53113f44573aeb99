package web

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/timef"
)

// clock is the Unix time of a record's zero, in microseconds.
type clock struct {
	Start    int64 `json:"start"`
	Zoneless bool  `json:"zoneless"`
}

func clockOf(record *timef.Record) *clock {
	if record.Clock == nil || record.Clock.Start == nil {
		return nil
	}
	return &clock{*record.Clock.Start, record.Clock.Zoneless}
}

// openRecord is a record that is ready to be drawn.
type openRecord struct {
	ID     int64   `json:"id,string"`
	Name   string  `json:"name"`
	Clock  *clock  `json:"clock"`
	Fields []field `json:"fields"`
	// Split is set if all of the record is in one. Otherwise a track shows the splits.
	Split string `json:"split"`
	// Charts has one for the signals with times and one for those without, as far as there are any.
	Charts []*chart `json:"charts"`
	Tasks  int      `json:"tasks"`

	tasks          []*timef.Task
	timed, ordinal *chart
	names          map[int64]string // of the signals, by ID
}

func (s *server) recordOf(r *request) (*openRecord, error) {
	id := r.parse("a record's ID", r.PathValue("id"), math.MinInt64, math.MaxInt64)
	if r.err != nil {
		return nil, r.err
	}
	return s.records.get(r.Context(), id, s.openRecord)
}

// record also gives the record's place in the list that a search makes, counted from 1, or 0 if it is not in it.
func (s *server) record(r *request) (any, error) {
	record, err := s.recordOf(r)
	if err != nil {
		return nil, err
	}
	ids, err := s.matches.get(r.Context(), r.search(), s.find)
	at := slices.Index(ids, record.ID)
	answer := struct {
		*openRecord
		Place    int    `json:"place"`
		Total    int    `json:"total"`
		Page     int    `json:"page"`
		Previous *int64 `json:"previous,string"`
		Next     *int64 `json:"next,string"`
	}{openRecord: record, Place: at + 1, Total: len(ids), Page: at/rowsPerPage + 1}
	if at > 0 {
		answer.Previous = &ids[at-1]
	}
	if at >= 0 && at+1 < len(ids) {
		answer.Next = &ids[at+1]
	}
	return answer, err
}

func (s *server) recordTraces(r *request) (any, error) {
	record, err := s.recordOf(r)
	if err != nil {
		return nil, err
	}
	return traces(r, record.Charts)
}

func (s *server) recordSamples(r *request) (any, error) {
	record, err := s.recordOf(r)
	if err != nil {
		return nil, err
	}
	return samples(r, record.Charts)
}

func (s *server) openRecord(ctx context.Context, id int64) (*openRecord, error) {
	record, err := s.dataset.GetRecord(ctx, id, nil)
	if err != nil {
		return nil, err
	}
	o := &openRecord{ID: id, Name: recordName(id, record.Key), Clock: clockOf(record), Fields: []field{}, Charts: []*chart{}}
	o.addSignals(record)
	stretches, err := s.splitsOf(id)
	if err != nil {
		return nil, err
	}
	if o.isAllIn(stretches) {
		o.Split, stretches = stretches[0].Split, nil
	}
	for _, stretch := range stretches {
		o.chartOf(stretch.Timed).addMark("splits", "split", mark{From: stretch.From, To: stretch.To, Text: stretch.Split}, nil)
	}
	origins, err := s.originsOf(id)
	if err != nil {
		return nil, err
	}
	for _, origin := range origins {
		o.chartOf(origin.Timed).addMark("origins", "backtest", mark{From: origin.From, To: origin.To, Text: cmp.Or(origin.Split, "origin")}, nil)
	}
	if err := o.addAnnotations(ctx, record.Annotations, "", nil); err != nil {
		return nil, err
	}
	if err := o.addSources(ctx, record.Sources); err != nil {
		return nil, err
	}
	if o.tasks, err = s.dataset.ReadTasks(ctx, &timeloom.TaskOptions{Inputs: []*timef.Record{record}}); err != nil {
		return nil, err
	}
	for _, task := range o.tasks {
		o.markTask(task)
	}
	o.Tasks = len(o.tasks)
	for _, c := range []*chart{o.timed, o.ordinal} {
		if c.isSet {
			o.Charts = append(o.Charts, c)
		}
		for _, t := range c.Tracks {
			t.arrange()
		}
	}
	return o, nil
}

func (o *openRecord) isAllIn(stretches []feed.SplitStretch) bool {
	return len(stretches) > 0 && !slices.ContainsFunc(stretches, func(s feed.SplitStretch) bool {
		c := o.chartOf(s.Timed)
		return s.Split != stretches[0].Split || s.From > c.From || s.To < c.To
	})
}

func (o *openRecord) chartOf(timed bool) *chart {
	if timed {
		return o.timed
	}
	return o.ordinal
}

// addSignals names signals as recipes do: two that are called x become x#1 and x#2.
func (o *openRecord) addSignals(record *timef.Record) {
	o.timed, o.ordinal, o.names = newChart("", true), newChart("", false), map[int64]string{}
	total, seen := map[string]int{}, map[string]int{}
	for _, signal := range record.Signals() {
		total[signal.Name]++
	}
	signals, names := map[*chart][]*timef.Signal{}, map[*chart][]string{}
	for _, signal := range record.Signals() {
		name, c := signal.Name, o.chartOf(signal.Axis.Kind != timef.AxisOrdinal)
		if seen[name]++; total[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, seen[name])
		}
		o.names[signal.ID], signals[c], names[c] = name, append(signals[c], signal), append(names[c], name)
	}
	for c := range signals {
		c.addSignals(signals[c], names[c], false)
	}
	if span := record.TimeSpan; span != nil {
		o.timed.add(span.Start, span.End)
	}
	if o.timed.isSet {
		o.ordinal.Title = "Signals without times"
	}
}

func (o *openRecord) addSources(ctx context.Context, sources []*timef.Source) error {
	for _, source := range sources {
		if err := o.addAnnotations(ctx, source.Annotations, source.Name+": ", nil); err != nil {
			return err
		}
		for _, signal := range source.Signals {
			if err := o.addAnnotations(ctx, signal.Annotations, o.names[signal.ID]+": ", signal); err != nil {
				return err
			}
		}
		if err := o.addSources(ctx, source.Sources); err != nil {
			return err
		}
	}
	return nil
}

func (o *openRecord) addAnnotations(ctx context.Context, annotations []*timef.Annotation, prefix string, owner *timef.Signal) error {
	fields, err := fieldsOf(ctx, annotations)
	if err != nil {
		return err
	}
	for _, f := range fields {
		o.Fields = append(o.Fields, field{prefix + f.Name, f.Value})
	}
	for _, annotation := range annotations {
		if annotation.Span == nil {
			continue
		}
		text, err := textOf(ctx, annotation.Value)
		if err != nil {
			return err
		}
		span := *annotation.Span
		if owner != nil && len(span.SignalIDs) == 0 {
			span.SignalIDs = []int64{owner.ID}
		}
		o.markSpan("events", annotation.Name, withUnit(text, annotation.Unit), &span)
	}
	return nil
}

// markSpan leaves out a span that is only about the signals of other records.
func (o *openRecord) markSpan(kind, name, text string, span *timef.Span) {
	var signals []string
	for _, id := range span.SignalIDs {
		if name, isOwn := o.names[id]; isOwn {
			signals = append(signals, name)
		}
	}
	if len(span.SignalIDs) == 0 || signals != nil {
		stretch := stretchOf(span)
		o.chartOf(stretch.Timed).addMark(kind, name, mark{From: stretch.From, To: stretch.To, Text: text}, signals)
	}
}

func stretchOf(span *timef.Span) *timeloom.Stretch {
	switch {
	case span == nil:
		return nil
	case span.IsPoint():
		return &timeloom.Stretch{Timed: span.IsTime(), From: span.Start, To: span.Start}
	}
	return &timeloom.Stretch{Timed: span.IsTime(), From: span.Start, To: span.End}
}
