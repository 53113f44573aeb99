package volume

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/dustin/go-humanize/english"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/timef"
)

// A carrier writes a new version of a release with the annotations that were added to related ones.
type carrier struct {
	only    []string
	sources []*carrySource
	// places has what the sources say in each place of the goal.
	places map[place]*claim
	names  map[string]bool
	// owners has the goal's objects, by kind.
	owners map[timef.Kind]idSet
}

type carrySource struct {
	*release.Reader
	move *translation
	// records and tasks hold new annotations.
	records, tasks []int64
}

// A place is what makes an annotation of the goal give way to a carried one: a field's name, or all of an event.
type place struct {
	owner   timef.Kind
	ownerID int64
	digest  uint64
}

type claim struct {
	source *carrySource
	// value is a digest, or 0 if the source has several values here. present says that the goal has just this one.
	value   uint64
	present bool
}

var ownerKinds = map[timef.Kind]kind{timef.KindRecord: recordKind, timef.KindSource: sourceKind, timef.KindSignal: signalKind, timef.KindTask: taskKind}

// locate returns an annotation's place and a digest of its value. IDs must be the goal's.
func locate(ctx context.Context, owner timef.Kind, ownerID int64, a *timef.Annotation) (place, uint64, error) {
	plain, err := a.Value.Read(ctx)
	value := xxh3.HashString(fmt.Sprintf("%T %#[1]v", plain))
	if a.Span != nil {
		return place{owner, ownerID, xxh3.HashString(fmt.Sprintf("%q %v %d", a.Name, *a.Span, value))}, value, err
	}
	return place{owner, ownerID, xxh3.HashString(a.Name)}, value, err
}

func carryReleases(ctx context.Context, from []*release.Reader, to *release.Reader, dir string, opts *CarryOptions) (result Carried, err error) {
	var card timef.Card
	if opts.Version != (timef.Version{}) {
		card.Version = opts.Version
	}
	result.Location = dir
	if write, err := mayWrite(dir, opts.Overwrite, append(slices.Clone(from), to)...); !write {
		return result, err
	}
	c := &carrier{only: opts.Only, places: map[place]*claim{}, names: map[string]bool{}, owners: map[timef.Kind]idSet{}}
	if err := c.survey(ctx, from, to); err != nil {
		return result, err
	}
	w, err := release.NewVersionWriter(ctx, to, release.WriterOptions{Target: dir, Force: opts.Overwrite == target.Replace, Card: card})
	if err != nil {
		return result, err
	}
	defer w.Abort()
	if err := c.copyGoal(ctx, w, to); err != nil {
		return result, err
	}
	for _, s := range c.sources {
		if err := c.annotate(ctx, w, s); err != nil {
			return result, fmt.Errorf("%s: %w", s.Dir().Location(), err)
		}
	}
	result.Names = slices.Sorted(maps.Keys(c.names))
	_, err = w.Commit(ctx)
	return result, err
}

// isNew reports whether an object of a source was added after it and the goal parted.
func (s *carrySource) isNew(k kind, id int64) bool {
	work, _ := s.move.origin(k, id)
	return work >= 0 && s.move.id(k, id) == 0 && (s.move.from[work].Added || s.move.match[work] >= 0)
}

func (s *carrySource) ownerID(owner timef.Kind, id int64) int64 {
	if owner == timef.KindDataset {
		return 0
	}
	return s.move.id(ownerKinds[owner], id)
}

func (c *carrier) carries(s *carrySource, id int64, name string) bool {
	return s.isNew(annotationKind, id) && (len(c.only) == 0 || slices.Contains(c.only, name))
}

// survey finds the annotations to carry.
func (c *carrier) survey(ctx context.Context, from []*release.Reader, to *release.Reader) (err error) {
	conflicts := 0
	for _, r := range from {
		s := &carrySource{Reader: r}
		if s.move, err = relate(ctx, r, to); err != nil {
			return err
		}
		c.sources = append(c.sources, s)
		err = r.EachAnnotation(ctx, release.AnnotationFilter{}, func(row release.AnnotationRow) error {
			if !c.carries(s, row.ID, row.Name) || row.Owner == timef.KindLabelSet {
				return nil
			}
			if c.names[row.Name] = true; row.RecordID != 0 {
				s.records = append(s.records, row.RecordID)
			} else if row.Owner == timef.KindTask {
				s.tasks = append(s.tasks, row.OwnerID)
			}
			at, value, err := locate(ctx, row.Owner, s.ownerID(row.Owner, row.OwnerID), &timef.Annotation{Name: row.Name, Value: row.Value, Span: s.move.movedSpan(row.Span)})
			switch earlier := c.places[at]; {
			case earlier == nil:
				c.places[at] = &claim{source: s, value: value}
			case earlier.source == s:
				earlier.value = 0
			case earlier.value != value:
				conflicts++
			}
			return err
		})
		tasks, tasksErr := r.AllIDs(ctx, timef.KindTask)
		if err := cmp.Or(err, tasksErr, r.Close()); err != nil {
			return err
		}
		if tasks = slices.DeleteFunc(tasks, func(id int64) bool { return !s.isNew(taskKind, id) }); len(tasks) > 0 {
			progress.Note(ctx, "%s also has %s; only annotations are carried, and collect keeps both", r.Dir().Location(), english.Plural(len(tasks), "new task", "new tasks"))
		}
	}
	for _, name := range c.only {
		if !c.names[name] {
			return timef.Errorf(timef.ErrNotFound, "no annotation named %q was added to %s", name, from[0].Dir().Location())
		}
	}
	if len(c.names) == 0 {
		return invalid("no annotation was added to %s that %s lacks", from[0].Dir().Location(), to.Dir().Location())
	}
	if conflicts > 0 {
		progress.Note(ctx, "the datasets disagree about %s; the first is kept", english.Plural(conflicts, "field", "fields"))
	}
	return nil
}

// eachOwner visits a record, its sources and its signals with their lists of annotations.
func eachOwner(record *timef.Record, visit func(owner timef.Kind, id int64, annotations *[]*timef.Annotation) error) error {
	err := visit(timef.KindRecord, record.ID, &record.Annotations)
	for sources := slices.Clone(record.Sources); len(sources) > 0 && err == nil; sources = append(sources[1:], sources[0].Sources...) {
		err = visit(timef.KindSource, sources[0].ID, &sources[0].Annotations)
		for _, signal := range sources[0].Signals {
			err = cmp.Or(err, visit(timef.KindSignal, signal.ID, &signal.Annotations))
		}
	}
	return err
}

// copyGoal copies the goal without the fields that get a new value.
func (c *carrier) copyGoal(ctx context.Context, w *release.Writer, to *release.Reader) error {
	replaced := 0
	sift := func(owner timef.Kind, id int64, annotations *[]*timef.Annotation) (err error) {
		if c.owners[owner] == nil {
			c.owners[owner] = idSet{}
		}
		c.owners[owner].add(id)
		*annotations = slices.DeleteFunc(*annotations, func(a *timef.Annotation) bool {
			if !c.names[a.Name] {
				return false
			}
			at, value, locateErr := locate(ctx, owner, id, a)
			claim := c.places[at]
			if err = cmp.Or(err, locateErr); claim == nil {
				return false
			}
			if claim.value == value {
				claim.present = true
				return false
			}
			replaced++
			return true
		})
		return err
	}
	// The dataset's own annotations are copied as they are, so one that differs gets the new value beside it.
	annotations, err := to.DatasetAnnotations(ctx)
	if err = cmp.Or(err, sift(timef.KindDataset, 0, &annotations)); err != nil {
		return err
	}
	replaced = 0
	err = w.Copy(ctx, to, release.CopyOptions{
		Record: func(record *timef.Record) error { return eachOwner(record, sift) },
		Task:   func(task *timef.Task) (bool, error) { return true, sift(timef.KindTask, task.ID, &task.Annotations) },
	})
	if replaced > 0 {
		progress.Note(ctx, "%s a new value", english.Plural(replaced, "field gets", "fields get"))
	}
	return err
}

// annotate adds the new annotations of one source.
func (c *carrier) annotate(ctx context.Context, w *release.Writer, s *carrySource) error {
	lost := 0
	add := func(owner timef.Kind, id int64, annotations *[]*timef.Annotation) error {
		id = s.ownerID(owner, id)
		for _, a := range *annotations {
			if !c.carries(s, a.ID, a.Name) {
				continue
			}
			if !c.owners[owner].has(id) {
				lost++
				continue
			}
			a = s.move.movedAnnotation(a) // which leaves it without ID and key
			at, _, err := locate(ctx, owner, id, a)
			if claim := c.places[at]; err == nil && claim.source == s && !claim.present {
				err = w.Annotate(ctx, owner, id, a)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	annotations, err := s.DatasetAnnotations(ctx)
	if err = cmp.Or(err, add(timef.KindDataset, 0, &annotations)); err != nil {
		return err
	}
	distinct := func(ids []int64) []int64 {
		return append([]int64{}, slices.Compact(slices.Sorted(slices.Values(ids)))...)
	}
	for record, err := range s.Records(ctx, distinct(s.records), release.ReadOptions{}) {
		if err == nil {
			err = eachOwner(record, add)
		}
		if err != nil {
			return err
		}
	}
	in := &input{Reader: s.Reader}
	err = in.eachTask(ctx, distinct(s.tasks), func(task *timef.Task) error { return add(timef.KindTask, task.ID, &task.Annotations) })
	if lost > 0 {
		progress.Note(ctx, "%s: %s on objects that the goal lacks, and left out", s.Dir().Location(), english.Plural(lost, "new annotation is", "new annotations are"))
	}
	return cmp.Or(err, s.Close())
}
