// Package block holds decoded values between a file and the caller's buffer, in memory that can be used again.
// Numbers are kept as the files keep them, little-endian, which is the order of every machine that Timeloom supports.
package block

import (
	"slices"
	"unsafe"

	"github.com/timeloom/timeloom/tensor"
)

// Number is an element type of fixed width. A bool is a uint8 of 0 or 1.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// StringOverhead is what a string takes in memory besides its bytes.
const StringOverhead = 16

// Vector is a flat run of elements. Unlike a tensor, it is made and sliced without allocating.
type Vector struct {
	DType   tensor.DType
	Bytes   []byte
	Strings []string
}

// VectorOf shares the elements of t.
func VectorOf(t *tensor.Tensor) Vector {
	if t.DType() == tensor.String {
		return Vector{DType: tensor.String, Strings: tensor.Data[string](t)}
	}
	return Vector{DType: t.DType(), Bytes: t.Bytes()}
}

// View reinterprets the memory of a slice as elements of another type.
func View[D, S Number | bool](src []S) []D {
	var from S
	var to D
	n := uintptr(len(src)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*D)(unsafe.Pointer(unsafe.SliceData(src))), n)
}

// Resize returns a slice of n elements of any content, in the memory of buffer if that is large enough.
func Resize[T any](buffer []T, n int) []T {
	if cap(buffer) >= n {
		return buffer[:n]
	}
	return make([]T, n, n+n/8)
}

// Fill sets every element of dst.
func Fill[T any](dst []T, value T) {
	filled := min(len(dst), 32)
	for i := range filled {
		dst[i] = value
	}
	for filled < len(dst) {
		filled += copy(dst[filled:], dst[:filled])
	}
}

// Len returns the number of elements.
func (v *Vector) Len() int {
	if len(v.Bytes) == 0 {
		return len(v.Strings)
	}
	return len(v.Bytes) / v.DType.Size()
}

// Slice shares elements [start, end).
func (v *Vector) Slice(start, end int) Vector {
	if v.DType == tensor.String {
		return Vector{DType: v.DType, Strings: v.Strings[start:end]}
	}
	size := v.DType.Size()
	return Vector{DType: v.DType, Bytes: v.Bytes[start*size : end*size]}
}

// Reset makes v hold n elements of any content.
func (v *Vector) Reset(dtype tensor.DType, n int) {
	v.DType = dtype
	v.Bytes = Resize(v.Bytes, n*dtype.Size())
	clear(v.Strings)
	if dtype != tensor.String {
		n = 0
	}
	v.Strings = Resize(v.Strings, n)
}

// Append copies the elements of other, which has the same dtype, to the end of v.
func (v *Vector) Append(other Vector) {
	v.Bytes = append(v.Bytes, other.Bytes...)
	v.Strings = append(v.Strings, other.Strings...)
}

// Copy overwrites the first elements of v with those of other, which has the same dtype.
func (v *Vector) Copy(other Vector) {
	copy(v.Bytes, other.Bytes)
	copy(v.Strings, other.Strings)
}

// Zero sets elements [start, end) to zero or the empty string.
func (v *Vector) Zero(start, end int) {
	part := v.Slice(start, end)
	clear(part.Bytes)
	clear(part.Strings)
}

// Clone returns a copy that shares nothing that can change.
func (v *Vector) Clone() Vector {
	return Vector{DType: v.DType, Bytes: slices.Clone(v.Bytes), Strings: slices.Clone(v.Strings)}
}

// Size returns the bytes of memory that the elements take.
func (v *Vector) Size() int {
	size := len(v.Bytes)
	for _, s := range v.Strings {
		size += StringOverhead + len(s)
	}
	return size
}
