package spill

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// shrink makes chunks so small that a few hundred rows take every path.
func shrink(t *testing.T) Scratch {
	usual := chunkCells
	chunkCells = 32
	t.Cleanup(func() { chunkCells = usual })
	dir := t.TempDir()
	return func() (*os.File, error) {
		file, err := os.CreateTemp(dir, "")
		t.Cleanup(func() { file.Close() })
		return file, err
	}
}

func TestSortIsStable(t *testing.T) {
	scratch, random := shrink(t), rand.New(rand.NewPCG(1, 2))
	for range 60 {
		store := New(3, scratch)
		var rows [][3]int64
		spread := int64(1) << random.IntN(62)
		for range 1 + random.IntN(12) {
			columns := make([][]uint64, 3)
			for range 1 + random.IntN(60) {
				row := [3]int64{random.Int64N(3), random.Int64N(spread) - spread/2, int64(len(rows))}
				rows = append(rows, row)
				for c := range columns {
					columns[c] = append(columns[c], uint64(row[c]))
				}
			}
			if err := store.Append(columns); err != nil {
				t.Fatal(err)
			}
		}
		sorted, err := store.Sort(t.Context(), 0, 1)
		if err != nil || sorted.Len() != int64(len(rows)) {
			t.Fatalf("%d of %d rows: %v", sorted.Len(), len(rows), err)
		}
		slices.SortStableFunc(rows, func(a, b [3]int64) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
		for c := range 3 {
			start := random.IntN(len(rows)) * (c % 2)
			got := make([]uint64, len(rows)-start)
			if err := sorted.Read(c, int64(start), got); err != nil {
				t.Fatal(err)
			}
			for i, cell := range got {
				if int64(cell) != rows[start+i][c] {
					t.Fatalf("row %d, column %d is %d, want %d", start+i, c, int64(cell), rows[start+i][c])
				}
			}
		}
	}
}

func TestHeapGivesBackItsStrings(t *testing.T) {
	heap, random := NewHeap(shrink(t)), rand.New(rand.NewPCG(1, 2))
	var refs []uint64
	texts := map[uint64]string{7: ""}
	for i := range 300 {
		text := strings.Repeat(string(rune('a'+i%26)), 1+random.IntN(90))
		ref, err := heap.Add(text)
		if err != nil {
			t.Fatal(err)
		}
		refs, texts[ref] = append(refs, ref, 7), text
	}
	for range 2 {
		got := make([]string, len(refs))
		if err := heap.Resolve(refs, got); err != nil {
			t.Fatal(err)
		}
		for i, ref := range refs {
			if got[i] != texts[ref] {
				t.Fatalf("string %d is %q, want %q", i, got[i], texts[ref])
			}
		}
		random.Shuffle(len(refs), func(i, j int) { refs[i], refs[j] = refs[j], refs[i] })
	}
}
