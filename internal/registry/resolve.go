package registry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// Resolve returns the directory that a DATASET argument names: a path, a URL, or org/name[@version] in a registry.
// An empty registry stands for TIMELOOM_REGISTRY. A path that holds a release wins over a name. The Location of the
// result, resolved with the same registry, names the same release even after a newer one has been pushed.
func Resolve(ctx context.Context, dataset, registry string) (store.Dir, error) {
	dir, err := resolve(ctx, dataset, configured(registry))
	return dir, withKind(err)
}

func resolve(ctx context.Context, dataset, registry string) (store.Dir, error) {
	dataset = strings.TrimSuffix(dataset, "/"+timef.ManifestName)
	path, local := store.LocalPath(dataset)
	if !local {
		return resolveURL(ctx, dataset, registry)
	}
	id, version, pinned := strings.Cut(dataset, "@")
	isName := timef.CheckDatasetID(id) == nil
	if _, err := os.Stat(filepath.Join(path, timef.ManifestName)); err != nil && isName && registry != "" {
		if !pinned {
			version = latest
		}
		return resolveName(ctx, registry, id, version)
	}
	dir, err := store.OpenDir(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isName:
		return nil, timef.Errorf(timef.ErrNotFound, "%s: no such directory; if it is a dataset's name, say where with --registry or TIMELOOM_REGISTRY", dataset)
	case errors.Is(err, fs.ErrNotExist):
		return nil, timef.Errorf(timef.ErrNotFound, "%s: no such directory", dataset)
	case errors.Is(err, syscall.ENOTDIR):
		return nil, timef.Errorf(timef.ErrNotFound, "%s is a file, and a dataset is a directory; make one with timeloom import", dataset)
	}
	return dir, err
}

// resolveURL uses the registry's credentials for a URL inside its API, and for no other.
func resolveURL(ctx context.Context, url, registry string) (store.Dir, error) {
	if strings.HasPrefix(registry, "http") {
		if l, err := openLayout(registry); err == nil {
			if s, ok := l.(service); ok {
				if path, inside := strings.CutPrefix(url, s.api.Location()+"/"); inside && store.CheckPath(path) == nil {
					return store.RemoteDir(s.api.Join(path))
				}
			}
		}
	}
	dir, err := store.OpenDir(ctx, url)
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	return dir, nil
}

const latest = "latest"

func resolveName(ctx context.Context, registry, id, version string) (store.Dir, error) {
	l, err := openLayout(registry)
	if err != nil {
		return nil, err
	}
	candidates, name := make([]timef.Version, 1), id
	if version == latest {
		candidates, err = newestFirst(ctx, l, id)
	} else {
		candidates[0], err = timef.ParseVersion(version)
		name += "@" + version
	}
	if err != nil {
		return nil, err
	}
	for _, version := range candidates {
		r, err := find(ctx, l, timef.Ref{DatasetID: id, Version: version})
		if err == nil {
			return r.dir, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, timef.Errorf(timef.ErrNotFound, "%s is neither a dataset's directory nor in the registry %s; timeloom list --all-versions shows what is", name, l.location())
}

// resolveRelease is Resolve, with the manifest.
func resolveRelease(ctx context.Context, dataset, registry string) (*release, error) {
	dir, err := Resolve(ctx, dataset, registry)
	if err != nil {
		return nil, err
	}
	r, err := readRelease(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, timef.Errorf(timef.ErrNotFound, "%s is not a dataset: it has no %s", dir.Location(), timef.ManifestName)
	}
	return r, err
}
