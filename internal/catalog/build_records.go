package catalog

import (
	"cmp"
	"context"

	"github.com/timeloom/timeloom/internal/units"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// AddRecord stores a record's own row. Its clock must be set.
func (b *Builder) AddRecord(record *timef.Record) error {
	clock, extra := record.Clock, b.keptKey(record.ID, record.Key)
	extra.setIf(!b.isSchema3() && clock.ID != record.ID, "clock", clock.ID)
	extra.setIf(clock.Zoneless, "zoneless", true)
	extra.setIf(clock.Zone != "", "zone", clock.Zone)
	metadata, err := b.metadata(record.Metadata, extra)
	if err != nil {
		return err
	}
	span, timed := cmp.Or(record.TimeSpan, &timef.Window{}), record.TimeSpan != nil
	return b.rankedRow("records", rank{id: record.ID}).Int(record.ID).Text(record.Key).Int(clock.ID).
		IntIf(clock.Start != nil, *cmp.Or(clock.Start, new(int64))).IntIf(timed, span.Start).IntIf(timed, span.End).
		Text(metadata).EndRow()
}

// AddSource stores a source's own row. parentID is 0 for a root.
func (b *Builder) AddSource(source *timef.Source, recordID, parentID int64) error {
	metadata, err := b.metadata(source.Metadata, b.keptKey(source.ID, source.Key))
	if err != nil {
		return err
	}
	return b.rankedRow("sources", rank{id: source.ID}).Int(source.ID).Text(source.Key).Int(recordID).IntIf(parentID != 0, parentID).
		Text(source.Name).Text(metadata).EndRow()
}

// PlacedSignal is what a signal's row needs beside the signal.
type PlacedSignal struct {
	SourceID, AxisID int64
	// Position, from 1, is the signal's place in its record, if that does not follow from its ID. Otherwise it is 0.
	Position int
	// Spec is the one that all signals of its type share, and SpecNumber its index in [Settled].
	Spec       *timef.Spec
	SpecNumber int
	Stored     StoredValues
}

// AddSignal stores a signal's own row and its chunks.
func (b *Builder) AddSignal(ctx context.Context, signal *timef.Signal, placed PlacedSignal) error {
	if spec := placed.Spec; !b.isSchema3() && len(spec.Shape) > 0 && spec.DType.Tensor() == tensor.String {
		return timef.Errorf(timef.ErrInvalid, "spec %q has a tensor of %s at each step, which timenet misreads in format 0.11; use --format schema3", spec.Type, spec.DType)
	}
	extra, axis := b.keptKey(signal.ID, signal.Key), signal.Axis
	b.keepSpec(&extra, placed.Spec)
	extra.setIf(placed.Position > 0, "position", placed.Position)
	extra.setIf(b.isSchema3() && axis.Key != "", "axis_key", axis.Key)
	extra.setIf(!b.isSchema3() && axis.Kind == timef.AxisRegular && axis.Offset != 0, "axis_offset_us", axis.Offset)
	extra.setIf(axis.Kind == timef.AxisIrregular && axis.CalendarStep != "", "calendar_step", axis.CalendarStep)
	metadata, err := b.metadata(signal.Metadata, extra)
	if err != nil {
		return err
	}
	b.signalsBySpec[placed.SpecNumber]++
	err = b.rankedRow("signals", rank{id: signal.ID}).Int(signal.ID).Text(signal.Key).Int(placed.SourceID).Text(signal.Name).
		Int(placed.AxisID).Int(int64(placed.SpecNumber)).Int(signal.Values.Len()).
		IntIf(placed.Stored.NullCount >= 0, placed.Stored.NullCount).Text(metadata).EndRow()
	for i, chunk := range placed.Stored.Chunks {
		err = cmp.Or(err, b.row("signal_chunks").Int(signal.ID).Int(int64(i)).Text(chunk.Path).TextOrNull(chunk.Source).
			Int(chunk.Major).IntIf(chunk.Minor >= 0, chunk.Minor).Int(chunk.Len).EndRow())
	}
	return cmp.Or(err, ctx.Err())
}

func (b *Builder) keepSpec(extra *kept, spec *timef.Spec) {
	extra.setIf(b.storedUnit(spec.Unit) == "" && (spec.Unit != "" || !b.isSchema3()), "unit", spec.Unit)
	if b.isSchema3() {
		extra.setIf(spec.Missing != nil && spec.Missing.Reason == "", "missing_reason", "")
		return
	}
	if spec.Missing != nil {
		extra.setIf(spec.Missing.Reason != "", "missing_reason", string(spec.Missing.Reason))
		extra.setIf(spec.Missing.Description != "", "missing_description", spec.Missing.Description)
	}
	extra.setIf(spec.Modality != "" && spec.Modality != timef.ModalityTimeSeries, "modality", string(spec.Modality))
}

// storedUnit returns unit if timenet parses it, and else nothing: one unit that does not parse fails its whole read.
func (b *Builder) storedUnit(unit string) string {
	parses, known := b.units[unit]
	if !known {
		if _, parses = units.LongForm(unit); len(b.units) < memoSize {
			b.units[unit] = parses
		}
	}
	if parses {
		return unit
	}
	return ""
}

func (b *Builder) addSpec(number int64, spec *timef.Spec) error {
	var shape []int64
	for _, length := range spec.Shape {
		shape = append(shape, int64(length))
	}
	missing := cmp.Or(spec.Missing, &timef.Missing{})
	return b.row("specs").Int(number).Text(spec.Type).Text(spec.Name).TextOrNull(b.storedUnit(spec.Unit)).Text(string(spec.DType)).
		TextsIf(true, spec.Categories).Ints(shape).TextsIf(true, spec.DimensionNames).
		TextIf(spec.Missing != nil, string(cmp.Or(missing.Reason, timef.MissingNotRecorded))).TextOrNull(missing.Description).
		Text(string(cmp.Or(spec.Modality, timef.ModalityTimeSeries))).EndRow()
}
