package loader

import (
	"cmp"
	"math"
	"runtime"
	"slices"
)

// Endless, as [Options.Epochs], repeats the source for ever.
const Endless = -1

// RowMaskKey is the field that tells real rows (true) from padding. A batch has it under [Options.PadRemainder],
// and when the last step may leave a rank without a row.
const RowMaskKey = "row_mask"

const (
	defaultPrefetchBytes = 256 << 20
	mostLanes            = 4096
	mostThreads          = 4096
	largestSize          = math.MaxInt32
)

// Options configure a [Loader]. The zero value reads the source once, in order, a record at a time.
type Options struct {
	// Operations run on each record, in order.
	Operations []Operation `json:"-"`
	// AfterBatch holds one-to-one operations that run on each finished batch.
	AfterBatch []Operation `json:"-"`
	// Fingerprint names what the loader cannot see, such as the version of the functions in Operations. A checkpoint
	// is refused if it has changed.
	Fingerprint string `json:"fingerprint"`

	// BatchSize is the number of rows that each rank gets in a step. Zero delivers single records.
	BatchSize int `json:"batch_size"`
	// Collate makes a batch of rows. The default is [Stack], or without Operations a [BatchSource]'s own way.
	Collate func(rows []any) (any, error) `json:"-"`
	// DropRemainder drops a short last step.
	DropRemainder bool `json:"drop_remainder"`
	// PadRemainder fills a short last batch with padding rows, and adds [RowMaskKey] to batches that are mappings.
	PadRemainder bool `json:"pad_remainder"`
	// PaddingValues gives, by top-level field, what padding rows hold in place of zeros.
	PaddingValues map[string]any `json:"padding_values"`

	// Shuffle reads each epoch in a new order.
	Shuffle bool `json:"shuffle"`
	// Sampler replaces the order that Shuffle selects.
	Sampler Sampler `json:"-"`
	// Seed keys the order and all random operations.
	Seed uint64 `json:"seed"`
	// Epochs is the number of passes, which form one stream: 1 by default, or [Endless].
	Epochs int `json:"epochs"`

	// ShardIndex and ShardCount keep every ShardCount-th position. Shards are independent streams that may differ
	// in length; use ranks for training in lock step.
	ShardIndex int `json:"shard_index"`
	ShardCount int `json:"shard_count"`
	// Rank and WorldSize deal the rows of one stream to processes, which all get equally many batches.
	Rank      int `json:"rank"`
	WorldSize int `json:"world_size"`
	// Lanes divides a pipeline that is not one to one into independent parts, which the ranks of an endless run
	// share out. It changes the output, so keep it fixed. The default is 1.
	Lanes int `json:"lanes"`

	// Worker and Workers keep every Workers-th batch of this rank, for processes that take turns to feed one loop.
	Worker  int `json:"worker"`
	Workers int `json:"workers"`

	// Threads bounds the goroutines that read and transform. The default is GOMAXPROCS.
	Threads int `json:"threads"`
	// Prefetch bounds the pieces of work that each stage keeps ahead of the reader. A piece is one batch, or
	// several if they are quick to make. The default is twice Threads.
	Prefetch int `json:"prefetch"`
	// PrefetchBytes bounds the memory of that work, although each stage may always hold one piece, and two
	// until it knows their size. The default is 256 MiB.
	PrefetchBytes int64 `json:"prefetch_bytes"`
}

// settled returns the options with defaults filled in, or their first contradiction.
func (o Options) settled(source Source) (Options, error) {
	if err := o.check(); err != nil {
		return o, err
	}
	o.Operations, o.AfterBatch = slices.Clone(o.Operations), slices.Clone(o.AfterBatch)
	o.Epochs = cmp.Or(o.Epochs, 1)
	o.ShardCount = cmp.Or(o.ShardCount, 1)
	o.WorldSize = cmp.Or(o.WorldSize, 1)
	o.Lanes = cmp.Or(o.Lanes, 1)
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	o.Prefetch = cmp.Or(o.Prefetch, 2*o.Threads)
	o.PrefetchBytes = cmp.Or(o.PrefetchBytes, defaultPrefetchBytes)
	switch {
	case o.Sampler != nil:
	case o.Shuffle:
		o.Sampler = Shuffled(source.Len())
	default:
		o.Sampler = InOrder(source.Len())
	}
	if n := o.Sampler.Len(); n < 0 || n > 0 && int64(o.Epochs) > unbounded/n {
		return o, errorf(ErrValue, "%d epochs of %d positions cannot be counted", o.Epochs, n)
	}
	return o, nil
}

func (o Options) check() error {
	for _, limit := range []struct {
		name        string
		value, most int
	}{
		{"the batch size", o.BatchSize, largestSize},
		{"the shard count", o.ShardCount, largestSize},
		{"the shard index", o.ShardIndex, max(o.ShardCount, 1) - 1},
		{"the world size", o.WorldSize, largestSize},
		{"the rank", o.Rank, max(o.WorldSize, 1) - 1},
		{"the number of workers", o.Workers, largestSize},
		{"the worker", o.Worker, max(o.Workers, 1) - 1},
		{"the number of lanes", o.Lanes, mostLanes},
		{"the number of threads", o.Threads, mostThreads},
		{"prefetch", o.Prefetch, 1 << 16},
	} {
		if limit.value < 0 || limit.value > limit.most {
			return errorf(ErrValue, "%s must be from 0 to %d, not %d", limit.name, limit.most, limit.value)
		}
	}
	switch {
	case o.Epochs < Endless:
		return errorf(ErrValue, "the number of epochs cannot be %d", o.Epochs)
	case o.PrefetchBytes < 0:
		return errorf(ErrValue, "the prefetch budget cannot be %d bytes", o.PrefetchBytes)
	case o.DropRemainder && o.PadRemainder:
		return errorf(ErrValue, "the remainder cannot be both dropped and padded")
	case o.BatchSize == 0 && (o.Collate != nil || o.PadRemainder || o.DropRemainder && o.WorldSize < 2):
		return errorf(ErrValue, "collating, and dropping or padding the remainder, need a batch size")
	}
	for _, operation := range slices.Concat(o.Operations, o.AfterBatch) {
		if err := operation.Err(); err != nil {
			return err
		}
	}
	if !isOneToOne(o.AfterBatch) {
		return errorf(ErrType, "operations after the batch must give one output for each input")
	}
	return nil
}
