package loader

import (
	"context"
	"fmt"
	"math"
	"sort"
)

// Key names one read of a source. Most sources look at Row alone; one that draws random crops derives them from
// Seed, Epoch and Row.
type Key struct {
	Row      int64
	Epoch    int64
	Position int64 // in the stream, counted over all epochs, shards and ranks
	Seed     uint64
}

// Source is a collection of records with random access. Read must be safe for concurrent use, and give the same
// record for the same key.
type Source interface {
	Len() int64
	Read(ctx context.Context, key Key) (any, error)
}

// BatchSource is a source that can fill a whole batch at once. A loader without operations or Collate calls
// ReadBatch, on several goroutines, in place of Read and collation, so the two must agree. ReadBatch must not keep keys.
type BatchSource interface {
	Source
	ReadBatch(ctx context.Context, keys []Key) (any, error)
}

// Fingerprinter is a source that identifies its data, and the recipe by which it makes records of them. A
// checkpoint is refused if either has changed. Other sources are known by their length and a sample of records.
type Fingerprinter interface {
	Fingerprint() (data, recipe string)
}

// Slice returns a source over records, which it does not copy. Its fingerprint covers every record.
func Slice[T any](records []T) Source { return sliceSource[T](records) }

type sliceSource[T any] []T

func (s sliceSource[T]) Len() int64 { return int64(len(s)) }

func (s sliceSource[T]) Read(_ context.Context, key Key) (any, error) { return s[key.Row], nil }

func (s sliceSource[T]) identify(context.Context) (data, recipe string, err error) {
	return digest([]T(s)), "", nil
}

// Concat returns the sources laid end to end, which is how [Mix] numbers their rows.
func Concat(sources ...Source) Source {
	joined := &concatSource{parts: sources, starts: make([]int64, len(sources)+1)}
	for i, source := range sources {
		joined.starts[i+1] = joined.starts[i] + source.Len()
	}
	return joined
}

type concatSource struct {
	parts  []Source
	starts []int64
}

func (c *concatSource) Len() int64 { return c.starts[len(c.parts)] }

func (c *concatSource) Read(ctx context.Context, key Key) (any, error) {
	part := sort.Search(len(c.parts), func(i int) bool { return c.starts[i+1] > key.Row })
	key.Row -= c.starts[part]
	return c.parts[part].Read(ctx, key)
}

func (c *concatSource) identify(ctx context.Context) (data, recipe string, err error) {
	for _, part := range c.parts {
		partData, partRecipe, err := identify(ctx, part)
		if err != nil {
			return "", "", err
		}
		data, recipe = digest(data, partData), digest(recipe, partRecipe)
	}
	return data, recipe, nil
}

// Subset is a view of some rows of a source. It takes no memory by row.
type Subset struct {
	source     Source
	order      Sampler
	seed       uint64
	start, end int64
}

// Len returns the number of rows.
func (s *Subset) Len() int64 { return s.end - s.start }

// Row returns the source's row for row i of the subset.
func (s *Subset) Row(i int64) int64 {
	row, _ := s.order.Sample(s.seed, s.start+i)
	return row
}

// Read reads a row of the subset.
func (s *Subset) Read(ctx context.Context, key Key) (any, error) {
	if key.Row < 0 || key.Row >= s.Len() {
		return nil, errorf(ErrValue, "row %d of a subset of %d", key.Row, s.Len())
	}
	key.Row = s.Row(key.Row)
	return s.source.Read(ctx, key)
}

// Slice returns rows [start, end) of the subset. It panics if they are out of range.
func (s *Subset) Slice(start, end int64) *Subset {
	if start < 0 || end < start || end > s.Len() {
		panic(fmt.Sprintf("loader: rows [%d, %d) of a subset of %d", start, end, s.Len()))
	}
	view := *s
	view.start, view.end = s.start+start, s.start+end
	return &view
}

func (s *Subset) identify(ctx context.Context) (data, recipe string, err error) {
	data, recipe, err = identify(ctx, s.source)
	return digest(data, s.order.String(), s.seed, s.start, s.end), recipe, err
}

// SplitOptions says how [TrainValidationSplit] divides a source. Exactly one of Count and Fraction is needed.
type SplitOptions struct {
	Count    int64   `json:"count"`    // rows for validation
	Fraction float64 `json:"fraction"` // share of the rows for validation, rounded half to even
	InOrder  bool    `json:"in_order"` // validate on the first rows, not on shuffled ones
	Seed     uint64  `json:"seed"`
}

// TrainValidationSplit divides a source into two views that share no row. Neither may be empty.
func TrainValidationSplit(source Source, opts SplitOptions) (train, validation *Subset, err error) {
	n, count := source.Len(), opts.Count
	if opts.Fraction != 0 {
		if count != 0 || !(opts.Fraction > 0 && opts.Fraction < 1) {
			return nil, nil, errorf(ErrValue, "the validation size is a count, or a fraction between 0 and 1")
		}
		count = int64(math.RoundToEven(opts.Fraction * float64(n)))
	}
	if count < 1 || count >= n {
		return nil, nil, errorf(ErrValue, "validating on %d of %d rows leaves one side empty", count, n)
	}
	all := &Subset{source: source, order: Shuffled(n), seed: derive(opts.Seed, splitStream), end: n}
	if opts.InOrder {
		all.order, all.seed = InOrder(n), 0
	}
	return all.Slice(count, n), all.Slice(0, count), nil
}
