// Package facts gives records their fields, events and tasks. [Sources] finds them in file names and in the tables of
// --join, --events and --tasks. A [Store] keeps them until their types are known, and writes them.
package facts

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/timef"
)

// Options are the flags that say where facts come from.
type Options struct {
	*raw.Options
	// Fields is a regular expression whose named groups, found in a file's name, become fields.
	Fields string
	// Join and Tasks list tables, and Events lists NAME=FILES.
	Join, Tasks, Events []string
	// Epoch is how long each line of a file of stages lasts.
	Epoch string
	// On pairs records with rows and files. With semicolons, it has a pairing for each of Join, and then one for the rest.
	On            string
	SkipUnmatched bool
}

// Sources holds the patterns, tables and files that give records their facts. Once loaded, readers share it.
type Sources struct {
	Options
	pattern *regexp.Regexp
	// onJoins has the pairing of each --join, and on that of events and tasks.
	onJoins []pairing
	on      pairing
	zone    *time.Location
	// epoch is Epoch in microseconds.
	epoch   int64
	paths   find.Paths
	scratch string

	found  sideFiles
	joins  []*sideTable
	tasks  []*taskTable
	events []*eventSource
}

// NewSources checks the options. Call [Sources.Find] and then [Sources.Load].
func NewSources(o Options, scratch string) (s *Sources, err error) {
	s = &Sources{Options: o, paths: find.NewPaths(), scratch: scratch}
	if o.Fields != "" {
		if s.pattern, err = regexp.Compile(o.Fields); err != nil {
			return nil, fmt.Errorf("--fields: %w", err)
		}
		if !slices.ContainsFunc(s.pattern.SubexpNames(), func(name string) bool { return name != "" }) {
			return nil, fmt.Errorf(`--fields '%s' has no named group, such as (?P<subject>\d+)`, o.Fields)
		}
	}
	if err := s.parseOn(); err != nil {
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
	if s.epoch, err = o.parseEpoch(); err != nil {
		return nil, err
	}
	s.zone, err = stamp.LoadZone(o.Timezone)
	return s, err
}

func (s *Sources) parseOn() (err error) {
	given := strings.Split(s.On, ";")
	wanted := len(s.Join) + min(1, len(s.Events)+len(s.Tasks))
	if len(given) == 1 {
		given = slices.Repeat(given, max(1, wanted))
	} else if len(given) != wanted {
		return fmt.Errorf("--on is given %d times; give it once, or once for each --join and then once more if there are --events or --tasks; "+
			"for several columns write --on a,b", len(given))
	}
	for _, text := range given {
		if s.on, err = parsePairing(text); err != nil {
			return err
		}
		s.onJoins = append(s.onJoins, s.on)
	}
	return nil
}

// sideFiles are the files of --join, --tasks and of each --events.
type sideFiles struct {
	tasks         []*find.Input
	joins, events [][]*find.Input
}

// Find returns the files that the options name.
func (s *Sources) Find(ctx context.Context, finder *find.Finder) (all []*find.Input, err error) {
	side := &s.found
	side.joins = make([][]*find.Input, len(s.Join))
	for i, files := range s.Join {
		if side.joins[i], err = finder.ForFlag(ctx, "--join", files); err != nil {
			return nil, err
		}
	}
	if side.tasks, err = finder.ForFlag(ctx, "--tasks", s.Tasks...); err != nil {
		return nil, err
	}
	side.events = make([][]*find.Input, len(s.Events))
	for i, flag := range s.Events {
		_, files, _ := strings.Cut(flag, "=")
		if side.events[i], err = finder.ForFlag(ctx, "--events", files); err != nil {
			return nil, err
		}
	}
	return slices.Concat(slices.Concat(side.joins...), side.tasks, slices.Concat(side.events...)), nil
}

// Load reads the tables and pairs the files of events. Stems holds those of the records' own files.
func (s *Sources) Load(ctx context.Context, stems map[string]bool, notes *summary.Notes) error {
	side := s.found
	for i, files := range side.joins {
		for _, in := range files {
			joined, err := s.loadTable(ctx, in.File, s.onJoins[i], true)
			if err == nil {
				err = joined.RemoveCodes(&table.Codes{File: in.File, Options: s.Options.Options}, joined.keyColumns)
			}
			if err != nil {
				return timef.Errorf(timef.ErrInvalid, "%s: %w", in.File.Name, raw.WithoutPath(err))
			}
			s.joins = append(s.joins, joined)
			notes.AddAll(in.File.Name, in.File)
		}
	}
	for _, in := range side.tasks {
		table, err := s.loadTasks(ctx, in.File)
		if err != nil {
			return timef.Errorf(timef.ErrInvalid, "%s: %w", in.File.Name, raw.WithoutPath(err))
		}
		s.tasks = append(s.tasks, table)
		notes.AddAll(in.File.Name, in.File)
	}
	for i, files := range side.events {
		name, _, _ := strings.Cut(s.Events[i], "=")
		source, err := s.loadEvents(ctx, name, files, stems, notes)
		if err != nil {
			return timef.Errorf(timef.ErrInvalid, "%w", err)
		}
		s.events = append(s.events, source)
	}
	return nil
}

// CheckSeveral returns an error if there are events or tasks that can only go with a sole record.
func (s *Sources) CheckSeveral() error {
	const remedy = "but there are several records; pair them with --on FIELD, where FIELD is a column of the table or a group of --fields"
	for _, source := range s.events {
		if len(source.unpaired) > 0 {
			return fmt.Errorf("the events in %s do not say whose they are, %s", source.unpaired[0].File.Name, remedy)
		}
	}
	if i := slices.IndexFunc(s.tasks, func(t *taskTable) bool { return len(t.keyColumns) == 0 }); i >= 0 {
		return fmt.Errorf("the tasks in %s do not say whose they are, %s", s.tasks[i].name, remedy)
	}
	return nil
}

// Paired returns, for each row and file of --join, --tasks and --events, whether a record has been paired with it.
func (s *Sources) Paired() (flags []*atomic.Bool) {
	addRows := func(table *sideTable) {
		for row := range table.used {
			flags = append(flags, &table.used[row])
		}
	}
	for _, table := range s.joins {
		addRows(table)
	}
	for _, table := range s.tasks {
		addRows(table.sideTable)
	}
	for _, source := range s.events {
		for _, table := range source.keyed {
			addRows(table.sideTable)
		}
		for _, file := range source.files {
			flags = append(flags, &file.used)
		}
	}
	return flags
}

// NoteUnmatched tells of the rows and files that no record took.
func (s *Sources) NoteUnmatched(notes *summary.Notes) {
	for _, table := range s.joins {
		table.noteUnmatched(notes)
	}
	for _, table := range s.tasks {
		table.noteUnmatched(notes)
	}
	for _, source := range s.events {
		source.noteUnmatched(notes)
	}
}

// PairsBy reports whether --on names a field.
func (s *Sources) PairsBy(field string) bool {
	return slices.ContainsFunc(s.onJoins, func(on pairing) bool { return slices.Contains(on.fields, field) })
}

// Given returns the names of the fields that the options give values to, in lower case.
func (s *Sources) Given() map[string]bool {
	names := slices.Clone(s.Lists)
	if s.pattern != nil {
		names = append(names, s.pattern.SubexpNames()...)
	}
	for _, table := range s.joins {
		names = append(names, table.Columns...)
	}
	given := map[string]bool{}
	for _, name := range names {
		given[strings.ToLower(name)] = true
	}
	return given
}
