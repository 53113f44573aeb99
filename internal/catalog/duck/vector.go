package duck

import (
	"unsafe"

	c "github.com/duckdb/duckdb-go-bindings"
)

// Type is a column's type.
type Type = c.Type

// The types that the control tables use. JSON is Varchar.
const (
	Boolean = c.TypeBoolean
	BigInt  = c.TypeBigInt
	Double  = c.TypeDouble
	Varchar = c.TypeVarchar
	List    = c.TypeList
)

// Vector is one column of a chunk. Its data lasts until the next chunk.
type Vector struct {
	Name string
	Type Type
	// Child holds the elements of a List.
	Child *Vector

	handle         c.Vector
	data, validity unsafe.Pointer
}

// text is DuckDB's duckdb_string_t: up to 12 bytes follow the length, and longer text lies behind the pointer.
type text struct {
	length  uint32
	prefix  [4]byte
	pointer uintptr
}

const inlineTextBytes = 12

type listEntry struct{ offset, length uint64 }

func newVector(logical c.LogicalType) Vector {
	v := Vector{Type: c.GetTypeId(logical)}
	if v.Type == List {
		element := c.ListTypeChildType(logical)
		child := newVector(element)
		v.Child = &child
		c.DestroyLogicalType(&element)
	}
	return v
}

func (v *Vector) load(handle c.Vector) {
	v.handle, v.data, v.validity = handle, c.VectorGetData(handle), c.VectorGetValidity(handle)
	if v.Child != nil {
		v.Child.load(c.ListVectorGetChild(handle))
	}
}

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row int) bool {
	return v.validity != nil && *(*uint64)(unsafe.Add(v.validity, row/64*8))>>(row%64)&1 == 0
}

// Data returns the first n values of a column whose values are of type T. Those of null rows have no meaning.
func Data[T any](v *Vector, n int) []T { return unsafe.Slice((*T)(v.data), n) }

// Bytes returns a row of a Varchar column, and nil for a null.
func (v *Vector) Bytes(row int) []byte {
	if v.IsNull(row) {
		return nil
	}
	value := &Data[text](v, row+1)[row]
	if value.length <= inlineTextBytes {
		return unsafe.Slice(&value.prefix[0], value.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&value.pointer)), value.length)
}

// Range returns which rows of Child a row of a List column holds. The row must not be null.
func (v *Vector) Range(row int) (start, end int) {
	entry := Data[listEntry](v, row+1)[row]
	return int(entry.offset), int(entry.offset + entry.length)
}
