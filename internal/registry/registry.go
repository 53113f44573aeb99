// Package registry finds, lists and copies releases in TimeNet's registry layouts: a directory, an S3 bucket, and
// the HTTP API, which is only read.
package registry

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/store/remote"
	"github.com/timeloom/timeloom/timef"
)

// layout is one kind of registry.
type layout interface {
	location() string
	// datasets returns the IDs that may have a release.
	datasets(ctx context.Context) ([]string, error)
	// versions returns those that may be published, in any order. Only a manifest makes a release.
	versions(ctx context.Context, id string) ([]timef.Version, error)
	// open reads a release's manifest. If there is none, the error wraps fs.ErrNotExist.
	open(ctx context.Context, ref timef.Ref) (*release, error)
	// publish adds a release that is not there. If another push has been faster, the error wraps fs.ErrExist.
	publish(ctx context.Context, r *release, opts PushOptions) error
}

// configured returns the location of the registry that the caller or the environment names, if any.
func configured(location string) string { return cmp.Or(location, os.Getenv("TIMELOOM_REGISTRY")) }

func openLayout(location string) (layout, error) {
	if location == "" {
		return nil, timef.Errorf(timef.ErrInvalid, "no registry is set; name one with --registry or TIMELOOM_REGISTRY")
	}
	if path, ok := store.LocalPath(location); ok {
		return directory{root: path}, nil
	}
	source, err := remote.Open(location)
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	if root, ok := source.(*remote.Bucket); ok {
		return bucket{root: root}, nil
	}
	return newService(source.(*remote.HTTP)), nil
}

// versionsNamed keeps the names that are versions in their one spelling: 01.0.0 is not a release.
func versionsNamed(names []string) []timef.Version {
	var versions []timef.Version
	for _, name := range names {
		if version, err := timef.ParseVersion(name); err == nil && version.String() == name {
			versions = append(versions, version)
		}
	}
	return versions
}

// newestFirst returns the versions that a dataset may have.
func newestFirst(ctx context.Context, l layout, id string) ([]timef.Version, error) {
	versions, err := l.versions(ctx, id)
	slices.SortFunc(versions, func(a, b timef.Version) int { return b.Compare(a) })
	return versions, err
}

// find opens a release, and checks that it is the one that its place says.
func find(ctx context.Context, l layout, ref timef.Ref) (*release, error) {
	r, err := l.open(ctx, ref)
	if err == nil && r.ref() != ref {
		return nil, timef.Errorf(timef.ErrFormat, "%s holds %s, and should hold %s", r.dir.Location(), r.ref(), ref)
	}
	return r, err
}

// withKind gives an error of the store one of TimeF's kinds, if it has none.
func withKind(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	for _, kind := range []error{timef.ErrFormat, timef.ErrInvalid, timef.ErrNotFound, timef.ErrExists, timef.ErrRegistry} {
		if errors.Is(err, kind) {
			return err
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return timef.Errorf(timef.ErrExists, "%w", err)
	case errors.Is(err, store.ErrMismatch), errors.Is(err, store.ErrUnsafePath), errors.Is(err, fs.ErrNotExist):
		return timef.Errorf(timef.ErrFile, "%w", err)
	default:
		return timef.Errorf(timef.ErrRegistry, "%w", err)
	}
}
