// Package augment has the random changes to the steps of an example. NaN is a missing step, and stays one.
package augment

import (
	"math"

	"github.com/timeloom/timeloom/internal/values/block"
)

// knots is the number of random points that a smooth curve over an example goes through.
const knots = 5

// Wander adds a smooth curve through a few points from a normal distribution with a deviation.
func Wander(steps []float32, deviation float64, r *Random) {
	var heights [knots]float64
	for i := range heights {
		heights[i] = float64(deviation * r.Normal())
	}
	for i := range steps {
		k, t := between(i, len(steps))
		eased := float64(t * t * (3 - float64(2*t)))
		steps[i] += float32(heights[k] + float64((heights[k+1]-heights[k])*eased))
	}
}

// between returns the knot before step i of n, and the share of the way to the next.
func between(i, n int) (knot int, share float64) {
	place := float64(i*(knots-1)) / float64(max(n-1, 1))
	knot = min(int(place), knots-2)
	return knot, place - float64(knot)
}

// Warp is a smooth change in the speed of time that leaves both ends in place.
type Warp struct{ speeds, passed [knots]float64 }

// NewWarp draws the speed at each knot from a normal distribution around 1.
func NewWarp(deviation float64, r *Random) (w Warp) {
	const slowest = 0.1
	for i := range w.speeds {
		if w.speeds[i] = max(1+float64(deviation*r.Normal()), slowest); i > 0 {
			w.passed[i] = w.passed[i-1] + float64((w.speeds[i-1]+w.speeds[i])/2)
		}
	}
	return w
}

// Places fills dst with the place that each of its steps takes its value from.
func (w *Warp) Places(dst []float64) {
	last := float64(len(dst) - 1)
	for i := range dst {
		k, t := between(i, len(dst))
		passed := w.passed[k] + float64(t*(w.speeds[k]+float64((w.speeds[k+1]-w.speeds[k])*t/2)))
		dst[i] = min(passed*last/w.passed[knots-1], last)
	}
}

// Interpolate fills dst from rising places in src, which it starts as a copy of. A missing step stays missing. A place
// in a gap lies on the line between the gap's ends, so that time never runs backwards.
func Interpolate(dst, src []float32, places []float64) {
	before, after := -1, -1 // the observed steps around a place
	for i, place := range places {
		for after < len(src) && float64(after) <= place {
			before = after
			for after++; after < len(src) && src[after] != src[after]; {
				after++
			}
		}
		switch {
		case src[i] != src[i]:
		case before < 0:
			dst[i] = src[after]
		case after == len(src):
			dst[i] = src[before]
		default:
			dst[i] = src[before] + float32((src[after]-src[before])*float32((place-float64(before))/float64(after-before)))
		}
	}
}

// Nearest fills dst from the steps of src that are nearest to some places.
func Nearest(dst, src []float32, places []float64) {
	for i, place := range places {
		dst[i] = src[int(place+0.5)]
	}
}

// Blend moves each step towards that of another example, where both are observed. The weight is that of its own.
func Blend(steps, other []float32, weight float32) {
	for i, value := range other[:min(len(steps), len(other))] {
		if value == value {
			steps[i] = float32(weight*steps[i]) + float32((1-weight)*value)
		}
	}
}

// Erase makes steps missing.
func Erase(steps []float32) { block.Fill(steps, float32(math.NaN())) }
