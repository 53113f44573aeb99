package timeloom

import (
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/timef"
)

// ImportSummary is what an import understood.
type ImportSummary struct {
	// Files counts the files that gave records, and Formats the same by format.
	Files   int64            `json:"files"`
	Formats map[string]int64 `json:"formats"`
	Records int64            `json:"records"`
	Events  int64            `json:"events"`
	Tasks   int64            `json:"tasks"`
	// First and Last are the times of the first and last step of all records that have a start time. They are in
	// UTC unless Zoneless.
	First    string `json:"first,omitempty"`
	Last     string `json:"last,omitempty"`
	Zoneless bool   `json:"zoneless"`

	Channels   []ImportedChannel `json:"channels"`
	Fields     []ImportedField   `json:"fields"`
	EventKinds []ImportedEvents  `json:"event_kinds"`
	// Label is the field that gave each record a task.
	Label string `json:"label,omitempty"`
	// Skipped lists the files that could not be read, if that was allowed.
	Skipped []SkippedFile `json:"skipped"`
	// Notes tell of all that was inferred, moved, unmatched, constant or dropped.
	Notes []string `json:"notes"`

	// Manifest is that of the new dataset, and nil after a dry run.
	Manifest *timef.Manifest `json:"-"`

	text string
}

// String describes the import for people, without the notes and the skipped files.
func (s *ImportSummary) String() string { return s.text }

// ImportedChannel describes the signals of one name and unit, over all records.
type ImportedChannel struct {
	Name string `json:"name"`
	// Unit is empty if unknown.
	Unit    string   `json:"unit"`
	DTypes  []string `json:"dtypes"`
	Records int64    `json:"records"`
	// Rates are such as "500Hz", "1min", "1mo", "irregular" and "ordinal".
	Rates    []string `json:"rates"`
	MinSteps int64    `json:"min_steps"`
	MaxSteps int64    `json:"max_steps"`
	// Missing is the share of steps that are null or NaN.
	Missing float64 `json:"missing"`
	// Min, Mean and Max are of the finite numbers, and nil without any.
	Min  *float64 `json:"min"`
	Mean *float64 `json:"mean"`
	Max  *float64 `json:"max"`
}

// ImportedField describes one field.
type ImportedField struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Records int64  `json:"records"`
	// Classes counts the records with each value, if the field has classes or few values.
	Classes []ClassCount `json:"classes,omitempty"`
}

// ImportedEvents describes the events of one name.
type ImportedEvents struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
	// Classes counts the events with each text, if there are few.
	Classes []ClassCount `json:"classes,omitempty"`
}

// SkippedFile is a file that could not be read.
type SkippedFile struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

func importSummary(s *summary.Summary, manifest *timef.Manifest) *ImportSummary {
	return &ImportSummary{
		Files: s.Files, Formats: s.Formats, Records: s.Records, Events: s.Events, Tasks: s.Tasks,
		First: s.First, Last: s.Last, Zoneless: s.Zoneless, Label: s.Label, Notes: s.Notes, Manifest: manifest, text: s.String(),
		Channels: each(s.Channels, func(c summary.Channel) ImportedChannel { return ImportedChannel(c) }),
		Fields: each(s.Fields, func(f summary.Field) ImportedField {
			return ImportedField{Name: f.Name, Type: f.Type, Records: f.Records, Classes: classCounts(f.Classes)}
		}),
		EventKinds: each(s.EventKinds, func(e summary.Events) ImportedEvents {
			return ImportedEvents{Name: e.Name, Count: e.Count, Classes: classCounts(e.Classes)}
		}),
		Skipped: each(s.Skipped, func(file summary.Skipped) SkippedFile { return SkippedFile(file) }),
	}
}
