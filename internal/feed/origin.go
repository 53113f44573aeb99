package feed

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/timeloom/timeloom/tensor"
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

func (t *timeline) stretch(from, to int64) Stretch {
	if t.isOrdinal() {
		return Stretch{From: from, To: to}
	}
	return Stretch{true, t.timeOf(t.clamp(from)), t.timeOf(t.clamp(to))}
}

// Origin describes an example of the first epoch at seed 0, without making its arrays.
func (e *Examples) Origin(ctx context.Context, row int64) (*Origin, error) {
	if row < 0 || row >= e.Len() {
		return nil, timef.Errorf(timef.ErrNotFound, "there is no example %d among %d", row, e.Len())
	}
	at, row := locate(e.ends, row)
	p := e.parts[at]
	found := p.index.at(row, 0, 0)
	r := &p.records[found.record]
	origin := &Origin{
		Dataset: p.data.location(), RecordID: p.data.index.RecordID(int(r.position)), RecordKey: p.data.key(int(r.position)),
		ChannelsLast: e.form.channelsLast, Packed: p.recipe.Pack != nil,
	}
	for g, group := range p.groups {
		var placed placement
		p.place(&placed, found, g)
		steps := &r.frames[g].timeline
		first, channels := placed.from+placed.skip, p.channels[group.first:][:group.channels]
		if g == 0 {
			origin.Stretch = steps.stretch(first, first+placed.kept+placed.horizon)
		}
		if found.track >= 0 {
			channels = p.channels[r.tracks[found.track].channel:][:1]
		}
		axis := timef.Axis{Kind: steps.kind, Period: steps.period, CalendarStep: steps.calendar}
		origin.Groups = append(origin.Groups, GroupOrigin{
			Name: group.name, Prefix: strings.TrimSuffix(e.form.groups[g].values, "values"), Channels: slices.Clone(channels),
			Rate: axis.Rate(), Start: first - placed.lead, Length: placed.kept, Horizon: placed.horizon,
		})
	}
	labels := e.form.newLabels(1)
	if labels == nil {
		return origin, nil
	}
	w := p.acquire(ctx)
	defer w.release()
	if err := w.addLabel(labels, 0, found); err != nil {
		return nil, err
	}
	origin.Label = new(e.form.labelText(labels))
	return origin, nil
}

func (f *form) labelText(label *tensor.Tensor) string {
	switch f.label {
	case classLabel:
		return fmt.Sprint(f.classes[tensor.Data[int64](label)[0]])
	case numberLabel:
		return fmt.Sprint(tensor.Data[float32](label)[0])
	}
	var names []string
	for class, hot := range tensor.Data[float32](label) {
		if hot != 0 {
			names = append(names, fmt.Sprint(f.classes[class]))
		}
	}
	return strings.Join(names, ", ")
}

// RowsOfClass returns up to limit examples that have a class, after skipping some, and how many have it in all.
func (e *Examples) RowsOfClass(ctx context.Context, class int, skip, limit int64) (rows []int64, total int64, err error) {
	if class < 0 || class >= len(e.form.classes) {
		return nil, 0, timef.Errorf(timef.ErrNotFound, "there is no class %d among %d", class, len(e.form.classes))
	}
	row := int64(0)
	for _, p := range e.parts {
		err := p.eachLabel(ctx, p.index, func(codes []float64, examples int64) {
			if slices.Contains(codes, float64(class)) {
				for i := max(skip-total, 0); i < examples && int64(len(rows)) < limit; i++ {
					rows = append(rows, row+i)
				}
				total += examples
			}
			row += examples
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
	position, err := p.data.positionOf(recordID)
	if err != nil {
		return nil, err
	}
	i, selected := sort.Find(len(p.records), func(i int) int { return position - int(p.records[i].position) })
	if !selected || slices.Equal(p.splits, []string{unassigned}) {
		return nil, nil
	}
	pieces, err := p.piecesOf(nil, i)
	for _, in := range pieces {
		if in.split != noSplit && in.from < in.to {
			stretches = append(stretches, SplitStretch{p.splits[in.split], p.records[i].frames[0].stretch(in.from, in.to)})
		}
	}
	return stretches, err
}
