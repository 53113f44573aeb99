package ingest

import (
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/exported"
	"github.com/timeloom/timeloom/internal/ingest/numpy"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// noteIdleFlags tells of the flags that mean nothing for a file's format.
func (s *settings) noteIdleFlags(in *input) {
	if s.Freq != "" && isRecording(in.format) {
		in.file.Notef("--freq does not apply to %s, which has its own rate; a recipe can resample it", in.format.Name())
	}
	_, isArray := in.format.(numpy.Format)
	_, isExported := in.format.(exported.Format)
	hasColumns := isPlainTable(in.format)
	for _, flag := range []struct {
		name, value string
		applies     bool
	}{
		{"--time", s.Time, hasColumns || isExported}, {"--series", s.Series, hasColumns || isExported}, {"--layout", s.Layout, hasColumns},
		{"--header", s.Header, hasColumns}, {"--separator", s.Separator, hasColumns}, {"--sheet", s.Sheet, hasColumns},
		{"--axes", s.Axes, isArray},
	} {
		if flag.value != "" && !flag.applies {
			in.file.Notef("%s does not apply to %s", flag.name, in.format.Name())
		}
	}
}

// dropChannels applies --drop to a format without columns. Tables do so themselves, before they parse one.
func (s *settings) dropChannels(in *input, record *raw.Record) {
	if isPlainTable(in.format) {
		return
	}
	for _, name := range s.Drop {
		isNamed := func(c raw.Channel) bool { return c.Name == name }
		if !slices.ContainsFunc(record.Channels, isNamed) {
			isNamed = func(c raw.Channel) bool { return strings.EqualFold(c.Name, name) }
		}
		had := len(record.Channels)
		if record.Channels = slices.DeleteFunc(record.Channels, isNamed); len(record.Channels) == had {
			in.file.Notef("--drop: there is no channel %q", name)
		}
	}
}
