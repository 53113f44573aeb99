package parquet

import (
	"slices"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

// Column collects the rows of one field for a row group. It numbers the values as they arrive, while they are in the
// processor's cache, and copies them only once they are too varied for a dictionary. It needs a call of Reset.
type Column struct {
	rows      block.Block // without values
	textBytes []int       // of each row, if they hold text

	// The census has the values that are not null, in the physical type, until it gives up. Then plain has them.
	census  census
	plain   block.Vector
	isPlain bool

	present, wide block.Vector // of one row
}

// Reset empties the column, and makes room for about so many values.
func (c *Column) Reset(dtype tensor.DType, expected int) {
	c.rows.Clear()
	c.census.reset(physical(dtype), expected)
	c.plain.Reset(physical(dtype), 0)
	c.present.Reset(dtype, 0)
	c.textBytes, c.isPlain = c.textBytes[:0], false
}

// Rows returns the number of rows.
func (c *Column) Rows() int { return len(c.rows.Starts) }

// AddRow appends a row, which has one element unless the field is a list. A nil valid means that none is null.
func (c *Column) AddRow(values block.Vector, valid []bool) {
	if block.CountNulls(valid) == 0 {
		valid = nil
	}
	c.addRow(values, valid, nil)
	values = c.widen(c.dropNulls(values, valid))
	if !c.isPlain {
		numbered := c.census.add(values)
		if numbered == values.Len() {
			return
		}
		c.spellOut()
		values = values.Slice(numbered, values.Len())
		c.census.ids = c.census.ids[:0]
	}
	c.plain.Append(values)
}

// AddNullRow appends a row that is null.
func (c *Column) AddNullRow() { c.addRow(block.Vector{}, nil, []bool{true}) }

func (c *Column) addRow(values block.Vector, valid, isNull []bool) {
	rows := &c.rows
	rows.NullRows = block.JoinFlags(rows.NullRows, len(rows.Starts), isNull, 1, false)
	rows.Valid = block.JoinFlags(rows.Valid, rows.Len, valid, values.Len(), true)
	rows.Starts, rows.Len = append(rows.Starts, int32(rows.Len)), rows.Len+values.Len()
	if c.plain.DType == tensor.String {
		c.textBytes = append(c.textBytes, values.Size())
	}
}

// spellOut fills plain with the values that the census has numbered.
func (c *Column) spellOut() {
	entries, ids, plain := &c.census.entries, c.census.ids, &c.plain
	plain.Bytes = slices.Grow(plain.Bytes, c.census.expected*plain.DType.Size())
	plain.Reset(plain.DType, len(ids))
	numbered := block.Block{Codes: ids}
	if span := numbered.Span(0, len(ids), &block.Dictionary{Vector: *entries}); len(ids) > 0 {
		_ = span.CopyTo(*plain) // Each id has its entry.
	}
	c.isPlain = true
}

// count returns the number of values that are not null.
func (c *Column) count() int { return max(len(c.census.ids), c.plain.Len()) }

func (c *Column) dropNulls(values block.Vector, valid []bool) block.Vector {
	if valid == nil {
		return values
	}
	c.present.Reset(values.DType, len(valid))
	switch values.DType.Size() {
	case 0:
		keepValid(c.present.Strings, values.Strings, valid)
	case 1:
		keepValid(c.present.Bytes, values.Bytes, valid)
	case 2:
		keepValid(block.View[uint16](c.present.Bytes), block.View[uint16](values.Bytes), valid)
	case 4:
		keepValid(block.View[uint32](c.present.Bytes), block.View[uint32](values.Bytes), valid)
	default:
		keepValid(block.View[uint64](c.present.Bytes), block.View[uint64](values.Bytes), valid)
	}
	return c.present.Slice(0, len(valid)-block.CountNulls(valid))
}

// keepValid has no branch on the flags, which a processor could not predict.
func keepValid[T any](dst, values []T, valid []bool) {
	kept := 0
	for i, flag := range block.View[uint8](valid) {
		dst[kept] = values[i]
		kept += int(flag)
	}
}

func (c *Column) widen(values block.Vector) block.Vector {
	if values.DType == c.plain.DType {
		return values
	}
	c.wide.Reset(tensor.Int32, values.Len())
	dst := block.View[int32](c.wide.Bytes)
	switch values.DType {
	case tensor.Int8:
		block.Convert(dst, block.View[int8](values.Bytes))
	case tensor.Int16:
		block.Convert(dst, block.View[int16](values.Bytes))
	case tensor.Uint8:
		block.Convert(dst, values.Bytes)
	default:
		block.Convert(dst, block.View[uint16](values.Bytes))
	}
	return c.wide
}
