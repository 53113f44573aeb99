package loader

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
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

// Map emits f(record).
func Map(f func(record any) (any, error)) Operation {
	if f == nil {
		return invalid("Map", errNoFunction)
	}
	return plainMap("Map", f)
}

// Compose makes one map of several (Map, Compose, MapFields or ApplyTemplate), applied first to last.
func Compose(operations ...Operation) Operation {
	operations = slices.Clone(operations)
	names := make([]string, len(operations))
	for i, operation := range operations {
		if err := operation.Err(); err != nil {
			return invalid("Compose", err)
		}
		if operation.plain == nil {
			return invalid("Compose", errorf(ErrType, "%s is not a function of one record", operation))
		}
		names[i] = operation.name
	}
	return plainMap("Compose("+strings.Join(names, ", ")+")", func(record any) (_ any, err error) {
		for _, operation := range operations {
			if record, err = operation.plain(record); err != nil {
				return nil, err
			}
		}
		return record, nil
	})
}

// MapFields emits a shallow copy of a mapping, with each listed field replaced by its function's result. The
// functions run in the order of their keys.
func MapFields(functions map[string]func(value any) (any, error)) Operation {
	functions = maps.Clone(functions)
	keys := slices.Sorted(maps.Keys(functions))
	for _, key := range keys {
		if functions[key] == nil {
			return invalid("MapFields", errorf(ErrType, "the function for %q is nil", key))
		}
	}
	return plainMap(fmt.Sprintf("MapFields(%q)", keys), func(record any) (any, error) {
		fields, err := asMapping(record)
		if err != nil {
			return nil, err
		}
		fields = maps.Clone(fields)
		for _, key := range keys {
			value, err := field(fields, key)
			if err != nil {
				return nil, err
			}
			if fields[key], err = functions[key](value); err != nil {
				return nil, fmt.Errorf("field %q: %w", key, err)
			}
		}
		return fields, nil
	})
}

// RandomMap emits f(record, random). The generator is keyed by the seed, the record's position and path through
// fan-outs, and the operation. It is valid during the call only.
func RandomMap(f func(record any, random *rand.Rand) (any, error)) Operation {
	if f == nil {
		return invalid("RandomMap", errNoFunction)
	}
	run := func(ctx context.Context, items []item, salt int64) {
		var state rand.PCG
		random := rand.New(&state)
		eachItem(ctx, items, func(it *item) (err error) {
			key := derive2(^it.Seed, operationStream, salt)
			state.Seed(key, scramble(key))
			it.Value, err = f(it.Value, random)
			return err
		})
	}
	return Operation{name: "RandomMap", stages: []stage{{stateless: run, isRandom: true}}}
}

// IndexMap emits f(index, record). The index counts positions of the stream: over all ranks, but within a shard.
// A filter leaves gaps in it, a batch or pack takes that of its last record, and item j of a fan-out gets
// index*maxFanOut + j.
func IndexMap(f func(index int64, record any) (any, error)) Operation {
	if f == nil {
		return invalid("IndexMap", errNoFunction)
	}
	return Operation{name: "IndexMap", stages: []stage{itemStage(func(it *item) (err error) {
		it.Value, err = f(it.Index, it.Value)
		return err
	})}}
}

// Filter passes on the records for which keep is true.
func Filter(keep func(record any) (bool, error)) Operation {
	if keep == nil {
		return invalid("Filter", errNoFunction)
	}
	s := itemStage(func(it *item) error {
		kept, err := keep(it.Value)
		if err == nil && !kept {
			it.Value, it.dropped = nil, true
		}
		return err
	})
	s.drops = true
	return Operation{name: "Filter", stages: []stage{s}}
}

// ChunkMap is a map for functions with a high cost per call, such as those in another process. It hands f many
// elements at once, and f sets each one's Value or Err. How elements are grouped varies from run to run, so each
// result must depend on its own element alone. An error from f is that of the first element.
func ChunkMap(f func(ctx context.Context, elements []Element) error) Operation {
	if f == nil {
		return invalid("ChunkMap", errNoFunction)
	}
	call := func(ctx context.Context, elements []Element) (err error) {
		defer catch(&err)
		return f(ctx, elements)
	}
	run := func(ctx context.Context, items []item, _ int64) {
		elements, places := make([]Element, 0, len(items)), make([]*item, 0, len(items))
		for i := 0; i < len(items) && items[i].Err == nil; i++ {
			if !items[i].dropped {
				elements, places = append(elements, items[i].Element), append(places, &items[i])
			}
		}
		if len(elements) == 0 {
			return
		}
		if err := call(ctx, elements); err != nil {
			elements[0].Err = err
		}
		for i, place := range places {
			place.Value, place.Err = elements[i].Value, elements[i].Err
		}
	}
	return Operation{name: "ChunkMap", stages: []stage{{stateless: run, isChunked: true}}}
}
