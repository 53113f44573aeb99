package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/loader"
)

// BatchOptions configure a stream of batches. Nil gives single examples, once, in the recipe's order.
type BatchOptions struct {
	// BatchSize is the number of rows that each rank gets in a step.
	BatchSize int `json:"batch_size"`
	// Shuffle reads each epoch in a new order. Nil shuffles if the recipe has shuffle or balance.
	Shuffle *bool  `json:"shuffle"`
	Seed    uint64 `json:"seed"`
	// Epochs is the number of passes, or [loader.Endless]. The default is 1, and endless for a mix.
	Epochs int `json:"epochs"`
	// A short last batch is kept, unless it is dropped, or padded with rows that the key "row_mask" marks false.
	DropRemainder bool `json:"drop_remainder"`
	PadRemainder  bool `json:"pad_remainder"`

	Rank      int `json:"rank"`
	WorldSize int `json:"world_size"`
	// Lanes replaces the recipe's lanes.
	Lanes int `json:"lanes"`

	// Operations run on each example, before packing and padding. AfterBatch runs on each batch.
	Operations []loader.Operation `json:"-"`
	AfterBatch []loader.Operation `json:"-"`
	// Collate replaces the padding and stacking of examples.
	Collate func(rows []any) (any, error) `json:"-"`
	// Fingerprint names what the loader cannot see, such as a version of those functions. A state is refused if it
	// changes.
	Fingerprint string `json:"fingerprint"`

	// These are as in [loader.Options], and never change a batch.
	Threads       int   `json:"threads"`
	Prefetch      int   `json:"prefetch"`
	PrefetchBytes int64 `json:"prefetch_bytes"`
}

// Batches returns a loader whose batches are each a map[string]any. The caller must Close it, or read it to its end.
func (e *Examples) Batches(ctx context.Context, opts *BatchOptions) (*loader.Loader, error) {
	if opts == nil {
		opts = &BatchOptions{}
	}
	batches, err := e.source.Batches(ctx, opts.Shuffle, loader.Options{
		BatchSize: opts.BatchSize, Seed: opts.Seed, Epochs: opts.Epochs,
		DropRemainder: opts.DropRemainder, PadRemainder: opts.PadRemainder,
		Rank: opts.Rank, WorldSize: opts.WorldSize, Lanes: opts.Lanes,
		Operations: opts.Operations, AfterBatch: opts.AfterBatch, Collate: opts.Collate, Fingerprint: opts.Fingerprint,
		Threads: opts.Threads, Prefetch: opts.Prefetch, PrefetchBytes: opts.PrefetchBytes,
	})
	if err == nil && batches.Warning() != "" {
		progress.Note(ctx, "%s", batches.Warning())
	}
	return batches, err
}

// Recycle hands back a batch whose arrays nothing refers to any more, so that later batches can reuse its memory.
// It is never needed, but makes reading from the cache faster. It empties the batch.
func (e *Examples) Recycle(batch map[string]any) { e.source.Recycle(batch) }

// RunOptions say how far [Examples.Run] reads, and which files it uses.
type RunOptions struct {
	// Steps bounds the batches of this run. Nil reads to the end.
	Steps *int64 `json:"steps"`
	// State is a checkpoint file. The run resumes from it if it exists, and saves to it on stopping.
	State string `json:"state"`
	// Resume lists checkpoints to resume from instead, such as one from each rank. They are merged, and left as they are.
	Resume []string `json:"resume"`
	// Output is a NumPy archive that gets each key's batches, joined along the first axis.
	Output string `json:"output"`
}

// RunSummary says what [Examples.Run] read.
type RunSummary struct {
	Batches int64 `json:"batches"`
	// Examples counts the rows of those batches, padding aside.
	Examples          int64   `json:"examples"`
	Seconds           float64 `json:"seconds"`
	ExamplesPerSecond float64 `json:"examples_per_second"`
	// Keys describes the first batch.
	Keys map[string]KeyInfo `json:"keys"`
}

// KeyInfo describes one key of a batch.
type KeyInfo struct {
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
}

// Run reads and recycles the batches of a loader that [Examples.Batches] gave, as `timeloom batches` does, and closes it.
// If ctx is cancelled, it saves the batches so far and the state after them. After any other error no file has changed.
func (e *Examples) Run(ctx context.Context, batches *loader.Loader, opts *RunOptions) (*RunSummary, error) {
	run, err := e.source.Run(ctx, batches, feed.RunOptions(orDefault(opts)))
	if run == nil {
		return nil, err
	}
	keys := make(map[string]KeyInfo, len(run.Keys))
	for name, column := range run.Keys {
		keys[name] = KeyInfo(column)
	}
	return &RunSummary{Batches: run.Batches, Examples: run.Examples, Seconds: run.Seconds, ExamplesPerSecond: run.ExamplesPerSecond, Keys: keys}, err
}
