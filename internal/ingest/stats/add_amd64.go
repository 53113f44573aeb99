//go:build !purego

package stats

import "golang.org/x/sys/cpu"

//go:noescape
func addEights(l *floatLanes, values *float32, n int)

// addFloats takes a positive multiple of eight values.
func addFloats(l *floatLanes, values []float32) {
	if cpu.X86.HasAVX2 {
		addEights(l, &values[0], len(values))
	} else {
		l.add(values)
	}
}
