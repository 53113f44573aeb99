package timeloom

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// EditOptions say how a new version differs from its base. Format and Values default to the base's.
type EditOptions struct {
	StorageOptions
	// DatasetID defaults to the base's, and Version to the next patch. A directory that ends in org/name/1.2.3 gives both.
	DatasetID string        `json:"dataset_id,omitempty"`
	Version   timef.Version `json:"version,omitzero"`

	// Remove holds the IDs of records to remove, and RemoveWhere a condition on fields that selects more.
	Remove      []int64 `json:"remove,omitempty"`
	RemoveWhere string  `json:"remove_where,omitempty"`
	// Cascade drops the tasks that lose their inputs, a target or a candidate, and those derived from them.
	// Without it such a task is an error.
	Cascade bool `json:"cascade,omitempty"`
}

// StartEdit returns a writer that holds the dataset without the removed records, with all IDs and keys. Add fields,
// events, tasks or records to it, and commit. Under schema3, and if both versions lie in one registry, the values
// stay in the base, which becomes a payload source. Otherwise the new version stands alone.
func (d *Dataset) StartEdit(ctx context.Context, dir string, opts *EditOptions) (*Writer, error) {
	options := orDefault(opts)
	edit := release.EditOptions{Writer: options.writerOptions(dir), Remove: slices.Clone(options.Remove), Cascade: options.Cascade}
	edit.Writer.Card = timef.Card{DatasetID: options.DatasetID, Version: options.Version}
	edit.Writer.SourcesRoot = d.options.SourcesRoot
	if options.RemoveWhere != "" {
		selected, err := d.reader.Where(ctx, options.RemoveWhere)
		if err != nil {
			return nil, err
		}
		edit.Remove = append(edit.Remove, selected...)
	}
	writer, err := release.Edit(ctx, d.reader, edit)
	if err != nil {
		return nil, err
	}
	return &Writer{writer}, nil
}

// Edit writes a new version of the dataset to dir, as [Dataset.StartEdit] describes.
func (d *Dataset) Edit(ctx context.Context, dir string, opts *EditOptions) (*timef.Manifest, error) {
	writer, err := d.StartEdit(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	return writer.Commit(ctx)
}
