package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/timeloom/timeloom/tensor"
)

// Field is a top-level column: of single elements, or of lists of them.
type Field struct {
	Name   string
	DType  tensor.DType
	IsList bool
	// Required says that a list's elements cannot be null. Only the writer uses it.
	Required bool
}

// levels are the definition levels that give a column's slots their meaning.
type levels struct {
	element uint16 // from here on a slot holds an element, and one below it is an empty list
	present uint16 // the element is not null
}

// column is a leaf of a schema. Its DType is 0 if this package cannot read it.
type column struct {
	Field
	levels
}

func (f Field) levels() levels {
	switch {
	case !f.IsList:
		return levels{element: 0, present: 1}
	case f.Required:
		return levels{element: 2, present: 2}
	}
	return levels{element: 2, present: 3}
}

// physical returns the dtype as which elements are stored: Parquet has no integers below 32 bits.
func physical(dtype tensor.DType) tensor.DType {
	if dtype.IsInteger() && dtype.Size() < 4 {
		return tensor.Int32
	}
	return dtype
}

var physicalTypes = map[tensor.DType]format.Type{
	tensor.Bool: format.Boolean, tensor.Int32: format.Int32, tensor.Uint32: format.Int32, tensor.Int64: format.Int64,
	tensor.Uint64: format.Int64, tensor.Float32: format.Float, tensor.Float64: format.Double, tensor.String: format.ByteArray,
}

var convertedIntegers = map[tensor.DType]deprecated.ConvertedType{
	tensor.Int8: deprecated.Int8, tensor.Int16: deprecated.Int16, tensor.Int32: deprecated.Int32, tensor.Int64: deprecated.Int64,
	tensor.Uint8: deprecated.Uint8, tensor.Uint16: deprecated.Uint16, tensor.Uint32: deprecated.Uint32, tensor.Uint64: deprecated.Uint64,
}

func isSigned(dtype tensor.DType) bool { return dtype <= tensor.Int64 }

func (f Field) path() []string {
	if f.IsList {
		return []string{f.Name, "list", "element"}
	}
	return []string{f.Name}
}

func (f Field) schemaElements() []format.SchemaElement {
	leaf := format.SchemaElement{Name: f.Name, Type: thrift.New(physicalTypes[physical(f.DType)]), RepetitionType: thrift.New(format.Optional)}
	switch {
	case f.DType == tensor.String:
		leaf.ConvertedType, leaf.LogicalType.Value = thrift.New(deprecated.UTF8), &format.StringType{}
	case f.DType.IsInteger() && f.DType != tensor.Int32 && f.DType != tensor.Int64:
		leaf.ConvertedType = thrift.New(convertedIntegers[f.DType])
		leaf.LogicalType.Value = &format.IntType{BitWidth: int8(8 * f.DType.Size()), IsSigned: isSigned(f.DType)}
	}
	if !f.IsList {
		return []format.SchemaElement{leaf}
	}
	if leaf.Name = "element"; f.Required {
		leaf.RepetitionType = thrift.New(format.Required)
	}
	one := thrift.New[int32](1)
	return []format.SchemaElement{
		{
			Name: f.Name, RepetitionType: thrift.New(format.Optional), NumChildren: one,
			ConvertedType: thrift.New(deprecated.List), LogicalType: format.LogicalType{Value: &format.ListType{}},
		},
		{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: one},
		leaf,
	}
}

// node is an element of a schema as it is read.
type node struct {
	name       string
	children   int64
	repetition format.FieldRepetitionType
	dtype      tensor.DType
}

func readNode(r *thriftReader) node {
	var n node
	var stored format.Type = -1
	var annotated tensor.DType
	isPlain := true // no annotation turns the numbers into dates or decimals
	for id := range r.fields() {
		switch id {
		case 1:
			stored = format.Type(r.int())
		case 3:
			n.repetition = format.FieldRepetitionType(r.int())
		case 4:
			n.name = string(r.bytes())
		case 5:
			n.children = r.count()
		case 6:
			annotated = convertedDType(deprecated.ConvertedType(r.int()))
			isPlain = annotated != 0
		case 10:
			annotated = readLogicalType(r)
			isPlain = annotated != 0
		}
	}
	switch {
	case annotated != 0 && physicalTypes[physical(annotated)] == stored:
		n.dtype = annotated
	case annotated == 0 && isPlain:
		n.dtype = plainDTypes[stored]
	}
	return n
}

var plainDTypes = map[format.Type]tensor.DType{
	format.Boolean: tensor.Bool, format.Int32: tensor.Int32, format.Int64: tensor.Int64,
	format.Float: tensor.Float32, format.Double: tensor.Float64, format.ByteArray: tensor.String,
}

func convertedDType(converted deprecated.ConvertedType) tensor.DType {
	if converted == deprecated.UTF8 || converted == deprecated.Enum {
		return tensor.String
	}
	for dtype, candidate := range convertedIntegers {
		if candidate == converted {
			return dtype
		}
	}
	return 0
}

func readLogicalType(r *thriftReader) (dtype tensor.DType) {
	const stringType, enumType, integerType = 1, 4, 10
	for id := range r.fields() {
		switch id {
		case stringType, enumType:
			dtype = tensor.String
		case integerType:
			dtype = readIntegerType(r)
		}
	}
	return dtype
}

func readIntegerType(r *thriftReader) tensor.DType {
	var bits int64
	var signed bool
	for id := range r.fields() {
		switch id {
		case 1:
			bits = r.int()
		case 2:
			signed = r.bool()
		}
	}
	for dtype := range convertedIntegers {
		if int64(8*dtype.Size()) == bits && isSigned(dtype) == signed {
			return dtype
		}
	}
	return 0
}

const maxSchemaNodes = 1 << 14

// readSchema returns the leaves in file order. A leaf has the name of the top-level field that it lies in.
func readSchema(r *thriftReader) []column {
	type parent struct {
		column
		remaining int64
		isNested  bool // it lies in a struct, a map or a list of lists
	}
	var columns []column
	var stack []parent
	for i := range r.items() {
		n := readNode(r)
		if i == 0 {
			stack = append(stack, parent{remaining: n.children})
			continue
		}
		if i > maxSchemaNodes {
			r.fail(fmt.Errorf("the schema has more than %d fields", maxSchemaNodes))
			continue
		}
		for len(stack) > 0 && stack[len(stack)-1].remaining == 0 {
			stack = stack[:len(stack)-1]
		}
		if len(stack) == 0 {
			r.fail(errors.New("the schema is not a tree"))
			continue
		}
		stack[len(stack)-1].remaining--
		own := stack[len(stack)-1]
		if len(stack) == 1 {
			own.Name = n.name
		}
		own.remaining = n.children
		own.isNested = own.isNested || n.children > 1 || len(stack) > 3 || own.IsList && n.repetition == format.Repeated
		if n.repetition != format.Required {
			own.present++
		}
		if n.repetition == format.Repeated {
			own.IsList, own.element = true, own.present
		}
		if n.children > 0 {
			stack = append(stack, own)
			continue
		}
		if !own.isNested {
			own.DType = n.dtype
		}
		columns = append(columns, own.column)
	}
	return columns
}
