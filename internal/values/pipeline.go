package values

import (
	"context"
	"sync/atomic"
)

// pipeline encodes on several goroutines and writes in the order of submission, so that files do not depend on timing.
// One goroutine at a time may submit and wait.
type pipeline[W any] struct {
	idle    chan *W       // the memory of each worker that has no job
	last    chan struct{} // closed when the latest job has ended
	failure atomic.Pointer[error]
}

func newPipeline[W any](workers int) *pipeline[W] {
	p := &pipeline[W]{idle: make(chan *W, workers), last: make(chan struct{})}
	for range workers {
		p.idle <- new(W)
	}
	close(p.last)
	return p
}

// submit waits for a worker, and has it run encode, and then write once all earlier jobs have.
func (p *pipeline[W]) submit(encode, write func(*W) error) {
	worker := <-p.idle
	previous, done := p.last, make(chan struct{})
	p.last = done
	go func() {
		p.run(encode, worker)
		<-previous
		p.run(write, worker)
		p.idle <- worker
		close(done)
	}()
}

func (p *pipeline[W]) run(step func(*W) error, worker *W) {
	if step != nil && p.err() == nil {
		if err := step(worker); err != nil {
			p.failure.CompareAndSwap(nil, &err)
		}
	}
}

// err returns the first failure, after which no job does anything.
func (p *pipeline[W]) err() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (p *pipeline[W]) wait() error {
	<-p.last
	return p.err()
}

func (p *pipeline[W]) abort() {
	err := context.Canceled
	p.failure.CompareAndSwap(nil, &err)
	<-p.last
}
