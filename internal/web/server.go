// Package web serves the pages of `timeloom view`: static files, and JSON under /api that they draw.
//
// It answers only requests that name the loopback host, gives data only to those that have the token, and has no route
// that changes anything.
package web

import (
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/timef"
)

//go:embed static
var static embed.FS

// contentPolicy lets a page load nothing but this server's files, and never make markup or code of a string.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type server struct {
	dataset  *timeloom.Dataset
	examples *feed.Examples
	recipe   string

	overviews memo[struct{}, *overview]
	gapShares memo[struct{}, []*channelGaps]
	owners    memo[timef.Kind, map[int64]int64]
	matches   memo[search, []int64]
	records   memo[int64, *openRecord]
	counts    memo[struct{}, []timeloom.ExampleCounts]
	splits    memo[string, *feed.Examples]
	shown     memo[exampleName, *openExample]
}

// New returns the handler of all pages. Examples, with the name of their recipe, are optional. For a mix the dataset
// is nil. A request for data must have the token.
func New(dataset *timeloom.Dataset, examples *timeloom.Examples, recipe, token string) http.Handler {
	s := &server{dataset: dataset, recipe: recipe}
	mux := http.NewServeMux()
	page := func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, "static/index.html") }
	mux.HandleFunc("/{$}", page)
	mux.HandleFunc("/", s.notFound)
	mux.HandleFunc("/static/", func(w http.ResponseWriter, r *http.Request) {
		if info, err := fs.Stat(static, r.URL.Path[1:]); err != nil || info.IsDir() {
			s.notFound(w, r)
		} else {
			http.ServeFileFS(w, r, static, r.URL.Path)
		}
	})
	mux.Handle("/api/site", route(s.site))
	if dataset != nil {
		mux.HandleFunc("/records", page)
		mux.HandleFunc("/records/{id}", page)
		mux.Handle("/api/overview", route(s.overview))
		mux.Handle("/api/gaps", route(s.gaps))
		mux.Handle("/api/records", route(s.listRecords))
		mux.Handle("/api/records/{id}", route(s.record))
		mux.Handle("/api/records/{id}/traces", route(s.recordTraces))
		mux.Handle("/api/records/{id}/samples", route(s.recordSamples))
		mux.Handle("/api/records/{id}/tasks", route(s.recordTasks))
	}
	if examples != nil {
		s.examples = examples.Source().(*feed.Examples)
		mux.HandleFunc("/examples", page)
		mux.HandleFunc("/examples/{index}", page)
		mux.Handle("/api/counts", route(s.exampleCounts))
		mux.Handle("/api/examples", route(s.listExamples))
		mux.Handle("/api/examples/{index}", route(s.example))
		mux.Handle("/api/examples/{index}/traces", route(s.exampleTraces))
		mux.Handle("/api/examples/{index}/samples", route(s.exampleSamples))
	}
	return guarded(mux, token)
}

// notFound says why an address shows nothing. A browser gets the page, which then asks for the same address under /api.
func (s *server) notFound(w http.ResponseWriter, r *http.Request) {
	path, isAPI := strings.CutPrefix(r.URL.Path, "/api/")
	if !isAPI && strings.Contains(r.Header.Get("Accept"), "text/html") {
		page, _ := static.ReadFile("static/index.html")
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write(page)
		return
	}
	path = strings.TrimPrefix(path, "/")
	message := fmt.Sprintf("There is no page /%s. The pages are /, /records, /records/ID, /examples and /examples/INDEX.", path)
	switch section, _, _ := strings.Cut(path, "/"); {
	case s.examples == nil && (section == "examples" || section == "counts"):
		message = "There are no examples without a recipe. Start timeloom view again with --recipe FILE."
	case s.dataset == nil && section == "records":
		message = "A mix has examples only. To see records, start timeloom view with one of its datasets."
	}
	refuse(w, http.StatusNotFound, message)
}

func guarded(next http.Handler, token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case !isLoopback(r.Host):
			http.Error(w, "timeloom view answers only to localhost, 127.0.0.1 and [::1]", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/api/") && (site == "cross-site" || site == "same-site"):
			http.Error(w, "timeloom view gives data only to its own pages", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/api/") && !hasToken(r, token):
			refuse(w, http.StatusForbidden, "The token is missing or wrong. Open the whole address that timeloom view printed when it last started.")
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "timeloom view changes nothing", http.StatusMethodNotAllowed)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// hasToken looks where Jupyter does, but not in a cookie: a browser sends those to every port of a host, and so to
// the servers of other users.
func hasToken(r *http.Request, token string) bool {
	given, inHeader := strings.CutPrefix(r.Header.Get("Authorization"), "token ")
	if !inHeader {
		given = r.URL.Query().Get("token")
	}
	return subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}

// isLoopback takes any port, since a tunnel may have another than the server's.
func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.EqualFold(host, "localhost") || host == "127.0.0.1" || host == "::1" || host == "[::1]"
}

func (s *server) site(*request) (any, error) {
	site := map[string]any{"recipe": s.recipe}
	if s.dataset != nil {
		site["dataset"] = s.dataset.Manifest().Card.Ref().String()
	}
	return site, nil
}
