package values

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

func checkBlames(t testing.TB, err error, path string) {
	t.Helper()
	if !errors.Is(err, timef.ErrFormat) || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v, want a format error that names %s", err, path)
	}
}

// isRefused reads every signal, each of which must be right or fail with an error that names the file.
func (ds *dataset) isRefused(t *testing.T, dir store.Dir, path string) bool {
	t.Helper()
	r := ds.openIn(dir, nil)
	defer r.Close()
	for _, s := range ds.signals {
		if got, err := s.readAll(t.Context(), r); err != nil {
			checkBlames(t, err, path)
			return true
		} else if !got.Equal(s.values) {
			t.Fatalf("%s gave wrong values without an error", path)
		}
	}
	return false
}

// sweep flips bits in every byte of the files that pass the filter, and cuts them to every length.
func (ds *dataset) sweep(t *testing.T, include func(path string) bool) {
	t.Helper()
	dir := ds.inMemory(t)
	changes, refused := 0, 0
	for path, data := range dir.files {
		if !include(path) {
			continue
		}
		for at := range data {
			for bit := range 8 {
				if bit != at%8 && !testenv.Soak() {
					continue
				}
				data[at] ^= 1 << bit
				if changes++; ds.isRefused(t, dir, path) {
					refused++
				}
				data[at] ^= 1 << bit
			}
			dir.files[path] = data[:at]
			ds.isRefused(t, dir, path)
			dir.files[path] = data
		}
	}
	if t.Logf("%d of %d flipped bits were refused, and the others were in bytes that no read uses", refused, changes); refused == 0 {
		t.Error("no change was noticed")
	}
}

func smallSignals() []*signal {
	rng := seeded(11)
	return append(quantised(rng, 2, 90), randomSignal(rng, specOf(timef.Int16, true), 70), randomSignal(rng, specOf(timef.Enum, true), 40))
}

func TestOurFilesProtectThemselves(t *testing.T) {
	for _, backend := range backends {
		for _, compression := range []string{"zstd", "none"} {
			ds := write(t, smallSignals(), 1, WriterOptions{Backend: backend, Compression: compression, PageValues: 100})
			ds.withoutChecksums().sweep(t, func(path string) bool { return !strings.HasSuffix(path, ".json") })
		}
	}
}

func TestTheManifestProtectsZarrMetadata(t *testing.T) {
	ds := write(t, smallSignals()[2:3], 1, WriterOptions{Backend: timef.BackendZarr})
	ds.sweep(t, func(path string) bool { return strings.Contains(path, "int16") && strings.HasSuffix(path, ".json") })
}

// sweepTimenetsFiles damages a shard or an array of a release, which has only the manifest to protect all of it.
func (ds *dataset) sweepTimenetsFiles(t *testing.T) {
	isSwept := func(path string) bool {
		return path == "time_series/part-00000001.parquet" || strings.Contains(path, "zarr/acceleration")
	}
	ds.files = slices.DeleteFunc(ds.files, func(e store.Entry) bool { return !strings.HasPrefix(e.Path, "time_series") })
	ds.signals = slices.DeleteFunc(ds.signals, func(s *signal) bool { return !isSwept(s.placed[0].Path) })
	ds.sweep(t, isSwept)
}

// twins returns two large files of one size, which only their checksums tell apart.
func twins(t *testing.T, backend timef.Backend) (ds *dataset, a, b string) {
	rng := seeded(1)
	var signals []*signal
	for range 2 {
		values := make([]uint32, 1<<17)
		for i := range values {
			values[i] = rng.Uint32()
		}
		signals = append(signals, &signal{spec: specOf(timef.Uint32, false), values: tensor.New(values)})
	}
	ds = write(t, signals, 1, WriterOptions{Backend: backend, Compression: "none", GroupBytes: 1 << 19, ShardBytes: 1 << 19})
	for i, entry := range ds.files[1:] {
		if entry.Size > smallFile && entry.Size == ds.files[i].Size {
			return ds, ds.files[i].Path, entry.Path
		}
	}
	t.Fatalf("no two files have one size: %v", ds.files)
	return nil, "", ""
}

func TestSwappedDeletedAndUnlistedFiles(t *testing.T) {
	for _, backend := range backends {
		ds, a, b := twins(t, backend)
		rename := func(from, to string) { check(t, os.Rename(filepath.Join(ds.path, from), filepath.Join(ds.path, to))) }
		read := func() error {
			_, err := ds.signals[0].readAll(t.Context(), ds.open(t, nil))
			return err
		}
		rename(a, "aside")
		checkBlames(t, read(), a)
		rename(b, a)
		checkBlames(t, read(), a)
		rename(a, b)
		rename("aside", a)
		check(t, read())
		ds.files = slices.DeleteFunc(ds.files, func(e store.Entry) bool { return e.Path == a })
		checkBlames(t, read(), a)
	}
}

// countingDir counts the bytes that are read from a local directory.
type countingDir struct {
	store.Dir
	bytes int
}

type countingFile struct {
	store.File
	dir *countingDir
}

func (d *countingDir) Open(ctx context.Context, e store.Entry) (store.File, error) {
	file, err := d.Dir.Open(ctx, e)
	return countingFile{file, d}, err
}

func (f countingFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	f.dir.bytes += len(p)
	return f.File.ReadAt(ctx, p, off)
}

func TestAVerdictLastsUntilTheFileChanges(t *testing.T) {
	t.Parallel()
	ds, name, _ := twins(t, timef.BackendParquet)
	path := filepath.Join(ds.path, name)
	hashes := func() (bool, error) {
		dir := &countingDir{Dir: ds.dir(t)}
		r := ds.openIn(dir, nil)
		defer r.Close()
		_, err := r.Read(t.Context(), ds.signals[0].spec, ds.signals[0].chunks, 0, 1)
		return dir.bytes > smallFile, err
	}
	expect := func(want bool, when string) {
		t.Helper()
		if got, err := hashes(); got != want || err != nil {
			t.Fatalf("%s: hashed is %t, want %t (%v)", when, got, want, err)
		}
	}
	expect(true, "at first")
	time.Sleep(settleTime + 50*time.Millisecond)
	expect(true, "after a verdict on a file that was too young")
	expect(false, "after a verdict")
	real, err := filepath.EvalSymlinks(path)
	check(t, err)
	_, record := verdictPath(real)
	check(t, os.WriteFile(record, []byte("damaged"), 0o600))
	expect(true, "after damage to the verdict")
	expect(false, "after a new verdict")

	before, err := os.Stat(path)
	check(t, err)
	data, err := os.ReadFile(path)
	check(t, err)
	data[len(data)/2]++
	check(t, os.WriteFile(path, data, 0o600))
	check(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
	_, err = hashes()
	checkBlames(t, err, name)
	checkBlames(t, CheckFile(t.Context(), ds.dir(t), ds.files[0]), name)
	check(t, CheckFile(t.Context(), ds.dir(t), ds.files[1]))
}

func TestLocatorsAndSpecsThatDoNotFit(t *testing.T) {
	faults := map[string]func(*timef.Spec, *Chunk){
		"a longer chunk":   func(_ *timef.Spec, c *Chunk) { c.Len++ },
		"a huge chunk":     func(_ *timef.Spec, c *Chunk) { c.Len = 1 << 29 },
		"a later place":    func(_ *timef.Spec, c *Chunk) { c.Major++ },
		"a negative place": func(_ *timef.Spec, c *Chunk) { c.Major, c.Minor = min(0, int64(c.Minor)), -1 },
		"forbidden nulls":  func(s *timef.Spec, _ *Chunk) { s.Missing = nil },
		"another shape":    func(s *timef.Spec, _ *Chunk) { s.Shape = []int{2} },
		"too small a type": func(s *timef.Spec, _ *Chunk) { s.DType, s.Categories = timef.Bool, nil },
		"fewer categories": func(s *timef.Spec, _ *Chunk) { s.Categories = s.Categories[:3] },
	}
	labels := &signal{spec: specOf(timef.Enum, true), values: tensor.New(categories).WithValidity([]bool{true, false, true, true})}
	for _, backend := range backends {
		ds := write(t, []*signal{labels}, 1, WriterOptions{Backend: backend})
		r := ds.open(t, nil)
		for name, apply := range faults {
			t.Run(string(backend)+", "+name, func(t *testing.T) {
				spec, chunk := *labels.spec, ds.signals[0].chunks[0]
				apply(&spec, &chunk)
				_, err := r.Read(t.Context(), &spec, []Chunk{chunk}, 0, chunk.Len)
				checkBlames(t, err, "time_series")
			})
		}
	}
}
