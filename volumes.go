package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/volume"
)

// The functions of this file take TimeF datasets, named as for [Open], and Text-Fabric directories alike.
// docs/volumes.md describes every option.
type (
	// ExtractOptions say how a work is cut: by the field By, or into Volumes.
	ExtractOptions = volume.ExtractOptions
	// VolumeSelection names a volume and says what is in it: a list of Items, or the records Where a condition holds.
	VolumeSelection = volume.Selection
	// CollectOptions say how volumes are joined.
	CollectOptions = volume.CollectOptions
	// MapOptions say what Kind of thing a [Map] translates, and what happens to one that is Missing.
	MapOptions = volume.MapOptions
	// CarryOptions say what [Carry] takes.
	CarryOptions = volume.CarryOptions
	// Lookup is the part of these options that has the Registry and SourcesRoot of [OpenOptions].
	Lookup = volume.Lookup

	// Volume has the Name, Location and counts of a volume or collection that was asked for.
	Volume = volume.Result
	// Provenance says what a volume or collection was made from.
	Provenance = volume.Provenance
	// ListedVolume is a Location with its [Provenance].
	ListedVolume = volume.Listed
	// Carried has the Location that [Carry] wrote, and the Names of what it carried.
	Carried = volume.Carried
	// Map translates IDs, keys or nodes: a list with Translate, and a column of a results file with Rewrite.
	// It needs a call of Close.
	Map = volume.Map
	// Overwrite says what happens to an output directory that is not empty.
	Overwrite = target.Overwrite
)

// The choices of [Overwrite].
const (
	OverwriteRefuse  = target.Refuse  // the whole call fails
	OverwriteKeep    = target.Keep    // the directory stays as it is
	OverwriteReplace = target.Replace // the directory is swapped for the new one, once that is complete
)

// Extract cuts a work into volumes, each an ordinary dataset in dir/NAME, and returns them sorted by name.
// What crosses volumes is parked in them for [Collect]. All checks come before the first write.
func Extract(ctx context.Context, work, dir string, opts *ExtractOptions) ([]Volume, error) {
	return volume.Extract(ctx, work, dir, orDefault(opts))
}

// Collect joins volumes, collections or whole datasets into a dataset in dir. What has one origin becomes one again,
// and what was parked is restored. The value files of releases are linked or copied, and not decoded.
// A directory of volumes stands for all of them.
func Collect(ctx context.Context, volumes []string, dir string, opts *CollectOptions) (Volume, error) {
	return volume.Collect(ctx, volumes, dir, orDefault(opts))
}

// OpenMap relates any two of a work, its volumes and its collections.
func OpenMap(ctx context.Context, from, to string, opts *MapOptions) (*Map, error) {
	return volume.OpenMap(ctx, from, to, orDefault(opts))
}

// Carry takes the annotations or features that were added to some datasets over to a related one, usually from
// volumes to their work. It writes to dir a new version of that release, or a module for that Text-Fabric dataset.
func Carry(ctx context.Context, from []string, to, dir string, opts *CarryOptions) (Carried, error) {
	return volume.Carry(ctx, from, to, dir, orDefault(opts))
}

// ListVolumes describes the volumes and collections in a directory or of a Text-Fabric work, or the one at location.
func ListVolumes(ctx context.Context, location string, lookup *Lookup) ([]ListedVolume, error) {
	return volume.List(ctx, location, orDefault(lookup))
}

// Provenance says what the dataset was made from. It is nil unless the dataset is a volume or a collection.
func (d *Dataset) Provenance(ctx context.Context) (*Provenance, error) {
	return volume.Describe(ctx, d.reader)
}
