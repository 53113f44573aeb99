package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// extent is the rows of one series in the store.
type extent struct{ start, n int64 }

func (l *loader) extents() iter.Seq2[int, extent] {
	return func(yield func(int, extent) bool) {
		var start int64
		for series, n := range l.lengths {
			if n > 0 && !yield(series, extent{start, n}) {
				return
			}
			start += n
		}
	}
}

// emit makes a record of each series.
func (l *loader) emit(ctx context.Context, emit func(*raw.Record) error) error {
	channels, fields, err := l.divideSlots()
	if err != nil {
		return err
	}
	if l.lineSlot >= 0 && len(l.lengths) > 1 {
		// A clash in a late series must be found before the first is written.
		trial := timeline.Placer{Step: l.step}
		for _, rows := range l.extents() {
			if _, err := l.placeSeries(ctx, &trial, rows); err != nil {
				return err
			}
		}
	}
	placer := timeline.Placer{Step: l.step}
	for series, rows := range l.extents() {
		record, err := l.record(ctx, &placer, rows, channels)
		if err != nil {
			return err
		}
		if l.series != nil {
			for i, text := range splitSeries(l.labels[l.seriesSlot].texts[series])[:len(l.series)] {
				record.Fields = l.appendField(record.Fields, l.series[i], []byte(text), nil)
			}
		}
		for _, slot := range fields {
			first, err := l.values(slot, rows).Read(ctx, 0, 1)
			if err != nil {
				return err
			}
			if !first.IsNull(0) {
				record.Fields = append(record.Fields, raw.Field{Name: l.columns[l.channels[slot].column].Name, Value: scalarOf(first)})
			}
		}
		if err := emit(record); err != nil {
			return err
		}
	}
	placer.Note(l.file)
	if hint := l.seriesHint(); 4*placer.Repeats() > l.rows.Len() && hint != "" {
		l.file.Notef("many stamps repeat%s", hint)
	}
	return nil
}

// divideSlots tells the channels from the columns that describe a whole series, and leaves out empty ones without a name.
func (l *loader) divideSlots() (channels, fields []int, err error) {
	for slot, channel := range l.channels {
		name := l.columns[channel.column].Name
		if l.unnamed[channel.column] && l.stats[slot].values == 0 {
			continue
		}
		l.stats[slot].note(l.table, name)
		isField := l.named[channel.column] || l.series != nil && name == "split"
		if isField {
			if isField, err = l.isConstant(slot); err != nil {
				return nil, nil, err
			}
		}
		if isField {
			fields = append(fields, slot)
		} else {
			channels = append(channels, slot)
		}
	}
	if len(channels) == 0 {
		return nil, nil, errNoChannels
	}
	return channels, fields, nil
}

// isConstant reports whether a slot has one value within each series.
func (l *loader) isConstant(slot int) (bool, error) {
	buffer := make([]uint64, 1<<12)
	for _, rows := range l.extents() {
		// Each piece begins with the last cell of the one before.
		for done := int64(0); done < rows.n-1; done += int64(len(buffer)) - 1 {
			piece := buffer[:min(int64(len(buffer)), rows.n-done)]
			if err := l.rows.Read(slot, rows.start+done, piece); err != nil || len(slices.Compact(piece)) > 1 {
				return false, err
			}
		}
	}
	return true, nil
}

func scalarOf(t *tensor.Tensor) any {
	switch data := t.Data().(type) {
	case []string:
		return data[0]
	case []bool:
		return data[0]
	}
	wide, _ := t.Cast(tensor.Float64)
	if t.DType().IsInteger() {
		return int64(tensor.Data[float64](wide)[0])
	}
	return tensor.Data[float64](wide)[0]
}

func (l *loader) record(ctx context.Context, placer *timeline.Placer, rows extent, slots []int) (*raw.Record, error) {
	record, placement := &raw.Record{}, &timeline.Placement{}
	var err error
	if l.clock == nil {
		placement.Axis, err = l.untimedAxis(l.step, rows.n)
	} else if placement, err = l.placeSeries(ctx, placer, rows); err == nil {
		record = placement.Record()
	}
	if err != nil {
		return nil, err
	}
	for _, slot := range slots {
		column, values := &l.columns[l.channels[slot].column], l.values(slot, rows)
		channel := raw.Channel{Name: column.Name, Unit: column.Unit, DType: values.dtype, Axis: placement.Axis, Values: placement.Values(values)}
		if l.channels[slot].class != classNumber {
			channel.Unit = ""
		} else if unit := l.channels[slot].unit; unit != "" {
			channel.Unit = unit
		}
		record.Channels = append(record.Channels, channel)
	}
	return record, nil
}

// untimedAxis returns the axis of n steps that have no date.
func (t *table) untimedAxis(step stamp.Step, n int64) (*timef.Axis, error) {
	if step.IsCalendar() {
		t.file.Notef("steps of %s have no length without a date, so the values have only their order", step)
	}
	return step.Axis(nil, n)
}

func (l *loader) placeSeries(ctx context.Context, placer *timeline.Placer, rows extent) (*timeline.Placement, error) {
	store, slot := l.rows, l.timeSlot
	placement, err := placer.Place(ctx, timeline.Stamps{Frame: l.clock.frame, Len: rows.n, Read: func(start int64, dst []int64) error {
		return store.Read(slot, rows.start+start, spill.View[uint64](dst))
	}})
	if clash, ok := errors.AsType[*timeline.ClashError](err); ok {
		var lines [2]uint64
		if err := store.Read(l.lineSlot, rows.start+clash.Index-1, lines[:]); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%ss %d and %d: %w%s", l.source.Noun, lines[0], lines[1], clash, l.seriesHint())
	}
	return placement, err
}

// seriesHint names a column that could tell series apart, as the end of a sentence.
func (l *loader) seriesHint() string {
	if l.series != nil {
		return ""
	}
	for slot, channel := range l.channels {
		name := l.columns[channel.column].Name
		if channel.class == classText && len(l.labels[slot].texts) > 1 || slices.Contains(stamp.Words(name), "id") {
			return fmt.Sprintf("; if the table holds several series, name their column, as in --series %q", name)
		}
	}
	return ""
}

func (l *loader) values(slot int, rows extent) *storedValues {
	v := &storedValues{store: l.rows, heap: l.heap, labels: l.labels[slot].texts, slot: slot, extent: rows}
	column, s := &l.columns[l.channels[slot].column], &l.stats[slot]
	switch class := l.channels[slot].class; {
	case class == classBool:
		v.dtype = timef.Bool
	case class == classText:
		// Few labels, or ones that repeat, are categories.
		if v.dtype = timef.String; !s.wide && s.values > 0 && (len(v.labels) <= 16 || 2*int64(len(v.labels)) <= s.values) && l.classOf(l.channels[slot].column) != classStamp {
			v.dtype = timef.Enum
		}
	case column.isDeclared() && !column.Whole:
		v.dtype = column.DType
	case s.real || s.wide || s.values == 0:
		v.dtype = timef.Float64
	default:
		v.dtype = timef.Int32
	}
	return v
}

// storedValues is one channel of one series in the store.
type storedValues struct {
	store  *spill.Store
	heap   *spill.Heap
	labels []string
	slot   int
	extent
	dtype timef.DType
}

func (v *storedValues) Len() int64 { return v.n }

func (v *storedValues) Read(_ context.Context, start, end int64) (*tensor.Tensor, error) {
	if err := timef.CheckRange(start, end, v.n); err != nil {
		return nil, err
	}
	cells := make([]uint64, end-start)
	if err := v.store.Read(v.slot, v.start+start, cells); err != nil {
		return nil, err
	}
	valid := TakeNulls(cells)
	if v.dtype.Tensor() != tensor.String {
		values, err := tensor.New(spill.View[float64](cells)).Cast(v.dtype.Tensor())
		if err != nil {
			return nil, err
		}
		return values.WithValidity(valid), nil
	}
	texts := make([]string, len(cells))
	for i, code := range cells {
		if code < uint64(len(v.labels)) {
			texts[i] = v.labels[code]
		}
	}
	return tensor.New(texts).WithValidity(valid), v.heap.Resolve(cells, texts)
}

// TakeNulls sets each cell that is [Null] to 0, and returns which were not. Without any it returns nil.
func TakeNulls(cells []uint64) (valid []bool) {
	if !slices.Contains(cells, Null) {
		return nil
	}
	valid = make([]bool, len(cells))
	for i, bits := range cells {
		if valid[i] = bits != Null; !valid[i] {
			cells[i] = 0
		}
	}
	return valid
}
