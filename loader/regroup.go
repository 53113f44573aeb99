package loader

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

func checkSize(name string, size int) error {
	if size < 1 || size > largestSize {
		return errorf(ErrValue, "%s must be from 1 to %d, not %d", name, largestSize, size)
	}
	return nil
}

// FlatMap emits the items of f(record) in order. More than maxFanOut of them is an error, raised before any is
// emitted, so the sequence may be endless.
func FlatMap(f func(record any) (iter.Seq[any], error), maxFanOut int) Operation {
	name := fmt.Sprintf("FlatMap(%d)", maxFanOut)
	if f == nil {
		return invalid(name, errNoFunction)
	}
	if err := checkSize("the largest fan-out", maxFanOut); err != nil {
		return invalid(name, err)
	}
	expand := mapStage(func(record any) (any, error) {
		sequence, err := f(record)
		if err != nil || sequence == nil {
			return []any(nil), err
		}
		var outputs []any
		for output := range sequence {
			if len(outputs) == maxFanOut {
				return nil, errorf(ErrValue, "a record gave more than the largest fan-out of %d", maxFanOut)
			}
			outputs = append(outputs, output)
		}
		return outputs, nil
	})
	return Operation{name: name, stages: []stage{expand, fanOutStage(maxFanOut)}}
}

// fanOutStage emits the members of items that hold a []any. Its offset counts the members already emitted.
func fanOutStage(maxFanOut int) stage {
	return stage{hasOffset: true, sequential: func(in stream, at start) stream {
		var parent item
		var members []any
		before, next := at.from, int64(0)
		parent.after = at.from
		return func() (_ item, err error) {
			for next >= int64(len(members)) {
				before = parent.after
				if parent, err = in(); err != nil || parent.Err != nil {
					return parent, err
				}
				members, next, at.skip = parent.Value.([]any), at.skip, 0
				if err := at.guard.observe(&parent, len(members) > 0); err != nil {
					return parent.failed(err), nil
				}
			}
			child := parent
			child.Element = Element{
				Value: members[next], Index: parent.Index*int64(maxFanOut) + next, Seed: derive(parent.Seed, next),
			}
			if next++; next < int64(len(members)) {
				child.after = before.with(next)
			} else {
				child.after = parent.after.with(0)
			}
			return child, nil
		}
	}}
}

// BatchOptions configure [Batch].
type BatchOptions struct {
	// DropRemainder drops a short last group.
	DropRemainder bool
	// Collate makes a batch of rows. The default is [Stack]; [List] keeps the rows as they are.
	Collate func(rows []any) (any, error)
}

// List is the collation that leaves rows as they are.
func List(rows []any) (any, error) { return rows, nil }

// Batch groups consecutive records in the middle of a pipeline. For the final batch, [Options.BatchSize] is faster
// and lets ranks share the work.
func Batch(size int, opts *BatchOptions) Operation {
	if opts == nil {
		opts = &BatchOptions{}
	}
	name := fmt.Sprintf("Batch(%d, drop=%t)", size, opts.DropRemainder)
	if err := checkSize("the batch size", size); err != nil {
		return invalid(name, err)
	}
	collate := opts.Collate
	if collate == nil {
		collate = Stack
	}
	return Operation{name: name, stages: []stage{
		groupStage(size, opts.DropRemainder),
		mapStage(func(rows any) (any, error) { return collate(rows.([]any)) }),
	}}
}

// groupStage gathers items into a []any, which takes the metadata of the last.
func groupStage(size int, dropRemainder bool) stage {
	return stage{groups: true, sequential: func(in stream, _ start) stream {
		return func() (last item, _ error) {
			rows := make([]any, 0, min(size, largestPiece))
			for len(rows) < size {
				it, err := in()
				if err == io.EOF && len(rows) > 0 && !dropRemainder {
					break
				}
				if err != nil || it.Err != nil {
					return it, err
				}
				rows, last = append(rows, it.Value), it
			}
			last.Value = rows
			return last, nil
		}
	}}
}

// BatchMap calls f on up to size records at a time and emits the results one by one. The result is a slice or
// tensor with a member for each row, or a mapping of such columns, which becomes a mapping for each row.
func BatchMap(f func(rows []any) (any, error), size int, dropRemainder bool) Operation {
	name := fmt.Sprintf("BatchMap(%d, drop=%t)", size, dropRemainder)
	if f == nil {
		return invalid(name, errNoFunction)
	}
	if err := checkSize("the batch size", size); err != nil {
		return invalid(name, err)
	}
	call := mapStage(func(group any) (any, error) {
		rows := group.([]any)
		result, err := f(rows)
		if err != nil {
			return nil, err
		}
		if columns, ok := result.(map[string]any); ok {
			return transpose(columns, len(rows))
		}
		return membersOf(result, len(rows))
	})
	return Operation{name: name, stages: []stage{groupStage(size, dropRemainder), call, fanOutStage(size)}}
}

func transpose(columns map[string]any, n int) ([]any, error) {
	rows := make([]any, n)
	for i := range rows {
		rows[i] = make(map[string]any, len(columns))
	}
	for _, key := range slices.Sorted(maps.Keys(columns)) {
		column := columns[key]
		if _, isText := column.(string); !isText && lengthOf(column) < 0 {
			return nil, errorf(ErrValue, "column %q is %s, which has no length", key, describe(column))
		}
		members, err := membersOf(column, n)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", key, err)
		}
		for i, member := range members {
			rows[i].(map[string]any)[key] = member
		}
	}
	return rows, nil
}

// lengthOf returns the number of members of a slice or tensor, or -1.
func lengthOf(value any) int {
	if array, ok := value.(*tensor.Tensor); ok && array != nil && len(array.Shape()) > 0 {
		return array.Len()
	}
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
		return list.Len()
	}
	return -1
}

func membersOf(value any, n int) ([]any, error) {
	if length := lengthOf(value); length < 0 {
		return nil, errorf(ErrType, "expected a result for each row, got %s", describe(value))
	} else if length != n {
		return nil, errorf(ErrValue, "got %d results for %d rows", length, n)
	}
	members := make([]any, n)
	array, isArray := value.(*tensor.Tensor)
	for i := range members {
		if !isArray {
			members[i] = reflect.ValueOf(value).Index(i).Interface()
		} else if !array.IsNull(i) {
			members[i] = array.Row(i)
		}
	}
	return members, nil
}
