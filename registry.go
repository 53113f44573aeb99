package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/registry"
)

type (
	// ListOptions name a registry and filter its datasets.
	ListOptions = registry.ListOptions
	// Listing sums up a release in a registry.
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
	listings, err := registry.List(ctx, orDefault(opts))
	return append([]Listing{}, listings...), err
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
