package compress

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func samples() [][]byte {
	rng := rand.New(rand.NewPCG(1, 0))
	var all [][]byte
	for _, n := range []int{0, 1, minHuffman - 1, minHuffman, 1000, maxBlock, maxBlock + 1, 3*maxBlock + 70} {
		for _, symbols := range []int{1, 2, 40, 256} {
			data := make([]byte, n)
			for i := range data {
				data[i] = byte(rng.IntN(symbols))
			}
			all = append(all, data)
		}
	}
	return all
}

func TestEveryMethodRoundTrips(t *testing.T) {
	var e Encoder
	var d Decoder
	for _, method := range []Method{{Codec: None}, {Codec: LZ4}, {Zstd, EntropyOnly}, {Zstd, Quick}, {Zstd, Thorough}} {
		for i, data := range samples() {
			cuts := [][]int{nil, {0, len(data) / 3, len(data) / 3, len(data)}, {len(data) / 2}}[i%3]
			stored, err := e.Append([]byte("x"), method, data, cuts...)
			if err != nil {
				t.Fatal(err)
			}
			got := make([]byte, len(data)+1)
			if err := d.Decode(method.Codec, got[1:], stored[1:]); err != nil || !bytes.Equal(got[1:], data) {
				t.Fatalf("%v, sample %d: it differs (%v)", method, i, err)
			}
			if d.Decode(method.Codec, got, stored[1:]) == nil || len(data) > 0 && d.Decode(method.Codec, got[2:], stored[1:]) == nil {
				t.Fatalf("%v, sample %d: a wrong size passed", method, i)
			}
		}
	}
}

func TestThePairKernelMatchesTheLibrary(t *testing.T) {
	if !hasPairKernel {
		t.Skip("this processor has no kernel")
	}
	rng := rand.New(rand.NewPCG(2, 0))
	var e Encoder
	var d Decoder
	for n := range 600 {
		// The spread changes along the data, so that the four streams end at different times.
		data, spread := make([]byte, n*n/8), 0.2+60*rng.Float64()*rng.Float64()
		for i := range data {
			data[i] = byte(rng.ExpFloat64() * spread * float64(i) / float64(len(data)))
		}
		stored := e.appendEntropyFrame(nil, data, []int{len(data) / 5})
		want, err := DecodeUnsized(Zstd, stored, freeDecoded)
		got := make([]byte, len(data)+1)
		if !d.decodeEntropyFrame(got[:len(data)], stored) || err != nil || !bytes.Equal(want, data) || !bytes.Equal(got, append(want, 0)) {
			t.Fatalf("%d bytes of spread %v differ (%v)", len(data), spread, err)
		}
	}
}

func TestWordFrames(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	words, counts := make([]uint16, 900), make([]uint32, 900)
	for i := range words {
		words[i], counts[i] = uint16(i/30<<8|i%30*3), uint32(1<<20>>(i/20))
	}
	code := NewWordCode(words, counts)
	for _, n := range []int{4, 28, 32, 36, 1004, maxBlock / 2, maxBlock/2 + 4, maxBlock + 40} {
		for _, rarest := range []int{0, 850} { // the rare words take more than their 16 bits
			prefix, positions := samples()[n%30], make([]uint16, n)
			want := slices.Clone(prefix)
			for i := range positions {
				positions[i] = uint16(rarest + rng.IntN(50))
				want = binary.LittleEndian.AppendUint16(want, words[positions[i]])
			}
			if got, err := DecodeUnsized(Zstd, new(Encoder).AppendWords(nil, prefix, code, positions), freeDecoded); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%d words from %d differ (%v)", n, rarest, err)
			}
		}
	}
}

func TestTheWordKernelAgreesWithPlainGo(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	code := &WordCode{}
	for length := range uint8(2*tableBits - 1) {
		code.codes, code.lengths = append(code.codes, random.Uint64()<<(62-length)), append(code.lengths, length+2)
	}
	for n := range 200 {
		positions := make([]uint16, n)
		for i := range positions {
			positions[i] = uint16(len(code.codes) - 1 - random.IntN(1+n%len(code.codes)))
		}
		got, want := make([]byte, 9+3*n), make([]byte, 9+3*n)
		ours, plain := bitStream{end: 64}, bitStream{end: 64}
		code.putWords(got, &ours, positions[:code.putLastWords(got, &ours, positions)])
		if code.putWords(want, &plain, positions); ours != plain || !bytes.Equal(got, want) {
			t.Fatalf("%d words differ", n)
		}
	}
}

func TestOnlyRandomBytesLookRandom(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	for symbols, want := range map[int]bool{256: true, 190: false, 2: false} {
		for range 20 {
			data := make([]byte, 8192)
			for i := range data {
				data[i] = byte(random.IntN(symbols))
			}
			if looksRandom(data) != want {
				t.Errorf("%d symbols: want %t", symbols, want)
			}
		}
	}
}

func BenchmarkEntropyFrame(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	data := make([]byte, 120_000)
	for i := range data {
		data[i] = byte(math.Abs(10 * rng.NormFloat64()))
	}
	stored := new(Encoder).appendEntropyFrame(nil, data, nil)
	var d Decoder
	for name, decode := range map[string]func(dst, src []byte) (int, error){"ours": d.decodeZstd, "library": d.decodeWithLibrary} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := decode(data, stored); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestHadoopFraming(t *testing.T) {
	data := bytes.Repeat([]byte("frame"), 50)
	bare, err := new(Encoder).Append(nil, Method{Codec: LZ4}, data)
	if err != nil {
		t.Fatal(err)
	}
	framed := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(data))), uint32(len(bare))), bare...)
	for copies, stored := range map[int][]byte{1: bare, 2: bytes.Repeat(framed, 2)} {
		got := make([]byte, copies*len(data))
		if err := new(Decoder).Decode(LZ4Hadoop, got, stored); err != nil || !bytes.Equal(got, bytes.Repeat(data, copies)) {
			t.Errorf("%d copies differ (%v)", copies, err)
		}
	}
}

func TestABombIsRefusedAndOurOwnDataIsNot(t *testing.T) {
	const claimed = 200 << 20
	stored := new(Encoder).appendEntropyFrame(nil, []byte("tiny"), nil)
	if CheckSize(claimed, Limit(0, len(stored))) == nil || CheckSize(MaxDecoded+1, Limit(2*MaxDecoded, MaxDecoded)) == nil {
		t.Error("a bomb passed")
	}
	stored = PadZstd(stored, claimed)
	got := make([]byte, 4)
	if err := new(Decoder).Decode(Zstd, got, stored); err != nil || string(got) != "tiny" || CheckSize(claimed, Limit(0, len(stored))) != nil {
		t.Errorf("padded data gave %q (%v)", got, err)
	}
}

// FuzzDecode also holds Zstd to the library's streaming decoder.
func FuzzDecode(f *testing.F) {
	for _, data := range samples()[:20] {
		for _, method := range []Method{{Codec: LZ4}, {Zstd, EntropyOnly}, {Zstd, Quick}} {
			stored, _ := new(Encoder).Append(nil, method, data, len(data)/3)
			f.Add(uint8(method.Codec), uint16(len(data)), stored)
		}
	}
	var d Decoder
	f.Fuzz(func(t *testing.T, codec uint8, size uint16, stored []byte) {
		got := make([]byte, size)
		if codec %= uint8(Zstd + 1); d.Decode(Codec(codec), got, stored) != nil || Codec(codec) != Zstd {
			return
		}
		if want, err := DecodeUnsized(Zstd, stored, freeDecoded); err == nil && !bytes.Equal(got, want) {
			t.Error("the two decoders disagree")
		}
	})
}
