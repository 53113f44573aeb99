package step

import (
	"cmp"
	"context"
	"fmt"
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

// unitStage settles the unit of each channel.
type unitStage struct {
	*Build
	asked []string // by channel
	// settled has the unit of each channel, and holders say where it comes from.
	settled, holders []string
	unitless         []string // by channel, a record that has it without a unit
	converted        string   // tells of the first conversion that the recipe did not ask for
}

func addUnits(b *Build, asked recipe.ByChannel[string]) error {
	s := &unitStage{Build: b}
	var list *signal.List
	start := func(l *signal.List) (err error) {
		if s.asked, err = signal.Resolve(l, recipe.ByChannel[string]{Others: asked.Others}); err != nil {
			return b.Errorf("units", "%w", err)
		}
		list, s.unitless = l, make([]string, len(l.Names))
		for channel, name := range l.Names {
			if channel < l.Targets {
				s.asked[channel] = cmp.Or(s.asked[channel], asked.Default)
			}
			s.settled = append(s.settled, cmp.Or(s.asked[channel], b.Units[strings.ToLower(name)]))
			s.holders = append(s.holders, "the data that it goes with")
		}
		return nil
	}
	b.Spec.Stages = append(b.Spec.Stages, signal.Stage{Start: start, Bind: s.bind, Finish: func(ctx context.Context) error {
		s.note(ctx, list)
		return nil
	}})
	return nil
}

func (s *unitStage) bind(d *signal.Draft) error {
	for i, c := range d.Chosen {
		switch {
		case c.IsText():
			continue
		case !HasUnit(c.Unit):
			s.unitless[c.Index] = cmp.Or(s.unitless[c.Index], d.Name)
			continue
		case s.settled[c.Index] == "":
			s.settled[c.Index], s.holders[c.Index] = c.Unit, d.Name
		}
		unit, isAsked := s.settled[c.Index], s.asked[c.Index] != ""
		converted, ok := convert(c, unit)
		switch {
		case !ok && isAsked:
			return s.Errorf("units", "%q of %s is in %s, which cannot be converted to %s; give a unit for each name, or leave the channel out",
				c.Name, d.Name, c.Unit, unit)
		case !ok && (!s.Normalize.ScalesEach() || c.Role != signal.Target):
			return s.Errorf("units", "%q is in %s in %s and in %s in %s, which cannot be converted; choose records with where, "+
				"or scale each by itself with normalize: record", c.Name, unit, s.holders[c.Index], c.Unit, d.Name)
		case ok && !isAsked && c.Unit != unit && s.converted == "":
			s.converted = fmt.Sprintf("%q of %s is converted from %s to %s, as in %s", c.Name, d.Name, c.Unit, unit, s.holders[c.Index])
		}
		d.Chosen[i] = converted
	}
	return nil
}

func (s *unitStage) note(ctx context.Context, l *signal.List) {
	if s.converted != "" {
		progress.Note(ctx, "%s (units)", s.converted)
	}
	for channel, record := range s.unitless {
		if record != "" && s.settled[channel] != "" {
			progress.Note(ctx, "%q of %s has no unit, so it is not converted to %s (units)", l.Names[channel], record, s.settled[channel])
			return
		}
	}
}
