package label

import (
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/resample"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// voting says which steps decide a record's labels: those of its first frame, or those of the label's channel.
type voting struct{ first, label *signal.Frame }

func votingOf(l *signal.Layout) voting { return voting{&l.Frames[0], l.Label} }

// holds reports whether a step of the label's channel labels the first frame's steps until its next. That is so for a
// regular channel beside faster or irregular steps, but not beside steps of a calendar that each span several of its own.
func (v voting) holds() bool {
	switch {
	case v.label.InStep || !v.label.IsRegular():
		return false
	case v.first.IsRegular():
		return isSlower(v.label, v.first)
	case v.first.CalendarEnd == 0:
		return true
	}
	const several = 1.5 // a business day spans 1.4 days
	meanStep := float64(v.first.CalendarEnd-v.first.Start()) / float64(v.first.Steps)
	return meanStep*v.label.Period.Hertz()/1e6 < several
}

func isSlower(a, b *signal.Frame) bool {
	scaled, rest := resample.MulDiv(a.Period.Num, b.Period.Den, a.Period.Den)
	return scaled > b.Period.Num || scaled == b.Period.Num && rest > 0
}

// isDirect reports whether the first frame's steps are the ones that vote.
func (v voting) isDirect() bool { return v.label == nil || v.label.InStep || v.holds() }

// steps returns the steps that decide the label of some steps of the first frame.
func (v voting) steps(of source.Range) (from, to int64) {
	if v.isDirect() {
		return of.From, of.To
	}
	return v.label.StepAt(v.first.Edge(of.From)), v.label.StepAt(v.first.Edge(of.To))
}

// stored returns the steps of the label's channel that those votes come from.
func (v voting) stored(of source.Range) source.Range {
	from, to := v.steps(of)
	if v.holds() {
		from, to = v.label.StepAt(v.first.TimeOf(of.From)+1)-1, v.label.StepAt(v.first.TimeOf(of.To-1)+1)
	}
	return source.Range{From: v.label.Clamp(from), To: v.label.Clamp(to)}
}

// asVotes turns runs of the label's channel into runs of voting steps, in their memory. The steps before and after the
// channel get the fallback, unless that is NaN.
func (v voting) asVotes(rs runs, fallback float64) runs {
	if v.holds() {
		held := rs[:0]
		for _, r := range rs {
			if from, to := v.fromLabel(r.from), v.fromLabel(r.to); from < to {
				held = held.add(from, to, r.code)
			}
		}
		rs = held
	}
	if math.IsNaN(fallback) || v.label.IsStamped() {
		return rs
	}
	start := v.fromLabel(0)
	if !v.isDirect() {
		start = v.during(0) // a step in which the channel starts has votes
	}
	if from, to := v.steps(source.Range{To: start}); from < to {
		rs = slices.Insert(rs, 0, run{from, to, to, fallback})
	}
	if from, to := v.steps(source.Range{From: v.fromLabel(v.label.Steps), To: v.first.Steps}); from < to {
		rs = rs.add(from, to, fallback)
	}
	return rs
}

// fromLabel returns the first frame's first step at or after a step of the label's channel.
func (v voting) fromLabel(step int64) int64 {
	if !v.label.InStep {
		step = v.first.StepAt(v.label.TimeOf(step))
	}
	return v.first.Clamp(step)
}

// during returns the first frame's step during which a step of the label's channel lies.
func (v voting) during(step int64) int64 {
	return v.first.Clamp(v.first.StepAt(v.label.TimeOf(step)+1) - 1)
}
