package step

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/progress"
)

// Aliases gives one name to a channel that records call differently.
var Aliases = &Step[[]recipe.Named[[]string]]{
	Key: recipe.Key[[]recipe.Named[[]string]]{
		Name: "aliases", Doc: "For each new name, the names that records have for it. The first that a record has is taken.",
		Syntax: recipe.MapOf(recipe.Names),
	},
	Does: [phases]func(*Build, []recipe.Named[[]string]) error{Signals: addAliases},
}

func addAliases(b *Build, aliases []recipe.Named[[]string]) error {
	for _, alias := range aliases {
		isUsed := false
		b.Spec.Naming = append(b.Spec.Naming, signal.Stage{
			Bind: func(d *signal.Draft) error {
				isUsed = rename(d, alias.Name, alias.Value) || isUsed
				return nil
			},
			Finish: func(ctx context.Context) error {
				if !isUsed {
					progress.Note(ctx, "no record has any of the channels %s (aliases.%s)", recipe.Listed(alias.Value), alias.Name)
				}
				return nil
			},
		})
	}
	return nil
}

// rename gives a name to the first candidate that a draft has. The candidates stay for those who ask for them by name.
func rename(d *signal.Draft, name string, candidates []string) bool {
	first := -1
	for _, candidate := range candidates {
		if at := d.Find(candidate); at >= 0 {
			if d.Available[at].IsHidden = true; first < 0 {
				first = at
			}
		}
	}
	if first < 0 {
		d.Lacks(name, candidates)
		return false
	}
	renamed := d.Available[first]
	renamed.Name, renamed.IsHidden = name, false
	put(d, first, renamed)
	return true
}

// put adds a channel to those that a draft offers, in place of any that has its name.
func put(d *signal.Draft, at int, c signal.Channel) {
	if taken := d.Find(c.Name); taken >= 0 {
		d.Available[taken] = c
	} else {
		d.Available = slices.Insert(d.Available, at, c)
	}
}
