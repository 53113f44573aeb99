package signal

import (
	"github.com/timeloom/timeloom/internal/feed/recipe"
)

// The values of missing_channels, besides the default of an error.
const (
	MaskAbsent recipe.Choice = "mask"
	SkipAbsent recipe.Choice = "skip"
)

// Spec says which channels are wanted, and what is done to them.
type Spec struct {
	// Leading are the first names of the default list, whether or not a record has them.
	Leading []string
	Groups  []NamedGroup // nil chooses every channel of numbers that nothing else claims
	// Exclude and Covariates are left out of that default, and so is Label if some record has a channel of that name.
	Exclude, Covariates []string
	Label               string
	Missing             recipe.Choice
	IsUnivariate        bool
	// HasWindows demands that the groups can be cut at the same times.
	HasWindows bool
	// IsResampled says that some stage makes steps of its own.
	IsResampled bool
	// Naming works on a draft's available channels, and Stages on the chosen ones.
	Naming, Stages []Stage
	Errorf         recipe.Errorf
}

// NamedGroup is a list of channels that share a rate. A plain list of channels is one group without a name.
type NamedGroup struct {
	Name     string   `json:"name,omitzero"`
	Channels []string `json:"channels"`
}

var someNames = recipe.Then(recipe.Names, func(e recipe.Entry, names []string) []string {
	if len(names) == 0 {
		e.Fail("lists no channel")
	}
	return names
})

// GroupsSyntax reads the key channels.
var GroupsSyntax = recipe.Either(recipe.Entry.IsMapping,
	recipe.Then(recipe.MapOf(someNames), func(e recipe.Entry, named []recipe.Named[[]string]) (groups []NamedGroup) {
		for _, group := range named {
			if group.Name == "exclude" {
				e.Fail("this would choose a group called exclude; to leave channels out, write exclude: [%s] beside channels", recipe.Listed(group.Value))
			}
			groups = append(groups, NamedGroup{group.Name, group.Value})
		}
		if len(groups) == 0 {
			e.Fail("lists no channel")
		}
		return groups
	}),
	recipe.Then(someNames, func(_ recipe.Entry, names []string) []NamedGroup { return []NamedGroup{{Channels: names}} }))
