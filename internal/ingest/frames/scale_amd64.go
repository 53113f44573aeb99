//go:build !purego

package frames

import "golang.org/x/sys/cpu"

// scaleEights scales n levels, a positive multiple of eight, and reports whether one of them equals invalid.
//
//go:noescape
func scaleEights(values *float32, samples *byte, n int, scale *Scale, invalid int32) bool

// scaleShorts does the start of [scaleLevels] for 16-bit levels, and returns how many it did.
func scaleShorts(values []float32, samples []byte, d *Digital) (done int, anyInvalid bool) {
	if done = min(len(values), len(samples)/2) &^ 7; done == 0 || !cpu.X86.HasAVX2 {
		return 0, false
	}
	const noShort = 1 << 16
	return done, scaleEights(&values[0], &samples[0], done, &d.Scale, int32(min(d.Invalid, noShort)))
}
