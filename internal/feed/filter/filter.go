// Package filter has MNE's default FIR filters and SciPy's Butterworth filters.
//
// Outputs are computed on a fixed grid of blocks, each from its own inputs alone. So any range equals that slice of
// the whole bit for bit. Products are fused with sums only by math.FMA, so every processor gives the same bits too.
package filter

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

const (
	// MaxOrder is the highest order of a Butterworth filter.
	MaxOrder = 32
	// Lanes is the number of channels that a Butterworth filter takes at the cost of one.
	Lanes = lanes
)

const (
	defaultOrder = 4
	maxReach     = 1 << 20 // the longest kernel or warm-up, in steps
	minBlock     = 1 << 13
	maxBlock     = 1 << 21
	lanes        = 4 // the float64 values in a vector
)

// A Spec describes a filter. Frequencies are in hertz, and 0 means absent.
type Spec struct {
	Low, High float64   // both make a band-pass, Low alone a high-pass, and High alone a low-pass
	Notch     []float64 // instead of Low and High
	Butter    bool      // a Butterworth filter in place of a FIR one
	Order     int       // of a Butterworth filter; 0 means 4
	Causal    bool      // run a Butterworth filter forwards only
}

// A Filter is a [Spec] designed for one rate. Goroutines may share it.
type Filter struct {
	method method
	causal bool
	reach  int64 // the inputs that a block reads on each side
	block  int64
	// flatGain is what a constant is multiplied by: 0 or 1.
	flatGain float64
}

// A method computes part of one block for at most [lanes] channels, from finite inputs.
type method interface {
	compute(dst, src [][]float64, b block, scratch *Scratch)
}

// A block places the work of a method among its inputs.
type block struct {
	from, to    int  // the whole block
	at          int  // the first output that is wanted
	first, last bool // whether the inputs start and end where the signal does
}

// Scratch is the memory that [Filter.Apply] reuses. The zero value is ready, and serves one goroutine at a time.
type Scratch struct {
	dst, src [lanes][]float64
	bridged  [lanes][]float64
	work     []float64
	state    state
}

// Design returns the filter for signals of rate steps a second.
func Design(spec Spec, rate float64) (*Filter, error) {
	if err := spec.check(rate); err != nil {
		return nil, err
	}
	design := designFIR
	if spec.Butter {
		design = designButter
	}
	method, reach, err := design(spec, rate)
	if err != nil {
		return nil, err
	}
	size := min(max(powerOfTwo(4*reach), minBlock), maxBlock)
	f := &Filter{method: method, causal: spec.Causal, reach: int64(reach), block: int64(size)}
	if spec.Low == 0 {
		f.flatGain = 1
	}
	return f, nil
}

func (s Spec) check(rate float64) error {
	hasBand := s.Low != 0 || s.High != 0
	switch {
	case !(rate > 0) || math.IsInf(rate, 0):
		return errors.New("a filter needs a signal with a fixed rate")
	case hasBand == (len(s.Notch) > 0):
		return errors.New("give one of bandpass, highpass, lowpass and notch, with frequencies above 0 Hz")
	case s.Causal && !s.Butter:
		return errors.New("a FIR filter looks both ways; add method: butter to make it causal")
	case s.Order < 0 || s.Order > MaxOrder:
		return fmt.Errorf("the order is %d; give one from 1 to %d", s.Order, MaxOrder)
	case s.High > 0 && s.Low >= s.High:
		return fmt.Errorf("the band from %g to %g Hz is empty; give the lower frequency first", s.Low, s.High)
	}
	for _, hertz := range append([]float64{s.Low, s.High}, s.Notch...) {
		if !(hertz >= 0) {
			return fmt.Errorf("the frequency is %g Hz; give one above 0", hertz)
		}
		if hertz >= rate/2 {
			return fmt.Errorf("a signal at %g Hz holds nothing at %g Hz; give a frequency below %g Hz, which is half its rate", rate, hertz, rate/2)
		}
	}
	end := 0.0
	for _, n := range s.notches() {
		if n.from <= end || n.to >= rate/2 {
			return fmt.Errorf("the notch at %g Hz spans %.6g to %.6g Hz; notches must lie apart, between 0 and %g Hz", n.hertz, n.from, n.to, rate/2)
		}
		end = n.to
	}
	return nil
}

// notchTransition is the width, in hertz, over which each side of a notch falls.
const notchTransition = 0.5

// A notch removes one frequency, and passes those outside [from, to].
type notch struct{ hertz, from, to float64 }

// notches returns the notches in rising order. As in MNE, each stops a band of 1/200 of its frequency.
func (s Spec) notches() []notch {
	var all []notch
	for _, hertz := range slices.Compact(slices.Sorted(slices.Values(s.Notch))) {
		all = append(all, notch{hertz, hertz - hertz/400 - notchTransition, hertz + hertz/400 + notchTransition})
	}
	return all
}

// Block returns the size of the grid's blocks, a power of two. A range that starts and ends on the grid wastes no work.
func (f *Filter) Block() int64 { return f.block }

// Needs returns the inputs, within [0, n), that the outputs [from, to) of a signal of n steps depend on.
// If hi < n, the outputs are the same for every longer signal that has these inputs.
func (f *Filter) Needs(from, to, n int64) (lo, hi int64) {
	if from >= to {
		return from, from
	}
	lo = max(from-from%f.block-f.reach, 0)
	if f.causal {
		return lo, min(to, n)
	}
	end := (to + f.block - 1) / f.block * f.block
	return lo, min(end+f.reach, n)
}

// Apply writes the outputs [at, at+len(dst[c])) of each channel c of a signal of n steps. All of dst have one length.
// src[c] holds the inputs from step `from` on, and covers [Filter.Needs]. It is not changed, and may not overlap dst.
// An input that is NaN or infinite is missing: its own output is NaN, and no other is.
func (f *Filter) Apply(dst [][]float64, at int64, src [][]float64, from, n int64, scratch *Scratch) {
	if len(dst) == 0 {
		return
	}
	end := at + int64(len(dst[0]))
	for next := at; next < end; {
		start := next - next%f.block
		stop := min(start+f.block, end)
		lo, hi := f.Needs(next, stop, n)
		b := block{
			from:  int(start - lo),
			to:    int(min(start+f.block, n) - lo),
			at:    int(next - lo),
			first: lo == 0,
			last:  hi == n,
		}
		for c := 0; c < len(dst); c += lanes {
			channels := min(lanes, len(dst)-c)
			for i := range channels {
				scratch.dst[i] = dst[c+i][next-at : stop-at]
				scratch.src[i] = src[c+i][lo-from : hi-from]
			}
			f.computeAcrossGaps(scratch.dst[:channels], scratch.src[:channels], b, scratch)
		}
		next = stop
	}
	scratch.dst = [lanes][]float64{}
	scratch.src = [lanes][]float64{}
}

func (f *Filter) computeAcrossGaps(dst, src [][]float64, b block, scratch *Scratch) {
	var gapped [lanes][]float64
	for c, x := range src {
		if !allFinite(x) {
			gapped[c] = x
			scratch.bridged[c] = append(scratch.bridged[c][:0], x...)
			src[c] = scratch.bridged[c]
			bridge(src[c], f.causal)
		}
	}
	f.method.compute(dst, src, b, scratch)
	for c, x := range src {
		f.flatten(dst[c], x, b)
	}
	for c, x := range gapped {
		if x == nil {
			continue
		}
		for i := range dst[c] {
			if !finite(x[b.at+i]) {
				dst[c][i] = math.NaN()
			}
		}
	}
}

// flatten makes the outputs exact where the inputs are constant as far as the filter reaches. Scaling would otherwise
// blow the rounding errors of a lead that has come off up to the size of a signal.
func (f *Filter) flatten(dst, x []float64, b block) {
	reach := int(f.reach)
	if _, isFIR := f.method.(*fir); isFIR && len(x) <= reach {
		return // The kernel reaches the zeros beyond the reflections.
	}
	// A stretch that counts is longer than the reach, or is all there is.
	for seen := 0; seen < len(x); {
		from, to := seen, seen+1
		for from > 0 && x[from-1] == x[seen] {
			from--
		}
		for to < len(x) && x[to] == x[seen] {
			to++
		}
		first, end := from+reach, to-reach
		if from == 0 && b.first && !f.causal {
			first = 0
		}
		if to == len(x) && b.last || f.causal {
			end = to
		}
		for i := max(first, b.at); i < min(end, b.at+len(dst)); i++ {
			dst[i-b.at] = f.flatGain * x[seen]
		}
		seen = to + reach
	}
}

// bridge fills each gap with a straight line, or with the value before it if hold is set.
// A gap at either end takes the nearest value. Zeros would make a signal with an offset ring.
func bridge(x []float64, hold bool) {
	for start := 0; start < len(x); start++ {
		if finite(x[start]) {
			continue
		}
		end := start
		for end < len(x) && !finite(x[end]) {
			end++
		}
		var base, slope float64
		if start > 0 {
			base = x[start-1]
		} else if end < len(x) {
			base = x[end]
		}
		if !hold && end < len(x) {
			slope = (x[end] - base) / float64(end-start+1)
		}
		for i := range end - start {
			x[start+i] = base + float64(slope*float64(i+1))
		}
		start = end
	}
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// powerOfTwo returns the least one that is n or more.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// buffer returns n values of any content.
func (s *Scratch) buffer(n int) []float64 {
	if cap(s.work) < n {
		s.work = make([]float64, n)
	}
	return s.work[:n]
}

func tooLong(what string, rate float64) error {
	return fmt.Errorf("at %g Hz the filter needs a %s of more than %d steps; move its frequencies away from 0 and from half the rate", rate, what, maxReach)
}
