//go:build !amd64 || purego

package block

func splitEights(_, _ []byte, _ int) (done int) { return 0 }
