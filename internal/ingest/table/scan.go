package table

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// errEnough ends a scan early, and is not reported.
var errEnough = errors.New("enough rows")

// scan passes every block to work, on several goroutines, and then each block with its result to deliver, in
// file order. A block is reused once it is delivered. Scan returns the lines that were not rows.
func scan[T any](ctx context.Context, t *sheet, work func(*Block) T, deliver func(*Block, T) error) (skips, error) {
	if t.isWhole {
		return t.skipped, ignoreEnough(deliver(t.sample, work(t.sample)))
	}
	type job struct {
		block   *Block
		result  T
		skipped skips
		err     error
		done    chan struct{}
	}
	threads := t.opts.Threads
	if threads < 1 {
		threads = runtime.GOMAXPROCS(0)
	}
	jobs, slots := make(chan *job, 2*threads), make(chan struct{}, threads)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	running.Go(func() {
		defer close(jobs)
		for block, err := range t.source.Blocks(ctx) {
			j := &job{block: block, err: err, done: make(chan struct{})}
			select {
			case jobs <- j:
			case <-ctx.Done():
				return
			}
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots; close(j.done) }()
				if j.err == nil && t.source.Split != nil {
					j.err = t.source.Split(block)
				}
				if j.err == nil {
					j.skipped, j.err = t.sift(ctx, block)
				}
				if j.err == nil {
					j.result = work(block)
				}
			})
		}
	})
	var skipped skips
	for j := range jobs {
		if <-j.done; j.err == nil {
			j.err = deliver(j.block, j.result)
		}
		if j.err != nil {
			return skipped, ignoreEnough(j.err)
		}
		skipped.add(j.skipped)
		j.block.Release()
	}
	return skipped, ctx.Err()
}

func ignoreEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// visit passes every block to a function, in file order.
func (t *sheet) visit(ctx context.Context, deliver func(*Block) error) (skips, error) {
	return scan(ctx, t, func(*Block) struct{} { return struct{}{} }, func(b *Block, _ struct{}) error { return deliver(b) })
}
