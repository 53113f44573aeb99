// Package remote talks to S3 and to HTTP servers, with retries and time-outs. It keeps credentials out of errors.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/timeloom/timeloom/internal/kind"
)

var (
	// ErrNoRanges is the answer to a read of part of a file from a server that only sends whole ones.
	ErrNoRanges = errors.New("the server does not serve byte ranges")
	// ErrSize marks a file that is not of the size that the caller expects or allows.
	ErrSize = errors.New("wrong size")
)

// Source is a remote directory: an *HTTP or a *Bucket. It is safe for concurrent use.
type Source interface {
	// Location is the URL without credentials.
	Location() string
	// Sibling returns the directory at a relative path, with the same credentials.
	Sibling(relative string) Source

	// get makes one attempt. An empty byteRange asks for the whole file.
	get(ctx context.Context, path, byteRange string) (*reply, error)
	policy() Policy
}

type reply struct {
	body         io.ReadCloser
	length       int64 // of the body, or -1
	contentRange string
}

// IsURL reports whether a location is a URL rather than a path.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && scheme != "" && !strings.ContainsAny(scheme, "/. ")
}

// Open returns the directory at an s3://, http:// or https:// URL. It makes no request.
func Open(location string) (Source, error) {
	scheme, _, _ := strings.Cut(location, "://")
	switch strings.ToLower(scheme) {
	case "s3":
		return OpenBucket(location)
	case "http", "https":
		return OpenHTTP(location)
	default:
		return nil, fmt.Errorf("%s:// is not supported; use a path, or an s3://, https://, http:// or file:// URL", scheme)
	}
}

// Range is a part of a file whose size is known.
type Range struct {
	Path           string
	FileSize       int64
	Offset, Length int64
}

// Read writes a range to w. After a cut connection it goes on where it stopped, so w gets each byte once.
func Read(ctx context.Context, from Source, r Range, w io.Writer) error {
	whole := r.Length == r.FileSize
	err := from.policy().retry(ctx, reading, from, func(ctx context.Context) error {
		byteRange := fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
		if r.Length == r.FileSize {
			byteRange = ""
		}
		got, err := from.get(ctx, r.Path, byteRange)
		if err != nil {
			return err
		}
		defer got.body.Close()
		if err := got.seek(r, whole); err != nil {
			return err
		}
		n, err := copyExactly(w, got.body, r.Length)
		r.Offset, r.Length = r.Offset+n, r.Length-n
		if cut, ok := errors.AsType[*transientError](err); ok {
			cut.advanced = n > 0 && (got.contentRange != "" || byteRange == "")
		}
		return err
	})
	return named(from, r.Path, err)
}

// seek checks that the reply holds the range, and moves to its start.
func (got *reply) seek(r Range, whole bool) error {
	size, start := got.length, int64(0)
	if got.contentRange != "" {
		var end int64
		var total string
		_, err := fmt.Sscanf(got.contentRange, "bytes %d-%d/%s", &start, &end, &total)
		if _, err := fmt.Sscanf(total, "%d", &size); err != nil {
			size = -1 // a server may answer "*"
		}
		if err != nil || start != r.Offset {
			return fmt.Errorf("asked for the bytes from %d, and the server sent the range %.40q", r.Offset, got.contentRange)
		}
	}
	if size >= 0 && size != r.FileSize {
		return fmt.Errorf("%w: it has %d bytes, and %d are listed", ErrSize, size, r.FileSize)
	}
	if got.contentRange == "" && !whole {
		return ErrNoRanges
	}
	_, err := copyExactly(io.Discard, got.body, r.Offset-start)
	return err
}

// copyExactly copies n bytes. Errors of w are final, and an early end of body is transient.
func copyExactly(w io.Writer, body io.Reader, n int64) (int64, error) {
	copied, err := io.Copy(w, io.LimitReader(body, n))
	if err == nil && copied < n {
		err = &transientError{cause: errCut}
	}
	return copied, err
}

// ReadAll returns a whole file of at most limit bytes.
func ReadAll(ctx context.Context, from Source, path string, limit int64) ([]byte, error) {
	var data bytes.Buffer
	err := from.policy().retry(ctx, reading, from, func(ctx context.Context) error {
		got, err := from.get(ctx, path, "")
		if err != nil {
			return err
		}
		defer got.body.Close()
		data.Reset()
		if got.length <= limit {
			if _, err := data.ReadFrom(io.LimitReader(got.body, limit+1)); err != nil {
				return err
			}
		}
		if max(got.length, int64(data.Len())) > limit {
			return fmt.Errorf("%w: it is larger than the limit of %d bytes", ErrSize, limit)
		}
		return nil
	})
	if err != nil {
		return nil, named(from, path, err)
	}
	return data.Bytes(), nil
}

func named(from Source, path string, err error) error {
	if err == nil {
		return nil
	}
	if _, gaveUp := errors.AsType[*transientError](err); gaveUp || errors.Is(err, fs.ErrPermission) {
		err = serverError{err}
	}
	return fmt.Errorf("%s: %w", strings.TrimSuffix(from.Location()+"/"+path, "/"), err)
}

// serverError is a failure or a refusal of the server.
type serverError struct{ error }

func (e serverError) Unwrap() []error { return []error{e.error, kind.ErrRegistry} }

func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
}
