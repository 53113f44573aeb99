package timeloom

import (
	"context"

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
