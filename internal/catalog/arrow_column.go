package catalog

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/timeloom/timeloom/internal/catalog/duck"
)

// arrowColumn collects a column in Arrow's own layout, in memory that Go's collector owns.
type arrowColumn struct {
	kind          duck.Type
	length, nulls int
	validity      []byte
	// ends holds where each text or list ends. data holds the numbers, the bits or the text.
	ends  []int32
	data  []byte
	child *arrowColumn
}

func newArrowColumn(like *duck.Vector) *arrowColumn {
	column := &arrowColumn{kind: like.Type, ends: []int32{0}}
	if like.Child != nil {
		column.child = newArrowColumn(like.Child)
	}
	return column
}

func (c *arrowColumn) dataType() arrow.DataType {
	switch c.kind {
	case duck.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case duck.BigInt:
		return arrow.PrimitiveTypes.Int64
	case duck.Double:
		return arrow.PrimitiveTypes.Float64
	case duck.List:
		return arrow.ListOf(c.child.dataType())
	}
	return arrow.BinaryTypes.String
}

func appendBit(bits []byte, at int, set bool) []byte {
	if at%8 == 0 {
		bits = append(bits, 0)
	}
	if set {
		bits[at/8] |= 1 << (at % 8)
	}
	return bits
}

func (c *arrowColumn) endRow(valid bool) {
	if c.validity = appendBit(c.validity, c.length, valid); !valid {
		c.nulls++
	}
	c.length++
}

func (c *arrowColumn) appendText(text []byte, valid bool) {
	c.data = append(c.data, text...)
	c.ends = append(c.ends, int32(len(c.data)))
	c.endRow(valid)
}

// endList makes a row of what the child has gained since the last one.
func (c *arrowColumn) endList(valid bool) {
	c.ends = append(c.ends, int32(c.child.length))
	c.endRow(valid)
}

func (c *arrowColumn) appendCell(v *duck.Vector, row int) {
	valid := !v.IsNull(row)
	switch c.kind {
	case duck.Varchar:
		c.appendText(v.Bytes(row), valid)
	case duck.List:
		if valid {
			for i, end := v.Range(row); i < end; i++ {
				c.child.appendCell(v.Child, i)
			}
		}
		c.endList(valid)
	case duck.Boolean:
		c.data = appendBit(c.data, c.length, valid && duck.Data[uint8](v, row+1)[row] != 0)
		c.endRow(valid)
	default:
		var bits uint64
		if valid {
			bits = duck.Data[uint64](v, row+1)[row]
		}
		c.data = binary.NativeEndian.AppendUint64(c.data, bits)
		c.endRow(valid)
	}
}

func (c *arrowColumn) size() int {
	if c.child != nil {
		return c.child.size()
	}
	return len(c.data)
}

// take hands over the rows, and leaves the column empty.
func (c *arrowColumn) take() arrow.ArrayData {
	buffers := []*memory.Buffer{memory.NewBufferBytes(c.validity)}
	if c.kind == duck.Varchar || c.kind == duck.List {
		buffers = append(buffers, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(c.ends)))
	}
	var children []arrow.ArrayData
	if c.child != nil {
		children = append(children, c.child.take())
	} else {
		buffers = append(buffers, memory.NewBufferBytes(c.data))
	}
	data := array.NewData(c.dataType(), c.length, buffers, children, c.nulls, 0)
	*c = arrowColumn{kind: c.kind, child: c.child, ends: append(make([]int32, 0, cap(c.ends)), 0), data: make([]byte, 0, len(c.data))}
	return data
}
