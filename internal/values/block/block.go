package block

import (
	"bytes"
	"slices"
)

// Block is a decoded page or chunk: elements, which may be null, and the rows that they form.
type Block struct {
	// Len counts the elements, nulls included.
	Len int
	// Values has the elements unless Codes has.
	Values Vector
	// Codes has the elements as positions in a dictionary that is kept elsewhere. They are not yet checked against it.
	Codes []uint16
	// Valid is false at a null element, and empty if there is none.
	Valid []bool
	// Starts has each row's first element.
	Starts []int32
	// NullRows is true at a row that is null rather than a list, and empty if there is none.
	NullRows []bool
}

// Row returns the elements [start, end) of a row.
func (b *Block) Row(row int) (start, end int) {
	if row+1 < len(b.Starts) {
		return int(b.Starts[row]), int(b.Starts[row+1])
	}
	return int(b.Starts[row]), b.Len
}

// IsNullRow reports whether a row is null rather than a list.
func (b *Block) IsNullRow(row int) bool { return len(b.NullRows) > 0 && b.NullRows[row] }

// Span shares elements [start, end). The dictionary is used only if the block has codes.
func (b *Block) Span(start, end int, dictionary *Dictionary) Span {
	span := Span{Len: end - start}
	if len(b.Codes) > 0 {
		span.values, span.codes = dictionary.Vector, b.Codes[start:end]
	} else {
		span.values = b.Values.Slice(start, end)
	}
	if len(b.Valid) > 0 {
		span.Valid = b.Valid[start:end]
	}
	return span
}

// Clear empties the block and keeps its memory.
func (b *Block) Clear() {
	b.Values.Reset(b.Values.DType, 0)
	b.Len, b.Codes, b.Valid, b.Starts, b.NullRows = 0, b.Codes[:0], b.Valid[:0], b.Starts[:0], b.NullRows[:0]
}

// Clone returns a copy that shares nothing that can change.
func (b *Block) Clone() *Block {
	return &Block{
		Len: b.Len, Values: b.Values.Clone(), Codes: slices.Clone(b.Codes), Valid: slices.Clone(b.Valid),
		Starts: slices.Clone(b.Starts), NullRows: slices.Clone(b.NullRows),
	}
}

// Size returns about how many bytes of memory a clone takes.
func (b *Block) Size() int {
	const fixed = 192
	return fixed + b.Values.Size() + 2*len(b.Codes) + len(b.Valid) + 4*len(b.Starts) + len(b.NullRows)
}

// JoinFlags appends m flags to n flags, where an empty list stands for flags that all have the usual value.
func JoinFlags(flags []bool, n int, more []bool, m int, usual bool) []bool {
	if len(flags) == 0 && len(more) == 0 {
		return flags
	}
	known := len(flags)
	flags = slices.Grow(flags, n+m-known)[:n+m]
	Fill(flags[known:], usual)
	copy(flags[n:], more)
	return flags
}

// CountNulls returns the number of false flags.
func CountNulls(valid []bool) int { return bytes.Count(View[byte](valid), []byte{0}) }
