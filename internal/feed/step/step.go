// Package step has the keys of a recipe that add something to the channels or to a batch, one in each file.
package step

import (
	"context"

	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/label"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/feed/signal"
	"github.com/timeloom/timeloom/internal/feed/source"
	"github.com/timeloom/timeloom/internal/feed/window"
)

// Phase is a point in compiling a recipe at which steps can act. Within one, they act in the order of the registry.
type Phase int

// The phases, in their order. The last two come again for each split.
const (
	// Signals adds stages to Build.Spec, before any record is laid out.
	Signals Phase = iota
	// Learn fills in Build.Fit from the data.
	Learn
	// Columns adds columns and edits to Build.Part.
	Columns
	// Last adds the columns that must know all other keys.
	Last
	phases
)

// Step is a key of a recipe, and what it does in each phase.
type Step[T any] struct {
	recipe.Key[T]
	Does [phases]func(b *Build, value T) error
	// HasDefault makes it act in a recipe that lacks the key too.
	HasDefault bool
}

// Run lets the step act in a phase.
func (s *Step[T]) Run(phase Phase, b *Build, r *recipe.Recipe) error {
	if s.Does[phase] == nil || !s.HasDefault && !s.In(r) {
		return nil
	}
	return s.Does[phase](b, s.Of(r))
}

// Build is a recipe that is being compiled for a dataset. Each phase finds the fields above its own filled in.
type Build struct {
	Context context.Context
	Errorf  recipe.Errorf
	Facts   *source.Facts
	// Normalize and Fill are the keys of those names, which several steps obey.
	Normalize scale.Spec
	Fill      recipe.ByChannel[recipe.Choice]
	// Fit is what has been learned from the data, or what a file gives in its place.
	Fit *Fit
	// Units holds, by a channel's name in lower case, the unit that a fit or another part of a mix has it in.
	Units map[string]string
	// Settled has the channels that have a unit, once records are laid out.
	Settled []SettledUnit

	// For Signals.
	Spec *signal.Spec
	// IsInflated says that a stage makes so many steps of so few that they are not worth caching.
	IsInflated bool

	// For Learn.
	Signals *signal.Signals
	Windows *window.Windows
	Labels  *label.Labels // nil without the key label
	Scaler  *scale.Scaler
	// Checks drop examples, or refuse them.
	Checks []window.Check

	// For Columns and Last.
	Split int32
	Index *window.Index
	Part  *batch.Part
	// IsBlended says that an edit blends examples, so that labels must be shares.
	IsBlended bool
}

// add adds a column, and blames a key of the recipe for a name that is taken.
func (b *Build) add(key string, stage batch.Stage, column batch.Column) error {
	if err := b.Part.Add(stage, column); err != nil {
		return b.Errorf(key, "%w", err)
	}
	return nil
}

// stepAxes returns the axes of a group's contexts and futures.
func (b *Build) stepAxes(group int) (context, future batch.Axis) {
	return batch.Axis{Name: batch.Time}, batch.Axis{Name: batch.Future, Size: int(b.Windows.Horizon(group))}
}
