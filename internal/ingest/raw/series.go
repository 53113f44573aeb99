package raw

import (
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/timef"
)

// Series tells how the rows of a table became a record, so that they can also continue a stored one.
type Series struct {
	// Keys are the fields that tell it from the other series, and Fields those that its other columns give.
	Keys, Fields []string
	// SpelledTwice says that the table has keys such as 1 and 01, which only their spelling tells apart.
	SpelledTwice bool
	// Split is what its files or their names say, even if all say the same.
	Split string
	Frame stamp.Frame
	Files []*File
	// Rules are shared by the records of one table.
	Rules *Rules
}

// Rows are a channel's values before any grid. Channels that share their rows have the same Stamps, which count in the
// series' frame, and are nil if it has none.
type Rows struct {
	Stamps timef.Offsets
	Values timef.Values
}

// Rules are what the files of a table have settled between them. A dataset stores them, because a day that is added
// later may be too short to settle them alike.
type Rules struct {
	// Series names the columns that tell the series apart, and Changing those that would be fields if they did not change.
	Series   []string `json:"series,omitempty"`
	Changing []string `json:"changing,omitempty"`
	// Text names the columns of text, and Missing has the codes that were found in each column of numbers.
	Text    []string             `json:"text,omitempty"`
	Missing map[string][]float64 `json:"missing,omitempty"`
	// Ranges have the lowest and highest value of each such column, against which an added code is judged.
	Ranges map[string][2]float64 `json:"ranges,omitempty"`
	// Counters names the columns that only count the rows, and HasHeader says that the files name their columns.
	Counters  []string `json:"counters,omitempty"`
	HasHeader bool     `json:"has_header,omitempty"`
	// DateOrder is as --date-format takes it.
	DateOrder string `json:"date_order,omitempty"`
	Decimal   byte   `json:"decimal,omitempty"`
	// ClockDigits is 4 or 6 if times of day are numbers such as 930 or 93000.
	ClockDigits int `json:"clock_digits,omitempty"`
	// Split is that of all files, if they agree. Frame is that of the first, and Stride the distance between step numbers.
	Split  string      `json:"split,omitempty"`
	Frame  stamp.Frame `json:"frame,omitempty"`
	Stride int64       `json:"stride,omitempty"`
}
