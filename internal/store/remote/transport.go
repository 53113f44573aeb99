package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

var errCut = errors.New("the connection was cut")

// sharedTransport pools the connections of all sources.
var sharedTransport = sync.OnceValue(newTransport)

// answeredHosts holds each host from which this process has had an answer.
var answeredHosts sync.Map

func newTransport() *http.Transport {
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true, // sizes and ranges are those of the stored bytes
		Protocols:           &http.Protocols{},
	}
	// Object stores limit the rate of each connection, and HTTP/2 would put all requests on one.
	t.Protocols.SetHTTP1(true)
	return t
}

type stallLimitKey struct{}

func withStallLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, stallLimitKey{}, limit)
}

// watchedTransport ends a request on which no byte moves, and reports every failure that is worth another attempt,
// of the request or later of its body, as a *transientError.
type watchedTransport struct{ next http.RoundTripper }

func (t watchedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	limit, ok := req.Context().Value(stallLimitKey{}).(time.Duration)
	if !ok {
		limit = defaultTimeout
	}
	w := &watchdog{limit: limit, host: req.URL.Host}
	w.ctx, w.cancel = context.WithCancelCause(req.Context())
	w.timer = time.AfterFunc(limit, func() {
		w.cancel(fmt.Errorf("the server was silent for %s (TIMELOOM_TIMEOUT)", limit))
	})
	req = req.WithContext(w.ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = &sentBody{req.Body, w}
	}
	resp, err := t.next.RoundTrip(req)
	w.timer.Stop()
	if err != nil {
		defer w.cancel(nil)
		return nil, w.classify(err)
	}
	answeredHosts.Store(w.host, nil)
	resp.Body = &receivedBody{resp.Body, w}
	if err := transientStatus(resp); err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

func transientStatus(resp *http.Response) error {
	err := &transientError{}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable: // S3's SlowDown is a 503
		err.throttled = true
	case http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
	default:
		return nil
	}
	err.cause = fmt.Errorf("the server answered %s", statusText(resp.StatusCode))
	header := resp.Header.Get("Retry-After")
	if seconds, parseErr := strconv.ParseUint(header, 10, 31); parseErr == nil {
		err.after = time.Duration(seconds) * time.Second
	} else if at, parseErr := http.ParseTime(header); parseErr == nil {
		err.after = time.Until(at)
	}
	return err
}

type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
	host   string
}

func (w *watchdog) classify(err error) error {
	if w.ctx.Err() != nil {
		err = context.Cause(w.ctx)
	}
	_, answered := answeredHosts.Load(w.host)
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound && !answered {
		return err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCut
	}
	return &transientError{cause: err, unreached: !answered}
}

type sentBody struct {
	io.ReadCloser
	watchdog *watchdog
}

func (b *sentBody) Read(p []byte) (int, error) {
	b.watchdog.timer.Reset(b.watchdog.limit)
	return b.ReadCloser.Read(p)
}

type receivedBody struct {
	io.ReadCloser
	watchdog *watchdog
}

// Read runs the clock only while it waits, so that a slow consumer is not taken for a slow server.
func (b *receivedBody) Read(p []byte) (int, error) {
	b.watchdog.timer.Reset(b.watchdog.limit)
	n, err := b.ReadCloser.Read(p)
	b.watchdog.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.watchdog.classify(err)
	}
	return n, err
}

func (b *receivedBody) Close() error {
	defer b.watchdog.cancel(nil)
	return b.ReadCloser.Close()
}
