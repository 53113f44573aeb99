package cli

import (
	"context"

	"github.com/timeloom/timeloom"
)

// open opens a DATASET argument as the global flags say.
func (a *app) open(ctx context.Context, dataset string) (*timeloom.Dataset, error) {
	return timeloom.Open(ctx, dataset, &a.where)
}

// recipeRun is what a command with [DATASET] and --recipe works on.
type recipeRun struct {
	// recipe is nil without --recipe, and dataset is nil for a mix.
	recipe  *timeloom.Recipe
	dataset *timeloom.Dataset
	where   *timeloom.OpenOptions
}

// openWithRecipe reads the recipe, if a file is named, and opens the DATASET in args unless the recipe has a mix.
func (a *app) openWithRecipe(ctx context.Context, args []string, file string) (run recipeRun, err error) {
	if run.where = &a.where; file != "" {
		if run.recipe, err = timeloom.ReadRecipe(file); err != nil {
			return run, err
		}
	}
	switch isMix := run.recipe.IsMix(); {
	case len(args) == 0 && !isMix:
		err = usagef("name a DATASET, or give a --recipe with a mix")
	case len(args) > 0 && isMix:
		err = usagef("%s has a mix, which names its own datasets; leave out %s", file, args[0])
	case !isMix:
		run.dataset, err = a.open(ctx, args[0])
	}
	return run, err
}

func (r recipeRun) examples(ctx context.Context, options *timeloom.ExamplesOptions) (*timeloom.Examples, error) {
	if r.dataset == nil {
		return timeloom.OpenMix(ctx, r.recipe, options, r.where)
	}
	return r.dataset.Examples(ctx, r.recipe, options)
}

func (r recipeRun) close() {
	if r.dataset != nil {
		r.dataset.Close()
	}
}
