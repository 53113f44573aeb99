package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/timef"
)

func importCommand(a *app) *cobra.Command {
	var dir, version string
	var options timeloom.ImportOptions
	command := &cobra.Command{
		Use:   "import FILES... -o DIR",
		Short: "Make a dataset from raw files",
		Long: `Import makes a TimeF dataset from files, folders, patterns, and .zip or .tar archives, compressed or not.
It prints what it understood, with a note and a flag for all that it inferred.

The format is detected:
  recordings  WFDB, EDF, EDF+, BDF, WAV, FLAC
  tables      CSV and other delimited text, .xlsx, Parquet, Arrow, JSON, JSON Lines
  benchmarks  .ts, .tsf, UCR .tsv, GluonTS
  arrays      .npy, .npz

These are read through Python, once pip has installed the extra in brackets:
  [eeg]       BrainVision, EEGLAB, FIF, GDF, BIDS folders
  [hdf5]      HDF5, MATLAB
  [netcdf]    NetCDF`,
		Example: `  timeloom import sensors.csv --time date --freq 1min -o sensors
  timeloom import sales.xlsx --series store,item --date-format dmy --missing price=0 --dry-run
  timeloom import days/ --pivot tag=value --where "quality = 'Good'" --concat -o plant
  timeloom import beats.csv --layout rows --label column_188 --freq 125Hz -o beats
  timeloom import ecgs --fields '(?P<id>\d+)' --join labels.csv --on id --label diagnosis -o ecg
  timeloom import night.edf --events stage=hypnogram.edf -o sleep`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, files []string) (err error) {
			if dir == "" && !options.DryRun {
				return usagef("give the dataset's directory with -o DIR, or --dry-run")
			}
			if options.Card.Version, err = checkCardFlags(options.Card, version); err != nil {
				return usageError{err}
			}
			options.Threads = a.threads
			result, err := timeloom.Import(command.Context(), files, dir, &options)
			if err != nil {
				return err
			}
			return a.printImport(dir, result)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&dir, "output", "o", "", "the new dataset's `DIR`")
	flags.BoolVar(&options.DryRun, "dry-run", false, "read everything and print the summary, but write nothing")
	readingFlags(command, &options)
	flags.StringVar(&options.Card.DatasetID, "id", "", "the dataset's `ORG/NAME` (default: local/DIR)")
	flags.StringVar(&version, "version", "", "its version, as `X.Y.Z` (default: 1.0.0)")
	flags.StringVar(&options.Card.License, "license", "", "its licence, as an `SPDX` name such as CC-BY-4.0 (default: other, recorded as not given)")
	flags.StringVar(&options.Card.LicenseURL, "license-url", "", "the `URL` of a licence that has no such name")
	flags.StringVar(&options.Card.Description, "description", "", "its description, as `TEXT`")
	storageFlags(command, &options.StorageOptions, string(timef.Format011))
	return command
}

// readingFlags are shared by import and edit.
func readingFlags(command *cobra.Command, options *timeloom.ImportOptions) {
	flags := command.Flags()
	flags.StringVar(&options.Time, "time", "", "the `COLUMN` of time stamps; several, as in date,clock; or none (default: detected)")
	flags.StringVar(&options.Freq, "freq", "", "the `STEP`, such as 1min or 64Hz; stamps move to the nearest slot, and empty slots are missing")
	flags.StringVar(&options.Series, "series", "", "the `COLUMN` that names the series in a long table, or several, as in store,item")
	flags.StringVar(&options.Pivot, "pivot", "", "make a channel of each tag, given the columns of tags and values as `TAG=VALUE`")
	flags.StringVar(&options.Where, "where", "", "keep the rows that meet an SQL `CONDITION`, such as \"quality = 'Good'\"")
	flags.BoolVar(&options.Concat, "concat", false, "make one record of tables that continue each other")
	flags.StringVar(&options.ConcatBy, "concat-by", "", "make one record of the tables that share this `FIELD`")
	flags.StringVar(&options.DateFormat, "date-format", "", "the `LAYOUT` of stamps: "+stamp.FormatHelp)
	flags.StringVar(&options.Timezone, "timezone", "", "the `ZONE` of times that have none, such as Europe/Berlin")
	flags.IntVar(&options.FirstYear, "first-year", 0, "the earliest `YEAR` that two digits may mean (default: 1969, and none in the future)")
	flags.BoolVar(&options.Sort, "sort", false, "sort rows by time even where their order suggests a broken clock or several series")

	flags.StringVar(&options.Fields, "fields", "", "a `REGEX` whose named groups, found in the file's name, become fields")
	flags.StringArrayVar(&options.Join, "join", nil, "a `TABLE` whose columns become fields")
	flags.StringArrayVar(&options.Events, "events", nil, "events from EDF+, WFDB annotations or tables, as `NAME=FILES`")
	flags.StringArrayVar(&options.Tasks, "tasks", nil, "a `TABLE` of prompts and answers")
	flags.Func("on", "the `FIELD` that pairs records with --join, --events and --tasks; or FIELD=COLUMN; once, or once for each --join", func(text string) error {
		options.On = strings.TrimPrefix(options.On+";"+text, ";")
		return nil
	})
	flags.StringArrayVar(&options.List, "list", nil, "a `FIELD` whose list or dictionary becomes its items or keys")
	flags.StringVar(&options.Label, "label", "", "a `FIELD` that also gives each record a task")
	flags.StringVar(&options.Epoch, "epoch", "", "the `LENGTH` of each stage, such as 30s, in files of --events that give one a line")
	flags.StringArrayVar(&options.Triggers, "triggers", nil, "a trigger `CHANNEL` to turn into events, or NAME=CHANNEL")

	flags.StringVar(&options.Separator, "separator", "", "the `CHARACTER` between cells (default: detected)")
	choiceFlag(command, &options.Decimal, "decimal", "the decimal mark (default: detected)", ".", ",")
	flags.StringVar(&options.Encoding, "encoding", "", "the `NAME` of the text's encoding, such as windows-1252 (default: UTF-8)")
	flags.StringArrayVar(&options.Missing, "missing", nil, "another spelling of a missing value, as `[COLUMN=]VALUE`")
	flags.StringArrayVar(&options.Text, "text", nil, "a `COLUMN` or field that holds text, whatever it looks like")
	flags.StringArrayVar(&options.NotMissing, "not-missing", nil, "a number such as -999 that is a real value, as `[COLUMN=]VALUE`")
	flags.StringVar(&options.Header, "header", "", "the `LINE` that names the columns, or none (default: detected)")
	choiceFlag(command, &options.Layout, "layout", "a column per channel, or a series per row (default: detected)", "wide", "rows")
	flags.StringVar(&options.Sheet, "sheet", "", "the `NAME` of the workbook's sheet")
	flags.StringArrayVar(&options.Drop, "drop", nil, "a `COLUMN` to leave out")
	flags.StringVar(&options.Axes, "axes", "", "the `AXES` of an array in order, such as record,time,channel")
	flags.StringArrayVar(&options.Arrays, "arrays", nil, "the `NAME` of an array to read from HDF5, MATLAB or NetCDF files, a pattern, or NEW=NAME")
	flags.BoolVar(&options.KeepPatient, "keep-patient", false, "store the patient text of EDF headers, which may hold a name and a birth date")

	flags.BoolVar(&options.SkipBad, "skip-bad", false, "go on past files that cannot be read, and list them")
	flags.BoolVar(&options.SkipBadRows, "skip-bad-rows", false, "go on past rows that cannot be read")
	flags.BoolVar(&options.KeepPartial, "keep-partial", false, "keep the whole frames of a file that is shorter than its header says")
	flags.BoolVar(&options.RoundIntegers, "round-integers", false, "store integers that no TimeF dtype holds as the nearest float64")
}

// checkCardFlags finds mistakes in the flags that describe a dataset, and returns the version, or zero for none.
func checkCardFlags(card timef.Card, version string) (timef.Version, error) {
	given := timef.Card{
		DatasetID: cmp.Or(card.DatasetID, "org/name"), License: cmp.Or(card.License, "other"),
		Name: "name", Description: "description", LicenseURL: timef.LicenseNotGiven, Access: timef.AccessOpen,
	}
	if err := given.Validate(); err != nil || version == "" {
		return timef.Version{}, err
	}
	return timef.ParseVersion(version)
}

func (a *app) printImport(dir string, result *timeloom.ImportSummary) error {
	output := struct {
		*timeloom.ImportSummary
		Written *written `json:"written,omitempty"`
	}{ImportSummary: result}
	if result.Manifest != nil {
		output.Written = writtenOf(dir, result.Manifest)
	}
	if err := a.print(output, func(w io.Writer) { fmt.Fprintln(w, result) }); err != nil || a.json {
		return err
	}
	for _, note := range result.Notes {
		a.note("%s", note)
	}
	for _, skipped := range result.Skipped {
		a.note("skipped %s: %s", skipped.File, skipped.Reason)
	}
	if result.Manifest == nil {
		return nil
	}
	return a.printWritten(dir, result.Manifest)
}
