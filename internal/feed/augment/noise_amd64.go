//go:build !purego

package augment

import "golang.org/x/sys/cpu"

// noiseRounds does the whole rounds, if it can, and returns their steps.
func noiseRounds(steps []float32, deviation float32, counter, key uint32) int {
	n := len(steps) - len(steps)%round
	if n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	var counters [lanes]uint32
	for lane := range counters {
		counters[lane] = counter + uint32(lane)*counterStep
	}
	noiseAVX2(steps[:n], &counters, deviation, key)
	return n
}

//go:noescape
func noiseAVX2(steps []float32, counters *[lanes]uint32, deviation float32, key uint32)
