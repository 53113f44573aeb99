package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// release is a directory with its manifest.
type release struct {
	dir      store.Dir
	manifest *timef.Manifest
	text     []byte // of the manifest, which is copied byte for byte
}

func readRelease(ctx context.Context, dir store.Dir) (*release, error) {
	text, err := dir.ReadFile(ctx, timef.ManifestName, store.MaxManifestBytes)
	if err != nil {
		return nil, err
	}
	manifest, err := timef.ParseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", dir.Location(), timef.ManifestName, err)
	}
	return &release{dir: dir, manifest: manifest, text: text}, nil
}

func (r *release) ref() timef.Ref { return r.manifest.Card.Ref() }

func (r *release) files() []store.Entry {
	var entries []store.Entry
	for _, file := range r.manifest.Files.All() {
		entries = append(entries, inventory.Entry(file))
	}
	return entries
}

func (r *release) size() int64 { return r.manifest.Files.Bytes() }

// sameAs ignores how the manifests are spelled, since timenet writes one anew when it downloads.
func (r *release) sameAs(other *release) bool {
	a, b := r.manifest, other.manifest
	return reflect.DeepEqual(a.Card, b.Card) && slices.Equal(r.files(), other.files()) &&
		reflect.DeepEqual(a.PayloadSources, b.PayloadSources)
}

// SourcesRoot returns the directory that holds a release's payload sources, as org/name/version: the given location,
// or else the one that a pull made inside the release, or else the root of the registry around it.
func SourcesRoot(ctx context.Context, dir store.Dir, given string) (store.Dir, error) {
	if given != "" {
		return store.OpenDir(ctx, given)
	}
	if path, ok := dir.Local(); ok {
		if info, err := os.Lstat(filepath.Join(path, inventory.BundledSources)); err == nil && info.IsDir() {
			return dir.Sibling(inventory.BundledSources)
		}
	}
	return dir.Sibling(inventory.RootAbove)
}

// withSources returns the releases that r reads from, directly or not, each after its own sources, and then r.
func withSources(ctx context.Context, r *release, sourcesRoot string) ([]*release, error) {
	const mostSources = 10_000
	if len(r.manifest.PayloadSources) == 0 {
		return []*release{r}, nil
	}
	root, err := SourcesRoot(ctx, r.dir, sourcesRoot)
	if err != nil {
		return nil, err
	}
	var ordered []*release
	seen := map[timef.Ref]*release{r.ref(): r}
	var visit func(*release) error
	visit = func(user *release) error {
		for _, pins := range user.manifest.PayloadSources {
			source, known := seen[pins.Release]
			if known && !slices.Contains(ordered, source) {
				return timef.Errorf(timef.ErrFormat, "%s is among its own payload sources", pins.Release)
			}
			if len(seen) > mostSources {
				return timef.Errorf(timef.ErrFormat, "%s has more than %d payload sources", r.ref(), mostSources)
			}
			if !known {
				if source, err = readSource(ctx, root, pins.Release); err != nil {
					return err
				}
				seen[pins.Release] = source
				if err := visit(source); err != nil {
					return err
				}
			}
			if pin, replaced := inventory.ReplacedPin(source.manifest, pins.Files); replaced {
				return timef.Errorf(timef.ErrFile, "%s/%s is not the file that %s was built on", source.dir.Location(), pin.Path, user.ref())
			}
		}
		ordered = append(ordered, user)
		return nil
	}
	err = visit(r)
	return ordered, err
}

func readSource(ctx context.Context, root store.Dir, ref timef.Ref) (*release, error) {
	dir, err := root.Sibling(inventory.Path(ref))
	if err != nil {
		return nil, err
	}
	source, err := readRelease(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && source.ref() != ref {
		return nil, timef.Errorf(timef.ErrNotFound, "the payload source %s is not in %s; say where it is with --sources-root", ref, root.Location())
	}
	return source, err
}
