package feed

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// worker is one goroutine's means of reading a plan's records. Its buffers last from one example to the next.
type worker struct {
	*plan
	ctx     context.Context
	decoder *values.Decoder

	chunk       [1]values.Chunk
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

// storage returns what a decoder needs to read one of a record's signals. It is valid until the next call.
func (w *worker) storage(r *record, signal int32) (*timef.Spec, []values.Chunk) {
	s := w.data.index.Signals(int(r.position))[signal]
	return w.data.index.Spec(s), w.data.index.Chunks(s, &w.chunk)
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
