package loader

import (
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// measured is a record that is ready for packing.
type measured struct {
	arrays []*tensor.Tensor // one for each of the packer's fields
	steps  int
}

// Size counts for the prefetch budget.
func (m *measured) Size() (bytes int64) {
	for _, array := range m.arrays {
		bytes += sizeOf(array)
	}
	return bytes
}

// axisOf returns the axis of time in the array of key i, which may be out of range.
func (p *packer) axisOf(i int, array *tensor.Tensor) int {
	axis := p.Axis
	if p.Axes != nil {
		axis = p.Axes[p.Keys[i]]
	}
	if axis < 0 {
		axis += len(array.Shape())
	}
	return axis
}

// around returns the number of elements in the dimensions before and after an axis.
func around(shape []int, axis int) (outer, inner int) {
	outer, inner = 1, 1
	for _, n := range shape[:axis] {
		outer *= n
	}
	for _, n := range shape[axis+1:] {
		inner *= n
	}
	return outer, inner
}

// measure checks a record and applies its mask.
func (p *packer) measure(record any) (any, error) {
	fields, err := asMapping(record)
	if err != nil {
		return nil, err
	}
	m := &measured{arrays: make([]*tensor.Tensor, len(p.fields))}
	for i, key := range p.fields {
		value, err := field(fields, key)
		if err != nil {
			return nil, err
		}
		if m.arrays[i], err = toArray(value); err != nil {
			return nil, fmt.Errorf("field %q: %w", key, err)
		}
		if m.arrays[i].NullCount() > 0 {
			return nil, errorf(ErrValue, "field %q has null rows; fill them before packing", key)
		}
	}
	for i, key := range p.Keys {
		array := m.arrays[i]
		axis := p.axisOf(i, array)
		if axis < 0 || axis >= len(array.Shape()) {
			return nil, errorf(ErrValue, "field %q is %s, which lacks the axis to pack along", key, array)
		}
		if steps := array.Shape()[axis]; i == 0 {
			m.steps = steps
		} else if steps != m.steps {
			return nil, errorf(ErrValue, "field %q has %d steps and field %q has %d", p.Keys[0], m.steps, key, steps)
		}
	}
	if mask, ok := fields[p.MaskKey]; ok && p.MaskKey != "" {
		return m, p.applyMask(m, mask)
	}
	return m, nil
}

func (p *packer) applyMask(m *measured, value any) error {
	mask, err := toArray(value)
	if err == nil {
		mask, err = mask.Cast(tensor.Bool)
	}
	if err != nil || !slices.Equal(mask.Shape(), []int{m.steps}) {
		return errorf(ErrValue, "the mask %q must be a vector of %d numbers, not %s", p.MaskKey, m.steps, describe(value))
	}
	var runs []segment
	kept := 0
	for step, isKept := range tensor.Data[bool](mask) {
		if !isKept {
			continue
		}
		if last := len(runs) - 1; last >= 0 && runs[last].start+runs[last].len == step {
			runs[last].len++
		} else {
			runs = append(runs, segment{m, step, 1})
		}
		kept++
	}
	if kept < m.steps {
		for i := range p.Keys {
			m.arrays[i] = p.join(i, m, runs, kept)
		}
		m.steps = kept
	}
	return nil
}

// checkAlike reports how a record differs from the first in anything but its number of steps.
func (p *packer) checkAlike(first, record *measured) error {
	for i, key := range p.fields {
		a, b := first.arrays[i], record.arrays[i]
		isAlike := a.DType() == b.DType() && len(a.Shape()) == len(b.Shape())
		for axis := 0; isAlike && axis < len(a.Shape()); axis++ {
			isAlike = a.Shape()[axis] == b.Shape()[axis] || i < len(p.Keys) && axis == p.axisOf(i, a)
		}
		if !isAlike {
			return errorf(ErrValue, "field %q is %s, but was %s in an earlier record", key, b, a)
		}
	}
	return nil
}

// join lays segments of key i end to end, in a new array of so many steps that is otherwise shaped as in like.
func (p *packer) join(i int, like *measured, segments []segment, steps int) *tensor.Tensor {
	pattern := like.arrays[i]
	axis := p.axisOf(i, pattern)
	outer, inner := around(pattern.Shape(), axis)
	shape := slices.Clone(pattern.Shape())
	shape[axis] = steps
	joined := tensor.Zeros(pattern.DType(), shape...)
	at := 0
	for _, s := range segments {
		array := s.record.arrays[i]
		for row := range outer {
			tensor.Copy(joined, (row*steps+at)*inner, array, (row*s.record.steps+s.start)*inner, s.len*inner)
		}
		at += s.len
	}
	return joined
}

// spread repeats field i of each segment's record over its steps.
func (p *packer) spread(i int, segments []segment) *tensor.Tensor {
	pattern := segments[0].record.arrays[i]
	spread := tensor.Zeros(pattern.DType(), append([]int{p.Length}, pattern.Shape()...)...)
	at, width := 0, pattern.Size()
	for _, s := range segments {
		tensor.Copy(spread, at*width, s.record.arrays[i], 0, width)
		repeat(spread, at*width, width, s.len*width)
		at += s.len
	}
	return spread
}

// fill makes the pack that a layout plans.
func (p *packer) fill(plan any) (any, error) {
	l := plan.(*layout)
	pack := make(map[string]any, len(p.fields)+3)
	for i, key := range p.fields {
		var array *tensor.Tensor
		axis := 0
		if i < len(p.Keys) {
			array = p.join(i, l.segments[0].record, l.segments, p.Length)
			axis = p.axisOf(i, array)
		} else {
			array = p.spread(i, l.segments)
		}
		if value, ok := p.PaddingValues[key]; ok && l.used < p.Length {
			scalar, err := castScalar(value, array.DType())
			if err != nil {
				return nil, fmt.Errorf("field %q: %w", key, err)
			}
			outer, inner := around(array.Shape(), axis)
			for row := range outer {
				fill(array, (row*p.Length+l.used)*inner, (p.Length-l.used)*inner, scalar)
			}
		}
		pack[key] = array
	}
	p.addVector(pack, p.PositionKey, l, func(_ int, s segment) (int, int) { return s.start, 1 })
	p.addVector(pack, p.MaskKey, l, func(int, segment) (int, int) { return 1, 0 })
	p.addVector(pack, p.SegmentKey, l, func(i int, _ segment) (int, int) { return i + 1, 0 })
	return pack, nil
}

// addVector adds, if key is set, a vector that counts from some number by some increment in each segment.
func (p *packer) addVector(pack map[string]any, key string, l *layout, count func(int, segment) (from, by int)) {
	if key == "" {
		return
	}
	vector := make([]int32, p.Length)
	rest := vector
	for i, s := range l.segments {
		from, by := count(i, s)
		for step := range rest[:s.len] {
			rest[step] = int32(from + step*by)
		}
		rest = rest[s.len:]
	}
	pack[key] = tensor.New(vector)
}
