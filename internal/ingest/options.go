package ingest

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/numpy"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/internal/text"
)

// Options say how files become records. Each is a flag of `timeloom import`.
type Options struct {
	raw.Options
	// Fields is a regular expression whose named groups, found in a file's name, become fields.
	Fields string
	// Join lists tables whose columns become fields.
	Join []string
	// On pairs records with rows and files: FIELD, FIELD=COLUMN, or several of these with commas between.
	On string
	// Events lists NAME=FILES.
	Events []string
	// Tasks lists tables of prompts and answers.
	Tasks []string
	// SkipBad goes on past files that cannot be read.
	SkipBad bool
	// SkipUnmatched lets an edit leave alone the records that Fields or Join cannot match.
	SkipUnmatched bool
}

// settings are options that have been checked and parsed.
type settings struct {
	Options
	pattern *regexp.Regexp
	on      pairing
	zone    *time.Location
}

// Check returns an error for options that are wrong whatever the files hold.
func (o *Options) Check() error {
	_, err := o.parse()
	return err
}

func (o *Options) parse() (s *settings, err error) {
	s = &settings{Options: *o}
	if s.Threads <= 0 {
		s.Threads = runtime.GOMAXPROCS(0)
	}
	if o.Fields != "" {
		if s.pattern, err = regexp.Compile(o.Fields); err != nil {
			return nil, fmt.Errorf("--fields: %w", err)
		}
		if !slices.ContainsFunc(s.pattern.SubexpNames(), func(name string) bool { return name != "" }) {
			return nil, fmt.Errorf(`--fields '%s' has no named group, such as (?P<subject>\d+)`, o.Fields)
		}
	}
	if _, err := text.Lookup(o.Encoding); err != nil {
		return nil, fmt.Errorf("--encoding: %w", err)
	}
	if s.on, err = parsePairing(o.On); err != nil {
		return nil, err
	}
	switch {
	case len(o.Join) > 0 && o.On == "":
		return nil, errors.New("--join needs --on, to name the field that pairs records with rows")
	case o.On != "" && len(o.Join)+len(o.Events)+len(o.Tasks) == 0:
		return nil, errors.New("--on pairs records with --join, --events or --tasks, and none of them is given")
	}
	for _, events := range o.Events {
		if name, files, _ := strings.Cut(events, "="); name == "" || files == "" {
			return nil, fmt.Errorf("--events takes NAME=FILES, such as stage=hypnogram.edf, but is %q", events)
		}
	}
	if s.zone, err = stamp.LoadZone(o.Timezone); err != nil {
		return nil, err
	}
	if o.Freq != "" {
		if _, err := period.Parse(o.Freq); err != nil {
			return nil, fmt.Errorf("--freq: %w", err)
		}
	}
	return s, numpy.CheckAxes(o.Axes)
}

func (s *settings) forFormats() *raw.Options { return &s.Options.Options }
