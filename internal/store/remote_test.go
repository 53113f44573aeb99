package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/store/cache"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
)

const page = 128 << 10

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(data)
	return data
}

// shard is one file on a server, with an empty cache.
type shard struct {
	*remotetest.Server
	t     *testing.T
	root  string
	cache string
	data  []byte
	entry Entry
}

func serveShard(t *testing.T, blocks int) *shard {
	s := &shard{t: t, data: noise(blocks*cache.BlockSize - 1000), cache: t.TempDir()}
	t.Setenv("TIMELOOM_CACHE", s.cache)
	s.root, s.entry = dirWith(t, map[string][]byte{"shard": s.data}), entryOf("shard", s.data)
	s.Server = remotetest.Serve(t, http.FileServer(http.Dir(s.root)))
	return s
}

// open stands for a new process: directories share nothing but the disk.
func (s *shard) open() Dir {
	dir := must(OpenDir(s.t.Context(), s.URL))
	s.t.Cleanup(func() { settle(dir) })
	return dir
}

// settle waits for the end of all reading ahead.
func settle(dir Dir) {
	for a := &dir.(*remoteDir).ahead; ; time.Sleep(time.Millisecond) {
		a.mu.Lock()
		requests := a.requests
		a.mu.Unlock()
		if requests == 0 {
			return
		}
	}
}

func (s *shard) read(dir Dir, pages ...int) {
	s.t.Helper()
	file, buffer := must(dir.Open(s.t.Context(), s.entry)), make([]byte, page)
	for _, i := range pages {
		want := s.data[i*page : min((i+1)*page, len(s.data))]
		if err := file.ReadAt(s.t.Context(), buffer[:len(want)], int64(i*page)); err != nil || !bytes.Equal(buffer[:len(want)], want) {
			s.t.Errorf("page %d is wrong: %v", i, err)
			return
		}
	}
	settle(dir)
}

// epoch returns all pages, with runs of so many in a random order.
func (s *shard) epoch(run int, seed uint64) []int {
	var order []int
	pages := (len(s.data) + page - 1) / page
	for _, block := range rand.New(rand.NewPCG(seed, 0)).Perm((pages + run - 1) / run) {
		for i := block * run; i < min((block+1)*run, pages); i++ {
			order = append(order, i)
		}
	}
	return order
}

func (s *shard) cached() (paths []string, size int64) {
	require.NoError(s.t, filepath.WalkDir(s.cache, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths, size = append(paths, path), size+must(d.Info()).Size()
		}
		return err
	}))
	return paths, size
}

func TestHTTPDir(t *testing.T) {
	files := http.FileServer(http.Dir(dirWith(t, conformanceFiles())))
	t.Setenv("TIMELOOM_TIMEOUT", "2s")
	t.Run("reliable", func(t *testing.T) {
		t.Setenv("TIMELOOM_CACHE", t.TempDir())
		checkDir(t, remotetest.Serve(t, files).URL+"/org/name/1.0.0/")
	})
	t.Run("flaky", func(t *testing.T) {
		t.Setenv("TIMELOOM_CACHE", t.TempDir())
		server := remotetest.Serve(t, files)
		mishaps := server.Flaky(3, 1)
		checkDir(t, server.URL+"/org/name/1.0.0")
		if mishaps.Load() < 7 {
			t.Errorf("only %d requests went wrong", mishaps.Load())
		}
	})
	t.Run("without ranges", func(t *testing.T) {
		t.Setenv("TIMELOOM_CACHE", t.TempDir())
		server := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			files.ServeHTTP(w, r)
		}))
		server.Flaky(5, 2)
		checkDir(t, server.URL+"/org/name/1.0.0")
	})
}

func TestLookupFetchesLittleAndCoalesces(t *testing.T) {
	s := serveShard(t, 40)
	dir := s.open()
	s.read(dir, 100, 101, 7)
	require.NoError(t, must(dir.Open(t.Context(), s.entry)).ReadAt(t.Context(), make([]byte, 3*cache.BlockSize), 10*cache.BlockSize))
	settle(dir)
	if s.Requests.Load() != 3 || s.Sent.Load() != 5*cache.BlockSize {
		t.Errorf("%d requests fetched %d bytes", s.Requests.Load(), s.Sent.Load())
	}
}

func TestRanksFetchEachByteOnceAndASecondEpochNothing(t *testing.T) {
	s := serveShard(t, 96)
	var ranks sync.WaitGroup
	for rank := range 3 {
		dir := s.open()
		ranks.Go(func() { s.read(dir, s.epoch(16, uint64(rank/2))...) })
		ranks.Go(func() { s.read(dir, s.epoch(1, uint64(rank))...) })
	}
	ranks.Wait()
	requests := s.Requests.Load()
	s.read(s.open(), s.epoch(16, 9)...)
	if s.Sent.Load() != s.entry.Size || s.Requests.Load() != requests {
		t.Errorf("fetched %d bytes of %d, with %d requests in the second epoch", s.Sent.Load(), s.entry.Size, s.Requests.Load()-requests)
	}
}

func TestAnEpochIsReadAhead(t *testing.T) {
	s := serveShard(t, 96)
	s.read(s.open(), s.epoch(8, 1)[:96]...)
	if s.Sent.Load() != s.entry.Size || s.Requests.Load() > 48 {
		t.Errorf("after a quarter of an epoch, %d requests have fetched %d bytes of %d", s.Requests.Load(), s.Sent.Load(), s.entry.Size)
	}
}

func TestCacheSmallerThanTheData(t *testing.T) {
	const limit = 12 << 20
	t.Setenv("TIMELOOM_CACHE_SIZE", "12MiB")
	s := serveShard(t, 96)
	s.read(s.open(), s.epoch(50, 1)...)
	if _, size := s.cached(); size > limit || size < limit/2 || s.Sent.Load() > s.entry.Size*12/10 {
		t.Errorf("the cache holds %d bytes, after %d were fetched for %d", size, s.Sent.Load(), s.entry.Size)
	}
}

func TestEveryPassOverDataBeyondTheCacheIsReadAhead(t *testing.T) {
	const pagesPerBlock = cache.BlockSize / page
	t.Setenv("TIMELOOM_CACHE_SIZE", "20MiB")
	s := serveShard(t, 96)
	dir := s.open()
	for pass := range 2 {
		s.Sent.Store(0)
		var scattered []int
		for block := 0; block < 16*3; block += 3 {
			scattered = append(scattered, block*pagesPerBlock)
		}
		s.read(dir, scattered...)
		if blocks := s.Sent.Load() / cache.BlockSize; blocks <= 16+4 || blocks > 16*3 {
			t.Errorf("pass %d: reading every third block of 48 fetched %d", pass, blocks)
		}
		s.read(dir, s.epoch(96*pagesPerBlock, 1)[48*pagesPerBlock:]...) // which evicts those
	}
}

func TestReadingWithoutACache(t *testing.T) {
	s := serveShard(t, 4)
	require.NoError(t, os.WriteFile(filepath.Join(s.cache, "remote"), nil, 0o600)) // in the way of the cache's directory
	s.read(s.open(), 1, 9)
	t.Setenv("TIMELOOM_CACHE", t.TempDir())
	t.Setenv("TIMELOOM_CACHE_SIZE", "0")
	s.read(s.open(), 1, 9)
	assert.EqualValues(t, 4*page, s.Sent.Load())
}

func TestDamagedCacheEntriesAreFetchedAgain(t *testing.T) {
	s := serveShard(t, 3)
	random := rand.New(rand.NewPCG(1, 2))
	var previous []byte
	for name, damage := range map[string]func([]byte) []byte{
		"flipped":   func(data []byte) []byte { data[random.IntN(len(data))] ^= 4; return data },
		"truncated": func(data []byte) []byte { return data[:random.IntN(len(data))] },
		"zeroed":    func(data []byte) []byte { return make([]byte, len(data)) },
		"swapped":   func(data []byte) []byte { data, previous = previous, data; return data },
	} {
		s.read(s.open(), s.epoch(1, 1)...)
		must(s.open().Fetch(t.Context(), s.entry))
		paths, _ := s.cached()
		for _, path := range paths {
			require.NoError(t, os.WriteFile(path, damage(must(os.ReadFile(path))), 0o600))
		}
		before := s.Sent.Load()
		s.read(s.open(), s.epoch(1, 1)...)
		whole := must(os.ReadFile(must(s.open().Fetch(t.Context(), s.entry))))
		if !bytes.Equal(whole, s.data) || s.Sent.Load()-before != 2*s.entry.Size {
			t.Errorf("%s: fetched %d bytes again", name, s.Sent.Load()-before)
		}
	}
}

func TestChangedFilesOnTheServer(t *testing.T) {
	s := serveShard(t, 3)
	dir, path := s.open(), filepath.Join(s.root, "shard")
	file := must(dir.Open(t.Context(), s.entry))
	require.NoError(t, os.Truncate(path, cache.BlockSize))
	testenv.WantError(t, file.ReadAt(t.Context(), make([]byte, 1), 0), ErrMismatch, "/shard: wrong size")
	testenv.WantError(t, file.ReadAt(t.Context(), make([]byte, 1), s.entry.Size-1), ErrMismatch, "shorter")

	require.NoError(t, os.WriteFile(path, make([]byte, s.entry.Size), 0o666))
	require.NoError(t, file.ReadAt(t.Context(), make([]byte, 1), 0)) // only the reader's own CRCs can tell
	require.NoError(t, os.WriteFile(path, s.data, 0o666))
	Forget(dir, s.entry)
	Forget(dir, Entry{Path: "vast", Size: 1 << 46, Checksum: s.entry.Checksum}) // takes no longer
	s.read(dir, 0)

	require.NoError(t, os.WriteFile(filepath.Join(s.root, "small"), []byte("bad"), 0o666))
	small := must(dir.Open(t.Context(), entryOf("small", []byte("fit"))))
	testenv.WantError(t, small.ReadAt(t.Context(), make([]byte, 1), 0), ErrMismatch, "checksum")
}

func TestADeadOrCancelledReaderBlocksNobody(t *testing.T) {
	s := serveShard(t, 2)
	dir := s.open()
	ctx, cancel := context.WithCancel(t.Context())
	s.Decide(func(*http.Request) remotetest.Mishap { cancel(); return remotetest.Silent })
	testenv.WantError(t, must(dir.Open(ctx, s.entry)).ReadAt(ctx, make([]byte, 1), 0), context.Canceled, "shard")
	s.Decide(nil)
	s.read(dir, 0)

	paths, _ := s.cached()
	require.NoError(t, errors.Join(os.Remove(paths[0]), os.WriteFile(paths[0]+".claim", []byte("left by a killed process"), 0o600)))
	s.read(dir, 0, 0)
	assert.EqualValues(t, 3, s.Requests.Load())
}

func TestDownloadGoesOnWhereItStopped(t *testing.T) {
	s := serveShard(t, 3*downloadPart/cache.BlockSize)
	target := filepath.Join(t.TempDir(), "ds")
	pull := func() error {
		stage := must(NewStage(target, nil))
		defer stage.Abort()
		if err := stage.Download(t.Context(), []Transfer{{s.open(), s.entry, "shard"}}, func(int64) {}); err != nil {
			return err
		}
		return stage.Commit()
	}
	journaled := func() bool {
		journals, _ := filepath.Glob(downloadsPath(target) + "/*" + journalSuffix)
		return len(journals) == 1 && bytes.Equal(must(os.ReadFile(journals[0])), []byte{1, 1})
	}
	files := http.FileServer(http.Dir(s.root))
	failing := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Range"), fmt.Sprintf("bytes=%d-", 2*downloadPart)) {
			files.ServeHTTP(w, r)
			return
		}
		for !journaled() && r.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	healthy := s.Server
	for _, damaged := range []bool{false, true} {
		s.Server = failing
		testenv.WantError(t, pull(), fs.ErrPermission, "/shard")
		want := s.entry.Size - 2*downloadPart
		if damaged { // a crash has lost bytes that the journal counts as written
			kept := strings.TrimSuffix(must(filepath.Glob(downloadsPath(target) + "/*" + journalSuffix))[0], journalSuffix)
			require.NoError(t, os.Truncate(kept, 5))
			want += s.entry.Size
		}
		s.Server = healthy
		s.Sent.Store(0)
		require.NoError(t, pull())
		if !holds(t.Context(), target+"/shard", s.entry) || s.Sent.Load() != want || exists(downloadsPath(target)) {
			t.Errorf("damaged %t: the second pull fetched %d bytes, want %d", damaged, s.Sent.Load(), want)
		}
		require.NoError(t, os.RemoveAll(target))
	}
}
