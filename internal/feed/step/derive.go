package step

import (
	"context"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
)

// Derive makes channels that are the difference of two others.
var Derive = &Step[[]recipe.Named[[2]string]]{
	Key: recipe.Key[[]recipe.Named[[2]string]]{
		Name: "derive", Doc: "For each new channel, the two whose difference it is.",
		Syntax: recipe.MapOf(recipe.PairOf(recipe.Text, "two channels, of which the second is subtracted from the first")),
	},
	Does: [phases]func(*Build, []recipe.Named[[2]string]) error{Signals: addDerived},
}

func addDerived(b *Build, derived []recipe.Named[[2]string]) error {
	for _, each := range derived {
		key, isUsed := "derive."+each.Name, false
		var available []string
		b.Spec.Naming = append(b.Spec.Naming, signal.Stage{
			Bind: func(d *signal.Draft) error {
				first, second := d.Find(each.Value[0]), d.Find(each.Value[1])
				if first < 0 || second < 0 {
					available = signal.NamesOf(d.Available)
					d.Lacks(each.Name, slices.DeleteFunc(slices.Clone(each.Value[:]), func(name string) bool { return d.Find(name) >= 0 }))
					return nil
				}
				c, err := difference(d.Available[first], d.Available[second])
				if err != nil {
					return b.Errorf(key, "in %s, %w", d.Name, err)
				}
				c.Name, c.IsHidden, isUsed = each.Name, false, true
				put(d, len(d.Available), c)
				return nil
			},
			Finish: func(context.Context) error {
				if isUsed {
					return nil
				}
				return b.Errorf(key, "no record has both %q and %q; one has %s", each.Value[0], each.Value[1], recipe.Listed(available))
			},
		})
	}
	return nil
}

// alike returns a channel in the unit of another, whose steps it must share.
func alike(c, model signal.Channel) (signal.Channel, error) {
	if !c.IsNumber() {
		return c, fmt.Errorf("%q does not hold numbers; leave it out", c.Name)
	}
	if _, ok := model.Timeline.Find(&c.Timeline); !ok {
		return c, fmt.Errorf("%q (%s) does not share the steps of %q (%s); choose channels that were recorded together",
			c.Name, c.Timeline.Describe(), model.Name, model.Timeline.Describe())
	}
	converted, ok := convert(c, model.Unit)
	if !ok {
		return c, fmt.Errorf("%q is in %s and %q in %s, which cannot be converted; leave one out", c.Name, c.Unit, model.Name, model.Unit)
	}
	return converted, nil
}

// difference returns a channel like the first, less the second.
func difference(first, second signal.Channel) (_ signal.Channel, err error) {
	if _, err = alike(first, first); err == nil {
		second, err = alike(second, first)
	}
	if err != nil {
		return first, err
	}
	subtract := signal.Pointwise(func(dst []float64, src [][]float64) {
		for i := range dst {
			dst[i] = src[0][i] - src[1][i]
		}
	})
	first.IsDifference = first.IsDifference || !second.IsDifference
	return signal.Apply(subtract, []signal.Channel{first, second}, first.Timeline, first)[0], nil
}
