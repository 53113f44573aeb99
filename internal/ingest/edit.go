package ingest

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/summary"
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
	if err := opts.Check(); err != nil {
		return nil, err
	}
	if len(opts.Join)+len(opts.Events)+len(opts.Tasks)+len(opts.Lists) == 0 && opts.Fields == "" && opts.Label == "" {
		return release.Edit(ctx, base, edit)
	}
	scratch, err := os.MkdirTemp("", "timeloom-edit-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	im, err := newImporter(opts, scratch)
	if err != nil {
		return nil, err
	}
	e := &editor{importer: im, base: base, stored: descriptorsOf(base)}
	defer e.facts.Close()
	if err := e.gather(ctx, edit.Remove); err != nil {
		return nil, err
	}
	return e.write(ctx, edit)
}

func descriptorsOf(base *release.Reader) map[string]timef.AnnotationDescriptor {
	byName := map[string]timef.AnnotationDescriptor{}
	for _, descriptor := range base.Manifest().Schema.Annotations {
		byName[descriptor.Name] = descriptor
	}
	return byName
}

// storedRecords yields the base's records that stay.
func storedRecords(ctx context.Context, base *release.Reader, removed []int64) iter.Seq2[*timef.Record, error] {
	removed = slices.Sorted(slices.Values(removed))
	return func(yield func(*timef.Record, error) bool) {
		for record, err := range base.Records(ctx, nil, release.ReadOptions{}) {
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
	if _, err := e.sources.Find(ctx, e.finder); err != nil {
		return err
	}
	stems := map[string]bool{}
	if len(e.Events) > 0 {
		for record, err := range storedRecords(ctx, e.base, removed) {
			if err != nil {
				return err
			}
			stems[fileOf(record, e.scratch).Stem()] = true
		}
	}
	if err := e.sources.Load(ctx, stems, &e.notes); err != nil {
		return err
	}
	e.changing = e.sources.Given()
	task := progress.Start(ctx, "pairing records", e.base.Manifest().Counts.Records, progress.Items)
	defer task.Done()
	for record, err := range storedRecords(ctx, e.base, removed) {
		if err != nil {
			return err
		}
		if err := e.gatherRecord(ctx, record); err != nil {
			return timef.Errorf(timef.ErrInvalid, "record %s: %w", fileOf(record, e.scratch).Name, err)
		}
		task.Add(1)
	}
	if err := e.facts.Settle(ctx, &e.channels); err != nil {
		return err
	}
	e.facts.Continue(e.stored)
	return nil
}

// fileOf returns the file that a record came from, as far as its fields tell. Without them its key stands for it.
func fileOf(record *timef.Record, scratch string) *raw.File {
	name := path.Join(fieldText(record, facts.FolderField), cmp.Or(fieldText(record, facts.FileField), record.Key))
	return raw.NewFile(name, name, scratch)
}

func fieldText(record *timef.Record, name string) string {
	value, _ := record.Field(name).Loaded()
	return facts.SameText(value, true)
}

func storedFields(record *timef.Record) []*timef.Annotation {
	return slices.DeleteFunc(slices.Clone(record.Annotations), func(a *timef.Annotation) bool { return a.Span != nil || a.Value.IsZero() })
}

// storedEvents returns the events of a record that have text.
func storedEvents(record *timef.Record) (events []raw.Event) {
	for _, a := range record.Annotations {
		plain, _ := a.Value.Loaded()
		if text, ok := plain.(string); ok && a.Span != nil {
			events = append(events, raw.Event{Name: a.Name, Text: text, Onset: a.Span.Start, Duration: max(0, a.Span.End-a.Span.Start)})
		}
	}
	return events
}

func (e *editor) gatherRecord(ctx context.Context, record *timef.Record) error {
	if err := e.countRecord(); err != nil {
		return err
	}
	file, p := fileOf(record, e.scratch), &facts.Record{Record: &raw.Record{Metadata: record.Metadata}}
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
	p.Stored, p.StoredEvents = len(p.Fields), storedEvents(record)
	for _, column := range []raw.Field{{Name: recordIDColumn, Value: record.ID}, {Name: recordKeyColumn, Value: record.Key}} {
		if _, isField := e.stored[column.Name]; !isField && e.sources.PairsBy(column.Name) {
			p.Fields = append(p.Fields, column)
		}
	}
	byViewColumn := len(p.Fields) > p.Stored
	if err := e.sources.Amend(ctx, p, file); err != nil {
		return err
	}
	if byViewColumn {
		added := slices.DeleteFunc(p.Fields[p.Stored:], func(f raw.Field) bool { return slices.Contains(viewColumns, f.Name) })
		p.Fields = p.Fields[:p.Stored+len(added)]
	}
	e.notes.AddAll(file.Name, file)
	return e.facts.Add(record.ID, p, e.times.Add(record))
}

// write copies the base with its changed fields, and adds all that is new.
func (e *editor) write(ctx context.Context, edit release.EditOptions) (*release.Writer, error) {
	errStopped := errors.New("stopped")
	next, stop := iter.Pull2(func(yield func(*facts.Entry, error) bool) {
		err := e.facts.Replay(ctx, func(record *facts.Entry) error {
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
		entry, err, more := next()
		if err != nil || !more || entry.ID != record.ID {
			return cmp.Or(err, errors.New("the dataset changed while it was edited"))
		}
		return e.revise(ctx, record, entry)
	}
	edit.Task = e.checkUnlabelled
	writer, err := release.Edit(ctx, e.base, edit)
	if err != nil {
		return nil, err
	}
	if err := e.facts.Write(ctx, describingWriter{writer, e.stored}); err != nil {
		writer.Abort()
		return nil, err
	}
	e.report(ctx)
	return writer, nil
}

// revise gives stored fields their new names and types. They keep their IDs, since tasks may refer to them.
func (e *editor) revise(ctx context.Context, record *timef.Record, entry *facts.Entry) error {
	for i, stored := range storedFields(record) {
		if !e.changing[strings.ToLower(stored.Name)] {
			continue
		}
		old, err := stored.Value.Read(ctx)
		if err != nil {
			return err
		}
		if field := entry.Fields[i]; field.Name != stored.Name || !reflect.DeepEqual(field.Value, old) {
			stored.Name, stored.ContentKey = field.Name, ""
			stored.Value, _ = timef.ValueOf(field.Value) // A settled value has one of its types.
		}
	}
	return nil
}

// checkUnlabelled refuses a --label that has its tasks, since a record would then have two answers.
func (e *editor) checkUnlabelled(task *timef.Task) error {
	if label := e.facts.Label; label != "" && (task.TargetSchema == label || task.TargetName == label) {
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
	e.sources.NoteUnmatched(&e.notes)
	e.noteIdleFlags()
	e.facts.Describe(&e.summary)
	var fields, added []string
	for _, field := range e.summary.Fields {
		if _, had := e.stored[field.Name]; !had && e.changing[strings.ToLower(field.Name)] {
			fields = append(fields, field.Name)
		}
	}
	if fields != nil {
		added = append(added, cell.Count(len(fields), "field")+" ("+strings.Join(summary.Shorten(fields), ", ")+")")
	}
	added = append(added, cell.Count(e.summary.Events, "event"), cell.Count(e.summary.Tasks, "task"))
	for _, note := range append(e.notes.Lines(), "added "+strings.Join(added, ", ")) {
		progress.Note(ctx, "%s", note)
	}
}
