package block

import (
	"bytes"
	"slices"
)

// fullWidth is the number of codes that share a high byte.
const fullWidth = 256

// Dictionary holds the values for which codes stand, once [Dictionary.Renumber] has been applied to them.
//
// Our writer uses only codes whose two bytes are both small. As a grid with a row for each high byte, most of its
// dictionary is therefore zeros, and rows that are a power of two apart evict each other from the processor's cache.
// Cutting off the empty columns saves most of the memory, and nearly half the time of a look-up.
type Dictionary struct {
	Vector
	entries int // before the cut
	width   int // of a row after it, with one column of zeros; 0 if nothing was cut
}

// NewDictionary copies entries.
func NewDictionary(entries Vector) *Dictionary {
	const fewestRows, widest = 4, 208
	n, size := entries.Len(), entries.DType.Size()
	width := fullWidth
	if hasKernels && size > 0 && n >= fewestRows*fullWidth && n <= fullWidth*fullWidth {
		width = usedColumns(entries.Bytes, size) + 1
	}
	if width > widest {
		return &Dictionary{Vector: entries.Clone()}
	}
	cut := make([]byte, (n+fullWidth-1)/fullWidth*width*size)
	for row := 0; row*fullWidth < n; row++ {
		copy(cut[row*width*size:][:width*size], entries.Bytes[row*fullWidth*size:])
	}
	return &Dictionary{Vector{DType: entries.DType, Bytes: cut}, n, width}
}

// usedColumns returns the length of the longest row of a grid, without its final zeros.
func usedColumns(grid []byte, size int) int {
	used := 0
	for row := range slices.Chunk(grid, fullWidth*size) {
		if rest := row[min(used, len(row)):]; bytes.Count(rest, []byte{0}) < len(rest) {
			used = len(bytes.TrimRight(row, "\x00"))
		}
	}
	return (used + size - 1) / size
}

// Renumber turns stored codes into positions in d.
func (d *Dictionary) Renumber(codes []uint16) error {
	if d.width > 0 && int(renumber(codes, d.width)) >= d.entries {
		return ErrCode
	}
	return nil
}

// RenumberWide is [Dictionary.Renumber] for codes that were stored in more bits than they need.
func (d *Dictionary) RenumberWide(codes []uint32) error {
	if d.width > 0 && int(renumberGo(codes, d.width)) >= d.entries {
		return ErrCode
	}
	return nil
}

// renumberGo returns the highest of the codes as they were.
func renumberGo[C uint16 | uint32](codes []C, width int) (highest C) {
	for i, code := range codes {
		highest = max(highest, code)
		codes[i] = code/fullWidth*C(width) + min(code%fullWidth, C(width-1))
	}
	return highest
}
