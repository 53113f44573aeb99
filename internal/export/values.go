package export

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	batchRows       = 16384
	signalsPerFetch = 1024
)

// The columns of the values table. The last two are there only if the dataset has signals of tensors.
const (
	colRecordID = iota
	colSignalID
	colSignal
	colStep
	colTimeUS
	colTime
	colValue
	colText
	colMissing
	colUnit
	colDType
	colPeriod
	colShape
	colElement
)

func valuesSchema(zone string, hasTensors bool) *arrow.Schema {
	integer, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	fields := []arrow.Field{
		colRecordID: {Name: "record_id", Type: integer},
		colSignalID: {Name: "signal_id", Type: integer},
		colSignal:   {Name: "signal", Type: text},
		colStep:     {Name: "step", Type: integer},
		colTimeUS:   {Name: "time_us", Type: integer, Nullable: true},
		colTime:     {Name: "time", Type: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: zone}, Nullable: true},
		colValue:    {Name: "value", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		colText:     {Name: "text", Type: text, Nullable: true},
		colMissing:  {Name: "missing", Type: arrow.FixedWidthTypes.Boolean},
		colUnit:     {Name: "unit", Type: text, Nullable: true},
		colDType:    {Name: "dtype", Type: text},
		colPeriod:   {Name: "period_us", Type: text, Nullable: true},
		colShape:    {Name: "shape", Type: text, Nullable: true},
		colElement:  {Name: "element", Type: integer, Nullable: true},
	}
	if !hasTensors {
		fields = fields[:colShape]
	}
	return arrow.NewSchema(fields, nil)
}

// readValues gives a row for each step of the signals that meet a condition, or for each element of a step.
func readValues(ctx context.Context, r *release.Reader, where string, use release.UseTable) error {
	ids, err := r.SelectIDs(ctx, release.Selection{View: "signals", Where: where})
	if errors.Is(err, timef.ErrInvalid) {
		return fmt.Errorf("%w (for values, --where picks whole signals)", err)
	} else if err != nil {
		return err
	}
	zone, err := zoneOfTimes(ctx, r)
	if err != nil {
		return err
	}
	tensors, err := r.SelectIDs(ctx, release.Selection{View: "signals", Where: "len(value_shape) > 0"})
	if err != nil {
		return err
	}
	schema := valuesSchema(zone, len(tensors) > 0)
	return use(schema, func(yield func(arrow.RecordBatch, error) bool) {
		rows := valueRows{builder: array.NewRecordBuilder(memory.DefaultAllocator, schema), yield: yield}
		if err := rows.addSignals(ctx, r, ids); err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	})
}

// zoneOfTimes returns the zone of the column time, which has none if any record's start has none.
func zoneOfTimes(ctx context.Context, r *release.Reader) (string, error) {
	zoneless, err := r.Where(ctx, "start_time_us IS NOT NULL AND zoneless")
	if err != nil || len(zoneless) == 0 {
		return "UTC", err
	}
	zoned, err := r.Where(ctx, "start_time_us IS NOT NULL AND NOT zoneless")
	if len(zoned) > 0 {
		progress.Note(ctx, "the column time has no zone, like %d of the records; for the other %d it is in UTC", len(zoneless), len(zoned))
	}
	return "", err
}

var errEnough = errors.New("the consumer has stopped")

// valueRows gathers the steps of signals into batches.
type valueRows struct {
	builder *array.RecordBuilder
	yield   func(arrow.RecordBatch, error) bool
}

func (v *valueRows) addSignals(ctx context.Context, r *release.Reader, ids []int64) error {
	for part := range slices.Chunk(ids, signalsPerFetch) {
		signals, records, err := r.GetSignals(ctx, part, release.ReadOptions{WithoutAnnotations: true})
		if err != nil {
			return err
		}
		for i, signal := range signals {
			if err := v.addSignal(ctx, records[i], signal); err != nil {
				return err
			}
		}
	}
	return v.flush(1)
}

func (v *valueRows) flush(atLeast int) error {
	if v.builder.Field(0).Len() >= atLeast && !v.yield(v.builder.NewRecordBatch(), nil) {
		return errEnough
	}
	return nil
}

func (v *valueRows) addSignal(ctx context.Context, record *timef.Record, signal *timef.Signal) error {
	width := 1
	for _, n := range signal.Spec.Shape {
		width *= n
	}
	stride := int64(max(1, batchRows/width))
	for start := int64(0); start < signal.Values.Len(); start += stride {
		end := min(start+stride, signal.Values.Len())
		values, err := signal.Values.Read(ctx, start, end)
		if err != nil {
			return err
		}
		var times []int64
		if signal.Axis.Kind != timef.AxisOrdinal {
			if times, err = signal.Axis.Times(ctx, start, end); err != nil {
				return err
			}
		}
		if v.builder.Field(0).Len() == 0 {
			v.builder.Reserve(2 * batchRows) // a batch ends within one more read
		}
		v.builder.Reserve(values.Size())
		v.addDescription(record, signal, values.Size())
		v.addPlaces(record.Clock, start, times, values.Len(), signal.Spec.Shape, width)
		if err := v.addValues(values, width); err != nil {
			return err
		}
		if err := v.flush(batchRows); err != nil {
			return err
		}
	}
	return nil
}

func (v *valueRows) integers(column int) *array.Int64Builder {
	return v.builder.Field(column).(*array.Int64Builder)
}

// repeatText adds null for empty text.
func (v *valueRows) repeatText(column int, text string, n int) {
	builder := v.builder.Field(column).(*array.StringBuilder)
	if text == "" {
		builder.AppendNulls(n)
		return
	}
	if builder.DataLen() == 0 {
		builder.ReserveData(min(2*batchRows*len(text), 1<<20))
	}
	for range n {
		builder.Append(text)
	}
}

func (v *valueRows) addDescription(record *timef.Record, signal *timef.Signal, n int) {
	v.integers(colRecordID).AppendValues(slices.Repeat([]int64{record.ID}, n), nil)
	v.integers(colSignalID).AppendValues(slices.Repeat([]int64{signal.ID}, n), nil)
	v.repeatText(colSignal, signal.Name, n)
	v.repeatText(colUnit, signal.Spec.Unit, n)
	v.repeatText(colDType, string(signal.Spec.DType), n)
	period := ""
	if signal.Axis.Kind == timef.AxisRegular {
		period = strings.TrimSuffix(fmt.Sprintf("%d/%d", signal.Axis.Period.Num, signal.Axis.Period.Den), "/1")
	}
	v.repeatText(colPeriod, period, n)
	if len(v.builder.Fields()) > colShape {
		var lengths []string
		for _, length := range signal.Spec.Shape {
			lengths = append(lengths, strconv.Itoa(length))
		}
		v.repeatText(colShape, strings.Join(lengths, "x"), n)
	}
}

func (v *valueRows) addPlaces(clock *timef.Clock, start int64, times []int64, steps int, shape []int, width int) {
	step, offset, stamp := v.integers(colStep), v.integers(colTimeUS), v.builder.Field(colTime).(*array.TimestampBuilder)
	hasStamps := times != nil && clock != nil && clock.Start != nil
	for i := range steps {
		for element := range width {
			step.UnsafeAppend(start + int64(i))
			if times != nil {
				offset.UnsafeAppend(times[i])
			}
			if hasStamps {
				stamp.UnsafeAppend(arrow.Timestamp(*clock.Start + times[i]))
			}
			if len(shape) > 0 {
				v.integers(colElement).UnsafeAppend(int64(element))
			}
		}
	}
	if times == nil {
		offset.AppendNulls(steps * width)
	}
	if !hasStamps {
		stamp.AppendNulls(steps * width)
	}
	if len(shape) == 0 && len(v.builder.Fields()) > colElement {
		v.integers(colElement).AppendNulls(steps)
	}
}

func (v *valueRows) addValues(values *tensor.Tensor, width int) error {
	valid, missing := make([]bool, values.Size()), make([]bool, values.Size())
	for i := range valid {
		missing[i] = values.IsNull(i / width)
		valid[i] = !missing[i]
	}
	v.builder.Field(colMissing).(*array.BooleanBuilder).AppendValues(missing, nil)
	numbers, texts := v.builder.Field(colValue).(*array.Float64Builder), v.builder.Field(colText).(*array.StringBuilder)
	if values.DType() == tensor.String {
		texts.AppendValues(tensor.Data[string](values), valid)
		numbers.AppendNulls(len(valid))
		return nil
	}
	wide, err := values.Cast(tensor.Float64) // exact for every dtype of TimeF
	if err != nil {
		return err
	}
	numbers.AppendValues(tensor.Data[float64](wide), valid)
	texts.AppendNulls(len(valid))
	return nil
}
