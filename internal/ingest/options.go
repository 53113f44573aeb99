package ingest

import (
	"fmt"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/numpy"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/period"
	"github.com/timeloom/timeloom/internal/text"
	"github.com/timeloom/timeloom/timef"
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
	// Triggers lists the channels that become events: CHANNEL or NAME=CHANNEL.
	Triggers []string
	// Epoch is how long each line of a file of stages lasts.
	Epoch string
	// Tasks lists tables of prompts and answers.
	Tasks []string
	// SkipBad goes on past files that cannot be read.
	SkipBad bool
	// SkipUnmatched lets an edit leave alone the records that Fields or Join cannot match.
	SkipUnmatched bool
}

// An OptionError is about options that are wrong whatever the files hold.
type OptionError struct{ error }

// OptionErrorf returns a [timef.ErrInvalid] that wraps an [OptionError].
func OptionErrorf(format string, args ...any) error {
	return timef.Errorf(timef.ErrInvalid, "%w", OptionError{fmt.Errorf(format, args...)})
}

// Check returns nil, or a [timef.ErrInvalid] that wraps an [OptionError].
func (o *Options) Check() error {
	if err := o.firstFault(); err != nil {
		return OptionErrorf("%w", err)
	}
	return nil
}

func (o *Options) firstFault() error {
	if _, err := text.Lookup(o.Encoding); err != nil {
		return fmt.Errorf("--encoding: %w", err)
	}
	if o.Freq != "" {
		if _, err := period.Parse(o.Freq); err != nil {
			return fmt.Errorf("--freq: %w", err)
		}
	}
	if tag, value, _ := strings.Cut(o.Pivot, "="); o.Pivot != "" && (tag == "" || value == "") {
		return fmt.Errorf("--pivot takes the column of tags and that of values, as in tag=value, but is %q", o.Pivot)
	}
	if o.FirstYear != 0 && (o.FirstYear < 1000 || o.FirstYear > 9000) {
		return fmt.Errorf("--first-year takes a year of four digits, such as 1950, but is %d", o.FirstYear)
	}
	if _, err := facts.NewSources(o.forFacts(), ""); err != nil {
		return err
	}
	return numpy.CheckAxes(o.Axes)
}

func (o *Options) forFormats() *raw.Options { return &o.Options }

func (o *Options) forFacts() facts.Options {
	return facts.Options{
		Options: o.forFormats(), Fields: o.Fields, Join: o.Join, Tasks: o.Tasks, Events: o.Events, Epoch: o.Epoch, On: o.On, SkipUnmatched: o.SkipUnmatched,
	}
}
