package block

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLookupMatchesItsPlainTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{1, 7, 300, 1 << 16, 1<<16 + 5} {
		dictionary := make([]uint32, size)
		for i := range dictionary {
			dictionary[i] = rng.Uint32()
		}
		for n := range 70 {
			codes := make([]uint16, n)
			for i := range codes {
				codes[i] = uint16(rng.IntN(size))
			}
			got, want := make([]uint32, n+1), make([]uint32, n+1)
			if err := errors.Join(lookup32(got, dictionary, codes), Lookup(want, dictionary, codes)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%d codes into %d entries differ (%v)", n, size, err)
			}
			for i := 0; i < n && size < 1<<16; i++ {
				beyond := slices.Clone(codes)
				beyond[i] = uint16([]int{size, 1<<16 - 1}[i%2])
				if err := lookup32(got, dictionary, beyond); !errors.Is(err, ErrCode) {
					t.Fatalf("code %d of %d is past %d entries, and gave %v", i, n, size, err)
				}
			}
		}
	}
}

func TestBytePlanes(t *testing.T) {
	planes := make([]byte, 6)
	if SplitBytes(planes, []byte("abcABC"), 3); string(planes) != "aAbBcC" {
		t.Errorf("the planes are %q", planes)
	}
	for size := 1; size < 10; size++ {
		for n := range 70 {
			src, split, joined := make([]byte, n*size), make([]byte, n*size), make([]byte, n*size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(src)
			SplitBytes(split, src, size)
			if JoinBytes(joined, split, size); !bytes.Equal(joined, src) {
				t.Fatalf("%d elements of %d bytes differ", n, size)
			}
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	dst, dictionary, codes := make([]uint32, 5000), make([]uint32, 1<<14), make([]uint16, 5000)
	for i := range codes {
		codes[i] = uint16(rng.IntN(40)<<8 | rng.IntN(40))
	}
	for name, lookup := range map[string]func(dst, dictionary []uint32, codes []uint16) error{"kernel": lookup32, "plain": Lookup[uint32, uint16]} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := lookup(dst, dictionary, codes); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
