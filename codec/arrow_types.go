package codec

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// withLeaves replaces, in order, each type of a schema that is not made of others.
func withLeaves(schema *arrow.Schema, leaf func(arrow.DataType) arrow.DataType) *arrow.Schema {
	fields := schema.Fields()
	for i := range fields {
		fields[i] = fieldWithLeaves(fields[i], leaf)
	}
	return arrow.NewSchema(fields, new(schema.Metadata()))
}

func fieldWithLeaves(field arrow.Field, leaf func(arrow.DataType) arrow.DataType) arrow.Field {
	switch t := field.Type.(type) {
	case *arrow.ListType:
		field.Type = arrow.ListOfField(fieldWithLeaves(t.ElemField(), leaf))
	case *arrow.LargeListType:
		field.Type = arrow.LargeListOfField(fieldWithLeaves(t.ElemField(), leaf))
	case *arrow.FixedSizeListType:
		field.Type = arrow.FixedSizeListOfField(t.Len(), fieldWithLeaves(t.ElemField(), leaf))
	case *arrow.MapType:
		mapType := arrow.MapOfFields(fieldWithLeaves(t.KeyField(), leaf), fieldWithLeaves(t.ItemField(), leaf))
		mapType.KeysSorted = t.KeysSorted
		field.Type = mapType
	case *arrow.StructType:
		field.Type = arrow.StructOf(withLeaves(arrow.NewSchema(t.Fields(), nil), leaf).Fields()...)
	default:
		field.Type = leaf(t)
	}
	return field
}

// withoutDictionary returns the type of a dictionary's values, and any other type as it is.
func withoutDictionary(t arrow.DataType) arrow.DataType {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return fieldWithLeaves(arrow.Field{Type: dictionary.ValueType}, withoutDictionary).Type
	}
	return t
}

// retyped gives a batch another schema whose types lie in memory alike.
func retyped(batch arrow.RecordBatch, schema *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = array.MakeFromData(retypedData(column.Data(), schema.Field(i).Type))
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows())
}

func retypedData(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	if arrow.TypeEqual(data.DataType(), t) {
		return data
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = retypedData(child, t.(arrow.NestedType).Fields()[i].Type)
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
