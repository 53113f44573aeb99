// Package source is a release as recipes see it: records by position, with their signals, fields, events and tasks.
package source

import (
	"cmp"
	"context"
	"fmt"
	"sort"

	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// Dataset finds records and their values without SQL. It is safe for concurrent use.
type Dataset struct {
	reader    *release.Reader
	index     *release.Index
	positions map[int64]int32 // by record ID; nil if IDs rise with positions
}

// Signal is what is known of one without reading it.
type Signal struct {
	Name string
	Spec *timef.Spec
	Timeline
}

// Open returns the dataset of a reader, which must stay open.
func Open(ctx context.Context, reader *release.Reader) (*Dataset, error) {
	index, err := reader.Index(ctx)
	if err != nil {
		return nil, err
	}
	d := &Dataset{reader: reader, index: index}
	for position := 1; position < index.Len() && d.positions == nil; position++ {
		if index.RecordID(position) <= index.RecordID(position-1) {
			d.positions = make(map[int64]int32, index.Len())
		}
	}
	for position := 0; d.positions != nil && position < index.Len(); position++ {
		d.positions[index.RecordID(position)] = int32(position)
	}
	return d, nil
}

// Len returns the number of records.
func (d *Dataset) Len() int { return d.index.Len() }

// Location returns the dataset's path or URL.
func (d *Dataset) Location() string { return d.reader.Dir().Location() }

// Fingerprint identifies the data, wherever it is kept.
func (d *Dataset) Fingerprint() string { return d.reader.Fingerprint() }

// Values returns the reader of stored values.
func (d *Dataset) Values() *values.Reader { return d.reader.Values() }

// IsRemote reports whether reads cross a network.
func (d *Dataset) IsRemote() bool {
	_, isLocal := d.reader.Dir().Local()
	return !isLocal
}

// ID returns a record's ID.
func (d *Dataset) ID(position int32) int64 { return d.index.RecordID(int(position)) }

// Key returns a record's key.
func (d *Dataset) Key(position int32) string { return d.index.RecordKey(int(position)) }

// Describe names a record by the ID that `timeloom show` takes.
func (d *Dataset) Describe(position int32) string { return fmt.Sprintf("record %d", d.ID(position)) }

// Clock returns a record's clock. A zone that this machine does not know counts as none.
func (d *Dataset) Clock(position int32) Clock {
	stored := d.index.Clock(int(position))
	if stored.Start == nil {
		return Clock{}
	}
	zone, _ := period.Zone(stored.Zone)
	return Clock{Start: *stored.Start, IsDated: true, IsZoneless: stored.Zoneless, Zone: zone}
}

// PositionOf returns the position of the record with an ID.
func (d *Dataset) PositionOf(id int64) (int32, error) {
	if id > 0 && id <= int64(d.Len()) && d.index.RecordID(int(id-1)) == id { // as after an import
		return int32(id - 1), nil
	}
	position, found := sort.Find(d.Len(), func(i int) int { return cmp.Compare(id, d.index.RecordID(i)) })
	if d.positions != nil {
		held, ok := d.positions[id]
		position, found = int(held), ok
	}
	if !found {
		return 0, timef.Errorf(timef.ErrFormat, "%s refers to record %d, which does not exist", d.Location(), id)
	}
	return int32(position), nil
}

// Signals appends a record's signals, in the producer's order.
func (d *Dataset) Signals(position int32, signals []Signal) []Signal {
	var dated Timeline // the last whose end was worked out
	for _, s := range d.index.Signals(int(position)) {
		axis := d.index.Axis(s)
		signals = append(signals, Signal{d.index.Name(s), d.index.Spec(s), Timeline{
			Kind: axis.Kind, Steps: d.index.Steps(s), Period: axis.Period, StartIndex: axis.StartIndex, Offset: axis.Offset,
			Stamps: d.index.Offsets(s), Calendar: axis.CalendarStep,
		}})
		if t := &signals[len(signals)-1].Timeline; t.Calendar != "" && t.IsStamped() {
			if t.Calendar != dated.Calendar || !t.InStepWith(&dated) {
				var end [1]int64
				d.Clock(position).Times(end[:], t, t.Steps)
				dated = *t
				dated.CalendarEnd = end[0]
			}
			t.CalendarEnd = dated.CalendarEnd
		}
	}
	return signals
}

// Storage returns what a decoder needs to read one of a record's signals. It may use the memory of buffer.
func (d *Dataset) Storage(position, signal int32, buffer *[1]values.Chunk) (*timef.Spec, []values.Chunk) {
	s := d.index.Signals(int(position))[signal]
	return d.index.Spec(s), d.index.Chunks(s, buffer)
}

// Remember returns what compute finds in so many steps of the dataset. If they are many, the result is kept on disk
// under a key, which must say all that it depends on.
func Remember[T any](d *Dataset, steps int64, key []any, compute func() (T, error)) (T, error) {
	const worthKeeping = 1 << 22
	if steps < worthKeeping {
		return compute()
	}
	return release.Remember(d.reader, fmt.Sprintf("%#v", key), compute)
}
