package ingest

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/release"
)

const notesProperty = "import_notes"

// withSkipped returns the notes, and one for each of the first skipped files.
func withSkipped(s *summary.Summary) []string {
	const mostSkipped = 100
	notes := slices.Clone(s.Notes)
	for _, skipped := range s.Skipped[:min(len(s.Skipped), mostSkipped)] {
		notes = append(notes, "skipped "+skipped.File+": "+skipped.Reason)
	}
	if more := len(s.Skipped) - mostSkipped; more > 0 {
		notes = append(notes, "skipped "+cell.Count(more, "more file"))
	}
	return notes
}

func storeNotes(writer Writer, notes []string) {
	encoded, _ := json.Marshal(notes) // Texts cannot fail.
	writer.SetProperty(notesProperty, string(encoded))
}

// Notes returns the notes of the import that made a dataset.
func Notes(ctx context.Context, r *release.Reader) ([]string, error) {
	notes := []string{}
	properties, err := r.Properties(ctx)
	if encoded := properties[notesProperty]; err == nil && encoded != "" {
		err = json.Unmarshal([]byte(encoded), &notes)
	}
	return notes, err
}
