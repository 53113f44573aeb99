// Package ingest turns raw files into the records of a dataset.
//
// Files are read in parallel, each by the [raw.Format] that recognises it, and written in order. Signals are written
// as they come. Fields, events and tasks wait in scratch space until their types are known.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/timeloom/timeloom/internal/ingest/external"
	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
	"github.com/timeloom/timeloom/timef"
)

// Writer receives a dataset. It settles nullability and the categories of enums itself.
type Writer interface {
	// AddRecord reads the record's values, and sets its ID.
	AddRecord(ctx context.Context, record *timef.Record) error
	facts.Writer
	// SetProperty stores a named text with the dataset.
	SetProperty(name, value string)
	// Scratch returns a directory for temporary files, which the writer removes.
	Scratch() string
}

// Run imports files, folders, archives and patterns. The caller commits the writer.
func Run(ctx context.Context, arguments []string, opts *Options, writer Writer) (*summary.Summary, error) {
	im, inputs, err := start(ctx, arguments, opts, writer)
	if err != nil {
		return nil, err
	}
	defer im.facts.Close()
	if err := im.readAll(ctx, inputs); err != nil {
		return nil, err
	}
	return im.finish(ctx)
}

// start finds the inputs, and loads the tables that flags name. The caller closes im.facts.
func start(ctx context.Context, arguments []string, opts *Options, writer Writer) (*importer, *find.List, error) {
	im, err := newImporter(opts, writer.Scratch())
	if err != nil {
		return nil, nil, err
	}
	im.writer = writer
	inputs, err := im.findInputs(ctx, arguments)
	if err != nil {
		return nil, nil, errors.Join(err, im.facts.Close())
	}
	im.joined = im.gatherTables(ctx, inputs)
	return im, inputs, nil
}

func (im *importer) findInputs(ctx context.Context, arguments []string) (*find.List, error) {
	taken, err := im.sources.Find(ctx, im.finder)
	if err != nil {
		return nil, err
	}
	inputs, err := im.finder.Inputs(ctx, arguments, taken)
	if err != nil {
		return nil, err
	}
	im.root, im.oneFile = im.finder.Paths.RootOf(inputs), inputs.Len() == 1
	if len(im.Events) > 0 {
		for in := range inputs.All() {
			im.stems[in.File.Stem()] = true
		}
	}
	return inputs, im.sources.Load(ctx, im.stems, &im.notes)
}

// finish writes what had to wait for the last record.
func (im *importer) finish(ctx context.Context) (*summary.Summary, error) {
	if im.summary.Records == 0 {
		return nil, im.explainEmpty()
	}
	if err := im.facts.Settle(ctx, &im.channels); err != nil {
		return nil, err
	}
	if err := im.facts.Write(ctx, im.writer); err != nil {
		return nil, err
	}
	s := &im.summary
	im.times.Describe(s, &im.notes)
	im.sources.NoteUnmatched(&im.notes)
	im.channels.Describe(s, &im.notes)
	im.facts.Describe(s)
	im.noteIdleFlags()
	s.Notes = im.notes.Lines()
	storeNotes(im.writer, withSkipped(s))
	return s, im.storeRules(ctx, nil)
}

// DryRun reads everything that [Run] would, and writes nothing.
func DryRun(ctx context.Context, arguments []string, opts *Options) (*summary.Summary, error) {
	scratch, err := os.MkdirTemp("", "timeloom-import-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	return Run(ctx, arguments, opts, discard(scratch))
}

// discard is a writer that only has a scratch directory.
type discard string

func (discard) AddRecord(_ context.Context, record *timef.Record) error { return record.Validate() }
func (discard) AddTask(_ context.Context, task *timef.Task) error       { return task.Validate() }
func (discard) SetProperty(_, _ string)                                 {}
func (d discard) Scratch() string                                       { return string(d) }

func (discard) Annotate(context.Context, timef.Kind, int64, ...*timef.Annotation) error { return nil }

// importer is one import.
type importer struct {
	// These are set before the files are read, and shared by the readers.
	*Options
	flags   []givenFlag
	scratch string
	finder  *find.Finder
	sources *facts.Sources
	root    find.Root
	// joined is nil unless several tables are read as one.
	joined *joined
	// oneFile spares notes the name of the file.
	oneFile bool
	// stems are those of the records' files, if files of events may go with them.
	stems map[string]bool
	// adder is set if the files are added to a dataset. It then takes the records.
	adder *adder

	// These belong to the goroutine that writes.
	writer   Writer
	specs    *specs
	facts    *facts.Store
	tables   tables
	notes    summary.Notes
	channels summary.Channels
	times    summary.Times
	summary  summary.Summary
}

// newImporter checks the options. The caller closes im.facts.
func newImporter(opts *Options, scratch string) (im *importer, err error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	im = &importer{Options: new(*opts), scratch: scratch, stems: map[string]bool{}, tables: tables{untimed: map[string]bool{}}}
	im.flags, im.Effects = opts.givenFlags(), &raw.Effects{}
	if im.Threads <= 0 {
		im.Threads = runtime.GOMAXPROCS(0)
	}
	im.summary.Skipped = []summary.Skipped{}
	im.finder, im.specs = find.New(scratch, im.forFormats(), &im.notes), newSpecs(&im.notes)
	if im.sources, err = facts.NewSources(im.forFacts(), scratch); err != nil {
		return nil, err
	}
	im.facts, err = facts.NewStore(im.sources, &im.notes)
	return im, err
}

// writeFile writes the records of one file as its reader delivers them.
func (im *importer) writeFile(ctx context.Context, r *reading) error {
	records := 0
	for p := range r.records {
		if err := im.writeRecord(ctx, r, p); err != nil {
			return fmt.Errorf("%s: %w", r.File.Name, err)
		}
		r.room.Release(p.cost)
		records++
	}
	switch err := raw.WithoutPath(r.failure); {
	case ctx.Err() != nil:
		return ctx.Err()
	case im.joined.startsWith(r.Input):
		return im.finishJoined(r)
	case r.skippable && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, external.ErrUninstalled):
		im.summary.Skipped = append(im.summary.Skipped, summary.Skipped{File: r.File.Name, Reason: err.Error()})
		return nil
	case err != nil:
		return timef.Errorf(timef.ErrInvalid, "%s: %w", r.File.Name, err)
	}
	if records > 0 {
		summary.CountFile(&im.summary, r.Format.Name())
	}
	name := im.root.Relative(r.File)
	if im.oneFile {
		name = ""
	}
	im.notes.AddAll(name, r.File)
	return nil
}

func (im *importer) writeRecord(ctx context.Context, r *reading, p *prepared) error {
	im.observeSeries(p.Series)
	if im.adder != nil {
		return im.adder.receive(ctx, r, p)
	}
	if err := im.countRecord(); err != nil {
		return err
	}
	record := newRecord(p.Record.Record, r.Format.Name())
	source := record.Sources[0]
	advance := r.meter.startRecord(p.steps)
	for _, c := range p.Channels {
		if p.stats == nil {
			c.Values = &observed{Values: c.Values, advance: advance}
		}
		source.Signals = append(source.Signals, im.specs.signal(c))
	}
	if err := im.writer.AddRecord(ctx, record); err != nil {
		return err
	}
	for i, signal := range source.Signals {
		if p.stats != nil {
			advance(signal.Values.Len())
			im.channels.Add(signal, p.stats[i])
			continue
		}
		measured, err := signal.Values.(*observed).finish(ctx)
		if err != nil {
			return err
		}
		im.channels.Add(signal, measured)
	}
	return im.facts.Add(record.ID, p.Record, im.times.Add(record))
}

// newRecord returns a record with one source, which has no signals yet.
func newRecord(read *raw.Record, format string) *timef.Record {
	clock := &timef.Clock{Start: read.Start, Zoneless: read.Start != nil && read.Zoneless, Zone: read.Zone}
	return &timef.Record{Clock: clock, Sources: []*timef.Source{{Name: format}}, Metadata: read.Metadata}
}

// countRecord refuses a second record if there are events or tasks that can only go with a sole one.
func (im *importer) countRecord() error {
	if im.summary.Records++; im.summary.Records != 2 {
		return nil
	}
	return im.sources.CheckSeveral()
}

func (im *importer) explainEmpty() error {
	reasons := im.notes.Lines()
	for _, skipped := range im.summary.Skipped[:min(len(im.summary.Skipped), 3)] {
		reasons = append(reasons, skipped.File+": "+skipped.Reason)
	}
	if len(reasons) == 0 {
		return timef.Errorf(timef.ErrInvalid, "there is nothing to import: no file holds a record")
	}
	return timef.Errorf(timef.ErrInvalid, "there is nothing to import: %s", strings.Join(reasons, "; "))
}
