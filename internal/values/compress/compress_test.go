package compress

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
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
	if CheckSize(claimed, len(stored)) == nil || CheckSize(MaxDecoded+1, MaxDecoded) == nil {
		t.Error("a bomb passed")
	}
	stored = PadZstd(stored, claimed)
	got := make([]byte, 4)
	if err := new(Decoder).Decode(Zstd, got, stored); err != nil || string(got) != "tiny" || CheckSize(claimed, len(stored)) != nil {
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
		if want, err := DecodeUnsized(Zstd, stored); err == nil && !bytes.Equal(got, want) {
			t.Error("the two decoders disagree")
		}
	})
}
