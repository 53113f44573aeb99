// Package pyrepr writes floats and text as Python does.
package pyrepr

import (
	"math"
	"strconv"
)

// AppendFloat writes f as Python's repr does.
func AppendFloat(out []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "nan"...)
	case math.IsInf(f, 1):
		return append(out, "inf"...)
	case math.IsInf(f, -1):
		return append(out, "-inf"...)
	}
	return AppendFinite(out, f, 1e-4, 64)
}

// AppendFinite writes the shortest digits that give a float of so many bits back,
// with a point or an exponent. It uses an exponent below smallest and from 1e16.
func AppendFinite(out []byte, f, smallest float64, bits int) []byte {
	if size := math.Abs(f); size != 0 && (size < smallest || size >= 1e16) {
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	// Measurements mostly have few decimals. Two decimals of at most 15 digits never give the same float, so one that
	// gives f back is the shortest.
	if millionths := math.Round(f * 1e6); bits == 64 && f != 0 && math.Abs(f) < 1e9 && millionths/1e6 == f {
		return appendMillionths(out, int64(millionths))
	}
	out = strconv.AppendFloat(out, f, 'f', -1, bits)
	if f == math.Trunc(f) {
		out = append(out, ".0"...)
	}
	return out
}

func appendMillionths(out []byte, n int64) []byte {
	if n < 0 {
		out, n = append(out, '-'), -n
	}
	out = append(strconv.AppendInt(out, n/1e6, 10), '.')
	for rest := n % 1e6; ; {
		out = append(out, '0'+byte(rest/1e5))
		if rest = rest % 1e5 * 10; rest == 0 {
			return out
		}
	}
}
