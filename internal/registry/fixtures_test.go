package registry

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

func TestMain(m *testing.M) {
	status := testenv.Main(m)
	remotetest.StopS3()
	os.Exit(status)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fake describes a release whose files are noise, since a registry never looks inside them.
type fake struct {
	ref     string
	seed    byte
	size    int // of its shard; 1000 if 0
	sources []*timef.Manifest
	change  func(*timef.Manifest)
}

const shardPath = "time_series/part 0+é.parquet"

// writeTo makes the release in a directory registry, and returns its directory and manifest.
func (f fake) writeTo(t *testing.T, root string) (string, *timef.Manifest) {
	ref := must(timef.ParseRef(f.ref))
	dir, random := filepath.Join(root, inventory.Path(ref)), rand.NewChaCha8([32]byte{f.seed})
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "time_series"), 0o777))
	file := func(path string, size int) timef.File {
		data := make([]byte, size)
		must(random.Read(data))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), data, 0o666))
		return timef.File{Path: path, Size: int64(size), Checksum: fmt.Sprintf("sha256:%x", sha256.Sum256(data))}
	}
	m := &timef.Manifest{
		Format: timef.FormatSchema3, Backend: timef.BackendParquet,
		Card: timef.Card{DatasetID: ref.DatasetID, Version: ref.Version, Name: "Noise", Description: "For tests", License: "MIT", Access: timef.AccessOpen},
		Files: timef.Files{
			Control:    []timef.File{file("control.duckdb", 100)},
			TimeSeries: []timef.File{file(shardPath, max(f.size, 1000)), file("time_series/empty", 0)},
		},
	}
	for _, source := range f.sources {
		m.PayloadSources = append(m.PayloadSources, timef.PayloadSource{Release: source.Card.Ref(), Files: source.Files.TimeSeries[:1]})
	}
	if f.change != nil {
		f.change(m)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, timef.ManifestName), must(m.Encode()), 0o666))
	return dir, m
}

func (f fake) write(t *testing.T) string {
	dir, _ := f.writeTo(t, t.TempDir())
	return dir
}

// checkCopy returns an error unless dataset, with all its sources, has the manifest and files of the directory want.
func checkCopy(t *testing.T, dataset, registry, want string) error {
	releases, err := releasesToCopy(t.Context(), dataset, registry, "")
	if err != nil {
		return err
	}
	if string(releases[len(releases)-1].text) != string(must(os.ReadFile(filepath.Join(want, timef.ManifestName)))) {
		return errors.New("the manifest differs")
	}
	for _, r := range releases {
		for _, e := range r.files() {
			err = errors.Join(err, store.Copy(t.Context(), io.Discard, r.dir, e))
		}
	}
	return err
}

// newS3Registry returns an empty registry and the server in front of it.
func newS3Registry(t *testing.T) (string, *remotetest.Server) {
	return fmt.Sprintf("s3://%s/r%d", remotetest.S3Bucket, rand.Uint32()), remotetest.S3(t)
}

// inEachWritableRegistry runs a test on an empty directory and on an empty prefix of S3.
func inEachWritableRegistry(t *testing.T, test func(t *testing.T, registry string)) {
	t.Run("directory", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "registry")) })
	t.Run("s3", func(t *testing.T) {
		registry, _ := newS3Registry(t)
		test(t, registry)
	})
}

const token = "secret-token"

// serveAPI serves a directory registry through TimeNet's API. As signed URLs do, its files refuse a token.
func serveAPI(t *testing.T, root string) *remotetest.Server {
	api := http.NewServeMux()
	list := func(ids ...string) []Listing {
		return must(List(t.Context(), ListOptions{Registry: root, IDs: ids}))
	}
	api.HandleFunc("GET /api/v1/datasets", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"datasets": list(), "unknown": 1})
	})
	api.HandleFunc("GET /api/v1/datasets/{org}/{name}", func(w http.ResponseWriter, r *http.Request) {
		if found := list(r.PathValue("org") + "/" + r.PathValue("name")); len(found) > 0 {
			_ = json.NewEncoder(w).Encode(found[0])
			return
		}
		http.NotFound(w, r)
	})
	api.HandleFunc("GET /api/v1/datasets/{org}/{name}/{version}/manifest", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(root, r.PathValue("org"), r.PathValue("name"), r.PathValue("version"), timef.ManifestName))
	})
	api.HandleFunc("GET /api/v1/datasets/{org}/{name}/{version}/download/{path...}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, strings.NewReplacer("/api/v1/datasets", "/signed", "/download", "").Replace(r.URL.EscapedPath()), http.StatusTemporaryRedirect)
	})
	api.Handle("GET /signed/", http.StripPrefix("/signed", http.FileServer(http.Dir(root))))
	return remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") != (r.Header.Get("Authorization") == "Bearer "+token) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		api.ServeHTTP(w, r)
	}))
}
