package values

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/timeloom/timeloom/timef"
)

func readFloat32(t testing.TB, d *Decoder, s *signal, start int, dst []float32) {
	if err := d.Float32(t.Context(), s.spec, s.chunks, int64(start), dst); err != nil {
		t.Fatal(err)
	}
}

func TestARecordCostsOnePage(t *testing.T) {
	const records, leads, steps = 8, 12, 5000
	ds := write(t, quantised(seeded(1), records*leads, steps), leads, WriterOptions{})
	dir := ds.inMemory(t)
	d := ds.openIn(dir, nil).Decoder()
	dst := make([]float32, steps)
	read := func(record int) {
		for _, s := range ds.signals[record*leads:][:leads] {
			readFloat32(t, d, s, 0, dst)
		}
	}
	read(0)
	reads, bytes := dir.reads.Load(), dir.bytes.Load()
	read(5)
	if reads, bytes = dir.reads.Load()-reads, dir.bytes.Load()-bytes; reads != 1 || bytes > ds.size()/records {
		t.Errorf("a record took %d reads and %d of %d bytes", reads, bytes, ds.size())
	}
	// The values have 9.0 bits of entropy.
	if bits := float64(8*ds.size()) / (records * leads * steps); bits > 9.4 {
		t.Errorf("a value takes %.2f bits", bits)
	}
}

func TestAWindowCostsLittleMoreThanItself(t *testing.T) {
	const steps, window = 500_000, 3000
	for _, backend := range backends {
		ds := write(t, quantised(seeded(1), 1, steps), 1, WriterOptions{Backend: backend}).withoutChecksums()
		dir := ds.inMemory(t)
		d := ds.openIn(dir, nil).Decoder()
		readFloat32(t, d, ds.signals[0], 0, make([]float32, window))
		before := dir.bytes.Load()
		readFloat32(t, d, ds.signals[0], 300_000, make([]float32, window))
		if share := float64(dir.bytes.Load()-before) / float64(ds.size()); share > 6*window/float64(steps) {
			t.Errorf("%s: a window took %.1f%% of the bytes", backend, 100*share)
		}
	}
}

func TestWhatIsCached(t *testing.T) {
	const records, steps = 20, 5000
	ds := write(t, quantised(seeded(1), records, steps), 1, WriterOptions{})
	for _, c := range []struct {
		budget int64
		reads  [3]int64 // in each epoch
	}{
		{0, [3]int64{records, records, 0}},
		{1 << 20, [3]int64{records, 0, 0}},
		{5 * 2 * (steps + 100), [3]int64{records, records - 5, records - 5}},
		{1, [3]int64{records, records, records}},
	} {
		dir := ds.withoutChecksums().inMemory(t)
		r := ds.openIn(dir, &ReaderOptions{CacheBytes: c.budget})
		d := r.Decoder()
		const indexReads = 5 // two for the footer, two for the page table, and the dictionary
		dir.reads.Store(-indexReads)
		for epoch, want := range c.reads {
			for _, s := range ds.signals {
				readFloat32(t, d, s, 0, make([]float32, steps))
			}
			if got := dir.reads.Swap(0); got != want {
				t.Errorf("budget %d, epoch %d: %d reads, want %d", c.budget, epoch, got, want)
			}
		}
		if size := r.pages.size.Load(); size > r.pages.budget {
			t.Errorf("budget %d: the cache holds %d bytes", c.budget, size)
		}
	}
}

func TestCachedReadsDoNotAllocate(t *testing.T) {
	for _, backend := range backends {
		ds := write(t, quantised(seeded(1), 2, 20_000), 1, WriterOptions{Backend: backend})
		d := ds.open(t, &ReaderOptions{CacheBytes: 1 << 20}).Decoder()
		dst := make([]float32, 20_000)
		if n := testing.AllocsPerRun(5, func() { readFloat32(t, d, ds.signals[0], 0, dst) }); n > 0 {
			t.Errorf("%s: %v allocations", backend, n)
		}
	}
}

func TestOpenFilesAreBoundedAndCloseIsNotFinal(t *testing.T) {
	const readers = 3
	ds := write(t, quantised(seeded(1), fileBudget()+20, 10), 1, WriterOptions{GroupBytes: 1, ShardBytes: 1})
	dir := ds.inMemory(t)
	r := ds.openIn(dir, nil)
	ds.checkAll(t, r)
	var group sync.WaitGroup
	for range readers {
		group.Go(func() {
			ds.checkAll(t, r)
			if err := r.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if peak, open := dir.peak.Load(), dir.open.Load(); peak > int64(fileBudget()+2*readers) || open != 0 {
		t.Errorf("%d files were open at once, and %d are still", peak, open)
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	ds := write(t, quantised(seeded(1), 1, 10), 1, WriterOptions{})
	r, s := ds.open(t, nil), ds.signals[0]
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.readAll(cancelled, r); !errors.Is(err, context.Canceled) || errors.Is(err, timef.ErrFormat) {
		t.Errorf("a cancelled read gave %v", err)
	}
	for _, steps := range [][2]int64{{-1, 3}, {4, 3}, {0, 11}} {
		if _, err := r.Read(t.Context(), s.spec, s.chunks, steps[0], steps[1]); !errors.Is(err, timef.ErrInvalid) {
			t.Errorf("steps %v gave %v", steps, err)
		}
	}
	if _, err := r.Read(t.Context(), s.spec, []Chunk{{Len: 1 << 50}}, 0, 1<<50); !errors.Is(err, timef.ErrInvalid) {
		t.Errorf("a petabyte gave %v", err)
	}
	if _, err := r.Read(t.Context(), s.spec, []Chunk{{Len: 10, File: 1}}, 0, 10); !errors.Is(err, timef.ErrFormat) {
		t.Errorf("an unknown file gave %v", err)
	}
	if err := r.Decoder().Float32(t.Context(), specOf(timef.String, false), s.chunks, 0, make([]float32, 1)); !errors.Is(err, timef.ErrInvalid) {
		t.Errorf("strings as floats gave %v", err)
	}
	ds.checkAll(t, r)
}
