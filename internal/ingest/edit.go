package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

// The columns of the records view that --on can name, unless a field has that name.
const (
	recordIDColumn  = "record_id"
	recordKeyColumn = "record_key"
)

// viewColumns come with a table that was exported to be filled in, and are no fields.
var viewColumns = []string{recordIDColumn, recordKeyColumn, "start_time_us", "zoneless", "time_span_start_us", "time_span_end_us", "metadata"}

// editor gives stored records the fields, events and tasks that an import gives new ones. A record's stored fields
// come first among its facts and stay in their places, which is how a change finds its annotation.
type editor struct {
	*importer
	base *release.Reader
	// stored describes the base's annotations by name.
	stored map[string]timef.AnnotationDescriptor
	// changing holds the names of the fields that the options give values to, in lower case.
	changing map[string]bool
}

// Edit is [release.Edit] that also adds what the options say: fields, events and tasks.
func Edit(ctx context.Context, base *release.Reader, edit release.EditOptions, opts *Options) (*release.Writer, error) {
	settings, err := opts.parse()
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	if len(opts.Join)+len(opts.Events)+len(opts.Tasks)+len(opts.Lists) == 0 && opts.Fields == "" && opts.Label == "" {
		return release.Edit(ctx, base, edit)
	}
	scratch, err := os.MkdirTemp("", "timeloom-edit-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	e := &editor{importer: newImporter(settings, scratch), base: base, stored: map[string]timef.AnnotationDescriptor{}}
	for _, descriptor := range base.Manifest().Schema.Annotations {
		e.stored[descriptor.Name] = descriptor
	}
	if e.facts, err = newFacts(scratch, opts.Label); err != nil {
		return nil, err
	}
	defer e.facts.file.Close()
	if err := e.gather(ctx, edit.Remove); err != nil {
		return nil, err
	}
	return e.write(ctx, edit)
}

// records yields the base's records that stay.
func (e *editor) records(ctx context.Context, removed []int64) iter.Seq2[*timef.Record, error] {
	removed = slices.Sorted(slices.Values(removed))
	return func(yield func(*timef.Record, error) bool) {
		for record, err := range e.base.Records(ctx, nil, release.ReadOptions{}) {
			if err == nil {
				if _, gone := slices.BinarySearch(removed, record.ID); gone {
					continue
				}
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// gather pairs every record with its rows and files, and settles the facts.
func (e *editor) gather(ctx context.Context, removed []int64) error {
	side, err := e.findSideFiles(ctx)
	if err != nil {
		return err
	}
	stems := map[string]bool{}
	if len(e.Events) > 0 {
		for record, err := range e.records(ctx, removed) {
			if err != nil {
				return err
			}
			stems[e.fileOf(record).Stem()] = true
		}
	}
	if err := e.loadSideFiles(ctx, side, stems); err != nil {
		return err
	}
	e.findChanging()
	task := progress.Start(ctx, "pairing records", e.base.Manifest().Counts.Records, progress.Items)
	defer task.Done()
	for record, err := range e.records(ctx, removed) {
		if err != nil {
			return err
		}
		if err := e.gatherRecord(ctx, record); err != nil {
			return timef.Errorf(timef.ErrInvalid, "record %s: %w", e.fileOf(record).Name, err)
		}
		task.Add(1)
	}
	if err := e.settleFacts(ctx); err != nil {
		return err
	}
	for _, events := range e.facts.events {
		if stored, found := e.stored[events.stored]; found {
			events.anyInterval = events.anyInterval || stored.SpanType == "interval"
			e.notes.addf("the dataset has %s events already; they are kept beside the new ones (--events)", events.stored)
		}
	}
	return nil
}

func (e *editor) findChanging() {
	names := slices.Clone(e.Lists)
	if e.pattern != nil {
		names = append(names, e.pattern.SubexpNames()...)
	}
	for _, table := range e.joins {
		names = append(names, table.Columns...)
	}
	e.changing = map[string]bool{}
	for _, name := range names {
		e.changing[strings.ToLower(name)] = true
	}
}

// fileOf returns the file that a record came from, as far as its fields tell. Without them its key stands for it.
func (e *editor) fileOf(record *timef.Record) *raw.File {
	text := func(field string) string {
		plain, _ := record.Field(field).Loaded()
		text, _ := plain.(string)
		return text
	}
	name := path.Join(text(folderField), cmp.Or(text(fileField), record.Key))
	return raw.NewFile(name, name, e.scratch)
}

func storedFields(record *timef.Record) []*timef.Annotation {
	return slices.DeleteFunc(slices.Clone(record.Annotations), func(a *timef.Annotation) bool { return a.Span != nil || a.Value.IsZero() })
}

func (e *editor) gatherRecord(ctx context.Context, record *timef.Record) error {
	if err := e.countRecord(); err != nil {
		return err
	}
	file, p := e.fileOf(record), &prepared{Record: &raw.Record{Metadata: record.Metadata}}
	if record.Clock != nil {
		p.Start, p.Zoneless, p.Zone = record.Clock.Start, record.Clock.Zoneless, record.Clock.Zone
	}
	for _, signal := range record.Signals() {
		p.Channels = append(p.Channels, raw.Channel{Axis: signal.Axis})
	}
	for _, field := range storedFields(record) {
		value, err := field.Value.Read(ctx)
		if err != nil {
			return err
		}
		p.Fields = append(p.Fields, raw.Field{Name: field.Name, Value: value})
	}
	p.stored = len(p.Fields)
	for _, column := range []raw.Field{{Name: recordIDColumn, Value: record.ID}, {Name: recordKeyColumn, Value: record.Key}} {
		if _, isField := e.stored[column.Name]; !isField && slices.Contains(e.on.fields, column.Name) {
			p.Fields = append(p.Fields, column)
		}
	}
	byViewColumn := len(p.Fields) > p.stored
	if err := e.addFacts(ctx, p, file); err != nil {
		return err
	}
	if byViewColumn {
		added := slices.DeleteFunc(p.Fields[p.stored:], func(f raw.Field) bool { return slices.Contains(viewColumns, f.Name) })
		p.Fields = p.Fields[:p.stored+len(added)]
	}
	e.addNotes(file, file.Name)
	return e.facts.add(record.ID, p, e.times.add(record))
}

func (e *editor) addFacts(ctx context.Context, p *prepared, file *raw.File) error {
	named, err := e.nameFields(file)
	if err != nil && !e.SkipUnmatched {
		return fmt.Errorf("%w; leave such records as they are with --skip-unmatched", err)
	} else if err != nil {
		file.Notef("records whose name --fields does not match get no fields from it (--skip-unmatched)")
	}
	for _, field := range named {
		override(p.Record, field, "--fields", file)
	}
	for _, table := range e.joins {
		switch rows := table.rowsOf(p.Record, file); {
		case len(rows) == 0 && e.SkipUnmatched:
			file.Notef("records without a row in %s get no fields from it (--skip-unmatched)", table.name)
		case len(rows) != 1:
			return table.explainMismatch(p.Record, rows, "leave such records as they are with --skip-unmatched")
		default:
			table.addRow(p.Record, rows[0], file)
		}
	}
	if err := e.splitLists(p.Record, file); err != nil {
		return err
	}
	if err := e.placeInZone(p.Record); err != nil {
		return err
	}
	return e.pairEventsAndTasks(ctx, p, file)
}

// write copies the base with its changed fields, and adds all that is new.
func (e *editor) write(ctx context.Context, edit release.EditOptions) (*release.Writer, error) {
	errStopped := errors.New("stopped")
	next, stop := iter.Pull2(func(yield func(*recordFacts, error) bool) {
		err := e.facts.replay(ctx, func(record *recordFacts) error {
			if !yield(record, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	})
	defer stop()
	edit.Record = func(record *timef.Record) error {
		facts, err, more := next()
		if err != nil || !more || facts.ID != record.ID {
			return cmp.Or(err, errors.New("the dataset changed while it was edited"))
		}
		return e.revise(ctx, record, facts)
	}
	edit.Task = e.checkUnlabelled
	writer, err := release.Edit(ctx, e.base, edit)
	if err != nil {
		return nil, err
	}
	e.writer = describingWriter{writer, e.stored}
	if err := e.writeFacts(ctx); err != nil {
		writer.Abort()
		return nil, err
	}
	e.report(ctx)
	return writer, nil
}

// revise gives stored fields their new names and types. They keep their IDs, since tasks may refer to them.
func (e *editor) revise(ctx context.Context, record *timef.Record, facts *recordFacts) error {
	for i, stored := range storedFields(record) {
		if !e.changing[strings.ToLower(stored.Name)] {
			continue
		}
		old, err := stored.Value.Read(ctx)
		if err != nil {
			return err
		}
		if field := facts.Fields[i]; field.Name != stored.Name || !reflect.DeepEqual(field.Value, old) {
			stored.Name, stored.ContentKey = field.Name, ""
			stored.Value, _ = timef.ValueOf(field.Value) // A settled value has one of its types.
		}
	}
	return nil
}

// checkUnlabelled refuses a --label that has its tasks, since a record would then have two answers.
func (e *editor) checkUnlabelled(task *timef.Task) error {
	if label := e.facts.label; label != "" && (task.TargetSchema == label || task.TargetName == label) {
		return timef.Errorf(timef.ErrInvalid, "--label %s: the dataset has tasks for that field already; leave the flag out, "+
			"or give the new labels another name", label)
	}
	return nil
}

// describingWriter gives an annotation the unit and description that the base has for its name, as TimeF demands.
type describingWriter struct {
	Writer
	stored map[string]timef.AnnotationDescriptor
}

func (w describingWriter) Annotate(ctx context.Context, owner timef.Kind, id int64, annotations ...*timef.Annotation) error {
	for _, a := range annotations {
		a.Unit, a.Description = w.stored[a.Name].Unit, w.stored[a.Name].Description
	}
	return w.Writer.Annotate(ctx, owner, id, annotations...)
}

func (e *editor) report(ctx context.Context) {
	e.noteUnmatched()
	e.summary.Label = e.facts.label
	e.summarizeFacts()
	var fields, added []string
	for _, field := range e.summary.Fields {
		if _, had := e.stored[field.Name]; !had && e.changing[strings.ToLower(field.Name)] {
			fields = append(fields, field.Name)
		}
	}
	if fields != nil {
		added = append(added, cell.Count(len(fields), "field")+" ("+strings.Join(shorten(fields), ", ")+")")
	}
	added = append(added, cell.Count(e.summary.Events, "event"), cell.Count(e.summary.Tasks, "task"))
	for _, note := range append(e.notes.lines(), "added "+strings.Join(added, ", ")) {
		progress.Note(ctx, "%s", note)
	}
}
