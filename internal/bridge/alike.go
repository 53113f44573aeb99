package bridge

import (
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// alike is consecutive batches whose arrays agree in dtype and shape. They cross by column, so that what they have in
// common is written and read once. python/timeloom/_alike.py is the other end.
type alike struct {
	Columns map[string]column `json:"columns"`
	After   []place           `json:"after"`
}

// column is one key of each batch, in one of three forms.
type column struct {
	// Blocks has the block of the arena in which each array lies, at Offset.
	Blocks []int  `json:"blocks,omitempty"`
	Offset int    `json:"offset,omitempty"`
	DType  string `json:"dtype,omitempty"`
	Shape  []int  `json:"shape,omitempty"`
	// Stacked is one array that holds them all.
	Stacked any `json:"stacked,omitempty"`
	// Values has each by itself.
	Values []any `json:"values,omitempty"`
}

// encodeAlike encodes deliveries of examples' batches, and notes the blocks that they use in lent.
func encodeAlike(deliveries []delivery, memory *borrower, lent loans, out *attachments) (groups []alike, err error) {
	for len(deliveries) > 0 {
		first := deliveries[0].Value.(map[string]any)
		n := 1
		for n < len(deliveries) && areAlike(first, deliveries[n].Value.(map[string]any), memory) {
			n++
		}
		group := alike{Columns: make(map[string]column, len(first)), After: make([]place, n)}
		batches := make([]any, n)
		for i, d := range deliveries[:n] {
			batches[i], group.After[i] = d.Value, d.After
		}
		for key, values := range columnsOf(batches) {
			if group.Columns[key], err = encodeColumn(values, memory, lent, out); err != nil {
				return nil, err
			}
		}
		groups, deliveries = append(groups, group), deliveries[n:]
	}
	return groups, nil
}

// areAlike compares two batches of one stream, which have the same keys and dtypes.
func areAlike(a, b map[string]any, memory *borrower) bool {
	for key, value := range a {
		if array, ok := value.(*tensor.Tensor); ok {
			other := b[key].(*tensor.Tensor)
			if !slices.Equal(array.Shape(), other.Shape()) || memory.holds(array.Bytes()) != memory.holds(other.Bytes()) {
				return false
			}
		}
	}
	return true
}

func encodeColumn(values []any, memory *borrower, lent loans, out *attachments) (c column, err error) {
	first, isArray := values[0].(*tensor.Tensor)
	if isArray && memory.holds(first.Bytes()) {
		c = column{Blocks: make([]int, len(values)), DType: first.DType().String(), Shape: first.Shape()}
		for i, value := range values {
			data := value.(*tensor.Tensor).Bytes()
			c.Blocks[i], c.Offset = memory.placeOf(data)
			lent[c.Blocks[i]] = max(lent[c.Blocks[i]], c.Offset+len(data))
		}
		return c, nil
	}
	if isArray && len(values) > 1 && first.DType() != tensor.String {
		if stacked := stackAlike(values); stacked != nil {
			return column{Stacked: encodeArray(stacked, out)}, nil
		}
	}
	c.Values, err = encodeList(values, out)
	return c, err
}
