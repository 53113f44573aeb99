package feed

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/resample"
	"github.com/timeloom/timeloom/internal/progress"
)

// record is a record that the recipe selects.
type record struct {
	*layout
	position int32 // in the dataset
	split    int32 // in plan.splits; unused if splits go by time
}

// kinds sorts records into those that are alike in all but their values.
type kinds struct {
	of    []int32 // by position; -1 for a record that is not selected
	first []int   // the position of the first record of each kind
}

func (p *plan) sortIntoKinds(ctx context.Context, selected []bool) (kinds, error) {
	k := kinds{of: make([]int32, p.data.len())}
	known := map[string]int32{}
	var signals []signal
	var key []byte
	for position := range k.of {
		if position%4096 == 0 && ctx.Err() != nil {
			return k, ctx.Err()
		}
		if selected != nil && !selected[position] {
			k.of[position] = -1
			p.skipped[DropWhere]++
			continue
		}
		signals, key = p.data.signals(position, signals[:0]), key[:0]
		shareable := true
		for i := range signals {
			s := &signals[i]
			shareable = shareable && !s.isStamped()
			key = append(append(append(key, s.name...), s.spec.DType...), s.spec.Unit...)
			for _, n := range [...]int64{int64(len(s.name)), int64(componentsOf(s.spec)), s.steps, s.period.Num, s.period.Den, s.startIndex, s.offset} {
				key = binary.AppendVarint(key, n)
			}
		}
		kind, found := known[string(key)]
		if !found || !shareable {
			kind, k.first = int32(len(k.first)), append(k.first, position)
			if shareable {
				known[string(key)] = kind
			}
		}
		k.of[position] = kind
	}
	return k, nil
}

// hasChannel reports whether any selected record has a channel of this name.
func (p *plan) hasChannel(k kinds, name string) bool {
	return slices.ContainsFunc(k.first, func(position int) bool {
		_, found := findSource(name, sourcesOf(p.data.signals(position, nil)))
		return found
	})
}

// allChannels returns every channel of numbers but the label's, in the order in which records first have them.
func (p *plan) allChannels(ctx context.Context, k kinds) *channelSet {
	set, unusable := newChannelSet(), map[string]bool{}
	for _, position := range k.first {
		signals := p.data.signals(position, nil)
		sources := sourcesOf(signals)
		label, hasLabel := findSource(p.labelChannel, sources)
		set.extend(slices.DeleteFunc(sources, func(s source) bool {
			if hasLabel && s == label {
				return true
			}
			if !isUsable(signals[s.signal].spec) {
				unusable[s.name] = true
			}
			return !isUsable(signals[s.signal].spec)
		}))
	}
	if len(unusable) > 0 {
		progress.Note(ctx, "left out, since a channel is one number a step: %s (channels)", listed(slices.Sorted(maps.Keys(unusable))))
	}
	return set
}

// layRecords settles the channels, and the layout of each selected record.
func (p *plan) layRecords(ctx context.Context, k kinds) error {
	maker := &layoutMaker{plan: p, filters: map[[2]int64]*resample.Poly{}}
	add := func(name string, set *channelSet) {
		p.groups = append(p.groups, group{name: name, first: len(p.channels), channels: len(set.names)})
		p.channels, maker.sets = append(p.channels, set.names...), append(maker.sets, set)
	}
	for _, g := range p.recipe.Groups {
		add(g.Name, newChannelSet(g.Channels...))
	}
	if p.recipe.Groups == nil {
		add("", p.allChannels(ctx, k))
	}
	layouts := make([]*layout, len(k.first))
	present := make([]bool, len(p.channels))
	for kind, position := range k.first {
		l, err := maker.lay(position, p.data.signals(position, nil))
		if err != nil {
			return err
		}
		for i := 0; l != nil && i < l.channels; i++ {
			present[l.tracks[i].channel] = present[l.tracks[i].channel] || l.tracks[i].signal >= 0
		}
		layouts[kind] = l
	}
	for _, l := range maker.partial {
		if err := maker.complete(l); err != nil {
			return err
		}
	}
	p.records = make([]record, 0, len(k.of))
	for position, kind := range k.of {
		if kind >= 0 && layouts[kind] != nil {
			p.records = append(p.records, record{layout: layouts[kind], position: int32(position)})
		} else if kind >= 0 {
			p.skipped[DropMissingChannels]++
		}
	}
	if len(p.records) == 0 {
		return p.recipe.Errorf("channels", "no record has the channels of numbers that are needed (%s); %s has %s",
			listed(p.channels), p.data.describe(k.first[0]), listed(namesOf(sourcesOf(p.data.signals(k.first[0], nil)))))
	}
	if i := slices.Index(present, false); i >= 0 {
		progress.Note(ctx, "no record has the channel %q (channels)", p.channels[i])
	}
	if p.hasFixedScalings() {
		p.noteMixedUnits(ctx, k, layouts)
	}
	return nil
}

// noteMixedUnits tells of the first channel that has one unit in some records and another in others.
func (p *plan) noteMixedUnits(ctx context.Context, k kinds, layouts []*layout) {
	units, holders := make([]string, len(p.channels)), make([]int, len(p.channels))
	for kind, l := range layouts {
		for i := 0; l != nil && i < l.channels; i++ {
			t, position := l.tracks[i], k.first[kind]
			if t.signal < 0 {
				continue
			}
			switch unit := p.data.spec(int32(position), t.signal).Unit; {
			case units[t.channel] == "":
				units[t.channel], holders[t.channel] = unit, position
			case unit != "" && unit != units[t.channel]:
				progress.Note(ctx, "%q is in %s in %s and in %s in %s, and values are not converted (normalize: record, where)",
					p.channels[t.channel], units[t.channel], p.data.describe(holders[t.channel]), unit, p.data.describe(position))
				return
			}
		}
	}
}
