package endtoend

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed/drain"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomRecords has a noisy, a quantised and a gappy channel, which get different encodings, and events.
func randomRecords(seed uint64) (records []*timef.Record) {
	random := rand.New(rand.NewPCG(seed, 0))
	noisy, stepped := &timef.Spec{Type: "noisy", DType: timef.Float64}, &timef.Spec{Type: "stepped", DType: timef.Float32}
	gappy := &timef.Spec{Type: "gappy", DType: timef.Int16, Missing: &timef.Missing{Reason: timef.MissingSensorGap}}
	for i := range 2 + random.IntN(12) {
		n := 64 + random.IntN(3000)
		noise, steps, counts, valid := make([]float64, n), make([]float32, n), make([]int16, n), make([]bool, n)
		for j := range n {
			noise[j], steps[j] = random.NormFloat64(), float32(random.IntN(50))/200
			if valid[j] = j%97 > 4; valid[j] {
				counts[j] = int16(random.Uint32())
			}
		}
		axis, start := timef.RegularAxis(timef.Period{Num: 10000, Den: 1}), random.Int64N(int64(n)*10000)
		records = append(records, &timef.Record{
			Key: fmt.Sprint(pick(random, "a", "B", "é"), i), Annotations: []*timef.Annotation{timef.Event("burst", timef.Text("x"), start, start+5000)},
			Sources: []*timef.Source{{Name: "device", Signals: []*timef.Signal{
				{Name: "z", Spec: noisy, Axis: axis, Values: timef.ValuesOf(tensor.New(noise))},
				{Name: "y", Spec: stepped, Axis: axis, Values: timef.ValuesOf(tensor.New(steps))},
				{Name: "x", Spec: gappy, Axis: axis, Values: timef.ValuesOf(tensor.New(counts).WithValidity(valid))},
			}}},
		})
	}
	return records
}

// tuning is all that must not matter.
type tuning struct {
	writer   release.WriterOptions
	open     timeloom.OpenOptions
	examples timeloom.ExamplesOptions
	batches  timeloom.BatchOptions
}

// randomTuning covers the pairs of format and backend in turn.
func randomTuning(turn uint64) (tuned tuning) {
	random := rand.New(rand.NewPCG(turn, 1))
	tuned.writer.Format = []timef.Format{timef.FormatSchema3, timef.Format011}[turn/2%2]
	tuned.writer.Values = values.WriterOptions{
		Backend: []timef.Backend{timef.BackendZarr, timef.BackendParquet}[turn%2], Compression: pick(random, values.Compressions()...),
		Threads: 1 + random.IntN(4), PageValues: pick(random, 7, 100, 4096), GroupBytes: pick(random, 2<<10, 0), ShardBytes: pick(random, 32<<10, 0),
	}
	tuned.open.CacheBytes = pick[int64](random, 0, 4<<10, 64<<20)
	tuned.examples = timeloom.ExamplesOptions{Threads: 1 + random.IntN(4), CacheBytes: pick[int64](random, -1, 0, 4<<10)}
	tuned.batches = timeloom.BatchOptions{Threads: 1 + random.IntN(4), Prefetch: random.IntN(5)}
	return tuned
}

func (tuned tuning) writeAndRead(t *testing.T, seed uint64) (records []*timef.Record, batches []byte) {
	ctx := t.Context()
	tuned.writer.Target = t.TempDir()
	w := must(release.NewWriter(ctx, tuned.writer))
	for _, record := range randomRecords(seed) {
		require.NoError(t, w.AddRecord(ctx, record))
	}
	must(w.Commit(ctx))
	d := must(timeloom.Open(ctx, tuned.writer.Target, &tuned.open))
	defer d.Close()
	examples := must(d.Examples(ctx, must(timeloom.ParseRecipe([]byte("{window: {size: 64, stride: 50}}"), "recipe")), &tuned.examples))
	tuned.batches.BatchSize, tuned.batches.Shuffle, tuned.batches.Seed, tuned.batches.Epochs = 5, new(true), seed, 2
	output := filepath.Join(t.TempDir(), "batches.npz")
	must(drain.Run(ctx, examples, must(examples.Batches(ctx, &tuned.batches)), drain.Options{Output: output}))
	return must(d.Read(ctx, timef.AllEager())).Records, must(os.ReadFile(output))
}

func TestTuningNeverChangesObjectsOrBatches(t *testing.T) {
	for seed := range uint64(testenv.Sized(2, 50)) {
		wantRecords, wantBatches := tuning{}.writeAndRead(t, seed)
		written := map[string]*timef.Record{}
		for _, record := range randomRecords(seed) {
			written[record.Key] = record
		}
		for _, record := range wantRecords {
			for i, signal := range record.Signals() {
				require.NoError(t, difference(must(signal.Read(t.Context())), must(written[record.Key].Signals()[i].Read(t.Context()))))
			}
		}
		for turn := 2 * seed; turn < 2*seed+2; turn++ {
			tuned := randomTuning(turn)
			records, batches := tuned.writeAndRead(t, seed)
			if err := difference(records, wantRecords); err != nil || !bytes.Equal(batches, wantBatches) {
				t.Errorf("seed %d reads differently under %+v: %.2000v", seed, tuned, err)
			}
		}
	}
}
