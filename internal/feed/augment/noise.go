package augment

import "math"

// A round of noise hashes eight counters, and makes a step of each half of each hash. The assembly mirrors this file.
const (
	lanes = 8
	round = 2 * lanes

	counterStep, firstFactor, secondFactor = 0x9e3779b9, 0x21f0aaad, 0x735a2d97
)

// Noise adds normal noise with a deviation. It takes 2^16 equally likely values, which reach 4.3 deviations.
func Noise(steps []float32, deviation float32, r *Random) {
	word := r.Word()
	counter, key := uint32(word), uint32(word>>32)
	done := noiseRounds(steps, deviation, counter, key)
	noiseGo(steps[done:], deviation, counter+uint32(done/2)*counterStep, key)
}

func noiseGo(steps []float32, deviation float32, counter, key uint32) {
	for i := range steps {
		hash := counter + uint32(i/round*lanes+i%lanes)*counterStep
		hash = (hash ^ hash>>16) * firstFactor
		hash = (hash ^ hash>>15 ^ key) * secondFactor
		hash ^= hash >> 15
		steps[i] += float32(quantile(uint16(hash>>(i%round/lanes*16))) * deviation)
	}
}

// quantile returns the size that a normal number exceeds with the probability (bits|1) / 2^16, within 0.001. The lowest
// bit gives the sign.
func quantile(bits uint16) float32 {
	const fraction, one = 1<<23 - 1, 127 << 23
	root := math.Float32bits(float32(math.Sqrt(float64(bits | 1))))
	octave, x := root>>23%lanes, math.Float32frombits(root&fraction|one)
	size := float32(cubics[3][octave]*x) + cubics[2][octave]
	size = float32(size*x) + cubics[1][octave]
	size = float32(size*x) + cubics[0][octave]
	return math.Float32frombits(math.Float32bits(size) ^ uint32(bits)<<31)
}

// cubics are least-squares fits to that size, in the mantissa of the root of bits|1. They are listed by power, and by
// the low bits of the root's exponent.
var cubics = [4][lanes]float32{
	{4.671587, 4.3925996, 4.0872555, 3.760833, 3.4101787, 3.0321133, 2.7399502, 4.6646667},
	{-0.9071423, -0.99339277, -1.0783956, -1.1852648, -1.3272376, -1.529392, -2.1227438, -0.33974764},
	{0.28431454, 0.3144978, 0.33697, 0.36235586, 0.39144084, 0.42465138, 0.6898886, 0},
	{-0.040805083, -0.045857128, -0.049121547, -0.0528062, -0.057379846, -0.06523875, -0.15670703, 0},
}
