package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/extend"
	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/find"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// Addition is files for the next version of a dataset.
type Addition struct {
	*Options
	Files []string
	// Given are the options without those that the dataset has stored.
	Given *Options
	// ReusesTables says that the files of --events or --tasks are those of the dataset's own import.
	ReusesTables bool
}

// adder reads the files as an import does, and then writes the base with their records: those that continue stored
// ones merged into them, and those that are stored already left out.
type adder struct {
	*importer
	base    *release.Reader
	removed []int64
	// earlier is nil if the dataset's import stored nothing about its tables.
	earlier *storedRules

	// arrivals are the records of the files. The files of those that can continue others stay open, and the values of
	// the rest are copied to the hold.
	arrivals []*arrival
	hold     *extend.Hold
	open     map[*raw.File]bool

	survey  survey
	columns columns
	// extended has the stored records that have changed, by ID, and fresh the arrivals that are new.
	extended map[int64]*extension
	fresh    []*arrival
	// values counts those that stored records have gained.
	values int64
}

// arrival is a record of an added file.
type arrival struct {
	*facts.Record
	file   *raw.File
	format string
	// continues says that it is the rows of a table, which may continue a stored record.
	continues bool
	key       string
	// record is set once it is known to be new.
	record *timef.Record
}

// Add is [release.Edit] that also imports files.
func Add(ctx context.Context, base *release.Reader, edit release.EditOptions, addition Addition) (writer *release.Writer, err error) {
	if err := addition.Check(); err != nil {
		return nil, err
	}
	a := &adder{base: base, removed: edit.Remove, open: map[*raw.File]bool{}, extended: map[int64]*extension{}}
	defer a.close()
	edit.Writer.LinksOwn = true
	var relabel func(*timef.Task) error
	edit.Prepare = func(w *release.Writer) error {
		if err := a.read(ctx, addition, w); err != nil {
			return err
		}
		if err := a.plan(ctx, addition.ReusesTables); err != nil {
			return err
		}
		relabel = a.facts.Relabeller()
		return nil
	}
	edit.Annotation = func(annotation *timef.Annotation) { a.facts.ReviseClasses(annotation) }
	edit.Record = func(record *timef.Record) error { return a.revise(ctx, record) }
	edit.Task = func(task *timef.Task) error { return cmp.Or(a.checkUnshifted(task), relabel(task)) }
	if writer, err = release.Edit(ctx, base, edit); err != nil {
		return nil, err
	}
	if err := a.finish(ctx, writer); err != nil {
		writer.Abort()
		return nil, err
	}
	return writer, nil
}

// close ends what only holds scratch space, which goes with the writer's.
func (a *adder) close() {
	for file := range a.open {
		file.Close()
	}
	if a.hold != nil {
		a.hold.Close()
	}
	if a.importer != nil {
		a.facts.Close()
	}
}

func (a *adder) read(ctx context.Context, addition Addition, writer *release.Writer) (err error) {
	opts := *addition.Options
	opts.IsAddition = true
	if err := a.base.ReadImportRules(ctx, &a.earlier); err != nil {
		return err
	} else if a.earlier != nil {
		opts.Earlier = a.earlier.Rules
		opts.Series = cmp.Or(opts.Series, strings.Join(a.earlier.Series, ","))
	}
	if a.importer, err = newImporter(&opts, writer.Scratch()); err != nil {
		return err
	}
	a.writer, a.adder, a.flags = writer, a, addition.Given.givenFlags()
	if writer.Format() == timef.FormatSchema3 {
		a.specs.missing.Reason = timef.MissingNotRecorded
	}
	if a.hold, err = extend.NewHold(a.scratch); err != nil {
		return err
	}
	folders, err := a.recallFiles(ctx)
	if err != nil {
		return err
	}
	inputs, err := a.findInputs(ctx, addition.Files)
	if err != nil {
		return err
	}
	a.root = a.root.Like(inputs, folders)
	if err := a.leaveOutKnown(ctx, inputs); err != nil {
		return err
	}
	a.joined = a.gatherTables(ctx, inputs)
	if err := a.readAll(ctx, inputs); err != nil {
		return err
	}
	if len(a.arrivals) == 0 && len(a.summary.Skipped) > 0 {
		return a.explainEmpty()
	}
	return a.hold.Flush()
}

// recallFiles returns the folders of the stored records, and keeps the names that files of events may go with.
func (a *adder) recallFiles(ctx context.Context) (folders []string, err error) {
	hasFolders := slices.ContainsFunc(a.base.Manifest().Schema.Annotations, func(d timef.AnnotationDescriptor) bool { return d.Name == facts.FolderField })
	if !hasFolders && len(a.Events) == 0 {
		return nil, nil
	}
	seen := map[string]bool{}
	for record, err := range storedRecords(ctx, a.base, nil) {
		if err != nil {
			return nil, err
		}
		a.stems[fileOf(record, a.scratch).Stem()], seen[fieldText(record, facts.FolderField)] = true, true
	}
	return slices.Sorted(maps.Keys(seen)), nil
}

// leaveOutKnown drops the tables without times that the dataset has already. Nothing in their rows would tell.
func (a *adder) leaveOutKnown(ctx context.Context, inputs *find.List) (err error) {
	if a.earlier == nil || a.earlier.Untimed == nil {
		return nil
	}
	inputs.Keep(func(in *find.Input) bool {
		sum, startsWithKnown, readErr := sumOf(ctx, in.File.Path, a.earlier.Untimed) // Reading the file reports its fault.
		isKnown := readErr == nil && slices.Contains(a.earlier.Untimed, sum)
		if isKnown {
			a.notes.AddFor(in.File.Name, "files that the dataset has already add nothing")
		} else if startsWithKnown && err == nil {
			err = timef.Errorf(timef.ErrInvalid, "%s starts with all of a stored file, and without times its old rows would be stored twice; "+
				"add a file of the new rows alone, or import all files again", in.File.Name)
		}
		return !isKnown
	})
	return cmp.Or(ctx.Err(), err)
}

// mayContinue reports whether a record is rows that one import would join to those of other files. A sole table may
// also be a longer copy of a stored one.
func (im *importer) mayContinue(record *raw.Record) bool {
	return im.adder != nil && record.Series != nil && (im.joins(record.Series) || im.oneFile && record.Series.Frame != 0)
}

func (im *importer) joins(series *raw.Series) bool {
	return im.Concat || im.ConcatBy != "" || len(series.Keys) > 0
}

// receive takes a record in the place of the writer.
func (a *adder) receive(ctx context.Context, r *reading, p *prepared) (err error) {
	came := &arrival{Record: p.Record, file: p.file, format: r.Format.Name(), continues: a.mayContinue(p.Record.Record)}
	a.arrivals = append(a.arrivals, came)
	r.meter.startRecord(p.steps)(p.steps)
	if came.continues {
		a.open[r.File] = true
		return nil
	}
	axes := map[*timef.Axis]*timef.Axis{}
	for i := range p.Channels {
		c := &p.Channels[i]
		if axes[c.Axis] == nil {
			if axes[c.Axis], err = a.hold.Axis(ctx, c.Axis); err != nil {
				return err
			}
		}
		c.Axis, c.Rows = axes[c.Axis], raw.Rows{}
		if c.Values, err = a.hold.Values(ctx, c.Values); err != nil {
			return err
		}
	}
	return nil
}

// plan decides all that the copy of the base must know: which records change, and the types of channels and fields.
func (a *adder) plan(ctx context.Context, reusesTables bool) error {
	annotations, err := a.base.DatasetAnnotations(ctx)
	if err = cmp.Or(err, a.facts.Recall(ctx, annotations)); err != nil {
		return err
	}
	if err := a.surveyBase(ctx); err != nil {
		return err
	}
	if err := a.settleColumns(ctx); err != nil {
		return timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	task := progress.Start(ctx, "matching records", int64(len(a.arrivals)), progress.Items)
	defer task.Done()
	for _, came := range a.arrivals {
		if err := a.place(ctx, came); err != nil {
			return came.fault(err)
		}
		task.Add(1)
	}
	if err := a.checkRewritten(); err != nil {
		return err
	}
	if records := len(a.fresh) + len(a.extended); records > 1 || reusesTables && len(a.fresh) > 0 {
		if err := a.sources.CheckSeveral(); err != nil {
			return timef.Errorf(timef.ErrInvalid, "%w", err)
		}
	}
	if err := cmp.Or(a.gatherEvents(), a.makeRecords(ctx)); err != nil {
		return err
	}
	err = a.facts.Settle(ctx, &a.channels)
	a.facts.ContinueIntervals(descriptorsOf(a.base))
	return err
}

func (came *arrival) fault(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, timef.ErrFormat) || errors.Is(err, timef.ErrFile) {
		return err
	}
	place := came.file.Name
	if came.Series != nil {
		if others := len(came.Series.Files) - 1; others > 0 {
			place += " and " + cell.Count(others, "other file")
		}
		for _, key := range came.Series.Keys {
			place += fmt.Sprintf(", %s %v", key, came.field(key))
		}
	}
	return timef.Errorf(timef.ErrInvalid, "%s: %w", place, err)
}

func (came *arrival) field(name string) any {
	if i := slices.IndexFunc(came.Fields, func(f raw.Field) bool { return f.Name == name }); i >= 0 {
		return came.Fields[i].Value
	}
	return nil
}

// makeRecords gives the new records their IDs and signals.
func (a *adder) makeRecords(ctx context.Context) error {
	last, err := a.base.LastIDs(ctx)
	if err != nil {
		return err
	}
	for i, came := range a.fresh {
		if came.continues {
			if err := a.sources.PairEventsAndTasks(ctx, came.Record, came.file); err != nil {
				return came.fault(err)
			}
			if split := came.split(); len(a.survey.splits) > 1 && split != "" && came.field(facts.SplitField) == nil {
				came.Fields = append(came.Fields, raw.Field{Name: facts.SplitField, Value: split})
			}
		}
		came.record = newRecord(came.Record.Record, came.format)
		came.record.ID = last.Record + int64(i) + 1
		for _, c := range came.Channels {
			signal := a.specs.signal(c)
			came.record.Sources[0].Signals = append(came.record.Sources[0].Signals, signal)
			if err := a.specs.admit(ctx, signal.Spec, signal.Values); err != nil {
				return err
			}
		}
		if err := a.facts.Add(came.record.ID, came.Record, a.times.Add(came.record)); err != nil {
			return err
		}
	}
	a.planPadding()
	return nil
}

// finish writes the new records, and the facts of all.
func (a *adder) finish(ctx context.Context, writer *release.Writer) error {
	task := progress.Start(ctx, "writing records", int64(len(a.fresh)), progress.Items)
	defer task.Done()
	for _, came := range a.fresh {
		if came.continues {
			a.pad(came.record)
		}
		if err := writer.AddRecord(ctx, came.record); err != nil {
			return came.fault(err)
		}
		task.Add(1)
	}
	if err := a.facts.Write(ctx, describingWriter{writer, descriptorsOf(a.base)}); err != nil {
		return err
	}
	if err := a.storeRules(ctx, a.earlier); err != nil {
		return err
	}
	return a.report(ctx)
}

// report tells what was added, and keeps the notes beside the dataset's own.
func (a *adder) report(ctx context.Context) error {
	a.facts.Describe(&a.summary)
	a.noteIdleFlags()
	a.summary.Notes = a.notes.Lines()
	notes, err := Notes(ctx, a.base)
	for _, note := range withSkipped(&a.summary) {
		progress.Note(ctx, "%s", note)
		remark, _, _ := strings.Cut(note, " [") // The names of its files follow, and differ each day.
		if !slices.ContainsFunc(notes, func(kept string) bool { return strings.HasPrefix(kept, remark) }) {
			notes = append(notes, note)
		}
	}
	storeNotes(a.writer, notes)
	if len(a.fresh)+len(a.extended) == 0 {
		progress.Note(ctx, "the dataset has all that the files hold, so nothing was added")
	} else {
		progress.Note(ctx, "added %s, and %s to %s", cell.Count(len(a.fresh), "record"), cell.Count(a.values, "value"), cell.Count(len(a.extended), "stored record"))
	}
	return err
}
