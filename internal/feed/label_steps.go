package feed

import (
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/resample"
)

// labelHolds reports whether a step of the label's channel labels the first frame's steps until its next. That is so
// for a regular channel beside faster or irregular steps. Otherwise the channel's own steps are the ones that vote.
func (l *layout) labelHolds() bool {
	f, first := l.label, &l.frames[0]
	return !f.inStep && f.isRegular() && (!first.isRegular() || isSlower(&f.timeline, &first.timeline))
}

func isSlower(a, b *timeline) bool {
	scaled, rest := resample.MulDiv(a.period.Num, b.period.Den, a.period.Den)
	return scaled > b.period.Num || scaled == b.period.Num && rest > 0
}

// votingSteps returns the steps that decide the label of a cut of the first frame.
func (l *layout) votingSteps(c cut) (from, to int64) {
	f, first := l.label, &l.frames[0]
	if f == nil || f.inStep || l.labelHolds() {
		return c.from, c.to
	}
	return f.stepAt(first.timeOf(c.from)), f.stepAt(first.timeOf(c.to))
}

// storedLabelSteps returns the steps of the label's channel that those votes come from.
func (l *layout) storedLabelSteps(c cut) (from, to int64) {
	f, first := l.label, &l.frames[0]
	if from, to = l.votingSteps(c); l.labelHolds() {
		from, to = f.stepAt(first.timeOf(c.from)+1)-1, f.stepAt(first.timeOf(c.to-1)+1)
	}
	return f.clamp(from), f.clamp(to)
}

// asVotes turns runs of the label's channel into runs of voting steps, in their memory. The steps before and after the
// channel get the fallback, unless that is NaN.
func (l *layout) asVotes(runs labelRuns, fallback float64) labelRuns {
	f, first := l.label, &l.frames[0]
	if l.labelHolds() {
		held := runs[:0]
		for _, run := range runs {
			if from, to := l.stepFromLabel(run.from), l.stepFromLabel(run.to); from < to {
				held = held.add(from, to, run.code)
			}
		}
		runs = held
	}
	if math.IsNaN(fallback) || f.isStamped() {
		return runs
	}
	start := l.stepFromLabel(0)
	if !f.inStep && !l.labelHolds() {
		start = first.clamp(first.stepAt(f.timeOf(0)+1) - 1) // a step in which the channel starts has votes
	}
	if from, to := l.votingSteps(cut{to: start}); from < to {
		runs = slices.Insert(runs, 0, labelRun{from, to, to, fallback})
	}
	if from, to := l.votingSteps(cut{from: l.stepFromLabel(f.steps), to: first.steps}); from < to {
		runs = runs.add(from, to, fallback)
	}
	return runs
}

// stepFromLabel returns the first frame's first step at or after a step of the label's channel.
func (l *layout) stepFromLabel(step int64) int64 {
	first := &l.frames[0]
	if !l.label.inStep {
		step = first.stepAt(l.label.timeOf(step))
	}
	return first.clamp(step)
}
