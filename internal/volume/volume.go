package volume

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/fabric"
	"github.com/timeloom/timeloom/internal/registry"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/timef"
)

// Extract writes the volumes of a release or a Text-Fabric work to directories in dir.
func Extract(ctx context.Context, work, dir string, opts ExtractOptions) ([]Result, error) {
	if fabric.IsDataset(work) {
		return extractFabric(ctx, work, dir, &opts)
	}
	readers, err := openReleases(ctx, opts.Registry, opts.SourcesRoot, work)
	if err != nil {
		return nil, err
	}
	defer closeAll(readers)
	return extractRelease(ctx, readers[0], dir, &opts)
}

// Collect joins releases, or Text-Fabric datasets, into a collection in dir.
func Collect(ctx context.Context, volumes []string, dir string, opts CollectOptions) (Result, error) {
	if len(volumes) == 0 || dir == "" || opts.Names != nil && len(opts.Names) != len(volumes) {
		return Result{}, invalid("a collection needs a directory and at least one volume, and a name for each if any is given")
	}
	volumes, names, err := expandFolders(volumes, opts.Names, dir)
	if err != nil {
		return Result{}, err
	}
	if fabric.IsDataset(volumes[0]) {
		return collectFabric(ctx, volumes, names, dir, &opts)
	}
	readers, err := openReleases(ctx, opts.Registry, opts.SourcesRoot, volumes...)
	if err != nil {
		return Result{}, err
	}
	defer closeAll(readers)
	for i, r := range readers {
		names[i] = cmp.Or(names[i], nameOf(r.Dir().Location()))
	}
	return collectReleases(ctx, readers, names, dir, &opts)
}

// expandFolders puts the datasets in a directory in its place, unless it is one itself or has been given a name.
// It leaves out the output, which an earlier run may have put there.
func expandFolders(locations, given []string, output string) (volumes, names []string, err error) {
	replaced, _ := os.Stat(output)
	for i, location := range locations {
		inside, name := []string(nil), ""
		if given != nil {
			name = given[i]
		}
		if info, err := os.Stat(location); name == "" && err == nil && info.IsDir() && !isDataset(location) {
			if inside, err = datasetsIn(location); err != nil {
				return nil, nil, err
			}
		}
		inside = slices.DeleteFunc(inside, func(dir string) bool {
			info, err := os.Stat(dir)
			return err == nil && replaced != nil && os.SameFile(info, replaced)
		})
		if len(inside) == 0 {
			inside = []string{location}
		}
		volumes, names = append(volumes, inside...), append(names, slices.Repeat([]string{name}, len(inside))...)
	}
	return volumes, names, nil
}

// isDataset also takes a damaged release for one, so that it is reported and not passed over.
func isDataset(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, timef.ManifestName))
	return err == nil || fabric.IsDataset(dir)
}

// datasetsIn returns the visible datasets in a directory, with numbers in their order. An absent directory has none.
func datasetsIn(dir string) (datasets []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return target.CompareNames(a.Name(), b.Name()) })
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && isDataset(path) {
			datasets = append(datasets, path)
		}
	}
	return datasets, nil
}

// nameOf returns the last part of a release's location, or in a registry the one before the version.
func nameOf(location string) string {
	if ref, _, inRegistry := release.RefOfPath(filepath.Clean(location)); inRegistry {
		return filepath.Base(ref.DatasetID)
	}
	return target.BaseName(location)
}

// Carried says what [Carry] wrote.
type Carried struct {
	Location string `json:"location"`
	// Names are those of the annotations or features.
	Names []string `json:"names"`
}

// Carry takes what was added to some datasets over to a related one. It writes to dir a new version of that release,
// or a module for that Text-Fabric dataset.
func Carry(ctx context.Context, from []string, to, dir string, opts CarryOptions) (Carried, error) {
	all := append([]string{to}, from...)
	if len(from) == 0 || dir == "" {
		return Carried{}, invalid("carrying needs a directory and at least one dataset to carry from")
	}
	if fabric.IsDataset(to) {
		return carryFabric(ctx, all, dir, &opts)
	}
	readers, err := openReleases(ctx, opts.Registry, opts.SourcesRoot, all...)
	if err != nil {
		return Carried{}, err
	}
	defer closeAll(readers)
	return carryReleases(ctx, readers[1:], readers[0], dir, &opts)
}

// Listed is a volume or collection that [List] found.
type Listed struct {
	Location string `json:"location"`
	Provenance
}

// List describes a dataset if it is a volume or collection, and otherwise those in a directory, or in the
// directory _local of a Text-Fabric work.
func List(ctx context.Context, location, root, sourcesRoot string) ([]Listed, error) {
	found := []Listed{}
	add := func(location string) error {
		p, err := describe(ctx, location, root, sourcesRoot)
		if p != nil {
			found = append(found, Listed{location, *p})
		}
		return err
	}
	info, err := os.Stat(location)
	if isWork := fabric.IsDataset(location); isWork || err != nil || !info.IsDir() || isDataset(location) {
		if err := add(location); err != nil || len(found) > 0 || !isWork {
			return found, err
		}
		location = fabric.LocalDir(location)
	}
	datasets, err := datasetsIn(location)
	if err != nil {
		return nil, err
	}
	for _, dir := range datasets {
		if err := add(dir); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func describe(ctx context.Context, location, root, sourcesRoot string) (*Provenance, error) {
	if fabric.IsDataset(location) {
		return describeFabric(ctx, location)
	}
	readers, err := openReleases(ctx, root, sourcesRoot, location)
	if err != nil {
		return nil, err
	}
	defer closeAll(readers)
	return Describe(ctx, readers[0])
}

// openReleases opens releases, which hold nothing until they are read. Names are looked up in the registry at root.
func openReleases(ctx context.Context, root, sourcesRoot string, locations ...string) (readers []*release.Reader, err error) {
	for _, location := range locations {
		if fabric.IsDataset(location) {
			return nil, invalid("%s is a Text-Fabric dataset, and %s is not", location, locations[0])
		}
		dir, err := registry.Resolve(ctx, location, root)
		if err != nil {
			return nil, err
		}
		r, err := release.Open(ctx, dir, &release.OpenOptions{
			SourcesRoot: func() (store.Dir, error) { return registry.SourcesRoot(ctx, dir, sourcesRoot) },
		})
		if err != nil {
			return nil, err
		}
		readers = append(readers, r)
	}
	return readers, nil
}

func closeAll(readers []*release.Reader) {
	for _, r := range readers {
		_ = r.Close() // they were only read
	}
}
