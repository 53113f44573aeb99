package feed

import (
	"context"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/step"
	"github.com/timeloom/timeloom/internal/feed/window"
	"github.com/timeloom/timeloom/internal/progress"
)

// rawSignals lays out the channels again without filters. That reads no values, and leaves each step where it is.
func (p *program) rawSignals(ctx context.Context) (*signal.Signals, error) {
	if known := p.unfiltered.Load(); known != nil {
		return known, nil
	}
	plain := &program{
		Build: step.Build{Context: progress.With(ctx, nil), Errorf: p.Errorf, Normalize: p.Normalize, Fill: p.Fill, Fit: step.NewFit(), Units: p.Units},
		data:  p.data, options: p.options, skipped: map[string]int64{},
	}
	if p.Fit.IsGiven {
		plain.Fit = p.Fit
	}
	if err := plain.selectChannels(p.recipe.Without(step.Filter.Name)); err != nil {
		return nil, err
	}
	plain.Signals.RecordEnds, plain.Signals.TargetEnds = p.Signals.RecordEnds, p.Signals.TargetEnds
	plain.Signals.SplitEnds = p.Signals.SplitEnds
	p.unfiltered.Store(plain.Signals)
	return plain.Signals, nil
}

// addRaw gives the raw steps to each row of a panel that filters or augmentation changed.
func (in *inspector) addRaw(ctx context.Context, panel *Panel, e *window.Example, at *batch.Place) error {
	if !step.Filter.In(in.recipe) && in.batched.Edits == nil {
		return nil
	}
	unfiltered, err := in.rawSignals(ctx)
	if err != nil {
		return err
	}
	own, plain := in.Signals.Reader(ctx), unfiltered.Reader(ctx)
	defer own.Release()
	defer plain.Release()
	own.Seek(e.Record, e.Split, e.Limit)
	plain.Seek(e.Record, e.Split, e.Limit)
	var scratch scale.Scratch
	for _, row := range panel.Rows {
		track := slices.IndexFunc(own.Tracks[:own.Channels], func(t signal.Track) bool { return int(t.Channel) == row.channel })
		if row.channel < 0 || track < 0 {
			continue
		}
		by, err := in.Scaler.Read(own, &scratch, e, track, &at.Cut, make([]float32, at.Len()), nil)
		if err != nil {
			return err
		}
		values, mask := in.Steps(row)
		raw := slices.Repeat([]float32{float32(math.NaN())}, len(values))
		if at.Horizon > 0 {
			plain.EndTrackAt(track, e.Anchor)
		}
		err = readScaled(plain, track, at.From+at.Skip, raw[at.Column:][:at.Kept], by)
		if plain.EndTrackAt(track, signal.NoLimit); err == nil && len(row.Pieces) > 1 {
			err = readScaled(plain, track, at.To, raw[panel.Context:][:at.Horizon], by)
		}
		if err != nil {
			return err
		}
		row.keepIfChanged(raw, values, mask)
	}
	return nil
}

func readScaled(r *signal.Reader, track int, from int64, dst []float32, by scale.Scaling) error {
	steps, err := signal.Raw(r, track, from, make([]float64, len(dst)))
	for i, value := range steps {
		dst[i] = float32((value - by.Loc) / by.Scale)
	}
	return err
}

// keepIfChanged sets Raw unless it differs from the row only by rounding.
func (row *Row) keepIfChanged(raw, values []float32, mask []bool) {
	const rounding = 1e-5 // of the range
	var before, after spread
	farthest, masksDiffer := 0.0, false
	for i, value := range raw {
		isObserved := before.add(value)
		if masksDiffer = masksDiffer || isObserved != mask[i]; mask[i] && after.add(values[i]) && isObserved {
			farthest = max(farthest, math.Abs(float64(value)-float64(values[i])))
		}
	}
	if !masksDiffer && farthest <= rounding*(before.most-before.least) {
		return
	}
	row.Raw = raw
	if before.count > 0 && after.count > 0 && (before.least > after.most || before.most < after.least) {
		row.RawShift = before.sum/before.count - after.sum/after.count
	}
}

// spread is the range and the sum of some finite numbers.
type spread struct{ least, most, sum, count float64 }

// add reports whether a step is observed.
func (s *spread) add(step float32) bool {
	value := float64(step)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return !math.IsNaN(value)
	}
	if s.count == 0 {
		s.least, s.most = value, value
	}
	*s = spread{min(s.least, value), max(s.most, value), s.sum + value, s.count + 1}
	return true
}
