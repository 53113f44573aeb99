// Package timeloom takes time series from raw files to training batches.
//
// [Import] turns raw files into a TimeF dataset, and [Open] opens one of any generation, on disk, S3 or HTTP.
// A recipe makes examples of a dataset, and those make exact, resumable batches. [Create] writes a dataset from
// objects. Options may always be nil. Errors have one of the kinds of package timef.
package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/registry"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// OpenOptions say where a dataset is found.
type OpenOptions struct {
	// Registry is the directory or URL in which org/name[@version] is looked up. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// SourcesRoot is the registry that holds the dataset's payload sources, if that is not the one it lies in.
	SourcesRoot string `json:"sources_root,omitempty"`
	// CacheBytes is a budget for decoded values, which makes later epochs faster. It never changes what is read.
	CacheBytes int64 `json:"cache_bytes,omitempty"`
}

// Dataset is an open release. It is safe for concurrent use.
type Dataset struct{ reader *release.Reader }

// Open opens a release's directory, a URL of one, or org/name[@version] in a registry. It reads only the manifest.
func Open(ctx context.Context, dataset string, opts *OpenOptions) (*Dataset, error) {
	options := orDefault(opts)
	dir, err := registry.Resolve(ctx, dataset, options.Registry)
	if err != nil {
		return nil, err
	}
	reader, err := release.Open(ctx, dir, &release.OpenOptions{
		SourcesRoot: func() (store.Dir, error) { return registry.SourcesRoot(ctx, dir, options.SourcesRoot) },
		CacheBytes:  options.CacheBytes,
	})
	if err != nil {
		return nil, err
	}
	return &Dataset{reader}, nil
}

// Location returns the path or URL of the exact release, without credentials.
func (d *Dataset) Location() string { return d.reader.Dir().Location() }

// Manifest returns the card, schema, counts and files. The caller must not change it.
func (d *Dataset) Manifest() *timef.Manifest { return d.reader.Manifest() }

// Close drops open files and caches. The dataset and its objects stay usable, and open again what they need.
func (d *Dataset) Close() error { return d.reader.Close() }

// WithNotes returns a context whose work passes its notes to listen, from any goroutine. A note tells of something
// that is not an error, as the command does on standard error. Without a listener, notes go nowhere.
func WithNotes(ctx context.Context, listen func(note string)) context.Context {
	return progress.WithNotes(ctx, listen)
}

func orDefault[T any](opts *T) (options T) {
	if opts != nil {
		options = *opts
	}
	return options
}

// each translates a list. The result is never nil, so that JSON has a list.
func each[From, To any](items []From, translate func(From) To) []To {
	translated := make([]To, len(items))
	for i, item := range items {
		translated[i] = translate(item)
	}
	return translated
}
