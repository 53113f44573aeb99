//go:build !amd64 || purego

package augment

func noiseRounds([]float32, float32, uint32, uint32) int { return 0 }
