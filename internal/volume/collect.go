package volume

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// maxOpenParts bounds memory: each open release holds a database.
const maxOpenParts = 4

// A part is a release that is being collected.
type part struct {
	*input
	name           string
	move           *translation
	records, tasks []int64
}

// A collection is one that is being made of releases. Its sets hold its own IDs.
type collection struct {
	parts []*part
	works works
	// records and tasks are all that it will have, and annotations all that its parts have.
	records, tasks, annotations idSet
	total                       int // of records

	out *output
	// Each volume has a copy of what they share, and the first counts.
	doneTasks, doneAnnotations idSet
	doneRecords                int
	specs                      specTable
}

func collectReleases(ctx context.Context, readers []*release.Reader, names []string, dir string, opts *CollectOptions) (result Result, err error) {
	err = refuseOptions("Text-Fabric volumes", map[string]bool{
		"--volume-type": opts.VolumeType != "", "--volume-feature": opts.VolumeFeature != "", "--merge-type": opts.MergeTypes != nil, "--meta": opts.FeatureMeta != nil,
	})
	if err != nil {
		return result, err
	}
	if err := target.CheckNames(names); err != nil {
		return result, invalid("%w; give the volumes names of their own with NAME=VOLUME", err)
	}
	result = Result{Name: nameOf(dir), Location: dir}
	if result.New, err = mayWrite(dir, opts.Overwrite, readers...); !result.New {
		return result, err
	}
	c := &collection{records: idSet{}, tasks: idSet{}, annotations: idSet{}, doneTasks: idSet{}, doneAnnotations: idSet{}, specs: specTable{}}
	if err := c.survey(ctx, readers, names); err != nil {
		return result, err
	}
	p := Provenance{Role: RoleCollection, Name: result.Name, Content: strings.Join(names, ", ")}
	if c.out, err = newOutput(ctx, c.writerOptions(ctx, readers, result, opts), p, c.works); err != nil {
		return result, err
	}
	defer c.out.Abort()
	c.out.hasTask = c.tasks.has
	task := progress.Start(ctx, "collecting records", int64(c.total), progress.Items)
	defer task.Done()
	for i, p := range c.parts {
		if err = c.copyRecords(ctx, p, task); err == nil {
			err = cmp.Or(c.copyTasks(ctx, p), p.rest(i))
		}
		if err != nil {
			return result, fmt.Errorf("%s: %w", p.location(), err)
		}
	}
	err = c.out.commit(ctx, &result)
	return result, err
}

// rest closes the part at an index until it is used again, if many come before it.
func (p *part) rest(index int) error {
	if index < maxOpenParts {
		return nil
	}
	return p.Close()
}

// A candidate is a parked task, as the IDs in the collection of what it needs.
type candidate struct{ records, annotations []int64 }

// survey places the works, refuses overlap, and finds out which tasks the collection will have.
func (c *collection) survey(ctx context.Context, readers []*release.Reader, names []string) error {
	candidates := map[int64]candidate{}
	for i, r := range readers {
		in, err := newInput(ctx, r)
		if err != nil {
			return err
		}
		for _, w := range in.works {
			c.works = c.works.with(w)
		}
		p := &part{input: in, name: names[i], move: newTranslation(in.works, c.works)}
		c.parts = append(c.parts, p)
		if err := c.surveyPart(ctx, p, candidates); err != nil {
			return err
		}
		if err := p.rest(i); err != nil {
			return err
		}
	}
	if roots := c.works.roots(); len(roots) > 1 {
		progress.Note(ctx, "the volumes come from %d works (%s), so IDs are renumbered and keys get a prefix; map translates them",
			len(roots), abridged(strings.Join(each(roots, func(w Work) string { return w.Name }), ", ")))
		for i := range c.works {
			c.works[i].Prefixed = true
		}
	}
	for _, p := range c.parts {
		p.move.to = c.works
	}
	c.admit(ctx, candidates)
	return nil
}

func (c *collection) surveyPart(ctx context.Context, p *part, candidates map[int64]candidate) (err error) {
	if p.records, err = p.RecordIDs(ctx); err != nil {
		return err
	}
	c.total += len(p.records)
	for _, id := range p.records {
		moved := p.move.id(recordKind, id)
		if moved == 0 {
			return errStored(p.Reader, "provenance", fmt.Errorf("no work has record %d", id))
		}
		if !c.records.add(moved) {
			first := slices.IndexFunc(c.parts, func(other *part) bool { return slices.Contains(other.move.ids(recordKind, other.records), moved) })
			work, original := p.move.origin(recordKind, id)
			return invalid("%s and %s overlap: both have record %d of %s", c.parts[first].location(), p.location(), original, p.works[work].Name)
		}
	}
	if p.tasks, err = p.AllIDs(ctx, timef.KindTask); err != nil {
		return err
	}
	for _, id := range p.tasks {
		c.tasks.add(p.move.id(taskKind, id))
	}
	err = p.EachAnnotationID(ctx, func(id int64) error {
		c.annotations.add(p.move.id(annotationKind, id))
		return nil
	})
	if err != nil {
		return err
	}
	return p.eachParked(ctx, func(task *timef.Task, records []int64) error {
		annotationID := func(a *timef.Annotation) int64 { return p.move.id(annotationKind, a.ID) }
		used := slices.Concat(task.InputAnnotations, task.TargetAnnotations)
		candidates[p.move.id(taskKind, task.ID)] = candidate{p.move.ids(recordKind, records), each(used, annotationID)}
		return nil
	})
}

// admit adds the parked tasks that have all they need. An edit of a volume may have removed an annotation.
func (c *collection) admit(ctx context.Context, candidates map[int64]candidate) {
	stuck := 0
	for id, task := range candidates {
		switch {
		case !c.records.hasAll(task.records):
		case c.annotations.hasAll(task.annotations):
			c.tasks.add(id)
		default:
			stuck++
		}
	}
	if stuck > 0 {
		progress.Note(ctx, "%s parked for want of annotations that were removed from the volumes", english.Plural(stuck, "task stays", "tasks stay"))
	}
}

func (c *collection) writerOptions(ctx context.Context, readers []*release.Reader, result Result, opts *CollectOptions) release.WriterOptions {
	w := release.WriterOptions{
		Target: result.Location, Force: opts.Overwrite == target.Replace, Format: opts.Format, LinkFrom: readers,
		Card: mergeCards(ctx, readers, c.works.roots(), result.Name), Values: values.WriterOptions{Backend: timef.BackendParquet, Threads: opts.Threads},
	}
	absolute, _ := filepath.Abs(result.Location) // the writer reports a failure
	if ref, _, inRegistry := release.RefOfPath(absolute); inRegistry {
		w.Card.DatasetID, w.Card.Version = ref.DatasetID, ref.Version
	}
	w.Card.DatasetID = cmp.Or(opts.DatasetID, w.Card.DatasetID)
	hasParquet := false
	for _, r := range readers {
		if r.NearestFormat() == timef.FormatSchema3 {
			w.Format = cmp.Or(w.Format, timef.FormatSchema3)
		}
		if r.NearestBackend() == timef.BackendZarr {
			w.Values.Backend = timef.BackendZarr
		} else {
			hasParquet = true
		}
	}
	if hasParquet && w.Values.Backend == timef.BackendZarr {
		progress.Note(ctx, "a release has one kind of value files, so the values of the Parquet volumes are rewritten as Zarr")
	}
	noteMixedAnnotations(ctx, readers)
	return w
}

func (c *collection) copyRecords(ctx context.Context, p *part, task *progress.Task) error {
	annotations, err := p.DatasetAnnotations(ctx)
	if err != nil {
		return err
	}
	annotations = slices.DeleteFunc(each(annotations, p.move.movedAnnotation), func(a *timef.Annotation) bool { return !c.doneAnnotations.add(a.ID) })
	if err := c.out.Annotate(ctx, timef.KindDataset, 0, annotations...); err != nil {
		return err
	}
	for record, err := range p.Records(ctx, p.records, release.ReadOptions{}) {
		if err != nil {
			return err
		}
		p.move.moveRecord(record, c.doneRecords, c.total)
		c.specs.separate(ctx, record)
		if err := cmp.Or(c.out.AddRecord(ctx, record), c.out.AddAside(release.Aside{Kind: volumeAside, ID: record.ID, Data: p.name})); err != nil {
			return err
		}
		c.doneRecords++
		task.Add(1)
	}
	return nil
}

func (c *collection) copyTasks(ctx context.Context, p *part) error {
	ids := slices.DeleteFunc(p.tasks, func(id int64) bool { return !c.doneTasks.add(p.move.id(taskKind, id)) })
	err := p.eachTask(ctx, ids, func(task *timef.Task) error { return c.out.addTask(ctx, p.move.movedTask(task)) })
	if err != nil {
		return err
	}
	return p.eachParked(ctx, func(task *timef.Task, records []int64) error {
		switch task = p.move.movedTask(task); {
		case !c.doneTasks.add(task.ID):
			return nil
		case c.tasks.has(task.ID):
			return c.out.addTask(ctx, task)
		}
		return c.out.park(ctx, task, p.move.ids(recordKind, records))
	})
}
