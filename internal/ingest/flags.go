package ingest

import (
	"context"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/exported"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// givenFlag is a flag as [raw.Effects] lists it.
type givenFlag struct {
	name string
	// ofTables says that it only applies to files with columns.
	ofTables bool
	// unless says why it has had no effect, if no reader has used it.
	unless string
}

// givenFlags returns those that some files have no use for.
func (o *Options) givenFlags() (flags []givenFlag) {
	const ofTables, ofAny = true, false
	add := func(name string, isGiven, ofTables bool, unless string) {
		if isGiven {
			flags = append(flags, givenFlag{name, ofTables, unless})
		}
	}
	const noColumns, noName = "no table has a column per channel", "no column, channel or field has that name"
	add("--time", o.Time != "", ofTables, noColumns)
	add("--series", o.Series != "", ofTables, "no table is read")
	add("--layout", o.Layout != "", ofTables, "no table is read")
	add("--where", o.Where != "", ofTables, "no table is read")
	add("--pivot", o.Pivot != "", ofTables, noColumns)
	add("--concat", o.Concat, ofTables, noColumns)
	add("--concat-by", o.ConcatBy != "", ofTables, noColumns)
	add("--sort", o.Sort, ofTables, "no rows are out of order")
	add("--header", o.Header != "", ofTables, "the files name their columns themselves")
	add("--separator", o.Separator != "", ofTables, "no file is delimited text")
	add("--sheet", o.Sheet != "", ofTables, "no file is a workbook")
	add("--skip-bad-rows", o.SkipBadRows, ofTables, "every row could be read")
	add("--decimal", o.Decimal != "", ofAny, "no table has its numbers as text")
	add("--encoding", o.Encoding != "", ofAny, "no file has text whose encoding is open")
	add("--date-format", o.DateFormat != "", ofAny, "no times are read from text or numbers")
	add("--timezone", o.Timezone != "", ofAny, "no record has a date")
	add("--first-year", o.FirstYear != 0, ofAny, "no date has a year of two digits")
	add("--axes", o.Axes != "", ofAny, "no file holds arrays or tensors")
	add("--arrays", len(o.Arrays) > 0, ofAny, "no file is HDF5, MATLAB or NetCDF")
	add("--epoch", o.Epoch != "", ofAny, "the events have their own lengths")
	add("--keep-patient", o.KeepPatient, ofAny, "no file is EDF or BDF")
	add("--keep-partial", o.KeepPartial, ofAny, "no file is shorter than its header says")
	add("--round-integers", o.RoundIntegers, ofAny, "no integer needs rounding")
	add("--skip-bad", o.SkipBad, ofAny, "every file could be read")
	addEach := func(name string, values []string, unless string) {
		for _, value := range values {
			add(name+" "+value, true, ofAny, unless)
		}
	}
	addEach("--drop", o.Drop, "no column or channel has that name")
	addEach("--text", o.Text, noName)
	addEach("--missing", o.Missing, "it names no column or channel; a recording needs CHANNEL=VALUE")
	addEach("--not-missing", o.NotMissing, "that value is not taken for a code")
	return flags
}

// noteForeignFlags tells of the flags that mean nothing for a file's format, although they may for other files.
func (im *importer) noteForeignFlags(in *find.Input) {
	if _, isExported := in.Format.(exported.Format); im.Freq != "" && (isExported || find.IsRecording(in.Format)) {
		in.File.Notef("--freq does not apply to %s, which has its own rate; a recipe can resample it", in.Format.Name())
	}
	for _, flag := range im.flags {
		if flag.ofTables && !hasColumns(in) {
			in.File.Notef(flag.name+" does not apply to %s", in.Format.Name())
			im.Use(flag.name)
		}
	}
}

func hasColumns(in *find.Input) bool { return find.IsPlainTable(in.Format) || in.File.HeldTable }

// noteIdleFlags tells of the flags that no file has had a use for.
func (im *importer) noteIdleFlags() {
	if len(im.summary.Skipped) > 0 {
		im.Use("--skip-bad")
	}
	for _, flag := range im.flags {
		if !im.Effects.Has(flag.name) {
			im.notes.AddFor("", flag.name+" has no effect, since "+flag.unless)
		}
	}
}

// applyToChannels applies --drop and --missing to a format without columns. Tables do so themselves, as they parse one.
func (o *Options) applyToChannels(in *find.Input, record *raw.Record) {
	if hasColumns(in) {
		return
	}
	for _, name := range o.Drop {
		if i := channelIndex(record.Channels, name); i >= 0 {
			record.Channels = slices.Delete(record.Channels, i, i+1)
			o.Use("--drop " + name)
		}
	}
	for i, c := range record.Channels {
		if missing := table.MissingNumbers(o.forFormats(), c.Name, find.IsRecording(in.Format)); missing != nil {
			record.Channels[i].Values = withoutSentinels{c.Values, missing}
		}
	}
}

// withoutSentinels has nulls in place of the numbers of --missing.
type withoutSentinels struct {
	timef.Values
	missing cell.Sentinels
}

func (v withoutSentinels) Read(ctx context.Context, start, end int64) (*tensor.Tensor, error) {
	values, err := v.Values.Read(ctx, start, end)
	if err != nil {
		return nil, err
	}
	return v.missing.Null(values), nil
}
