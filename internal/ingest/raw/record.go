package raw

import "github.com/timeloom/timeloom/timef"

// Record is one recording or series, as its file describes it.
type Record struct {
	// Start is the time of offset zero in Unix microseconds, or nil if the file gives none.
	Start *int64
	// Zoneless says that Start is a wall-clock reading, counted as if it were UTC.
	Zoneless bool
	// Zone is as in [timef.Clock]. --timezone replaces it.
	Zone string
	// Channels are in the file's order. A record without channels only carries events, for --events.
	Channels []Channel
	Fields   []Field
	Events   []Event
	// Split is "train", "validation" or "test" if the file or its name says so (see [SplitOf]).
	Split string
	// Label names the field that the file declares to be the target. It then acts as --label.
	Label string
	// Classes are the values of that field in their declared order, if the file lists them.
	Classes []string
	// Metadata becomes the metadata of the stored record.
	Metadata map[string]any
	// Series is set if the record is rows of a table with a column for each channel.
	Series *Series
}

// Keys of [Record.Metadata], for a record without a date whose axis counts from its first stamp. They hold that stamp.
const (
	FirstTime      = "first_time_us"
	FirstStep      = "first_step"
	FirstTimeOfDay = "first_time_of_day_us"
)

// Channel is one signal of a record. Repeated and empty names are made distinct by the pipeline.
type Channel struct {
	Name string
	// Unit is the file's own text, or empty. The pipeline maps it and keeps the original.
	Unit  string
	DType timef.DType
	// Axis is the same pointer for channels that share their times.
	Axis *timef.Axis
	// Values must stay readable until the file is closed. Missing steps are nulls, and an enum gives its labels.
	Values timef.Values
	Audio  bool
	// TriggerMask is set for a channel of event codes, and selects the bits that hold the code.
	TriggerMask int64
	// Metadata becomes the metadata of the stored signal.
	Metadata map[string]any
	// Rows is set in a record that has a Series.
	Rows Rows
}

// AllBits is the [Channel.TriggerMask] of codes that have nothing beside them.
const AllBits = -1

// Field is a named fact about a record.
type Field struct {
	Name string
	// Value is a [Cell], bool, int64, float64, string or []string. A field that is int64 here and float64 or
	// string in another record is widened in all of them.
	Value any
}

// Cell is text whose type the file does not state. The field becomes a boolean or a number if that fits the
// cells of all records, and otherwise stays text as written. Empty cells are left out, and so are spellings
// of "missing" among numbers.
type Cell string

// Event is text at a point or over a span, in microseconds from the record's offset zero.
type Event struct {
	// Name is the kind of event, such as "stage" or "annotation".
	Name string
	Text string
	// Duration is 0 for a point.
	Onset, Duration int64
	// Metadata becomes the metadata of the stored annotation.
	Metadata map[string]any
}
