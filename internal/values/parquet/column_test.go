package parquet

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

func TestAColumnKeepsEveryValueThatIsNotNull(t *testing.T) {
	t.Run("32 bits", testColumn[uint32])
	t.Run("64 bits", testColumn[uint64])
}

func testColumn[T word](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var c Column
	for _, distinct := range []int{1, 3, maxEntries + 1, 5000, maxEntries, 200_000} {
		pool := []T{0}
		for len(pool) < distinct {
			pool = append(pool, T(len(pool))*0x2545F491) // An odd factor keeps them distinct.
		}
		want := slices.Clone(pool)
		for range 30_000 {
			want = append(want, pool[random.IntN(distinct)])
		}
		random.Shuffle(len(want), func(i, j int) { want[i], want[j] = want[j], want[i] })
		c.Reset(tensor.New(want).DType(), 0)
		for part := range slices.Chunk(want, 1001) {
			row, valid := slices.Clone(part), slices.Repeat([]bool{true}, len(part))
			for range random.IntN(3) {
				at := random.IntN(len(row) + 1)
				row, valid = slices.Insert(row, at, T(random.Uint64())), slices.Insert(valid, at, false)
			}
			c.AddRow(block.VectorOf(tensor.New(row)), valid)
		}
		if c.isPlain != (distinct > maxEntries) {
			t.Fatalf("%d distinct values: being plain is %t", distinct, c.isPlain)
		}
		if !c.isPlain {
			if c.census.entries.Len() != distinct {
				t.Errorf("%d distinct values have %d entries", distinct, c.census.entries.Len())
			}
			c.spellOut()
		}
		if !slices.Equal(block.View[T](c.plain.Bytes), want) {
			t.Errorf("%d distinct values come back changed", distinct)
		}
	}
}

func TestNumberingAgreesWithPlainGo(t *testing.T) {
	t.Run("32 bits", testNumbering[uint32])
	t.Run("64 bits", testNumbering[uint64])
}

func testNumbering[T word](t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for n := range 300 {
		entries, values := make([]T, 1+n), make([]T, n)
		for i := range entries {
			entries[i] = T(random.Uint64())
		}
		for i := range values {
			values[i] = entries[random.IntN(len(entries))]
		}
		if n%2 == 1 {
			values[random.IntN(n)] ^= 1 << random.IntN(64)
		}
		var c census
		growTable(&c, entries)
		got, want := make([]uint16, n), make([]uint16, n)
		done := numberKnown(got, values, c.table, entries)
		if done != numberKnownGo(want, values, c.table, entries) || !slices.Equal(got[:done], want[:done]) {
			t.Fatalf("%d values differ", n)
		}
	}
}

func TestValuesThatCollideGetNoDictionary(t *testing.T) {
	const inverse = 0x0E8B2F51 // of golden32
	values := make([]uint32, 1000)
	for i := range values {
		values[i] = uint32(i) * inverse
	}
	var c Column
	c.Reset(tensor.Uint32, 0)
	if c.AddRow(block.VectorOf(tensor.New(values)), nil); !c.isPlain || !slices.Equal(block.View[uint32](c.plain.Bytes), values) {
		t.Errorf("being plain is %t, with %d values", c.isPlain, c.plain.Len())
	}
}
