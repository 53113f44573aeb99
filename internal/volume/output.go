package volume

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/timef"
)

// Result describes a volume or collection that was asked for.
type Result struct {
	Name     string
	Location string
	// New is false if the directory existed and was kept. The counts are then zero.
	New bool
	// Records and Tasks are counted for a release, Slots and Nodes for Text-Fabric.
	Records int64
	Tasks   int64
	Slots   int64
	Nodes   int64
	// Parked counts the tasks and dependencies, or the edges, that cross the border and wait to be collected.
	Parked int64
}

const tasksPerBatch = 2000

// An output is a volume or collection that is being written.
type output struct {
	*release.Writer
	provenance Provenance
	// hasTask reports whether a task is, or will be, in the output.
	hasTask func(id int64) bool
}

func newOutput(ctx context.Context, opts release.WriterOptions, p Provenance) (*output, error) {
	opts.LastIDs, opts.KeepOrder = works(p.Works).lastIDs(), true
	w, err := release.NewWriter(ctx, opts)
	if err != nil {
		return nil, err
	}
	w.TolerateMixedAnnotations()
	return &output{Writer: w, provenance: p}, nil
}

// addTask stores a task with the parents that are here, and parks the list of all if some are not.
func (o *output) addTask(ctx context.Context, task *timef.Task) error {
	all := each(task.Parents, taskID)
	task.Parents = slices.DeleteFunc(task.Parents, func(parent *timef.Task) bool { return !o.hasTask(parent.ID) })
	if missing := len(all) - len(task.Parents); missing > 0 && !o.provenance.DroppedCrossing {
		o.provenance.ParkedDependencies += int64(missing)
		data, err := json.Marshal(all)
		if err = cmp.Or(err, o.AddAside(release.Aside{Kind: parentsAside, ID: task.ID, Data: string(data)})); err != nil {
			return err
		}
	}
	return o.AddTask(ctx, task)
}

func (o *output) park(ctx context.Context, task *timef.Task, records []int64) error {
	data, err := encodeTask(ctx, task, records)
	if err != nil {
		return err
	}
	o.provenance.ParkedTasks++
	return o.AddAside(release.Aside{Kind: parkedTaskAside, ID: task.ID, Data: data})
}

func (o *output) commit(ctx context.Context, result *Result) error {
	if err := o.provenance.storeIn(o.Writer); err != nil {
		return err
	}
	manifest, err := o.Commit(ctx)
	if err != nil {
		return err
	}
	result.Records, result.Tasks = manifest.Counts.Records, 0
	for _, count := range manifest.Counts.Tasks {
		result.Tasks += count
	}
	result.Parked = o.provenance.ParkedTasks + o.provenance.ParkedDependencies
	return nil
}

// An input is a release whose tasks are read with all their parents, parked ones too.
type input struct {
	*release.Reader
	works   works
	parents map[int64][]int64
}

func newInput(ctx context.Context, r *release.Reader) (in *input, err error) {
	in = &input{Reader: r, parents: map[int64][]int64{}}
	if in.works, err = worksOf(ctx, r); err != nil {
		return nil, err
	}
	return in, r.EachAside(ctx, parentsAside, func(aside release.Aside) error {
		var parents []int64
		if err := json.Unmarshal([]byte(aside.Data), &parents); err != nil {
			return errStored(r, "parked dependencies", err)
		}
		in.parents[aside.ID] = parents
		return nil
	})
}

func (in *input) location() string { return in.Dir().Location() }

// eachTask visits tasks in order, with stubs for the records, signals and parents that they refer to.
func (in *input) eachTask(ctx context.Context, ids []int64, visit func(*timef.Task) error) error {
	for batch := range slices.Chunk(ids, tasksPerBatch) {
		tasks, err := in.GetTasks(ctx, batch, release.ReadOptions{Shallow: true})
		if err != nil {
			return err
		}
		for _, task := range tasks {
			if parents, parked := in.parents[task.ID]; parked {
				task.Parents = each(parents, taskStub)
			}
			if err := visit(task); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachParked visits the parked tasks, each with the records that it needs.
func (in *input) eachParked(ctx context.Context, visit func(task *timef.Task, records []int64) error) error {
	return in.EachAside(ctx, parkedTaskAside, func(aside release.Aside) error {
		task, records, err := decodeTask(aside.Data)
		if err != nil {
			return errStored(in.Reader, "parked tasks", err)
		}
		return visit(task, records)
	})
}

// writtenFormat returns the format that holds all of a release.
func writtenFormat(r *release.Reader) timef.Format {
	if r.Manifest().Format == timef.FormatSchema3 {
		return timef.FormatSchema3
	}
	return timef.Format011
}

// standaloneCard returns a release's card without parents, and so with the strictest access of its ancestors.
func standaloneCard(r *release.Reader) timef.Card {
	manifest := r.Manifest()
	card := manifest.Card
	card.Parents = nil
	for _, ancestor := range manifest.Lineage {
		if ancestor.Access == manifest.EffectiveAccess() && card.Access != ancestor.Access {
			card.Access, card.AccessURL = ancestor.Access, ancestor.AccessURL
		}
	}
	return card
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// partID returns the dataset ID of a volume or collection of a work.
func partID(work Work, name string) string {
	return work.datasetID() + "-" + notInID.ReplaceAllString(name, "_")
}

func (w Work) datasetID() string {
	id, _, _ := strings.Cut(w.Name, "@")
	return id
}

func isRelease(dir string) bool {
	data, err := os.ReadFile(filepath.Join(dir, timef.ManifestName))
	if err == nil {
		_, err = timef.ParseManifest(data)
	}
	return err == nil
}

func policy(overwrite target.Overwrite, inputs ...*release.Reader) target.Policy {
	p := target.Policy{Overwrite: overwrite, IsReplaceable: isRelease}
	for _, r := range inputs {
		if dir, local := r.Dir().Local(); local {
			p.Inputs = append(p.Inputs, dir)
		}
	}
	return p
}

func invalid(format string, args ...any) error {
	return timef.Errorf(timef.ErrInvalid, format, args...)
}
