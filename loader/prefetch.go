package loader

import (
	"context"
	"sync"
	"time"
)

// crew is the goroutines of one run of a loader.
type crew struct {
	ctx    context.Context
	cancel context.CancelFunc
	jobs   chan func()
	wg     sync.WaitGroup
}

func newCrew(ctx context.Context, threads int) *crew {
	c := &crew{jobs: make(chan func(), threads)}
	c.ctx, c.cancel = context.WithCancel(ctx)
	for range threads {
		c.wg.Go(func() {
			for {
				select {
				case job := <-c.jobs:
					job()
				case <-c.ctx.Done():
					return
				}
			}
		})
	}
	return c
}

// stop waits for the calls that are under way, so that none touches the source afterwards.
func (c *crew) stop() {
	c.cancel()
	c.wg.Wait()
}

// A piece of work grows until handing it between goroutines costs little beside doing it.
const (
	largestPiece  = 4096 // in records
	shortestPiece = time.Millisecond
	longestPiece  = 10 * time.Millisecond
	// Beyond this it would leave the processor's cache before it is used.
	pieceBytes = 1 << 20
)

// limits bound one prefetcher. Its unit is whatever its work is counted in: records or steps.
type limits struct {
	pieces      int
	bytes       int64
	least, most int // units in a piece, memory permitting
}

// work is a piece that may run on any goroutine. It returns its outputs and their size.
type work[T any] func() (outputs []T, bytes int64)

type piece[T any] struct {
	done     chan struct{}
	outputs  []T
	err      error
	reserved int64
}

// prefetcher does pieces of work in parallel and ahead of time, and gives their results in order. How the work is
// cut depends on timing, and never shows in the results.
type prefetcher[T any] struct {
	crew   *crew
	limits limits
	queue  chan *piece[T]
	wake   chan struct{}
	head   *piece[T] // taken from the queue, but not finished when its reader gave up

	mu        sync.Mutex
	pieces    int
	bytes     int64 // measured for finished pieces, estimated for the others
	units     int   // in the next piece
	unitBytes int64 // in the last finished piece; negative before the first
}

// prefetch starts a goroutine that calls plan for one piece after another, until it fails or returns io.EOF.
func prefetch[T any](c *crew, limits limits, plan func(units int) (work[T], error)) *prefetcher[T] {
	p := &prefetcher[T]{
		crew: c, limits: limits, queue: make(chan *piece[T], limits.pieces), wake: make(chan struct{}, 1),
		units: 1, unitBytes: -1,
	}
	c.wg.Go(func() {
		for {
			next, units := p.admit()
			if next == nil {
				return
			}
			run, err := plan(units)
			next.err = err
			p.queue <- next
			if err != nil {
				close(next.done)
				return
			}
			select {
			case c.jobs <- func() { p.do(next, run, units) }:
			case <-c.ctx.Done():
				return
			}
		}
	})
	return p
}

// admit waits until there is room for another piece. It returns nil once the crew has stopped.
func (p *prefetcher[T]) admit() (*piece[T], int) {
	for p.crew.ctx.Err() == nil {
		p.mu.Lock()
		units := p.units
		estimate := max(p.unitBytes, 0) * int64(units)
		// Sizes are unknown at first. Two pieces are then no more than the one ahead and the one that a reader holds later.
		fits := p.unitBytes >= 0 && p.bytes+estimate <= p.limits.bytes || p.unitBytes < 0 && p.pieces == 1
		hasRoom := p.pieces == 0 || p.pieces < p.limits.pieces && fits
		if hasRoom {
			p.pieces++
			p.bytes += estimate
		}
		p.mu.Unlock()
		if hasRoom {
			return &piece[T]{done: make(chan struct{}), reserved: estimate}, units
		}
		select {
		case <-p.wake:
		case <-p.crew.ctx.Done():
		}
	}
	return nil, 0
}

func (p *prefetcher[T]) do(piece *piece[T], run work[T], units int) {
	began := time.Now()
	outputs, bytes := run()
	took := time.Since(began)

	p.mu.Lock()
	p.bytes += bytes - piece.reserved
	p.unitBytes = bytes / int64(units)
	if took < shortestPiece {
		units *= 2
	} else if took > longestPiece {
		units /= 2
	}
	wanted := min(int64(units), pieceBytes/max(p.unitBytes, 1))
	affordable := p.limits.bytes / int64(p.limits.pieces+1) / max(p.unitBytes, 1)
	p.units = int(max(1, min(max(wanted, int64(p.limits.least)), int64(p.limits.most), affordable)))
	p.mu.Unlock()

	piece.outputs, piece.reserved = outputs, bytes
	close(piece.done)
	p.signal()
}

func (p *prefetcher[T]) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// next returns the outputs of the next piece. If ctx ends first, nothing is lost. Only one goroutine may call it.
func (p *prefetcher[T]) next(ctx context.Context) ([]T, error) {
	if p.head == nil {
		select {
		case p.head = <-p.queue:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.crew.ctx.Done():
			return nil, p.crew.ctx.Err()
		}
	}
	select {
	case <-p.head.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.crew.ctx.Done():
		return nil, p.crew.ctx.Err()
	}
	head := p.head
	if head.err != nil {
		return nil, head.err
	}
	p.head = nil
	p.mu.Lock()
	p.pieces--
	p.bytes -= head.reserved
	p.mu.Unlock()
	p.signal()
	return head.outputs, nil
}
