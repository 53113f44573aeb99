package registry

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/store/remote"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

const twoParts = 17 << 20

func refuse(matches func(*http.Request) bool) func(*http.Request) remotetest.Mishap {
	return func(r *http.Request) remotetest.Mishap {
		if matches(r) {
			return remotetest.Refused
		}
		return remotetest.None
	}
}

func completesUpload(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func TestPushGoesOnWhereItStopped(t *testing.T) {
	registry, server := newS3Registry(t)
	older, dir := fake{ref: "lab/ecg@1.0.0"}.write(t), fake{ref: "lab/ecg@2.0.0", size: twoParts}.write(t)
	must(Push(t.Context(), older, registry, PushOptions{}))
	writesManifest := func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, timef.ManifestName)
	}
	server.Received.Store(0)
	for _, stop := range []func(*http.Request) bool{completesUpload, writesManifest} {
		server.Decide(refuse(stop))
		_, err := Push(t.Context(), dir, registry, PushOptions{})
		testenv.WantError(t, err, fs.ErrPermission, "2.0.0/")
		require.NoError(t, checkCopy(t, "lab/ecg", registry, older))
	}
	server.Decide(nil)
	must(Push(t.Context(), dir, registry, PushOptions{}))
	if sent := server.Received.Load(); sent > twoParts+10_000 {
		t.Errorf("three pushes sent %d bytes in all", sent)
	}
	require.NoError(t, checkCopy(t, "lab/ecg", registry, dir))
	if keys := must(must(remote.OpenBucket(registry)).List(t.Context())); len(keys) != 8 {
		t.Errorf("the bucket holds %q", keys)
	}
}

func TestAnAbandonedPushIsDiscardedOnRequest(t *testing.T) {
	registry, server := newS3Registry(t)
	server.Decide(refuse(completesUpload))
	_, err := Push(t.Context(), fake{ref: "lab/ecg@1.0.0", size: twoParts}.write(t), registry, PushOptions{})
	testenv.WantError(t, err, timef.ErrRegistry, "403")
	server.Decide(nil)
	// timenet takes no claim, and leaves objects without a checksum.
	require.NoError(t, must(remote.OpenBucket(registry)).CreateBytes(t.Context(), "datasets/lab/ecg/2.0.0/control.duckdb", make([]byte, 100)))

	for _, ref := range []string{"lab/ecg@1.0.0", "lab/ecg@2.0.0"} {
		dir := fake{ref: ref, seed: 1}.write(t)
		_, err = Push(t.Context(), dir, registry, PushOptions{})
		testenv.WantError(t, err, timef.ErrExists, "--discard-unfinished")
		must(Push(t.Context(), dir, registry, PushOptions{DiscardUnfinished: true}))
		require.NoError(t, checkCopy(t, ref, registry, dir))
	}
}

func TestFlakyS3(t *testing.T) {
	registry, server := newS3Registry(t)
	t.Setenv("TIMELOOM_TIMEOUT", "2s")
	mishaps := server.Flaky(10, 1)
	for seed := 0; seed < 2 || mishaps.Load() < 14; seed++ {
		f := fake{ref: fmt.Sprintf("lab/ecg@1.0.%d", seed), seed: byte(seed)}
		if seed == 1 {
			f.size = twoParts
		}
		dir, target := f.write(t), filepath.Join(t.TempDir(), "ds")
		must(Push(t.Context(), dir, registry, PushOptions{}))
		must(Pull(t.Context(), "lab/ecg", target, PullOptions{Registry: registry}))
		require.NoError(t, checkCopy(t, target, "", dir))
	}
}

// A write that has arrived, but whose answer has not, meets its own object when it is repeated.
func TestEveryAnswerLostOnce(t *testing.T) {
	registry, server := newS3Registry(t)
	seen := map[string]bool{}
	server.Decide(func(r *http.Request) remotetest.Mishap {
		if request := r.Method + r.URL.String(); !seen[request] {
			seen[request] = true
			return remotetest.AnswerLost
		}
		return remotetest.None
	})
	dir := fake{ref: "lab/ecg@1.0.0", size: twoParts}.write(t)
	must(Push(t.Context(), dir, registry, PushOptions{}))
	require.NoError(t, checkCopy(t, "lab/ecg", registry, dir))
}

func TestListingsOfSeveralPages(t *testing.T) {
	registry, server := newS3Registry(t)
	root := must(remote.OpenBucket(registry))
	var names []string
	for i := range 1010 { // S3 sends a thousand keys at most
		names = append(names, fmt.Sprintf("%04d", i))
	}
	require.NoError(t, forEach(t.Context(), names, func(ctx context.Context, name string) error { return root.CreateBytes(ctx, name+"/x", nil) }))
	for _, mishap := range []remotetest.Mishap{remotetest.None, remotetest.Cut} {
		server.Decide(func(r *http.Request) (now remotetest.Mishap) {
			if r.URL.Query().Has("continuation-token") {
				now, mishap = mishap, remotetest.None
			}
			return now
		})
		if got := must(root.Subdirectories(t.Context())); !slices.Equal(got, names) || mishap != remotetest.None {
			t.Errorf("listed %d names", len(got))
		}
	}
}

func TestPushBetweenBuckets(t *testing.T) {
	registry, _ := newS3Registry(t)
	child := family(t)
	must(Push(t.Context(), child, registry+"/from", PushOptions{}))
	must(Push(t.Context(), "lab/ecg", registry+"/to", PushOptions{Registry: registry + "/from"}))
	require.NoError(t, checkCopy(t, registry+"/to/datasets/lab/ecg/2.0.0", "", child))

	_, err := Resolve(t.Context(), "lab/ecg", "s3://no-such-bucket")
	testenv.WantError(t, err, timef.ErrRegistry, "no such bucket")
}

func TestPushToAServerThatRefusesConditions(t *testing.T) {
	registry, server := newS3Registry(t)
	server.Decide(func(r *http.Request) remotetest.Mishap {
		if r.Header.Get("If-None-Match") != "" {
			return remotetest.NotImplemented
		}
		return remotetest.None
	})
	dir := fake{ref: "lab/ecg@1.0.0", size: twoParts}.write(t)
	must(Push(t.Context(), dir, registry, PushOptions{}))
	_, err := Push(t.Context(), fake{ref: "lab/ecg@1.0.0", seed: 1}.write(t), registry, PushOptions{})
	testenv.WantError(t, err, timef.ErrExists, "1.0.0")
	err = must(remote.OpenBucket(registry)).CreateBytes(t.Context(), "datasets/lab/ecg/1.0.0/"+timef.ManifestName, nil)
	testenv.WantError(t, err, fs.ErrExist, timef.ManifestName)
	require.NoError(t, checkCopy(t, "lab/ecg", registry, dir))
}
