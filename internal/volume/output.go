package volume

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/timef"
)

// Result describes a volume or collection that was asked for.
type Result struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	// New is false if the directory existed and was kept. The counts are then zero.
	New bool `json:"new"`
	// Records and Tasks are counted for a release, Slots and Nodes for Text-Fabric.
	Records int64 `json:"records"`
	Tasks   int64 `json:"tasks"`
	Slots   int64 `json:"slots"`
	Nodes   int64 `json:"nodes"`
	// Parked counts the tasks and dependencies, or the edges, that cross the border and wait to be collected.
	Parked int64 `json:"parked"`
}

// An output is a volume or collection that is being written.
type output struct {
	*release.Writer
	provenance storedProvenance
	// hasTask reports whether a task is, or will be, in the output.
	hasTask func(id int64) bool
}

func newOutput(ctx context.Context, opts release.WriterOptions, p Provenance, from works) (*output, error) {
	opts.LastIDs, opts.KeepOrder = from.lastIDs(), true
	w, err := release.NewWriter(ctx, opts)
	if err != nil {
		return nil, err
	}
	w.TolerateMixedAnnotations()
	return &output{Writer: w, provenance: storedProvenance{p, from}}, nil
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
	result.Records, result.Tasks = manifest.Counts.Records, manifest.Counts.AllTasks()
	result.Parked = o.provenance.ParkedTasks + o.provenance.ParkedDependencies
	return nil
}

func mayWrite(dir string, overwrite target.Overwrite, inputs ...*release.Reader) (bool, error) {
	var dirs []string
	for _, r := range inputs {
		if dir, local := r.Dir().Local(); local {
			dirs = append(dirs, dir)
		}
	}
	write, err := target.MayWrite(dir, overwrite, inventory.Replacing(overwrite == target.Replace), dirs)
	return write, withKind(err)
}
