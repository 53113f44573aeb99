package tensor

import "unsafe"

// storage is a flat slice whose element type is known only at run time.
type storage interface {
	len() int
	slice(start, end int) storage
	copyFrom(at int, src storage, start, end int)
	bytes() []byte
	plain() any
}

type elements[T Element] []T

func allocate[T Element](n int) storage { return make(elements[T], n) }

func (e elements[T]) len() int                     { return len(e) }
func (e elements[T]) slice(start, end int) storage { return e[start:end:end] }
func (e elements[T]) plain() any                   { return []T(e) }

func (e elements[T]) copyFrom(at int, src storage, start, end int) {
	copy(e[at:], src.(elements[T])[start:end])
}

func (e elements[T]) bytes() []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(e))), len(e)*int(unsafe.Sizeof(zero)))
}
