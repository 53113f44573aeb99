// Package kernel holds the loops that touch every value of an example.
//
// Each gives the same bits on every processor. Sums run in eight lanes that are added in a fixed order, products
// are rounded before they are added, and the assembly mirrors the plain Go loops that it replaces.
package kernel

import "math"

// Float is a type that values are computed from.
type Float interface{ float32 | float64 }

const lanes = 8

// Dot returns the sum of the products of a and b, which are equally long.
func Dot(a, b []float64) float64 {
	n := len(a) &^ (lanes - 1)
	sum := dotLanes(a[:n], b[:n])
	for i := n; i < len(a); i++ {
		sum += float64(a[i] * b[i])
	}
	return sum
}

// Sums returns the sum of x-shift and the sum of its squares.
func Sums[T Float](x []T, shift float64) (sum, squares float64) {
	n := len(x) &^ (lanes - 1)
	sum, squares = sumsLanes(x[:n], shift)
	for _, value := range x[n:] {
		d := float64(value) - shift
		sum += d
		squares += float64(d * d)
	}
	return sum, squares
}

// Scale sets dst to (src-shift)*factor, computed in float64. The two may be the same memory.
func Scale[T Float](dst []float32, src []T, shift, factor float64) {
	n := len(src) &^ (lanes - 1)
	scaleLanes(dst[:n], src[:n], shift, factor)
	scaleGo(dst[n:], src[n:], shift, factor)
}

// ToFloat64 converts src into dst, which is as long.
func ToFloat64(dst []float64, src []float32) {
	n := len(src) &^ (lanes - 1)
	toFloat64Lanes(dst[:n], src[:n])
	toFloat64Go(dst[n:], src[n:])
}

func toFloat64Go(dst []float64, src []float32) {
	for i, value := range src {
		dst[i] = float64(value)
	}
}

// HasNaN reports whether any value is NaN.
func HasNaN(x []float32) bool {
	n := len(x) &^ (lanes - 1)
	return hasNaNLanes(x[:n]) || hasNaNGo(x[n:])
}

func dotGo(a, b []float64) float64 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float64
	for ; len(a) >= lanes && len(b) >= lanes; a, b = a[lanes:], b[lanes:] {
		s0 += float64(a[0] * b[0])
		s1 += float64(a[1] * b[1])
		s2 += float64(a[2] * b[2])
		s3 += float64(a[3] * b[3])
		s4 += float64(a[4] * b[4])
		s5 += float64(a[5] * b[5])
		s6 += float64(a[6] * b[6])
		s7 += float64(a[7] * b[7])
	}
	return total([lanes]float64{s0, s1, s2, s3, s4, s5, s6, s7})
}

func sumsGo[T Float](x []T, shift float64) (sum, squares float64) {
	var sums, squared [lanes]float64
	for ; len(x) >= lanes; x = x[lanes:] {
		for i, value := range x[:lanes] {
			d := float64(value) - shift
			sums[i] += d
			squared[i] += float64(d * d)
		}
	}
	return total(sums), total(squared)
}

func total(s [lanes]float64) float64 {
	return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
}

func scaleGo[T Float](dst []float32, src []T, shift, factor float64) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = float32((float64(value) - shift) * factor)
	}
}

func hasNaNGo(x []float32) bool {
	const magnitude, fraction = 1<<31 - 1, 1<<23 - 1
	var carried uint32 // only a NaN's magnitude is large enough to carry into the sign bit
	for _, value := range x {
		carried |= math.Float32bits(value)&magnitude + fraction
	}
	return carried > magnitude
}
