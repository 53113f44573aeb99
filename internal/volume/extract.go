package volume

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dustin/go-humanize/english"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/target"
	"github.com/timeloom/timeloom/internal/values"
	"github.com/timeloom/timeloom/timef"
)

// maxWriters bounds the volumes that are written at once, each of which holds a batch and a database.
const maxWriters = 4

// An extraction cuts one release.
type extraction struct {
	*input
	opts   *ExtractOptions
	owners map[int64]*cut
	// shared are the tasks that need no record, ascending. Every volume gets them.
	shared []int64
}

func extractRelease(ctx context.Context, r *release.Reader, dir string, opts *ExtractOptions) (results []Result, err error) {
	err = refuseOptions("Text-Fabric works", map[string]bool{"--by-number": opts.ByNumber, "--feature": opts.Features != nil, "--module": opts.Modules != nil})
	if err != nil {
		return nil, err
	}
	if dir == "" {
		return nil, invalid("the volumes of a release need a directory; give one with -o")
	}
	e := &extraction{opts: opts}
	if e.input, err = newInput(ctx, r); err != nil {
		return nil, err
	}
	var cuts []*cut
	if cuts, e.owners, err = selectRecords(ctx, r, opts); err != nil {
		return nil, err
	}
	slices.SortFunc(cuts, func(a, b *cut) int { return target.CompareNames(a.name, b.name) })
	if err := e.assignTasks(ctx); err != nil {
		return nil, err
	}
	total := int64(0)
	for _, c := range cuts {
		result := Result{Name: c.name, Location: filepath.Join(dir, c.name)}
		if result.New, err = mayWrite(result.Location, opts.Overwrite, r); err != nil {
			return nil, err
		}
		if result.New {
			result.Records, result.Tasks = int64(len(c.records)), int64(len(c.tasks)+len(e.shared))
		}
		results, total = append(results, result), total+result.Records
	}
	if opts.DryRun {
		return results, nil
	}
	task := progress.Start(ctx, "extracting records", total, progress.Items)
	defer task.Done()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(cmp.Or(max(opts.Threads, 0), runtime.GOMAXPROCS(0)), maxWriters))
	for i, c := range cuts {
		if results[i].New {
			group.Go(func() error { return e.write(ctx, c, &results[i], task) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// assignTasks finds the volume of each task, or those that it crosses.
func (e *extraction) assignTasks(ctx context.Context) error {
	crossings := 0
	err := e.EachTaskRecords(ctx, func(id int64, records []int64) error {
		if len(records) == 0 {
			e.shared = append(e.shared, id)
			return nil
		}
		first := e.owners[records[0]]
		if !slices.ContainsFunc(records[1:], func(record int64) bool { return e.owners[record] != first }) {
			if first != nil {
				first.tasks = append(first.tasks, id)
			}
			return nil
		}
		if crossings++; e.opts.DropCrossing {
			return nil
		}
		records = slices.Clone(records)
		for _, record := range records {
			if c := e.owners[record]; c != nil && (len(c.crossing) == 0 || c.crossing[len(c.crossing)-1].task != id) {
				c.crossing = append(c.crossing, crossing{id, records})
			}
		}
		return nil
	})
	if count := english.Plural(crossings, "task needs", "tasks need"); crossings > 0 && e.opts.DropCrossing {
		progress.Note(ctx, "%s records of several volumes, and collect cannot bring back what --drop-crossing leaves out", count)
	} else if crossings > 0 {
		progress.Note(ctx, "%s records of several volumes; prompts and answers are parked in each until collect, unless --drop-crossing is given", count)
	}
	return err
}

// write copies values, and never links them, so that no other record's values travel in a shared file.
func (e *extraction) write(ctx context.Context, c *cut, result *Result, task *progress.Task) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	card := standaloneCard(e.Reader)
	card.DatasetID = partID(Work{Name: card.DatasetID}, c.name)
	out, err := newOutput(ctx, release.WriterOptions{
		Target: result.Location, Force: e.opts.Overwrite == target.Replace, Format: cmp.Or(e.opts.Format, e.NearestFormat()), Card: card,
		Values: values.WriterOptions{Backend: e.NearestBackend(), Threads: e.opts.Threads},
	}, Provenance{Role: RoleVolume, Name: c.name, Content: c.content, DroppedCrossing: e.opts.DropCrossing}, e.works)
	if err != nil {
		return err
	}
	defer out.Abort()
	annotations, err := e.DatasetAnnotations(ctx)
	if err != nil {
		return err
	}
	if err := out.Annotate(ctx, timef.KindDataset, 0, annotations...); err != nil {
		return err
	}
	for record, err := range e.Records(ctx, c.records, release.ReadOptions{}) {
		if err == nil {
			err = out.AddRecord(ctx, record)
		}
		if err != nil {
			return err
		}
		task.Add(1)
	}
	if err := e.writeTasks(ctx, c, out); err != nil {
		return err
	}
	return out.commit(ctx, result)
}

func (e *extraction) writeTasks(ctx context.Context, c *cut, out *output) error {
	ids := slices.Sorted(slices.Values(slices.Concat(c.tasks, e.shared)))
	out.hasTask = func(id int64) bool {
		_, found := slices.BinarySearch(ids, id)
		return found
	}
	err := e.eachTask(ctx, ids, func(task *timef.Task) error { return out.addTask(ctx, task) })
	if err != nil || e.opts.DropCrossing {
		return err
	}
	next := 0
	err = e.eachTask(ctx, each(c.crossing, func(x crossing) int64 { return x.task }), func(task *timef.Task) error {
		next++
		return out.park(ctx, task, c.crossing[next-1].records)
	})
	if err != nil {
		return err
	}
	return e.eachParked(ctx, func(task *timef.Task, records []int64) error {
		if !slices.ContainsFunc(records, func(record int64) bool { return e.owners[record] == c }) {
			return nil
		}
		return out.park(ctx, task, records)
	})
}
