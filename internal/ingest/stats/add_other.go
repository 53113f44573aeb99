//go:build !amd64 || purego

package stats

func addFloats[T float](l *lanes[T], values []T) { l.add(values) }
