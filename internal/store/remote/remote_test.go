package remote

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/kind"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
)

const content = "0123456789"

var serveContent = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
})

func open(t *testing.T, url string) *HTTP {
	t.Helper()
	h, err := OpenHTTP(url)
	require.NoError(t, err)
	return h
}

func readMiddle(t *testing.T, from Source) error {
	t.Helper()
	var got bytes.Buffer
	err := Read(t.Context(), from, Range{Path: "f", FileSize: 10, Offset: 2, Length: 6}, &got)
	if err == nil && got.String() != content[2:8] {
		t.Errorf("read %q", got.String())
	}
	return err
}

func TestEachMishapIsRetriedAndThenNamed(t *testing.T) {
	t.Setenv("TIMELOOM_ATTEMPTS", "2")
	t.Setenv("TIMELOOM_TIMEOUT", "800ms")
	for mishap, want := range map[remotetest.Mishap]string{
		remotetest.Throttled: "429 Too Many", remotetest.ServerError: "500 Internal", remotetest.Dropped: "cut",
		remotetest.Silent: "silent for 800ms", remotetest.Cut: "cut", remotetest.StallsInBody: "silent",
	} {
		server := remotetest.Serve(t, serveContent)
		source := open(t, server.URL)
		t.Run(want, func(t *testing.T) {
			server.Decide(func(*http.Request) remotetest.Mishap { return mishap })
			_, err := ReadAll(t.Context(), source, "f", 10)
			if err == nil || !strings.HasPrefix(err.Error(), server.URL+"/f: gave up after 2 attempts") || !strings.Contains(err.Error(), want) {
				t.Errorf("always failing: %v", err)
			}
			source.retry.attempts = 4 // On a busy machine, an early attempt may time out before its mishap.
			next := mishap
			server.Decide(func(*http.Request) (now remotetest.Mishap) { now, next = next, remotetest.None; return now })
			assert.NoError(t, readMiddle(t, source))
		})
	}
}

func TestRetryAfter(t *testing.T) {
	var header atomic.Value
	server := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wait := header.Swap("").(string); wait != "" {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serveContent(w, r)
	}))
	header.Store("1")
	start := time.Now()
	if err := readMiddle(t, open(t, server.URL)); err != nil || time.Since(start) < time.Second {
		t.Errorf("came back after %s with %v", time.Since(start), err)
	}
	for _, long := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		header.Store(long)
		assert.ErrorContains(t, readMiddle(t, open(t, server.URL)), "try again in", long)
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	var signature, leaked atomic.Value
	signature.Store("first")
	files := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization") + r.Header.Get("Referer") + r.URL.Query().Get("key"); sent != "" {
			leaked.Store(sent)
		}
		if r.URL.Query().Get("signature") != "secret-"+signature.Load().(string) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		serveContent(w, r)
	}))
	front := remotetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" && r.Header.Get("Authorization") != "Bearer secret" || r.URL.RawQuery != "key=secret" {
			http.Error(w, "refused: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, files.URL+"/f?signature=secret-"+signature.Load().(string), http.StatusFound)
	}))
	t.Setenv("TIMELOOM_ATTEMPTS", "1")
	withPassword := open(t, strings.Replace(front.URL, "//", "//me:secret@", 1)+"/ds?key=secret")
	for _, source := range []*HTTP{withPassword, open(t, front.URL+"/ds?key=secret").WithToken("secret")} {
		front.Requests.Store(0)
		err := errors.Join(readMiddle(t, source), readMiddle(t, source))
		signature.Store(signature.Load().(string) + "-next")
		if err := errors.Join(err, readMiddle(t, source)); err != nil || front.Requests.Load() != 2 || leaked.Load() != nil {
			t.Errorf("error %v, %d signatures asked for, leaked %v", err, front.Requests.Load(), leaked.Load())
		}
	}

	refusal := readMiddle(t, open(t, front.URL+"/ds?key=secret").WithToken("wrong-secret"))
	files.Decide(func(*http.Request) remotetest.Mishap { return remotetest.Dropped })
	_, malformed := OpenHTTP("http://me:secret%zz@" + strings.TrimPrefix(front.URL, "http://"))
	_, inBucket := OpenBucket("s3://me:secret@bucket/ds")
	for _, err := range []error{refusal, readMiddle(t, withPassword), malformed, inBucket} {
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("got the error %v", err)
		}
	}
	if !errors.Is(refusal, fs.ErrPermission) || withPassword.Location() != front.URL+"/ds" {
		t.Errorf("got %v at %s", refusal, withPassword.Location())
	}
}

func TestAnOutageIsOutlastedWithOneNote(t *testing.T) {
	server := remotetest.Serve(t, serveContent)
	source := open(t, server.URL)
	source.retry.attempts = 2
	failing := func(n int) {
		server.Decide(func(*http.Request) remotetest.Mishap {
			if n--; n >= 0 {
				return remotetest.ServerError
			}
			return remotetest.None
		})
	}
	ctx, said := testenv.Listen(t)
	failing(3)
	source.retry.trouble.failed(time.Now().Add(-noteAfter))
	source.retry.trouble.noted = time.Time{}
	got, err := ReadAll(ctx, source, "f", 10)
	if notes := said.String(); string(got) != content || strings.Count(notes, "\n") != 1 || !strings.Contains(notes, "500") {
		t.Errorf("got %q, %v and the notes %q", got, err, notes)
	}

	failing(100)
	source.retry.outage = 100 * time.Millisecond
	testenv.WantError(t, readMiddle(t, source), kind.ErrRegistry, "gave up")
	before := server.Requests.Load()
	testenv.WantError(t, readMiddle(t, source), kind.ErrRegistry, "gave up")
	assert.EqualValues(t, 1, server.Requests.Load()-before, "a second read waited for the same outage")
}

func TestAHostThatNeverAnsweredIsNotWaitedFor(t *testing.T) {
	server := remotetest.Serve(t, serveContent)
	answeredHosts.Clear() // an earlier test may have had the port
	server.Decide(func(*http.Request) remotetest.Mishap { return remotetest.Dropped })
	source := open(t, server.URL)
	source.retry.attempts = 2
	assert.ErrorContains(t, readMiddle(t, source), "gave up after 2 attempts")
}

// FuzzContentRange checks that no header makes a reply pass for a range at which it does not start.
func FuzzContentRange(f *testing.F) {
	for _, seed := range []string{"bytes 2-7/10", "bytes 2-7/*", "bytes 0-9/10", "bytes 2-7/11", "bytes */10", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		got := &reply{body: io.NopCloser(strings.NewReader(content)), length: 10, contentRange: header}
		if got.seek(Range{FileSize: 10, Offset: 2, Length: 6}, false) == nil && !strings.Contains(header, "2-") {
			t.Errorf("accepted %q", header)
		}
	})
}
