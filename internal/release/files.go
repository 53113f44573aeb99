package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

const zarrMetadata = "zarr.json"

// fileTable numbers the Parquet files and Zarr arrays that a release may read: its own, and those that it pins.
type fileTable struct {
	locations []values.Location
	places    []catalog.Place
	numbers   map[catalog.Place]int32
	// sources holds the directory of each payload source, by its exact release.
	sources map[string]store.Dir
}

func newFileTable() *fileTable {
	return &fileTable{numbers: map[catalog.Place]int32{}, sources: map[string]store.Dir{}}
}

func bulkFiles(m *timef.Manifest) []timef.File {
	return slices.Concat(m.Files.TimeSeries, m.Files.Payloads)
}

func (t *fileTable) add(source string, dir store.Dir, files []timef.File) {
	listed, arrays := make(map[string]store.Entry, len(files)), map[string]bool{}
	for _, file := range files {
		if listed[file.Path] = inventory.Entry(file); path.Base(file.Path) == zarrMetadata {
			arrays[path.Dir(file.Path)] = true
		}
	}
	store.Announce(dir, slices.Collect(maps.Values(listed)))
	for _, file := range files {
		location := values.Location{Dir: dir, Path: file.Path, Backend: timef.BackendParquet, Files: listed}
		if path.Base(file.Path) == zarrMetadata {
			location.Path, location.Backend = path.Dir(file.Path), timef.BackendZarr
		} else if liesUnder(file.Path, arrays) {
			continue
		}
		place := catalog.Place{Source: source, Path: location.Path}
		t.numbers[place] = int32(len(t.locations))
		t.locations, t.places = append(t.locations, location), append(t.places, place)
	}
}

func liesUnder(file string, dirs map[string]bool) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if dirs[dir] {
			return true
		}
	}
	return false
}

func (t *fileTable) number(place catalog.Place) (int32, error) {
	number, ok := t.numbers[place]
	if !ok && place.Source != "" {
		return 0, fmt.Errorf("it lies in %s of %s, which the manifest does not pin", place.Path, place.Source)
	}
	if !ok {
		return 0, fmt.Errorf("it lies in %s, which the manifest does not list", place.Path)
	}
	return number, nil
}

// appendChunks appends the locators of one signal.
func (t *fileTable) appendChunks(located []values.Chunk, chunks []catalog.Chunk) ([]values.Chunk, error) {
	start := int64(0)
	for _, chunk := range chunks {
		file, err := t.number(chunk.Place)
		if err != nil {
			return nil, err
		}
		if chunk.Minor > math.MaxInt32 || chunk.Minor < 0 && t.locations[file].Backend == timef.BackendParquet {
			return nil, fmt.Errorf("a chunk in %s has no valid row", chunk.Path)
		}
		located = append(located, values.Chunk{Start: start, Len: chunk.Len, Major: chunk.Major, File: file, Minor: int32(chunk.Minor)})
		start += chunk.Len
	}
	return located, nil
}

// openSources finds each payload source, and compares its manifest with our pins. Nothing is hashed.
func (r *Reader) openSources(ctx context.Context, findRoot func() (store.Dir, error)) error {
	if len(r.manifest.PayloadSources) == 0 {
		return nil
	}
	if findRoot == nil {
		findRoot = func() (store.Dir, error) { return r.dir.Sibling(inventory.RootAbove) }
	}
	root, err := findRoot()
	if err != nil {
		return err
	}
	for _, source := range r.manifest.PayloadSources {
		dir, err := root.Sibling(inventory.Path(source.Release))
		if err != nil {
			return err
		}
		manifest, err := readManifest(ctx, dir)
		if errors.Is(err, timef.ErrNotFound) {
			return lostSource(r.dir, root, source.Release)
		}
		if err != nil {
			return err
		}
		if pin, replaced := inventory.ReplacedPin(manifest, source.Files); replaced {
			return timef.Errorf(timef.ErrFile, "%s: is not the file that was pinned, so %s has been replaced; restore that release",
				nameIn(dir, pin.Path), source.Release)
		}
		if err := checkPresent(dir, source.Files); err != nil {
			return err
		}
		r.files.sources[source.Release.String()] = dir
		r.files.add(source.Release.String(), dir, source.Files)
	}
	return nil
}

// lostSource tells a registry that lacks a source from a release that lies in no registry and was given none.
func lostSource(dir, root store.Dir, source timef.Ref) error {
	path, isLocal := dir.Local()
	rootPath, _ := root.Local()
	if _, above, inRegistry := RefOfPath(path); isLocal && !inRegistry && rootPath == above {
		return timef.Errorf(timef.ErrInvalid, "%s reads values from %s; name the registry that holds it with --sources-root", dir.Location(), source)
	}
	return timef.Errorf(timef.ErrNotFound, "%s reads values from %s, which is not in %s; pull it there, or name its registry with --sources-root",
		dir.Location(), source, root.Location())
}
