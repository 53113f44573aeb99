//go:build !purego

package frames

import (
	"math"

	"golang.org/x/sys/cpu"
)

// scaleEights scales n levels, a positive multiple of eight, and reports whether one of them equals invalid.
//
//go:noescape
func scaleEights(values *float32, samples *byte, n int, scale *Scale, invalid int32) bool

// multiplyEights is scaleEights in less than half the time. Its values count only if it is sure of all.
//
//go:noescape
func multiplyEights(values *float32, samples *byte, n int, step *splitStep, invalid int32) (anyInvalid, anyUnsure bool)

// splitStep is a [Scale] in float32. With one tail added to the head, a product is a little below [Scale.of], and with
// the other a little above. If both round to the same float32, so does the value between them.
type splitStep struct{ offset, head, lowTail, highTail float32 }

// split needs a whole offset, which adds exactly, and a positive step at which nothing overflows or is subnormal.
func (s Scale) split() (_ splitStep, ok bool) {
	const margin = 0x1p-46 // Rounding a tail and its product errs by at most about half of this.
	step := 1 / s.Divisor
	head := float32(step)
	tail := step - float64(head)
	ok = s.Factor == 1 && s.Offset == math.Trunc(s.Offset) && math.Abs(s.Offset) < 1<<23 && step > 0x1p-60 && step < 0x1p60
	return splitStep{float32(s.Offset), head, float32(tail - margin*step), float32(tail + margin*step)}, ok
}

// scaleShorts does the start of [scaleLevels] for 16-bit levels, and returns how many it did.
func scaleShorts(values []float32, samples []byte, d *Digital) (done int, anyInvalid bool) {
	if done = min(len(values), len(samples)/2) &^ 7; done == 0 || !cpu.X86.HasAVX2 {
		return 0, false
	}
	const noShort = 1 << 16
	invalid := int32(min(d.Invalid, noShort))
	if step, ok := d.Scale.split(); ok && cpu.X86.HasFMA {
		if anyInvalid, anyUnsure := multiplyEights(&values[0], &samples[0], done, &step, invalid); !anyUnsure {
			return done, anyInvalid
		}
	}
	return done, scaleEights(&values[0], &samples[0], done, &d.Scale, invalid)
}
