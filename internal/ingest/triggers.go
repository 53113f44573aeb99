package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// takeTriggers replaces the channels of --triggers with events.
func (o *Options) takeTriggers(ctx context.Context, f *raw.File, record *raw.Record) error {
	for _, flag := range o.Triggers {
		name, channel, renamed := strings.Cut(flag, "=")
		if !renamed {
			channel = name
		}
		i := channelIndex(record.Channels, channel)
		if i < 0 {
			return fmt.Errorf("--triggers: there is no channel %q; the channels are %s", channel, channelNames(record.Channels))
		}
		events, err := triggerEvents(ctx, f, record.Channels[i], name)
		if err != nil {
			return fmt.Errorf("--triggers %s: %w", flag, err)
		}
		record.Events, record.Channels = append(record.Events, events...), slices.Delete(record.Channels, i, i+1)
	}
	for _, c := range record.Channels {
		if c.TriggerMask != 0 {
			f.Notef("%[1]s is a trigger channel, so batches hold it only if a recipe names it; --triggers '%[1]s' turns it into events", c.Name)
		}
	}
	return nil
}

// channelIndex finds a name that the user typed, whose case matters only where it tells two channels apart.
func channelIndex(channels []raw.Channel, name string) int {
	if i := slices.IndexFunc(channels, func(c raw.Channel) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(channels, func(c raw.Channel) bool { return strings.EqualFold(c.Name, name) })
}

func channelNames(channels []raw.Channel) string {
	var names []string
	for _, c := range channels {
		names = append(names, c.Name)
	}
	return strings.Join(summary.Shorten(names), ", ")
}

// triggerEvents returns a point at each step where the code rises, as MNE's find_events does.
func triggerEvents(ctx context.Context, f *raw.File, c raw.Channel, name string) (events []raw.Event, err error) {
	if c.Axis.Kind == timef.AxisOrdinal {
		return nil, errors.New("the steps have no times; import the file with --time or --freq")
	}
	const piece = 1 << 16
	previous := int64(0)
	for start := int64(0); start < c.Values.Len(); start += piece {
		values, err := c.Values.Read(ctx, start, min(start+piece, c.Values.Len()))
		if err != nil {
			return nil, err
		}
		numbers, err := values.Cast(tensor.Float64)
		if err != nil {
			return nil, fmt.Errorf("a trigger channel holds numbers: %w", err)
		}
		for i, number := range tensor.Data[float64](numbers) {
			if values.IsNull(i) || math.IsNaN(number) {
				continue
			}
			step, code := start+int64(i), int64(math.Round(number))&cmp.Or(c.TriggerMask, raw.AllBits)
			code = max(code, -code)
			switch {
			case step == 0 && code != 0:
				f.Notef("%s starts with the code %d, which gives no event (--triggers)", c.Name, code)
			case code > previous:
				onset, err := timeOfStep(ctx, c.Axis, step)
				if err != nil {
					return nil, err
				}
				events = append(events, raw.Event{Name: name, Text: strconv.FormatInt(code, 10), Onset: onset})
			case code != 0 && code < previous:
				f.Notef("the code of %s sometimes falls without reaching 0, which gives no event (--triggers)", c.Name)
			}
			previous = code
		}
	}
	return events, nil
}

func timeOfStep(ctx context.Context, axis *timef.Axis, step int64) (int64, error) {
	if axis.Kind == timef.AxisRegular {
		return axis.TimeOf(step), nil
	}
	offsets, err := axis.Offsets.Read(ctx, step, step+1)
	if err != nil {
		return 0, err
	}
	return offsets[0], nil
}
