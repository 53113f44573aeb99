package loader

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
)

// Operation is a step of a pipeline. It holds no state, so it can be reused. An operation made with bad arguments
// says so from [Operation.Err], and makes [New] fail.
type Operation struct {
	name   string // with the arguments that change the output
	err    error
	stages []stage
	plain  func(record any) (any, error) // set if it is a function of the record alone
}

// stage is one of two things. A stateless stage changes each item by itself, so chunks run in parallel. A
// sequential stage sees the whole stream in order, and does as little as it can.
type stage struct {
	stateless func(ctx context.Context, items []item, salt int64)
	drops     bool // the stateless stage may drop items
	isRandom  bool // it takes a salt, which is its rank among such stages
	isChunked bool // each call has a high fixed cost

	sequential func(in stream, at start) stream
	hasOffset  bool // it adds an offset to the cursor
	groups     bool // its last output depends on where the input ends
	looksAhead bool // its offset counts into outputs that depend on later input
}

// start tells a sequential stage where it begins.
type start struct {
	from  cursor // of its input
	skip  int64  // its own offset
	guard starvationGuard
}

// Element is a record with its hidden metadata, as [ChunkMap] sees it.
type Element struct {
	Value any
	// Index is what [IndexMap] would be given.
	Index int64
	// Seed is a key for randomness, derived from the loader's seed, the position and the path through fan-outs.
	Seed uint64
	// Err, if set, surfaces when the stream reaches this element.
	Err error
}

// String describes the operation, as in "Batch(32)".
func (o Operation) String() string { return o.name }

// Err returns what was wrong with the operation's arguments.
func (o Operation) Err() error {
	if o.err == nil && o.stages == nil {
		return errorf(ErrType, "an operation must come from a constructor such as Map")
	}
	return o.err
}

// Call applies a map (Map, Compose, MapFields or ApplyTemplate) to one record.
func (o Operation) Call(record any) (any, error) {
	if err := o.Err(); err != nil {
		return nil, err
	}
	if o.plain == nil {
		return nil, errorf(ErrType, "%s is not a function of one record; use Apply", o)
	}
	return o.plain(record)
}

// Apply runs the operation lazily over records, without a loader and on the caller's goroutine. Indices count from
// zero, and seed keys any randomness. An error is the last item.
func (o Operation) Apply(ctx context.Context, records iter.Seq[any], seed uint64) iter.Seq2[any, error] {
	return func(yield func(any, error) bool) {
		if err := o.Err(); err != nil {
			yield(nil, err)
			return
		}
		pull, stop := iter.Pull(records)
		defer stop()
		position := int64(-1)
		next := inline(ctx, o.stages, func() (item, error) {
			record, ok := pull()
			if !ok {
				return item{}, io.EOF
			}
			position++
			element := Element{Value: record, Index: position, Seed: derive2(seed, recordStream, position)}
			return item{Element: element, position: position, row: position}, ctx.Err()
		})
		for {
			it, err := next()
			if err == nil && it.Err != nil {
				err = it.failure()
			}
			if err == io.EOF || !yield(it.Value, err) || err != nil {
				return
			}
		}
	}
}

// inline chains stages so that they run an item at a time, when asked.
func inline(ctx context.Context, stages []stage, next stream) stream {
	for _, s := range stages {
		in := next
		if s.sequential != nil {
			next = s.sequential(in, start{})
			continue
		}
		next = flatten(func() ([]item, error) {
			items, err := take(in, 1)
			s.stateless(ctx, items, 0)
			return slices.DeleteFunc(items, func(it item) bool { return it.dropped }), err
		})
	}
	return next
}

func isOneToOne(operations []Operation) bool {
	return !slices.ContainsFunc(stagesOf(operations), func(s stage) bool { return s.drops || s.sequential != nil })
}

// stagesOf lists the stages of operations, each random one bound to its salt. Only random stages are counted, so
// that adding a plain map does not change what later ones draw.
func stagesOf(operations []Operation) []stage {
	var stages []stage
	salts := int64(0)
	for _, operation := range operations {
		for _, s := range operation.stages {
			if s.isRandom {
				run, salt := s.stateless, salts
				s.stateless = func(ctx context.Context, items []item, _ int64) { run(ctx, items, salt) }
				salts++
			}
			stages = append(stages, s)
		}
	}
	return stages
}

func invalid(name string, err error) Operation {
	return Operation{name: name, err: fmt.Errorf("%s: %w", name, err)}
}

var errNoFunction = errorf(ErrType, "the function is nil")

// eachItem calls f on the live items, and stores its error or panic in the item. It stops at the first failure,
// behind which nothing is delivered.
func eachItem(ctx context.Context, items []item, f func(it *item) error) {
	at := 0
	err := func() (err error) {
		defer catch(&err)
		for done := ctx.Done(); at < len(items) && items[at].Err == nil; at++ {
			if items[at].dropped {
				continue
			}
			select {
			case <-done:
				return ctx.Err()
			default:
			}
			if err := f(&items[at]); err != nil {
				return err
			}
		}
		return nil
	}()
	if err != nil {
		items[at] = items[at].failed(err)
	}
}

func itemStage(f func(it *item) error) stage {
	return stage{stateless: func(ctx context.Context, items []item, _ int64) { eachItem(ctx, items, f) }}
}

func mapStage(f func(record any) (any, error)) stage {
	return itemStage(func(it *item) (err error) {
		it.Value, err = f(it.Value)
		return err
	})
}

func plainMap(name string, f func(record any) (any, error)) Operation {
	return Operation{name: name, stages: []stage{mapStage(f)}, plain: f}
}
