package filter

import (
	"cmp"
	"math"
	"slices"
)

const (
	// forgotten is the share of a wrong starting state that is left after the warm-up.
	forgotten = 1e-7
	// depth is the number of sections that one pass over the signal runs.
	depth = 4
	// A state below tiny becomes zero after each stretch of flushEvery steps. On a flat line it would otherwise
	// settle among the subnormal numbers, which some processors take a hundred times longer over.
	tiny       = 1e-200
	flushEvery = 512
)

// A section is (1 + b1/z + b2/z²) / (1 + a1/z + a2/z²). The zero value changes nothing.
type section struct{ b1, b2, a1, a2 float64 }

// radius returns the size of the larger pole.
func (s section) radius() float64 {
	discriminant := float64(s.a1*s.a1) - float64(4*s.a2)
	if discriminant < 0 {
		return math.Sqrt(s.a2)
	}
	return (math.Abs(s.a1) + math.Sqrt(discriminant)) / 2
}

// A design collects the sections of a filter. Its frequencies are warped for the bilinear transform.
type design struct {
	sections []section
	gain     float64
	poles    int
}

// add takes the analog poles s² + c1·s + c0, and digital zeros that are still to be multiplied by scale.
func (d *design) add(c1, c0, b1, b2, scale float64) {
	a0 := 1 + c1 + c0
	d.sections = append(d.sections, section{b1, b2, 2 * (c0 - 1) / a0, (1 - c1 + c0) / a0})
	d.gain *= scale / a0
	d.poles += 2
}

// edge adds a low-pass or a high-pass filter.
func (d *design) edge(order int, cutoff float64, lowPass bool) {
	sign, scale := -1.0, 1.0
	if lowPass {
		sign, scale = 1, cutoff
	}
	if order%2 == 1 {
		d.sections = append(d.sections, section{b1: sign, a1: (cutoff - 1) / (cutoff + 1)})
		d.gain *= scale / (cutoff + 1)
		d.poles++
	}
	for k := order/2 - 1; k >= 0; k-- {
		damping := sinPi(float64(2*k+1) / float64(2*order))
		d.add(float64(2*damping*cutoff), float64(cutoff*cutoff), 2*sign, 1, scale*scale)
	}
}

// band adds a band-pass or a band-stop filter.
func (d *design) band(order int, low, high float64, pass bool) {
	width := high - low
	centre2 := float64(low * high)
	b1, b2, scale := 0.0, -1.0, width
	if !pass {
		b1, b2, scale = 2*(centre2-1)/(centre2+1), 1, centre2+1
	}
	if order%2 == 1 {
		d.add(width, centre2, b1, b2, scale)
	}
	// Each pole q of a low-pass filter becomes the two poles q ± √(q² - centre²), one near each edge.
	// Running them in turns keeps the signal's size even from section to section.
	for k := order/2 - 1; k >= 0; k-- {
		angle := float64(2*k+1) / float64(2*order)
		qRe := float64(sinPi(angle) * width / 2)
		qIm := float64(cosPi(angle) * width / 2)
		rootRe, rootIm := complexRoot(float64(qRe*qRe)-float64(qIm*qIm)-centre2, 2*qRe*qIm)
		re, im := qRe+rootRe, qIm+rootIm
		size2 := float64(re*re) + float64(im*im)
		d.add(2*re, size2, b1, b2, scale)
		d.add(2*re*centre2/size2, centre2*centre2/size2, b1, b2, scale)
	}
}

// complexRoot returns the square root of re + im·i, for a positive im.
func complexRoot(re, im float64) (rootRe, rootIm float64) {
	size := math.Sqrt(float64(re*re) + float64(im*im))
	larger := math.Sqrt((size + math.Abs(re)) / 2)
	if re >= 0 {
		return larger, im / (2 * larger)
	}
	return im / (2 * larger), larger
}

// warmUp returns the steps in which the slowest pole forgets, or more than maxReach.
func (d *design) warmUp() int {
	radius := 0.0
	for _, s := range d.sections {
		radius = max(radius, s.radius())
	}
	steps := 0
	for left := 1.0; left > forgotten && steps <= maxReach; left *= radius {
		steps++
	}
	return steps
}

// butter runs sections over four channels at a time, one in each lane.
type butter struct {
	cascades []cascade
	gain     float64
	pad      int // the steps that sosfiltfilt reflects at each end
	causal   bool
}

// A cascade holds the coefficients of [depth] sections, repeated for each lane. The assembly knows its layout.
type cascade struct {
	sections [depth]struct{ b1, b2, a1, a2 [lanes]float64 }
	bandPass bool // each section has b1 = 0 and b2 = -1, which saves two operations of five
}

// A state holds the last two inputs of each section, and then the last two outputs of the last one. The later is first.
type state [depth + 1][2][lanes]float64

func designButter(spec Spec, rate float64) (method, int, error) {
	warp := func(hertz float64) float64 { return sinPi(hertz/rate) / cosPi(hertz/rate) }
	order := cmp.Or(spec.Order, defaultOrder)
	d := design{gain: 1}
	bandPass := spec.Low > 0 && spec.High > 0
	switch {
	case bandPass:
		d.band(order, warp(spec.Low), warp(spec.High), true)
	case spec.Low > 0:
		d.edge(order, warp(spec.Low), false)
	case spec.High > 0:
		d.edge(order, warp(spec.High), true)
	}
	for _, n := range spec.notches() {
		d.band(order, warp(n.from), warp(n.to), false)
	}

	f := &butter{gain: d.gain, pad: 3 * (d.poles + 1), causal: spec.Causal}
	for sections := range slices.Chunk(d.sections, depth) {
		c := cascade{bandPass: bandPass && len(sections) == depth}
		for i, s := range sections {
			for lane := range lanes {
				c.sections[i].b1[lane] = s.b1
				c.sections[i].b2[lane] = s.b2
				c.sections[i].a1[lane] = s.a1
				c.sections[i].a2[lane] = s.a2
			}
		}
		f.cascades = append(f.cascades, c)
	}
	reach := max(d.warmUp(), f.pad+1)
	if reach > maxReach {
		return nil, 0, tooLong("warm-up", rate)
	}
	return f, reach, nil
}

func (f *butter) compute(dst, src [][]float64, b block, scratch *Scratch) {
	// Spare lanes repeat the last channel.
	var in, out [lanes][]float64
	for lane := range lanes {
		in[lane] = src[min(lane, len(src)-1)]
		out[lane] = dst[min(lane, len(dst)-1)]
	}
	n := len(in[0])
	var before, after int
	if b.first && !f.causal {
		before = min(f.pad, n-1)
	}
	if b.last && !f.causal {
		after = min(f.pad, n-1)
	}
	x := scratch.buffer(lanes * (before + n + after))
	interleave(x[lanes*before:], &in)
	for lane, channel := range in {
		for i := 1; i <= before; i++ {
			x[lanes*(before-i)+lane] = reflected(channel, -i)
		}
		for i := range after {
			x[lanes*(before+n+i)+lane] = reflected(channel, n+i)
		}
	}

	wanted := x[lanes*(before+b.at):]
	if f.causal {
		f.pass(x, forwards, b.first, &scratch.state)
		separate(&out, wanted, f.gain)
		return
	}
	f.pass(x, forwards, false, &scratch.state)
	f.pass(wanted, backwards, false, &scratch.state)
	separate(&out, wanted, f.gain*f.gain)
}

const (
	forwards  = 1
	backwards = -1
)

// pass filters the vectors of x in place. It starts from rest, or as if the first input had always been there.
func (f *butter) pass(x []float64, direction int, fromRest bool, s *state) {
	steps := len(x) / lanes
	first := 0
	if direction == backwards {
		first = steps - 1
	}
	var level [lanes]float64
	if !fromRest {
		level = [lanes]float64(x[lanes*first:])
	}
	for i := range f.cascades {
		c := &f.cascades[i]
		level = s.settle(c, level)
		for done := 0; done < steps; done += flushEvery {
			recurse(c, s, x, first+direction*done, direction, min(flushEvery, steps-done))
			s.flush()
		}
	}
}

// settle sets the state that a constant input leads to, and returns the constant output.
func (s *state) settle(c *cascade, level [lanes]float64) [lanes]float64 {
	s[0] = [2][lanes]float64{level, level}
	for i := range c.sections {
		k := &c.sections[i]
		for lane := range level {
			level[lane] *= (1 + k.b1[lane] + k.b2[lane]) / (1 + k.a1[lane] + k.a2[lane])
		}
		s[i+1] = [2][lanes]float64{level, level}
	}
	return level
}

func (s *state) flush() {
	for i := range s {
		for lane := range lanes {
			if math.Abs(s[i][0][lane])+math.Abs(s[i][1][lane]) < tiny {
				s[i][0][lane] = 0
				s[i][1][lane] = 0
			}
		}
	}
}

// reflected returns x[i], where x is extended by odd reflection for one length on each side, and then by zeros.
func reflected(x []float64, i int) float64 {
	last := len(x) - 1
	switch {
	case i < -last || i > 2*last:
		return 0
	case i < 0:
		return float64(2*x[0]) - x[-i]
	case i > last:
		return float64(2*x[last]) - x[2*last-i]
	}
	return x[i]
}
