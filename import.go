package timeloom

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// ImportOptions tune [Import]. Each is a flag of `timeloom import`, and docs/import.md explains them.
type ImportOptions struct {
	StorageOptions
	// Card gets defaults for what it lacks: an ID and a name after the directory, version 1.0.0, and no licence.
	Card timef.Card `json:"card"`
	// DryRun reads every value and writes nothing.
	DryRun bool `json:"dry_run,omitempty"`

	// Time names the column of time stamps, and Series the column that tells the series of a long table apart.
	Time   string `json:"time,omitempty"`
	Series string `json:"series,omitempty"`
	// Concat makes one record of tables that continue each other, and ConcatBy one for each value of a field.
	Concat   bool   `json:"concat,omitempty"`
	ConcatBy string `json:"concat_by,omitempty"`
	// Pivot is TAG=VALUE, and makes a channel of each tag.
	Pivot string `json:"pivot,omitempty"`
	// Where is an SQL condition that keeps rows, such as "quality = 'Good'".
	Where string `json:"where,omitempty"`
	// Sort sorts rows by time even where their order suggests a broken clock or several series.
	Sort bool `json:"sort,omitempty"`
	// FirstYear is the earliest year that two digits may mean.
	FirstYear int `json:"first_year,omitempty"`
	// Freq is a period such as "1min" or a rate such as "64Hz". Stamps move to the nearest slot of its grid.
	Freq string `json:"freq,omitempty"`
	// DateFormat is the layout of stamps, such as "%d/%m/%Y", "dmy" or "unix-ms".
	DateFormat string `json:"date_format,omitempty"`
	// Timezone is the zone of times that have none, such as "Europe/Berlin".
	Timezone string `json:"timezone,omitempty"`

	// Fields is a regular expression whose named groups, found in a file's name, become fields.
	Fields string `json:"fields,omitempty"`
	// Join lists tables whose columns become fields, and Tasks tables of prompts and answers.
	Join  []string `json:"join,omitempty"`
	Tasks []string `json:"tasks,omitempty"`
	// Events lists NAME=FILES.
	Events []string `json:"events,omitempty"`
	// Epoch is how long each stage lasts, such as "30s", in files of events that give a stage on each line.
	Epoch string `json:"epoch,omitempty"`
	// Triggers lists the trigger channels that become events: CHANNEL or NAME=CHANNEL.
	Triggers []string `json:"triggers,omitempty"`
	// On pairs records with all three: FIELD, FIELD=COLUMN, or several of these with commas between.
	// Semicolons give each Join its own, as in "store;item".
	On string `json:"on,omitempty"`
	// List names the fields whose text is a list or a dictionary.
	List []string `json:"list,omitempty"`
	// Label names the field that also gives each record a task.
	Label string `json:"label,omitempty"`

	// Separator, Decimal and Encoding describe delimited text, where they are not to be detected.
	Separator string `json:"separator,omitempty"`
	Decimal   string `json:"decimal,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	// Header is the number of the line that names the columns, or "none".
	Header string `json:"header,omitempty"`
	// Layout is "wide" for a column per channel, or "rows" for a series per row.
	Layout string `json:"layout,omitempty"`
	// Sheet names the sheet of a workbook.
	Sheet string `json:"sheet,omitempty"`
	// Missing lists more spellings of a missing value, and NotMissing numbers such as -999 that are real. Each is
	// VALUE or COLUMN=VALUE.
	Missing    []string `json:"missing,omitempty"`
	NotMissing []string `json:"not_missing,omitempty"`
	// Text names columns and fields that hold text whatever they look like, and Drop columns to leave out.
	Text []string `json:"text,omitempty"`
	Drop []string `json:"drop,omitempty"`
	// Axes names the axes of a NumPy array in order, such as "record,time,channel".
	Axes string `json:"axes,omitempty"`
	// Arrays chooses among the arrays of HDF5, MATLAB and NetCDF files: NAME or NEW=NAME, where NAME may be a pattern.
	Arrays []string `json:"arrays,omitempty"`
	// KeepPatient stores the patient text of an EDF header, which may hold a name and a birth date.
	KeepPatient bool `json:"keep_patient,omitempty"`

	// SkipBad goes on past files that cannot be read, and SkipBadRows past rows.
	SkipBad     bool `json:"skip_bad,omitempty"`
	SkipBadRows bool `json:"skip_bad_rows,omitempty"`
	// KeepPartial keeps the whole frames of a file that is shorter than its header says.
	KeepPartial bool `json:"keep_partial,omitempty"`
	// RoundIntegers stores integers that no TimeF dtype holds exactly as the nearest float64.
	RoundIntegers bool `json:"round_integers,omitempty"`
}

func (o *ImportOptions) internal() *ingest.Options {
	return &ingest.Options{
		Fields: o.Fields, Join: o.Join, Tasks: o.Tasks, Events: o.Events, Epoch: o.Epoch, Triggers: o.Triggers, On: o.On, SkipBad: o.SkipBad,
		Options: raw.Options{
			Time: o.Time, Series: o.Series, Freq: o.Freq, DateFormat: o.DateFormat, Timezone: o.Timezone,
			Concat: o.Concat, ConcatBy: o.ConcatBy, Pivot: o.Pivot, Where: o.Where, Sort: o.Sort, FirstYear: o.FirstYear, NotMissing: o.NotMissing,
			Lists: o.List, Label: o.Label, Separator: o.Separator, Decimal: o.Decimal, Encoding: o.Encoding,
			Header: o.Header, Layout: o.Layout, Sheet: o.Sheet, Missing: o.Missing, Text: o.Text, Drop: o.Drop, Axes: o.Axes,
			Arrays: o.Arrays, KeepPatient: o.KeepPatient,
			SkipBadRows: o.SkipBadRows, KeepPartial: o.KeepPartial, RoundIntegers: o.RoundIntegers, Threads: o.Threads,
		},
	}
}

// What an import reports.
type (
	// ImportSummary is what an import understood. Its String method describes it for people.
	ImportSummary = summary.Summary
	// ImportedChannel describes the signals of one name and unit, over all records.
	ImportedChannel = summary.Channel
	// ImportedField describes one field.
	ImportedField = summary.Field
	// ImportedEvents describes the events of one name.
	ImportedEvents = summary.Events
	// SkippedFile is a file that could not be read.
	SkippedFile = summary.Skipped
)

// Import makes a dataset in dir from files, folders, archives and patterns, in that order. The dataset appears whole
// or not at all. An error in the files is a timef.ErrInvalid that names the file and the place.
func Import(ctx context.Context, files []string, dir string, opts *ImportOptions) (*ImportSummary, error) {
	options := orDefault(opts)
	if err := options.internal().Check(); err != nil {
		return nil, err
	}
	if options.DryRun {
		return ingest.DryRun(ctx, files, options.internal())
	}
	settings, err := options.writerFor(dir, files)
	if err != nil {
		return nil, err
	}
	settings.FreshRecords = true
	writer, err := release.NewWriter(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	options.storeIn(writer, dir)
	summary, err := ingest.Run(ctx, files, options.internal(), writer)
	if err != nil {
		return nil, err
	}
	if summary.Manifest, err = writer.Commit(ctx); err != nil {
		return nil, err
	}
	return summary, nil
}

// writerFor returns the settings of a writer for what the files hold, if dir may take it.
func (o *ImportOptions) writerFor(dir string, files []string) (release.WriterOptions, error) {
	settings := o.writerOptions(dir)
	settings.Card, settings.Infer = o.Card, true
	return settings, o.checkReplaced(dir, slices.Concat(files, o.Join, o.Tasks), o.Events)
}
