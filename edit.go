package timeloom

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest"
	"github.com/timeloom/timeloom/internal/ingest/raw"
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

	// These add fields, events and tasks to the records that stay, as the [ImportOptions] of the same names do.
	// Fields searches the field "file", or else the record's key. On can also name record_id or record_key.
	Fields string   `json:"fields,omitempty"`
	Join   []string `json:"join,omitempty"`
	Tasks  []string `json:"tasks,omitempty"`
	Events []string `json:"events,omitempty"`
	Epoch  string   `json:"epoch,omitempty"`
	On     string   `json:"on,omitempty"`
	List   []string `json:"list,omitempty"`
	Label  string   `json:"label,omitempty"`
	// SkipUnmatched leaves the records that Fields or Join cannot match as they are. Without it they are an error.
	SkipUnmatched bool `json:"skip_unmatched,omitempty"`

	// These say how those tables are read, again as in [ImportOptions].
	DateFormat string   `json:"date_format,omitempty"`
	Timezone   string   `json:"timezone,omitempty"`
	Decimal    string   `json:"decimal,omitempty"`
	Encoding   string   `json:"encoding,omitempty"`
	Missing    []string `json:"missing,omitempty"`
	Text       []string `json:"text,omitempty"`
}

func (o *EditOptions) additions() *ingest.Options {
	return &ingest.Options{
		Fields: o.Fields, Join: o.Join, Tasks: o.Tasks, Events: o.Events, Epoch: o.Epoch, On: o.On, SkipUnmatched: o.SkipUnmatched,
		Options: raw.Options{
			Lists: o.List, Label: o.Label, DateFormat: o.DateFormat, Timezone: o.Timezone, Decimal: o.Decimal,
			Encoding: o.Encoding, Missing: o.Missing, Text: o.Text, Threads: o.Threads,
		},
	}
}

// StartEdit returns a writer that holds the dataset as the options change it, with all IDs and keys. Add more
// fields, events, tasks or records to it, and commit. Under schema3, and if both versions lie in one registry, the values
// stay in the base, which becomes a payload source. Otherwise the new version stands alone.
func (d *Dataset) StartEdit(ctx context.Context, dir string, opts *EditOptions) (*Writer, error) {
	options := orDefault(opts)
	if err := options.checkReplaced(dir, slices.Concat(options.Join, options.Tasks), options.Events); err != nil {
		return nil, err
	}
	edit := release.EditOptions{Writer: options.writerOptions(dir), Remove: slices.Clone(options.Remove), Cascade: options.Cascade}
	edit.Writer.Card = timef.Card{DatasetID: options.DatasetID, Version: options.Version}
	if options.RemoveWhere != "" {
		selected, err := d.reader.Where(ctx, options.RemoveWhere)
		if err != nil {
			return nil, err
		}
		edit.Remove = append(edit.Remove, selected...)
	}
	writer, err := ingest.Edit(ctx, d.reader, edit, options.additions())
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
