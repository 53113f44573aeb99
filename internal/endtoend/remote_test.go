package endtoend

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed/drain"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// writeNoise makes 12 MB of values that do not compress, as lab/noise@1.0.0 in a new directory registry.
func writeNoise(t *testing.T, backend timef.Backend) (root, dir string) {
	root = t.TempDir()
	dir = filepath.Join(root, "lab/noise/1.0.0")
	writer := must(timeloom.Create(t.Context(), dir, &timeloom.CreateOptions{StorageOptions: timeloom.StorageOptions{Values: backend}}))
	defer writer.Abort()
	random, spec := rand.New(rand.NewPCG(1, 2)), &timef.Spec{Type: "noise", Name: "Noise", DType: timef.Float32}
	for range 120 {
		steps := make([]float32, 25_000)
		for i := range steps {
			steps[i] = random.Float32()
		}
		signal := &timef.Signal{Name: "x", Spec: spec, Axis: &timef.Axis{Kind: timef.AxisOrdinal}, Values: timef.ValuesOf(tensor.New(steps, len(steps)))}
		require.NoError(t, writer.AddRecord(t.Context(), &timef.Record{Sources: []*timef.Source{{Name: "noise", Signals: []*timef.Signal{signal}}}}))
	}
	must(writer.Commit(t.Context()))
	return root, dir
}

// epoch returns the archive of a block-shuffled epoch's batches.
func epoch(t *testing.T, location string) ([]byte, error) {
	dataset, err := timeloom.Open(t.Context(), location, nil)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	examples, err := dataset.Examples(t.Context(), must(timeloom.ParseRecipe([]byte("shuffle: {block: 10, window: 30}"), "recipe")), &timeloom.ExamplesOptions{Split: "all"})
	if err != nil {
		return nil, err
	}
	output := filepath.Join(t.TempDir(), "batches.npz")
	batches := must(examples.Batches(t.Context(), &timeloom.BatchOptions{BatchSize: 8, Seed: 7}))
	if _, err := drain.Run(t.Context(), examples, batches, drain.Options{Output: output}); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// emptyCache does not use t.TempDir, whose removal could meet a last block that was read ahead.
func emptyCache(t *testing.T) {
	t.Setenv("TIMELOOM_CACHE", must(os.MkdirTemp(os.Getenv("TIMELOOM_CACHE"), "")))
}

func checkEpoch(t *testing.T, location string, want []byte) {
	t.Helper()
	if got, err := epoch(t, location); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the batches of %s differ from the local ones: %v", location, err)
	}
}

func TestRemoteBatchesEqualLocalOnes(t *testing.T) {
	for _, backend := range []timef.Backend{timef.BackendParquet, timef.BackendZarr} {
		root, dir := writeNoise(t, backend)
		want := must(epoch(t, dir))
		checkServer := func(t *testing.T, server *remotetest.Server, location string) {
			emptyCache(t)
			server.Sent.Store(0)
			checkEpoch(t, location, want)
			if fetched := server.Sent.Load(); fetched > sizeOf(dir)*12/10 {
				t.Errorf("the first epoch fetched %d bytes of %d", fetched, sizeOf(dir))
			}
			server.Decide(func(r *http.Request) remotetest.Mishap {
				if !strings.HasSuffix(r.URL.Path, timef.ManifestName) {
					t.Errorf("the second epoch asked for %s", r.URL.Path)
				}
				return remotetest.None
			})
			checkEpoch(t, location, want)

			// Only now: on a busy machine so short a time-out repeats requests, which would count as fetched twice.
			t.Setenv("TIMELOOM_TIMEOUT", "2s")
			for mishaps := server.Flaky(10, 1); mishaps.Load() < 7; { // one of each kind
				emptyCache(t)
				checkEpoch(t, location, want)
			}
		}
		t.Run("http,"+string(backend), func(t *testing.T) {
			server := remotetest.Serve(t, http.FileServer(http.Dir(root)))
			checkServer(t, server, server.URL+"/lab/noise/1.0.0")
		})
		t.Run("s3,"+string(backend), func(t *testing.T) {
			if backend == timef.BackendZarr && !testenv.Soak() {
				t.Skip("S3 serves Zarr's files as it does Parquet's")
			}
			server := remotetest.S3(t)
			pushed := must(timeloom.Push(t.Context(), dir, fmt.Sprintf("s3://%s/r%d", remotetest.S3Bucket, rand.Uint32()), nil))
			checkServer(t, server, pushed[0].Location)
		})
	}
}

func sizeOf(dir string) (size int64) {
	for _, file := range must(timef.ParseManifest(must(os.ReadFile(filepath.Join(dir, timef.ManifestName))))).Files.All() {
		size += file.Size
	}
	return size
}

func TestDamageOnTheServerIsNamedAndNotKept(t *testing.T) {
	root, dir := writeNoise(t, timef.BackendParquet)
	want, url := must(epoch(t, dir)), remotetest.Serve(t, http.FileServer(http.Dir(root))).URL+"/lab/noise/1.0.0"
	const shard = "/time_series/part-00000000.parquet"
	sound := must(os.ReadFile(dir + shard))
	damaged := bytes.Clone(sound)
	damaged[len(damaged)/2] ^= 1
	require.NoError(t, os.WriteFile(dir+shard, damaged, 0o666))
	_, err := epoch(t, url)
	testenv.WantError(t, err, timef.ErrFormat, url+shard)

	// Reading ahead puts blocks in the cache without decoding them.
	for _, listed := range must(timef.ParseManifest(must(os.ReadFile(filepath.Join(dir, timef.ManifestName))))).Files.All() {
		file := must(must(store.OpenDir(t.Context(), url)).Open(t.Context(), store.Entry{Path: listed.Path, Size: listed.Size, Checksum: listed.Checksum}))
		require.NoError(t, file.ReadAt(t.Context(), make([]byte, listed.Size), 0))
	}
	require.NoError(t, os.WriteFile(dir+shard, sound, 0o666))
	checkEpoch(t, url, want)
}
