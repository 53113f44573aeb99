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

	"github.com/dustin/go-humanize/english"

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

// Work is a dataset that volumes were cut from.
type Work struct {
	// Name is the reference of a release, or the directory of a Text-Fabric work.
	Name     string `json:"name"`
	Checksum string `json:"checksum"`
}

// A placedWork is a dataset that the objects of a release came from.
type placedWork struct {
	Work
	// Added marks a volume or collection that is the origin of only what was added to it.
	Added bool `json:"added,omitempty"`
	// IDs says which IDs the work has and where they are now.
	IDs *Ranges `json:"ids,omitempty"`
	// Prefixed says that keys have been given a number and a colon in front.
	Prefixed bool `json:"prefixed_keys,omitempty"`
}

// storedProvenance is a Provenance as a release keeps it.
type storedProvenance struct {
	Provenance
	Works works `json:"works"`
}

// String sums up the provenance in a line.
func (p Provenance) String() string {
	text := fmt.Sprintf("%s %s (%s)", p.Role, p.Name, abridged(p.Content))
	if len(p.Works) > 0 {
		text += " of " + strings.Join(each(p.Works, func(w Work) string { return w.Name }), ", ")
	}
	switch {
	case p.DroppedCrossing:
		text += "; crossing tasks and dependencies were dropped"
	case p.ParkedTasks+p.ParkedDependencies > 0:
		text += fmt.Sprintf("; parked: %s, %s", english.Plural(int(p.ParkedTasks), "task", "tasks"), english.Plural(int(p.ParkedDependencies), "dependency", "dependencies"))
	}
	return text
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
	stored, err := readProvenance(ctx, r)
	if stored == nil {
		return nil, err
	}
	stored.Provenance.Works = stored.Works.roots()
	return &stored.Provenance, nil
}

func readProvenance(ctx context.Context, r *release.Reader) (*storedProvenance, error) {
	properties, err := r.Properties(ctx)
	text, stored := properties[provenanceProperty]
	if err != nil || !stored {
		return nil, err
	}
	var p storedProvenance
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

func (p *storedProvenance) storeIn(w *release.Writer) error {
	data, err := json.Marshal(p)
	w.SetProperty(provenanceProperty, string(data))
	return err
}
