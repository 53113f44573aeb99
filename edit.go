package timeloom

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest"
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

	// Add lists files, folders, archives and patterns to import into the new version. Their rows extend the records that
	// they continue, and their other records are added. They are read with the options of the dataset's own import,
	// and the options above then apply to them, not to the stored records.
	Add []string `json:"add,omitempty"`
	// Import has further options for those files. Each replaces the stored one, and an older dataset needs them all.
	Import ImportOptions `json:"import,omitzero"`
}

// given returns all the options that say how files are read.
func (o *EditOptions) given() ImportOptions {
	return ImportOptions{
		Fields: o.Fields, Join: o.Join, Tasks: o.Tasks, Events: o.Events, Epoch: o.Epoch, On: o.On, List: o.List, Label: o.Label,
		DateFormat: o.DateFormat, Timezone: o.Timezone, Decimal: o.Decimal, Encoding: o.Encoding, Missing: o.Missing, Text: o.Text,
	}.overlaid(o.Import)
}

func (o *EditOptions) internal(reading ImportOptions) *ingest.Options {
	options := reading.internal()
	options.SkipUnmatched, options.Threads = o.SkipUnmatched, o.Threads
	return options
}

// forStoredRecords are the options that an edit without Add follows.
var forStoredRecords = strings.Fields("card fields join tasks events list label")

// forSideTables are those that it follows in reading what the others name.
var forSideTables = strings.Fields("epoch on date_format timezone decimal encoding missing not_missing text first_year")

// check refuses options that would be ignored.
func (o *EditOptions) check() error {
	given := o.given()
	if len(o.Add) > 0 && o.SkipUnmatched {
		return ingest.OptionErrorf("--skip-unmatched is for stored records; to leave out added files, give --skip-bad")
	} else if len(o.Add) > 0 {
		return nil
	}
	hasTables := len(given.Join)+len(given.Events)+len(given.Tasks) > 0 || given.Fields != ""
	for _, name := range slices.Sorted(maps.Keys(given.members())) {
		if !slices.Contains(forStoredRecords, name) && (!hasTables || !slices.Contains(forSideTables, name)) {
			return ingest.OptionErrorf("--%s says how the files of --add are read, and none are given", strings.ReplaceAll(name, "_", "-"))
		}
	}
	return nil
}

// StartEdit returns a writer that holds the dataset as the options change it, with all IDs and keys. Add more
// fields, events, tasks or records to it, and commit. Under schema3, and if both versions lie in one registry, the values
// stay in the base, which becomes a payload source. Otherwise the new version stands alone.
func (d *Dataset) StartEdit(ctx context.Context, dir string, opts *EditOptions) (*Writer, error) {
	options := orDefault(opts)
	given := options.given()
	reading, err := given, options.check()
	if err == nil && len(options.Add) > 0 {
		reading, err = d.importOptions(ctx, given)
	}
	if err != nil {
		return nil, err
	}
	if err := options.checkReplaced(dir, slices.Concat(options.Add, reading.Join, reading.Tasks), reading.Events); err != nil {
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
	var writer *release.Writer
	if len(options.Add) > 0 {
		reusesTables := len(reading.Events) > 0 && len(given.Events) == 0 || len(reading.Tasks) > 0 && len(given.Tasks) == 0
		writer, err = ingest.Add(ctx, d.reader, edit, ingest.Addition{
			Options: options.internal(reading), Given: options.internal(given), Files: options.Add, ReusesTables: reusesTables,
		})
	} else if reading, err = d.storedOptions(ctx); err == nil {
		writer, err = ingest.Edit(ctx, d.reader, edit, options.internal(given))
	}
	if err != nil {
		return nil, err
	}
	reading.storeIn(writer, dir)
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
