// Package arrowcheck looks at an encoded Arrow schema before the library does. The library allocates whatever
// lengths a schema claims and follows its loops, so one damaged byte there could end the process.
package arrowcheck

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"
)

const (
	// MaxSchemaBytes bounds an encoded schema.
	MaxSchemaBytes = 64 << 20
	// MaxDepth is how deep Arrow's own readers let types nest.
	MaxDepth = 60
)

// These are sound schemas that are refused. Any other error is damage.
var (
	ErrTooDeep = fmt.Errorf("columns are nested more than %d deep", MaxDepth)
	ErrUnion   = errors.New("union types are not read")
)

var errNotArrow = errors.New("the input is not laid out as Arrow is")

// Stream returns a stream after checking the schema at its start.
func Stream(stream *bufio.Reader) (io.Reader, error) {
	var prefix bytes.Buffer
	size := uint32(0xffffffff)
	for size == 0xffffffff && prefix.Len() < 8 { // the marker before the size is absent from old files
		if err := binary.Read(io.TeeReader(stream, &prefix), binary.LittleEndian, &size); err != nil {
			return nil, err
		}
	}
	if size > MaxSchemaBytes {
		return nil, errNotArrow
	}
	start := prefix.Len()
	if _, err := io.CopyN(&prefix, stream, int64(size)); err != nil {
		return nil, err
	}
	return io.MultiReader(&prefix, stream), checkSchemaIn(prefix.Bytes()[start:], slotMessageHeader)
}

// Stored is [Stream] for the schema that a Parquet file keeps in its metadata.
func Stored(encoded string) (io.Reader, error) {
	return Stream(bufio.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimRight(encoded, "=")))))
}

// File checks the schema in the footer of the file format.
func File(file *io.SectionReader) error {
	var end [4 + len("ARROW1")]byte
	footerEnd := file.Size() - int64(len(end))
	if _, err := file.ReadAt(end[:], footerEnd); err != nil {
		return err
	}
	size := int64(binary.LittleEndian.Uint32(end[:]))
	if size > min(footerEnd, MaxSchemaBytes) {
		return errNotArrow
	}
	footer := make([]byte, size)
	if _, err := file.ReadAt(footer, footerEnd-size); err != nil {
		return err
	}
	return checkSchemaIn(footer, slotFooterSchema)
}

func checkSchemaIn(buffer []byte, slot flatbuffers.VOffsetT) (err error) {
	defer func() {
		if recover() != nil { // Flatbuffers follow offsets unchecked.
			err = errNotArrow
		}
	}()
	root := flatbuffers.Table{Bytes: buffer, Pos: flatbuffers.GetUOffsetT(buffer)}
	var schema flatbuffers.Table
	root.Union(&schema, flatbuffers.UOffsetT(root.Offset(slot)))
	check := schemaCheck{budget: 4 * len(buffer)}
	return check.node(schema, slotSchemaFields, slotSchemaMetadata, 0)
}

// Places in the tables of Arrow's Message.fbs, File.fbs and Schema.fbs.
const (
	slotMessageHeader  = 8
	slotFooterSchema   = 6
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
		return errors.New("the Arrow schema claims more than it holds")
	}
	if depth > MaxDepth+2 {
		return ErrTooDeep
	}
	for i := range flatbuffers.UOffsetT(n) {
		field := flatbuffers.Table{Bytes: table.Bytes, Pos: table.Indirect(table.Vector(at) + 4*i)}
		if field.GetByteSlot(slotFieldTypeKind, 0) == kindUnion {
			return ErrUnion
		}
		if err := c.node(field, slotFieldChildren, slotFieldMetadata, depth+1); err != nil {
			return err
		}
	}
	return nil
}
