package release

import (
	"context"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Splice is values made of ranges of others, with one value at each step. A writer reuses the stored chunks that lie
// whole in a range, and encodes only the rest.
type Splice struct {
	DType tensor.DType
	parts []splicePart
	len   int64
}

// splicePart is n steps of values from start on, which lie in the splice from at on.
type splicePart struct {
	values       timef.Values
	start, at, n int64
}

// Add appends n steps of v from start on, or n nulls if v is nil. Values of one source must be comparable with ==.
func (s *Splice) Add(v timef.Values, start, n int64) {
	if inner, isSplice := v.(*Splice); isSplice {
		for _, part := range inner.within(start, start+n) {
			s.Add(part.values, part.start, part.n)
		}
		return
	}
	last := len(s.parts) - 1
	if last >= 0 && s.parts[last].values == v && (v == nil || s.parts[last].start+s.parts[last].n == start) {
		s.parts[last].n += n
	} else if n > 0 {
		s.parts = append(s.parts, splicePart{v, start, s.len, n})
	}
	s.len += n
}

// within returns the parts of steps [start, end), cut to fit.
func (s *Splice) within(start, end int64) (parts []splicePart) {
	first := sort.Search(len(s.parts), func(i int) bool { return s.parts[i].at+s.parts[i].n > start })
	for _, part := range s.parts[first:] {
		from, to := max(start, part.at), min(end, part.at+part.n)
		if from >= to {
			break
		}
		parts = append(parts, splicePart{part.values, part.start + from - part.at, from, to - from})
	}
	return parts
}

// Len returns the number of steps.
func (s *Splice) Len() int64 { return s.len }

// Read returns steps [start, end).
func (s *Splice) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, s.len); err != nil {
		return nil, err
	}
	parts := s.within(start, end)
	if len(parts) == 1 && parts[0].values != nil {
		return parts[0].values.Read(ctx, parts[0].start, parts[0].start+parts[0].n)
	}
	joined, valid := tensor.Zeros(s.DType, int(end-start)), make([]bool, end-start)
	for _, part := range parts {
		if part.values == nil {
			continue
		}
		rows, err := part.values.Read(ctx, part.start, part.start+part.n)
		if err != nil {
			return nil, err
		}
		at := int(part.at - start)
		tensor.Copy(joined, at, rows, 0, rows.Len())
		for i := range rows.Len() {
			valid[at+i] = !rows.IsNull(i)
		}
	}
	if !slices.Contains(valid, false) {
		return joined, nil
	}
	return joined.WithValidity(valid), nil
}

// storeSplice reuses what it can of a splice, and encodes the steps between.
func (w *Writer) storeSplice(ctx context.Context, series values.Series, splice *Splice) (all catalog.StoredValues, err error) {
	done := int64(0)
	add := func(stored catalog.StoredValues) {
		all.Chunks = append(all.Chunks, stored.Chunks...)
		if all.NullCount < 0 || stored.NullCount < 0 {
			all.NullCount = -1
		} else {
			all.NullCount += stored.NullCount
		}
	}
	encodeUpTo := func(end int64) error {
		if end == done {
			return nil
		}
		between := &Splice{DType: splice.DType}
		between.Add(splice, done, end-done)
		series.Values = between
		stored, err := w.encode(ctx, series)
		add(stored)
		return err
	}
	for _, part := range splice.parts {
		stored, isStored := part.values.(*storedValues)
		if !isStored || !stored.suits(series.Spec) {
			continue
		}
		whole, first := stored.chunksWithin(part.start, part.start+part.n)
		if whole == nil || w.reuse.mayPoint(whole) {
			continue
		}
		reused, ok, err := w.reuse.values(ctx, whole, series.Spec.Type)
		if err != nil {
			return all, err
		} else if !ok {
			continue
		}
		at := part.at + first - part.start
		if err := encodeUpTo(at); err != nil {
			return all, err
		}
		add(reused)
		done = at + whole.Len()
	}
	err = encodeUpTo(splice.len)
	return all, err
}

// chunksWithin returns the values of the chunks that lie whole in steps [start, end), or nil, and their first step.
func (v *storedValues) chunksWithin(start, end int64) (whole *storedValues, first int64) {
	from := sort.Search(len(v.chunks), func(i int) bool { return v.chunks[i].Start >= start })
	to := sort.Search(len(v.chunks), func(i int) bool { return v.chunks[i].Start+v.chunks[i].Len > end })
	if from >= to {
		return nil, 0
	}
	whole, first = &storedValues{v.r, v.spec, slices.Clone(v.chunks[from:to]), v.nullCount}, v.chunks[from].Start
	for i := range whole.chunks {
		whole.chunks[i].Start -= first
	}
	if to-from < len(v.chunks) && v.nullCount != 0 {
		whole.nullCount = -1
	}
	return whole, first
}
