package signal

import (
	"fmt"
	"math/big"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/timef"
)

// Group is a run of targets that share a rate. The covariates have the first group's.
type Group struct {
	Name            string
	First, Channels int
	// Period is that of its regular records, or of their local days. It is zero if there are none.
	Period timef.Period
	// Calendar is the step of its records of months, business days or local days.
	Calendar period.Step
	// Unsteady describes a record that has neither, if there is one, and Untimed names one without times.
	Unsteady, Untimed string

	periodFrom string // names a record that has the period
	isGuess    bool   // that record has a single step
}

// Prefix returns what goes before the keys of the group's arrays.
func (g *Group) Prefix() string {
	if g.Name == "" {
		return ""
	}
	return g.Name + "_"
}

// admit checks a record's timeline against what the group has in the other records.
func (g *Group) admit(record string, t *source.Timeline, errorf recipe.Errorf) error {
	if t.IsOrdinal() && g.Untimed == "" {
		g.Untimed = record
	}
	if !t.IsRegular() {
		calendar, err := period.Parse(t.Calendar)
		if err == nil && (g.Calendar == period.Step{} || g.Calendar == calendar) {
			g.Calendar = calendar
		} else if g.Unsteady == "" {
			g.Unsteady = fmt.Sprintf("%s has %s", record, t.Describe())
		}
		return nil
	}
	// The period of a lone step says nothing.
	if g.Period.Den == 0 || g.isGuess && t.Steps > 1 {
		g.Period, g.periodFrom, g.isGuess = t.Period, record, t.Steps == 1
	}
	if t.Period != g.Period && t.Steps > 1 {
		return errorf("resample", "the records differ in rate: %s is at %s and %s at %s; add resample, as in {freq: %[2]s}, "+
			"or choose records with where", g.periodFrom, source.FormatPeriod(g.Period), record, t.Describe())
	}
	return nil
}

// settle lets records of local days go with regular ones of as many hours.
func (g *Group) settle() {
	switch {
	case g.Calendar == period.Step{}:
	case g.Period.Den == 0 || g.isGuess:
		g.Period = g.Calendar.Period
	case g.Period != g.Calendar.Period && g.Unsteady == "":
		g.Unsteady = fmt.Sprintf("%s is at %s, and others have steps of %s", g.periodFrom, source.FormatPeriod(g.Period), g.Calendar)
	}
}

// adopt gives the group's calendar to a record that is too short to show it, such as one of business days without a weekend.
func (g *Group) adopt(t *source.Timeline) {
	const week = 5
	isDaily := t.IsRegular() && t.Period == timef.Period{Num: period.Day, Den: 1}
	isShort := t.Steps == 1 && !t.IsOrdinal() || g.Calendar.BusinessDays() == 1 && isDaily && t.Steps <= week
	if t.Calendar == "" && isShort && g.Calendar != (period.Step{}) {
		t.Calendar = g.Calendar.String()
	}
}

// Count returns the steps in a size, which need not be whole.
func (g *Group) Count(size recipe.Size) (*big.Rat, error) {
	if !size.IsDuration() {
		return big.NewRat(size.Steps, 1), nil
	}
	var steps *big.Rat
	switch d := size.Duration; {
	case g.Unsteady != "":
		return nil, fmt.Errorf("a duration needs a regular axis, but %s; give a count of steps, "+
			"resample with method: mean, or import with --freq", g.Unsteady)
	case g.Period.Num > 0 && d.Period.Num > 0:
		steps = new(big.Rat).Quo(source.Micros(d.Period), source.Micros(g.Period))
	case g.Calendar.Months() > 0 && d.Months() > 0:
		steps = big.NewRat(d.Months(), g.Calendar.Months())
	case g.Calendar.BusinessDays() > 0 && d.BusinessDays() > 0:
		steps = big.NewRat(d.BusinessDays(), g.Calendar.BusinessDays())
	default:
		return nil, fmt.Errorf("%s is no fixed number of steps at %s; give a count of steps", size, g.Rate())
	}
	if size.IsNegative {
		steps.Neg(steps)
	}
	return steps, nil
}

// WholeCount is Count for a size that must be whole steps. It stops at [source.MaxSteps].
func (g *Group) WholeCount(size recipe.Size) (int64, error) {
	steps, err := g.Count(size)
	switch {
	case err != nil:
		return 0, err
	case !steps.IsInt():
		return 0, fmt.Errorf("%s is %s steps at %s; give a whole number of steps", size, steps.FloatString(3), g.Rate())
	case steps.Cmp(big.NewRat(source.MaxSteps, 1)) > 0:
		return source.MaxSteps, nil
	}
	return source.Floor(steps), nil
}

// RoundedCount is Count to the nearest step, and of two that tie the even one, as NumPy rounds.
func (g *Group) RoundedCount(size recipe.Size) (int64, error) {
	steps, err := g.Count(size)
	if err != nil {
		return 0, err
	}
	if new(big.Rat).Abs(steps).Cmp(big.NewRat(source.MaxSteps, 1)) > 0 {
		return 0, fmt.Errorf("%s is more steps than can be counted", size)
	}
	rounded := source.Floor(steps.Add(steps, big.NewRat(1, 2)))
	if steps.IsInt() {
		rounded &^= 1
	}
	return rounded, nil
}

// Rate describes the group's steps.
func (g *Group) Rate() string {
	if g.Period.Num > 0 {
		return source.FormatPeriod(g.Period)
	}
	return g.Calendar.String()
}
