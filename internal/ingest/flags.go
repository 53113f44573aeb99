package ingest

import (
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/exported"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/numpy"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// noteIdleFlags tells of the flags that mean nothing for a file's format.
func (o *Options) noteIdleFlags(in *find.Input) {
	if o.Freq != "" && find.IsRecording(in.Format) {
		in.File.Notef("--freq does not apply to %s, which has its own rate; a recipe can resample it", in.Format.Name())
	}
	_, isArray := in.Format.(numpy.Format)
	_, isExported := in.Format.(exported.Format)
	isArray = isArray || find.HoldsArrays(in.Format)
	hasColumns := find.IsPlainTable(in.Format) || in.File.HeldTable
	for _, flag := range []struct {
		name, value string
		applies     bool
	}{
		{"--time", o.Time, hasColumns || isExported}, {"--series", o.Series, hasColumns || isExported}, {"--layout", o.Layout, hasColumns},
		{"--header", o.Header, hasColumns}, {"--separator", o.Separator, hasColumns}, {"--sheet", o.Sheet, hasColumns},
		{"--pivot", o.Pivot, hasColumns}, {"--where", o.Where, hasColumns}, {"--concat-by", o.ConcatBy, hasColumns},
		{"--concat", ifSet(o.Concat), hasColumns}, {"--sort", ifSet(o.Sort), hasColumns}, {"--not-missing", strings.Join(o.NotMissing, ""), hasColumns},
		{"--arrays", strings.Join(o.Arrays, ""), find.HoldsArrays(in.Format)},
		{"--axes", o.Axes, isArray || in.Format.Name() == "Parquet" || in.Format.Name() == "Arrow"},
	} {
		if flag.value != "" && !flag.applies {
			in.File.Notef("%s does not apply to %s", flag.name, in.Format.Name())
		}
	}
}

// dropChannels applies --drop to a format without columns. Tables do so themselves, before they parse one.
func (o *Options) dropChannels(in *find.Input, record *raw.Record) {
	if find.IsPlainTable(in.Format) || in.File.HeldTable {
		return
	}
	for _, name := range o.Drop {
		if i := channelIndex(record.Channels, name); i >= 0 {
			record.Channels = slices.Delete(record.Channels, i, i+1)
		} else {
			in.File.Notef("--drop: there is no channel %q", name)
		}
	}
}

func ifSet(flag bool) string {
	if flag {
		return "true"
	}
	return ""
}
