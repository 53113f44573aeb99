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

// Lookup says where releases are found that are not named by path or URL.
type Lookup struct {
	// Registry is the directory or URL in which org/name[@version] is looked up. The default is TIMELOOM_REGISTRY.
	Registry string
	// SourcesRoot is the registry that holds a release's payload sources, if that is not the one it lies in.
	SourcesRoot string
}

// Selection says what makes one volume. It has one of Items, Where and Spec.
type Selection struct {
	// Name is that of the volume's directory. It defaults to the items joined by "-".
	Name string
	// Items are headings of a Text-Fabric work. For a release they are values of the field By, or without that
	// records' IDs, ranges of IDs such as "5-9", and keys.
	Items []string
	// Where is an SQL condition on the fields of a release's records.
	Where string
	// Spec is either of them as it is typed: a condition, items with commas between, or @FILE with an item a line.
	Spec string
}

// ExtractOptions say how a work is cut.
type ExtractOptions struct {
	Lookup
	// Volumes defaults to one for each value of By, or for each top-level section of a Text-Fabric work.
	Volumes   []Selection
	Overwrite target.Overwrite
	// DryRun makes every check and writes nothing.
	DryRun  bool
	Threads int

	// By is a field of a release's records.
	By string
	// DropCrossing leaves out the tasks and dependencies that cross volumes, which are otherwise parked in them.
	DropCrossing bool
	// Format defaults to the one that is closest to the release's.
	Format timef.Format

	// ByNumber, Features and Modules are for Text-Fabric, as in the package fabric.
	ByNumber bool
	Features []string
	Modules  []string
}

// CollectOptions say how volumes are joined.
type CollectOptions struct {
	Lookup
	// Names, unless nil, has a name for each volume. An empty one is the default, the last part of its location.
	Names     []string
	Overwrite target.Overwrite
	Threads   int

	// Format and DatasetID are for releases. They default to what the volumes and their work suggest.
	Format    timef.Format
	DatasetID string

	// The rest is for Text-Fabric, as in the package fabric.
	VolumeType    string
	VolumeFeature string
	MergeTypes    []string
	FeatureMeta   map[string]map[string]string
}

// CarryOptions say what is carried from volumes to another dataset.
type CarryOptions struct {
	Lookup
	// Only limits what is carried to the annotations or features of these names. For Text-Fabric it is also the way
	// to carry a feature that the goal already has.
	Only      []string
	Overwrite target.Overwrite
	// Version is that of the new release. The default is the goal's next patch version.
	Version string
}

// MapOptions say what a Map translates.
type MapOptions struct {
	Lookup
	// Kind is what is named in a release: "record", the default, "signal", "task", or "position", a record's place in
	// the order from 0, as batches give it.
	Kind string
	// Keys takes everything for a key. Otherwise a plain number is an ID, and any other text a key.
	Keys bool
	// Missing says what happens to something that the second dataset lacks: "error", the default, "blank", or "drop",
	// which leaves out its row.
	Missing string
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
