package timeloom

import (
	"context"
	"io"

	"github.com/timeloom/timeloom/internal/volume"
)

// MapOptions say what a [Map] translates.
type MapOptions struct {
	// Registry and SourcesRoot are as in [OpenOptions].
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

// Map translates IDs, keys or Text-Fabric nodes from one dataset to a related one. It needs a call of Close.
type Map struct{ related *volume.Map }

// OpenMap relates any two of a work, its volumes and its collections.
func OpenMap(ctx context.Context, from, to string, opts *MapOptions) (*Map, error) {
	o := orDefault(opts)
	related, err := volume.OpenMap(ctx, from, to, volume.MapOptions{
		Lookup: volume.Lookup{Registry: o.Registry, SourcesRoot: o.SourcesRoot},
		Kind:   o.Kind, Keys: o.Keys, Missing: o.Missing,
	})
	if err != nil {
		return nil, err
	}
	return &Map{related}, nil
}

// Translate returns what each item is in the second dataset, or "" if it is missing there and that is allowed.
// An item that the first dataset lacks is always an error.
func (m *Map) Translate(ctx context.Context, items []string) ([]string, error) {
	return m.related.Translate(ctx, items)
}

// Rewrite copies a results file, delimited text or JSON Lines, with one column translated and all else unchanged.
// Without the name of a column, each line is one item.
func (m *Map) Rewrite(ctx context.Context, out io.Writer, in io.Reader, column string) error {
	return m.related.Rewrite(ctx, out, in, column)
}

// Close releases the datasets.
func (m *Map) Close() error {
	m.related.Close()
	return nil
}
