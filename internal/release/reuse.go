package release

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// reuser lets a new release use the files of others without decoding them: by linking them in, or by pointing at them.
type reuser struct {
	stage   *store.Stage
	own     timef.Ref
	target  string
	backend timef.Backend
	// root is the registry in which readers will seek payload sources, or empty.
	root              string
	linkFrom, pointAt []*Reader
	linksOwn          bool
	// linkedParts is how many shard numbers are set aside for links.
	linkedParts, nextPart int

	places    map[readerFile]*catalog.Place // nil for a file that cannot be reused
	linked    []store.Entry
	pins      map[timef.Ref]map[string]store.Entry
	encodings map[string]string
}

type readerFile struct {
	r    *Reader
	file int32
}

func newReuser(stage *store.Stage, opts WriterOptions) *reuser {
	u := &reuser{
		stage: stage, own: opts.Card.Ref(), backend: opts.Values.Backend, target: opts.Target, pointAt: slices.Clone(opts.PointAt),
		linksOwn: opts.LinksOwn,
		places:   map[readerFile]*catalog.Place{}, pins: map[timef.Ref]map[string]store.Entry{}, encodings: map[string]string{},
	}
	for _, r := range opts.LinkFrom {
		if opts.Format == timef.FormatSchema3 || suitsTimenet(r.manifest) {
			u.linkFrom, u.linkedParts = append(u.linkFrom, r), u.linkedParts+len(r.files.locations)
		}
	}
	if opts.Format == timef.FormatSchema3 {
		u.root = opts.SourcesRoot
		target, _ := filepath.Abs(opts.Target)
		if ref, root, ok := RefOfPath(target); u.root == "" && ok && ref == u.own {
			u.root = root
		}
	}
	return u
}

// suitsTimenet reports whether a release's shards are sure to have the columns that timenet 0.11.0 demands.
func suitsTimenet(m *timef.Manifest) bool {
	return m.Format == timef.Format01 || m.Format == timef.Format011 || m.Packages["timeloom"] != ""
}

// values returns the locators under which the new release finds a signal's values, if it can reuse them all.
func (u *reuser) values(ctx context.Context, v *storedValues, specType string) (stored catalog.StoredValues, ok bool, err error) {
	stored.NullCount = v.nullCount
	for _, chunk := range v.chunks {
		place, err := u.place(ctx, readerFile{v.r, chunk.File}, true)
		if place == nil || err != nil {
			return stored, false, err
		}
		stored.Chunks = append(stored.Chunks, catalog.Chunk{Place: *place, Major: chunk.Major, Minor: int64(chunk.Minor), Len: chunk.Len})
	}
	if encoding, known := v.r.manifest.Encodings[v.spec.Type]; known && stored.Chunks[0].Source == "" {
		u.encodings[specType] = encoding
	}
	if stored.NullCount < 0 && stored.Chunks[0].Source != "" {
		stored.NullCount, err = countNulls(ctx, v)
	}
	return stored, true, err
}

// mayPoint reports whether reusing values could leave them in another release.
func (u *reuser) mayPoint(v *storedValues) bool {
	return u.root != "" && (!u.linksOwn || v.r.files.places[v.chunks[0].File].Source != "")
}

// countNulls decodes all of a signal's values, a bounded piece at a time.
func countNulls(ctx context.Context, v *storedValues) (nulls int64, err error) {
	steps := int64(1 << 20)
	for _, length := range v.spec.Shape {
		steps = max(1, steps/int64(length))
	}
	for start := int64(0); start < v.Len(); start += steps {
		rows, err := v.Read(ctx, start, min(start+steps, v.Len()))
		if err != nil {
			return 0, err
		}
		nulls += int64(rows.NullCount())
	}
	return nulls, nil
}

func (u *reuser) place(ctx context.Context, from readerFile, mayLink bool) (*catalog.Place, error) {
	if place, known := u.places[from]; known {
		return place, nil
	}
	location := from.r.files.locations[from.file]
	place, err := u.pin(from, location), error(nil)
	// A payload source's file also holds records that were never imported, or were removed since.
	mayLink = mayLink && from.r.files.places[from.file].Source == ""
	if place == nil && mayLink && slices.Contains(u.linkFrom, from.r) && location.Backend == u.backend {
		place, err = u.link(ctx, location)
	}
	u.places[from] = place
	return place, err
}

// filesAt returns the file at a location, or all files of an array and of its validity twin.
func filesAt(location values.Location) (files []store.Entry) {
	if location.Backend == timef.BackendParquet {
		return []store.Entry{location.Files[location.Path]}
	}
	for _, name := range slices.Sorted(maps.Keys(location.Files)) {
		if strings.HasPrefix(name, location.Path+"/") || strings.HasPrefix(name, validityOf(location.Path)+"/") {
			files = append(files, location.Files[name])
		}
	}
	return files
}

func validityOf(array string) string {
	zarrStore, name, _ := strings.Cut(array, "/")
	return zarrStore + "/_validity/" + name
}

// pin makes a file a payload source's, if readers of the new release will find it under the root.
func (u *reuser) pin(from readerFile, location values.Location) *catalog.Place {
	ref := from.r.manifest.Card.Ref()
	if source := from.r.files.places[from.file].Source; source != "" {
		ref, _ = timef.ParseRef(source) // The manifest's parser has checked it.
	} else if u.linksOwn {
		return nil
	}
	dir, local := location.Dir.Local()
	if u.root == "" || !local || ref == u.own || target.Contains(u.target, dir) || !slices.Contains(u.pointAt, from.r) ||
		!sameDir(dir, filepath.Join(u.root, inventory.Path(ref))) {
		return nil
	}
	files := filesAt(location)
	if slices.ContainsFunc(files, func(file store.Entry) bool { return file.Size < 0 }) {
		return nil
	}
	if u.pins[ref] == nil {
		u.pins[ref] = map[string]store.Entry{}
	}
	for _, file := range files {
		u.pins[ref][file.Path] = file
	}
	return &catalog.Place{Source: ref.String(), Path: location.Path}
}

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (u *reuser) link(ctx context.Context, location values.Location) (*catalog.Place, error) {
	name := fmt.Sprintf("time_series/part-%08d.parquet", u.nextPart)
	if location.Backend == timef.BackendZarr { // '@' is percent-encoded in the names of a release's own arrays.
		spec, _, _ := strings.Cut(path.Base(location.Path), "@")
		name = fmt.Sprintf("time_series.zarr/%s@%d", spec, u.nextPart)
	}
	u.nextPart++
	for _, file := range filesAt(location) {
		target := name + strings.TrimPrefix(file.Path, location.Path)
		if rest, ok := strings.CutPrefix(file.Path, validityOf(location.Path)); ok {
			target = validityOf(name) + rest
		}
		linked, err := u.stage.Link(ctx, location.Dir, file, target)
		if err != nil {
			return nil, fileError(err)
		}
		u.linked = append(u.linked, linked)
	}
	return &catalog.Place{Path: name}, nil
}

func (u *reuser) payloadSources() (sources []timef.PayloadSource) {
	for ref, files := range u.pins {
		sources = append(sources, timef.PayloadSource{Release: ref, Files: filesOf(slices.Collect(maps.Values(files)))})
	}
	slices.SortFunc(sources, func(a, b timef.PayloadSource) int { return strings.Compare(a.Release.String(), b.Release.String()) })
	return sources
}
