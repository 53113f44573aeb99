package label

import (
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
)

// Trim is the key trim.
type Trim struct {
	Labels []recipe.Value `json:"label,omitzero"`
	Keep   recipe.Size    `json:"keep,omitzero"`
}

// TrimSyntax reads the key trim.
var TrimSyntax = recipe.Object("label", func(t *Trim) []recipe.Property {
	return []recipe.Property{
		recipe.Prop("label", "The classes that are cut off, besides steps without a label.", &t.Labels, recipe.Literals),
		recipe.Prop("keep", "How much of them stays, next to the rest.", &t.Keep, recipe.Offset),
	}
}, func(e recipe.Entry, t *Trim) {
	if t.Keep.IsNegative || t.Keep.Steps < 0 {
		e.Fail("keep cannot be negative")
	}
})

// reachOf returns the steps of a timeline that lie within a distance of some steps.
func reachOf(t *source.Timeline, steps source.Range, distance recipe.Size) source.Range {
	from, to := steps.From-distance.Steps, steps.To+distance.Steps
	if distance.IsDuration() {
		micros := source.Floor(distance.Micros())
		from, to = t.StepAt(t.TimeOf(steps.From)-micros), t.StepAt(t.TimeOf(steps.To-1)+micros+1)
	}
	return source.Range{From: t.Clamp(from), To: t.Clamp(to)}
}

func checkDistance(s *signal.Signals, key string, distance recipe.Size, errorf recipe.Errorf) error {
	switch untimed := s.Groups[0].Untimed; {
	case distance.IsDuration() && untimed != "":
		return errorf(key, "%s has no times; give a count of steps", untimed)
	case distance.IsDuration() && distance.Micros() == nil:
		return errorf(key, "%s has no fixed length; give days or a count of steps", distance)
	}
	return nil
}

// Extents returns the steps of each record that a trim leaves.
func (l *Labels) Extents(t *Trim) ([]source.Range, error) {
	if l.runs == nil {
		return nil, l.errorf("trim", "needs labels that change in time, from a channel or events, and %s holds for whole records", l.spec.From)
	}
	cut, err := l.codesOf("trim.label", t.Labels)
	if err == nil {
		err = checkDistance(l.signals, "trim.keep", t.Keep, l.errorf)
	}
	extents := make([]source.Range, len(l.runs))
	for i := 0; i < len(extents) && err == nil; i++ {
		rest := source.Range{From: source.MaxSteps}
		for _, r := range l.runs[i] {
			if !slices.Contains(cut, r.code) {
				rest.From, rest.To = min(rest.From, r.from), max(rest.To, r.to)
			}
		}
		if v := votingOf(l.signals.Records[i].Layout); rest.Len() > 0 {
			if !v.isDirect() {
				rest.From, rest.To = v.during(rest.From), v.first.Clamp(v.during(rest.To-1)+1)
			}
			extents[i] = reachOf(&v.first.Timeline, rest, t.Keep)
		}
	}
	if err == nil && !slices.ContainsFunc(extents, func(kept source.Range) bool { return kept.Len() > 0 }) {
		err = l.errorf("trim", "leaves nothing, since no step of any record has another label than those listed; list fewer")
	}
	return extents, err
}
