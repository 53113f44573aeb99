package block

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/tensor"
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

func TestStreamMatchesItsPlainTwin(t *testing.T) {
	dictionary := []float32{1, -2, float32(math.Inf(1)), 0, float32(math.NaN())}
	rng := rand.New(rand.NewPCG(2, 0))
	for n := range 70 {
		codes := make([]uint16, n)
		for i := range codes {
			codes[i] = uint16(rng.IntN(4))
		}
		for shift := range 17 {
			// One code is ordinary, stands for NaN, or is out of range.
			for place := range n {
				odd, got, want := slices.Clone(codes), make([]float32, shift+n+1), make([]float32, shift+n+1)
				odd[place] = uint16(3 + (place+shift)%3)
				hasNaN, err := stream(got[shift:], dictionary, odd)
				_, wantErr := streamGo(want[shift:], dictionary, odd)
				if !errors.Is(err, wantErr) || err == nil && (hasNaN != (odd[place] == 4) || !bytes.Equal(View[byte](got), View[byte](want))) {
					t.Fatalf("at %d, %v gave %v, with NaN: %t (%v)", shift, odd, got, hasNaN, err)
				}
			}
		}
	}
}

func TestACutDictionaryGivesWhatTheWholeOneDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	for _, entries := range []int{900, 1024, 5*256 + 3, 1 << 16} {
		for _, columns := range []int{0, 1, 70, 207, 256} {
			whole := make([]uint32, entries)
			for code := range whole {
				if code%256 < columns-code/256%3 {
					whole[code] = 1 << rng.IntN(32)
				}
			}
			d := NewDictionary(Vector{DType: tensor.Float32, Bytes: View[byte](whole)})
			if isCut := d.width > 0; isCut != (hasKernels && entries >= 1024 && columns < 256) || isCut && d.width != columns+1 {
				t.Errorf("%d entries in %d columns have the width %d", entries, columns, d.width)
			}
			codes, wide, got := make([]uint16, entries), make([]uint32, entries), make([]uint32, entries)
			for code := range codes {
				codes[code], wide[code] = uint16(code), uint32(code)
			}
			if err := errors.Join(d.Renumber(codes), Lookup(got, View[uint32](d.Bytes), codes)); err != nil || !slices.Equal(got, whole) {
				t.Errorf("%d entries in %d columns differ (%v)", entries, columns, err)
			}
			if err := errors.Join(d.RenumberWide(wide), Lookup(got, View[uint32](d.Bytes), wide)); err != nil || !slices.Equal(got, whole) {
				t.Errorf("%d entries in %d columns differ by wide codes (%v)", entries, columns, err)
			}
			for place := 0; place < 35 && entries < 1<<16; place++ {
				beyond := make([]uint16, 35)
				if beyond[place] = uint16(entries); !errors.Is(cmp.Or(d.Renumber(beyond), Lookup(got, View[uint32](d.Bytes), beyond)), ErrCode) {
					t.Errorf("code %d passed among %d entries in %d columns", place, entries, columns)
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
