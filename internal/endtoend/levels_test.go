package endtoend

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed/drain"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/loader"
	"github.com/timeloom/timeloom/timef"
)

// levels is what the process holds. Only the resident size sees DuckDB's memory.
type levels struct{ files, goroutines, heapKiB, residentKiB int }

func (l levels) outgrows(earlier levels) bool {
	return l.heapKiB > earlier.heapKiB+1<<10 || testenv.Soak() && l.residentKiB > earlier.residentKiB*5/4
}

func measure(t *testing.T) levels {
	files, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Skip("needs Linux's /proc")
	}
	runtime.GC() // The second collection empties the pools.
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	var size, resident int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &resident))
	return levels{len(files), runtime.NumGoroutine(), int(heap.HeapAlloc >> 10), resident * os.Getpagesize() >> 10}
}

// useAndDrop goes through a dataset's life, and leaves much of it half way.
func useAndDrop(t *testing.T, dir, target string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d := must(timeloom.Open(ctx, dir, &timeloom.OpenOptions{CacheBytes: 1 << 20}))
	defer d.Close()
	for _, err := range d.Tasks(ctx, &timeloom.TaskOptions{BatchSize: 1, Load: timef.AllEager()}) {
		require.NoError(t, err)
		break
	}
	must(d.TaskTable(ctx, nil)).Release()
	assert.ErrorIs(t, errorOf(d.GetRecord(ctx, 99, nil)), timef.ErrNotFound)
	examples := must(d.Examples(ctx, nil, nil))
	batches := must(examples.Batches(ctx, &timeloom.BatchOptions{BatchSize: 1, Epochs: 100}))
	must(drain.Run(ctx, examples, batches, drain.Options{Steps: new(int64(2))}))
	must(d.StartEdit(ctx, target, &timeloom.EditOptions{Remove: []int64{3}})).Abort()
	if testenv.Soak() {
		must(d.Convert(ctx, t.TempDir(), nil))
	}
}

func TestMemoryAndOpenFilesLevelOff(t *testing.T) {
	dir, target, rounds := writeVisits(t, t.TempDir(), schema3), t.TempDir(), testenv.Sized(2, 150)
	run := func(goroutines int) levels {
		for range rounds - 1 {
			useAndDrop(t, dir, target)
		}
		defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A collection would close a forgotten file.
		useAndDrop(t, dir, target)
		for waited := 0; waited < 5 || waited < 1000 && runtime.NumGoroutine() > goroutines; waited++ {
			time.Sleep(10 * time.Millisecond) // for goroutines that were told to end
		}
		return measure(t)
	}
	start, before := measure(t), run(math.MaxInt)
	after := run(before.goroutines)
	t.Logf("after %d rounds: %+v; after twice as many: %+v", rounds, before, after)
	if after.files > start.files || after.goroutines > before.goroutines || after.outgrows(before) {
		t.Error("they grow")
	}
}

func TestOneLongRunOfBatchesLevelsOff(t *testing.T) {
	ctx, dir, steps := t.Context(), t.TempDir(), testenv.Sized(3000, 100_000)
	w := must(timeloom.Create(ctx, dir, nil))
	for _, record := range randomRecords(1) {
		require.NoError(t, w.AddRecord(ctx, record))
	}
	must(w.Commit(ctx))
	examples := must(open(t, dir).Examples(ctx, must(timeloom.ParseRecipe([]byte("{window: {size: 64, stride: 50}}"), "recipe")), nil))
	// How much is made ahead depends on timing, so its budget must lie far below the growth that counts as a leak.
	opts := timeloom.BatchOptions{BatchSize: 4, Shuffle: new(true), Epochs: loader.Endless, PrefetchBytes: 32 << 10}
	batches := must(examples.Batches(ctx, &opts))
	defer batches.Close()
	run := func() levels {
		for range steps {
			must(batches.Next(ctx))
			must(batches.State(ctx))
		}
		return measure(t)
	}
	before, after := run(), run()
	t.Logf("after %d batches: %+v; after twice as many: %+v", steps, before, after)
	if after.files > before.files || after.goroutines > before.goroutines+runtime.GOMAXPROCS(0) || after.outgrows(before) {
		t.Error("they grow")
	}
}
