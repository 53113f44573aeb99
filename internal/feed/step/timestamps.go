package step

import (
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/tensor"
)

// Timestamps adds the time of each step.
var Timestamps = &Step[bool]{
	Key:        recipe.Key[bool]{Name: "timestamps", Doc: "Adds the time of each step.", Syntax: recipe.Flag},
	Does:       [phases]func(*Build, bool) error{Learn: checkTimes, Columns: addTimestamps},
	HasDefault: true,
}

func checkTimes(b *Build, areWanted bool) error {
	isUneven := func(f signal.Frame) bool { return f.IsStamped() && f.Calendar == "" }
	hasUneven := func(r signal.Record) bool { return slices.ContainsFunc(r.Frames, isUneven) }
	if !areWanted && b.Windows.AreWhole() && slices.ContainsFunc(b.Signals.Records, hasUneven) {
		progress.Note(b.Context, "steps are unevenly spaced, which examples do not show (timestamps, resample)")
	}
	for _, group := range b.Signals.Groups {
		if areWanted && group.Untimed != "" {
			return b.Errorf("timestamps", "%s has no times", group.Untimed)
		}
	}
	return nil
}

func addTimestamps(b *Build, areWanted bool) (err error) {
	for g := 0; areWanted && g < len(b.Signals.Groups) && err == nil; g++ {
		prefix := b.Signals.Groups[g].Prefix()
		context, future := b.stepAxes(g)
		c := &timeColumn{errorf: b.Errorf, keys: []batch.Key{{Name: prefix + "time", DType: tensor.Int64, Axes: []batch.Axis{context}, Group: g}}}
		if b.Windows.HasHorizon() {
			c.keys = append(c.keys, batch.Key{Name: prefix + "future_time", DType: tensor.Int64, Axes: []batch.Axis{future}, Group: g})
		}
		err = b.add("timestamps", batch.OfRecord, c)
	}
	return err
}

type timeColumn struct {
	keys   []batch.Key
	errorf recipe.Errorf
}

func (c *timeColumn) Keys() []batch.Key { return c.keys }

func (c *timeColumn) Fill(w *batch.Worker, e *batch.Example, row batch.Row) error {
	at, t := &e.Places[c.keys[0].Group], &w.Frames[c.keys[0].Group].Timeline
	var clock source.Clock
	if at.To+at.Horizon > t.Steps {
		clock = w.Data.Clock(w.Position)
	}
	clock.Times(batch.Cells[int64](row, 0)[at.Column:][:at.Kept], t, at.From+at.Skip)
	if len(c.keys) > 1 && !clock.Times(batch.Cells[int64](row, 1)[:at.Horizon], t, at.To) {
		return noFutureTimes(w, c.errorf, "timestamps")
	}
	return nil
}

func noFutureTimes(w *batch.Worker, errorf recipe.Errorf, key string) error {
	return errorf(key, "%s has irregular times, so those after its end are unknown; resample it, or import it with --freq", w.Describe(w.Number))
}
