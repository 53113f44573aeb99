package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// signalRow is a signal whose values and axis are still to be attached.
type signalRow struct {
	signal         *timef.Signal
	axisID, length int64
	stored         StoredValues
	extra          kept
}

func (g *Graph) loadSignals(ctx context.Context, sources map[int64]*timef.Source) (ids []int64, err error) {
	var rows []*signalRow
	var rowOf byID[signalRow]
	err = g.c.each(ctx, "SELECT signal_id, key, source_id, name, axis_id, n_values, coalesce(null_count, -1), metadata, "+specColumns+
		" FROM signals WHERE "+among("source_id", slices.Collect(maps.Keys(sources)))+" ORDER BY position, signal_id", func(row *duck.Rows) error {
		signal := &timef.Signal{ID: row.Int(0), Key: row.Text(1), Name: g.names.text(row, 3)}
		if g.signals.get(signal.ID) != nil {
			return g.c.wrong("signal", signal.ID, errRepeatedID)
		}
		pending := &signalRow{signal: signal, axisID: row.Int(4), length: row.Int(5), stored: StoredValues{NullCount: row.Int(6)}}
		var specErr, metadataErr error
		signal.Spec, specErr = g.specs.read(row, 8)
		signal.Metadata, pending.extra, metadataErr = g.metadata.decode(row.Bytes(7))
		source := sources[row.Int(2)]
		source.Signals = append(source.Signals, signal)
		g.signals.put(signal.ID, signal)
		rowOf.put(signal.ID, pending)
		rows, ids = append(rows, pending), append(ids, signal.ID)
		return g.c.wrong("signal", signal.ID, cmp.Or(specErr, metadataErr))
	})
	if err != nil {
		return nil, err
	}
	err = g.c.each(ctx, "SELECT signal_id, "+chunkColumns+" FROM signal_chunks WHERE "+among("signal_id", ids)+
		" ORDER BY signal_id, chunk_index", func(row *duck.Rows) error {
		chunk, err := readChunk(row, 1, g.names)
		stored := &rowOf.get(row.Int(0)).stored
		stored.Chunks = append(stored.Chunks, chunk)
		return g.c.wrong("signal", row.Int(0), err)
	})
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if err := checkChunks(row.stored.Chunks, row.length); err != nil {
			return nil, g.c.wrong("signal", row.signal.ID, err)
		}
		if row.signal.Values, err = g.storage.Values(row.signal.Spec, row.stored); err != nil {
			return nil, g.c.wrong("signal", row.signal.ID, err)
		}
	}
	return ids, g.attachAxes(ctx, rows)
}

func (g *Graph) attachAxes(ctx context.Context, rows []*signalRow) error {
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.axisID
	}
	ids = absent(&g.axes, ids)
	err := g.c.each(ctx, "SELECT axis_id, key, "+axisColumns+" FROM axes WHERE "+among("axis_id", ids), func(row *duck.Rows) error {
		if g.axes.get(row.Int(0)) != nil {
			return g.c.wrong("axis", row.Int(0), errRepeatedID)
		}
		axis := readAxis(row, 2, g.names)
		if !isGeneratedAxisKey(row.Text(1)) {
			axis.Key = row.Text(1)
		}
		g.axes.put(row.Int(0), &axis)
		return nil
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	packed, err := g.c.packedValues(ctx, "Axis", append(ids, 0))
	if err != nil {
		return err
	}
	for _, row := range rows {
		axis := g.axes.get(row.axisID)
		if axis == nil {
			return g.c.corrupt("signal %d uses axis %d, which does not exist", row.signal.ID, row.axisID)
		}
		if axis.Kind == timef.AxisIrregular && axis.Offsets == nil {
			axis.Offsets, err = g.storage.Offsets(g.c.locateOffsets(row.axisID, axis, row.length, row.stored.Chunks, packed))
			if err != nil {
				return g.c.wrong("axis", row.axisID, err)
			}
		}
		row.signal.Axis = restoreAxis(axis, row.extra)
	}
	return nil
}

func (c *Catalog) locateOffsets(id int64, axis *timef.Axis, n int64, chunks []Chunk, packed map[slot]Packed) StoredOffsets {
	stored := StoredOffsets{AxisID: id, Len: n, First: axis.First, Last: axis.Last}
	if locator, ok := packed[slot{id, "time_offsets", 0}]; ok {
		stored.Packed = &locator
	} else if c.source.Manifest.Files.Tables != nil {
		stored.Beside = chunks
	}
	return stored
}

// restoreAxis applies what a signal's metadata kept of its axis. An irregular axis changes in place, because its
// signals must go on sharing it.
func restoreAxis(axis *timef.Axis, extra kept) *timef.Axis {
	key, hasKey := extra["axis_key"].(string)
	offset, hasOffset := extra["axis_offset_us"].(int64)
	if axis.Kind != timef.AxisIrregular && (hasKey || hasOffset) {
		axis = new(*axis)
	}
	if hasKey {
		axis.Key = key
	}
	if period := axis.Period; hasOffset && period.Num > 0 && offset%period.Num == 0 {
		axis.StartIndex, axis.Offset = axis.StartIndex-offset/period.Num*period.Den, offset
	}
	if step, ok := extra["calendar_step"].(string); ok && axis.Kind == timef.AxisIrregular {
		axis.CalendarStep = step
	}
	return axis
}
