// Package volume cuts releases into volumes, joins volumes into collections, and translates between them.
//
// A volume or collection is an ordinary release. Its objects have the IDs that they have in their work, moved by a
// constant if there are several works, so a short list of works gives the origin of every object.
package volume

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/timeloom/timeloom/internal/release"
)

// What a volume or collection stores besides its objects.
const (
	provenanceProperty = "provenance"

	parkedTaskAside = "parked_task"  // a parkedTask, by its ID
	parentsAside    = "task_parents" // all parents of a task that lacks some here
	volumeAside     = "volume"       // in a collection, the name of the volume that a record came from
)

// The roles of a dataset.
const (
	RoleVolume     = "volume"
	RoleCollection = "collection"
)

// Provenance says what a volume or collection was made from.
type Provenance struct {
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

// Work is a dataset that objects came from.
type Work struct {
	// Name is the reference of a release, or the directory of a Text-Fabric work.
	Name     string `json:"name"`
	Checksum string `json:"checksum"`
	// Added marks a volume or collection that is the origin of only what was added to it.
	Added bool `json:"added,omitempty"`
	// IDs says, for a release, which IDs the work has and where they are now.
	IDs *Ranges `json:"ids,omitempty"`
	// Prefixed says that keys have been given a number and a colon in front.
	Prefixed bool `json:"prefixed_keys,omitempty"`
}

// String sums up the provenance in a line.
func (p *Provenance) String() string {
	var works []string
	for _, w := range p.Works {
		if !w.Added {
			works = append(works, w.Name)
		}
	}
	text := fmt.Sprintf("%s %s (%s)", p.Role, p.Name, abridged(p.Content))
	if len(works) > 0 {
		text += " of " + strings.Join(works, ", ")
	}
	switch {
	case p.DroppedCrossing:
		text += "; crossing tasks and dependencies were dropped"
	case p.ParkedTasks+p.ParkedDependencies > 0:
		text += fmt.Sprintf("; parked: %s, %s", counted(p.ParkedTasks, "task", "tasks"), counted(p.ParkedDependencies, "dependency", "dependencies"))
	}
	return text
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func abridged(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}

// Describe returns the provenance of a release, or nil if it is neither a volume nor a collection.
func Describe(ctx context.Context, r *release.Reader) (*Provenance, error) {
	properties, err := r.Properties(ctx)
	text, stored := properties[provenanceProperty]
	if err != nil || !stored {
		return nil, err
	}
	var p Provenance
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return nil, errStored(r, "provenance", err)
	}
	for _, w := range p.Works {
		if w.IDs == nil {
			return nil, errStored(r, "provenance", fmt.Errorf("%s has no IDs", w.Name))
		}
	}
	return &p, nil
}

func (p *Provenance) storeIn(w *release.Writer) error {
	data, err := json.Marshal(p)
	w.SetProperty(provenanceProperty, string(data))
	return err
}
