package registry

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/store/faulttest"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

// catalogue fills a registry, and returns the directory of the latest lab/ecg.
func catalogue(t *testing.T, registry string) string {
	heart := func(m *timef.Manifest) {
		m.Card.Name, m.Card.Domains, m.Card.Tags = "Heart beats", []string{"health", "cardiology"}, []string{"ecg", "small"}
		m.Schema.TaskTypes = []timef.TaskType{"classification"}
	}
	wind := func(m *timef.Manifest) { m.Card.License, m.Card.Tags = "CC0-1.0", []string{"small"} }
	var dir string
	for _, f := range []fake{{ref: "city/wind@0.1.0", change: wind}, {ref: "lab/ecg@1.9.0"}, {ref: "lab/ecg@1.10.0", seed: 1, change: heart}} {
		dir = f.write(t)
		must(Push(t.Context(), dir, registry, PushOptions{}))
	}
	return dir
}

func checkCatalogue(t *testing.T, registry, latestECG string) {
	for want, options := range map[string][]ListOptions{
		"city/wind@0.1.0 lab/ecg@1.10.0": {{}, {Tags: []string{"small"}}, {Query: []string{"WIND", "heart"}}},
		"lab/ecg@1.10.0": {
			{Domains: []string{"health", "energy"}}, {Tags: []string{"small", "ecg"}}, {Query: []string{"beats"}},
			{Tasks: []string{"classification", "answer"}}, {IDs: []string{"lab/ecg"}},
		},
		"city/wind@0.1.0": {{Licenses: []string{"CC0-1.0"}}},
		"":                {{Specs: []string{"voltage"}}, {Licenses: []string{"CC0-1.0"}, Tags: []string{"ecg"}}},
	} {
		for _, opts := range options {
			assert.Equal(t, want, listed(t, registry, opts), opts)
		}
	}
	pinned := must(Resolve(t.Context(), "lab/ecg", registry)).Location()
	for _, name := range []string{"lab/ecg@latest", "lab/ecg@1.10.0", pinned, pinned + "/manifest.json"} {
		require.NoError(t, checkCopy(t, name, registry, latestECG))
	}
	for _, name := range []string{"lab/eeg", "lab/ecg@2.0.0"} {
		_, err := Resolve(t.Context(), name, registry)
		testenv.WantError(t, err, timef.ErrNotFound, name)
	}
	_, err := Resolve(t.Context(), "lab/ecg@../..", registry)
	testenv.WantError(t, err, timef.ErrInvalid, "not a version")
}

func listed(t *testing.T, registry string, opts ListOptions) string {
	opts.Registry = registry
	var refs []string
	for _, l := range must(List(t.Context(), opts)) {
		refs = append(refs, l.DatasetID+"@"+l.Version.String())
	}
	return strings.Join(refs, " ")
}

func TestListAndResolve(t *testing.T) {
	inEachWritableRegistry(t, func(t *testing.T, registry string) {
		checkCatalogue(t, registry, catalogue(t, registry))
		assert.Equal(t, "city/wind@0.1.0 lab/ecg@1.10.0 lab/ecg@1.9.0", listed(t, registry, ListOptions{AllVersions: true}))
	})
}

func TestHTTPRegistry(t *testing.T) {
	root := t.TempDir()
	latestECG, server := catalogue(t, root), serveAPI(t, root)
	_, err := List(t.Context(), ListOptions{Registry: server.URL})
	testenv.WantError(t, err, fs.ErrPermission, "TIMELOOM_TOKEN")

	t.Setenv("TIMENET_TOKEN", token)
	t.Setenv("TIMELOOM_TIMEOUT", "2s")
	server.Flaky(10, 1)
	checkCatalogue(t, server.URL+"/", latestECG)
	_, err = Push(t.Context(), fake{ref: "lab/new@1.0.0"}.write(t), server.URL, PushOptions{})
	testenv.WantError(t, err, timef.ErrInvalid, "only reads")

	// The token is for the registry, so a URL that merely looks like its API does not get it.
	_, err = resolveRelease(t.Context(), server.URL+"/api/v1/datasets/lab/ecg/1.10.0", "")
	testenv.WantError(t, err, fs.ErrPermission, "401")
}

func TestPlainWebServerAsRegistry(t *testing.T) {
	root := t.TempDir()
	latestECG, server := catalogue(t, root), remotetest.Serve(t, http.FileServer(http.Dir(root)))
	require.NoError(t, checkCopy(t, "lab/ecg@1.10.0", server.URL, latestECG))
	_, err := List(t.Context(), ListOptions{Registry: server.URL})
	testenv.WantError(t, err, timef.ErrRegistry, "plain web server")
}

func TestWhatIsNotARelease(t *testing.T) {
	root := t.TempDir()
	good, _ := fake{ref: "lab/ecg@1.0.0"}.writeTo(t, root)
	for _, name := range []string{"lab/ecg/02.0.0", "lab/ecg/3.0.0.tmp-1f", ".hidden/ecg/1.0.0", "lab/misplaced/1.0.0"} {
		require.NoError(t, os.CopyFS(filepath.Join(root, name), os.DirFS(good)))
	}
	require.NoError(t, os.Mkdir(filepath.Join(root, "lab/ecg/4.0.0"), 0o777))
	require.NoError(t, os.Symlink("1.0.0", filepath.Join(root, "lab/ecg/5.0.0")))
	assert.Equal(t, "lab/ecg@1.0.0", listed(t, root, ListOptions{AllVersions: true}))
	t.Setenv("TIMELOOM_REGISTRY", root)
	require.NoError(t, checkCopy(t, "lab/ecg", "", good))
	_, err := Resolve(t.Context(), "lab/misplaced", "")
	testenv.WantError(t, err, timef.ErrFormat, "holds lab/ecg@1.0.0")

	t.Chdir(t.TempDir()) // a release at a path wins over the same name in the registry
	other := fake{ref: "some/other@1.0.0"}.write(t)
	require.NoError(t, os.CopyFS("lab/ecg", os.DirFS(other)))
	require.NoError(t, checkCopy(t, "lab/ecg", "", other))
}

func TestAPublishedVersionIsNeverReplaced(t *testing.T) {
	inEachWritableRegistry(t, func(t *testing.T, registry string) {
		dirs, results := make([]string, 3), make([]error, 3)
		for i := range dirs {
			dirs[i] = fake{ref: "lab/ecg@1.0.0", seed: byte(i)}.write(t)
		}
		var pushes sync.WaitGroup
		for i, dir := range dirs {
			pushes.Go(func() { _, results[i] = Push(t.Context(), dir, registry, PushOptions{}) })
		}
		pushes.Wait()
		var winners []string
		for i, dir := range dirs {
			again, err := Push(t.Context(), dir, registry, PushOptions{DiscardUnfinished: true})
			if results[i] != nil {
				testenv.WantError(t, results[i], timef.ErrExists, "1.0.0")
				testenv.WantError(t, err, timef.ErrExists, "never replaced")
			} else if winners = append(winners, dir); err != nil || !again[0].AlreadyThere {
				t.Errorf("pushing the same again: %v, %v", again, err)
			}
		}
		require.Equal(t, 1, len(winners), results)
		require.NoError(t, checkCopy(t, "lab/ecg", registry, winners[0]))
	})
}

func TestDamagedReleasesAreNotCopied(t *testing.T) {
	dir := fake{ref: "lab/ecg@1.0.0"}.write(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, shardPath), make([]byte, 1000), 0o666))
	inEachWritableRegistry(t, func(t *testing.T, registry string) {
		_, err := Push(t.Context(), dir, registry, PushOptions{})
		testenv.WantError(t, err, timef.ErrFile, shardPath)
		must(Push(t.Context(), fake{ref: "lab/ecg@1.0.0", seed: 1}.write(t), registry, PushOptions{}))
	})

	url, target := remotetest.Serve(t, http.FileServer(http.Dir(dir))).URL, filepath.Join(t.TempDir(), "ds")
	_, err := Pull(t.Context(), url, target, PullOptions{})
	testenv.WantError(t, err, timef.ErrFile, shardPath)
	manifest := filepath.Join(dir, timef.ManifestName)
	require.NoError(t, os.WriteFile(manifest, bytes.Replace(must(os.ReadFile(manifest)), []byte("time_series/empty"), []byte("../escaped"), 1), 0o666))
	_, err = Pull(t.Context(), url, target, PullOptions{})
	testenv.WantError(t, err, timef.ErrFormat, "../escaped")
	if visible, _ := filepath.Glob(filepath.Dir(target) + "/[^.]*"); len(visible) > 0 {
		t.Errorf("the pulls left %v", visible)
	}
}

// family makes a release whose payload source has one of its own.
func family(t *testing.T) string {
	root := t.TempDir()
	_, base := fake{ref: "lab/base@1.0.0"}.writeTo(t, root)
	_, middle := fake{ref: "lab/ecg@1.0.0", seed: 1, sources: []*timef.Manifest{base}}.writeTo(t, root)
	child, _ := fake{ref: "lab/ecg@2.0.0", seed: 2, sources: []*timef.Manifest{middle}}.writeTo(t, root)
	return child
}

func TestPayloadSourcesComeAlong(t *testing.T) {
	child := family(t)
	inEachWritableRegistry(t, func(t *testing.T, registry string) {
		if pushed := must(Push(t.Context(), child, registry, PushOptions{})); len(pushed) != 3 || pushed[0].Release.DatasetID != "lab/base" {
			t.Fatalf("pushed %v", pushed)
		}
		out := t.TempDir()
		for target, source := range map[string]string{"alone": "alone/payload_sources/lab/base/1.0.0", "r/lab/ecg/2.0.0": "r/lab/base/1.0.0"} {
			pulled := must(Pull(t.Context(), "lab/ecg", filepath.Join(out, target), PullOptions{Registry: registry}))
			require.NoError(t, checkCopy(t, filepath.Join(out, target), "", child))
			if pulled[0].Location != filepath.Join(out, source) {
				t.Errorf("%s: pulled %v", target, pulled)
			}
		}
		apart := filepath.Join(out, "apart")
		must(Pull(t.Context(), "lab/ecg", apart, PullOptions{Registry: registry, SourcesRoot: out + "/sources"}))
		_, err := Push(t.Context(), apart, registry, PushOptions{})
		testenv.WantError(t, err, timef.ErrNotFound, "--sources-root")
		must(Push(t.Context(), apart, registry, PushOptions{SourcesRoot: out + "/sources"}))

		fake{ref: "lab/base@1.0.0", seed: 9}.writeTo(t, out+"/sources")
		_, err = Push(t.Context(), apart, registry, PushOptions{SourcesRoot: out + "/sources"})
		testenv.WantError(t, err, timef.ErrFile, "was built on")
	})
}

func TestAForcedPullReplacesOnlyWhatManifestsList(t *testing.T) {
	child, target := family(t), filepath.Join(t.TempDir(), "ds")
	pull := func() error {
		_, err := Pull(t.Context(), child, target, PullOptions{Force: true})
		return err
	}
	require.NoError(t, pull())
	manifest := filepath.Join(target, timef.ManifestName)
	sound := must(os.ReadFile(manifest))
	for text, names := range map[string][]string{
		string(sound):                {"README.md", "time_series/mine", "payload_sources/lab/base/1.0.0/notes"},
		string(sound[:len(sound)-3]): {"README.md"},
	} {
		require.NoError(t, os.WriteFile(manifest, []byte(text), 0o666))
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(target, name), nil, 0o666))
			testenv.WantError(t, pull(), timef.ErrExists, "does not delete: "+name+";")
			require.NoError(t, os.Remove(filepath.Join(target, name)))
		}
		require.NoError(t, pull())
	}
	require.NoError(t, os.WriteFile(manifest, []byte(`{"name": "a web app"}`), 0o666))
	testenv.WantError(t, pull(), timef.ErrExists, "other files than a dataset")
}

func TestPullSurvivesFaults(t *testing.T) {
	for name, force := range map[string]bool{"new": false, "forced": true} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			old, base := fake{ref: "lab/ecg@1.0.0"}.writeTo(t, root)
			dir, _ := fake{ref: "lab/ecg@2.0.0", seed: 1, sources: []*timef.Manifest{base}}.writeTo(t, root)
			url := remotetest.Serve(t, http.FileServer(http.Dir(root))).URL + "/lab/ecg/2.0.0"
			job := faulttest.Job{
				Run: func(target string) error {
					_, err := Pull(t.Context(), url, target, PullOptions{Force: force})
					return err
				},
				Check:   func(target string) error { return checkCopy(t, target, "", dir) },
				Samples: 24,
			}
			if force {
				job.Prepare = func(target string) error { return os.CopyFS(target, os.DirFS(old)) }
			}
			faulttest.Sweep(t, job)
		})
	}
}
