package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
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
	l.keepSeriesNames()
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
func (t *table) untimedAxis(step period.Step, n int64) (*timef.Axis, error) {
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
		return nil, fmt.Errorf("%ss %d and %d: %w%s", l.source.Noun, lines[0], lines[1], clash, cmp.Or(l.seriesHint(), l.clashHint(clash)))
	}
	return placement, err
}

// clashHint names what else can be done about two stamps in a slot, as the end of a sentence.
func (l *loader) clashHint(clash *timeline.ClashError) string {
	if clash.MayBeFold && l.clock.frame == stamp.Zoneless {
		return "; if the clocks were put back in that hour, give --timezone"
	}
	if l.step.IsCalendar() && l.clock.frame == stamp.UTC && l.zone == nil && l.columns[l.clock.columns[0]].Zone == nil {
		return "; days are counted in UTC unless --timezone names another zone"
	}
	return ", and a recipe's resample with the method mean averages them"
}
