// Package remotetest starts servers on loopback for tests: any handler made unreliable and counted, and a real S3.
package remotetest

import (
	"bufio"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom/internal/testenv"
)

// Mishap is what happens to one request.
type Mishap int

// The mishaps.
const (
	None           Mishap = iota
	Throttled             // 429, or 503 for S3
	ServerError           // 500
	Dropped               // the connection closes before the request is served
	AnswerLost            // the connection closes after it has been served
	Silent                // no answer ever comes
	Cut                   // the connection closes in the middle of the body
	StallsInBody          // the second half of the body never comes
	Refused               // 403, which is final
	NotImplemented        // 501
)

// Server counts what a handler serves, and lets requests go wrong.
type Server struct {
	URL string
	// Requests counts all requests, Sent the bytes of their answers' bodies, and Received those of their own.
	Requests, Sent, Received atomic.Int64

	mu     sync.Mutex
	decide func(*http.Request) Mishap
}

// Serve starts a server that lasts until the end of the test.
func Serve(t testing.TB, handler http.Handler) *Server {
	s := &Server{}
	s.Decide(nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(handler, w, r) }))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Decide sets the function that picks each request's mishap, one request at a time. Nil lets all succeed.
func (s *Server) Decide(decide func(*http.Request) Mishap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decide = decide; decide == nil {
		s.decide = func(*http.Request) Mishap { return None }
	}
}

// Flaky makes one request in every so many, on average, meet a passing mishap. It returns their count.
func (s *Server) Flaky(every int, seed uint64) *atomic.Int64 {
	random, count := rand.New(rand.NewPCG(seed, 0)), &atomic.Int64{}
	s.Decide(func(*http.Request) Mishap {
		if random.IntN(every) > 0 {
			return None
		}
		return Throttled + Mishap(count.Add(1)%int64(StallsInBody))
	})
	return count
}

func (s *Server) serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	s.Requests.Add(1)
	s.mu.Lock()
	mishap := s.decide(r)
	s.mu.Unlock()
	switch mishap {
	case Throttled:
		if r.Header.Get("X-Amz-Date") != "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	case ServerError:
		w.WriteHeader(http.StatusInternalServerError)
	case Refused:
		w.WriteHeader(http.StatusForbidden)
	case NotImplemented:
		w.WriteHeader(http.StatusNotImplemented)
	case Silent:
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has left
		<-r.Context().Done()
	case Dropped:
		panic(http.ErrAbortHandler)
	default:
		s.Received.Add(max(0, r.ContentLength))
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, r)
		s.send(w, r, answer, mishap)
	}
}

func (s *Server) send(w http.ResponseWriter, r *http.Request, answer *httptest.ResponseRecorder, mishap Mishap) {
	if mishap == AnswerLost {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header())
	body := answer.Body.Bytes()
	if r.Method != http.MethodHead {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(answer.Code)
	if mishap != None {
		body = body[:len(body)/2]
	}
	s.Sent.Add(int64(len(body)))
	_, _ = w.Write(body)
	if mishap == None || len(body) == 0 {
		return
	}
	w.(http.Flusher).Flush()
	if mishap == StallsInBody {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// S3Bucket is the bucket that the S3 server starts with.
const S3Bucket = "timeloom-test"

type s3Server struct {
	url  *url.URL
	stop func()
}

var (
	s3Once sync.Once
	s3     s3Server
)

// S3 points the AWS variables at a Server in front of the process's S3 server, which it starts on first use.
func S3(t *testing.T) *Server {
	t.Helper()
	if s3.url == nil {
		testenv.Python(t, "-c", "") // skips the test where there is no Python
	}
	s3Once.Do(func() { s3 = startS3(t) })
	if s3.url == nil {
		t.Fatal("the S3 server did not start")
	}
	proxy := httputil.NewSingleHostReverseProxy(s3.url) // it keeps the Host header, which is signed
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := Serve(t, proxy)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_SESSION_TOKEN": "", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	return server
}

func startS3(t *testing.T) s3Server {
	root := testenv.Root()
	cmd := exec.Command(filepath.Join(root, ".tools/venv/bin/python"), filepath.Join(root, "tests/s3server.py"))
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe() // the server stops when this closes, even if the test dies
	stdout, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address, err := url.Parse(strings.TrimSpace(line))
	require.NoError(t, err)
	return s3Server{address, func() { _, _ = stdin.Close(), cmd.Wait() }}
}

// StopS3 stops the S3 server, if one was started. It belongs at the end of TestMain.
func StopS3() {
	if s3.stop != nil {
		s3.stop()
	}
}
