package timeloom

import (
	"context"

	"github.com/timeloom/timeloom/internal/volume"
)

// Provenance says what a volume or collection was made from.
type Provenance struct {
	// Role is "volume" or "collection".
	Role string `json:"role"`
	Name string `json:"name"`
	// Content is what selected a volume's records or sections, or the names of a collection's volumes.
	Content string `json:"content"`
	Works   []Work `json:"works"`
	// ParkedTasks and ParkedDependencies count what crosses the border of a release and waits to be collected.
	ParkedTasks        int64 `json:"parked_tasks"`
	ParkedDependencies int64 `json:"parked_dependencies"`
	// DroppedCrossing says that those were left out instead.
	DroppedCrossing bool `json:"dropped_crossing"`
}

// String sums up the provenance in a line.
func (p Provenance) String() string {
	return (&volume.Provenance{
		Role: p.Role, Name: p.Name, Content: p.Content,
		Works:       each(p.Works, func(work Work) volume.Work { return volume.Work{Name: work.Name} }),
		ParkedTasks: p.ParkedTasks, ParkedDependencies: p.ParkedDependencies, DroppedCrossing: p.DroppedCrossing,
	}).String()
}

// Work is a dataset that volumes were cut from.
type Work struct {
	// Name is the reference of a release, or the directory of a Text-Fabric work.
	Name     string `json:"name"`
	Checksum string `json:"checksum"`
}

func provenance(p *volume.Provenance) Provenance {
	works := []Work{}
	for _, work := range p.Works {
		if !work.Added {
			works = append(works, Work{Name: work.Name, Checksum: work.Checksum})
		}
	}
	return Provenance{
		Role: p.Role, Name: p.Name, Content: p.Content, Works: works,
		ParkedTasks: p.ParkedTasks, ParkedDependencies: p.ParkedDependencies, DroppedCrossing: p.DroppedCrossing,
	}
}

// Provenance says what the dataset was made from. It is nil unless the dataset is a volume or a collection.
func (d *Dataset) Provenance(ctx context.Context) (*Provenance, error) {
	stored, err := volume.Describe(ctx, d.reader)
	if stored == nil {
		return nil, err
	}
	return new(provenance(stored)), err
}

// ListedVolume is a volume or collection that [ListVolumes] found.
type ListedVolume struct {
	Location string `json:"location"`
	Provenance
}

// ListVolumes describes the volumes and collections in a directory or of a Text-Fabric work, or the one at location.
func ListVolumes(ctx context.Context, location string, opts *OpenOptions) ([]ListedVolume, error) {
	o := orDefault(opts)
	found, err := volume.List(ctx, location, volume.Lookup{Registry: o.Registry, SourcesRoot: o.SourcesRoot})
	return each(found, func(v volume.Listed) ListedVolume {
		return ListedVolume{Location: v.Location, Provenance: provenance(&v.Provenance)}
	}), err
}
