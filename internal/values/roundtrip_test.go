package values

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

func TestTuningNeverChangesWhatIsRead(t *testing.T) {
	seeds := 50
	if testenv.Soak() {
		seeds = 1000
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := seeded(seed)
			pick := func(choices ...int) int { return choices[rng.IntN(len(choices))] }
			opts := WriterOptions{
				Backend: backends[seed%2], Compression: Compressions()[seed/2%len(Compressions())], Threads: pick(1, 2, 5),
				PageValues: pick(24, 100, 1000, 0), GroupBytes: pick(3000, 20000, 0), ShardBytes: pick(10000, 0),
			}
			signals := everyDType(rng, opts.Backend, pick(3, 300, 2000))
			rng.Shuffle(len(signals), func(i, j int) { signals[i], signals[j] = signals[j], signals[i] })
			ds := write(t, signals[:12], pick(1, 3, 100), opts)
			r := ds.open(t, &ReaderOptions{CacheBytes: int64(pick(0, 1, 5000, 1<<30))})
			var readers sync.WaitGroup
			for reader := range pick(1, 3) {
				readers.Go(func() {
					ds.checkAll(t, r)
					rng := seeded(reader)
					for range 40 {
						s := ds.signals[rng.IntN(len(ds.signals))]
						start := rng.IntN(s.values.Len() + 1)
						s.checkRange(t, r, start, start+rng.IntN(s.values.Len()-start+1))
					}
				})
			}
			readers.Wait()
		})
	}
}

func TestLargeSignalsRoundTrip(t *testing.T) {
	rng := seeded(1)
	signals := quantised(rng, 2, 150_000)
	for _, dtype := range []timef.DType{timef.Float32, timef.Float64, timef.Int32, timef.Int16} {
		for range 3 {
			signals = append(signals, randomSignal(rng, specOf(dtype, true), 90_000))
		}
	}
	for _, backend := range backends {
		ds := write(t, signals, 2, WriterOptions{Backend: backend, GroupBytes: 1 << 20})
		ds.checkAll(t, ds.open(t, nil))
	}
}

func TestFilesDoNotDependOnThreads(t *testing.T) {
	for _, backend := range backends {
		signals := slices.Concat(quantised(seeded(2), 60, 3000), everyDType(seeded(3), backend, 500)[:8])
		opts := WriterOptions{Backend: backend, Threads: 1, PageValues: 8000, GroupBytes: 50_000, ShardBytes: 200_000}
		alone := write(t, signals, 3, opts)
		opts.Threads = 7
		if together := write(t, signals, 3, opts); !slices.Equal(alone.files, together.files) {
			t.Errorf("%s: one thread wrote %v, and seven wrote %v", backend, alone.files, together.files)
		}
	}
}
