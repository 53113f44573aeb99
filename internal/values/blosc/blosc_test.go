package blosc

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/values/compress"
)

var methods = []compress.Method{{Codec: compress.LZ4}, {Codec: compress.Zstd, Effort: compress.Quick}}

func sample(n, symbols int) []byte {
	rng := rand.New(rand.NewPCG(1, 0))
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.IntN(symbols))
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	var e Encoder
	var d Decoder
	for _, n := range []int{0, 1, 7, 64, 100, 4096, 4099, 1<<20 + 77} {
		for i, typeSize := range []int{1, 2, 4, 8} {
			data := sample(n, []int{3, 256}[i/3])
			stored, err := e.Append([]byte("x"), data, typeSize, methods[i%2])
			if err != nil {
				t.Fatal(err)
			}
			if got, err := d.Decode(nil, stored[1:], 1<<26); err != nil || !bytes.Equal(got, data) {
				t.Errorf("%d bytes in elements of %d differ (%v)", n, typeSize, err)
			}
		}
	}
}

// farMatch is BloscLZ for "ab", 9,000 repeats of the "b", and a copy of the start from beyond the reach of a near match.
var farMatch = slices.Concat(
	[]byte{1, 'a', 'b', 7 << 5}, bytes.Repeat([]byte{255}, 35), []byte{66, 0},
	[]byte{1<<5 | 31, 255, 3, 42},
)

func TestBloscLZ(t *testing.T) {
	want := slices.Concat([]byte("ab"), bytes.Repeat([]byte("b"), 9000), []byte("abb"))
	got := make([]byte, len(want))
	if err := decodeBloscLZ(got, farMatch); err != nil || !bytes.Equal(got, want) {
		t.Errorf("it ends in %q (%v)", got[len(got)-5:], err)
	}
	for n := range farMatch {
		if decodeBloscLZ(got, farMatch[:n]) == nil {
			t.Errorf("the first %d bytes passed", n)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for i, method := range methods {
		stored, _ := new(Encoder).Append(nil, sample(700, 3), 2<<i, method)
		f.Add(stored)
	}
	own := []byte{formatVersion, 1, byteShuffled | unsplit, 5}
	for _, field := range []int{9005, 9005, 0, headerSize + 4, len(farMatch)} {
		own = binary.LittleEndian.AppendUint32(own, uint32(field))
	}
	f.Add(append(own, farMatch...))
	var d Decoder
	f.Fuzz(func(t *testing.T, stored []byte) {
		if stored = slices.Clone(stored); len(stored) >= headerSize {
			binary.LittleEndian.PutUint32(stored[12:], uint32(len(stored)))
		}
		if got, err := d.Decode(nil, stored, 1<<26); err == nil && len(got) != int(binary.LittleEndian.Uint32(stored[4:])) {
			t.Errorf("it gave %d bytes, which the header does not state", len(got))
		}
	})
}
