// Package extend merges the rows of a table into a stored record, with the axes that one import of both would give.
// It reads stored values only where the two overlap.
package extend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/timeline"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// Options are those of the import.
type Options struct {
	// Step is that of --freq, or zero, and Stride the distance between step numbers.
	Step   period.Step
	Stride int64
	// Pivoted says that each channel has its own rows.
	Pivoted bool
	// IsLocal says that --timezone places the times, and Where is the condition that the rows have met.
	IsLocal bool
	Where   string
}

// Result is the merged record.
type Result struct {
	// Time has its start, zone and first stamp, and no channels.
	Time     *raw.Record
	Channels []Channel
	// Values counts those that are new, and Inserted the rows that lie between stored ones.
	Values, Inserted int64
	// Precedes says that the first added row lies before the first stored one.
	Precedes bool
}

// Channel is one of either side, or of both.
type Channel struct {
	Stored *timef.Signal
	Added  *raw.Channel
	Axis   *timef.Axis
	Values *release.Splice
	// HasGaps says that neither side has some of its steps.
	HasGaps bool
}

// track is the rows that some channels share.
type track struct {
	// stored and added are nil where a side has no rows, and added also if they have no times.
	stored   *axisStamps
	added    timef.Offsets
	addedLen int64
	alignment
	placement *timeline.Placement
}

func (t *track) storedLen() int64 {
	if t.stored == nil {
		return 0
	}
	return t.stored.n
}

type span struct{ first, last int64 }

type merger struct {
	Result
	opts          Options
	frame         stamp.Frame
	zone          *time.Location
	step          period.Step
	stride        int64
	stored, added span
	tracks        []*track
}

// Record merges a series into a stored record of the same frame. Channels of one name must have one dtype.
func Record(ctx context.Context, stored *timef.Record, added *raw.Record, opts Options) (*Result, error) {
	m := &merger{opts: opts, frame: added.Series.Frame, step: opts.Step, stride: max(1, opts.Stride)}
	if m.step != (period.Step{}) {
		m.stride = 1
	}
	trackOf, err := m.pair(stored, added, opts.Pivoted)
	if err != nil {
		return nil, err
	}
	if m.frame == 0 {
		err = m.placeUntimed()
	} else {
		err = m.place(ctx, stored, added)
	}
	for i := 0; i < len(m.Channels) && err == nil; i++ {
		m.Channels[i].Axis = trackOf[i].placement.Axis
		err = m.splice(ctx, &m.Channels[i], trackOf[i])
	}
	return &m.Result, err
}

// pair lists the channels of both sides, and returns the track of each.
func (m *merger) pair(stored *timef.Record, added *raw.Record, pivoted bool) (trackOf []*track, err error) {
	places := map[string]int{}
	for i, signal := range stored.Signals() {
		if _, repeats := places[signal.Name]; repeats || len(signal.Spec.Shape) > 0 {
			return nil, fmt.Errorf("rows cannot continue its channel %s, which holds tensors or has a namesake", signal.Name)
		}
		places[signal.Name], m.Channels = i, append(m.Channels, Channel{Stored: signal})
	}
	for i := range added.Channels {
		c := &added.Channels[i]
		if place, isStored := places[c.Name]; isStored {
			m.Channels[place].Added = c
		} else {
			m.Channels = append(m.Channels, Channel{Added: c})
		}
	}
	zero := ZeroOf(stored.Clock.Start, stored.Metadata)
	for _, c := range m.Channels {
		if pivoted || m.tracks == nil {
			m.tracks = append(m.tracks, &track{})
		}
		t := m.tracks[len(m.tracks)-1]
		if trackOf = append(trackOf, t); c.Added != nil {
			t.added, t.addedLen = c.Added.Rows.Stamps, c.Added.Rows.Values.Len()
		}
		if c.Stored == nil {
			continue
		}
		own := &axisStamps{c.Stored.Axis, c.Stored.Values.Len(), zero}
		if t.stored = cmp.Or(t.stored, own); !areAlike(t.stored, own) {
			return nil, errors.New("its channels have different times, so a row cannot continue them all; if they are tags, give --pivot")
		}
	}
	return trackOf, nil
}

func areAlike(a, b *axisStamps) bool {
	x, _ := a.axis.Window(a.n)
	y, _ := b.axis.Window(b.n)
	return a.n == b.n && x == y
}

var firstStampKeys = []string{raw.FirstTime, raw.FirstStep, raw.FirstTimeOfDay}

// ZeroOf returns the stamp that a record's axes count from.
func ZeroOf(start *int64, metadata map[string]any) int64 {
	if start != nil {
		return *start
	}
	for _, key := range firstStampKeys {
		if first, err := strconv.ParseInt(fmt.Sprint(metadata[key]), 10, 64); err == nil {
			return first
		}
	}
	return 0
}

// SetTime gives a stored record the start, zone and first stamp of the result.
func (r *Result) SetTime(stored *timef.Record) {
	stored.Clock = &timef.Clock{ID: stored.Clock.ID, Start: r.Time.Start, Zoneless: r.Time.Zoneless, Zone: r.Time.Zone}
	for _, key := range firstStampKeys {
		delete(stored.Metadata, key)
	}
	for key, first := range r.Time.Metadata {
		if stored.Metadata == nil {
			stored.Metadata = timef.Metadata{}
		}
		stored.Metadata[key] = first
	}
}

func (m *merger) placeUntimed() error {
	m.Time = &raw.Record{}
	for _, t := range m.tracks {
		t.add(0, absent, t.storedLen())
		t.add(absent, 0, t.addedLen)
		axis, err := m.step.Axis(nil, t.steps())
		if err != nil {
			return err
		}
		t.placement = &timeline.Placement{Axis: axis}
	}
	return nil
}

func (m *merger) place(ctx context.Context, stored *timef.Record, added *raw.Record) (err error) {
	if err := m.findSpans(ctx); err != nil {
		return err
	}
	m.Precedes = m.added.first < m.stored.first
	m.zone = m.commonZone(stored.Clock.Zone, added.Zone)
	if err := m.checkRepeatedHour(); err != nil {
		return err
	}
	if m.step != (period.Step{}) || m.frame == stamp.Steps {
		err = m.placeOnGrid(ctx)
	} else {
		for _, t := range m.tracks {
			err = cmp.Or(err, m.placeByTime(ctx, t))
		}
	}
	if err != nil {
		return err
	}
	earliest := slices.MinFunc(m.tracks, func(a, b *track) int { return cmp.Compare(a.placement.First, b.placement.First) }).placement
	m.Time = earliest.Record()
	for _, t := range m.tracks {
		t.placement.CountFrom(earliest.First)
	}
	return nil
}

// checkRepeatedHour refuses rows that start in an hour which the clocks show twice, at a time that the stored rows have
// passed. They may be sent again, or be the second hour's.
func (m *merger) checkRepeatedHour() error {
	first := m.added.first
	if !m.opts.IsLocal || m.zone == nil || first > m.stored.last || first <= m.stored.first || !stamp.IsShownTwice(first, m.zone) {
		return nil
	}
	return fmt.Errorf("its rows start at %s, which the clocks of %s show twice; add it together with the file before it",
		stamp.Zoneless.Format(period.Wall(first, m.zone)), m.zone)
}

func ends(ctx context.Context, stamps timef.Offsets) (first, last int64, err error) {
	first, err = stampAt(ctx, stamps, 0)
	last, lastErr := stampAt(ctx, stamps, stamps.Len()-1)
	return first, last, cmp.Or(err, lastErr)
}

func (m *merger) findSpans(ctx context.Context) error {
	m.stored, m.added = span{math.MaxInt64, math.MinInt64}, span{math.MaxInt64, math.MinInt64}
	for _, t := range m.tracks {
		if t.added != nil {
			first, last, err := ends(ctx, t.added)
			if m.added = (span{min(m.added.first, first), max(m.added.last, last)}); err != nil {
				return err
			}
		}
		if t.stored != nil && m.frame == stamp.Steps {
			m.stored.first = t.stored.zero
		} else if t.stored != nil {
			window, isTimed := t.stored.axis.Window(t.stored.n - 1)
			if !isTimed {
				return errors.New("its stored steps have no times")
			}
			m.stored = span{min(m.stored.first, t.stored.zero+window.Start), max(m.stored.last, t.stored.zero+window.End)}
		}
	}
	return nil
}

// commonZone returns a zone that has the offsets of both sides, such as one in winter and one in summer.
func (m *merger) commonZone(storedName, addedName string) *time.Location {
	var marks []stamp.Mark
	var zones []*time.Location
	for i, side := range []span{m.stored, m.added} {
		zone, _ := period.Zone([]string{storedName, addedName}[i]) // Without a name, it is nil.
		if storedName == addedName {
			return zone
		}
		if zone != nil {
			zones = append(zones, zone)
		}
		for _, micros := range []int64{side.first, side.last} {
			marks = append(marks, stamp.Mark{Micros: micros, Offset: period.Wall(micros, zone) - micros})
		}
	}
	return stamp.ZoneOf(marks, zones)
}

func (m *merger) placeByTime(ctx context.Context, t *track) (err error) {
	if t.stored != nil && t.added != nil {
		if t.alignment, err = alignByTime(ctx, t.stored, t.added); err != nil {
			return err
		}
	} else {
		t.add(0, absent, t.storedLen())
		t.add(absent, 0, t.addedLen)
	}
	times := &release.Splice{DType: tensor.Int64}
	for i, r := range t.alignment {
		if r.stored != absent {
			times.Add(stampValues{t.stored}, r.stored, r.n)
			continue
		}
		if times.Add(stampValues{t.added}, r.added, r.n); i > 0 && i < len(t.alignment)-1 {
			m.Inserted += r.n
		}
	}
	stamps := timeline.Stamps{Frame: m.frame, Len: times.Len(), Zone: m.zone, Read: func(start int64, dst []int64) error {
		read, err := times.Read(ctx, start, start+int64(len(dst)))
		if err == nil {
			copy(dst, tensor.Data[int64](read))
		}
		return err
	}}
	if t.placement, err = keepRegular(ctx, t, stamps); t.placement == nil && err == nil {
		t.placement, err = new(timeline.Placer).Place(ctx, stamps)
	}
	return err
}

// keepRegular places rows that continue a regular axis at its period, without a pass over the stored times.
// It returns nil for any others.
func keepRegular(ctx context.Context, t *track, stamps timeline.Stamps) (*timeline.Placement, error) {
	if t.stored == nil || t.stored.axis.Kind != timef.AxisRegular || t.stored.axis.Period.Den != 1 || t.alignment[0].stored != 0 {
		return nil, nil
	}
	axis, added := t.stored.axis, &cursor{stamps: t.added}
	step := int64(0)
	for _, r := range t.alignment {
		if r.stored != absent && r.stored != step {
			return nil, nil
		}
		for i := int64(0); r.stored == absent && i < r.n; i++ {
			if added.at(ctx, r.added+i) != t.stored.zero+axis.TimeOf(step+i) {
				return nil, added.err
			}
		}
		step += r.n
	}
	return timeline.Placed(stamps, t.stored.zero+axis.TimeOf(0), timef.RegularAxis(axis.Period)), added.err
}
