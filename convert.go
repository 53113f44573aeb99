package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// Convert writes the dataset to dir in another format or backend, with its card, IDs and keys. The copy stands alone.
// What the format has no place for is kept in metadata or refused by name. A dataset with tensors goes to Zarr.
func (d *Dataset) Convert(ctx context.Context, dir string, opts *StorageOptions) (*timef.Manifest, error) {
	return release.Convert(ctx, d.reader, orDefault(opts).writerOptions(dir))
}
