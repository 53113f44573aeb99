package feed

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// Origin says where an example comes from and what its arrays hold, for those who draw it.
type Origin struct {
	Dataset   string `json:"dataset"`
	RecordID  int64  `json:"record_id,string"`
	RecordKey string `json:"record_key"`
	// Stretch is the part of the record that the example reads, with its future.
	Stretch
	// Label names the classes, or gives the number. It is nil if the recipe has no label.
	Label        *string       `json:"label"`
	Groups       []GroupOrigin `json:"groups"`
	ChannelsLast bool          `json:"channels_last"`
	// Packed says that batches hold the example inside a pack.
	Packed bool `json:"packed"`
}

// Stretch is a range of a record: microseconds if it is timed, and else steps.
type Stretch struct {
	Timed bool  `json:"timed"`
	From  int64 `json:"from"`
	To    int64 `json:"to"`
}

// GroupOrigin describes the arrays of one group of channels.
type GroupOrigin struct {
	Name string `json:"name"`
	// Prefix goes before the keys values, mask and so on.
	Prefix   string   `json:"prefix"`
	Channels []string `json:"channels"`
	Rate     string   `json:"rate"`
	Start    int64    `json:"start"`
	Length   int64    `json:"length"`
	Horizon  int64    `json:"horizon"`
}

func stretchOf(t *source.Timeline, steps source.Range) Stretch {
	if t.IsOrdinal() {
		return Stretch{From: steps.From, To: steps.To}
	}
	return Stretch{true, t.TimeOf(t.Clamp(steps.From)), t.TimeOf(t.Clamp(steps.To))}
}

// Origin describes an example of the first epoch at seed 0, without making its arrays.
func (e *Examples) Origin(ctx context.Context, row int64) (*Origin, error) {
	var found batch.Example
	if err := e.find(loader.Key{Row: row}, &found); err != nil {
		return nil, err
	}
	p := e.parts[found.Part]
	r := &p.Signals.Records[found.Record]
	origin := &Origin{
		Dataset: p.data.Location(), RecordID: p.data.ID(r.Position), RecordKey: p.data.Key(r.Position),
		ChannelsLast: p.channelsLast, Packed: p.padding.IsPacked(),
	}
	for g, group := range p.Signals.Groups {
		var at batch.Place
		p.padding.Place(&at, &found.Example, g)
		t, first, channels := &r.Frames[g].Timeline, at.From+at.Skip, p.Signals.Names[group.First:][:group.Channels]
		if g == 0 {
			origin.Stretch = stretchOf(t, source.Range{From: first, To: first + at.Kept + at.Horizon})
		}
		if found.Track >= 0 {
			channels = p.Signals.Names[r.Tracks[found.Track].Channel:][:1]
		}
		axis := timef.Axis{Kind: t.Kind, Period: t.Period, CalendarStep: t.Calendar}
		origin.Groups = append(origin.Groups, GroupOrigin{
			Name: group.Name, Prefix: group.Prefix(), Channels: slices.Clone(channels),
			Rate: axis.Rate(), Start: first - at.Lead, Length: at.Kept, Horizon: at.Horizon,
		})
	}
	if p.Labels == nil {
		return origin, nil
	}
	text, err := p.labelText(ctx, &found.Example)
	origin.Label = &text
	return origin, err
}

// labelText names the classes of a whole example, or gives its number.
func (p *program) labelText(ctx context.Context, e *window.Example) (_ string, err error) {
	codes, isFixed := p.Labels.Fixed(e)
	if !isFixed {
		r, c := p.Signals.Reader(ctx), p.Windows.Cut(e, 0)
		defer r.Release()
		r.Seek(e.Record, e.Split, e.Limit)
		codes = make([]float64, 1)
		err = p.Labels.Parts(r, &label.Scratch{}, codes, c.Range, c.From, max(c.Len(), 1), label.ContextLimit(e, &c))
	}
	var names []string
	for _, code := range slices.Compact(slices.Sorted(slices.Values(codes))) {
		if p.Labels.Classes == nil {
			names = append(names, fmt.Sprint(float32(code)))
		} else if !math.IsNaN(code) {
			names = append(names, fmt.Sprint(p.Labels.Classes[int(code)]))
		}
	}
	return strings.Join(names, ", "), err
}

// RowsOfClass returns up to limit examples that have a class, after skipping some, and how many have it in all.
func (e *Examples) RowsOfClass(ctx context.Context, class int, skip, limit int64) (rows []int64, total int64, err error) {
	if classes := len(e.parts[0].classes()); class < 0 || class >= classes {
		return nil, 0, timef.Errorf(timef.ErrNotFound, "there is no class %d among %d", class, classes)
	}
	row := int64(0)
	for _, p := range e.parts {
		err := p.eachLabel(ctx, p.listed, func(codes []float64, examples int64) bool {
			if slices.Contains(codes, float64(class)) {
				for i := max(skip-total, 0); i < examples && int64(len(rows)) < limit; i++ {
					rows = append(rows, row+i)
				}
				total += examples
			}
			row += examples
			return true
		})
		if err != nil {
			return nil, 0, err
		}
	}
	return rows, total, nil
}

// SplitStretch is a part of a record that belongs to a split.
type SplitStretch struct {
	Split string
	Stretch
}

// SplitsOf returns the parts of a record that are in some split. The record is one of the first dataset's.
func (e *Examples) SplitsOf(recordID int64) (stretches []SplitStretch, err error) {
	p := e.parts[0]
	position, err := p.data.PositionOf(recordID)
	if err != nil {
		return nil, err
	}
	record, isSelected := p.Signals.Find(position)
	if !isSelected || p.Windows.Splits.AreAbsent() {
		return nil, nil
	}
	pieces, err := p.Windows.Splits.Pieces(nil, record, window.EverySplit)
	for _, in := range pieces {
		if in.Len() > 0 {
			t := &p.Signals.Records[record].Frames[0].Timeline
			stretches = append(stretches, SplitStretch{p.Windows.Splits.Names[in.Split], stretchOf(t, in.Range)})
		}
	}
	return stretches, err
}
