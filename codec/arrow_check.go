package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
)

// maxSchemaBytes bounds an encoded Arrow schema.
const maxSchemaBytes = 64 << 20

// withCheckedSchema returns an Arrow stream after checking the schema at its start. The library allocates whatever
// lengths a schema claims and follows its loops, so one damaged byte there could end the process.
func withCheckedSchema(stream *bufio.Reader) (io.Reader, error) {
	var prefix bytes.Buffer
	size := uint32(0xffffffff)
	for size == 0xffffffff && prefix.Len() < 8 { // the marker before the size is absent from old files
		if err := binary.Read(io.TeeReader(stream, &prefix), binary.LittleEndian, &size); err != nil {
			return nil, asMalformed("Arrow", err)
		}
	}
	if size > maxSchemaBytes {
		return nil, malformed("the input does not start as Arrow does")
	}
	start := prefix.Len()
	if _, err := io.CopyN(&prefix, stream, int64(size)); err != nil {
		return nil, asMalformed("Arrow", err)
	}
	err := guarded("Arrow", func() error {
		message := prefix.Bytes()[start:]
		root := flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}
		var schema flatbuffers.Table
		root.Union(&schema, flatbuffers.UOffsetT(root.Offset(slotMessageHeader)))
		check := schemaCheck{budget: 4 * len(message)}
		return check.node(schema, slotSchemaFields, slotSchemaMetadata, 0)
	})
	return io.MultiReader(&prefix, stream), err
}

// Places in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	slotMessageHeader  = 8
	slotSchemaFields   = 6
	slotSchemaMetadata = 8
	slotFieldTypeKind  = 8
	slotFieldChildren  = 14
	slotFieldMetadata  = 16
	kindUnion          = 14
)

// schemaCheck has a budget of entries, since parts of a flatbuffer can be shared any number of times.
type schemaCheck struct{ budget int }

func (c *schemaCheck) length(table flatbuffers.Table, slot flatbuffers.VOffsetT) (at flatbuffers.UOffsetT, n int) {
	if at = flatbuffers.UOffsetT(table.Offset(slot)); at != 0 {
		n = table.VectorLen(at)
		c.budget -= n
	}
	return at, n
}

func (c *schemaCheck) node(table flatbuffers.Table, children, metadata flatbuffers.VOffsetT, depth int) error {
	c.length(table, metadata)
	at, n := c.length(table, children)
	if c.budget < 0 {
		return malformed("the Arrow schema claims more than it holds")
	}
	if depth > maxColumnDepth+2 {
		return errColumnsTooDeep
	}
	for i := range flatbuffers.UOffsetT(n) {
		field := flatbuffers.Table{Bytes: table.Bytes, Pos: table.Indirect(table.Vector(at) + 4*i)}
		if field.GetByteSlot(slotFieldTypeKind, 0) == kindUnion {
			return unsupported("Arrow's union types are not read")
		}
		if err := c.node(field, slotFieldChildren, slotFieldMetadata, depth+1); err != nil {
			return err
		}
	}
	return nil
}
