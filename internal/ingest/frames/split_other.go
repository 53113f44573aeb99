//go:build !amd64 || purego

package frames

func splitShorts(_, _ []byte, _, _, _ int) (done int) { return 0 }
