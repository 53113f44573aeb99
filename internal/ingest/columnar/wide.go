package columnar

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Polars writes integers of 128 bits, for which the Arrow library refuses the whole file. So it is shown a schema that
// calls them binary values of 16 bytes, which are laid out alike. Each schema here has passed arrowcheck.

type wideIntegers struct{ signed bool }

// wideColumns holds the columns that have such integers, by position.
type wideColumns map[int]*wideIntegers

// digits spells a number that the library has no Go type for.
func (r *resolved) digits(i int) string {
	if r.wide == nil {
		return r.values.ValueStr(i)
	}
	value := slices.Clone(r.values.(*array.FixedSizeBinary).Value(i))
	slices.Reverse(value)
	number := new(big.Int).SetBytes(value)
	if r.wide.signed && number.Bit(127) == 1 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	return number.String()
}

// Places in the tables of Arrow's Message.fbs, File.fbs and Schema.fbs.
const (
	slotMessageHeader, slotFooterSchema, slotSchemaFields = 8, 6, 6
	slotFieldKind, slotFieldType, slotFieldChildren       = 8, 10, 14
	slotWidth, slotSigned                                 = 4, 6
	kindInteger, kindFixedBinary                          = 2, 15
)

// disguise changes an encoded schema in place.
func disguise(encoded []byte, slot flatbuffers.VOffsetT) wideColumns {
	wide := wideColumns{}
	var visit func(field flatbuffers.Table, column int)
	visit = func(field flatbuffers.Table, column int) {
		if field.GetByteSlot(slotFieldKind, 0) == kindInteger {
			if integer := member(field, slotFieldType); integer.GetInt32Slot(slotWidth, 0) == 128 {
				wide[column] = &wideIntegers{signed: integer.GetBoolSlot(slotSigned, false)}
				field.MutateByteSlot(slotFieldKind, kindFixedBinary)
				integer.MutateInt32Slot(slotWidth, 16)
			}
		}
		for _, child := range members(field, slotFieldChildren) {
			visit(child, column)
		}
	}
	root := flatbuffers.Table{Bytes: encoded, Pos: flatbuffers.GetUOffsetT(encoded)}
	for column, field := range members(member(root, slot), slotSchemaFields) {
		visit(field, column)
	}
	return wide
}

func member(table flatbuffers.Table, slot flatbuffers.VOffsetT) (inner flatbuffers.Table) {
	table.Union(&inner, flatbuffers.UOffsetT(table.Offset(slot)))
	return inner
}

func members(table flatbuffers.Table, slot flatbuffers.VOffsetT) (inner []flatbuffers.Table) {
	if at := flatbuffers.UOffsetT(table.Offset(slot)); at != 0 {
		for i := range flatbuffers.UOffsetT(table.VectorLen(at)) {
			inner = append(inner, flatbuffers.Table{Bytes: table.Bytes, Pos: table.Indirect(table.Vector(at) + 4*i)})
		}
	}
	return inner
}

func disguiseInFile(content *io.SectionReader) (*io.SectionReader, wideColumns) {
	end := content.Size() - int64(4+len(arrowMagic))
	size := uint32At(content, end)
	return disguiseAt(content, end-size, size, slotFooterSchema)
}

func disguiseInStream(content *io.SectionReader) (*io.SectionReader, wideColumns) {
	start := int64(4)
	if uint32At(content, 0) == 0xffffffff { // Old files lack this marker.
		start = 8
	}
	return disguiseAt(content, start, uint32At(content, start-4), slotMessageHeader)
}

// disguiseInStored is for the schema in a Parquet file's metadata.
func disguiseInStored(stored string) (string, wideColumns) {
	stream, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(stored, "="))
	changed, wide := disguiseInStream(io.NewSectionReader(bytes.NewReader(stream), 0, int64(len(stream))))
	stream, _ = io.ReadAll(changed)
	return base64.StdEncoding.EncodeToString(stream), wide
}

func uint32At(content io.ReaderAt, at int64) int64 {
	var word [4]byte
	_, _ = content.ReadAt(word[:], at) // The library reports a file that cannot be read.
	return int64(binary.LittleEndian.Uint32(word[:]))
}

func disguiseAt(content *io.SectionReader, at, size int64, slot flatbuffers.VOffsetT) (*io.SectionReader, wideColumns) {
	changed := overlay{ReaderAt: content, at: at, bytes: make([]byte, size)}
	_, _ = content.ReadAt(changed.bytes, at)
	return io.NewSectionReader(changed, 0, content.Size()), disguise(changed.bytes, slot)
}

// overlay is a file with other bytes in one place.
type overlay struct {
	io.ReaderAt
	at    int64
	bytes []byte
}

func (o overlay) ReadAt(p []byte, at int64) (int, error) {
	n, err := o.ReaderAt.ReadAt(p, at)
	if from := max(at, o.at); from < min(at+int64(n), o.at+int64(len(o.bytes))) {
		copy(p[from-at:n], o.bytes[from-o.at:])
	}
	return n, err
}
