// Package summary tells what an import understood: its channels, times, fields, events and notes.
package summary

import (
	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/timef"
)

// Summary is what an import understood.
type Summary struct {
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

	Channels   []Channel `json:"channels"`
	Fields     []Field   `json:"fields"`
	EventKinds []Events  `json:"event_kinds"`
	// Label is the field that gave each record a task.
	Label string `json:"label,omitempty"`
	// Skipped lists the files that could not be read, if that was allowed.
	Skipped []Skipped `json:"skipped"`
	// Notes tell of all that was inferred, moved, unmatched, constant or dropped.
	Notes []string `json:"notes"`

	// Manifest is that of the new dataset, and nil after a dry run.
	Manifest *timef.Manifest `json:"-"`
}

// Channel describes the signals of one name and unit, over all records.
type Channel struct {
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

// Field describes one field.
type Field struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Records int64  `json:"records"`
	// Classes counts the records with each value, if the field has classes or few values.
	Classes []Count `json:"classes,omitempty"`
}

// Events describes the events of one name.
type Events struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
	// Classes counts the events with each text, if there are few.
	Classes []Count `json:"classes,omitempty"`
}

// Count says how often a value occurs.
type Count = catalog.Class

// Skipped is a file that could not be read.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// CountFile counts a file that gave records.
func CountFile(s *Summary, format string) {
	if s.Formats == nil {
		s.Formats = map[string]int64{}
	}
	s.Files++
	s.Formats[format]++
}
