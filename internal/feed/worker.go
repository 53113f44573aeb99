package feed

import (
	"context"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/values"
)

// worker is one goroutine's means of reading a plan's records. Its buffers last from one example to the next.
type worker struct {
	*plan
	ctx     context.Context
	decoder *values.Decoder

	narrow      []float32 // a channel as it is stored
	wide        []float64
	unfiltered  []float64 // what resampling starts from
	interleaved []float64 // the steps of a tensor
	row         []float32 // a finished channel that cannot be made in place
	rowMask     []bool
	runs        []labelRun
	votes       []vote
}

// acquire returns a worker, which the caller must release.
func (p *plan) acquire(ctx context.Context) *worker {
	w, _ := p.workers.Get().(*worker)
	if w == nil {
		w = &worker{plan: p}
	}
	w.ctx, w.decoder = ctx, p.data.values().Decoder()
	return w
}

func (w *worker) release() {
	w.decoder.Release()
	w.ctx, w.decoder = nil, nil
	w.workers.Put(w)
}

// sized gives a buffer a length, and leaves its contents to chance.
func sized[T any](buffer *[]T, n int64) []T {
	*buffer = slices.Grow((*buffer)[:0], int(n))[:n]
	return *buffer
}

// eachChunk runs work on ranges of the plan's records in parallel, and merges the results in order. The ranges
// depend on the number of records alone, so that neither do sums depend on the number of threads.
func eachChunk[T any](ctx context.Context, p *plan, name string, work func(w *worker, from, to int) (T, error), merge func(T)) error {
	const chunks = 256
	size := (len(p.records) + chunks - 1) / chunks
	task := progress.Start(ctx, name, int64(len(p.records)), progress.Items)
	defer task.Done()
	results := make([]T, (len(p.records)+size-1)/size)
	faults := make([]error, len(results))
	// A fault stops later chunks only, so that it is always the first that is reported.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(p.threads)
	for i := 0; i < len(results) && failed.Err() == nil; i++ {
		group.Go(func() error {
			w := p.acquire(ctx)
			defer w.release()
			from, to := i*size, min((i+1)*size, len(p.records))
			results[i], faults[i] = work(w, from, to)
			task.Add(int64(to - from))
			return faults[i]
		})
	}
	if group.Wait() != nil {
		return faults[slices.IndexFunc(faults, func(err error) bool { return err != nil })]
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, result := range results {
		merge(result)
	}
	return nil
}

// view returns len(buffer) steps of a track from a step of its frame on, with NaN for what is missing or lies outside
// it. The result is either buffer or part of the cache. T is float32 for a narrow track only.
func view[T kernel.Float](w *worker, i int32, t int, from int64, buffer []T) ([]T, error) {
	r := &w.records[i]
	track := &r.tracks[t]
	start, end := max(from, track.first), min(from+int64(len(buffer)), track.end)
	if start >= end {
		fillWith(buffer, T(math.NaN()))
		return buffer, nil
	}
	fillWith(buffer[:start-from], T(math.NaN()))
	fillWith(buffer[end-from:], T(math.NaN()))
	for at := start; at < end; {
		own := at - track.first
		block, err := cachedBlock[T](w, i, t, own/blockSteps)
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

// produce decodes a track's steps, counted from its own first, and resamples them.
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
	spec, chunks := w.data.storage(int(r.position), int(t.signal))
	if len(spec.Shape) > 0 {
		width := int64(componentsOf(spec))
		for done := int64(0); done < int64(len(dst)) && err == nil; {
			n := min(int64(len(dst))-done, blockSteps/width+1)
			steps := sized(&w.interleaved, n*width)
			_, err = w.decoder.Float64(w.ctx, spec, chunks, from+done, steps, nil)
			for step := range n {
				dst[done+step] = T(steps[step*width+int64(t.component)])
			}
			done += n
		}
	} else if narrow, ok := any(dst).([]float32); ok {
		_, err = w.decoder.Float32(w.ctx, spec, chunks, from, narrow, nil)
	} else {
		_, err = w.decoder.Float64(w.ctx, spec, chunks, from, any(dst).([]float64), nil)
	}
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
