//go:build !amd64 || purego

package stats

func addFloats(l *floatLanes, values []float32) { l.add(values) }
