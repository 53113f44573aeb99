//go:build !linux

package hugepage

// Ask does nothing on this system.
func Ask[T any]([]T) {}

// Prefer does nothing on this system.
func Prefer([]byte) {}
