package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/volume"
)

// The options and results of the functions on volumes.
type (
	// ExtractOptions say how a work is cut.
	ExtractOptions = volume.ExtractOptions
	// VolumeSelection says what makes one volume. It has one of Items, Where and Spec.
	VolumeSelection = volume.Selection
	// CollectOptions say how volumes are joined.
	CollectOptions = volume.CollectOptions
	// Volume describes a volume or collection that was asked for.
	Volume = volume.Result
	// CarryOptions say what is carried from volumes to another dataset.
	CarryOptions = volume.CarryOptions
	// Carried says what [Carry] wrote.
	Carried = volume.Carried
	// MapOptions say what a [Map] translates.
	MapOptions = volume.MapOptions
	// Map translates IDs, keys or Text-Fabric nodes from one dataset to a related one. It needs a call of Close.
	Map = volume.Map
	// Provenance says what a volume or collection was made from.
	Provenance = volume.Provenance
	// Work is a dataset that volumes were cut from.
	Work = volume.Work
	// ListedVolume is a volume or collection that [ListVolumes] found.
	ListedVolume = volume.Listed
	// Overwrite says what happens to an output directory that is not empty.
	Overwrite = target.Overwrite
)

// The choices of [Overwrite].
const (
	OverwriteRefuse  = target.Refuse  // the whole call fails
	OverwriteKeep    = target.Keep    // the directory stays as it is
	OverwriteReplace = target.Replace // the directory is swapped for the new one, once that is complete
)

// Extract cuts a work into volumes, each an ordinary dataset in dir/NAME, and returns them sorted by name. The work is
// a TimeF dataset, named as for [Open], or a Text-Fabric directory; docs/volumes.md describes both. What crosses
// volumes is parked in them for [Collect]. All checks come before the first write.
func Extract(ctx context.Context, work, dir string, opts *ExtractOptions) ([]Volume, error) {
	return volume.Extract(ctx, work, dir, orDefault(opts))
}

// Collect joins volumes, collections or whole datasets into a dataset in dir. What has one origin becomes one again,
// and what was parked is restored. The value files of releases are linked or copied, and not decoded.
// A directory of volumes stands for all of them.
func Collect(ctx context.Context, volumes []string, dir string, opts *CollectOptions) (Volume, error) {
	return volume.Collect(ctx, volumes, dir, orDefault(opts))
}

// Carry takes the annotations or features that were added to some datasets over to a related one, usually from
// volumes to their work. It writes to dir a new version of that release, or a module for that Text-Fabric dataset.
func Carry(ctx context.Context, from []string, to, dir string, opts *CarryOptions) (Carried, error) {
	return volume.Carry(ctx, from, to, dir, orDefault(opts))
}

// OpenMap relates any two of a work, its volumes and its collections.
func OpenMap(ctx context.Context, from, to string, opts *MapOptions) (*Map, error) {
	return volume.OpenMap(ctx, from, to, orDefault(opts))
}

// Provenance says what the dataset was made from. It is nil unless the dataset is a volume or a collection.
func (d *Dataset) Provenance(ctx context.Context) (*Provenance, error) {
	return volume.Describe(ctx, d.reader)
}

// ListVolumes describes the volumes and collections in a directory or of a Text-Fabric work, or the one at location.
func ListVolumes(ctx context.Context, location string, opts *OpenOptions) ([]ListedVolume, error) {
	o := orDefault(opts)
	return volume.List(ctx, location, o.Registry, o.SourcesRoot)
}
