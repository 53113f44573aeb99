//go:build !linux

package bridge

// Elsewhere shared memory is a file on disk, which a stream of batches would keep writing to.

func mapShared(int) []byte { return nil }
func populate([]byte) bool { return false }
func discard([]byte)       {}
func nap()                 {}
