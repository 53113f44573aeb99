package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/volume"
	"github.com/timeloom/timeloom/timef"
)

// Overwrite says what happens to an output directory that is not empty.
type Overwrite string

// The choices of [Overwrite].
const (
	OverwriteRefuse  Overwrite = ""        // the whole call fails
	OverwriteKeep    Overwrite = "keep"    // the directory stays as it is
	OverwriteReplace Overwrite = "replace" // the directory is swapped for the new one, once that is complete
)

// Volume describes a volume or collection that was asked for.
type Volume struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	// New is false if the directory existed and was kept. The counts are then zero.
	New bool `json:"new"`
	// Records and Tasks are counted for a release, Slots and Nodes for Text-Fabric.
	Records int64 `json:"records"`
	Tasks   int64 `json:"tasks"`
	Slots   int64 `json:"slots"`
	Nodes   int64 `json:"nodes"`
	// Parked counts the tasks and dependencies, or the edges, that cross the border and wait to be collected.
	Parked int64 `json:"parked"`
}

// VolumeSelection says what makes one volume. It has one of Items, Where and Spec.
type VolumeSelection struct {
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
	// Registry and SourcesRoot are as in [OpenOptions].
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Volumes defaults to one for each value of By, or for each top-level section of a Text-Fabric work.
	Volumes   []VolumeSelection `json:"volumes,omitempty"`
	Overwrite Overwrite         `json:"overwrite,omitempty"`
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

// Extract cuts a work into volumes, each an ordinary dataset in dir/NAME, and returns them sorted by name. The work is
// a TimeF dataset, named as for [Open], or a Text-Fabric directory; docs/volumes.md describes both. What crosses
// volumes is parked in them for [Collect]. All checks come before the first write.
func Extract(ctx context.Context, work, dir string, opts *ExtractOptions) ([]Volume, error) {
	o := orDefault(opts)
	volumes, err := volume.Extract(ctx, work, dir, volume.ExtractOptions{
		Lookup:    volume.Lookup{Registry: o.Registry, SourcesRoot: o.SourcesRoot},
		Volumes:   each(o.Volumes, func(s VolumeSelection) volume.Selection { return volume.Selection(s) }),
		Overwrite: target.Overwrite(o.Overwrite), DryRun: o.DryRun, Threads: o.Threads,
		By: o.By, DropCrossing: o.DropCrossing, Format: o.Format, ByNumber: o.ByNumber, Features: o.Features, Modules: o.Modules,
	})
	return each(volumes, func(v volume.Result) Volume { return Volume(v) }), err
}

// CollectOptions say how volumes are joined.
type CollectOptions struct {
	// Registry and SourcesRoot are as in [OpenOptions].
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Names, unless nil, has a name for each volume. An empty one is the default, the last part of its location.
	Names     []string  `json:"names,omitempty"`
	Overwrite Overwrite `json:"overwrite,omitempty"`
	Threads   int       `json:"threads,omitempty"`

	// Format and DatasetID are for releases. They default to what the volumes and their work suggest.
	Format    timef.Format `json:"format,omitempty"`
	DatasetID string       `json:"dataset_id,omitempty"`

	// The rest is for Text-Fabric, as in package fabric.
	VolumeType    string                       `json:"volume_type,omitempty"`
	VolumeFeature string                       `json:"volume_feature,omitempty"`
	MergeTypes    []string                     `json:"merge_types,omitempty"`
	FeatureMeta   map[string]map[string]string `json:"feature_meta,omitempty"`
}

// Collect joins volumes, collections or whole datasets into a dataset in dir. What has one origin becomes one again,
// and what was parked is restored. The value files of releases are linked or copied, and not decoded.
// A directory of volumes stands for all of them.
func Collect(ctx context.Context, volumes []string, dir string, opts *CollectOptions) (Volume, error) {
	o := orDefault(opts)
	collection, err := volume.Collect(ctx, volumes, dir, volume.CollectOptions{
		Lookup: volume.Lookup{Registry: o.Registry, SourcesRoot: o.SourcesRoot},
		Names:  o.Names, Overwrite: target.Overwrite(o.Overwrite), Threads: o.Threads, Format: o.Format, DatasetID: o.DatasetID,
		VolumeType: o.VolumeType, VolumeFeature: o.VolumeFeature, MergeTypes: o.MergeTypes, FeatureMeta: o.FeatureMeta,
	})
	return Volume(collection), err
}

// CarryOptions say what is carried from volumes to another dataset.
type CarryOptions struct {
	// Registry and SourcesRoot are as in [OpenOptions].
	Registry    string `json:"registry,omitempty"`
	SourcesRoot string `json:"sources_root,omitempty"`

	// Only limits what is carried to the annotations or features of these names. For Text-Fabric it is also the way
	// to carry a feature that is already there.
	Only      []string  `json:"only,omitempty"`
	Overwrite Overwrite `json:"overwrite,omitempty"`
	// Version is that of the new release. The default is the next patch.
	Version timef.Version `json:"version,omitzero"`
}

// Carried says what [Carry] wrote.
type Carried struct {
	Location string `json:"location"`
	// Names are those of the annotations or features.
	Names []string `json:"names"`
}

// Carry takes the annotations or features that were added to some datasets over to a related one, usually from
// volumes to their work. It writes to dir a new version of that release, or a module for that Text-Fabric dataset.
func Carry(ctx context.Context, from []string, to, dir string, opts *CarryOptions) (Carried, error) {
	o := orDefault(opts)
	options := volume.CarryOptions{
		Lookup: volume.Lookup{Registry: o.Registry, SourcesRoot: o.SourcesRoot},
		Only:   o.Only, Overwrite: target.Overwrite(o.Overwrite),
	}
	if o.Version != (timef.Version{}) {
		options.Version = o.Version.String()
	}
	carried, err := volume.Carry(ctx, from, to, dir, options)
	return Carried(carried), err
}
