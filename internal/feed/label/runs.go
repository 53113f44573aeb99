package label

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// run is steps [from, to) that share a label.
type run struct {
	from, to int64
	reach    int64   // the latest end of this run and those before it
	code     float64 // a class, or the label itself if it is a number
}

// runs are in the order of their starts. Those of different labels may overlap.
type runs []run

// add appends a run that starts at or after the end of all others.
func (rs runs) add(from, to int64, code float64) runs {
	if last := len(rs) - 1; last >= 0 && rs[last].to == from && rs[last].code == code {
		rs[last].to, rs[last].reach = to, to
		return rs
	}
	return append(rs, run{from, to, to, code})
}

// tidied orders runs that come in any order, and joins those of one label, so that it counts each step once. It drops
// those whose code is NaN.
func (rs runs) tidied() runs {
	rs = slices.DeleteFunc(rs, func(r run) bool { return math.IsNaN(r.code) || r.from >= r.to })
	slices.SortFunc(rs, func(a, b run) int { return cmp.Or(cmp.Compare(a.code, b.code), cmp.Compare(a.from, b.from)) })
	joined := rs[:0]
	for _, r := range rs {
		if last := len(joined) - 1; last >= 0 && joined[last].code == r.code && r.from <= joined[last].to {
			joined[last].to = max(joined[last].to, r.to)
		} else {
			joined = append(joined, r)
		}
	}
	slices.SortStableFunc(joined, func(a, b run) int { return cmp.Compare(a.from, b.from) })
	reach := int64(0)
	for i := range joined {
		reach = max(reach, joined[i].to)
		joined[i].reach = reach
	}
	return joined
}

// after returns the runs from the first that ends after a step.
func (rs runs) after(step int64) runs {
	return rs[sort.Search(len(rs), func(i int) bool { return rs[i].reach > step }):]
}

// within returns the runs that meet steps [from, to). If runs overlap, it may have others between them.
func (rs runs) within(from, to int64) runs {
	if from >= to {
		return nil
	}
	rs = rs.after(from)
	return rs[:sort.Search(len(rs), func(i int) bool { return rs[i].from >= to })]
}

// mark is an event on the steps of a record.
type mark struct {
	run
	duration int64 // as it is stored
	onset    int64 // its first step before it was widened
}

// paint returns the labels that marks, in the order of their starts, give to steps [from, to). Where marks overlap the
// shortest labels the step, of widened points the nearest, and several that tie all do.
// A step without a mark gets the fallback.
func paint(marks []mark, from, to int64, fallback float64) (painted runs) {
	var open []mark
	for step := from; step < to; {
		for ; len(marks) > 0 && marks[0].from <= step; marks = marks[1:] {
			open = append(open, marks[0])
		}
		open = slices.DeleteFunc(open, func(m mark) bool { return m.to <= step })
		end, shortest := to, int64(math.MaxInt64)
		if len(marks) > 0 {
			end = min(end, marks[0].from)
		}
		for _, m := range open {
			end, shortest = min(end, m.to), min(shortest, m.duration)
		}
		distance := func(m mark) int64 { return max(m.onset-step, step-m.onset) }
		nearest := int64(math.MaxInt64)
		for _, m := range open {
			if m.duration == 0 && !math.IsNaN(m.code) && len(open) > 1 {
				if nearest != math.MaxInt64 {
					end = step + 1
				}
				nearest = min(nearest, distance(m))
			}
		}
		for _, m := range open {
			if m.duration == shortest && distance(m) <= nearest {
				painted = append(painted, run{from: step, to: end, code: m.code})
			}
		}
		if len(open) == 0 {
			painted = append(painted, run{from: step, to: end, code: fallback})
		}
		step = end
	}
	return painted.tidied()
}

// vote is the steps that a run has in a window.
type vote struct {
	code       float64
	steps, end int64
}

const fewClasses = 32

// majorityOfFew counts the steps of each class directly, since a label that often changes has many votes to sort.
func (rs runs) majorityOfFew(from, to int64, classes int) float64 {
	var steps [fewClasses]int64
	for _, r := range rs {
		steps[int(r.code)] += max(min(r.to, to)-max(r.from, from), 0)
	}
	return float64(slices.Index(steps[:classes], slices.Max(steps[:classes])))
}

// reduce returns the label of steps [from, to), or NaN if none of them is labelled.
func (l *Labels) reduce(s *Scratch, rs runs, from, to int64) float64 {
	switch rs = rs.within(from, to); {
	case len(rs) == 0:
		return math.NaN()
	case len(rs) == 1 && l.spec.Reduce != mean:
		return rs[0].code
	case l.spec.Reduce == "" && l.Classes != nil && len(l.Classes) <= fewClasses:
		return rs.majorityOfFew(from, to, len(l.Classes))
	}
	s.votes = s.votes[:0]
	for _, r := range rs {
		if end := min(r.to, to); end > from {
			s.votes = append(s.votes, vote{r.code, end - max(r.from, from), end})
		}
	}
	return elect(s.votes, l.spec.Reduce, l.ranks)
}

// elect reduces votes to one label. Ranks order the classes for max, unless their indices do.
func elect(votes []vote, how recipe.Choice, ranks []float64) float64 {
	var best vote
	switch how {
	case last:
		for _, v := range votes {
			if v.end >= best.end {
				best = v
			}
		}
	case most:
		best = slices.MaxFunc(votes, func(a, b vote) int {
			if ranks != nil {
				return cmp.Compare(ranks[int(a.code)], ranks[int(b.code)])
			}
			return cmp.Compare(a.code, b.code)
		})
	case mean:
		var sum, steps float64
		for _, v := range votes {
			sum, steps = sum+float64(v.code*float64(v.steps)), steps+float64(v.steps)
		}
		return sum / steps
	default:
		slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.code, b.code) })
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
