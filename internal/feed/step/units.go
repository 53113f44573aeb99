package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/units"
)

// Units converts channels. Without the key, it brings each channel to the unit of the first record that has one.
var Units = &Step[recipe.ByChannel[string]]{
	Key: recipe.Key[recipe.ByChannel[string]]{
		Name: "units", Doc: "The unit to convert to, for all channels or for each name.",
		Syntax: recipe.ForChannels(recipe.Then(recipe.Text, func(e recipe.Entry, text string) string {
			unit, ok := units.Interpret(text)
			if !ok {
				unit, ok = units.LongForm(text)
			}
			if !ok {
				e.Expected("a unit such as uV, degC or m/s")
			}
			return unit
		})),
	},
	Does:       [phases]func(*Build, recipe.ByChannel[string]) error{Signals: addUnits},
	HasDefault: true,
}

// SettledUnit is the unit that a channel is brought to.
type SettledUnit struct {
	Name, Unit       string
	IsAsked, IsLabel bool
}

// HasUnit reports whether a stored unit says what values measure.
func HasUnit(unit string) bool { return unit != "" && unit != "dimensionless" }

// convert returns a channel in a unit. It leaves the channel alone if either has no unit, and reports false if they
// measure different things.
func convert(c signal.Channel, unit string) (signal.Channel, bool) {
	if !HasUnit(c.Unit) || !HasUnit(unit) {
		return c, true
	}
	factor, offset, ok := units.Conversion(c.Unit, unit)
	if !ok {
		return c, false
	}
	if c.IsDifference {
		offset = 0
	}
	if c.Unit = unit; factor == 1 && offset == 0 {
		return c, true
	}
	scaled := signal.Pointwise(func(dst []float64, src [][]float64) {
		for i, value := range src[0] {
			dst[i] = float64(value*factor) + offset
		}
	})
	return signal.Apply(scaled, []signal.Channel{c}, c.Timeline, c)[0], true
}

// unitStage settles the unit of each channel of the list, and of the label's, which comes last.
type unitStage struct {
	*Build
	names, asked []string
	// settled has the unit of each channel, and holders say where it comes from.
	settled, holders []string
	unitless         []string // by channel, a record that has it without a unit
	converted        string   // tells of the first conversion that the recipe did not ask for
}

func addUnits(b *Build, asked recipe.ByChannel[string]) error {
	s := &unitStage{Build: b}
	b.Spec.Stages = append(b.Spec.Stages, signal.Stage{
		Start: func(l *signal.List) error { return s.start(l, asked) }, Bind: s.bind, Finish: s.finish,
	})
	return nil
}

func (s *unitStage) start(l *signal.List, asked recipe.ByChannel[string]) (err error) {
	var ofLabel string
	others := slices.DeleteFunc(slices.Clone(asked.Others), func(other recipe.Named[string]) bool {
		if !strings.EqualFold(other.Name, s.Spec.Label) {
			return false
		}
		ofLabel = other.Value
		_, err := l.Matching(other.Name)
		return err != nil
	})
	if s.asked, err = signal.Resolve(l, recipe.ByChannel[string]{Others: others}); err != nil {
		return s.Errorf("units", "%w", err)
	}
	s.names, s.asked = append(slices.Clone(l.Names), s.Spec.Label), append(s.asked, ofLabel)
	s.unitless = make([]string, len(s.names))
	for channel, name := range s.names {
		if channel < l.Targets {
			s.asked[channel] = cmp.Or(s.asked[channel], asked.Default)
		}
		if channel < len(l.Names) && strings.EqualFold(name, s.Spec.Label) {
			s.asked[len(l.Names)] = s.asked[channel]
		}
		if fitted := s.Units[strings.ToLower(name)]; len(s.Fit.Scalings) > 0 && fitted != "" && cmp.Or(s.asked[channel], fitted) != fitted {
			return s.Errorf("units", "the fit has its statistics for %q in %s; leave units out, or save the fit with it", name, fitted)
		}
		s.settled = append(s.settled, cmp.Or(s.asked[channel], s.Units[strings.ToLower(name)]))
		s.holders = append(s.holders, "the data that it goes with")
	}
	return nil
}

func (s *unitStage) bind(d *signal.Draft) error {
	for i := range d.Chosen {
		c := &d.Chosen[i]
		if err := s.settle(d.Name, c, c.Index, s.Normalize.ScalesEach() && c.Role == signal.Target); err != nil {
			return err
		}
	}
	if at := d.Find(s.Spec.Label); s.Spec.Label != "" && at >= 0 {
		return s.settle(d.Name, &d.Available[at], len(s.names)-1, false)
	}
	return nil
}

// settle brings a record's channel to the unit of its place in the list. One that is scaled by itself may keep another kind.
func (s *unitStage) settle(record string, c *signal.Channel, place int, isScaledAlone bool) error {
	switch {
	case !c.IsNumber():
		return nil
	case !HasUnit(c.Unit):
		s.unitless[place] = cmp.Or(s.unitless[place], record)
		return nil
	case s.settled[place] == "":
		s.settled[place], s.holders[place] = c.Unit, record
	}
	unit, isAsked := s.settled[place], s.asked[place] != ""
	converted, ok := convert(*c, unit)
	switch {
	case !ok && isAsked:
		return s.Errorf("units", "%q of %s is in %s, which cannot be converted to %s; give a unit for each name, or leave the channel out",
			c.Name, record, c.Unit, unit)
	case !ok && !isScaledAlone:
		return s.Errorf("units", "%q is in %s in %s and in %s in %s, which cannot be converted; choose records with where, "+
			"or for a target scale each by itself with normalize: record", c.Name, unit, s.holders[place], c.Unit, record)
	case ok && !isAsked && c.Unit != unit && s.converted == "":
		s.converted = fmt.Sprintf("%q of %s is converted from %s to %s, as in %s", c.Name, record, c.Unit, unit, s.holders[place])
	}
	*c = converted
	return nil
}

func (s *unitStage) finish(ctx context.Context) error {
	for place, unit := range s.settled {
		if HasUnit(unit) {
			s.Settled = append(s.Settled, SettledUnit{s.names[place], unit, s.asked[place] != "", place == len(s.names)-1})
		}
	}
	if s.converted != "" {
		progress.Note(ctx, "%s (units)", s.converted)
	}
	for place, record := range s.unitless {
		if record != "" && s.settled[place] != "" {
			progress.Note(ctx, "%q of %s has no unit, so it is not converted to %s (units)", s.names[place], record, s.settled[place])
			break
		}
	}
	return nil
}
