package truth

import (
	"context"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// Clock says what times count. It is the most that all records know.
type Clock string

// The clocks. All but Steps count microseconds.
const (
	Instants  Clock = "instants" // since 1970 in UTC
	Wall      Clock = "wall"     // the same, as the record's clocks show them
	Durations Clock = "durations"
	Steps     Clock = "steps"
)

// unknownTime is NumPy's NaT. It stands for the steps after the end of an irregular record.
const unknownTime = math.MinInt64

// times fills dst with the times of the reader's record from a step on.
func (c Clock) times(r *signal.Reader, dst []int64, from int64) {
	if c == "" {
		return
	}
	if c == Steps {
		for i := range dst {
			dst[i] = from + int64(i)
		}
		return
	}
	clock, t := r.Data.Clock(r.Position), &r.Frames[0].Timeline
	areKnown := clock.Times(dst, t, from)
	for i, time := range dst {
		switch {
		case !areKnown && from+int64(i) >= t.Steps:
			dst[i] = unknownTime
		case c == Instants:
			dst[i] += clock.Start
		case c == Wall:
			dst[i] = clock.Wall(time)
		}
	}
}

// Records describes the records that have examples, in the order of their positions.
type Records struct {
	Positions []int64
	Keys      []string
	// Fields hold a value for each record, or nil.
	Fields map[string][]any
	Clock  Clock
	// Zone is the one that all records are in, or else UTC.
	Zone string
}

// Records reads the keys, fields and clocks of the records.
func (x *Examples) Records(ctx context.Context) (*Records, error) {
	data := x.Signals.Data
	records, clocks, zones := &Records{Fields: map[string][]any{}, Zone: "UTC"}, map[Clock]bool{}, map[string]bool{}
	previous := int32(-1)
	for e := range x.Index.Runs() {
		if r := &x.Signals.Records[e.Record]; e.Record != previous {
			records.Positions, records.Keys = append(records.Positions, int64(r.Position)), append(records.Keys, data.Key(r.Position))
			clock := data.Clock(r.Position)
			previous, clocks[clockOf(clock, &r.Frames[0].Timeline)], zones[clock.Zone.String()] = e.Record, true, true
			if records.Zone = clock.Zone.String(); len(zones) > 1 {
				records.Zone = "UTC"
			}
		}
	}
	poorestFirst := []Clock{Steps, Durations, Wall, Instants}
	records.Clock = poorestFirst[slices.IndexFunc(poorestFirst, func(c Clock) bool { return clocks[c] })]

	names, _ := x.Facts.Names(ctx)
	facts, err := data.ReadFacts(ctx, names)
	for i := 0; i < len(names) && err == nil; i++ {
		if values := facts.RecordField(names[i]); values != nil {
			for _, position := range records.Positions {
				records.Fields[names[i]] = append(records.Fields[names[i]], values[position])
			}
		}
	}
	return records, err
}

func clockOf(clock source.Clock, t *source.Timeline) Clock {
	switch {
	case t.IsOrdinal():
		return Steps
	case !clock.IsDated:
		return Durations
	case clock.IsZoneless:
		return Wall
	}
	return Instants
}
