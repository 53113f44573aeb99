package timef

import (
	"encoding/json"
	"slices"
)

// ManifestName is the file that marks a directory as a whole release.
const ManifestName = "manifest.json"

// Format is a generation of TimeF.
type Format string

// The generations, oldest first. Timeloom reads all, and writes Format011 and FormatSchema3.
const (
	FormatSamples Format = "samples" // before timenet 0.1.0
	Format01      Format = "0.1"     // timenet 0.1.0
	Format011     Format = "0.11"    // timenet 0.11.0
	FormatSchema1 Format = "schema1" // the first with integer IDs
	FormatSchema2 Format = "schema2" // timenet 0.12
	FormatSchema3 Format = "schema3" // parents, imports and payload sources
	FormatSchema4 Format = "schema4" // schema3 with classification templates
)

// Backend is the kind of file that holds a release's values.
type Backend string

// The backends. Only Zarr holds tensors.
const (
	BackendParquet Backend = "parquet"
	BackendZarr    Backend = "zarr"
)

// File is one file of a release. In the first generation, Size may be -1 and Checksum empty: not recorded.
type File struct {
	Path     string `json:"path"`
	Checksum string `json:"checksum"`
	Size     int64  `json:"size"`
}

// Files lists a release's files by what they hold.
type Files struct {
	// Control is the one database, in the generations that have it.
	Control    []File
	TimeSeries []File
	Payloads   []File
	// Tables holds the Parquet control tables of the two oldest generations, by name.
	Tables map[string][]File
}

// All returns every file. The manifest is not among them.
func (f *Files) All() []File {
	all := slices.Concat(f.Control, f.TimeSeries, f.Payloads)
	for _, table := range controlTables {
		all = append(all, f.Tables[table]...)
	}
	return all
}

// Bytes returns the size of all files, as far as it is recorded.
func (f *Files) Bytes() (total int64) {
	for _, file := range f.All() {
		total += max(0, file.Size)
	}
	return total
}

var controlTables = []string{"samples", "records", "annotations", "time_series_index", "tasks"}

// AnnotationDescriptor is what all annotations with one name have in common.
type AnnotationDescriptor struct {
	Name string `json:"key"`
	// SpanType is "static", "point" or "interval".
	SpanType string `json:"annotation_type"`
	// ValueType is "bool", "int", "float", "str" or "list", and is empty for a marker.
	ValueType   string `json:"value_type"`
	Unit        string `json:"unit"`
	Description string `json:"description"`
}

// Schema sums up what kinds of things a release holds.
type Schema struct {
	Specs       []*Spec                `json:"specs"`
	Annotations []AnnotationDescriptor `json:"annotations"`
	TaskTypes   []TaskType             `json:"task_types"`
}

// Counts is the number of objects in a release, as its manifest states them.
type Counts struct {
	Records               int64              `json:"records"`
	Sources               int64              `json:"sources"`
	Signals               int64              `json:"signals"`
	Axes                  int64              `json:"axes"`
	AnnotationContents    int64              `json:"annotation_contents"`
	AnnotationOccurrences int64              `json:"annotation_occurrences"`
	Tasks                 map[TaskType]int64 `json:"tasks"`
	SignalChunks          int64              `json:"signal_chunks"`
	SignalsBySpec         map[string]int64   `json:"signals_by_spec"`
}

// AllTasks returns the number of tasks of all types.
func (c *Counts) AllTasks() (total int64) {
	for _, n := range c.Tasks {
		total += n
	}
	return total
}

// PayloadSource is another release whose files this one reads, with copies of their records.
type PayloadSource struct {
	Release Ref    `json:"release"`
	Files   []File `json:"files"`
}

// Manifest describes a release of any generation.
type Manifest struct {
	// Format is the generation as far as the manifest shows it: all that have integer IDs appear as FormatSchema3.
	Format Format
	Card   Card
	Files  Files
	Schema Schema
	Counts Counts
	// Backend holds the release's own values, in the Encodings given by spec type.
	Backend   Backend
	Encodings map[string]string
	// ParentCards holds the cards of the releases that objects were imported from, by alias, and Lineage
	// those of all ancestors.
	ParentCards map[string]Card
	Lineage     []Card
	// PayloadSources is sorted by release.
	PayloadSources []PayloadSource
	// Packages holds the versions of the software that built the release.
	Packages map[string]string
	// Raw is the text that was parsed, for what only one generation has.
	Raw json.RawMessage
}

// EffectiveAccess returns the strictest access level of the release and its ancestors.
func (m *Manifest) EffectiveAccess() Access {
	strictest := m.Card.Access
	for _, ancestor := range m.Lineage {
		if slices.Index(accessLevels, ancestor.Access) > slices.Index(accessLevels, strictest) {
			strictest = ancestor.Access
		}
	}
	return strictest
}
