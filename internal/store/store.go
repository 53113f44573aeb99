// Package store reads the files of a release from disk, S3 or HTTP, and publishes local files and directories whole
// or not at all. It knows nothing of what the files hold.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/timeloom/timeloom/internal/store/remote"
)

var (
	// ErrMismatch marks a file whose size or checksum is not the listed one, or that is larger than the caller allows.
	ErrMismatch = errors.New("file does not match its listing")
	// ErrUnsafePath marks a path or link that would leave its directory.
	ErrUnsafePath = errors.New("path leaves the dataset's directory")
)

// MaxManifestBytes is the largest manifest that is read.
const MaxManifestBytes = 256 << 20

// Entry is a file as a manifest lists it.
type Entry struct {
	// Path is relative to the directory, with forward slashes.
	Path string
	// Size is in bytes. It is unknown, and not checked, if it is negative, or 0 without a Checksum.
	Size int64
	// Checksum is "sha256:" and 64 hexadecimal digits.
	Checksum string
}

func (e Entry) sizeKnown() bool { return e.Size > 0 || e.Size == 0 && e.Checksum != "" }

// Dir is a directory of files that do not change. It is safe for concurrent use and holds nothing open.
// Errors name the file, and those about an absent file wrap fs.ErrNotExist.
type Dir interface {
	// Location is the path or URL without credentials, fit for messages.
	Location() string
	// Local returns the absolute path of a directory on local disk.
	Local() (dir string, ok bool)
	// ReadFile returns a whole file of at most limit bytes, and never from a cache.
	ReadFile(ctx context.Context, path string, limit int64) ([]byte, error)
	// Open opens a file for random access, and checks its size.
	Open(ctx context.Context, e Entry) (File, error)
	// Fetch returns the path of the whole file on local disk. A remote file is downloaded and its checksum checked.
	Fetch(ctx context.Context, e Entry) (localPath string, err error)
	// Sibling returns the directory at a relative path such as ../../../org/name/1.0.0. It may not exist.
	Sibling(relative string) (Dir, error)
}

// File is an open file of a Dir. It is safe for concurrent use.
type File interface {
	// ReadAt fills p. A range that passes the end of the file is an error that wraps io.ErrUnexpectedEOF.
	// If the file is pinned and has changed, any read, even an empty one, fails with ErrMismatch.
	ReadAt(ctx context.Context, p []byte, off int64) error
	Size() int64
	Close() error
}

// OpenDir returns the directory at a path, or at a file://, s3://, http:// or https:// URL.
func OpenDir(_ context.Context, location string) (Dir, error) {
	if path, ok := LocalPath(location); ok {
		return openLocal(path)
	}
	source, err := remote.Open(location)
	if err != nil {
		return nil, err
	}
	return RemoteDir(source)
}

// LocalPath returns the path that a location names, unless it is the URL of another machine.
func LocalPath(location string) (string, bool) {
	if !remote.IsURL(location) {
		return location, true
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "file" || (u.Host != "" && u.Host != "localhost") {
		return "", false
	}
	return u.Path, true
}

// CheckPath refuses a listed path that is absolute, is not in its shortest form or climbs out of its directory.
func CheckPath(path string) error {
	if path == "." || !fs.ValidPath(path) || strings.ContainsAny(path, "\\\x00") {
		return fmt.Errorf("%q: %w", path, ErrUnsafePath)
	}
	return nil
}

func checkSize(name string, e Entry, found int64) error {
	if e.sizeKnown() && found != e.Size {
		return fmt.Errorf("%s: %w: it has %d bytes, and %d are listed", name, ErrMismatch, found, e.Size)
	}
	return nil
}

// checkEntry compares what was found with what is listed.
func checkEntry(name string, listed, found Entry) error {
	if err := checkSize(name, listed, found.Size); err != nil {
		return err
	}
	if listed.Checksum != "" && !strings.EqualFold(listed.Checksum, found.Checksum) {
		return fmt.Errorf("%s: %w: its checksum is %s, and %s is listed", name, ErrMismatch, found.Checksum, listed.Checksum)
	}
	return nil
}

func errTooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: %w: it is larger than the limit of %d bytes", name, ErrMismatch, limit)
}

// ExistsError is fs.ErrExist with a message that tells the user what to do.
type ExistsError string

func (e ExistsError) Error() string { return string(e) }
func (ExistsError) Unwrap() error   { return fs.ErrExist }
