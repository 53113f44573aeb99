package loader

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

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
