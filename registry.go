package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/registry"
)

// The options and results of the functions on registries.
type (
	// ListOptions say what [List] shows. A release must pass every filter that is not empty.
	ListOptions = registry.ListOptions
	// Listing sums up a release, with the keys of a summary in TimeNet's API.
	Listing = registry.Listing
	// PushOptions tune [Push].
	PushOptions = registry.PushOptions
	// PullOptions tune [Pull].
	PullOptions = registry.PullOptions
	// Copied is one release of a push or a pull.
	Copied = registry.Copied
)

// List returns the latest version of each dataset in a registry, by ID. A release that cannot be read is left out
// with a note.
func List(ctx context.Context, opts *ListOptions) ([]Listing, error) {
	return registry.List(ctx, orDefault(opts))
}

// Push publishes a dataset in the registry at target, a directory or an s3:// URL, and returns its payload sources,
// which go first, and then the dataset. A published version is never replaced: pushing it again does nothing, and
// pushing other content under it is a [timef.ErrExists]. A repeated call goes on where a failed one stopped.
func Push(ctx context.Context, dataset, target string, opts *PushOptions) ([]Copied, error) {
	return registry.Push(ctx, dataset, target, orDefault(opts))
}

// Pull makes a checked copy of a dataset in dir, and returns its payload sources and then the dataset. The sources go
// under SourcesRoot, or beside the dataset if dir ends in org/name/version, or else inside it. A repeated call goes on
// where a failed one stopped.
func Pull(ctx context.Context, dataset, dir string, opts *PullOptions) ([]Copied, error) {
	return registry.Pull(ctx, dataset, dir, orDefault(opts))
}
