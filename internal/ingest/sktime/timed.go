package sktime

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/delimited"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// eachPair passes on the two halves of each (time,value) in a channel.
func eachPair(text []byte, visit func(when, value []byte) error) error {
	for n := 1; ; n++ {
		if text = bytes.TrimLeft(text, ", \t"); len(text) == 0 {
			return nil
		}
		pair, rest, closed := bytes.Cut(text, []byte(")"))
		comma := bytes.LastIndexByte(pair, ',')
		if !closed || text[0] != '(' || comma < 0 {
			return fmt.Errorf("value %d: %s is not a pair such as (2020-01-31 12:00:00,1.5), which @timestamps true promises", n, cell.Quote(pair))
		}
		if err := visit(cell.Trim(pair[1:comma]), pair[comma+1:]); err != nil {
			return fmt.Errorf("value %d: %w", n, err)
		}
		text = rest
	}
}

// findLayout reads ahead until the layout of the stamps is clear.
func (r *reader) findLayout(ctx context.Context) (*stamp.Layout, error) {
	zone, err := stamp.LoadZone(r.opts.Timezone)
	if err != nil {
		return nil, err
	}
	r.placer.Step = r.placer.Step.In(zone)
	if r.opts.DateFormat != "" {
		return stamp.NewLayout(r.opts.DateFormat, zone)
	}
	var survey stamp.Survey
	for line, err := range delimited.Lines(ctx, r.file, r.opts, false) {
		if err != nil {
			return nil, err
		}
		if bytes.IndexByte([]byte("#%@"), line.Text[0]) >= 0 {
			continue
		}
		for _, part := range splitCase(line.Text) {
			_ = eachPair(part, func(when, _ []byte) error { survey.Add(when); return nil }) // faults are reported with their case
		}
		if !survey.IsOpen() {
			break
		}
	}
	if !survey.HasDates() && !survey.IsCalendar() {
		r.file.Notef("the stamps are read as steps, which give an order but no times (--date-format)")
		return stamp.NewLayout("steps", nil)
	}
	layout, remark, err := survey.Layout("time", zone)
	if remark != "" {
		r.file.Notef("%s (--date-format)", remark)
	}
	return layout, err
}

// readTimed gives each channel its own times, counted from the earliest of the case.
func (r *reader) readTimed(ctx context.Context, parts [][]byte) (*raw.Record, error) {
	record, zero := &raw.Record{}, int64(math.MaxInt64)
	var frame stamp.Frame
	var placements []*timeline.Placement
	var lastTimes []int64
	for dimension, text := range parts {
		var times []int64
		var sequence stamp.Sequence
		name := channelName(dimension)
		vector := r.codes.Vector(name)
		err := eachPair(text, func(when, value []byte) error {
			if times == nil {
				r.opts.UseForStamp(when)
			}
			s, ok := r.layout.Parse(when)
			if !ok {
				return fmt.Errorf("%s %s", cell.Quote(when), r.layout.Explain(when))
			}
			if frame != 0 && s.Frame != frame {
				return fmt.Errorf("%s %s", cell.Quote(when), stamp.Mismatch(s.Frame, frame))
			}
			micros, _ := sequence.Next(s)
			frame, times = s.Frame, append(times, micros)
			return vector.AppendText(value)
		})
		if err == nil {
			err = sequence.Disorder()
		}
		if err == nil && len(times) == 0 {
			continue
		}
		values := []*tensor.Tensor{r.codes.Remove(vector.Take(), name)}
		var placement *timeline.Placement
		if err == nil && slices.Equal(times, lastTimes) && slices.IsSorted(times) {
			placement = placements[len(placements)-1]
		} else if err == nil {
			placement, err = r.placer.PlaceHeld(ctx, frame, times, values)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		placements, lastTimes, zero = append(placements, placement), times, min(zero, placement.First)
		record.Channels = append(record.Channels, raw.Channel{Name: name, DType: timef.Float64, Values: placement.Values(timef.ValuesOf(values[0]))})
	}
	for i, placement := range placements {
		placement.CountFrom(zero)
		record.Channels[i].Axis = placement.Axis
	}
	record.Start, record.Zoneless = frame.Start(zero)
	return record, nil
}
