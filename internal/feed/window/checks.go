package window

import (
	"math"
	"math/big"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// Checks returns the checks of signals that the key window asks for.
func (w *Windows) Checks() (checks []Check, err error) {
	if w.spec == nil {
		return nil, nil
	}
	if slices.ContainsFunc(w.signals.Records, func(r signal.Record) bool { return r.Frames[0].IsStamped() }) {
		checks = append(checks, w.checkGaps)
	}
	if w.spec.MinObserved != nil {
		checks = append(checks, w.checkObserved)
	}
	ranges, err := signal.Resolve(&w.signals.List, w.spec.MaxRange)
	if err != nil {
		return nil, w.errorf("window.max_range", "%w", err)
	}
	if slices.Max(ranges) > 0 {
		checks = append(checks, func(r *signal.Reader, _ int64) (Judge, error) {
			return (&rangeJudge{Windows: w, reader: r, most: ranges, tracks: make([]extremes, r.Layout.Targets)}).judge, nil
		})
	}
	return checks, nil
}

func (w *Windows) checkGaps(r *signal.Reader, _ int64) (Judge, error) {
	t := &r.Frames[0].Timeline
	if !t.IsStamped() || t.Calendar != "" && w.spec.MaxGap == 0 {
		return nil, nil
	}
	gaps, err := r.Data.Gaps(r.Context(), r.Position, t.Stamps, w.spec.MaxGap)
	if len(gaps) == 0 {
		return nil, err
	}
	return func(e *Example) (Verdict, error) {
		c := w.Cut(e, 0)
		switch next, _ := slices.BinarySearch(gaps, c.From+1); {
		case next == len(gaps):
			return Verdict{Holds: Always}, nil
		case gaps[next] < c.To+c.Horizon:
			return Verdict{DropGap, gaps[next] - c.From - 1}, nil
		default:
			return Verdict{Holds: gaps[next] - c.To - c.Horizon}, nil
		}
	}, err
}

// holes are the runs of missing steps in a track.
type holes []hole

type hole struct {
	source.Range
	earlier int64 // the missing steps before it
}

// before counts the missing steps before a step.
func (h holes) before(step int64) int64 {
	i := sort.Search(len(h), func(i int) bool { return h[i].From >= step })
	if i == 0 {
		return 0
	}
	return h[i-1].earlier + min(step, h[i-1].To) - h[i-1].From
}

func (h holes) with(steps source.Range) holes {
	if len(h) > 0 && h[len(h)-1].To == steps.From {
		h[len(h)-1].To = steps.To
		return h
	}
	return append(h, hole{steps, h.before(steps.From)})
}

// checkObserved asks that enough of a context's steps are observed, over all its targets.
func (w *Windows) checkObserved(r *signal.Reader, limit int64) (Judge, error) {
	layout := r.Layout
	found, hasHoles := make([]holes, layout.Targets), false
	targets := r.TracksWhere(func(t *signal.Track) bool { return int(t.Channel) < w.signals.Targets })
	err := r.Scan(targets, source.Range{To: limit}, func(b *signal.Block) error {
		b.Runs(func(steps source.Range, value float64) {
			if math.IsNaN(value) {
				found[b.Track], hasHoles = found[b.Track].with(steps), true
			}
		})
		return nil
	})
	if !hasHoles && len(layout.Frames) == 1 {
		return nil, err
	}
	var counted, needed int64
	return func(e *Example) (Verdict, error) {
		var steps, missing int64
		for t, holes := range found {
			if group := int(layout.Tracks[t].Group); e.Track < 0 || e.Track == int32(t) {
				c, f := w.Cut(e, group), &layout.Frames[group]
				inside := f.Clamp(c.To) - f.Clamp(c.From)
				steps, missing = steps+c.Len(), missing+c.Len()-inside+holes.before(c.To)-holes.before(c.From)
			}
		}
		if counted != steps {
			counted, needed = steps, -source.ShareOf(new(big.Rat).Neg(w.spec.MinObserved), steps)
		}
		if steps-missing < needed {
			return Verdict{Reason: DropMinObserved}, nil
		}
		return Verdict{}, nil
	}, err
}

// rangeJudge drops contexts in which a target's highest and lowest values differ by too much.
type rangeJudge struct {
	*Windows
	reader *signal.Reader
	most   []float64 // by channel; zero allows any
	tracks []extremes
}

func (j *rangeJudge) judge(e *Example) (Verdict, error) {
	for t := range j.tracks {
		track := &j.reader.Tracks[t]
		if most := j.most[track.Channel]; most > 0 && (e.Track < 0 || e.Track == int32(t)) {
			spread, err := j.tracks[t].spread(j.reader, t, j.Cut(e, int(track.Group)).Range)
			if err != nil || spread > most {
				return Verdict{Reason: DropMaxRange}, err
			}
		}
	}
	return Verdict{}, nil
}

// extremes follows the highest and the lowest value of a window that slides along a track.
type extremes struct {
	seen source.Range
	// Each holds the steps that no later one reaches, so its first is the extreme. The lows are negated.
	highs, lows []sample
	ahead       []float64 // from seen.To on
	buffer      []float64
}

type sample struct {
	step  int64
	value float64
}

func push(queue []sample, s sample) []sample {
	for len(queue) > 0 && queue[len(queue)-1].value <= s.value {
		queue = queue[:len(queue)-1]
	}
	return append(queue, s)
}

func (x *extremes) spread(r *signal.Reader, track int, steps source.Range) (float64, error) {
	if skipped := steps.From - x.seen.To; skipped > 0 && skipped < int64(len(x.ahead)) {
		x.ahead, x.seen.To = x.ahead[skipped:], steps.From
	} else if skipped > 0 || steps.From < x.seen.From || steps.To < x.seen.To {
		x.highs, x.lows, x.ahead, x.seen.To = x.highs[:0], x.lows[:0], nil, steps.From
	}
	for x.seen.From = steps.From; x.seen.To < steps.To; x.seen.To++ {
		if len(x.ahead) == 0 {
			x.ahead = signal.Sized(&x.buffer, signal.BlockSteps)
			if err := signal.Read(r, track, x.seen.To, x.ahead); err != nil {
				return 0, err
			}
		}
		if value := x.ahead[0]; !math.IsNaN(value) {
			x.highs, x.lows = push(x.highs, sample{x.seen.To, value}), push(x.lows, sample{x.seen.To, -value})
		}
		x.ahead = x.ahead[1:]
	}
	for _, queue := range []*[]sample{&x.highs, &x.lows} {
		for len(*queue) > 0 && (*queue)[0].step < steps.From {
			*queue = (*queue)[1:]
		}
	}
	if len(x.highs) == 0 {
		return 0, nil
	}
	return x.highs[0].value + x.lows[0].value, nil
}
