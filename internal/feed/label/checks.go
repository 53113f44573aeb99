package label

import (
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// codesOf returns the codes of the labels that a key lists.
func (l *Labels) codesOf(key string, labels []recipe.Value) (codes []float64, err error) {
	matcher, _ := recipe.NewMatcher(labels)
	isKnown, names := make([]bool, len(labels)), make([]string, len(l.Classes))
	for code, class := range l.Classes {
		names[code] = recipe.Spell(class)
		if i, found := matcher.Find(class); found {
			isKnown[i], codes = true, append(codes, float64(code))
		}
	}
	for i, label := range labels {
		if number, isNumber := asNumber(label.Data); l.Classes == nil && isNumber {
			codes = append(codes, number)
		} else if l.Classes == nil {
			return nil, l.errorf(key, "%q is no number, and the labels are numbers", label.Text)
		} else if !isKnown[i] {
			return nil, l.errorf(key, "%q is not among the classes%s, which are %s", label.Text, recipe.Suggest(label.Text, names), recipe.Listed(names))
		}
	}
	return codes, nil
}

// Checks returns the checks that drop unlabelled examples, and those that label.only leaves out.
func (l *Labels) Checks(w *window.Windows) ([]window.Check, error) {
	checks := []window.Check{func(r *signal.Reader, _ int64) (window.Judge, error) { return l.judgeLabelled(r, w) }}
	for _, in := range l.spec.Only {
		split, err := w.Splits.Find("label.only", in.Name)
		if err != nil {
			return nil, err
		}
		allowed, err := l.codesOf("label.only", in.Value)
		if err != nil {
			return nil, err
		}
		checks = append(checks, func(r *signal.Reader, _ int64) (window.Judge, error) { return l.judgeOnly(r, w, split, allowed), nil })
	}
	return checks, nil
}

// meets reports whether any run meets some steps of the first frame, and how much later they could lie with the same answer.
func meets(rs runs, v voting, steps source.Range) (found bool, holds int64) {
	from, to := v.steps(steps)
	switch rs = rs.after(from); {
	case len(rs) == 0:
		return false, window.Always
	case !v.isDirect():
		return rs[0].from < to && from < to, 0
	case rs[0].from < to:
		return true, rs[0].to - 1 - from
	}
	return false, rs[0].from - to
}

func verdict(isDropped bool, reason string, holds int64) (window.Verdict, error) {
	if !isDropped {
		reason = ""
	}
	return window.Verdict{Reason: reason, Holds: holds}, nil
}

func (l *Labels) judgeLabelled(r *signal.Reader, w *window.Windows) (window.Judge, error) {
	var covered runs
	var s Scratch
	var err error
	if l.isLive() {
		covered, err = l.coverage(r)
	} else if l.runs != nil {
		covered = l.runs[r.Number]
	}
	return func(e *window.Example) (window.Verdict, error) {
		if codes, isFixed := l.Fixed(e); isFixed {
			return verdict(codes == nil, window.DropUnlabelled, window.Always)
		}
		c := w.Shortest(e)
		steps, limit := c.Range, ContextLimit(e, &c)
		if l.spec.Every != (recipe.Size{}) {
			steps.To, limit = c.To+c.Horizon, e.Limit
		}
		if l.widest > 0 {
			seen, _ := l.runsIn(r, &s, steps, limit)
			return verdict(len(seen.within(steps.From, steps.To)) == 0, window.DropUnlabelled, 0)
		}
		found, holds := meets(covered, votingOf(r.Layout), steps)
		return verdict(!found, window.DropUnlabelled, holds)
	}, err
}

func (l *Labels) judgeOnly(r *signal.Reader, w *window.Windows, split int32, allowed []float64) window.Judge {
	isOther := func(code float64) bool { return !slices.Contains(allowed, code) }
	var others runs
	if l.runs != nil {
		others = slices.DeleteFunc(slices.Clone(l.runs[r.Number]), func(r run) bool { return !isOther(r.code) }).tidied()
	}
	return func(e *window.Example) (window.Verdict, error) {
		if split != window.EverySplit && e.Split != split {
			return window.Verdict{Holds: window.Always}, nil
		}
		if codes, isFixed := l.Fixed(e); isFixed {
			return verdict(slices.ContainsFunc(codes, isOther), window.DropOnly, window.Always)
		}
		c := w.Cut(e, 0)
		found, holds := meets(others, votingOf(r.Layout), source.Range{From: c.From, To: c.To + c.Horizon})
		return verdict(found, window.DropOnly, holds)
	}
}
