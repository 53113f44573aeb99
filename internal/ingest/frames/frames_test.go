package frames

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/raw/rawtest"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func TestSplitGivesEachLaneItsBytes(t *testing.T) {
	for name, c := range map[string]struct {
		count  int
		widths []int64
	}{
		"in memory":           {5001, []int64{2, 0, 3, 4, 8, 1, 200}},
		"spilled":             {41_000, []int64{2, 0, 3, 4, 8, 1, 200}},
		"one short":           {40_003, []int64{2}},
		"three shorts":        {24, []int64{2, 2, 2}},
		"eight shorts":        {5000, slices.Repeat([]int64{2}, 8)},
		"spilled shorts":      {15_001, slices.Repeat([]int64{2}, 301)},
		"frames over a block": {3, []int64{blockBytes - 1, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			want := make([][]byte, len(c.widths))
			var source []byte
			random := rand.NewChaCha8([32]byte{})
			for range c.count {
				for i, width := range c.widths {
					part := make([]byte, width)
					_, _ = random.Read(part)
					source, want[i] = append(source, part...), append(want[i], part...)
				}
			}
			f := raw.NewFile("", "", t.TempDir())
			defer f.Close()
			lanes, err := NewStore(f).Split(t.Context(), bytes.NewReader(source), int64(c.count), c.widths)
			if err != nil {
				t.Fatal(err)
			}
			for i, lane := range lanes {
				var got []byte
				if err := lane.Scan(1, func(piece []byte) { got = append(got, piece...) }); err != nil || !bytes.Equal(got, want[i]) {
					t.Errorf("lane %d differs (%v)", i, err)
				}
			}
			if _, err := NewStore(f).Split(t.Context(), bytes.NewReader(source[1:]), int64(c.count), c.widths); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("a short source gave %v", err)
			}
		})
	}
}

func TestFloat32OnlyWhereLevelsStayDistinct(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	chosen := map[timef.DType]int{}
	for range 300 {
		scale := Scale{Offset: float64(random.Int64N(1 << random.IntN(27))), Factor: 1, Divisor: 0.01 + 3000*random.Float64()}
		dtype := scale.DType(16)
		chosen[dtype]++
		for level := int32(-1 << 15); dtype == timef.Float32 && level < 1<<15-1; level++ {
			if float32(scale.of(level)) == float32(scale.of(level+1)) {
				t.Fatalf("%+v merges the levels %d and %d in float32", scale, level, level+1)
			}
		}
	}
	if chosen[timef.Float32] < 200 || chosen[timef.Float64] == 0 {
		t.Errorf("chose %v", chosen)
	}
	rawtest.Equal(t, []timef.DType{Scale{0, 1, 200}.DType(24), Scale{0, 1, 200}.DType(32), Scale{0, 1e40, 1}.DType(16)}, "[float32 float64 float64]")
}

func TestGapsReadTheSameInAnyPieces(t *testing.T) {
	run := func(values ...float32) timef.Values { return timef.ValuesOf(tensor.New(values)) }
	values := WithGaps([]Run{{1, run(1, 2)}, {3, run(3)}, {6, run(4, 5)}}, 9, timef.Float32)
	rawtest.Equal(t, rawtest.Text(t, values), "_ 1 2 3 _ _ 4 5 _")
	whole, _ := values.Read(t.Context(), 0, 9)
	for start := range 10 {
		for end := start; end < 10; end++ {
			if part, err := values.Read(t.Context(), int64(start), int64(end)); err != nil || !part.Equal(whole.Slice(start, end)) {
				t.Errorf("[%d, %d) differs (%v)", start, end, err)
			}
		}
	}
}

func TestInvalidLevelsAreNullInEveryPieceOfALongLane(t *testing.T) {
	const length = 300_000
	levels := make([]byte, 2*length)
	nulls := []int{200_000, length - 1}
	for _, step := range nulls {
		levels[2*step+1] = 0x80
	}
	d := Digital{Lane: LaneOf(bytes.NewReader(levels), 0, 2*length), Width: 2, Scale: Scale{0, 1, 1}, DType: timef.Float32, Invalid: -1 << 15}
	values, err := d.Read(t.Context(), 0, length)
	if err != nil {
		t.Fatal(err)
	}
	for step := range length {
		if values.IsNull(step) != slices.Contains(nulls, step) {
			t.Fatalf("step %d: null is %v", step, values.IsNull(step))
		}
	}
}

func TestScalingAgreesWithPlainGo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := range 200 {
		samples := make([]byte, 2*n+1)[1:]
		for i := range samples {
			samples[i] = byte(random.Uint32())
		}
		d := &Digital{Width: 2, Invalid: NoInvalid, Scale: Scale{1000 * random.NormFloat64(), random.NormFloat64(), 0.1 + random.Float64()}}
		if n%2 == 0 { // as in WFDB
			d.Scale.Offset, d.Scale.Factor = math.Round(d.Scale.Offset), 1
		}
		if n%3 == 1 {
			d.Invalid = int64(Level(samples[2*random.IntN(n):], 2))
		}
		got, want := make([]float32, n), make([]float32, n)
		if scaleLevels(got, samples, d) != scaleEach(want, samples, d) || !tensor.New(got).Equal(tensor.New(want)) {
			t.Fatalf("%d levels differ under %+v", n, d)
		}
	}
}

func TestScalingAgreesWithPlainGoAtTiesAndExtremes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 100_000 {
		level := int32(int16(random.Uint32()))
		scale := Scale{Offset: math.Round(random.NormFloat64() * math.Pow10(random.IntN(9)-1)), Factor: 1, Divisor: 1}
		// This divisor takes the level to about the middle between two float32 values, which may be subnormal.
		below := math.Float32frombits(random.Uint32N(0x7F000000))
		scale.Divisor = scale.of(level) / ((float64(below) + float64(math.Nextafter32(below, math.MaxFloat32))) / 2)
		scale.Divisor *= 1 + random.NormFloat64()*math.Pow10(-13-random.IntN(4))
		samples, got, want := make([]byte, 16), make([]float32, 8), make([]float32, 8)
		binary.LittleEndian.PutUint16(samples[2*random.IntN(8):], uint16(level))
		d := &Digital{Width: 2, Invalid: NoInvalid, Scale: scale}
		scaleLevels(got, samples, d)
		if scaleEach(want, samples, d); !bytes.Equal(tensor.New(got).Bytes(), tensor.New(want).Bytes()) {
			t.Fatalf("level %d under %+v: got %v, want %v", level, scale, got, want)
		}
	}
}

func BenchmarkScale(b *testing.B) {
	values, samples := make([]float32, 5000), make([]byte, 10_000)
	d := &Digital{Width: 2, Invalid: -1 << 15, Scale: Scale{3, 1, 1000}}
	for name, scale := range map[string]func([]float32, []byte, *Digital) bool{"best": scaleLevels[float32], "plain": scaleEach[float32]} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				scale(values, samples, d)
			}
		})
	}
}
