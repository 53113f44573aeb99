package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/timef"
)

// merge adds some signals of a parent's record to its copy, which it starts if there is none.
func (m *importer) merge(ctx context.Context, record *timef.Record, signals []*timef.Signal) error {
	lineage := &m.w.lineage
	id, clock := m.copyOf(timef.KindRecord, record.ID), origin{m.alias, "Clock", record.Clock.ID}
	added := id == 0
	if added {
		id = m.newCopy(timef.KindRecord, record.ID, &m.w.last.Record)
		if lineage.clocks[clock] == nil {
			lineage.clocks[clock] = &timef.Clock{Start: record.Clock.Start, Zoneless: record.Clock.Zoneless, Zone: record.Clock.Zone}
		}
		m.w.hold(&timef.Record{ID: id, Clock: lineage.clocks[clock], TimeSpan: record.TimeSpan, Metadata: record.Metadata})
	}
	before := map[int64]*timef.Signal{}
	copied := lineage.held[id]
	if copied != nil {
		lineage.clocks[clock] = cmp.Or(lineage.clocks[clock], copied.Clock)
		for _, signal := range copied.Signals() {
			before[signal.ID] = signal
		}
	}
	for _, signal := range signals {
		if m.copyOf(timef.KindSignal, signal.ID) == 0 {
			m.newCopy(timef.KindSignal, signal.ID, &m.w.last.Signal)
			added = true
		}
	}
	if !added {
		return nil
	}
	if copied == nil {
		return timef.Errorf(timef.ErrInvalid, "the copy of record %d is partial and already written, so it cannot be completed", record.ID)
	}
	merger := &recordMerger{importer: m, ctx: ctx, before: before}
	merger.whole = len(merger.present(record.Signals())) == len(record.Signals())
	copied.Sources = merger.sources(record.Sources, copied.Sources)
	copied.Annotations = merger.annotations(record.Annotations, copied.Annotations, record.Signals(), record.TimeSpan)
	m.w.modalities.add(copied)
	return merger.err
}

// recordMerger brings a copy up to date with the import map.
type recordMerger struct {
	*importer
	ctx context.Context
	// before holds the signals that the copy has already.
	before map[int64]*timef.Signal
	whole  bool
	err    error
}

func signalsBelow(source *timef.Source) []*timef.Signal {
	return (&timef.Record{Sources: []*timef.Source{source}}).Signals()
}

// present returns those of a parent's signals that have a copy.
func (r *recordMerger) present(signals []*timef.Signal) []*timef.Signal {
	return slices.DeleteFunc(slices.Clone(signals), func(s *timef.Signal) bool { return r.copyOf(timef.KindSignal, s.ID) == 0 })
}

func (r *recordMerger) sources(originals, copies []*timef.Source) []*timef.Source {
	for _, original := range originals {
		below := signalsBelow(original)
		present := r.present(below)
		if len(present) == 0 && !r.whole {
			continue
		}
		// Names need not be unique, so a source is known by a signal below it.
		i := slices.IndexFunc(copies, func(copied *timef.Source) bool {
			return slices.ContainsFunc(present, func(s *timef.Signal) bool {
				return slices.Contains(signalsBelow(copied), r.before[r.copyOf(timef.KindSignal, s.ID)])
			})
		})
		if i < 0 {
			i, copies = len(copies), append(copies, &timef.Source{Name: original.Name, Metadata: original.Metadata})
		}
		copied := copies[i]
		for _, signal := range r.present(original.Signals) {
			if id := r.copyOf(timef.KindSignal, signal.ID); r.before[id] == nil {
				fresh := *signal
				fresh.ID, fresh.Key = id, ""
				fresh.Annotations = r.annotations(signal.Annotations, nil, []*timef.Signal{signal}, nil)
				copied.Signals = append(copied.Signals, &fresh)
			}
		}
		copied.Sources = r.sources(original.Sources, copied.Sources)
		copied.Annotations = r.annotations(original.Annotations, copied.Annotations, below, nil)
	}
	return copies
}

// annotations adds to an owner's copies those of the originals that now apply, and that it lacks.
func (r *recordMerger) annotations(originals, copies []*timef.Annotation, below []*timef.Signal, span *timef.Window) []*timef.Annotation {
	present, have := r.present(below), map[string]int{}
	for _, annotation := range copies {
		have[r.identity(annotation)]++
	}
	for _, annotation := range r.copyAnnotations(originals) {
		if annotation.Span != nil && (slices.Contains(annotation.Span.SignalIDs, 0) ||
			len(present) < len(below) && !covers(present, span, annotation.Span)) {
			continue
		}
		if len(copies) > 0 {
			if identity := r.identity(annotation); have[identity] > 0 {
				have[identity]--
				continue
			}
		}
		copies = append(copies, annotation)
	}
	return copies
}

func (r *recordMerger) identity(a *timef.Annotation) string {
	plain, err := a.Value.Read(r.ctx)
	if err != nil {
		r.err = err
	}
	return fmt.Sprintf("%q %#v %v %q %v", a.Name, plain, a.Span, a.Provenance, a.Metadata)
}

// covers reports whether a span lies within the record's time span or, without one, within the signals' windows.
func covers(signals []*timef.Signal, timeSpan *timef.Window, span *timef.Span) bool {
	var windows []timef.Window
	for _, signal := range signals {
		if window, timed := signal.Window(); timed {
			windows = append(windows, window)
		}
	}
	if timeSpan != nil {
		windows = []timef.Window{*timeSpan}
	}
	end := span.End
	if span.IsPoint() {
		end = span.Start + 1
	}
	for reached := span.Start; reached < end; {
		i := slices.IndexFunc(windows, func(w timef.Window) bool { return w.Start <= reached && reached < w.End })
		if i < 0 {
			return false
		}
		reached = windows[i].End
	}
	return true
}
