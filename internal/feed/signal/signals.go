// Package signal turns the signals of records into the channels that a recipe asks for, and reads any range of them.
//
// Stages build a small graph of Ops for each kind of record, without I/O. A Reader evaluates that graph as if the
// record ended at a limit. This is the one place that keeps later values from reaching an example.
package signal

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/timeloom/timeloom/internal/feed/cache"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/progress"
)

// timeSplits is the most parts that a record is cut into.
const timeSplits = 3

// Signals are the channels of the selected records. They are safe for concurrent use.
type Signals struct {
	List
	Data    *source.Dataset
	Records []Record
	// Skipped counts the records that lack channels.
	Skipped int64
	// HasLabel says that some record has the label's channel.
	HasLabel bool
	// IsResampled says that a step may hold values from up to the next one.
	IsResampled bool
	// Threads bounds the goroutines of a pass over the records.
	Threads int
	// RecordEnds, unless it is nil, has the time at which each record is taken to end. TargetEnds does so for its targets alone.
	RecordEnds, TargetEnds []int64
	// SplitEnds has, for a time split that may end within a step, that time in each record.
	SplitEnds [timeSplits][]int64

	errorf    recipe.Errorf
	isLimited bool // some layout is
	cache     *cache.Cache
	texts     dictionary
	carried   sync.Map // see Reader.lastObserved
	readers   sync.Pool
}

// Record is a selected record.
type Record struct {
	*Layout
	Position  int32 // in the dataset
	firstSlot int64 // in the cache
}

// Lay settles the channels, and the layout of each selected record. Nil selects all.
func Lay(ctx context.Context, data *source.Dataset, selected []bool, spec *Spec) (*Signals, error) {
	s := &Signals{IsResampled: spec.IsResampled, Data: data, errorf: spec.Errorf, Threads: 1}
	kinds, err := sortIntoKinds(ctx, data, selected, spec)
	if err != nil {
		return nil, err
	}
	maker := &layoutMaker{Spec: spec, list: &s.List}
	if err := maker.settleList(ctx, kinds); err != nil {
		return nil, err
	}
	layouts, err := maker.layAll(ctx, kinds)
	if err != nil {
		return nil, err
	}
	s.Records, s.HasLabel = make([]Record, 0, len(kinds.of)), maker.hasLabel
	for position, kind := range kinds.of {
		if kind >= 0 && layouts[kind] != nil {
			s.Records = append(s.Records, Record{Layout: layouts[kind], Position: int32(position)})
			s.isLimited = s.isLimited || layouts[kind].isLimited
		} else if kind >= 0 {
			s.Skipped++
		}
	}
	if len(s.Records) == 0 && maker.absence != nil {
		return nil, maker.absence
	} else if len(s.Records) == 0 {
		first, _ := kinds.draft(0)
		return nil, spec.Errorf("channels", "no record has the channels of numbers that are needed (%s); %s has %s",
			recipe.Listed(s.Names), first.Name, recipe.Listed(NamesOf(first.Available)))
	}
	if s.Skipped > 0 && spec.Missing != SkipAbsent {
		progress.Note(ctx, "records that have none of the channels are left out: %d (channels)", s.Skipped)
	}
	if i := slices.Index(maker.isPresent, false); i >= 0 {
		progress.Note(ctx, "no record has the channel %q (channels)", s.Names[i])
	}
	return s, nil
}

// kinds sorts records into those that are alike in all but their values.
type kinds struct {
	data      *source.Dataset
	naming    []Stage
	usesClock bool
	of        []int32 // by position; -1 for a record that is not selected
	first     []int32 // the position of the first record of each kind
}

func sortIntoKinds(ctx context.Context, data *source.Dataset, selected []bool, spec *Spec) (*kinds, error) {
	k := &kinds{data: data, naming: spec.Naming, of: make([]int32, data.Len())}
	k.usesClock = slices.ContainsFunc(spec.Stages, func(s Stage) bool { return s.UsesClock })
	known := map[string]int32{}
	var signals []source.Signal
	var key []byte
	for position := range int32(len(k.of)) {
		if position%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if selected != nil && !selected[position] {
			k.of[position] = -1
			continue
		}
		signals, key = data.Signals(position, signals[:0]), key[:0]
		for i := range signals {
			s := &signals[i]
			key = append(append(append(append(key, s.Name...), s.Spec.DType...), s.Spec.Unit...), s.Calendar...)
			stamps := int64(uintptr(unsafe.Pointer(unsafe.SliceData(s.Stamps)))) // Signals that share an axis share the slice.
			for _, n := range [...]int64{int64(len(s.Name)), int64(componentsOf(s.Spec)), s.Steps, s.Period.Num, s.Period.Den, s.StartIndex, s.Offset, s.CalendarEnd, stamps} {
				key = binary.AppendVarint(key, n)
			}
		}
		if k.usesClock {
			if clock := data.Clock(position); clock.IsDated {
				key = append(binary.AppendVarint(key, clock.Start), clock.Zone.String()...)
			}
		}
		kind, found := known[string(key)]
		if !found {
			kind, k.first = int32(len(k.first)), append(k.first, position)
			known[string(key)] = kind
		}
		k.of[position] = kind
	}
	return k, nil
}

// draft returns a kind of record with its available channels.
func (k *kinds) draft(kind int) (*Draft, error) {
	position := k.first[kind]
	d := &Draft{Name: k.data.Describe(position), Available: channelsOf(k.data.Signals(position, nil))}
	if k.usesClock {
		d.Clock = k.data.Clock(position)
	}
	for _, stage := range k.naming {
		if err := stage.Bind(d); err != nil {
			return d, err
		}
	}
	return d, nil
}

// settleList goes through the kinds of record for the label's channel and the default list.
func (m *layoutMaker) settleList(ctx context.Context, k *kinds) error {
	defaults, unusable := newNameSet(slices.Clone(m.Leading)...), map[string]bool{}
	claimed, excluded := newNameSet(m.Covariates...), newNameSet(m.Exclude...)
	isExcluded := make([]bool, len(m.Exclude))
	var seen []string
	for kind := 0; kind < len(k.first) && (m.Groups == nil || m.Label != "" && !m.hasLabel); kind++ {
		d, err := k.draft(kind)
		if err != nil {
			return err
		}
		if kind == 0 {
			seen = NamesOf(d.Available)
		}
		for name := range excluded.match(d.Available) {
			isExcluded[name] = true
		}
		if at := d.Find(m.Label); m.Label != "" && at >= 0 {
			m.hasLabel, d.Available[at].IsHidden = true, true
		}
		free := slices.DeleteFunc(excluded.unmatched(claimed.unmatched(d.Available)), func(c Channel) bool {
			if !c.IsHidden && !c.IsNumber() {
				unusable[c.Name] = true
			}
			return c.IsHidden || !c.IsNumber()
		})
		for _, c := range defaults.unmatched(free) {
			defaults.add(c.Name)
		}
	}
	groups := m.Groups
	if groups == nil {
		if i := slices.Index(isExcluded, false); i >= 0 {
			progress.Note(ctx, "no record has the channel %q%s, so it cannot be left out (exclude)", m.Exclude[i], recipe.Suggest(m.Exclude[i], seen))
		}
		if groups = []NamedGroup{{Channels: defaults.names}}; len(unusable) > 0 {
			progress.Note(ctx, "channels that do not hold numbers are left out: %s (channels)", recipe.Listed(slices.Sorted(maps.Keys(unusable))))
		}
	}
	return m.setList(groups, claimed, excluded)
}

func (m *layoutMaker) setList(groups []NamedGroup, covariates, excluded *nameSet) error {
	l := m.list
	for _, group := range groups {
		named := make([]Channel, len(group.Channels))
		for i, name := range group.Channels {
			named[i].Name = name
		}
		for covariate := range covariates.match(named) {
			return m.Errorf("covariates", "%q is also in channels; a channel is either a target or a covariate", m.Covariates[covariate])
		}
		names := NamesOf(excluded.unmatched(named))
		if len(names) == 0 && len(named) > 0 {
			return m.Errorf("exclude", "leaves none of the channels %s", recipe.Listed(group.Channels))
		}
		l.Groups = append(l.Groups, Group{Name: group.Name, First: len(l.Names), Channels: len(names)})
		l.Names, m.sets = append(l.Names, names...), append(m.sets, newNameSet(names...))
	}
	l.Targets, l.IsUnivariate = len(l.Names), m.IsUnivariate
	l.Names, m.sets = append(l.Names, m.Covariates...), append(m.sets, covariates)
	l.IsText, m.isPresent = make([]bool, len(l.Names)), make([]bool, len(l.Names))
	return nil
}

// layAll returns the layout of each kind, or nil for one that is skipped.
func (m *layoutMaker) layAll(ctx context.Context, k *kinds) ([]*Layout, error) {
	stages := slices.Concat(m.Naming, m.Stages)
	for _, stage := range stages {
		if stage.Start != nil {
			if err := stage.Start(m.list); err != nil {
				return nil, err
			}
		}
	}
	layouts := make([]*Layout, len(k.first))
	for kind := range layouts {
		d, err := k.draft(kind)
		if err == nil {
			layouts[kind], err = m.lay(d)
		}
		if err != nil {
			return nil, err
		}
	}
	for g := range m.list.Groups {
		m.list.Groups[g].settle()
		for _, l := range layouts {
			if l != nil {
				m.list.Groups[g].adopt(&l.Frames[g].Timeline)
			}
		}
	}
	for _, l := range m.incomplete {
		if err := m.complete(l); err != nil {
			return nil, err
		}
	}
	for _, stage := range stages {
		if stage.Finish != nil {
			if err := stage.Finish(ctx); err != nil {
				return nil, err
			}
		}
	}
	return layouts, nil
}

// Describe names a selected record for a message.
func (s *Signals) Describe(record int32) string { return s.Data.Describe(s.Records[record].Position) }

// Find returns the selected record at a position of the dataset.
func (s *Signals) Find(position int32) (record int32, isSelected bool) {
	i, found := slices.BinarySearchFunc(s.Records, position, func(r Record, position int32) int { return int(r.Position - position) })
	return int32(i), found
}

// Available returns the names of the stored channels of the first selected record, for a message.
func (s *Signals) Available() []string {
	return NamesOf(channelsOf(s.Data.Signals(s.Records[0].Position, nil)))
}

// IsComputed reports whether some channel is filtered or resampled, and so is worth keeping.
func (s *Signals) IsComputed() bool { return s.isLimited }

// variants is the number of limits under which a block can be cached: the record's end, and that of each time split.
func (s *Signals) variants() int64 {
	if s.isLimited {
		return 1 + timeSplits
	}
	return 1
}

// OpenCache lets readers keep blocks. A limit of zero leaves the budget to the free memory.
func (s *Signals) OpenCache(limit int64) {
	var slots, bytes float64 // which may be too many for an int64
	for i := range s.Records {
		r := &s.Records[i]
		r.firstSlot = int64(min(slots, source.MaxSteps))
		slots += float64(r.blocks) * float64(len(r.Tracks))
		for t := range r.Tracks {
			bytes += 8 * float64(r.Tracks[t].steps)
		}
	}
	s.cache = cache.New(int64(min(slots, source.MaxSteps))*s.variants(), int64(min(bytes, source.MaxSteps))*s.variants(), limit)
}
