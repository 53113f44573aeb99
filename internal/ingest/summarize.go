package ingest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/timef"
)

// maxRates bounds the distinct rates that are listed for a channel.
const maxRates = 8

// channelTallies follow each channel over all records, in the order first met.
type channelTallies struct {
	all   []*channelTally
	byKey map[[2]string]*channelTally
}

type channelTally struct {
	ChannelSummary
	stats stats.Stats
	steps int64
	// last spares naming the same rate again for every record.
	last timef.Period
}

func (t *channelTallies) has(name string) bool {
	return slices.ContainsFunc(t.all, func(c *channelTally) bool { return c.Name == name })
}

func (t *channelTallies) add(signal *timef.Signal, measured stats.Stats) {
	key, steps := [2]string{signal.Name, signal.Spec.Unit}, signal.Values.Len()
	c := t.byKey[key]
	if c == nil {
		if t.byKey == nil {
			t.byKey = map[[2]string]*channelTally{}
		}
		c = &channelTally{ChannelSummary: ChannelSummary{Name: signal.Name, Unit: signal.Spec.Unit, MinSteps: steps}}
		t.byKey[key], t.all = c, append(t.all, c)
	}
	c.Records, c.steps, c.MinSteps, c.MaxSteps = c.Records+1, c.steps+steps, min(c.MinSteps, steps), max(c.MaxSteps, steps)
	c.stats.Merge(measured)
	c.DTypes = appendNew(c.DTypes, string(signal.Spec.DType))
	if axis := signal.Axis; (axis.Kind != timef.AxisRegular || axis.Period != c.last) && len(c.Rates) < maxRates {
		c.Rates, c.last = appendNew(c.Rates, rateText(axis)), axis.Period
	}
}

func appendNew(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// rateText names a period of whole seconds by its length, and any other by its rate.
func rateText(axis *timef.Axis) string {
	switch {
	case axis.CalendarStep != "":
		return axis.CalendarStep
	case axis.Kind != timef.AxisRegular:
		return string(axis.Kind)
	}
	for _, unit := range []struct {
		name   string
		micros int64
	}{{"d", 86400e6}, {"h", 3600e6}, {"min", 60e6}, {"s", 1e6}} {
		if axis.Period.Den == 1 && axis.Period.Num%unit.micros == 0 {
			return strconv.FormatInt(axis.Period.Num/unit.micros, 10) + unit.name
		}
	}
	return strconv.FormatFloat(axis.Period.Hertz(), 'g', 8, 64) + "Hz"
}

// timeTally follows the times of the first and last step.
type timeTally struct {
	first, last     int64
	zoned, zoneless bool
}

// add returns the window that the record's signals cover.
func (t *timeTally) add(record *timef.Record) timef.Window {
	covered, lastStep := timef.Window{Start: math.MaxInt64}, int64(0)
	for _, signal := range record.Signals() {
		window, timed := signal.Window()
		if !timed {
			continue
		}
		covered = timef.Window{Start: min(covered.Start, window.Start), End: max(covered.End, window.End)}
		if lastStep = max(lastStep, signal.Axis.Last); signal.Axis.Kind == timef.AxisRegular {
			lastStep = max(lastStep, signal.Axis.TimeOf(signal.Values.Len()-1))
		}
	}
	if record.Clock == nil || record.Clock.Start == nil || covered.End == 0 {
		return covered
	}
	first, last := *record.Clock.Start+covered.Start, *record.Clock.Start+lastStep
	if !t.zoned && !t.zoneless {
		t.first, t.last = first, last
	}
	t.first, t.last = min(t.first, first), max(t.last, last)
	t.zoned, t.zoneless = t.zoned || !record.Clock.Zoneless, t.zoneless || record.Clock.Zoneless
	return covered
}

func (im *importer) summarize() *Summary {
	s := &im.summary
	s.Label, s.Fields, s.EventKinds = im.facts.label, []FieldSummary{}, []EventSummary{}
	if s.Skipped == nil {
		s.Skipped = []Skipped{}
	}
	if t := im.times; t.zoned || t.zoneless {
		s.First, s.Last, s.Zoneless = timeText(t.first), timeText(t.last), t.zoneless
		if t.zoned && t.zoneless {
			im.notes.addf("some records have a zone and others have none (--timezone)")
		}
	}
	im.noteUnmatched()
	im.summarizeChannels()
	im.summarizeFacts()
	s.Notes = im.notes.lines()
	return s
}

func (im *importer) noteUnmatched() {
	for _, table := range im.joins {
		table.noteUnmatched(&im.notes)
	}
	for _, table := range im.tasks {
		table.noteUnmatched(&im.notes)
	}
	for _, source := range im.events {
		source.noteUnmatched(&im.notes)
	}
}

func (im *importer) summarizeChannels() {
	var constant, empty, mixedRates, mixedUnits, mixedCase, infinite, huge sample
	var rates []string
	spellings := map[string]string{}
	for _, c := range im.channels.all {
		c.Missing = float64(c.stats.Missing) / float64(c.steps)
		if c.stats.Finite > 0 {
			c.Min, c.Mean, c.Max = finite(c.stats.Min), finite(c.stats.Sum/float64(c.stats.Finite)), finite(c.stats.Max)
		}
		im.summary.Channels = append(im.summary.Channels, c.ChannelSummary)
		if c.stats.Missing == c.steps {
			empty.add(c.Name)
		} else if c.stats.Finite > 1 && c.stats.Min == c.stats.Max {
			constant.add(c.Name)
		}
		if c.stats.Infinite > 0 {
			infinite.add(c.Name)
		}
		for _, extreme := range []float64{c.stats.Min, c.stats.Max} {
			if c.stats.Finite > 0 && math.IsInf(float64(float32(extreme)), 0) {
				huge.add(fmt.Sprintf("%s (--missing=%g)", c.Name, extreme))
				break
			}
		}
		for _, rate := range c.Rates {
			if !slices.Contains(rates, rate) {
				rates = append(rates, rate)
				mixedRates.add(rate)
			}
		}
		switch other, met := spellings[strings.ToLower(c.Name)]; {
		case !met:
			spellings[strings.ToLower(c.Name)] = c.Name
		case other == c.Name:
			mixedUnits.add(c.Name)
		default:
			mixedCase.add(other + " beside " + c.Name)
		}
	}
	if mixedRates.count > 1 {
		im.notes.addf("channels have %d rates: %s; a recipe resamples them or puts them in groups", mixedRates.count, &mixedRates)
	}
	for _, note := range []struct {
		format string
		names  *sample
	}{
		{"channel names differ only in case: %s; a recipe matches either", &mixedCase},
		{"channels have different units in different records: %s", &mixedUnits},
		{"channels with infinite values, which are kept: %s; --missing=inf and --missing=-inf make them missing", &infinite},
		{"values beyond float32 are stored exactly, but are infinite in batches unless declared missing: %s", &huge},
		{"constant channels: %s", &constant},
		{"channels with every step missing: %s", &empty},
	} {
		if note.names.count > 0 {
			im.notes.addf(note.format, note.names)
		}
	}
}

func (im *importer) summarizeFacts() {
	s := &im.summary
	for _, f := range im.facts.fields {
		if f.records == 0 {
			continue
		}
		field := FieldSummary{Name: f.name, Type: string(f.kind()), Records: f.records}
		if f.counts != nil && !f.fractional && (f.kind() == timef.ValueText || len(f.counts) <= maxNumericClasses) {
			field.Classes = counts(f.classes(), f.counts)
		}
		s.Fields = append(s.Fields, field)
		if f.name == s.Label && f.records < s.Records {
			im.notes.addf("%s without the field %s got no task (--label)", cell.Count(s.Records-f.records, "record"), f.name)
		}
		if f.kind() == timef.ValueText && (f.integers || f.floats) && !slices.Contains(im.Text, f.name) {
			im.notes.addf("the field %s is a number in only some records, so it is text in all", f.name)
		}
	}
	for _, e := range im.facts.events {
		s.Events += e.count
		s.EventKinds = append(s.EventKinds, EventSummary{
			Name: e.stored, Count: e.count, Classes: counts(slices.Sorted(maps.Keys(e.countsByText)), e.countsByText),
		})
		if e.late > 0 {
			im.notes.addf("%s of %s %s events lie wholly past the end of their record; they are kept", thousands(e.late), thousands(e.count), e.stored)
		}
		if e.early > 0 {
			im.notes.addf("%s of %s %s events lie wholly before the start of their record; they are kept", thousands(e.early), thousands(e.count), e.stored)
		}
	}
}

func counts(values []string, byValue map[string]int64) (list []Count) {
	for _, value := range values {
		list = append(list, Count{value, byValue[value]})
	}
	return list
}

// finite returns nil for what JSON cannot hold.
func finite(number float64) *float64 {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return nil
	}
	return &number
}
