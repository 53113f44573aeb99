// Package tensor holds typed, row-major arrays whose rows may be null.
//
// A row is one index on the first axis: for a signal, one timestep. As with slices, a shape or range that
// does not fit is a programming error and panics. Functions that combine tensors return errors.
package tensor

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Tensor is an n-dimensional array. Tensors made from one another may share memory, and say so.
type Tensor struct {
	dtype DType
	shape []int
	data  storage
	valid []bool
}

// New wraps data without copying it. Without a shape the tensor is a vector.
func New[T Element](data []T, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	t := &Tensor{dtype: dtypeOf[T](), shape: slices.Clone(shape), data: elements[T](data)}
	if product(t.shape) != len(data) {
		panic(fmt.Sprintf("tensor: %d elements do not fill shape %v", len(data), t.shape))
	}
	return t
}

// Scalar returns a tensor with one element and no axes.
func Scalar[T Element](value T) *Tensor {
	return &Tensor{dtype: dtypeOf[T](), data: elements[T]{value}}
}

// Zeros returns a new tensor of zero values. Without a shape it is a scalar.
func Zeros(dtype DType, shape ...int) *Tensor {
	own := slices.Clone(shape)
	return &Tensor{dtype: dtype, shape: own, data: dtypes[dtype].make(product(own))}
}

// Data returns the elements of t in row-major order, sharing its memory. It panics if they are not of type T.
func Data[T Element](t *Tensor) []T {
	data, ok := t.data.(elements[T])
	if !ok {
		panic(fmt.Sprintf("tensor: holds %s, not %s", t.dtype, dtypeOf[T]()))
	}
	return data
}

// Data returns the elements as a slice such as []float32, for use in a type switch. It shares t's memory.
func (t *Tensor) Data() any { return t.data.plain() }

// Bytes returns the memory of the elements, in the machine's byte order. It is nil for strings.
func (t *Tensor) Bytes() []byte {
	if t.dtype == String {
		return nil
	}
	return t.data.bytes()
}

// DType returns the element type.
func (t *Tensor) DType() DType { return t.dtype }

// Shape returns the length of each axis. The caller must not change it.
func (t *Tensor) Shape() []int { return t.shape }

// Size returns the number of elements.
func (t *Tensor) Size() int { return t.data.len() }

// Len returns the number of rows. A scalar has one.
func (t *Tensor) Len() int {
	if len(t.shape) == 0 {
		return 1
	}
	return t.shape[0]
}

// Validity returns a flag per row, false where the row is null. Nil means that no row is null.
// The elements of a null row have no meaning.
func (t *Tensor) Validity() []bool { return t.valid }

// WithValidity returns a tensor that shares t's elements and has these flags, or none if valid is nil.
func (t *Tensor) WithValidity(valid []bool) *Tensor {
	if valid != nil && len(valid) != t.Len() {
		panic(fmt.Sprintf("tensor: %d validity flags for %d rows", len(valid), t.Len()))
	}
	view := *t
	view.valid = valid
	return &view
}

// IsNull reports whether a row is null.
func (t *Tensor) IsNull(row int) bool { return t.valid != nil && !t.valid[row] }

// NullCount returns the number of null rows.
func (t *Tensor) NullCount() int { return bytes.Count(elements[bool](t.valid).bytes(), []byte{0}) }

// Slice returns rows [start, end), sharing t's memory.
func (t *Tensor) Slice(start, end int) *Tensor {
	if len(t.shape) == 0 || start < 0 || end < start || end > t.shape[0] {
		panic(fmt.Sprintf("tensor: rows [%d, %d) of shape %v", start, end, t.shape))
	}
	width := t.rowSize()
	view := &Tensor{dtype: t.dtype, shape: slices.Clone(t.shape), data: t.data.slice(start*width, end*width)}
	view.shape[0] = end - start
	if t.valid != nil {
		view.valid = t.valid[start:end:end]
	}
	return view
}

// Row returns one row without the first axis, sharing t's memory. It is nil if the row is null.
func (t *Tensor) Row(row int) *Tensor {
	view := t.Slice(row, row+1)
	if view.IsNull(0) {
		return nil
	}
	view.shape, view.valid = view.shape[1:], nil
	return view
}

// Reshape returns t's elements under another shape, sharing its memory. With nulls, the rows must stay the same.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	own := slices.Clone(shape)
	if product(own) != t.Size() {
		panic(fmt.Sprintf("tensor: cannot reshape %v to %v", t.shape, own))
	}
	return (&Tensor{dtype: t.dtype, shape: own, data: t.data}).WithValidity(t.valid)
}

// Clone returns a copy that shares nothing with t.
func (t *Tensor) Clone() *Tensor {
	clone := Zeros(t.dtype, t.shape...)
	Copy(clone, 0, t, 0, t.Size())
	clone.valid = slices.Clone(t.valid)
	return clone
}

// Copy copies n elements, counted in row-major order, between tensors of one dtype. It leaves validity alone.
func Copy(dst *Tensor, dstStart int, src *Tensor, srcStart, n int) {
	if dst.dtype != src.dtype || dstStart+n > dst.Size() || srcStart+n > src.Size() {
		panic(fmt.Sprintf("tensor: cannot copy %d elements of %s to %d of %s", n, src, dstStart, dst))
	}
	dst.data.copyFrom(dstStart, src.data, srcStart, srcStart+n)
}

// Equal reports whether two tensors have the same dtype, shape and nulls, and the same bits in all other rows.
func (t *Tensor) Equal(other *Tensor) bool {
	if t == nil || other == nil {
		return t == other
	}
	if t.dtype != other.dtype || !slices.Equal(t.shape, other.shape) {
		return false
	}
	if t.valid == nil && other.valid == nil {
		return t.sameElements(other, 0, t.Size())
	}
	width := t.rowSize()
	for row := range t.Len() {
		if t.IsNull(row) != other.IsNull(row) || !t.IsNull(row) && !t.sameElements(other, row*width, (row+1)*width) {
			return false
		}
	}
	return true
}

// String describes the dtype and shape, as in float32[32 12 1000].
func (t *Tensor) String() string { return fmt.Sprintf("%s%v", t.dtype, t.shape) }

func (t *Tensor) sameElements(other *Tensor, start, end int) bool {
	if t.dtype == String {
		return slices.Equal(Data[string](t)[start:end], Data[string](other)[start:end])
	}
	size := t.dtype.Size()
	return bytes.Equal(t.Bytes()[start*size:end*size], other.Bytes()[start*size:end*size])
}

func (t *Tensor) rowSize() int { return product(t.shape[min(1, len(t.shape)):]) }

func product(shape []int) int {
	n := 1
	for _, length := range shape {
		if high, low := bits.Mul(uint(n), uint(length)); length < 0 || high != 0 || low > math.MaxInt {
			panic(fmt.Sprintf("tensor: shape %v is negative or too large", shape))
		}
		n *= length
	}
	return n
}
