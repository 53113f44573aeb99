package batch

import (
	"maps"
	"slices"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// Collate makes a batch of examples that have been through users' operations. It agrees with Make: steps are padded to
// the longest, and a list stays a list for each example.
func (s *Schema) Collate(rows []any) (any, error) {
	examples := make([]map[string]any, len(rows))
	copies := make([]any, len(rows))
	for i, row := range rows {
		example, ok := row.(map[string]any)
		if !ok {
			return loader.Stack(rows)
		}
		examples[i] = maps.Clone(example)
		copies[i] = examples[i]
	}
	lists := map[string]any{}
	for _, key := range s.Keys() {
		if _, kept := examples[0][key.Name]; kept && key.DType == 0 {
			column := make([]any, len(examples))
			for i, example := range examples {
				column[i] = example[key.Name]
				delete(example, key.Name)
			}
			lists[key.Name] = column
		} else if key.stepAxis() >= 0 {
			s.padToLongest(examples, &key)
		}
	}
	batch, err := loader.Stack(copies)
	if err == nil {
		maps.Copy(batch.(map[string]any), lists)
	}
	return batch, err
}

// padToLongest leaves alone what no longer looks like steps, and Stack then says whether it fits together.
func (s *Schema) padToLongest(examples []map[string]any, key *Key) {
	longest, axis := 0, key.stepAxis()
	for _, example := range examples {
		array, _ := example[key.Name].(*tensor.Tensor)
		if array == nil || len(array.Shape()) <= axis {
			return
		}
		longest = max(longest, array.Shape()[axis])
	}
	for _, example := range examples {
		array := example[key.Name].(*tensor.Tensor)
		shape := slices.Clone(array.Shape())
		steps, rows, width := shape[axis], sizeOf(shape[:axis]), sizeOf(shape[axis+1:])
		if steps == longest {
			continue
		}
		shape[axis] = longest
		padded, lead := key.Pad(tensor.Zeros(array.DType(), shape...)), 0
		if key.PadsLeft {
			lead = longest - steps
		}
		for row := range rows {
			tensor.Copy(padded, (row*longest+lead)*width, array, row*steps*width, steps*width)
		}
		example[key.Name] = padded
	}
}
