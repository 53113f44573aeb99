package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/resample"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/internal/progress"
)

const hold recipe.Choice = "hold"

// FewSteps is the longest example that is allowed where resampling makes over a thousand steps of each stored one.
const FewSteps = 1 << 20

// reductions are the methods that reduce each bin.
var reductions = map[recipe.Choice]func([]float64) float64{"mean": resample.Mean, "sum": resample.Sum, "min": resample.Min, "max": resample.Max}

type resampleSpec struct {
	freq      period.Step
	methods   recipe.ByChannel[recipe.Choice]
	isAligned bool
	maxAge    int64
}

// MarshalJSON spells the key for a fingerprint.
func (s *resampleSpec) MarshalJSON() ([]byte, error) {
	stored := struct {
		Period   *big.Rat                        `json:"period,omitzero"`
		Mean     bool                            `json:"mean,omitzero"`
		Calendar string                          `json:"calendar,omitzero"`
		Methods  recipe.ByChannel[recipe.Choice] `json:"method,omitzero"`
		Aligned  bool                            `json:"align,omitzero"`
		MaxAge   int64                           `json:"max_age,omitzero"`
	}{Period: recipe.Size{Duration: s.freq}.Micros(), Methods: s.methods, Aligned: s.isAligned, MaxAge: s.maxAge}
	if stored.Period == nil {
		stored.Calendar = s.freq.String()
	}
	if s.methods.Default == "mean" {
		stored.Mean, stored.Methods.Default = true, ""
	}
	return json.Marshal(stored)
}

// Resample brings every channel to one rate.
var Resample = &Step[*resampleSpec]{
	Key: recipe.Key[*resampleSpec]{
		Name: "resample", Doc: "Brings every channel to one rate.",
		Syntax: recipe.Object("freq", func(s *resampleSpec) []recipe.Property {
			return []recipe.Property{
				recipe.Prop("freq", "A rate such as 100Hz, or a step such as 1h or 1mo.", &s.freq, recipe.Rate),
				recipe.Prop("method", "How steps are made, for all channels or for each name.", &s.methods,
					recipe.ForChannels(recipe.OneOf("poly", "mean", "sum", "min", "max", hold))),
				recipe.Prop("align", "Whether bins start at a record's first step, or on the clock's whole minutes, hours or days.", &s.isAligned, recipe.Is("start", "clock")),
				recipe.Prop("max_age", "How old a value may be that hold repeats.", &s.maxAge, recipe.Micros),
			}
		}, func(e recipe.Entry, s *resampleSpec) {
			holds := s.methods.Default == hold || slices.ContainsFunc(s.methods.Others, func(m recipe.Named[recipe.Choice]) bool { return m.Value == hold })
			if s.freq == (period.Step{}) {
				e.Fail("needs freq, such as 100Hz or 1h")
			} else if s.maxAge > 0 && !holds {
				e.Fail("max_age needs method: hold")
			}
		}),
	},
	Does: [phases]func(*Build, *resampleSpec) error{Signals: func(b *Build, spec *resampleSpec) error {
		s := &resampleStage{Build: b, spec: spec, filters: map[[2]int64]*resample.Poly{}}
		usesClock := spec.isAligned || spec.freq.Days() > 0 || spec.freq.IsCalendar()
		b.Spec.Stages = append(b.Spec.Stages, signal.Stage{Start: s.start, Bind: s.bind, Finish: s.finish, UsesClock: usesClock})
		b.Spec.IsResampled = true
		return nil
	}, Learn: noteShortLastSums},
}

type resampleStage struct {
	*Build
	spec    *resampleSpec
	groups  int
	methods []recipe.Choice // by channel
	filters map[[2]int64]*resample.Poly
	// shortSum names the first channel with a sum over part of a bin.
	shortSum string
}

func (s *resampleStage) start(l *signal.List) (err error) {
	s.groups = len(l.Groups)
	if s.methods, err = signal.Resolve(l, s.spec.methods); err != nil {
		return s.Errorf("resample.method", "%w", err)
	}
	return nil
}

func (s *resampleStage) bind(d *signal.Draft) error {
	for g := range s.groups {
		lead := d.Earliest(g)
		if lead == nil {
			continue
		}
		last, stored := int64(-period.Farthest), int64(0)
		for i := range d.Chosen {
			if c := &d.Chosen[i]; c.Group == g && c.Timeline.IsOrdinal() {
				return s.Errorf("resample", "%q of %s has no times, so it has no rate to change", c.Name, d.Name)
			} else if c.Group == g {
				last, stored = max(last, c.Timeline.TimeOf(c.Timeline.Steps-1)), max(stored, c.Timeline.Steps)
			}
		}
		grid, err := resample.NewGrid(s.spec.freq, s.spec.isAligned, d.Clock, &lead.Timeline, last)
		if err != nil {
			return s.Errorf("resample.freq", "%s %w", d.Name, err)
		}
		for i := range d.Chosen {
			if c := &d.Chosen[i]; c.Group == g {
				own := c.Timeline
				if key, err := s.change(c, grid, stored); err != nil {
					return s.Errorf(key, "%q of %s %w", c.Name, d.Name, err)
				}
				if s.shortSum == "" && s.methods[c.Index] == "sum" && c.IsNumber() && !fills(&own, &c.Timeline) {
					s.shortSum = fmt.Sprintf("%q of %s", c.Name, d.Name)
				}
			}
		}
		if g == 0 {
			s.holdLabel(d, grid)
		}
	}
	return nil
}

const shortSumNote = "%s covers only part of its first or last bin, so that sum is smaller than a whole bin's (resample)"

func (s *resampleStage) finish(ctx context.Context) error {
	if s.shortSum != "" {
		progress.Note(ctx, shortSumNote, s.shortSum)
	}
	return nil
}

// noteShortLastSums looks at the records that end with their targets, before their last rows.
func noteShortLastSums(b *Build, spec *resampleSpec) error {
	methods, err := signal.Resolve(&b.Signals.List, spec.methods)
	if err != nil || !slices.Contains(methods[:b.Signals.Targets], "sum") {
		return err
	}
	for record, end := range b.Signals.TargetEnds {
		if f := &b.Signals.Records[record].Frames[0]; end != signal.NoLimit && f.Edge(f.StepAt(end)) > end {
			progress.Note(b.Context, shortSumNote, "the target of "+b.Signals.Describe(int32(record)))
			break
		}
	}
	return nil
}

func hasGaps(t *source.Timeline) bool { return t.IsStamped() && t.Calendar == "" }

// isInEveryBin reports whether a timeline has a step in each bin that it covers. A missing text then means that there is
// none, as on a day that is no holiday. Sparser text is a state, which holds until the next.
func isInEveryBin(own, bins *source.Timeline) bool {
	meanStep := func(t *source.Timeline) int64 { return (t.Edge(t.Steps) - t.Start()) / t.Steps }
	return !hasGaps(own) && meanStep(own) <= meanStep(bins)
}

// fills reports whether steps without gaps cover all of their bins, to within a microsecond's rounding.
func fills(own, bins *source.Timeline) bool {
	return hasGaps(own) || own.Start() <= bins.Start()+1 && own.Edge(own.Steps) >= bins.Edge(bins.Steps)-1
}

// holdLabel applies hold to a label's irregular channel. A state that is logged when it changes then labels every step
// until the next change.
func (s *resampleStage) holdLabel(d *signal.Draft, grid *resample.Grid) {
	at := d.Find(s.Spec.Label)
	if s.Spec.Label == "" || at < 0 || s.spec.methods.Default != hold {
		return
	}
	if c := d.Available[at]; c.Timeline.IsStamped() && (c.IsNumber() || c.IsText()) {
		op := &resample.Hold{In: c.Timeline, Out: grid.Timeline, MaxAge: s.spec.maxAge}
		d.Available[at] = signal.Apply(op, []signal.Channel{c}, grid.Timeline, c)[0]
	}
}

// change puts a channel on a grid, or says which key is at fault. stored counts the steps of its group's longest channel.
func (s *resampleStage) change(c *signal.Channel, grid *resample.Grid, stored int64) (key string, err error) {
	const mostGrowth = 1000
	own, method := c.Timeline, s.methods[c.Index]
	_, isOnGrid := grid.Find(&own)
	isInflated := grid.Steps > FewSteps && grid.Steps/mostGrowth > stored
	s.IsInflated = s.IsInflated || isInflated
	var op signal.Op
	out := grid.Timeline
	switch {
	case isOnGrid && method != hold:
		return "", nil
	case isInflated && !s.Spec.HasWindows:
		return "resample.freq", fmt.Errorf("has %d steps (%s), and would get %d; choose a nearer rate, or add a window", own.Steps, own.Describe(), grid.Steps)
	case method == hold || c.IsText() && (method == "" || !isInEveryBin(&own, &out)):
		op = &resample.Hold{In: own, Out: out, MaxAge: s.spec.maxAge}
	case method != "":
		bins := resample.Bins{Reduce: reductions[method]}
		if c.IsText() {
			bins.Reduce = resample.First
		}
		bins.First, out, err = grid.Bins(&own)
		op = bins
	case !own.IsRegular():
		return "resample.method", fmt.Errorf("has %s, which poly cannot take; use method: mean, or hold to repeat the last reading", own.Describe())
	case !grid.IsRegular():
		return "resample.method", fmt.Errorf("would get %s, which poly cannot make; use method: mean", out.Describe())
	default:
		if _, isOnStep := grid.StepNear(own.Start()); !isOnStep {
			return "resample.method", errors.New("starts between two steps of the other channels or of the clock; use method: mean")
		}
		op, out, err = s.poly(&own, grid)
	}
	if err == nil {
		*c = signal.Apply(op, []signal.Channel{*c}, out, *c)[0]
	}
	return "resample.freq", err
}

func (s *resampleStage) poly(own *source.Timeline, grid *resample.Grid) (_ *resample.Poly, out source.Timeline, err error) {
	ratio, err := grid.RatioOf(own)
	if err != nil {
		return nil, out, err
	}
	terms := [2]int64{ratio.Up, ratio.Down}
	if s.filters[terms] == nil {
		if s.filters[terms], err = resample.NewPoly(ratio.Up, ratio.Down); err != nil {
			return nil, out, fmt.Errorf("is at %s: %w; choose a nearer rate, or method: mean", own.Describe(), err)
		}
	}
	first, _ := grid.StepNear(own.Start())
	return s.filters[terms], grid.From(max(first, 0), s.filters[terms].Len(own.Steps)), nil
}
