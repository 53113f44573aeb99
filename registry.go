package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/registry"
	"github.com/timeloom/timeloom/timef"
)

// ListOptions say what [List] shows. A release must pass every filter that is not empty.
type ListOptions struct {
	// Registry is a directory or a URL. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// AllVersions shows more than the latest, except over HTTP, where the API names no others.
	AllVersions bool `json:"all_versions,omitempty"`
	// Query holds words of which one must be in the ID, name, description or tags, in any case.
	Query []string `json:"query,omitempty"`
	// Of each of these, a release must have one.
	IDs      []string `json:"ids,omitempty"`
	Licenses []string `json:"licenses,omitempty"`
	Domains  []string `json:"domains,omitempty"`
	Tasks    []string `json:"tasks,omitempty"`
	// Of these tags and spec types, it must have all.
	Tags  []string `json:"tags,omitempty"`
	Specs []string `json:"specs,omitempty"`
}

// Listing sums up a release, with the keys of a summary in TimeNet's API.
type Listing struct {
	DatasetID   string        `json:"dataset_id"`
	Version     timef.Version `json:"version"`
	Name        string        `json:"name"`
	Description string        `json:"description"`
	License     string        `json:"license"`
	Domains     []string      `json:"domains,omitempty"`
	Tags        []string      `json:"tags,omitempty"`
	Access      timef.Access  `json:"access"`
	// Records and Bytes are 0 where an HTTP registry does not state them.
	Records int64 `json:"records,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
}

// List returns the latest version of each dataset in a registry, by ID. A release that cannot be read is left out
// with a note.
func List(ctx context.Context, opts *ListOptions) ([]Listing, error) {
	listings, err := registry.List(ctx, registry.ListOptions(orDefault(opts)))
	return each(listings, func(l registry.Listing) Listing { return Listing(l) }), err
}

// Copied is one release of a push or a pull.
type Copied struct {
	Release  timef.Ref `json:"release"`
	Location string    `json:"location"`
	Files    int       `json:"files"`
	Bytes    int64     `json:"bytes"`
	// AlreadyThere is set if the same release had been published before.
	AlreadyThere bool `json:"already_there"`
}

// PushOptions tune [Push].
type PushOptions struct {
	// Registry is where the dataset is looked up if it is given by name. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// SourcesRoot holds the dataset's payload sources, if the registry around it does not.
	SourcesRoot string `json:"sources_root,omitempty"`
	// DiscardUnfinished first deletes what an abandoned push of the version left on S3. No other may be running.
	DiscardUnfinished bool `json:"discard_unfinished,omitempty"`
}

// Push publishes a dataset in the registry at target, a directory or an s3:// URL, and returns its payload sources,
// which go first, and then the dataset. A published version is never replaced: pushing it again does nothing, and
// pushing other content under it is a [timef.ErrExists]. A repeated call goes on where a failed one stopped.
func Push(ctx context.Context, dataset, target string, opts *PushOptions) ([]Copied, error) {
	return copied(registry.Push(ctx, dataset, target, registry.PushOptions(orDefault(opts))))
}

// PullOptions tune [Pull].
type PullOptions struct {
	// Registry is where the dataset is looked up if it is given by name. The default is TIMELOOM_REGISTRY.
	Registry string `json:"registry,omitempty"`
	// SourcesRoot is the directory that receives the dataset's payload sources.
	SourcesRoot string `json:"sources_root,omitempty"`
	// Force replaces a dataset at the target, once the new one is whole.
	Force bool `json:"force,omitempty"`
}

// Pull makes a checked copy of a dataset in dir, and returns its payload sources and then the dataset. The sources go
// under SourcesRoot, or beside the dataset if dir ends in org/name/version, or else inside it. A repeated call goes on
// where a failed one stopped.
func Pull(ctx context.Context, dataset, dir string, opts *PullOptions) ([]Copied, error) {
	return copied(registry.Pull(ctx, dataset, dir, registry.PullOptions(orDefault(opts))))
}

func copied(releases []registry.Copied, err error) ([]Copied, error) {
	return each(releases, func(c registry.Copied) Copied { return Copied(c) }), err
}
