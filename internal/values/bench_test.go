package values

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/tensor"
)

const ecgLeads, ecgSteps = 12, 5000

// ecgSignals returns the leads of the corpus that TIMELOOM_BENCH_ECG names, or else ones like them.
func ecgSignals(b *testing.B) []*signal {
	const records = 200
	signals := quantised(seeded(1), records*ecgLeads, ecgSteps)
	dir := os.Getenv("TIMELOOM_BENCH_ECG")
	if dir == "" {
		return signals
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.dat"))
	check(b, err)
	paths = paths[:min(records, len(paths))]
	for record, path := range paths {
		data, err := os.ReadFile(path)
		check(b, err)
		for i, sample := range block.View[int16](data) {
			tensor.Data[float32](signals[record*ecgLeads+i%ecgLeads].values)[i/ecgLeads] = float32(sample) / 1000
		}
	}
	return signals[:len(paths)*ecgLeads]
}

func reportPerRecord(b *testing.B, ds *dataset) {
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(ds.signals)/ecgLeads), "µs/record")
	b.ReportMetric(8*float64(ds.size())/float64(len(ds.signals)*ecgSteps), "bits/value")
}

func BenchmarkWrite(b *testing.B) {
	signals := ecgSignals(b)
	for _, compression := range Compressions() {
		b.Run(compression, func(b *testing.B) {
			var ds *dataset
			for b.Loop() {
				ds = write(b, signals, ecgLeads, WriterOptions{Compression: compression})
			}
			reportPerRecord(b, ds)
		})
	}
}

func BenchmarkRead(b *testing.B) {
	signals := ecgSignals(b)
	for _, compression := range Compressions() {
		b.Run(compression, func(b *testing.B) {
			ds := write(b, signals, ecgLeads, WriterOptions{Compression: compression})
			d := ds.open(b, &ReaderOptions{CacheBytes: 1}).Decoder()
			dst := make([]float32, ecgLeads*ecgSteps)
			for b.Loop() {
				for i, s := range ds.signals {
					readFloat32(b, d, s, 0, dst[i%ecgLeads*ecgSteps:][:ecgSteps])
				}
			}
			reportPerRecord(b, ds)
		})
	}
}
