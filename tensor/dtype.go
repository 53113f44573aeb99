package tensor

import "fmt"

// DType is the type of a tensor's elements.
type DType uint8

// The element types. The zero DType is invalid.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	String
)

// Element is the set of Go types that a tensor can hold.
type Element interface {
	bool | string | number
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

var dtypes = [...]struct {
	name string
	size int
	make func(n int) storage
}{
	Bool:    {"bool", 1, allocate[bool]},
	Int8:    {"int8", 1, allocate[int8]},
	Int16:   {"int16", 2, allocate[int16]},
	Int32:   {"int32", 4, allocate[int32]},
	Int64:   {"int64", 8, allocate[int64]},
	Uint8:   {"uint8", 1, allocate[uint8]},
	Uint16:  {"uint16", 2, allocate[uint16]},
	Uint32:  {"uint32", 4, allocate[uint32]},
	Uint64:  {"uint64", 8, allocate[uint64]},
	Float32: {"float32", 4, allocate[float32]},
	Float64: {"float64", 8, allocate[float64]},
	String:  {"str", 0, allocate[string]},
}

// String returns NumPy's name for d.
func (d DType) String() string {
	if d < Bool || d > String {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypes[d].name
}

// Size returns the bytes per element, which is 0 for String.
func (d DType) Size() int { return dtypes[d].size }

// IsFloat reports whether d is Float32 or Float64.
func (d DType) IsFloat() bool { return d == Float32 || d == Float64 }

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return d >= Int8 && d <= Uint64 }

// ParseDType is the inverse of [DType.String].
func ParseDType(name string) (DType, error) {
	for d := Bool; d <= String; d++ {
		if dtypes[d].name == name {
			return d, nil
		}
	}
	return 0, fmt.Errorf("unknown dtype %q", name)
}

func dtypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	case *float32:
		return Float32
	case *float64:
		return Float64
	}
	return String
}
