package columnar

import (
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// leaf is a column of the table: values that are reached through any structs and at most two lists.
type leaf struct {
	table.Column
	// path begins with the file's column, and goes on with a field for each struct and intoList for each list.
	path []int
	// counts is set for integers that stand for times.
	counts counting
	// wide is set for integers of 128 bits, and matrix for a tensor with a channel axis.
	wide   *wideIntegers
	matrix *matrix
}

// counting says what integers count from an origin: steps of the calendar, or else so many nanoseconds.
type counting struct {
	frame         stamp.Frame
	step          period.Step
	origin, nanos int64
}

const intoList = -1

var dtypes = map[arrow.Type]timef.DType{
	arrow.BOOL: timef.Bool, arrow.INT8: timef.Int8, arrow.INT16: timef.Int16, arrow.INT32: timef.Int32,
	arrow.UINT8: timef.Uint8, arrow.UINT16: timef.Uint16, arrow.UINT32: timef.Uint32,
	arrow.FLOAT16: timef.Float32, arrow.FLOAT32: timef.Float32, arrow.FLOAT64: timef.Float64,
	arrow.INT64: timef.Float64, arrow.UINT64: timef.Float64, arrow.NULL: timef.Float64,
	arrow.DECIMAL32: timef.Float64, arrow.DECIMAL64: timef.Float64, arrow.DECIMAL128: timef.Float64, arrow.DECIMAL256: timef.Float64,
	arrow.STRING: timef.String, arrow.LARGE_STRING: timef.String, arrow.STRING_VIEW: timef.String,
}

var frames = map[arrow.Type]stamp.Frame{
	arrow.TIMESTAMP: stamp.Zoneless, arrow.DATE32: stamp.Zoneless, arrow.DATE64: stamp.Zoneless,
	arrow.TIME32: stamp.TimeOfDay, arrow.TIME64: stamp.TimeOfDay, arrow.DURATION: stamp.Elapsed,
}

func leavesOf(f *raw.File, opts *raw.Options, opened batches) (leaves []leaf, err error) {
	var visit func(name string, field arrow.Field, path []int, lists int)
	visit = func(name string, field arrow.Field, path []int, lists int) {
		dataType := field.Type
		if extension, ok := dataType.(arrow.ExtensionType); ok {
			dataType = extension.StorageType()
		}
		if dictionary, ok := dataType.(*arrow.DictionaryType); ok && !arrow.IsNested(dictionary.ValueType.ID()) {
			dataType = dictionary.ValueType
		}
		id := dataType.ID()
		l := leaf{path: path, Column: table.Column{
			Name: name, DType: dtypes[id], Whole: id == arrow.INT64 || id == arrow.UINT64, Frame: frames[id], IsList: lists > 0,
		}}
		l.Unit, _ = field.Metadata.GetValue("unit")
		if timestamp, ok := dataType.(*arrow.TimestampType); ok && timestamp.TimeZone != "" {
			l.Frame = stamp.UTC
			l.Zone, _ = stamp.LoadZone(timestamp.TimeZone) // an unknown one leaves the calendar that of UTC
		}
		if l.counts = countingOf(field); l.counts.frame != 0 && id == arrow.INT64 {
			l.Column = table.Column{Name: name, Frame: l.counts.frame, IsList: l.IsList}
		}
		if wide := opened.wide[path[0]]; wide != nil && id == arrow.FIXED_SIZE_BINARY {
			l.DType, l.Whole, l.wide = timef.Float64, true, wide
		}
		list, isList := dataType.(arrow.ListLikeType)
		fields, isStruct := dataType.(*arrow.StructType)
		switch {
		case isStruct:
			for i, child := range fields.Fields() {
				visit(name+"."+child.Name, child, append(slices.Clip(path), i), lists)
			}
		case isList && id != arrow.MAP && lists < 2:
			visit(name, list.ElemField(), append(slices.Clip(path), intoList), lists+1)
		case l.DType != "" || l.Frame != 0 && lists < 2:
			leaves = append(leaves, l)
		case !slices.Contains(opts.Drop, name):
			f.Notef("column %s is of the type %s, which is not stored", name, field.Type)
		default:
			opts.Use("--drop " + name)
		}
	}
	for i, field := range opened.schema.Fields() {
		had := len(leaves)
		visit(field.Name, field, []int{i}, 0)
		if len(leaves) == had+1 && !slices.Contains(opts.Drop, field.Name) {
			if leaves[had].matrix, err = matrixOf(f, opts, field); err != nil {
				return nil, fmt.Errorf("column %s: %w", field.Name, err)
			}
		}
	}
	return leaves, nil
}

// durationKey is the metadata that holds the unit of a column that [durationsAsIntegers] has changed.
const durationKey = "timeloom:duration"

// durationsAsIntegers makes durations readable, for which the Parquet library has no reader.
func durationsAsIntegers(fields []pqarrow.SchemaField) {
	for _, f := range fields {
		if duration, ok := f.Field.Type.(*arrow.DurationType); ok {
			f.Field.Type = arrow.PrimitiveTypes.Int64
			f.Field.Metadata = arrow.MetadataFrom(map[string]string{durationKey: duration.Unit.Multiplier().String()})
		}
		durationsAsIntegers(f.Children)
	}
}

// withoutAssumedZones takes away the UTC that the library gives to INT96 stamps. The type has no zone of its own.
func withoutAssumedZones(manifest *pqarrow.SchemaManifest, columns *schema.Schema) {
	for i, f := range manifest.ColIndexToField {
		if columns.Column(i).PhysicalType() != parquet.Types.Int96 {
			continue
		}
		zone := ""
		if stored := manifest.OriginSchema; stored != nil {
			fields, _ := stored.FieldsByName(f.Field.Name)
			for _, field := range fields {
				if stamps, ok := field.Type.(*arrow.TimestampType); ok {
					zone = stamps.TimeZone
				}
			}
		}
		f.Field.Type = &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: zone}
	}
}

func countingOf(field arrow.Field) counting {
	text, _ := field.Metadata.GetValue(durationKey)
	if duration, ok := field.Type.(*arrow.DurationType); ok { // a list goes on declaring it for its integers
		text = duration.Unit.Multiplier().String()
	}
	if unit, _ := time.ParseDuration(text); unit == time.Nanosecond || unit >= time.Microsecond {
		return counting{frame: stamp.Elapsed, nanos: int64(unit)}
	}
	return periodsOf(field)
}

// resolved is a leaf in one batch.
type resolved struct {
	*leaf
	// structs are null where the row is, lists lead from rows to values, and dictionary, if set, indexes values.
	structs    []arrow.Array
	lists      []array.ListLike
	dictionary *array.Dictionary
	values     arrow.Array
}

// resolve finds the leaves in a batch, and checks all offsets and indices, so that reading cells cannot fail.
func resolve(batch arrow.RecordBatch, leaves []leaf) ([]resolved, error) {
	// The reader lets go of a batch when it reads the next. The garbage collector frees it in the end.
	batch.Retain()
	columns := make([]resolved, len(leaves))
	for c := range leaves {
		r := &columns[c]
		r.leaf, r.values = &leaves[c], storageOf(batch.Column(leaves[c].path[0]))
		needed := int(batch.NumRows())
		for _, step := range r.path[1:] {
			if step != intoList {
				if r.lists == nil {
					r.structs = append(r.structs, r.values)
				}
				r.values = storageOf(r.values.(*array.Struct).Field(step))
				continue
			}
			list, end := r.values.(array.ListLike), 0
			for i := range needed {
				from, to := list.ValueOffsets(i)
				if _ = list.IsNull(i); from < 0 || to < from {
					return nil, fmt.Errorf("column %s has a list from %d to %d", r.Name, from, to)
				}
				end = max(end, int(to))
			}
			r.lists, r.values, needed = append(r.lists, list), storageOf(list.ListValues()), end
		}
		if err := r.check(needed); err != nil {
			return nil, fmt.Errorf("column %s: %w", r.Name, err)
		}
	}
	return columns, nil
}

// check makes sure that there are so many values, and steps into a dictionary.
func (r *resolved) check(needed int) error {
	if r.values.Len() < needed {
		return fmt.Errorf("%d values are too few for %d", r.values.Len(), needed)
	}
	if r.values.DataType().ID() == arrow.NULL { // It has no buffers, which the library takes for damage.
		return nil
	}
	if err := array.ValidateFull(r.values); err != nil {
		return err
	}
	if dictionary, ok := r.values.(*array.Dictionary); ok {
		r.dictionary, r.values = dictionary, dictionary.Dictionary()
		for i := range dictionary.Len() {
			if index := dictionary.GetValueIndex(i); dictionary.IsValid(i) && (index < 0 || index >= r.values.Len()) {
				return fmt.Errorf("the index %d is outside its dictionary", index)
			}
		}
		return array.ValidateFull(r.values)
	}
	return nil
}

func storageOf(values arrow.Array) arrow.Array {
	if extension, ok := values.(array.ExtensionArray); ok {
		return extension.Storage()
	}
	return values
}
