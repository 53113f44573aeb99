package batch

import (
	"context"
	"math"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

const (
	// lookAhead is how many examples early their steps are asked for.
	lookAhead = 2
	// gatheredAtOnce is how many copies wait before they are made.
	gatheredAtOnce = 256
)

// maker is what Make reuses from one batch to the next.
type maker struct {
	Worker
	readers []*signal.Reader // by part
	inputs  []Example        // each example, followed by its further records
	places  []Place
	extents []extent
}

// Make reads so many examples, each of which find describes, into arrays of their own. It allocates for the batch, and
// not for each example.
func (s *Schema) Make(ctx context.Context, examples int, find func(i int, into *Example) error, allocate Allocator) (map[string]any, error) {
	m, _ := s.scratch.Get().(*maker)
	if m == nil {
		m = &maker{Worker: Worker{Scratch: &Scratch{}}, readers: make([]*signal.Reader, len(s.parts))}
	}
	defer s.release(m)
	if err := s.list(m, examples, find); err != nil {
		return nil, err
	}
	s.place(m, examples)
	arrays, err := s.allocate(examples, m.extents, allocate)
	if err == nil {
		err = s.fill(ctx, m, Row{arrays: &arrays}, OfRecord, OfExample)
	}
	if kernel.Fence(); err != nil {
		return nil, err
	}
	batch := s.deliver(arrays, allocate)
	if s.columns[Late] != nil {
		err = s.fill(ctx, m, Row{arrays: &arrays, Batch: batch}, Late)
	}
	return batch, err
}

func (s *Schema) release(m *maker) {
	for part, r := range m.readers {
		if r != nil {
			r.Release()
			m.readers[part] = nil
		}
	}
	s.scratch.Put(m)
}

// list finds each record of each example.
func (s *Schema) list(m *maker, examples int, find func(int, *Example) error) error {
	m.inputs = m.inputs[:0]
	for i := range examples {
		m.inputs = append(m.inputs, Example{})
		if err := find(i, &m.inputs[len(m.inputs)-1]); err != nil {
			return err
		}
		found := &m.inputs[len(m.inputs)-1]
		kernel.Prefetch(s.parts[found.Part].Signals.Records[found.Record:][:1])
		if s.Inputs == 1 {
			continue
		}
		e := *found
		others, err := s.parts[e.Part].Windows.Others(&e.Example)
		if err != nil {
			return err
		}
		for n, other := range others {
			e.Example, e.Input = other, n+1
			m.inputs = append(m.inputs, e)
		}
	}
	return nil
}

// place settles the widths of the batch, and where each example lies in them.
func (s *Schema) place(m *maker, examples int) {
	groups := len(s.Signals.Groups)
	places := signal.Sized(&m.places, int64(len(m.inputs)*groups))
	for g := range signal.Sized(&m.extents, int64(groups)) {
		var x extent
		shortest, nearest := int64(math.MaxInt64), int64(math.MaxInt64)
		for i := range m.inputs {
			e, at := &m.inputs[i], &places[i*groups+g]
			e.Places = places[i*groups:][:groups]
			x.context = max(x.context, s.parts[e.Part].Padding.Place(at, &e.Example, g))
			x.future, shortest, nearest = max(x.future, at.Horizon), min(shortest, at.Kept), min(nearest, at.Horizon)
		}
		for i := range m.inputs {
			at := &m.inputs[i].Places[g]
			if at.Column = at.Lead; s.isLeft {
				at.Column = x.context - at.Kept
			}
		}
		lacksInputs := len(m.inputs) < examples*s.Inputs
		x.isPadded, x.isFuturePadded = shortest < x.context || lacksInputs, nearest < x.future || lacksInputs
		m.extents[g] = x
	}
}

func (s *Schema) fill(ctx context.Context, m *maker, row Row, stages ...Stage) error {
	defer m.Gather.Flush() // also after a panic, so that no copy is left for the next batch
	example := -1
	for i := range m.inputs {
		e := &m.inputs[i]
		p := &s.parts[e.Part]
		if m.readers[e.Part] == nil {
			m.readers[e.Part] = p.Signals.Reader(ctx)
		}
		if m.Reader = m.readers[e.Part]; i+lookAhead < len(m.inputs) {
			next := &m.inputs[i+lookAhead]
			at := &next.Places[0]
			s.parts[next.Part].Signals.Prefetch(next.Record, next.Track, source.Range{From: at.From, To: at.To + at.Horizon}, !m.ReadsAtOnce)
		}
		m.ReadsAtOnce = false
		if m.Turn(e); e.Input == 0 {
			example++
		}
		for _, stage := range stages {
			if row.Index = example; stage == OfRecord {
				row.Index = example*s.Inputs + e.Input
			} else if e.Input > 0 {
				continue
			}
			for c := range p.bound[stage] {
				column := &p.bound[stage][c]
				row.slots = &column.slots
				if err := column.Fill(&m.Worker, e, row); err != nil {
					return err
				}
			}
		}
		if m.Gather.Len() >= gatheredAtOnce {
			m.Gather.Flush()
		}
		if i%16 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
