package feed

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// moments describe the observed values of a channel.
type moments struct {
	count, mean float64
	spread      float64 // the sum of squared distances from the mean
}

// merge pools two sets of values. Every sum here takes a quotient, so no compiler can fuse it with a product.
func (m *moments) merge(other moments) {
	if m.count == 0 || other.count == 0 {
		*m = moments{m.count + other.count, m.mean + other.mean, m.spread + other.spread}
		return
	}
	count, distance := m.count+other.count, other.mean-m.mean
	m.spread += other.spread + distance*distance*m.count*other.count/count
	m.mean += distance * other.count / count
	m.count = count
}

// momentsOf sums distances from the first observed value of each block. That keeps the precision of values far from
// zero, and gives a constant channel a spread of exactly zero.
func momentsOf[T kernel.Float](values []T) (all moments) {
	for block := range slices.Chunk(values, blockSteps) {
		first := slices.IndexFunc(block, func(value T) bool { return value == value })
		if first < 0 {
			continue
		}
		shift, count := float64(block[first]), float64(len(block))
		sum, squares := kernel.Sums(block, shift)
		if math.IsNaN(sum) {
			sum, squares, count = 0, 0, 0
			for _, value := range block {
				if distance := float64(value) - shift; value == value {
					sum, squares, count = sum+distance, squares+float64(distance*distance), count+1
				}
			}
		}
		all.merge(moments{count, shift + sum/count, max(squares-sum*sum/count, 0)})
	}
	return all
}

// scaling normalises a channel: raw = value × scale + loc.
type scaling struct{ loc, scale, factor float64 }

var unscaled = scaling{scale: 1, factor: 1}

// hasFixedScalings reports whether all examples scale a channel alike.
func (p *plan) hasFixedScalings() bool {
	return p.recipe.Normalize == recipe.Unnormalized || p.recipe.Normalize == recipe.OverTrain
}

func (p *plan) fixedScaling(t *track) scaling {
	if p.trainScalings == nil {
		return unscaled
	}
	return p.trainScalings[t.channel]
}

// scalingOf refuses moments that an infinite value has spoilt.
func (p *plan) scalingOf(m moments, position int32, channel int32) (scaling, error) {
	if m.count == 0 {
		return unscaled, nil
	}
	scale := cmp.Or(math.Sqrt(m.spread/m.count), 1)
	if !(math.Abs(m.mean) <= math.MaxFloat32 && scale <= math.MaxFloat32) {
		return unscaled, p.recipe.Errorf("normalize", "%q of %s holds values that are infinite or beyond float32, so it has no mean; "+
			"leave the channel or the record out", p.channels[channel], p.data.describe(int(position)))
	}
	return scaling{m.mean, scale, 1 / scale}, nil
}

func (w *worker) momentsIn(i int32, t int, from, to int64) (all moments, err error) {
	if w.records[i].tracks[t].narrow {
		return momentsIn(w, i, t, from, to, &w.narrow)
	}
	return momentsIn(w, i, t, from, to, &w.wide)
}

func momentsIn[T kernel.Float](w *worker, i int32, t int, from, to int64, buffer *[]T) (all moments, err error) {
	for ; from < to && err == nil; from, err = from+blockSteps, w.ctx.Err() {
		block, err := view(w, i, t, from, sized(buffer, min(to-from, blockSteps)))
		if err != nil {
			return all, err
		}
		all.merge(momentsOf(block))
	}
	return all, err
}

// recordScaling holds the scalings of a record's tracks from their first use on.
type recordScaling struct {
	measuring sync.Mutex
	tracks    atomic.Pointer[[]scaling]
}

func (w *worker) scalingsOfRecord(i int32) ([]scaling, error) {
	held, r := &w.recordScalings[i], &w.records[i]
	if tracks := held.tracks.Load(); tracks != nil {
		return *tracks, nil
	}
	held.measuring.Lock()
	defer held.measuring.Unlock()
	if tracks := held.tracks.Load(); tracks != nil {
		return *tracks, nil
	}
	sums := make([]moments, r.channels)
	if err := w.measure(i, 0, r.frames[0].steps, func(t int, m moments) { sums[t].merge(m) }); err != nil {
		return nil, err
	}
	tracks := make([]scaling, r.channels)
	for t := range tracks {
		var err error
		if tracks[t], err = w.scalingOf(sums[t], r.position, r.tracks[t].channel); err != nil {
			return nil, err
		}
	}
	held.tracks.Store(&tracks)
	return tracks, nil
}

// measure gives the moments of each channel of a record, over steps [from, to) of its first frame.
func (w *worker) measure(i int32, from, to int64, use func(t int, m moments)) error {
	r := &w.records[i]
	for t, track := range r.tracks[:r.channels] {
		f := &r.frames[track.group]
		m, err := w.momentsIn(i, t, r.carry(from, f), r.carry(to, f))
		if err == nil {
			_, err = w.scalingOf(m, r.position, track.channel)
		}
		if err != nil {
			return err
		}
		use(t, m)
	}
	return nil
}

// measureTrain pools each step of the train split once, however many tasks or windows cover it.
func (p *plan) measureTrain(ctx context.Context) error {
	train, err := p.findSplit("normalize", "train")
	if err != nil {
		return err
	}
	type sums map[int32]*moments // by channel
	add := func(to sums, channel int32, m moments) {
		if to[channel] == nil {
			to[channel] = &moments{}
		}
		to[channel].merge(m)
	}
	all := sums{}
	err = eachChunk(ctx, p, "measuring the train split", func(w *worker, from, to int) (sums, error) {
		part := sums{}
		var pieces []piece
		for i := from; i < to; i++ {
			var err error
			if pieces, err = p.piecesOf(pieces[:0], i); err != nil {
				return nil, err
			}
			for _, in := range unionOf(pieces, train) {
				err := w.measure(int32(i), in.from, in.to, func(t int, m moments) { add(part, p.records[i].tracks[t].channel, m) })
				if err != nil {
					return nil, err
				}
			}
		}
		return part, nil
	}, func(part sums) {
		for channel, m := range part {
			add(all, channel, *m)
		}
	})
	if err == nil && len(all) == 0 {
		err = p.recipe.Errorf("normalize", "the train split is empty, so it has no mean; change splits, or normalise by record or window")
	}
	p.trainScalings = slices.Repeat([]scaling{unscaled}, len(p.channels))
	for channel := int32(0); err == nil && int(channel) < len(p.channels); channel++ {
		if m := all[channel]; m != nil {
			p.trainScalings[channel], err = p.scalingOf(*m, p.records[0].position, channel)
		}
	}
	return err
}

// unionOf returns the steps that the pieces of a split cover, as ranges that do not touch. It overwrites pieces.
func unionOf(pieces []piece, split int32) []piece {
	pieces = slices.DeleteFunc(pieces, func(in piece) bool { return in.split != split || in.from == in.to })
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.from, b.from) })
	union := pieces[:0]
	for _, in := range pieces {
		if last := len(union) - 1; last >= 0 && in.from <= union[last].to {
			union[last].to = max(union[last].to, in.to)
		} else {
			union = append(union, in)
		}
	}
	return union
}
