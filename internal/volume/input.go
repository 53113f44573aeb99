package volume

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

const tasksPerBatch = 2000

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
