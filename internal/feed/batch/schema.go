package batch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// Stage says when a column is filled.
type Stage int

// The stages.
const (
	OfRecord  Stage = iota // for each record of an example
	OfExample              // once
	Late                   // once, when the others are finished
	stages
)

// Part is what one dataset puts into batches.
type Part struct {
	Signals *signal.Signals
	Windows *window.Windows
	Padding *Padding
	Edits   []Edit
	// Inputs is the most records that an example is about.
	Inputs       int
	ChannelsLast bool

	columns [stages][]Column
	keys    []Key
}

// Has reports whether a name is taken.
func (p *Part) Has(name string) bool {
	isReserved := name == loader.RowMaskKey || p.Padding.IsPacked() && (name == SegmentsKey || name == PositionsKey)
	return isReserved || find(p.keys, name) != nil
}

// Keys returns the keys so far.
func (p *Part) Keys() []Key { return p.keys }

// Add adds a column, unless the name of one of its keys is taken.
func (p *Part) Add(stage Stage, column Column) error {
	for _, key := range column.Keys() {
		if p.Has(key.Name) {
			return fmt.Errorf("would give %s, which is a key of the batch already; choose another name", key.Name)
		}
		if stage == OfRecord && p.Inputs > 1 {
			key.Axes = slices.Concat([]Axis{{Name: Input, Size: p.Inputs}}, key.Axes)
		}
		p.keys = append(p.keys, key)
	}
	p.columns[stage] = append(p.columns[stage], column)
	return nil
}

func find(keys []Key, name string) *Key {
	if i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == name }); i >= 0 {
		return &keys[i]
	}
	return nil
}

// Schema is the keys of batches, and the columns that fill them for each part. It is safe for concurrent use.
type Schema struct {
	keys   []Key // with channels before steps
	parts  []boundPart
	*Part       // the first, for what all agree on
	isLeft bool // some part aligns examples at their ends

	// spares hold the memory of recycled batches, by key. Fresh memory must be cleared, is not in the processor's cache and
	// brings on the collector, which together cost more than filling it from cached values.
	spares  []sync.Pool
	scratch sync.Pool
}

type boundPart struct {
	*Part
	bound [stages][]boundColumn
}

type boundColumn struct {
	Column
	slots []int
}

// NewSchema returns the schema that some parts share. A mix also says which part each example comes from.
func NewSchema(parts []*Part, isMix bool) (*Schema, error) {
	s := &Schema{Part: parts[0]}
	for _, p := range parts {
		if isMix {
			mixed := *p
			p, mixed.keys, mixed.columns[OfExample] = &mixed, slices.Clip(p.keys), slices.Clip(p.columns[OfExample])
			number := func(_ *Worker, e *Example) int64 { return int64(e.Part) }
			if p.Add(OfExample, &Single[int64]{Key{Name: DatasetKey, DType: tensor.Int64}, number}) != nil {
				return nil, errors.New("a mix adds the key dataset, so no field or template can have that name")
			}
		}
		for _, key := range p.keys {
			if find(s.keys, key.Name) == nil {
				s.keys = append(s.keys, key)
			}
		}
		s.parts, s.isLeft = append(s.parts, boundPart{Part: p}), s.isLeft || p.Padding.IsLeft
	}
	slices.SortFunc(s.keys, func(a, b Key) int { return cmp.Compare(a.Name, b.Name) })
	for i := range s.parts {
		if err := s.bind(i); err != nil {
			return nil, err
		}
	}
	s.spares = make([]sync.Pool, len(s.keys))
	return s, nil
}

func (s *Schema) slotOf(name string) int {
	return slices.IndexFunc(s.keys, func(k Key) bool { return k.Name == name })
}

// bind checks a part against the first, and finds the arrays of its columns.
func (s *Schema) bind(i int) error {
	p := &s.parts[i]
	for slot := range s.keys {
		key := &s.keys[slot]
		first, own := find(s.parts[0].keys, key.Name), find(p.keys, key.Name)
		if len(s.parts) > 1 {
			key.Constant = nil
		}
		if (first == nil || own == nil) && key.IsOptional {
			continue
		}
		if first != nil && own != nil && (first.hasAnyHorizon() || own.hasAnyHorizon()) {
			*key, first, own = key.withAnyHorizon(), new(first.withAnyHorizon()), new(own.withAnyHorizon())
		}
		if first.describe() != own.describe() {
			return fmt.Errorf("the parts of a mix must give the same keys, but %s is %s in part 0 and %s in part %d%s",
				key.Name, first.describe(), own.describe(), i, key.Remedy)
		}
		if first != nil && first.Group != own.Group {
			return fmt.Errorf("parts 0 and %d of the mix list their groups of channels in different orders", i)
		}
	}
	samePack := p.Padding.IsPacked() == s.Padding.IsPacked() && (p.Padding.pack == nil || *p.Padding.pack == *s.Padding.pack)
	if p.ChannelsLast != s.ChannelsLast || p.Padding.spec.Left != s.Padding.spec.Left || !samePack {
		return fmt.Errorf("the parts of a mix must agree on channels_last, pad.side and pack, and parts 0 and %d do not", i)
	}
	for stage, columns := range p.columns {
		for _, column := range columns {
			bound := boundColumn{Column: column}
			for _, key := range column.Keys() {
				bound.slots = append(bound.slots, s.slotOf(key.Name))
			}
			p.bound[stage] = append(p.bound[stage], bound)
		}
	}
	return nil
}

// swaps reports whether a key's last two axes change places when it is finished.
func (s *Schema) swaps(k *Key) bool {
	last := len(k.Axes) - 1
	return s.ChannelsLast && last > 0 && k.Axes[last].hasSteps() && k.Axes[last-1].Name != Input
}

// Keys returns the keys of an example, sorted by name and with their axes as they are delivered.
func (s *Schema) Keys() []Key {
	keys := slices.Clone(s.keys)
	for i := range keys {
		keys[i].PadsLeft = s.isLeft && slices.ContainsFunc(keys[i].Axes, func(a Axis) bool { return a.Name == Time })
		if keys[i].Axes = slices.Clone(keys[i].Axes); s.swaps(&keys[i]) {
			slices.Reverse(keys[i].Axes[len(keys[i].Axes)-2:])
		}
	}
	return keys
}

// PaddingValues returns what fills padding, by key, where that is not zero.
func (s *Schema) PaddingValues() map[string]any {
	values := map[string]any{}
	for i := range s.keys {
		if key := &s.keys[i]; key.Padding != 0 {
			values[key.Name] = key.PaddingValue()
		}
	}
	return values
}
