package bridge

import (
	"errors"
	"fmt"

	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/tensor"
)

// rows is a list of values. Mappings with the same keys cross by column, each an array or a list, because Python
// takes far longer over many small arrays than over a few large ones.
type rows struct {
	Count   int            `json:"count"`
	List    []any          `json:"list,omitempty"`
	Columns map[string]any `json:"columns,omitempty"`
}

func encodeRows(values []any, out *attachments) (encoded rows, err error) {
	encoded.Count = len(values)
	var columns map[string][]any
	if len(values) > 1 {
		columns = columnsOf(values)
	}
	if len(columns) == 0 {
		encoded.List, err = encodeList(values, out)
		return encoded, err
	}
	encoded.Columns = make(map[string]any, len(columns))
	for key, column := range columns {
		if stacked := stackAlike(column); stacked != nil {
			encoded.Columns[key] = encodeArray(stacked, out)
		} else if encoded.Columns[key], err = encodeList(column, out); err != nil {
			return rows{}, err
		}
	}
	return encoded, nil
}

// columnsOf takes at least one value. It returns nil unless all are mappings with the same keys.
func columnsOf(values []any) map[string][]any {
	first, _ := values[0].(map[string]any)
	columns := make(map[string][]any, len(first))
	for key := range first {
		column := make([]any, len(values))
		for i, value := range values {
			fields, _ := value.(map[string]any)
			var ok bool
			if column[i], ok = fields[key]; !ok || len(fields) != len(first) {
				return nil
			}
		}
		columns[key] = column
	}
	return columns
}

// largestStacked is the size of array above which copying it costs more than sending it alone.
const largestStacked = 32 << 10

func stackAlike(column []any) *tensor.Tensor {
	parts := make([]*tensor.Tensor, len(column))
	for i, value := range column {
		var ok bool
		if parts[i], ok = value.(*tensor.Tensor); !ok || len(parts[i].Bytes()) > largestStacked {
			return nil
		}
	}
	stacked, _ := tensor.Stack(parts...)
	return stacked
}

// decode returns the values, of which there may be at most limit.
func (r rows) decode(in attachments, limit int) ([]any, error) {
	if r.Count < 0 || r.Count > limit || r.Columns == nil && r.Count != len(r.List) {
		return nil, errors.New("the number of rows is wrong")
	}
	if r.Columns == nil {
		_, err := decodeValue(r.List, in)
		return r.List, err
	}
	values := make([]any, r.Count)
	for i := range values {
		values[i] = make(map[string]any, len(r.Columns))
	}
	for key, encoded := range r.Columns {
		column, err := decodeValue(encoded, in)
		if err != nil {
			return nil, err
		}
		list, _ := column.([]any)
		if array, ok := column.(*tensor.Tensor); ok && len(array.Shape()) > 0 && array.Len() == r.Count {
			for i := range r.Count {
				list = append(list, array.Row(i))
			}
		}
		if len(list) != r.Count {
			return nil, fmt.Errorf("column %q does not have %d rows", key, r.Count)
		}
		for i, value := range values {
			value.(map[string]any)[key] = list[i]
		}
	}
	return values, nil
}

// chunk is elements with their keys.
type chunk struct {
	Rows    rows     `json:"rows"`
	Indices []int64  `json:"indices"`
	Seeds   []uint64 `json:"seeds"`
}

func encodeChunk(elements []loader.Element, out *attachments) (encoded chunk, err error) {
	values := make([]any, len(elements))
	encoded.Indices, encoded.Seeds = make([]int64, len(elements)), make([]uint64, len(elements))
	for i, element := range elements {
		values[i], encoded.Indices[i], encoded.Seeds[i] = element.Value, element.Index, element.Seed
	}
	encoded.Rows, err = encodeRows(values, out)
	return encoded, err
}

// keyed is a record that keeps its index and seed inside a group, so that Python can put off the functions that come
// before a batch until it collates, and the rows need not cross twice.
type keyed struct{ loader.Element }

// group is the keyed rows of one batch.
type group []any

func (g group) elements() []loader.Element {
	elements := make([]loader.Element, len(g))
	for i, row := range g {
		elements[i] = row.(*keyed).Element
	}
	return elements
}
