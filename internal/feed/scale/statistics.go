package scale

import (
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/feed/kernel"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/signal"
)

// Scaling normalises a channel: raw = value × Scale + Loc.
type Scaling struct {
	Loc   float64 `json:"loc"`
	Scale float64 `json:"scale"`
}

// Unscaled leaves values as they are.
var Unscaled = Scaling{Scale: 1}

// Affine returns the scaling as a reader applies it.
func (s Scaling) Affine() signal.Affine { return signal.Affine{Shift: s.Loc, Factor: 1 / s.Scale} }

// IsFinite reports whether float32 can hold the scaling.
func (s Scaling) IsFinite() bool {
	return math.Abs(s.Loc) <= math.MaxFloat32 && s.Scale <= math.MaxFloat32
}

// epsilon is the distance from 1 to the next float64.
const epsilon = 0x1p-52

// scalingOf takes a spread that is only the rounding error of so many values for none.
func scalingOf(loc, spread, count float64) Scaling {
	if count == 0 {
		return Unscaled
	}
	if spread <= min(max(count, 4), 4096)*epsilon*math.Abs(loc) {
		spread = 1
	}
	return Scaling{loc, spread}
}

// summary describes observed values. It has what its method needs.
type summary struct {
	Count, Mean float64
	Squares     float64 // of the distances from the mean
	Low, High   float64
}

// merge pools two sets of values. Every sum here takes a quotient, so no compiler can fuse it with a product.
func (s *summary) merge(other summary) {
	if s.Count == 0 {
		*s = other
	} else if other.Count > 0 {
		count, distance := s.Count+other.Count, other.Mean-s.Mean
		s.Squares += other.Squares + distance*distance*s.Count*other.Count/count
		s.Mean += distance * other.Count / count
		s.Count, s.Low, s.High = count, min(s.Low, other.Low), max(s.High, other.High)
	}
}

func summaryOf[T kernel.Float](method recipe.Choice, values []T) (all summary) {
	for block := range slices.Chunk(values, signal.BlockSteps) {
		if method == "" {
			all.merge(momentsOf(block))
		} else {
			all.merge(extremesOf(block))
		}
	}
	return all
}

// momentsOf sums distances from the first observed value. That keeps the precision of values far from zero, and gives a
// constant channel a spread of exactly zero.
func momentsOf[T kernel.Float](block []T) summary {
	first := slices.IndexFunc(block, func(value T) bool { return value == value })
	if first < 0 {
		return summary{}
	}
	shift, count := float64(block[first]), float64(len(block))
	sum, squares := kernel.Sums(block, shift)
	if math.IsNaN(sum) {
		sum, squares, count = 0, 0, 0
		for _, value := range block {
			if distance := float64(value) - shift; value == value {
				sum, squares, count = sum+distance, squares+float64(distance*distance), count+1
			}
		}
	}
	return summary{Count: count, Mean: shift + sum/count, Squares: max(squares-sum*sum/count, 0)}
}

// extremesOf gives the lowest and highest value, and as the mean that of the absolute values.
func extremesOf[T kernel.Float](block []T) summary {
	s := summary{Low: math.Inf(1), High: math.Inf(-1)}
	for _, each := range block {
		if value := float64(each); each == each {
			s.Count, s.Mean = s.Count+1, s.Mean+math.Abs(value)
			if value < s.Low {
				s.Low = value
			}
			if value > s.High {
				s.High = value
			}
		}
	}
	s.Mean /= max(s.Count, 1)
	return s
}

// scaling serves every method but robust.
func (s summary) scaling(method recipe.Choice) Scaling {
	switch method {
	case minMax:
		return scalingOf(s.Low, s.High-s.Low, s.Count)
	case meanAbs:
		return scalingOf(0, s.Mean, s.Count)
	}
	return scalingOf(s.Mean, math.Sqrt(s.Squares/s.Count), s.Count)
}

// Of returns the scaling of some values, among which NaN is missing. It may use the memory of scratch.
func Of[T kernel.Float](method recipe.Choice, values []T, scratch *[]float64) Scaling {
	if method != robust {
		return summaryOf(method, values).scaling(method)
	}
	observed := (*scratch)[:0]
	for _, value := range values {
		if value == value {
			observed = append(observed, float64(value))
		}
	}
	*scratch = observed
	placed := int64(0) // Ranks are asked for in order, so the values before the last one need no second look.
	return robustScaling(int64(len(observed)), func(rank int64) float64 {
		if rank >= placed {
			place(observed[placed:], int(rank-placed))
			placed = rank + 1
		}
		return observed[rank]
	})
}

// robustScaling is the median and the interquartile range of so many values, interpolated as NumPy does.
func robustScaling(count int64, sorted func(rank int64) float64) Scaling {
	var quartiles [3]float64
	for i := 0; i < len(quartiles) && count > 0; i++ {
		position := (count - 1) * int64(i+1)
		if quartiles[i] = sorted(position / 4); position%4 > 0 {
			quartiles[i] += (sorted(position/4+1) - quartiles[i]) * float64(position%4) / 4
		}
	}
	return scalingOf(quartiles[1], quartiles[2]-quartiles[0], float64(count))
}

// place puts the value of a rank where sorting would, with no larger one before it and no smaller one after it.
func place(values []float64, rank int) {
	for rounds := 0; len(values) > 12 && rounds < 64; rounds++ {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot, low, high := max(min(a, b), min(max(a, b), c)), 0, len(values)-1
		for low <= high {
			for values[low] < pivot {
				low++
			}
			for values[high] > pivot {
				high--
			}
			if low <= high {
				values[low], values[high] = values[high], values[low]
				low, high = low+1, high-1
			}
		}
		switch {
		case rank <= high:
			values = values[:high+1]
		case rank >= low:
			values, rank = values[low:], rank-low
		default:
			return
		}
	}
	slices.Sort(values)
}
