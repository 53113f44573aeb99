package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// rowReader makes a record of each row of a table with a series per row.
type rowReader struct {
	*schema
	*rowShape
	notation notation
	all      []notation
	times    []int64
	frame    stamp.Frame
	placer   timeline.Placer
	padded   int
	codes    Codes
}

func (r *rowReader) read(ctx context.Context, emit func(*raw.Record) error) (err error) {
	t, shape := r.schema, r.rowShape
	r.placer, r.padded = timeline.Placer{Step: t.step, Zone: t.zone}, 0
	r.codes = Codes{File: t.file, Options: t.opts}
	if r.all, err = t.notations(nil); err != nil {
		return err
	}
	if t.source.Rest != nil && (shape.dated || shape.values[len(shape.values)-1] != t.width-1) {
		return errTooWide
	}
	// The steps of a series are one quantity, so they share the notation for which there is most evidence.
	evidence := func(c int) int { return t.profiles[c].points + t.profiles[c].commas }
	r.notation = r.all[slices.MaxFunc(shape.values, func(a, b int) int { return evidence(a) - evidence(b) })]
	if r.notation.mark == 0 {
		r.notation.mark = ','
	}
	if shape.dated {
		names := make([][]byte, len(shape.values))
		for i, c := range shape.values {
			names[i] = []byte(dateIn(t.columns[c].Name))
		}
		if r.times, r.frame, _, err = stamp.ParseAll("year", names, t.opts.DateFormat, t.zone, t.opts.FirstYear); err != nil {
			return fmt.Errorf("the header: %w", err)
		}
		t.opts.UseForStamp(names[0])
	}
	if shape.labelled {
		t.columns[0].Name = "label"
		t.file.Notef("each row is read as a label and a series (--layout)")
	} else {
		t.file.Notef("each row is read as a series, from %s to %s (--layout)", t.columns[shape.values[0]].Name, t.columns[shape.values[len(shape.values)-1]].Name)
	}
	if err := t.emitRows(ctx, r.record, emit); err != nil {
		return err
	}
	if r.placer.Note(t.file); r.padded > 0 {
		t.file.Notef("%s at the ends of rows taken for padding, and not stored", cell.Count(r.padded, "missing value"))
	}
	return r.codes.Check()
}

func (r *rowReader) record(ctx context.Context, b *Block, row int) (*raw.Record, error) {
	last, n := r.values[len(r.values)-1], int(b.Rows[row].Count)
	endsRow := last == r.width-1 && !r.dated
	if !endsRow || n > r.width && !r.headless {
		if err := r.checkWidth(b, row); err != nil {
			return nil, err
		}
	}
	vector := r.codes.Vector(r.channelName())
	add := func(c int) error {
		text := b.ownCell(row, c)
		if len(r.particular) > 0 && r.missingIn(c).has(text) {
			text = nil
		}
		value, kind := r.notation.read(text)
		if err := vector.AppendNumber(text, value, kind); err != nil {
			return r.cellError(b, row, c, "%v", err)
		}
		return nil
	}
	for _, c := range r.values {
		if endsRow && b.Typed == nil && c >= n {
			break
		}
		if err := add(c); err != nil {
			return nil, err
		}
	}
	for c := last + 1; endsRow && c < n; c++ {
		if err := add(c); err != nil {
			return nil, err
		}
	}
	record, err := r.series(ctx, &vector, b.Rows[row].Line)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.place(b.Rows[row].Line), err)
	}
	for c := range r.width {
		if _, isValue := slices.BinarySearch(r.values, c); !isValue && !r.dropped[c] && !r.isRowNumber(c) {
			record.Fields = r.appendField(record.Fields, c, b.Cell(row, c), &r.all[c])
		}
	}
	return record, nil
}

func (r *rowReader) channelName() string {
	if r.labelled {
		return "dim_0" // as the archive's .ts files have it
	}
	return "value"
}

// series returns a record with the vector as its channel, or with none if it is empty.
func (r *rowReader) series(ctx context.Context, vector *cell.Vector, line int64) (record *raw.Record, err error) {
	channel := raw.Channel{Name: r.channelName(), Unit: r.notation.unit, DType: timef.Float64}
	if r.dated {
		values := []*tensor.Tensor{r.codes.Remove(vector.Take(), channel.Name)}
		placement, err := r.placer.PlaceHeld(ctx, r.frame, r.times, values)
		if err != nil {
			return nil, err
		}
		record = placement.Record()
		channel.Axis, channel.Values = placement.Axis, placement.Values(timef.ValuesOf(values[0]))
		record.Channels = []raw.Channel{channel}
		return record, nil
	}
	record = &raw.Record{}
	if r.labelled {
		record.Label = "label"
	}
	if r.source.Rest != nil {
		channel.Values, err = r.spillRow(ctx, vector, line, channel.Name)
	} else {
		r.padded += vector.TrimEnd()
		channel.Values = timef.ValuesOf(r.codes.Remove(vector.Take(), channel.Name))
	}
	if err == nil && channel.Values.Len() > 0 {
		channel.Axis, err = untimedAxis(r.file, r.step, channel.Values.Len())
		record.Channels = []raw.Channel{channel}
	}
	return record, err
}

// spillRow returns the values of a row that is too long to hold: those in the vector, and then the rest of its line.
func (r *rowReader) spillRow(ctx context.Context, vector *cell.Vector, line int64, name string) (timef.Values, error) {
	stored := &storedValues{quantity: &quantity{dtype: timef.Float64}, store: spill.New(1, r.file.Scratch)}
	var spread cell.Spread
	var filled int64
	flush := func() error {
		values := vector.Take()
		cells := spill.View[uint64](tensor.Data[float64](values))
		for i := range cells {
			if values.IsNull(i) {
				cells[i] = Null
			} else {
				filled = stored.store.Len() + int64(i) + 1
			}
		}
		spread.Add(spill.View[float64](cells))
		return cmp.Or(ctx.Err(), stored.store.Append([][]uint64{cells}))
	}
	for b, err := range r.source.Rest(line) {
		if err = cmp.Or(err, flush()); err != nil {
			return nil, err
		}
		for c := range b.Spans {
			text := b.Cell(0, c)
			value, kind := r.notation.read(text)
			if err := vector.AppendNumber(text, value, kind); err != nil {
				return nil, fmt.Errorf("value %d: %w", stored.store.Len()+int64(c)+1, err)
			}
		}
	}
	err := flush()
	r.padded += int(stored.store.Len() - filled)
	stored.rows.add(extent{0, filled})
	stored.missing = r.codes.ofSeries(&spread, name)
	return stored, err
}
