package export

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/progress"
)

// fitting adapts a table to what its format cannot hold, and tells the user.
type fitting struct {
	schema *arrow.Schema
	// For JSON, which has null where a number is not finite.
	isJSON    bool
	nonFinite int64
}

func fitTo(ctx context.Context, format codec.Codec, schema *arrow.Schema) *fitting {
	if compressed, ok := format.(codec.Compressed); ok {
		format = compressed.Codec
	}
	f := &fitting{schema: schema}
	switch format.(type) {
	case codec.JSON, codec.JSONLines:
		f.isJSON = true
	case codec.Avro:
		f.schema = withAvroNames(ctx, schema)
	}
	return f
}

var notInAvroName = regexp.MustCompile(`[^A-Za-z0-9_]`)

func withAvroNames(ctx context.Context, schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i, field := range fields {
		legal := notInAvroName.ReplaceAllString(field.Name, "_")
		if legal == "" || legal[0] <= '9' {
			legal = "_" + legal
		}
		if legal == field.Name {
			continue
		}
		name := legal
		for n := 2; slices.ContainsFunc(fields, func(other arrow.Field) bool { return other.Name == name }); n++ {
			name = fmt.Sprintf("%s_%d", legal, n)
		}
		fields[i].Name = name
		progress.Note(ctx, "the column %q is named %s, because Avro allows only letters, digits and _", field.Name, name)
	}
	return arrow.NewSchema(fields, nil)
}

func (f *fitting) batch(batch arrow.RecordBatch) arrow.RecordBatch {
	if f.isJSON {
		for _, column := range batch.Columns() {
			f.countNonFinite(column)
		}
	}
	return array.NewRecordBatch(f.schema, batch.Columns(), batch.NumRows())
}

func (f *fitting) countNonFinite(column arrow.Array) {
	if floats, ok := column.(*array.Float64); ok {
		for i, number := range floats.Values() {
			if (math.IsNaN(number) || math.IsInf(number, 0)) && floats.IsValid(i) {
				f.nonFinite++
			}
		}
	}
}

func (f *fitting) report(ctx context.Context) {
	if f.nonFinite > 0 {
		progress.Note(ctx, "numbers that are NaN or infinite: %d; JSON writes them as null, and every other format keeps them", f.nonFinite)
	}
}
