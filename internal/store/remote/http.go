package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
)

const mostRedirects = 10

var apiRelease = regexp.MustCompile(`/api/v1/datasets/[^/]+/[^/]+/\d+\.\d+\.\d+$`)

// HTTP is a directory on a web server.
type HTTP struct {
	base   url.URL // without the user; its query, such as a shared access signature, goes with every request
	user   *url.Userinfo
	token  string
	retry  Policy
	client *http.Client
	// redirects remembers where a file was last found, since a registry limits the rate at which it signs URLs.
	redirects *sync.Map
}

// OpenHTTP returns the directory at an http:// or https:// URL. A user and password in it go to its host alone.
func OpenHTTP(location string) (*HTTP, error) {
	base, err := url.Parse(location)
	if err != nil || base.Host == "" {
		// The parser's message could quote a password.
		return nil, errors.New("the URL is malformed; write special characters in a password as %XX")
	}
	h := &HTTP{base: *base, user: base.User, redirects: &sync.Map{}}
	h.base.User, h.base.Fragment, h.base.RawPath = nil, "", ""
	h.base.Path = strings.TrimRight(base.Path, "/")
	h.client = &http.Client{Transport: watchedTransport{sharedTransport()}, CheckRedirect: h.checkRedirect}
	h.retry, err = policyFromEnvironment()
	return h, err
}

// WithToken returns the directory with a bearer token. Unlike a password, it never follows a redirect.
func (h *HTTP) WithToken(token string) *HTTP {
	authorised := *h
	authorised.token = token
	return &authorised
}

// Join returns the directory at a relative path.
func (h *HTTP) Join(relative string) *HTTP {
	joined := *h
	joined.base.Path = strings.TrimRight(path.Join("/", h.base.Path, relative), "/")
	return &joined
}

// Sibling implements Source.
func (h *HTTP) Sibling(relative string) Source { return h.Join(relative) }

// Location implements Source.
func (h *HTTP) Location() string {
	shown := h.base
	shown.RawQuery, shown.ForceQuery = "", false
	return shown.String()
}

func (h *HTTP) policy() Policy { return h.retry }

// route finds a file of a release in TimeNet's registry API, which has other paths than a plain server.
func (h *HTTP) route(path string) string {
	switch {
	case !apiRelease.MatchString(h.base.Path):
		return path
	case path == "manifest.json":
		return "manifest"
	default:
		return "download/" + path
	}
}

func (h *HTTP) get(ctx context.Context, path, byteRange string) (*reply, error) {
	address := h.Join(h.route(path)).base.String()
	if known, ok := h.redirects.Load(address); ok {
		got, _, err := h.send(ctx, known.(string), byteRange, true)
		if _, transient := errors.AsType[*transientError](err); err == nil || transient {
			return got, err
		}
		h.redirects.Delete(address) // the signature has expired
	}
	got, found, err := h.send(ctx, address, byteRange, false)
	if err == nil && found != address && byteRange != "" {
		h.redirects.Store(address, found)
	}
	return got, err
}

// send returns the reply and the address that gave it.
func (h *HTTP) send(ctx context.Context, address, byteRange string, redirected bool) (*reply, string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, "", err
	}
	req.Header.Set("User-Agent", "timeloom")
	req.Header.Set("Accept-Encoding", "identity")
	if byteRange != "" {
		req.Header.Set("Range", byteRange)
	}
	h.authorise(req, redirected)
	resp, err := h.client.Do(req)
	if err != nil {
		return nil, "", err
	}
	got := &reply{body: resp.Body, length: resp.ContentLength}
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusPartialContent:
		got.contentRange = resp.Header.Get("Content-Range")
	default:
		_ = resp.Body.Close()
		return nil, "", statusError(resp.StatusCode, "give a user and password in the URL, or a registry's token in TIMELOOM_TOKEN")
	}
	return got, resp.Request.URL.String(), nil
}

// checkRedirect is stricter than net/http, which passes credentials on to subdomains and other ports.
func (h *HTTP) checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > mostRedirects {
		return fmt.Errorf("more than %d redirects", mostRedirects)
	}
	if via[0].URL.Scheme == "https" && req.URL.Scheme != "https" {
		return errors.New("the server redirects from https to an unencrypted address")
	}
	req.Header.Del("Authorization")
	req.Header.Del("Referer")
	h.authorise(req, true)
	return nil
}

func (h *HTTP) authorise(req *http.Request, redirected bool) {
	switch {
	case req.URL.Scheme != h.base.Scheme || req.URL.Host != h.base.Host:
	case h.user != nil:
		password, _ := h.user.Password()
		req.SetBasicAuth(h.user.Username(), password)
	case h.token != "" && !redirected:
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
}

// statusError leaves out the body of the answer, which may repeat the request with its credentials.
func statusError(code int, accessRemedy string) error {
	switch code {
	case http.StatusNotFound, http.StatusGone:
		return fs.ErrNotExist
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w (%s); %s", fs.ErrPermission, statusText(code), accessRemedy)
	case http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%w: it is shorter than listed", ErrSize)
	default:
		return fmt.Errorf("the server answered %s", statusText(code))
	}
}
