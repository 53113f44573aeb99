package feed

import (
	"fmt"
	"math"

	"github.com/timeloom/timeloom/internal/feed/kernel"
)

// producer fills dst with a track's steps, counted from its own first.
type producer[T kernel.Float] func(w *worker, r *record, t *track, from int64, dst []T) error

// view returns len(buffer) steps of a track from a step of its frame on, with NaN for what is missing or lies outside
// it. The result is either buffer or part of the cache. T is float32 for a narrow track only.
func view[T kernel.Float](w *worker, i int32, t int, from int64, buffer []T) ([]T, error) {
	isCachedScaled := w.hasFixedScalings() && t < w.records[i].channels
	return viewThrough(w, i, t, from, buffer, produce[T], !isCachedScaled)
}

// viewScaled is view for a channel of a plan with fixed scalings, which it applies.
func (w *worker) viewScaled(i int32, t int, from int64, buffer []float32) ([]float32, error) {
	return viewThrough(w, i, t, from, buffer, produceScaled, true)
}

func viewThrough[T kernel.Float](w *worker, i int32, t int, from int64, buffer []T, produce producer[T], usesCache bool) ([]T, error) {
	r := &w.records[i]
	track := &r.tracks[t]
	start, end := max(from, track.first), min(from+int64(len(buffer)), track.end)
	if start >= end {
		fillWith(buffer, T(math.NaN()))
		return buffer, nil
	}
	fillWith(buffer[:start-from], T(math.NaN()))
	fillWith(buffer[end-from:], T(math.NaN()))
	if !usesCache {
		return buffer, produce(w, r, track, start-track.first, buffer[start-from:end-from])
	}
	for at := start; at < end; {
		own := at - track.first
		block, err := cachedBlock(w, i, t, own/blockSteps, produce)
		if err != nil {
			return nil, err
		}
		if block == nil {
			return buffer, produce(w, r, track, own, buffer[at-from:end-from])
		}
		block = block[own%blockSteps:]
		if at == from && len(block) >= len(buffer) {
			return block[:len(buffer)], nil
		}
		at += int64(copy(buffer[at-from:end-from], block))
	}
	return buffer, nil
}

func produceScaled(w *worker, r *record, t *track, from int64, dst []float32) error {
	by := w.fixedScaling(t)
	if !t.narrow {
		raw := sized(&w.wide, int64(len(dst)))
		err := produce(w, r, t, from, raw)
		kernel.Scale(dst, raw, by.loc, by.factor)
		return err
	}
	err := produce(w, r, t, from, dst)
	if by != unscaled {
		kernel.Scale(dst, dst, by.loc, by.factor)
	}
	return err
}

// produce decodes and resamples.
func produce[T kernel.Float](w *worker, r *record, t *track, from int64, dst []T) (err error) {
	if t.filter == nil {
		return decode(w, r, t, from, dst)
	}
	// Pieces keep the input small, however much faster it is than the output.
	const inputSteps = 1 << 16
	out := any(dst).([]float64)
	piece := max(inputSteps/(t.stored/(t.end-t.first)+1), 1)
	for ; len(out) > 0 && err == nil; err = w.ctx.Err() {
		n := min(int64(len(out)), piece)
		start, end := t.filter.Needs(from, from+n, t.stored)
		input := sized(&w.unfiltered, end-start)
		if err := decode(w, r, t, start, input); err != nil {
			return err
		}
		t.filter.Apply(out[:n], from, input, start)
		out, from = out[n:], from+n
	}
	return err
}

func decode[T kernel.Float](w *worker, r *record, t *track, from int64, dst []T) (err error) {
	spec, chunks := w.storage(r, t.signal)
	if len(spec.Shape) > 0 {
		width := int64(componentsOf(spec))
		for done := int64(0); done < int64(len(dst)) && err == nil; {
			n := min(int64(len(dst))-done, blockSteps/width+1)
			steps := sized(&w.interleaved, n*width)
			err = w.decoder.Float64(w.ctx, spec, chunks, from+done, steps)
			for step := range n {
				dst[done+step] = T(steps[step*width+int64(t.component)])
			}
			done += n
		}
	} else if narrow, ok := any(dst).([]float32); ok {
		err = w.decoder.Float32(w.ctx, spec, chunks, from, narrow)
	} else {
		err = w.decoder.Float64(w.ctx, spec, chunks, from, any(dst).([]float64))
	}
	return w.blame(r, err)
}

func (w *worker) blame(r *record, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", w.data.describe(int(r.position)), err)
	}
	return nil
}

// eachBlock hands steps [from, to) of a track to use, blockSteps at a time.
func (w *worker) eachBlock(i int32, t int, from, to int64, use func(from int64, block []float64)) error {
	for ; from < to; from += blockSteps {
		block, err := w.viewWide(i, t, from, min(to-from, blockSteps))
		if err != nil {
			return err
		}
		if use(from, block); w.ctx.Err() != nil {
			return w.ctx.Err()
		}
	}
	return nil
}

// viewWide is view in float64 for any track.
func (w *worker) viewWide(i int32, t int, from, n int64) ([]float64, error) {
	wide := sized(&w.wide, n)
	if !w.records[i].tracks[t].narrow {
		return view(w, i, t, from, wide)
	}
	narrow, err := view(w, i, t, from, sized(&w.narrow, n))
	for step, value := range narrow {
		wide[step] = float64(value)
	}
	return wide, err
}

func fillWith[T any](dst []T, value T) {
	if len(dst) > 0 {
		dst[0] = value
		for done := 1; done < len(dst); done *= 2 {
			copy(dst[done:], dst[:done])
		}
	}
}
