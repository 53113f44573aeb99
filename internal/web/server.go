// Package web serves the pages of `timeloom view`: static files, and JSON under /api that they draw.
//
// It answers only requests that name the loopback host, and has no route that changes anything.
package web

import (
	"embed"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/timeloom/timeloom"
)

//go:embed static
var static embed.FS

// contentPolicy lets a page load nothing but this server's files, and never make markup or code of a string.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type server struct {
	dataset  *timeloom.Dataset
	examples *timeloom.Examples
	recipe   string

	overviews memo[struct{}, *overview]
	matches   memo[search, []int64]
	records   memo[int64, *openRecord]
	counts    memo[struct{}, []timeloom.ExampleCounts]
	splits    memo[string, *timeloom.Examples]
	shown     memo[exampleName, *openExample]
}

// New returns the handler of all pages. Examples, with the name of their recipe, are optional. For a mix the dataset
// is nil.
func New(dataset *timeloom.Dataset, examples *timeloom.Examples, recipe string) http.Handler {
	s := &server{dataset: dataset, examples: examples, recipe: recipe}
	mux := http.NewServeMux()
	page := func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, "static/index.html") }
	mux.HandleFunc("/{$}", page)
	mux.HandleFunc("/static/", func(w http.ResponseWriter, r *http.Request) {
		if info, err := fs.Stat(static, r.URL.Path[1:]); err != nil || info.IsDir() {
			http.NotFound(w, r)
		} else {
			http.ServeFileFS(w, r, static, r.URL.Path)
		}
	})
	mux.Handle("/api/site", route(s.site))
	if dataset != nil {
		mux.HandleFunc("/records", page)
		mux.HandleFunc("/records/{id}", page)
		mux.Handle("/api/overview", route(s.overview))
		mux.Handle("/api/records", route(s.listRecords))
		mux.Handle("/api/records/{id}", route(s.record))
		mux.Handle("/api/records/{id}/traces", route(s.recordTraces))
		mux.Handle("/api/records/{id}/tasks", route(s.recordTasks))
	}
	if examples != nil {
		mux.HandleFunc("/examples", page)
		mux.HandleFunc("/examples/{index}", page)
		mux.Handle("/api/counts", route(s.exampleCounts))
		mux.Handle("/api/examples", route(s.listExamples))
		mux.Handle("/api/examples/{index}", route(s.example))
		mux.Handle("/api/examples/{index}/traces", route(s.exampleTraces))
	}
	return guarded(mux)
}

func guarded(next http.Handler) http.Handler {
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
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "timeloom view changes nothing", http.StatusMethodNotAllowed)
		default:
			next.ServeHTTP(w, r)
		}
	})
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
