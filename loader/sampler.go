package loader

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/bits"
	"slices"
)

// Sampler is the order in which a source is read: a pure function of seed and position, safe for concurrent use.
type Sampler interface {
	// Len returns the number of positions in one epoch of the stream.
	Len() int64
	// Sample returns the source row for a position, and the epoch that the source is told. Positions count on
	// through all epochs.
	Sample(seed uint64, position int64) (row, epoch int64)
	// String describes the order. A checkpoint is refused if it has changed.
	String() string
}

// InOrder reads n rows from first to last in each epoch.
func InOrder(n int64) Sampler { return inOrder(n) }

type inOrder int64

func (s inOrder) Len() int64     { return int64(s) }
func (s inOrder) String() string { return "in order" }

func (s inOrder) Sample(_ uint64, position int64) (row, epoch int64) {
	return position % int64(s), position / int64(s)
}

// Shuffled reads n rows in a new permutation in each epoch. It takes no memory by row.
func Shuffled(n int64) Sampler { return shuffled(n) }

type shuffled int64

func (s shuffled) Len() int64     { return int64(s) }
func (s shuffled) String() string { return "shuffled" }

func (s shuffled) Sample(seed uint64, position int64) (row, epoch int64) {
	n := int64(s)
	epoch = position / n
	return permute(derive2(seed, epochStream, epoch), position%n, n), epoch
}

// BlockShuffled trades randomness for locality. Each epoch permutes blocks of consecutive rows, and then the rows
// inside each window of that sequence. Both sizes count rows, so a window touches about window/block blocks.
func BlockShuffled(n, block, window int64) (Sampler, error) {
	if block < 1 || window < 1 {
		return nil, errorf(ErrValue, "a shuffle's block and window must be at least 1, not %d and %d", block, window)
	}
	return blockShuffled{n, block, window}, nil
}

type blockShuffled struct{ n, block, window int64 }

func (s blockShuffled) Len() int64 { return s.n }

func (s blockShuffled) String() string {
	return fmt.Sprintf("shuffled in blocks of %d and windows of %d", s.block, s.window)
}

func (s blockShuffled) Sample(seed uint64, position int64) (row, epoch int64) {
	epoch, i := position/s.n, position%s.n
	key := derive2(seed, epochStream, epoch)
	first := i - i%s.window
	i = first + permute(derive2(key, windowStream, first), i-first, min(s.window, s.n-first))

	wholeBlocks, short := s.n/s.block, s.n%s.block
	shortStart := below(derive(key, shortBlockStream), wholeBlocks+1) * s.block
	if i >= shortStart+short {
		i -= short
	} else if i >= shortStart {
		return wholeBlocks*s.block + i - shortStart, epoch
	}
	return permute(key, i/s.block, wholeBlocks)*s.block + i%s.block, epoch
}

// Mix interleaves orders by weight, without randomness: weights 2 and 1 give a a b a a b. Each part restarts and
// reshuffles alone, and tells the source its own epoch. Rows count through the parts laid end to end, as in
// [Concat]. An epoch of the mixture is as long as all parts together; most users want [Endless].
func Mix(parts []Sampler, weights []float64) (Sampler, error) {
	if len(parts) == 0 || len(parts) != len(weights) {
		return nil, errorf(ErrValue, "a mix needs one weight for each part, not %d for %d", len(weights), len(parts))
	}
	shares, err := wholeShares(weights)
	if err != nil {
		return nil, err
	}
	mix := &mixture{parts: slices.Clone(parts), shares: shares}
	for i, part := range parts {
		if part.Len() < 1 {
			return nil, errorf(ErrValue, "part %d of the mix is empty", i)
		}
		mix.starts = append(mix.starts, mix.n)
		mix.n += part.Len()
		mix.total += shares[i]
	}
	return mix, nil
}

// wholeShares turns weights into integers, so that the interleaving is exact at any position.
func wholeShares(weights []float64) ([]uint64, error) {
	const (
		widestRatio = 1e7
		// It has so many divisors that ratios such as 0.7 to 0.3 come out whole.
		resolution = 720720 * 100
	)
	least, whole := slices.Min(weights), true
	for _, weight := range weights {
		if !(weight > 0 && weight/least <= widestRatio) {
			return nil, errorf(ErrValue, "weights must be positive and within a factor of %g, not %v", widestRatio, weights)
		}
		whole = whole && weight == math.Trunc(weight) && weight < 1<<40
	}
	shares := make([]uint64, len(weights))
	var divisor uint64
	for i, weight := range weights {
		if !whole {
			weight = math.Round(weight / least * resolution)
		}
		shares[i] = uint64(weight)
		divisor = gcd(divisor, shares[i])
	}
	for i := range shares {
		shares[i] /= divisor
	}
	return shares, nil
}

func gcd[T int | uint64](a, b T) T {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

type mixture struct {
	parts  []Sampler
	shares []uint64
	starts []int64
	total  uint64
	n      int64
}

func (m *mixture) Len() int64     { return m.n }
func (m *mixture) String() string { return fmt.Sprintf("mix of %v by %v", m.parts, m.shares) }

// Sample lets each part in turn take its share of the positions that the earlier parts left.
func (m *mixture) Sample(seed uint64, position int64) (row, epoch int64) {
	left, total := uint64(position), m.total
	for i := 0; ; i++ {
		rest := total - m.shares[i]
		high, low := bits.Mul64(left, rest)
		passedOn, remainder := bits.Div64(high, low, total)
		if remainder+rest < total {
			row, epoch = m.parts[i].Sample(derive2(seed, partStream, int64(i)), int64(left-passedOn))
			return m.starts[i] + row, epoch
		}
		left, total = passedOn, rest
	}
}

// Balanced draws every class equally often, given the class of each row. Each round visits all classes in a random
// order, and each class goes through its rows in a shuffle of its own, so rare rows repeat and common ones wait.
// An epoch is as long as the source.
func Balanced(classes []int) (Sampler, error) {
	return BalancedRuns(func(yield func([]int, int64) bool) {
		for row := 0; row < len(classes) && yield(classes[row:row+1], 1); row++ {
		}
	})
}

// BalancedRuns is [Balanced] for rows that come in runs, each with its classes and its length. A row with several
// classes is drawn for each of them. Memory follows the number of runs.
func BalancedRuns(runs iter.Seq2[[]int, int64]) (Sampler, error) {
	sampler, byClass, sum := &balanced{}, map[int]*classRows{}, uint64(0)
	for classes, count := range runs {
		for _, class := range classes {
			if byClass[class] == nil {
				byClass[class] = &classRows{}
			}
			byClass[class].add(sampler.n, count)
			for range count {
				sum = derive(sum, int64(class))
			}
		}
		sampler.n += count
	}
	if len(byClass) == 0 {
		return nil, errorf(ErrValue, "balancing needs at least one row")
	}
	sampler.digest = fmt.Sprintf("%016x", derive2(sum, sampler.n, 1))
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		sampler.rows = append(sampler.rows, byClass[class])
	}
	return sampler, nil
}

// classRows are the rows of a class, as runs.
type classRows struct {
	firsts []int64 // the first row of each run
	before []int64 // the rows in the runs before each
	n, end int64   // the rows in all, and the one after the last
}

func (c *classRows) add(first, count int64) {
	if c.n == 0 || first != c.end {
		c.firsts, c.before = append(c.firsts, first), append(c.before, c.n)
	}
	c.n, c.end = c.n+count, first+count
}

func (c *classRows) at(i int64) int64 {
	run, _ := slices.BinarySearch(c.before, i+1)
	return c.firsts[run-1] + i - c.before[run-1]
}

type balanced struct {
	rows   []*classRows
	n      int64
	digest string
}

func (b *balanced) Len() int64 { return b.n }

func (b *balanced) String() string {
	return fmt.Sprintf("balanced over %d classes (%s)", len(b.rows), b.digest)
}

func (b *balanced) Sample(seed uint64, position int64) (row, epoch int64) {
	count := int64(len(b.rows))
	round := position / count
	class := permute(derive2(seed, roundStream, round), position%count, count)
	rows := b.rows[class]
	i, epoch := shuffled(rows.n).Sample(derive2(seed, partStream, class), round)
	return rows.at(i), epoch
}
