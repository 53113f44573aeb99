package timeloom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/internal/feed/batch"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/loader"
)

type (
	// ExamplesOptions say which examples are wanted. Nil means all of them.
	ExamplesOptions = feed.Options
	// MixOptions say how often each part of a mix is drawn.
	MixOptions = feed.MixOptions
	// ExampleCounts say what a recipe makes of one dataset.
	ExampleCounts = feed.Counts
	// SplitCounts say what one split holds.
	SplitCounts = feed.SplitCounts
	// BatchKey describes one key of an example.
	BatchKey = batch.Key
	// BatchAxis is an axis of a key.
	BatchAxis = batch.Axis
	// Stretch is a range of a record.
	Stretch = feed.Stretch
	// ExampleOrigin says where an example comes from.
	ExampleOrigin = feed.Origin
	// EventOrigin is the event that a window lies around.
	EventOrigin = feed.EventOrigin
	// Inspection is an example with a description of its arrays.
	Inspection = feed.Inspection
	// ExamplePanel is the rows of an example that share their steps.
	ExamplePanel = feed.Panel
	// ExampleRow is one channel, calendar feature or label of an example.
	ExampleRow = feed.Row
	// ExamplePiece is a row's context or future.
	ExamplePiece = feed.Piece
	// StaticCovariate is a static covariate as the model gets it.
	StaticCovariate = feed.Static
)

// Examples are what a recipe makes of a dataset, or of a mix of datasets. They are safe for concurrent use.
//
// An example is a map[string]any under the keys of docs/recipes.md. It holds a *tensor.Tensor for each array, Go's own
// types for single values, and a []string for a list. In a batch every key holds a *tensor.Tensor with one more axis,
// except that lists are gathered in a []any.
type Examples struct {
	source *feed.Examples
	opened []*Dataset // by OpenMix
}

// Examples applies a recipe. It reads labels and statistics now, and values when they are asked for. Asking for an
// empty split is an error.
func (d *Dataset) Examples(ctx context.Context, r *Recipe, opts *ExamplesOptions) (*Examples, error) {
	return wrapExamples(feed.New(ctx, d.reader, r.checked(), orDefault(opts)))
}

func wrapExamples(source *feed.Examples, err error) (*Examples, error) {
	if err != nil {
		return nil, err
	}
	return &Examples{source: source}, nil
}

// Mix interleaves examples by weight. Nil weights are equal. Each part restarts and reshuffles alone, so batches are
// endless unless a number of epochs is given. The key "dataset" says which part an example comes from.
func Mix(parts []*Examples, weights []float64) (*Examples, error) {
	return MixWith(context.Background(), parts, &MixOptions{Weights: weights})
}

// MixWith is [Mix] with options. It reads a part again if that must be converted to the units of an earlier one.
func MixWith(ctx context.Context, parts []*Examples, opts *MixOptions) (*Examples, error) {
	sources := each(parts, func(part *Examples) *feed.Examples { return part.source })
	return wrapExamples(feed.Mix(ctx, sources, orDefault(opts)))
}

// OpenMix opens the datasets that a recipe's mix names, and mixes their examples. A relative path is looked for beside
// the recipe's file first. The caller must Close the result.
func OpenMix(ctx context.Context, r *Recipe, opts *ExamplesOptions, open *OpenOptions) (_ *Examples, err error) {
	keys := r.checked()
	if keys.Mix == nil {
		return nil, keys.Errorf("", "has no mix, so it needs a dataset")
	}
	mix, options := &Examples{}, orDefault(opts)
	defer func() {
		if err != nil {
			mix.Close()
		}
	}()
	sources, weights := make([]*feed.Examples, len(keys.Mix)), make([]float64, len(keys.Mix))
	for i, part := range keys.Mix {
		dataset, err := Open(ctx, part.Dataset.Locate(), open)
		if err != nil {
			return nil, part.Recipe.Errorf("dataset", "%w", err)
		}
		mix.opened, weights[i] = append(mix.opened, dataset), cmp.Or(part.Weight, 1)
		if sources[i], err = feed.New(ctx, dataset.reader, part.Recipe, options); err != nil {
			return nil, fmt.Errorf("%w (in the mix's part %s)", err, part.Dataset.Name)
		}
	}
	if !slices.ContainsFunc(keys.Mix, func(part recipe.Part) bool { return part.Weight > 0 }) {
		weights = nil
	}
	if mix.source, err = feed.Mix(ctx, sources, MixOptions{Weights: weights}); err != nil {
		return nil, keys.Errorf("mix", "%w", err)
	}
	return mix, nil
}

// Close closes the datasets that [OpenMix] opened. Other examples hold nothing that needs closing.
func (e *Examples) Close() (err error) {
	for _, dataset := range e.opened {
		err = errors.Join(err, dataset.Close())
	}
	return err
}

// Len returns the number of examples, before any packing. The examples of a mix are its parts' laid end to end.
func (e *Examples) Len() int64 { return e.source.Len() }

// Get returns example i. What is drawn at random is as in the first epoch at seed 0, unshuffled.
func (e *Examples) Get(ctx context.Context, i int64) (map[string]any, error) {
	example, err := e.source.Read(ctx, loader.Key{Row: i, Position: i})
	keys, _ := example.(map[string]any)
	return keys, err
}

// Source returns the examples for a loader of one's own, in which the recipe's order and packing do not apply.
// It is a [loader.BatchSource].
func (e *Examples) Source() loader.Source { return e.source }

// Classes returns the class that each index of a label stands for: a string, bool, int64 or float64. It is nil if
// labels are not classes.
func (e *Examples) Classes() []any { return e.source.Classes() }

// Channels returns the names of the targets in output order, group after group. For a mix they are its first part's.
func (e *Examples) Channels() []string { return e.source.Channels() }

// Split returns the examples of another split, without reading labels and statistics again.
func (e *Examples) Split(ctx context.Context, name string) (*Examples, error) {
	return wrapExamples(e.source.Split(ctx, name))
}

// Counts returns the examples, classes and drops of every split, with an entry for each dataset.
func (e *Examples) Counts(ctx context.Context) ([]ExampleCounts, error) { return e.source.Counts(ctx) }

// Categories returns the texts of each covariate in the order of their codes, which count from 1.
func (e *Examples) Categories() map[string][]string { return e.source.Categories() }

// SaveFit writes the statistics, classes, categories and units that were learned from the data, for a recipe's key fit.
func (e *Examples) SaveFit(path string) error { return e.source.SaveFit(path) }

// Keys describes the keys of an example, sorted by name.
func (e *Examples) Keys() []BatchKey { return e.source.Keys() }

// Inspect returns the example that Get returns, with what it takes to draw it.
func (e *Examples) Inspect(ctx context.Context, i int64) (*Inspection, error) {
	return e.source.Inspect(ctx, i)
}
