package catalog

import (
	"fmt"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// Each list of columns here is followed by the function that reads them, starting at a given column.

const clockColumns = "clock_id, start_time_us, zoneless, clock_zone"

func readClock(row *duck.Rows, at int) timef.Clock {
	clock := timef.Clock{ID: row.Int(at), Zoneless: row.Bool(at + 2), Zone: row.Text(at + 3)}
	if !row.IsNull(at + 1) {
		clock.Start = new(row.Int(at + 1))
	}
	return clock
}

const specColumns = `spec_type, spec_name, unit, dtype, categories, value_shape, dimension_names, nullable,
	missing_reason, missing_description, modality`

// specReader gives equal specs one object, and checks each once.
type specReader struct {
	names  interner
	byType map[string][]*timef.Spec
}

func newSpecReader() *specReader { return &specReader{interner{}, map[string][]*timef.Spec{}} }

func (r *specReader) read(row *duck.Rows, at int) (*timef.Spec, error) {
	spec := timef.Spec{
		Type: r.names.text(row, at), Name: r.names.text(row, at+1), Unit: r.names.text(row, at+2),
		DType: timef.DType(r.names.text(row, at+3)), Categories: row.Texts(at + 4), DimensionNames: row.Texts(at + 6),
	}
	for _, length := range row.Ints(at + 5) {
		spec.Shape = append(spec.Shape, int(length))
	}
	if row.Bool(at + 7) {
		spec.Missing = &timef.Missing{Reason: timef.MissingReason(r.names.text(row, at+8)), Description: r.names.text(row, at+9)}
	}
	if modality := timef.Modality(r.names.text(row, at+10)); modality != timef.ModalityTimeSeries {
		spec.Modality = modality
	}
	for _, known := range r.byType[spec.Type] {
		if known.Equal(&spec) {
			return known, nil
		}
	}
	fresh := new(spec)
	r.byType[spec.Type] = append(r.byType[spec.Type], fresh)
	return fresh, fresh.Validate()
}

const axisColumns = "axis_type, period_numerator_us, period_denominator, start_index, offset_us, first_us, last_us"

func readAxis(row *duck.Rows, at int, names interner) timef.Axis {
	switch kind := timef.AxisKind(names.text(row, at)); kind {
	case timef.AxisRegular:
		period := timef.Period{Num: row.Int(at + 1), Den: row.Int(at + 2)}
		if period.Num > 0 && period.Den > 0 {
			period = period.Reduced()
		}
		return timef.Axis{Kind: kind, Period: period, StartIndex: row.Int(at + 3), Offset: row.Int(at + 4)}
	case timef.AxisIrregular:
		return timef.Axis{Kind: kind, First: row.Int(at + 5), Last: row.Int(at + 6)}
	default:
		return timef.Axis{Kind: kind}
	}
}

const chunkColumns = "source_key, value_path, chunk_major_index, chunk_minor_index, n_values"

func readChunk(row *duck.Rows, at int, names interner) (Chunk, error) {
	chunk := Chunk{Place{names.text(row, at), names.text(row, at+1)}, row.Int(at + 2), row.Int(at + 3), row.Int(at + 4)}
	if row.IsNull(at+2) || chunk.Major < 0 || chunk.Minor < 0 || chunk.Len < 1 {
		return chunk, fmt.Errorf("a chunk in %s has a negative place or no values", chunk.Path)
	}
	if row.IsNull(at + 3) {
		chunk.Minor = -1
	}
	return chunk, nil
}

// checkChunks returns an error unless the chunks hold exactly n values.
func checkChunks(chunks []Chunk, n int64) error {
	rest := n
	for _, chunk := range chunks {
		if rest -= chunk.Len; rest < 0 {
			break
		}
	}
	if rest != 0 || n < 1 {
		return fmt.Errorf("its %d chunks do not add up to its %d values", len(chunks), n)
	}
	return nil
}

const valueColumns = "value_kind, text_value, integer_value, float_value, boolean_value, text_list_value"

var valueKinds = []timef.ValueKind{timef.ValueText, timef.ValueInteger, timef.ValueFloat, timef.ValueBoolean, timef.ValueTextList}

// readValue reads a kind and the value columns after it. A null kind is the zero value.
func readValue(row *duck.Rows, at int) (timef.Value, error) {
	if row.IsNull(at) {
		return timef.Value{}, nil
	}
	for i, kind := range valueKinds {
		if string(row.Bytes(at)) != string(kind) {
			continue
		}
		column := at + 1 + i
		switch {
		case row.IsNull(column):
			return timef.Value{}, fmt.Errorf("its %s value is null", kind)
		case kind == timef.ValueText:
			return timef.Text(row.Text(column)), nil
		case kind == timef.ValueInteger:
			return timef.Integer(row.Int(column)), nil
		case kind == timef.ValueFloat:
			return timef.Float(row.Float(column)), nil
		case kind == timef.ValueBoolean:
			return timef.Boolean(row.Bool(column)), nil
		}
		return timef.TextList(row.Texts(column)), nil
	}
	return timef.Value{}, fmt.Errorf("unknown kind of value %q", row.Text(at))
}

const annotationSpanColumns = "span_type, start_us, end_us, span_signal_ids"

func readAnnotationSpan(row *duck.Rows, at int) (*timef.Span, error) {
	switch string(row.Bytes(at)) {
	case "static":
		return nil, nil
	case "point":
		return readSpan(row, timef.TimePoint, at+1)
	case "interval":
		return readSpan(row, timef.TimeInterval, at+1)
	}
	return nil, fmt.Errorf("unknown span type %q", row.Text(at))
}

// readSpan reads a start, an end and a list of signals.
func readSpan(row *duck.Rows, kind timef.SpanKind, at int) (*timef.Span, error) {
	span := &timef.Span{Kind: kind, Start: row.Int(at), SignalIDs: row.Ints(at + 2)}
	if row.IsNull(at) || !span.IsPoint() && row.IsNull(at+1) {
		return nil, fmt.Errorf("its %s lacks a bound", kind)
	}
	if !span.IsPoint() {
		span.End = row.Int(at + 1)
	}
	return span, span.Validate()
}
