//go:build !purego

package stats

import "golang.org/x/sys/cpu"

//go:noescape
func addFloat32s(l *lanes[float32], values *float32, n int)

//go:noescape
func addFloat64s(l *lanes[float64], values *float64, n int)

// addFloats takes a positive multiple of eight values.
func addFloats[T float](l *lanes[T], values []T) {
	if !cpu.X86.HasAVX2 {
		l.add(values)
	} else if first, ok := any(&values[0]).(*float32); ok {
		addFloat32s(any(l).(*lanes[float32]), first, len(values))
	} else {
		addFloat64s(any(l).(*lanes[float64]), any(&values[0]).(*float64), len(values))
	}
}
