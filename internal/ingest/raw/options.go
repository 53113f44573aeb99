package raw

// Options are the user's choices that bear on how a file is read. A zero value means "not given".
type Options struct {
	// Time names the column of time stamps.
	Time string
	// Freq is a period such as "1min" or a rate such as "64Hz".
	Freq string
	// Series names the column that tells the series of a long table apart.
	Series string
	// Concat joins the tables of several files into one record, and ConcatBy those that agree in these fields.
	Concat   bool
	ConcatBy string
	// Pivot is TAG=VALUE: the column that names each row's channel, and the column of values.
	Pivot string
	// Where is an SQL condition that a row must meet.
	Where string
	// Sort sorts rows by time even where their order suggests a broken clock.
	Sort bool
	// FirstYear is the earliest year that two digits may mean.
	FirstYear int
	// DateFormat is the layout of dates.
	DateFormat string
	// Label names the field that holds each record's class or target.
	Label string
	// Lists names the columns whose cells are list or dictionary literals.
	Lists []string
	// Axes names the axes of an array, such as "record,time,channel".
	Axes string
	// Arrays chooses among the arrays of a file: NAME or NEW=NAME, where NAME may be a pattern.
	Arrays []string
	// KeepPatient stores all that a recording's header says of the patient.
	KeepPatient bool
	// KeepPartial keeps the whole frames of a file that is shorter than its header says.
	KeepPartial bool
	// RoundIntegers stores integers that no TimeF dtype holds exactly as the nearest float64.
	RoundIntegers bool
	// Timezone is the zone of stamps that have none, such as "Europe/Berlin".
	Timezone string
	// Threads is how many goroutines the reading of one file may use.
	Threads int

	// Separator, Decimal and Encoding describe delimited text.
	Separator, Decimal, Encoding string
	// Header is the number of the line that names the columns, or "none".
	Header string
	// Layout is "wide" for a column per channel, or "rows" for a series per row.
	Layout string
	// Sheet names the sheet of a workbook.
	Sheet string
	// Missing lists more spellings of a missing value, and NotMissing numbers that are real although they look like
	// codes for one. Each is VALUE or COLUMN=VALUE.
	Missing, NotMissing []string
	// Text names columns that hold text, whatever they look like.
	Text []string
	// Drop names columns to leave out.
	Drop []string
	// SkipBadRows leaves out rows that cannot be read.
	SkipBadRows bool
	// IsAddition says that the files are added to a dataset, and Earlier has its rules.
	Earlier    Rules
	IsAddition bool
	// Effects, if set, learns which flags are used.
	Effects *Effects `json:"-"`
}
