package step

import (
	"cmp"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/tensor"
)

// AddCore adds the columns that no key needs to ask for: the targets, the label, and where each example comes from.
func AddCore(b *Build) error {
	for g, group := range b.Signals.Groups {
		var channels []int
		if !b.Signals.IsUnivariate {
			channels = signal.Places(group.First, group.Channels)
		}
		targets, err := b.newSeries(group.Prefix(), batch.Targets, g, channels, true)
		if err != nil {
			return err
		}
		if err := cmp.Or(b.Part.Add(batch.OfRecord, targets), b.Part.Add(batch.OfRecord, extentColumn{group.Prefix(), g})); err != nil {
			return b.Errorf("channels", "the group %s %w", group.Name, err)
		}
	}
	var err error
	add := func(stage batch.Stage, key batch.Key, value func(*batch.Worker, *batch.Example) int64) {
		key.DType = tensor.Int64
		err = cmp.Or(err, b.add("", stage, &batch.Single[int64]{Key: key, Value: value}))
	}
	if b.Signals.Groups[0].Name != "" {
		err = b.add("channels", batch.OfRecord, extentColumn{})
	}
	add(batch.OfRecord, batch.Key{Name: "record", Padding: -1}, func(w *batch.Worker, _ *batch.Example) int64 { return int64(w.Position) })
	if b.Signals.IsUnivariate {
		add(batch.OfExample, batch.Key{Name: "channel", IsOptional: true}, func(w *batch.Worker, e *batch.Example) int64 {
			return int64(w.Tracks[e.Track].Channel)
		})
	}
	if tasks := b.Facts.Tasks; b.Facts.OfTasks {
		add(batch.OfExample, batch.Key{Name: "task"}, func(_ *batch.Worker, e *batch.Example) int64 { return tasks[e.Task].ID })
	}
	if err != nil || b.Labels == nil {
		return err
	}
	return addLabel(b)
}

// extentColumn says where an example starts in a group's steps, and how many of them are not padding.
type extentColumn struct {
	prefix string
	group  int
}

func (c extentColumn) Keys() []batch.Key {
	return []batch.Key{{Name: c.prefix + "start", DType: tensor.Int64, Group: c.group}, {Name: c.prefix + batch.LengthKey, DType: tensor.Int64, Group: c.group}}
}

func (c extentColumn) Fill(_ *batch.Worker, e *batch.Example, row batch.Row) error {
	at := &e.Places[c.group]
	batch.Cells[int64](row, 0)[0], batch.Cells[int64](row, 1)[0] = at.From+at.Skip-at.Lead, at.Kept
	return nil
}
