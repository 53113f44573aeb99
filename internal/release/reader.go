// Package release reads, writes, edits and verifies one release of a dataset, in any generation of TimeF.
package release

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// OpenOptions tune a Reader.
type OpenOptions struct {
	// SourcesRoot returns the registry that holds the release's payload sources. It is called only if there are
	// any. Nil means three levels above the release.
	SourcesRoot func() (store.Dir, error)
	// CacheBytes is a budget for decoded pages, as in [values.ReaderOptions].
	CacheBytes int64
}

// Reader is an open release. It is safe for concurrent use, and stays usable after Close.
type Reader struct {
	dir      store.Dir
	manifest *timef.Manifest
	files    *fileTable
	values   *values.Reader
	offsets  offsetCache

	catalog *catalogSlot

	indexMutex sync.Mutex
	index      *Index
}

// Open reads the manifest and checks that the listed files are there. The control tables open on first use.
func Open(ctx context.Context, dir store.Dir, opts *OpenOptions) (*Reader, error) {
	if opts == nil {
		opts = &OpenOptions{}
	}
	manifest, err := readManifest(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &Reader{dir: dir, manifest: manifest, files: newFileTable(), catalog: &catalogSlot{}}
	if err := checkPresent(dir, manifest.Files.All()); err != nil {
		return nil, err
	}
	r.files.add("", dir, bulkFiles(manifest))
	if err := r.openSources(ctx, opts.SourcesRoot); err != nil {
		return nil, err
	}
	r.values = values.NewReader(r.files.locations, &values.ReaderOptions{CacheBytes: opts.CacheBytes})
	return r, nil
}

func readManifest(ctx context.Context, dir store.Dir) (*timef.Manifest, error) {
	data, err := dir.ReadFile(ctx, timef.ManifestName, store.MaxManifestBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, timef.Errorf(timef.ErrNotFound, "%s is not a dataset: it has no %s", dir.Location(), timef.ManifestName)
	}
	if err != nil {
		return nil, fileError(err)
	}
	manifest, err := timef.ParseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameIn(dir, timef.ManifestName), err)
	}
	return manifest, nil
}

func nameIn(dir store.Dir, path string) string {
	return strings.TrimSuffix(dir.Location(), "/") + "/" + path
}

// checkPresent compares local files with their listed sizes, and pins them. Remote ones are checked when they are read.
func checkPresent(dir store.Dir, files []timef.File) error {
	if _, local := dir.Local(); !local {
		return nil
	}
	for _, file := range files {
		size, err := store.Pin(dir, file.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return timef.Errorf(timef.ErrFile, "%s: missing; copy or pull the dataset again", nameIn(dir, file.Path))
		case err != nil:
			return timef.Errorf(timef.ErrFile, "%w", err)
		case file.Size >= 0 && size != file.Size:
			return timef.Errorf(timef.ErrFile, "%s: has %d bytes, and the manifest says %d; copy or pull the dataset again",
				nameIn(dir, file.Path), size, file.Size)
		}
	}
	return nil
}

// fileError gives an error of the store its kind.
func fileError(err error) error {
	switch {
	case errors.Is(err, fs.ErrExist):
		return timef.Errorf(timef.ErrExists, "%w", err)
	case errors.Is(err, store.ErrMismatch) || errors.Is(err, store.ErrUnsafePath) || errors.Is(err, fs.ErrNotExist):
		return timef.Errorf(timef.ErrFile, "%w", err)
	}
	return err
}

// Dir returns where the release lies.
func (r *Reader) Dir() store.Dir { return r.dir }

// Manifest returns the release's manifest. The caller must not change it.
func (r *Reader) Manifest() *timef.Manifest { return r.manifest }

// Values returns the reader of the chunks that an [Index] locates.
func (r *Reader) Values() *values.Reader { return r.values }

// Fingerprint identifies the release's data by the checksums of its files, wherever it lies.
func (r *Reader) Fingerprint() string {
	hash := sha256.New()
	for _, file := range r.manifest.Files.All() {
		fmt.Fprintf(hash, "%q %s\n", file.Path, file.Checksum)
		if local, ok := r.dir.Local(); ok && file.Checksum == "" {
			// The first generation may list no checksums, so its files go by their size and time.
			if info, err := os.Stat(filepath.Join(local, file.Path)); err == nil {
				fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	for _, source := range r.manifest.PayloadSources {
		fmt.Fprintf(hash, "%s %v\n", source.Release, source.Files)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// Close drops open files and caches. Calls under way finish first, and later ones open what they need again.
func (r *Reader) Close() error {
	r.catalog.close()
	r.indexMutex.Lock()
	r.index = nil
	r.indexMutex.Unlock()
	r.offsets.clear()
	return r.values.Close()
}

// Format returns the exact generation, which only the control tables know.
func (r *Reader) Format(ctx context.Context) (timef.Format, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (timef.Format, error) { return c.Format, nil })
}

// ImportRulesProperty holds, as JSON, what an import has found out about its tables.
const ImportRulesProperty = "import_rules"

// ReadImportRules decodes that property, and leaves rules as it is if the dataset has none.
func (r *Reader) ReadImportRules(ctx context.Context, rules any) error {
	properties, err := r.Properties(ctx)
	if err != nil || properties[ImportRulesProperty] == "" {
		return err
	}
	if err := json.Unmarshal([]byte(properties[ImportRulesProperty]), rules); err != nil {
		return timef.Errorf(timef.ErrFormat, "the dataset's property %s: %w", ImportRulesProperty, err)
	}
	return nil
}

// Properties returns the texts that [Writer.SetProperty] stored. The caller must not change them.
func (r *Reader) Properties(ctx context.Context) (map[string]string, error) {
	return ask(ctx, r, func(c *catalog.Catalog) (map[string]string, error) { return c.Properties, nil })
}
