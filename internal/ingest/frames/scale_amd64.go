//go:build !purego

package frames

import (
	"math"

	"golang.org/x/sys/cpu"
)

// scaleEights writes (level + offset) × step for n levels, a positive multiple of eight. It reports whether a level
// equals invalid, and whether a product lies within 16 float64 steps of the middle between two float32 values.
//
//go:noescape
func scaleEights(values *float32, samples *byte, n int, offset, step float64, invalid int32) (anyInvalid, anyNearTie bool)

// scaleShorts does the start of [scaleLevels] for 16-bit levels, and returns how many it did.
//
// It multiplies, since dividing takes over twice as long. The product is at most four float64 steps from [Scale.of],
// so both round to the same float32 unless they are near a tie or subnormal.
func scaleShorts(values []float32, samples []byte, d *Digital) (done int, anyInvalid bool) {
	s, step := d.Scale, d.Scale.Factor/d.Scale.Divisor
	isModerate := func(x float64) bool { return math.Abs(x) > 0x1p-60 && math.Abs(x) < 0x1p60 }
	done = min(len(values), len(samples)/2) &^ 7
	if done == 0 || !cpu.X86.HasAVX2 || !isModerate(s.Factor) || !isModerate(step) || s.Offset != 0 && !isModerate(s.Offset) {
		return 0, false
	}
	const noShort = 1 << 16
	anyInvalid, anyNearTie := scaleEights(&values[0], &samples[0], done, s.Offset, step, int32(min(d.Invalid, noShort)))
	if anyNearTie {
		return 0, false
	}
	return done, anyInvalid
}
