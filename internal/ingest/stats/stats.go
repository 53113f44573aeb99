// Package stats measures values for the summary of an import. Every stored value passes through it.
package stats

import (
	"math"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

// Stats describe the values of a channel. The minimum, maximum and sum are those of its finite numbers.
type Stats struct {
	Missing, Finite, Infinite int64
	Min, Max, Sum             float64
}

// Merge adds the values that other describes.
func (s *Stats) Merge(other Stats) {
	if s.Finite == 0 {
		s.Min, s.Max = other.Min, other.Max
	} else if other.Finite > 0 {
		s.Min, s.Max = min(s.Min, other.Min), max(s.Max, other.Max)
	}
	s.Missing, s.Finite, s.Sum = s.Missing+other.Missing, s.Finite+other.Finite, s.Sum+other.Sum
	s.Infinite += other.Infinite
}

// Of measures a vector. Null and NaN count as missing.
func Of(values *tensor.Tensor) Stats {
	switch valid := values.Validity(); data := values.Data().(type) {
	case []float32:
		return measureFloats(data, valid)
	case []float64:
		return measureFloats(data, valid)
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
	return Stats{Missing: int64(values.NullCount())}
}

type float interface{ float32 | float64 }

type number interface {
	float | int8 | int16 | int32 | uint8 | uint16 | uint32
}

func measureFloats[T float](values []T, valid []bool) Stats {
	if valid != nil {
		return measureNumbers(values, valid)
	}
	return OfFloats(values)
}

// measureNumbers moves the values that are not null together as floats, a tile at a time.
func measureNumbers[T number](values []T, valid []bool) (s Stats) {
	var tile [512]float64
	for start := 0; start < len(values); start += len(tile) {
		part, kept := values[start:min(len(values), start+len(tile))], 0
		if valid == nil {
			block.Convert(tile[:], part)
			kept = len(part)
		} else {
			for i, flag := range block.View[uint8](valid[start:][:len(part)]) {
				tile[kept], kept = float64(part[i]), kept+int(flag)
			}
		}
		s.Merge(OfFloats(tile[:kept]))
		s.Missing += int64(len(part) - kept)
	}
	return s
}

// OfFloats is [Of] for a slice.
func OfFloats[T float](values []T) Stats {
	whole := len(values) / width * width
	if whole == 0 {
		return measureEach(values)
	}
	var lanes lanes[T]
	lanes.start(values[0])
	addFloats(&lanes, values[:whole])
	s := measureEach(values[whole:])
	for i, sum := range lanes.sum {
		s.Merge(Stats{Finite: int64(whole / width), Min: float64(lanes.low[i]), Max: float64(lanes.high[i]), Sum: sum})
	}
	if math.IsNaN(s.Sum) || math.IsInf(s.Sum, 0) { // The lanes took in a value that is not finite.
		return measureEach(values)
	}
	return s
}

func measureEach[T float](values []T) Stats {
	s := Stats{Min: math.Inf(1), Max: math.Inf(-1)}
	for _, value := range values {
		switch x := float64(value); {
		case math.IsNaN(x):
			s.Missing++
		case math.IsInf(x, 0):
			s.Infinite++
		default:
			s.Finite, s.Sum = s.Finite+1, s.Sum+x
			if x < s.Min {
				s.Min = x
			}
			if x > s.Max {
				s.Max = x
			}
		}
	}
	return s
}

const width = 8

// lanes each follow every eighth value, so that no sum waits for the one before. The assembly knows this layout.
type lanes[T float] struct {
	sum       [width]float64
	low, high [width]T
}

func (l *lanes[T]) start(first T) {
	for i := range width {
		l.low[i], l.high[i] = first, first
	}
}

func (l *lanes[T]) add(values []T) {
	for ; len(values) >= width; values = values[width:] {
		for i, value := range (*[width]T)(values) {
			l.sum[i] += float64(value)
			if value < l.low[i] {
				l.low[i] = value
			}
			if value > l.high[i] {
				l.high[i] = value
			}
		}
	}
}
