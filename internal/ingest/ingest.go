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
	"slices"
	"strings"
	"syscall"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/timef"
)

// Writer receives a dataset. It settles nullability and the categories of enums itself.
type Writer interface {
	// AddRecord reads the record's values, and sets its ID.
	AddRecord(ctx context.Context, record *timef.Record) error
	Annotate(ctx context.Context, owner timef.Kind, id int64, annotations ...*timef.Annotation) error
	AddTask(ctx context.Context, task *timef.Task) error
	// Scratch returns a directory for temporary files, which the writer removes.
	Scratch() string
}

// Run imports files, folders, archives and patterns. The caller commits the writer.
func Run(ctx context.Context, arguments []string, opts *Options, writer Writer) (*Summary, error) {
	im, inputs, err := start(ctx, arguments, opts, writer)
	if err != nil {
		return nil, err
	}
	defer im.facts.file.Close()
	if err := im.readAll(ctx, inputs); err != nil {
		return nil, err
	}
	return im.finish(ctx)
}

// start finds the inputs. The caller closes im.facts.file.
func start(ctx context.Context, arguments []string, opts *Options, writer Writer) (im *importer, inputs *fileList, err error) {
	settings, err := opts.parse()
	if err != nil {
		return nil, nil, err
	}
	im = newImporter(settings, writer.Scratch())
	im.writer = writer
	if inputs, err = im.findInputs(ctx, arguments); err != nil {
		return nil, nil, err
	}
	im.facts, err = newFacts(im.scratch, opts.Label)
	return im, inputs, err
}

// finish writes what had to wait for the last record.
func (im *importer) finish(ctx context.Context) (*Summary, error) {
	if im.summary.Records == 0 {
		return nil, im.explainEmpty()
	}
	if err := im.settleFacts(ctx); err != nil {
		return nil, err
	}
	if err := im.writeFacts(ctx); err != nil {
		return nil, err
	}
	return im.summarize(), nil
}

// DryRun reads everything that [Run] would, and writes nothing.
func DryRun(ctx context.Context, arguments []string, opts *Options) (*Summary, error) {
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
func (d discard) Scratch() string                                       { return string(d) }

func (discard) Annotate(context.Context, timef.Kind, int64, ...*timef.Annotation) error { return nil }

// importer is one import.
type importer struct {
	// These are set before the files are read, and shared by the readers.
	*settings
	scratch string
	paths   pathResolver
	formats []raw.Format
	joins   []*sideTable
	tasks   []*taskTable
	events  []*eventSource
	// folder holds all inputs, and flat says that none is in a folder below it.
	folder string
	flat   bool
	// oneFile spares notes the name of the file.
	oneFile bool

	// These belong to the goroutine that writes.
	writer   Writer
	specs    *specs
	facts    *facts
	notes    notes
	channels channelTallies
	times    timeTally
	summary  Summary
}

func newImporter(settings *settings, scratch string) *importer {
	im := &importer{settings: settings, scratch: scratch, paths: newPathResolver(), formats: allFormats()}
	im.specs = newSpecs(&im.notes)
	return im
}

// writeFile writes the records of one file as its reader delivers them.
func (im *importer) writeFile(ctx context.Context, r *reading) error {
	records := 0
	for p := range r.records {
		if err := im.writeRecord(ctx, r, p); err != nil {
			return fmt.Errorf("%s: %w", r.file.Name, err)
		}
		r.room.Release(p.cost)
		records++
	}
	switch err := withoutPath(r.failure); {
	case ctx.Err() != nil:
		return ctx.Err()
	case r.skippable && !errors.Is(err, syscall.ENOSPC):
		im.summary.Skipped = append(im.summary.Skipped, Skipped{File: r.file.Name, Reason: err.Error()})
		return nil
	case err != nil:
		return timef.Errorf(timef.ErrInvalid, "%s: %w", r.file.Name, err)
	}
	if records > 0 {
		im.summary.countFile(r.format.Name())
	}
	name := r.file.Name
	if im.oneFile {
		name = ""
	} else if short, ok := strings.CutPrefix(im.paths.absolute(name), im.folder); ok {
		name = short
	}
	im.addNotes(r.file, name)
	return nil
}

func (im *importer) addNotes(f *raw.File, name string) {
	for _, note := range f.Notes() {
		im.notes.add(name, note)
	}
}

func (im *importer) writeRecord(ctx context.Context, r *reading, p *prepared) error {
	if err := im.countRecord(); err != nil {
		return err
	}
	source := &timef.Source{Name: r.format.Name()}
	clock := &timef.Clock{Start: p.Start, Zoneless: p.Start != nil && p.Zoneless, Zone: p.Zone}
	record := &timef.Record{Clock: clock, Sources: []*timef.Source{source}, Metadata: p.Metadata}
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
			im.channels.add(signal, p.stats[i])
			continue
		}
		measured, err := signal.Values.(*observed).finish(ctx)
		if err != nil {
			return err
		}
		im.channels.add(signal, measured)
	}
	return im.facts.add(record.ID, p, im.times.add(record))
}

// countRecord refuses a second record if there are events or tasks that can only go with a sole one.
func (im *importer) countRecord() error {
	if im.summary.Records++; im.summary.Records != 2 {
		return nil
	}
	const remedy = "but there are several records; pair them with --on FIELD, where FIELD is a column of the table or a group of --fields"
	for _, source := range im.events {
		if len(source.unpaired) > 0 {
			return fmt.Errorf("the events in %s do not say whose they are, %s", source.unpaired[0].file.Name, remedy)
		}
	}
	if i := slices.IndexFunc(im.tasks, func(t *taskTable) bool { return len(t.keyColumns) == 0 }); i >= 0 {
		return fmt.Errorf("the tasks in %s do not say whose they are, %s", im.tasks[i].name, remedy)
	}
	return nil
}

func (im *importer) explainEmpty() error {
	reasons := im.notes.lines()
	for _, skipped := range im.summary.Skipped[:min(len(im.summary.Skipped), shownFiles)] {
		reasons = append(reasons, skipped.File+": "+skipped.Reason)
	}
	if len(reasons) == 0 {
		return timef.Errorf(timef.ErrInvalid, "there is nothing to import: no file holds a record")
	}
	return timef.Errorf(timef.ErrInvalid, "there is nothing to import: %s", strings.Join(reasons, "; "))
}
