package feed

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/resample"
	"github.com/timeloom/timeloom/timef"
)

// layout says how a record's signals become channels. Records that are alike share one.
type layout struct {
	// frames has a timeline for each group of channels. Splits, windows and events count the steps of the first.
	frames []frame
	// tracks has the channels in output order, and then the label's channel if there is one.
	tracks   []track
	channels int
	label    *frame // of the last track, or nil
}

// frame is the timeline that the channels of a group share, after resampling.
type frame struct {
	timeline
	inStep bool // with the first frame
}

// track is one channel on its group's frame.
type track struct {
	signal, component int32 // signal is -1 if the record lacks the channel
	channel, group    int32
	narrow            bool  // its values fit float32 exactly
	first, end        int64 // the frame's steps that it covers
	stored            int64 // steps before resampling
	filter            resample.Filter
}

// carry returns the step of frame f at which step of the first frame begins. Both ends map to f's ends.
func (l *layout) carry(step int64, f *frame) int64 {
	switch step {
	case l.frames[0].steps:
		return f.steps
	case 0:
		return 0
	}
	return f.clamp(l.align(step, f))
}

// align is carry for a window's edge, which keeps its time even if f has no step there.
func (l *layout) align(step int64, f *frame) int64 {
	if f.inStep {
		return step
	}
	return f.stepAt(l.frames[0].timeOf(step))
}

func isNarrow(spec *timef.Spec) bool {
	return !slices.Contains([]timef.DType{timef.Float64, timef.Int32, timef.Uint32}, spec.DType)
}

// layoutMaker lays out records, and sees that each group has one rate over all of them.
type layoutMaker struct {
	*plan
	sets    []*channelSet // by group
	filters map[[2]int64]*resample.Poly
	partial []*layout // those with a group that has no channel
}

// lay returns the layout of the record at a position, or nil if it is to be skipped for the channels it lacks.
func (m *layoutMaker) lay(position int, signals []signal) (*layout, error) {
	sources := sourcesOf(signals)
	l := &layout{frames: make([]frame, len(m.groups))}
	for g := range m.groups {
		tracks, err := m.tracksOf(g, position, signals, sources)
		if tracks == nil {
			return nil, err
		}
		if l.frames[g].timeline, err = m.place(g, position, signals, tracks); err != nil {
			return nil, err
		}
		l.tracks = append(l.tracks, tracks...)
	}
	l.channels = len(l.tracks)
	if !slices.ContainsFunc(l.tracks, func(t track) bool { return t.signal >= 0 }) {
		return nil, nil
	}
	if m.labelChannel != "" {
		if source, found := findSource(m.labelChannel, sources); found {
			s := &signals[source.signal]
			l.tracks = append(l.tracks, track{signal: source.signal, component: source.component, end: s.steps, stored: s.steps})
			l.label = &frame{timeline: s.timeline}
		}
	}
	if slices.ContainsFunc(l.frames, func(f frame) bool { return f.kind == "" }) {
		m.partial = append(m.partial, l)
		return l, nil
	}
	return l, m.relate(l)
}

// tracksOf matches the channels of a group. It returns nil if the record is to be skipped.
func (m *layoutMaker) tracksOf(g, position int, signals []signal, sources []source) ([]track, error) {
	r, set := m.recipe, m.sets[g]
	matched := set.match(sources)
	tracks := make([]track, 0, len(matched))
	for channel, i := range matched {
		spec := signals[sources[i].signal].spec
		if !isUsable(spec) {
			return nil, r.Errorf("channels", "%q of %s holds %s, and a channel is one number a step; text can be a label",
				set.names[channel], m.data.describe(position), describeStep(spec))
		}
		tracks = append(tracks, track{
			signal: sources[i].signal, component: sources[i].component,
			channel: int32(m.groups[g].first + channel), group: int32(g), narrow: isNarrow(spec),
		})
	}
	// With an example per channel and no list of them, each record gives what it has.
	takesAny := r.Univariate && (r.Groups == nil && r.MissingChannels != recipe.SkipAbsent || r.MissingChannels == recipe.MaskAbsent)
	for channel := 0; !takesAny && channel < len(set.names); channel++ {
		if _, found := matched[channel]; found {
			continue
		}
		switch name, names := set.names[channel], namesOf(sources); r.MissingChannels {
		case recipe.SkipAbsent:
			return nil, nil
		case recipe.AbsenceIsError:
			return nil, r.Errorf("channels", "%s has no channel %q%s; it has %s. List the channels that all records have, "+
				"or set missing_channels to mask or skip", m.data.describe(position), name, recipe.Suggest(name, names), listed(names))
		}
		tracks = append(tracks, track{signal: -1, channel: int32(m.groups[g].first + channel), group: int32(g), narrow: true})
	}
	slices.SortFunc(tracks, func(a, b track) int { return int(a.channel - b.channel) })
	return tracks, nil
}

// place puts the tracks of a group on one timeline, which starts with the earliest and ends with the latest.
func (m *layoutMaker) place(g, position int, signals []signal, tracks []track) (timeline, error) {
	var lead *track
	for i, t := range tracks {
		if t.signal >= 0 && (lead == nil || startOf(&signals[t.signal]) < startOf(&signals[lead.signal])) {
			lead = &tracks[i]
		}
	}
	if lead == nil {
		return timeline{}, nil
	}
	own := &signals[lead.signal].timeline
	shared := *own
	if to := m.recipe.Resample; to != nil {
		period := timef.Period{Num: to.Period.Num().Int64(), Den: to.Period.Denom().Int64()}
		if shared.period != period {
			shared = timeline{kind: timef.AxisRegular, period: period, offset: startOf(&signals[lead.signal])}
		}
	}
	steps := int64(0)
	for i := range tracks {
		t := &tracks[i]
		if t.signal < 0 {
			continue
		}
		if key, problem := m.fit(t, &signals[t.signal].timeline, &shared); problem != "" {
			problem = fmt.Sprintf("%q of %s %s", m.channels[t.channel], m.data.describe(position), problem)
			if key == "channels" {
				problem += fmt.Sprintf(" %q (%s); resample them, put them in named groups, or leave one out",
					m.channels[lead.channel], describeRate(own))
			}
			return shared, m.recipe.Errorf(key, "%s", problem)
		}
		steps = max(steps, t.end)
	}
	shared.steps = steps
	return shared, m.admit(&m.groups[g], position, &shared)
}

func startOf(s *signal) int64 {
	if s.isOrdinal() {
		return 0
	}
	return s.timeOf(0)
}

func describeRate(t *timeline) string {
	switch {
	case t.isRegular():
		return recipe.FormatPeriod(periodRat(t.period))
	case t.isOrdinal():
		return "no times"
	case t.calendar != "":
		return "steps of " + t.calendar
	}
	return "irregular times"
}

// maxSteps bounds a record after resampling, so that steps can be added without overflow.
const maxSteps = 1 << 56

// fit sets where a track lies on a shared timeline, or says which key is at fault and why.
func (m *layoutMaker) fit(t *track, own, shared *timeline) (key, problem string) {
	to := m.recipe.Resample
	t.stored, t.end = own.steps, own.steps
	switch {
	case to == nil && !own.isRegular() && own.inStepWith(shared):
		return "", ""
	case to == nil && (!own.isRegular() || own.period != shared.period):
		return "channels", fmt.Sprintf("(%s) does not share the steps of", describeRate(own))
	case own.isOrdinal():
		return "resample", "has no times, so it has no rate to change"
	case own.isStamped() && !to.Mean:
		return "resample.method", fmt.Sprintf("has %s, which poly cannot take; use method: mean", describeRate(own))
	case own.isStamped():
		t.filter = &resample.StampedMean{Stamps: own.stamps, Origin: shared.timeOf(0), Num: shared.period.Num, Den: shared.period.Den}
	default:
		if key, problem = m.fitRegular(t, own, shared); problem != "" {
			return key, problem
		}
	}
	if t.filter != nil {
		t.narrow, t.end = false, t.filter.Len(own.steps)
	}
	if t.end += t.first; t.end > maxSteps || t.end < 0 {
		return "resample.freq", "would have more steps than can be counted"
	}
	return "", ""
}

func (m *layoutMaker) fitRegular(t *track, own, shared *timeline) (key, problem string) {
	to := m.recipe.Resample
	// Offsets are whole microseconds, so a start may miss its step by one.
	start := own.timeOf(0)
	t.first = max(shared.stepAt(start-1), 0)
	if shared.timeOf(t.first+1) == start {
		t.first++
	}
	onGrid := shared.timeOf(t.first) <= start+1
	if onGrid && own.period == shared.period {
		return "", ""
	}
	if to == nil {
		return "channels", "starts between two steps of"
	}
	ratio := new(big.Rat).Quo(periodRat(own.period), to.Period)
	if ratio.Num().BitLen() > 48 || ratio.Denom().BitLen() > 48 {
		return "resample.freq", fmt.Sprintf("(%s) has no simple ratio to this rate", describeRate(own))
	}
	up, down := ratio.Num().Int64(), ratio.Denom().Int64()
	switch {
	case to.Mean && onGrid:
		t.filter = resample.Mean{Up: up, Down: down}
	case to.Mean:
		t.first--
		into := new(big.Rat).Quo(big.NewRat(start-shared.timeOf(t.first), 1), to.Period)
		t.filter = resample.Mean{Up: up, Down: down, Phase: shareOf(into, down)}
	case !onGrid:
		return "resample.method", "starts between two steps of the other channels; use method: mean"
	case float64(own.steps)*float64(up)/float64(down) > maxSteps:
		return "resample.freq", "would have more steps than can be counted"
	default:
		filter := m.filters[[2]int64{up, down}]
		if filter == nil {
			var err error
			if filter, err = resample.NewPoly(up, down); err != nil {
				return "resample.freq", fmt.Sprintf("is at %s: %v; choose a nearer rate, or method: mean", describeRate(own), err)
			}
			m.filters[[2]int64{up, down}] = filter
		}
		t.filter = filter
	}
	return "", ""
}

// admit checks a record's timeline against what its group has in the other records.
func (m *layoutMaker) admit(g *group, position int, t *timeline) error {
	if !t.isRegular() {
		if g.unsteady == "" {
			g.unsteady = fmt.Sprintf("%s has %s", m.data.describe(position), describeRate(t))
		}
		if t.isOrdinal() && m.recipe.Timestamps {
			return m.recipe.Errorf("timestamps", "%s has no times", m.data.describe(position))
		}
		m.hasGaps = m.hasGaps || t.isStamped() && t.calendar == ""
		return nil
	}
	// The period of a lone step says nothing.
	if g.period.Den == 0 || g.isGuess && t.steps > 1 {
		g.period, g.periodFrom, g.isGuess = t.period, position, t.steps == 1
	}
	if t.period != g.period && t.steps > 1 {
		return m.recipe.Errorf("resample", "the records differ in rate: %s is at %s and %s at %s; add resample, as in {freq: %[2]s}, "+
			"or choose records with where", m.data.describe(g.periodFrom), recipe.FormatPeriod(periodRat(g.period)),
			m.data.describe(position), describeRate(t))
	}
	return nil
}

// complete gives the groups that a record lacks a timeline over the same time as one that it has.
func (m *layoutMaker) complete(l *layout) error {
	model := l.frames[slices.IndexFunc(l.frames, func(f frame) bool { return f.kind != "" })].timeline
	for g := range l.frames {
		f, group := &l.frames[g], &m.groups[g]
		if f.kind != "" {
			continue
		}
		if f.timeline = model; group.period.Den == 0 {
			group.period = model.period
		}
		if group.period.Den != 0 && !model.isOrdinal() {
			f.timeline = timeline{kind: timef.AxisRegular, period: group.period, offset: model.timeOf(0)}
			f.steps = min(max(f.stepAt(model.timeOf(model.steps)), 1), maxSteps)
		}
	}
	return m.relate(l)
}

// relate ties each frame to the first.
func (m *layoutMaker) relate(l *layout) error {
	first := &l.frames[0].timeline
	tie := func(key string, f *frame) error {
		if f.inStep = f.inStepWith(first); f.isOrdinal() != first.isOrdinal() {
			return m.recipe.Errorf(key, "channels with times cannot be aligned with channels that have none")
		}
		return nil
	}
	for g := range l.frames {
		f := &l.frames[g]
		if err := tie("channels", f); err != nil {
			return err
		}
		if m.recipe.Window != nil && !f.inStep && (f.isStamped() || first.isStamped()) {
			return m.recipe.Errorf("window", "the groups %s (%s) and %s (%s) cannot share windows; resample with method: mean",
				m.groups[0].name, describeRate(first), m.groups[g].name, describeRate(&f.timeline))
		}
	}
	if l.label != nil {
		return tie("label.from", l.label)
	}
	return nil
}
