package block

import (
	"math/rand/v2"
	"testing"
)

func TestSplitBytesOfEveryLength(t *testing.T) {
	for n := range 70 {
		src, dst := make([]byte, 8*n), make([]byte, 8*n)
		_, _ = rand.NewChaCha8([32]byte{}).Read(src)
		SplitBytes(dst, src, 8)
		for i, want := range src {
			if dst[i%8*n+i/8] != want {
				t.Fatalf("byte %d of %d elements is misplaced", i, n)
			}
		}
	}
}
