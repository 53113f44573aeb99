//go:build !amd64 || purego

package frames

func scaleShorts([]float32, []byte, *Digital) (done int, anyInvalid bool) { return 0, false }
