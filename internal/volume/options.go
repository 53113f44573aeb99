package volume

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/volume/column"
	"github.com/timeloom/timeloom/timef"
)

// Selection says what makes one volume. It has one of Items, Where and Spec.
type Selection struct {
	// Name is that of the volume's directory. It defaults to the items joined by "-".
	Name string `json:"name,omitempty"`
	// Items are headings of a Text-Fabric work. For a release they are values of the field By, or without that
	// records' IDs, ranges of IDs such as "5-9", and keys.
	Items []string `json:"items,omitempty"`
	// Where is an SQL condition on the fields of a release's records.
	Where string `json:"where,omitempty"`
	// Spec is either of them as it is typed: a condition, items with commas between, or @FILE with an item a line.
	Spec string `json:"spec,omitempty"`
}

// ExtractOptions say how a work is cut.
type ExtractOptions struct {
	// Registry and SourcesRoot say where releases are found, as in timeloom.OpenOptions.
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Volumes defaults to one for each value of By, or for each top-level section of a Text-Fabric work.
	Volumes   []Selection      `json:"volumes,omitempty"`
	Overwrite target.Overwrite `json:"overwrite,omitempty"`
	// DryRun makes every check and writes nothing.
	DryRun  bool `json:"dry_run,omitempty"`
	Threads int  `json:"threads,omitempty"`

	// By is a field of a release's records.
	By string `json:"by,omitempty"`
	// DropCrossing leaves out the tasks and dependencies that cross volumes, which are otherwise parked in them.
	DropCrossing bool `json:"drop_crossing,omitempty"`
	// Format defaults to the one that is closest to the release's.
	Format timef.Format `json:"format,omitempty"`

	// ByNumber, Features and Modules are for Text-Fabric, as in package fabric.
	ByNumber bool     `json:"by_number,omitempty"`
	Features []string `json:"features,omitempty"`
	Modules  []string `json:"modules,omitempty"`
}

// CollectOptions say how volumes are joined.
type CollectOptions struct {
	// Registry and SourcesRoot say where releases are found, as in timeloom.OpenOptions.
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Names, unless nil, has a name for each volume. An empty one is the default, the last part of its location.
	Names     []string         `json:"names,omitempty"`
	Overwrite target.Overwrite `json:"overwrite,omitempty"`
	Threads   int              `json:"threads,omitempty"`

	// Format and DatasetID are for releases. They default to what the volumes and their work suggest.
	Format    timef.Format `json:"format,omitempty"`
	DatasetID string       `json:"dataset_id,omitempty"`

	// The rest is for Text-Fabric, as in package fabric.
	VolumeType    string                       `json:"volume_type,omitempty"`
	VolumeFeature string                       `json:"volume_feature,omitempty"`
	MergeTypes    []string                     `json:"merge_types,omitempty"`
	FeatureMeta   map[string]map[string]string `json:"feature_meta,omitempty"`
}

// CarryOptions say what is carried from volumes to another dataset.
type CarryOptions struct {
	// Registry and SourcesRoot say where releases are found, as in timeloom.OpenOptions.
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Only limits what is carried to the annotations or features of these names. For Text-Fabric it is also the way
	// to carry a feature that is already there.
	Only      []string         `json:"only,omitempty"`
	Overwrite target.Overwrite `json:"overwrite,omitempty"`
	// Version is that of the new release. The default is the next patch.
	Version timef.Version `json:"version,omitzero"`
}

// MapOptions say what a [Map] translates.
type MapOptions struct {
	// Registry and SourcesRoot say where releases are found, as in timeloom.OpenOptions.
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Kind is what is named in a release: "record", the default, "signal", "task", or "position", a record's place in
	// the order from 0, as batches give it.
	Kind string `json:"kind,omitempty"`
	// Keys takes everything for a key. Otherwise a plain number is an ID, and any other text a key.
	Keys bool `json:"keys,omitempty"`
	// Missing says what happens to something that the second dataset lacks: "error", the default, "blank", or "drop",
	// which leaves out its row.
	Missing string `json:"missing,omitempty"`
}

// parsed returns the selection without a Spec and with a name. isCondition is nil where there can be none.
func (s Selection) parsed(isCondition func(spec string) bool) (Selection, error) {
	var err error
	spec := strings.TrimSpace(s.Spec)
	switch {
	case min(len(s.Items), 1)+min(len(s.Where), 1)+min(len(spec), 1) != 1:
		return s, invalid("volume %q needs exactly one list or condition that says what is in it", s.Name)
	case s.Where != "" && isCondition == nil:
		return s, invalid("volume %q: give a list of headings or values here, not a condition", s.Name)
	case strings.HasPrefix(spec, "@"):
		s.Items, err = readItems(spec[1:])
	case spec != "" && isCondition != nil && isCondition(spec):
		s.Where = spec
	case spec != "":
		list := csv.NewReader(strings.NewReader(strings.ReplaceAll(spec, "\n", ",")))
		list.TrimLeadingSpace, list.LazyQuotes = true, true
		s.Items, err = list.Read()
	}
	if s.Spec = ""; s.Name == "" {
		s.Name = strings.Join(s.Items, "-")
	}
	if err != nil {
		return s, fmt.Errorf("volume %q: %w", s.Name, err)
	}
	return s, nil
}

func readItems(path string) (items []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if items, err = column.Lines(file); err == nil && len(items) == 0 {
		err = invalid("%s is empty", path)
	}
	return items, err
}

// refuseOptions returns an error for the first of some options that is set, though it is for another kind of dataset.
func refuseOptions(isFor string, set map[string]bool) error {
	var names []string
	for name, isSet := range set {
		if isSet {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return invalid("%s applies to %s only", slices.Min(names), isFor)
}
