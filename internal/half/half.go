// Package half decodes IEEE 754 floats of 16 bits. Arrow's own conversion gets the subnormal ones wrong.
package half

import "math"

// Float returns the value of the bits, which a float32 always holds exactly.
func Float(bits uint16) float32 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		value = math.Inf(1)
	case exponent == 0x1f:
		return float32(math.NaN())
	}
	if bits>>15 == 1 {
		value = -value
	}
	return float32(value)
}
