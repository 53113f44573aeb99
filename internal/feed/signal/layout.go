package signal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/timef"
)

// Layout says how a record's signals become channels. Records of one kind share one.
type Layout struct {
	// Frames has a timeline for each group. Splits, windows and events count the steps of the first.
	Frames []Frame
	// Tracks has the targets and the covariates in the order of the list, and then the label's channel if there is one.
	// With an example for each channel, it may lack targets that the record lacks.
	Tracks []Track
	// Targets counts the tracks of targets, and Channels those of targets and covariates.
	Targets, Channels int
	// Label is the frame of the last track, or nil.
	Label *Frame

	blocks    int64 // of the longest track
	isLimited bool  // some track is
}

// Frame is the timeline that the channels of a group share.
type Frame struct {
	source.Timeline
	// InStep says that its steps are those of the first frame.
	InStep bool
}

// Track is one channel on its group's frame.
type Track struct {
	input
	Channel, Group int32
}

// IsPresent reports whether the record has the channel.
func (t *Track) IsPresent() bool { return t.signal >= 0 }

// IsFloat32 reports whether float32 holds its values exactly.
func (t *Track) IsFloat32() bool { return t.isFloat32 }

// IsText reports whether its values are symbols for texts.
func (t *Track) IsText() bool { return t.isText }

// Covers returns the steps of the frame that it has values for.
func (t *Track) Covers() source.Range { return source.Range{From: t.first, To: t.first + t.steps} }

// Carry returns the step of frame f at which a step of the first frame begins. Both ends map to f's ends.
func (l *Layout) Carry(step int64, f *Frame) int64 {
	switch step {
	case l.Frames[0].Steps:
		return f.Steps
	case 0:
		return 0
	}
	return f.Clamp(l.Align(step, f))
}

// Align is Carry for a window's edge, which keeps its time even if f has no step there.
func (l *Layout) Align(step int64, f *Frame) int64 {
	if f.InStep {
		return step
	}
	return f.StepAt(l.Frames[0].TimeOf(step))
}

// layoutMaker lays out records, and sees that each group has one rate over all of them.
type layoutMaker struct {
	*Spec
	list       *List
	sets       []*nameSet // by group, and then that of the covariates
	hasLabel   bool
	isPresent  []bool    // by channel: some record has it
	incomplete []*Layout // those with a group that has no channel
	absence    error     // why a stage has skipped a record
}

// choose fills in a draft's chosen channels. It reports false if the record is to be skipped for those that it lacks.
func (m *layoutMaker) choose(d *Draft) (bool, error) {
	index := 0
	for s, set := range m.sets {
		role, group := Target, s
		if s == len(m.list.Groups) {
			role, group = Covariate, 0
		}
		matched := set.match(d.Available)
		for i, name := range set.names {
			at, found := matched[i]
			if found {
				c := d.Available[at]
				c.Name, c.Index, c.Group, c.Role = name, index, group, role
				if err := m.checkKind(d, &c); err != nil {
					return false, err
				}
				d.Chosen = append(d.Chosen, c)
			} else if m.Missing == SkipAbsent {
				return false, nil
			} else if m.Missing != MaskAbsent && (role == Covariate || !m.takesAny()) {
				names := NamesOf(d.Available)
				absent := fmt.Sprintf("%q%s", name, recipe.Suggest(name, names))
				if sources := d.lacking[name]; sources != nil {
					absent = fmt.Sprintf("%s%s, from which %q is made", recipe.Listed(sources), recipe.Suggest(sources[0], names), name)
				}
				return false, m.Errorf(keyOf(role), "%s has no channel %s; it has %s. List the channels that all records have, "+
					"or set missing_channels to mask or skip", d.Name, absent, recipe.Listed(names))
			}
			index++
		}
	}
	return len(d.Chosen) > 0 && d.Chosen[0].Role == Target, nil
}

func keyOf(role Role) string {
	if role == Covariate {
		return "covariates"
	}
	return "channels"
}

// takesAny reports whether each record gives an example for each of the targets that it has, whichever those are.
func (m *layoutMaker) takesAny() bool {
	return m.IsUnivariate && (m.Groups == nil && m.Missing != SkipAbsent || m.Missing == MaskAbsent)
}

func (m *layoutMaker) checkKind(d *Draft, c *Channel) error {
	switch {
	case c.unusable != "":
		return m.Errorf(keyOf(c.Role), "%q of %s holds %s, but a channel of a batch needs one number at each step", c.Name, d.Name, c.unusable)
	case c.isText && c.Role == Target:
		return m.Errorf("channels", "%q of %s holds text, but channels takes numbers; use it as a label or a covariate", c.Name, d.Name)
	case m.isPresent[c.Index] && m.list.IsText[c.Index] != c.isText:
		return m.Errorf("covariates", "%q holds text in some records and numbers in others, as %s shows; import it with --text", c.Name, d.Name)
	}
	m.isPresent[c.Index], m.list.IsText[c.Index] = true, c.isText
	return nil
}

// lay returns the layout of a draft, or nil if the record is to be skipped for the channels that it lacks.
func (m *layoutMaker) lay(d *Draft) (*Layout, error) {
	if isKept, err := m.choose(d); !isKept {
		return nil, err
	}
	for _, stage := range m.Stages {
		if err := stage.Bind(d); errors.Is(err, ErrAbsent) && m.Missing == SkipAbsent {
			m.absence = err
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	l := &Layout{Frames: make([]Frame, len(m.list.Groups))}
	for g := range l.Frames {
		if err := m.place(d, g, &l.Frames[g].Timeline); err != nil {
			return nil, err
		}
	}
	m.addTracks(l, d.Chosen)
	if at := m.labelIn(d); at >= 0 {
		c := &d.Available[at]
		if c.unusable != "" {
			return nil, m.Errorf("label.from", "each step of %s holds %s, and a label is one value", c.Name, c.unusable)
		}
		l.Tracks, l.Label = append(l.Tracks, Track{input: c.input}), &Frame{Timeline: c.Timeline}
	}
	for i := range l.Tracks {
		l.blocks = max(l.blocks, (l.Tracks[i].steps+BlockSteps-1)/BlockSteps)
		l.isLimited = l.isLimited || l.Tracks[i].isLimited()
	}
	if slices.ContainsFunc(l.Frames, func(f Frame) bool { return f.Kind == "" }) {
		m.incomplete = append(m.incomplete, l)
		return l, nil
	}
	return l, m.relate(l)
}

func (m *layoutMaker) labelIn(d *Draft) int {
	if !m.hasLabel {
		return -1
	}
	return d.Find(m.Label)
}

// addTracks gives a layout its chosen channels, with empty tracks between them for those that are masked.
func (m *layoutMaker) addTracks(l *Layout, chosen []Channel) {
	group := 0
	for channel := range m.list.Names {
		isTarget := channel < m.list.Targets
		if !isTarget {
			group = 0
		} else if g := &m.list.Groups[group]; channel == g.First+g.Channels {
			group++
		}
		track := Track{input{signal: -1, isFloat32: true}, int32(channel), int32(group)}
		if len(chosen) > 0 && chosen[0].Index == channel {
			track.input = chosen[0].input
			chosen = chosen[1:]
		} else if isTarget && m.takesAny() {
			continue
		}
		if l.Tracks = append(l.Tracks, track); isTarget {
			l.Targets++
		}
	}
	l.Channels = len(l.Tracks)
}

// Earliest returns the channel of a group that starts first, or nil if the record has none of them.
func (d *Draft) Earliest(group int) (earliest *Channel) {
	for i := range d.Chosen {
		if c := &d.Chosen[i]; c.Group == group && (earliest == nil || c.Timeline.Start() < earliest.Timeline.Start()) {
			earliest = c
		}
	}
	return earliest
}

// place puts the channels of a group on one timeline, which starts with the earliest and ends with the latest.
func (m *layoutMaker) place(d *Draft, g int, shared *source.Timeline) error {
	lead := d.Earliest(g)
	if lead == nil {
		return nil
	}
	*shared = lead.Timeline
	for i := range d.Chosen {
		c := &d.Chosen[i]
		if c.Group != g {
			continue
		}
		first, ok := lead.Timeline.Find(&c.Timeline)
		if !ok {
			problem := "(" + c.Timeline.Describe() + ") does not share the steps of"
			if c.Timeline.IsRegular() && c.Timeline.Period == shared.Period {
				problem = "starts between two steps of"
			}
			remedy := "resample them, put them in named groups, or leave one out"
			if c.Role == Covariate {
				remedy = "resample them, with method: hold for a slower one, or leave it out"
			}
			return m.Errorf(keyOf(c.Role), "%q of %s %s %q (%s); %s", c.Name, d.Name, problem, lead.Name, lead.Timeline.Describe(), remedy)
		}
		c.first = max(first, 0)
		shared.Steps = max(shared.Steps, c.first+c.steps)
	}
	return m.list.Groups[g].admit(d.Name, shared, m.Errorf)
}

// complete gives the groups that a record lacks a timeline over the same time as one that it has.
func (m *layoutMaker) complete(l *Layout) error {
	model := l.Frames[slices.IndexFunc(l.Frames, func(f Frame) bool { return f.Kind != "" })].Timeline
	for g := range l.Frames {
		f, group := &l.Frames[g], &m.list.Groups[g]
		if f.Kind != "" {
			continue
		}
		if f.Timeline = model; group.Period.Den == 0 {
			group.Period = model.Period
		}
		if group.Period.Den != 0 && !model.IsOrdinal() {
			f.Timeline = source.Timeline{Kind: timef.AxisRegular, Period: group.Period, Offset: model.TimeOf(0)}
			f.Steps = min(max(f.StepAt(model.TimeOf(model.Steps)), 1), source.MaxSteps)
		}
	}
	return m.relate(l)
}

// relate ties each frame to the first.
func (m *layoutMaker) relate(l *Layout) error {
	first := &l.Frames[0].Timeline
	tie := func(key string, f *Frame) error {
		if f.InStep = f.InStepWith(first); f.IsOrdinal() != first.IsOrdinal() {
			return m.Errorf(key, "channels with times cannot be aligned with channels that have none")
		}
		return nil
	}
	for g := range l.Frames {
		f := &l.Frames[g]
		if err := tie("channels", f); err != nil {
			return err
		}
		if m.HasWindows && !f.InStep && (f.IsStamped() || first.IsStamped()) {
			return m.Errorf("window", "the groups %s (%s) and %s (%s) cannot share windows; resample with method: mean",
				m.list.Groups[0].Name, first.Describe(), m.list.Groups[g].Name, f.Describe())
		}
	}
	if l.Label != nil {
		return tie("label.from", l.Label)
	}
	return nil
}
