package source

import (
	"context"
	"math"
	"math/bits"
	"slices"
)

// Gaps returns the steps of a record's stamps that follow the one before by more than longest. If that is zero, it is one
// and a half times the median interval, which lets jitter pass and catches a single lost step.
func (d *Dataset) Gaps(ctx context.Context, position int32, stamps []int64, longest int64) ([]int64, error) {
	return Remember(d, int64(len(stamps)), []any{"gaps", position, len(stamps), stamps[0], stamps[len(stamps)-1], longest}, func() (gaps []int64, _ error) {
		if longest == 0 {
			median := min(d.medianInterval(stamps), math.MaxInt64/2)
			longest = median + median/2
		}
		d.eachInterval(stamps, func(step int, interval int64) {
			if interval > longest {
				gaps = append(gaps, int64(step))
			}
		})
		return gaps, ctx.Err()
	})
}

// eachInterval gives the memory of the stamps back as it goes, since a long axis is larger than all else together.
func (d *Dataset) eachInterval(stamps []int64, use func(step int, interval int64)) {
	const piece = 1 << 20
	for from := 1; from < len(stamps); from += piece {
		to := min(from+piece, len(stamps))
		for step := from; step < to; step++ {
			use(step, stamps[step]-stamps[step-1])
		}
		if len(stamps) > piece {
			d.index.Evict(stamps[from:to])
		}
	}
}

// medianInterval returns the lower median of the intervals above zero, or 0. Many are counted and not sorted: first by
// their length in bits, and then by sixteen more bits in each pass.
func (d *Dataset) medianInterval(stamps []int64) int64 {
	const digitBits = 16
	var byLength [65]int
	var few []int64
	total := 0
	d.eachInterval(stamps, func(_ int, interval int64) {
		if interval > 0 {
			byLength[bits.Len64(uint64(interval))]++
			if total++; total <= 1<<digitBits {
				few = append(few, interval)
			}
		}
	})
	if total == 0 {
		return 0
	}
	rank := (total - 1) / 2
	if total == len(few) {
		slices.Sort(few)
		return few[rank]
	}
	pick := func(counts []int) (i int) {
		for ; rank >= counts[i]; i++ {
			rank -= counts[i]
		}
		return i
	}
	unknown, known := pick(byLength[:])-1, int64(1) // The median is known<<unknown, plus less than 1<<unknown.
	for unknown > 0 {
		digit := min(unknown, digitBits)
		counts := make([]int, 1<<digit)
		d.eachInterval(stamps, func(_ int, interval int64) {
			if interval>>unknown == known {
				counts[interval>>(unknown-digit)&(1<<digit-1)]++
			}
		})
		unknown, known = unknown-digit, known<<digit|int64(pick(counts))
	}
	return known
}
