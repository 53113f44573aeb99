package bridge

import (
	"context"
	"errors"
	"sync"

	"github.com/timeloom/timeloom/loader"
)

// pythonError carries the exception of a Python function to its place in the stream.
type pythonError struct{ exception any }

func (e *pythonError) Error() string { return "a Python function raised an exception" }

var errWorkerLost = errors.New("a worker process ended in the middle of its work")

// dropped stands for a record that a Python filter refused.
type dropped struct{}

// task asks Python to run one of its stages over a chunk.
type task struct {
	stage    int
	elements []loader.Element
	answer   chan answer // holds one
}

type encodedTask struct {
	Stage int `json:"stage"`
	chunk
}

// outcome is Python's reply to a task: the results of the elements that were kept, up to any that raised.
type outcome struct {
	Rows    rows  `json:"rows"`
	Dropped []int `json:"dropped"`
	Raised  any   `json:"raised"`
}

type answer struct {
	outcome outcome
	in      attachments
	err     error
}

// remote is where the stages of one stream wait for Python, which takes their tasks in the caller or in workers.
type remote struct {
	ctx     context.Context
	tasks   chan *task
	workers int
	recycle func(batch map[string]any) // nil unless batches go from the examples straight to the reader
}

// run shares a chunk among the workers, so that slow functions keep them all busy on a small source too.
func (r *remote) run(ctx context.Context, stage int, elements []loader.Element) {
	var parts sync.WaitGroup
	for share := (len(elements)-1)/max(r.workers, 1) + 1; len(elements) > share; elements = elements[share:] {
		part := elements[:share]
		parts.Go(func() { r.runPart(ctx, stage, part) })
	}
	r.runPart(ctx, stage, elements)
	parts.Wait()
}

func (r *remote) runPart(ctx context.Context, stage int, elements []loader.Element) {
	t := &task{stage: stage, elements: elements, answer: make(chan answer, 1)}
	var a answer
	select {
	case r.tasks <- t:
		if a = <-t.answer; a.err == nil {
			a.err = a.outcome.store(elements, a.in)
		}
	case <-ctx.Done():
		a.err = ctx.Err()
	}
	if a.err != nil {
		elements[0].Err = a.err
	}
}

func (o outcome) store(elements []loader.Element, in attachments) error {
	values, err := o.Rows.decode(in, len(elements))
	if err != nil {
		return err
	}
	for i := range elements {
		switch {
		case len(o.Dropped) > 0 && o.Dropped[0] == i:
			elements[i].Value, o.Dropped = dropped{}, o.Dropped[1:]
		case len(values) > 0:
			elements[i].Value, values = values[0], values[1:]
		default:
			exception, err := decodeValue(o.Raised, in)
			elements[i].Err = &pythonError{exception}
			return err
		}
	}
	return nil
}

// coalescedRows is how many rows make it pointless to add another waiting task to a message.
const coalescedRows = 256

// gather returns first and any tasks that are waiting behind it.
func (r *remote) gather(first *task) []*task {
	tasks := []*task{first}
	for count := first.rows(); count < coalescedRows; count += tasks[len(tasks)-1].rows() {
		select {
		case t := <-r.tasks:
			tasks = append(tasks, t)
		default:
			return tasks
		}
	}
	return tasks
}

func (t *task) rows() int {
	rows, _ := t.elements[0].Value.(group)
	return len(t.elements) * max(len(rows), 1)
}

// turn is what Go says to a stream's reader or worker.
type turn struct {
	Deliveries []delivery    `json:"deliveries,omitempty"`
	Alike      []alike       `json:"alike,omitempty"`
	Loans      loans         `json:"loans,omitempty"`
	Tasks      []encodedTask `json:"tasks,omitempty"`
}

// take sends Python a turn, and answers each task whatever happens.
func (c *call) take(next turn, tasks []*task) (err error) {
	var outcomes []outcome
	defer func() {
		for i, t := range tasks {
			if i < len(outcomes) {
				t.answer <- answer{outcome: outcomes[i], in: c.in}
			} else if c.broken != nil || err == nil {
				t.answer <- answer{err: errWorkerLost}
			} else {
				t.answer <- answer{err: err}
			}
		}
	}()
	next.Tasks = make([]encodedTask, len(tasks))
	for i, t := range tasks {
		next.Tasks[i].Stage = t.stage
		if next.Tasks[i].chunk, err = encodeChunk(t.elements, &c.out); err != nil {
			return err
		}
	}
	return c.exchange(next, &outcomes)
}

func init() { register("work", work) }

// work feeds one worker process until its stream ends.
func work(c *call, arguments struct {
	Remote handle `json:"remote"`
},
) (any, error) {
	r, err := find[*remote](c, arguments.Remote)
	if err != nil {
		return nil, nil // the stream ended before this worker was ready
	}
	for {
		select {
		case t := <-r.tasks:
			if err := c.take(turn{}, []*task{t}); err != nil {
				return nil, err
			}
		case <-r.ctx.Done():
			return nil, nil
		case <-c.ctx.Done():
			return nil, c.ctx.Err()
		}
	}
}
