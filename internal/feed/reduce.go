package feed

import (
	"cmp"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// labelRun is steps [from, to) that share a label.
type labelRun struct {
	from, to int64
	reach    int64   // the latest end of this run and those before it
	code     float64 // a class, or the label itself if it is a number
}

// labelRuns are in the order of their starts. Those of different labels may overlap.
type labelRuns []labelRun

// add appends a run that starts at or after the end of all others.
func (runs labelRuns) add(from, to int64, code float64) labelRuns {
	if last := len(runs) - 1; last >= 0 && runs[last].to == from && runs[last].code == code {
		runs[last].to, runs[last].reach = to, to
		return runs
	}
	return append(runs, labelRun{from, to, to, code})
}

// tidied orders runs that come in any order, and joins those of one label, so that it counts each step once.
func (runs labelRuns) tidied() labelRuns {
	slices.SortFunc(runs, func(a, b labelRun) int { return cmp.Or(cmp.Compare(a.code, b.code), cmp.Compare(a.from, b.from)) })
	joined := runs[:0]
	for _, run := range runs {
		if last := len(joined) - 1; last >= 0 && joined[last].code == run.code && run.from <= joined[last].to {
			joined[last].to = max(joined[last].to, run.to)
		} else if run.from < run.to {
			joined = append(joined, run)
		}
	}
	slices.SortStableFunc(joined, func(a, b labelRun) int { return cmp.Compare(a.from, b.from) })
	reach := int64(0)
	for i := range joined {
		reach = max(reach, joined[i].to)
		joined[i].reach = reach
	}
	return joined
}

// uncovered returns runs of a label for the steps, of so many, that no run covers.
func (runs labelRuns) uncovered(steps int64, code float64) (rest labelRuns) {
	reach := int64(0)
	for _, run := range runs {
		if run.from > reach {
			rest = rest.add(reach, run.from, code)
		}
		reach = run.reach
	}
	if reach < steps {
		rest = rest.add(reach, steps, code)
	}
	return rest
}

// within returns the runs that meet steps [from, to). If runs overlap, it may have others between them.
func (runs labelRuns) within(from, to int64) labelRuns {
	if from >= to {
		return nil
	}
	runs = runs[sort.Search(len(runs), func(i int) bool { return runs[i].reach > from }):]
	return runs[:sort.Search(len(runs), func(i int) bool { return runs[i].from >= to })]
}

// vote is the steps that a run has in a window.
type vote struct {
	code       float64
	steps, end int64
}

const fewClasses = 32

// majorityOfFew counts the steps of each class directly, since a label that often changes has many votes to sort.
func (runs labelRuns) majorityOfFew(from, to int64, classes int) float64 {
	var steps [fewClasses]int64
	for _, run := range runs {
		steps[int(run.code)] += max(min(run.to, to)-max(run.from, from), 0)
	}
	return float64(slices.Index(steps[:classes], slices.Max(steps[:classes])))
}

// reduce returns the label of steps [from, to), at least one of which is labelled. rank orders classes for max.
func (w *worker) reduce(runs labelRuns, from, to int64, rank func(code float64) float64) float64 {
	runs = runs.within(from, to)
	if n := len(w.labeller.classes); w.recipe.Label.Reduce == recipe.Majority && n > 0 && n <= fewClasses {
		return runs.majorityOfFew(from, to, n)
	}
	votes := w.votes[:0]
	for _, run := range runs {
		if end := min(run.to, to); end > from {
			votes = append(votes, vote{run.code, end - max(run.from, from), end})
		}
	}
	w.votes = votes
	best := votes[0]
	switch w.recipe.Label.Reduce {
	case recipe.Last:
		for _, v := range votes {
			if v.end >= best.end {
				best = v
			}
		}
	case recipe.Max:
		best = slices.MaxFunc(votes, func(a, b vote) int { return cmp.Compare(rank(a.code), rank(b.code)) })
	case recipe.Mean:
		var sum, steps float64
		for _, v := range votes {
			sum, steps = sum+float64(v.code*float64(v.steps)), steps+float64(v.steps)
		}
		return sum / steps
	case recipe.Majority:
		slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.code, b.code) })
		best = vote{}
		for i := range votes {
			if i > 0 && votes[i].code == votes[i-1].code {
				votes[i].steps += votes[i-1].steps
			}
			if votes[i].steps > best.steps {
				best = votes[i]
			}
		}
	}
	return best.code
}
