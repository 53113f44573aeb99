package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
)

// Loader is one pass over a stream of batches. It starts its goroutines at the first call of Next, and ends them
// at the end of the stream, at an error, and on Close. Its methods may be called from any goroutine.
type Loader struct {
	pipeline *pipeline

	reading sync.Mutex // held through Next
	ready   []delivery // guarded by reading; belongs to readyOf
	readyOf *run

	mu       sync.Mutex
	at       place
	last     delivery // without its value
	run      *run
	identity *State
}

// run is the background work from one place onwards.
type run struct {
	crew  *crew
	ahead *prefetcher[delivery]
}

// New checks the options and returns a loader at the start of its stream. Nil options mean the defaults.
func New(source Source, opts *Options) (*Loader, error) {
	if source == nil {
		return nil, errorf(ErrType, "the source is nil")
	}
	if opts == nil {
		opts = &Options{}
	}
	settled, err := opts.settled(source)
	if err != nil {
		return nil, err
	}
	p := newPipeline(source, settled)
	if p.oneToOne && p.WorldSize > 1 && p.DropRemainder && p.positions > 0 && p.positions < int64(p.WorldSize) {
		return nil, errAllDropped(p.positions, p.WorldSize)
	}
	return &Loader{pipeline: p, at: p.beginning()}, nil
}

// Next returns the next batch, which belongs to the caller, or io.EOF after the last. After any other error the
// loader stays where it was, so its state is good and the next call tries the same batch again.
func (l *Loader) Next(ctx context.Context) (any, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	current := l.start(ctx)
	if l.readyOf != current {
		l.ready, l.readyOf = nil, current
	}
	if len(l.ready) == 0 {
		var err error
		if l.ready, err = current.ahead.next(ctx); err != nil {
			if ctx.Err() == nil {
				l.end(current)
			}
			return nil, err
		}
	}
	next := l.ready[0]
	l.ready[0], l.ready = delivery{}, l.ready[1:]
	if next.err != nil {
		l.ready = nil
		l.end(current)
		return nil, next.err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run != current {
		return nil, context.Canceled // by Close or Restore
	}
	l.at, l.last = next.after, delivery{seed: next.seed, rows: next.rows, after: next.after}
	return next.value, nil
}

// All yields the batches that remain. An error is the last item. Leaving the loop stops the background work, and
// a later loop goes on from the same place.
func (l *Loader) All(ctx context.Context) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		defer l.Close()
		for {
			batch, err := l.Next(ctx)
			if errors.Is(err, io.EOF) || !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// Start begins to prefetch without waiting for a batch. Sources and operations see ctx's values, but the work
// outlives it.
func (l *Loader) Start(ctx context.Context) { l.start(ctx) }

func (l *Loader) start(ctx context.Context) *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run == nil {
		crew := newCrew(context.WithoutCancel(ctx), l.pipeline.Threads)
		l.run = &run{crew, l.pipeline.inEpoch(l.at.epoch).deliveries(crew, l.at)}
	}
	return l.run
}

func (l *Loader) end(r *run) {
	l.mu.Lock()
	if l.run == r {
		l.run = nil
	}
	l.mu.Unlock()
	r.crew.stop()
}

// Close stops the background work and waits for it. The loader keeps its place and stays usable. A Next that is
// waiting returns context.Canceled. The error is always nil.
func (l *Loader) Close() error {
	l.moveTo(nil)
	return nil
}

// moveTo ends the current run, and sets the place unless to is nil.
func (l *Loader) moveTo(to *place) {
	l.mu.Lock()
	old := l.run
	if l.run = nil; to != nil {
		l.at = *to
	}
	l.mu.Unlock()
	if old != nil {
		old.crew.stop()
	}
	if l.reading.TryLock() {
		l.ready, l.readyOf = nil, nil
		l.reading.Unlock()
	}
}

// Len returns the number of batches in the whole stream, which is the same on every rank. It is known for finite,
// one-to-one pipelines only.
func (l *Loader) Len() (batches int64, known bool) {
	p := l.pipeline
	switch {
	case !p.oneToOne || p.isEndless():
		return 0, false
	case p.DropRemainder:
		return p.positions / p.stepRows(), true
	}
	return ceilDiv(p.positions, p.stepRows()), true
}

// Source returns what the loader reads.
func (l *Loader) Source() Source { return l.pipeline.source }

// Options returns the loader's options, with their defaults filled in.
func (l *Loader) Options() Options {
	opts := l.pipeline.Options
	opts.Operations, opts.AfterBatch = slices.Clone(opts.Operations), slices.Clone(opts.AfterBatch)
	return opts
}

// BatchSeed returns the [Element.Seed] that [Options.AfterBatch] got with the batch that Next returned last.
func (l *Loader) BatchSeed() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last.seed
}

// RowKeys returns the index and the seed that [ChunkMap] would get with each row of the batch that Next returned
// last, so that a caller can apply a function itself. It returns nothing unless the pipeline is one to one.
func (l *Loader) RowKeys() (indices []int64, seeds []uint64) {
	l.mu.Lock()
	last := l.last
	l.mu.Unlock()
	p := l.pipeline.inEpoch(last.after.epoch)
	for row := last.after.rows - last.rows; p.oneToOne && row < last.after.rows; row++ {
		if p.isOwn(row) {
			indices, seeds = append(indices, row), append(seeds, p.seedAt(p.positionOf(row)))
		}
	}
	return indices, seeds
}

// Warning says how to keep ranks from repeating each other's work. It is empty if they do not.
func (l *Loader) Warning() string {
	p := l.pipeline
	if p.oneToOne || p.laneGroups() == p.WorldSize {
		return ""
	}
	return fmt.Sprintf("each record is read by %d of the %d ranks, because the pipeline filters, expands or packs; "+
		"to share the work, use endless epochs and a multiple of %d lanes", p.WorldSize/p.laneGroups(), p.WorldSize, p.WorldSize)
}
