package ingest

import (
	"context"
	"math"
	"sync"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// stats describe the values of a channel. The minimum, maximum and sum are those of its finite numbers.
type stats struct {
	missing, finite int64
	min, max, sum   float64
}

func (s *stats) merge(other stats) {
	if s.finite == 0 {
		s.min, s.max = other.min, other.max
	} else if other.finite > 0 {
		s.min, s.max = min(s.min, other.min), max(s.max, other.max)
	}
	s.missing, s.finite, s.sum = s.missing+other.missing, s.finite+other.finite, s.sum+other.sum
}

func measure(values *tensor.Tensor) stats {
	switch valid := values.Validity(); data := values.Data().(type) {
	case []float32:
		return measureNumbers(data, valid)
	case []float64:
		return measureNumbers(data, valid)
	case []int8:
		return measureNumbers(data, valid)
	case []int16:
		return measureNumbers(data, valid)
	case []int32:
		return measureNumbers(data, valid)
	case []uint8:
		return measureNumbers(data, valid)
	case []uint16:
		return measureNumbers(data, valid)
	case []uint32:
		return measureNumbers(data, valid)
	case []bool:
		return measureNumbers(values.Bytes(), valid)
	}
	return stats{missing: int64(values.NullCount())}
}

type number interface {
	float32 | float64 | int8 | int16 | int32 | uint8 | uint16 | uint32
}

func measureNumbers[T number](values []T, valid []bool) stats {
	if valid == nil && len(values) > 0 {
		if s := measureAll(values); !math.IsNaN(s.sum) && !math.IsInf(s.sum, 0) {
			return s
		}
	}
	s := stats{min: math.Inf(1), max: math.Inf(-1)}
	for i, value := range values {
		switch x := float64(value); {
		case valid != nil && !valid[i] || math.IsNaN(x):
			s.missing++
		case !math.IsInf(x, 0):
			s.finite, s.sum, s.min, s.max = s.finite+1, s.sum+x, min(s.min, x), max(s.max, x)
		}
	}
	return s
}

// measureAll is the quick way, which holds if the sum comes out finite.
func measureAll[T number](values []T) stats {
	low, high := values[0], values[0]
	widen := func(value T) {
		if value < low {
			low = value
		}
		if value > high {
			high = value
		}
	}
	count, sum := int64(len(values)), 0.0
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := values[0], values[1], values[2], values[3]
		sum += (float64(a) + float64(b)) + (float64(c) + float64(d))
		widen(a)
		widen(b)
		widen(c)
		widen(d)
	}
	for _, value := range values {
		sum += float64(value)
		widen(value)
	}
	return stats{finite: count, min: float64(low), max: float64(high), sum: sum}
}

// observed measures values as the writer pulls them, so that a long channel is read once.
type observed struct {
	timef.Values
	advance func(steps int64)

	mu    sync.Mutex
	next  int64
	stats stats
}

func (o *observed) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	values, err := o.Values.Read(ctx, start, end)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil && start <= o.next && o.next < end {
		o.stats.merge(measure(values.Slice(int(o.next-start), values.Len())))
		o.advance(end - o.next)
		o.next = end
	}
	return values, err
}

// finish measures whatever the writer did not pull in order.
func (o *observed) finish(ctx context.Context) (stats, error) {
	const piece = 1 << 16
	for o.next < o.Len() {
		if err := ctx.Err(); err != nil {
			return stats{}, err
		}
		if _, err := o.Read(ctx, o.next, min(o.next+piece, o.Len())); err != nil {
			return stats{}, err
		}
	}
	return o.stats, nil
}
