package cache

import (
	"os"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/memory"
	"github.com/timeloom/timeloom/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func TestCachesShareOneBudgetAndSpillPastIt(t *testing.T) {
	const blocks, n, limit = 10, 1024, 6 * 4 * 1024
	caches := []*Cache{New(blocks, blocks*4*n, limit), New(blocks, blocks*4*n, limit)}
	for slot := range int64(blocks) {
		for i, c := range caches {
			Put(c, slot, n, func(n int64) []float32 { return make([]float32, n) }, func(block []float32) Outcome {
				for step := range block {
					block[step] = float32(i*100_000 + int(slot)*n + step)
				}
				return MadeWithoutNaN
			})
		}
	}
	if held := caches[0].Bytes() + caches[1].Bytes(); held != limit {
		t.Errorf("the caches hold %d bytes in memory, with a budget of %d", held, limit)
	}
	for slot := range int64(blocks) {
		first := float32(100_000 + slot*n + 5)
		if got := Get(caches[1], slot, 5, make([]float32, 2)); !slices.Equal(got, []float32{first, first + 1}) {
			t.Errorf("block %d has %v", slot, got)
		}
	}
}

func TestTheDefaultFollowsTheFreeMemory(t *testing.T) {
	t.Setenv("LOCAL_WORLD_SIZE", "2")
	room := memory.Room{Total: 16 << 30, Free: 8 << 30}
	b := &budget{measure: func() memory.Room { return room }}
	if share := b.defaultShare(); share != 2<<30 || !b.take(1<<30, 0) || b.take(2<<30, 0) {
		t.Errorf("one of two ranks gets %d of 8 GiB", share)
	}
	if room.Free = 3 << 30; b.take(512<<20, 0) {
		t.Error("the budget grew while less than a quarter of the memory was free")
	}
}
