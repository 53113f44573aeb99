package timeloom

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/loader"
)

// ExamplesOptions say which examples are wanted. Nil means all of them.
type ExamplesOptions struct {
	// Split is train, validation or test. Empty means every split.
	Split string `json:"split"`
	// Threads bounds the goroutines that read. The default is GOMAXPROCS, or more for a remote dataset.
	Threads int `json:"threads"`
	// CacheBytes is a budget for keeping decoded values, which speeds up later epochs and never changes a batch.
	// With zero, recipes with small or overlapping windows get 128 MiB, and others none. A negative number means none.
	CacheBytes int64 `json:"cache_bytes"`
}

func (o *ExamplesOptions) settled() feed.Options {
	options := orDefault(o)
	return feed.Options{Split: options.Split, Threads: options.Threads, CacheBytes: options.CacheBytes}
}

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
	return wrapExamples(feed.New(ctx, d.reader, r.checked(), opts.settled()))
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
	sources := each(parts, func(part *Examples) *feed.Examples { return part.source })
	return wrapExamples(feed.Mix(sources, weights))
}

// OpenMix opens the datasets that a recipe's mix names, and mixes their examples. A relative path is looked for beside
// the recipe's file first. The parts share the cache's budget equally. The caller must Close the result.
func OpenMix(ctx context.Context, r *Recipe, opts *ExamplesOptions, open *OpenOptions) (_ *Examples, err error) {
	keys := r.checked()
	if keys.Mix == nil {
		return nil, keys.Errorf("", "has no mix, so it needs a dataset")
	}
	mix, options := &Examples{}, opts.settled()
	if options.CacheBytes > 0 {
		options.CacheBytes = max(options.CacheBytes/int64(len(keys.Mix)), 1)
	}
	defer func() {
		if err != nil {
			mix.Close()
		}
	}()
	sources, weights := make([]*feed.Examples, len(keys.Mix)), make([]float64, len(keys.Mix))
	for i, part := range keys.Mix {
		dataset, err := Open(ctx, locatePart(part), open)
		if err != nil {
			return nil, part.Recipe.Errorf("dataset", "%w", err)
		}
		mix.opened, weights[i] = append(mix.opened, dataset), part.Weight
		if sources[i], err = feed.New(ctx, dataset.reader, part.Recipe, options); err != nil {
			return nil, fmt.Errorf("%w (in the mix's part %s)", err, part.Dataset)
		}
	}
	if mix.source, err = feed.Mix(sources, weights); err != nil {
		return nil, keys.Errorf("mix", "%w", err)
	}
	return mix, nil
}

func locatePart(part recipe.Part) string {
	beside := filepath.Join(part.Dir, part.Dataset)
	if _, err := os.Stat(beside); err != nil || filepath.IsAbs(part.Dataset) {
		return part.Dataset
	}
	return beside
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

// Get returns example i. Under window.per_record it is that of the first epoch at seed 0.
func (e *Examples) Get(ctx context.Context, i int64) (map[string]any, error) {
	example, err := e.source.Read(ctx, loader.Key{Row: i})
	keys, _ := example.(map[string]any)
	return keys, err
}

// Source returns the examples for a loader of one's own, in which the recipe's order and packing do not apply.
// It is a [loader.BatchSource].
func (e *Examples) Source() loader.Source { return e.source }

// Classes returns the class that each index of a label stands for: a string, bool, int64 or float64. It is nil if
// labels are not classes.
func (e *Examples) Classes() []any { return e.source.Classes() }

// Channels returns the names of the channels in output order, group after group. For a mix they are its first part's.
func (e *Examples) Channels() []string { return e.source.Channels() }

// Split returns the examples of another split, without reading labels and statistics again.
func (e *Examples) Split(ctx context.Context, name string) (*Examples, error) {
	return wrapExamples(e.source.Split(ctx, name))
}

// ExampleCounts say what a recipe makes of one dataset.
type ExampleCounts struct {
	Dataset string `json:"dataset"`
	// Records counts those that where and channels leave.
	Records  int64    `json:"records"`
	Channels []string `json:"channels"`
	// Skipped counts, by reason, the records and tasks that reach no split.
	Skipped map[string]int64 `json:"skipped"`
	Splits  []SplitCounts    `json:"splits"`
}

// SplitCounts say what one split holds.
type SplitCounts struct {
	Name     string `json:"name"`
	Examples int64  `json:"examples"`
	// Classes counts the examples of each class; under window.per_record, those of the first epoch at seed 0.
	Classes []int64 `json:"classes,omitempty"`
	// Dropped counts, by reason, what gave no example.
	Dropped map[string]int64 `json:"dropped"`
}

// Counts returns the examples, classes and drops of every split, with an entry for each dataset.
func (e *Examples) Counts(ctx context.Context) ([]ExampleCounts, error) {
	counts, err := e.source.Counts(ctx)
	if err != nil {
		return nil, err
	}
	return each(counts, func(c feed.Counts) ExampleCounts {
		splits := each(c.Splits, func(s feed.SplitCounts) SplitCounts { return SplitCounts(s) })
		return ExampleCounts{Dataset: c.Dataset, Records: int64(c.Records), Channels: c.Channels, Skipped: c.Skipped, Splits: splits}
	}), nil
}
