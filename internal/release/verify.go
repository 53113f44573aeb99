package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/catalog"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release/inventory"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// Verified says what a verification covered.
type Verified struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Values counts the timesteps that were decoded.
	Values int64 `json:"values"`
	// Notes tell of what is allowed but may not be meant.
	Notes []string `json:"notes"`
}

// Verify checks the sizes of all own and pinned files and audits the control tables. Unless quick, it also checks
// every checksum, builds every object and decodes every value, on up to threads goroutines.
func (r *Reader) Verify(ctx context.Context, quick bool, threads int) (*Verified, error) {
	v := &verifier{r: r, threads: cmp.Or(max(0, threads), runtime.GOMAXPROCS(0))}
	v.Notes = []string{} // for JSON
	if err := v.files(ctx, quick); err != nil {
		return nil, err
	}
	// What this reader has cached says nothing of the files as they are now.
	if err := r.Close(); err != nil {
		return nil, err
	}
	if err := r.withCatalog(ctx, func(c *catalog.Catalog) error { return v.audit(ctx, c) }); err != nil {
		return nil, err
	}
	if !quick {
		if err := v.objects(ctx); err != nil {
			return nil, err
		}
	}
	return &v.Verified, nil
}

type verifier struct {
	Verified
	r       *Reader
	threads int
}

type counter struct{ task *progress.Task }

func (c counter) Write(p []byte) (int, error) {
	c.task.Add(int64(len(p)))
	return len(p), nil
}

func (v *verifier) files(ctx context.Context, quick bool) error {
	type listedFile struct {
		dir  store.Dir
		file timef.File
	}
	var listed []listedFile
	for _, file := range v.r.manifest.Files.All() {
		listed = append(listed, listedFile{v.r.dir, file})
	}
	for _, source := range v.r.manifest.PayloadSources {
		for _, file := range source.Files {
			listed = append(listed, listedFile{v.r.files.sources[source.Release.String()], file})
		}
	}
	for _, l := range listed {
		v.Files, v.Bytes = v.Files+1, v.Bytes+max(0, l.file.Size)
	}
	task := progress.Start(ctx, "checking files", v.Bytes, progress.Bytes)
	defer task.Done()
	var group errgroup.Group
	group.SetLimit(v.threads)
	errs := make([]error, len(listed))
	for i, l := range listed {
		group.Go(func() error {
			if errs[i] = checkPresent(l.dir, []timef.File{l.file}); errs[i] == nil && quick {
				errs[i] = fileError(store.CheckSize(ctx, l.dir, inventory.Entry(l.file)))
			} else if errs[i] == nil {
				errs[i] = fileError(store.Copy(ctx, counter{task}, l.dir, inventory.Entry(l.file)))
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err(), errors.Join(errs...))
}

func (v *verifier) audit(ctx context.Context, c *catalog.Catalog) error {
	task := progress.Start(ctx, "auditing", 0, progress.Items)
	defer task.Done()
	if _, err := c.LastIDs(ctx); err != nil {
		return err
	}
	breach, err := c.Audit(ctx)
	if breach != "" {
		return timef.Errorf(timef.ErrFormat, "%s: %s", c.Name(), breach)
	}
	if err != nil {
		return err
	}
	outside, err := c.SpansOutside(ctx)
	if outside > 0 {
		v.Notes = append(v.Notes, fmt.Sprintf("time spans that reach outside their record: %d", outside))
	}
	return err
}

func (v *verifier) objects(ctx context.Context) error {
	r, counts := v.r, v.r.manifest.Counts
	task := progress.Start(ctx, "decoding", counts.Records+counts.AllTasks(), progress.Items)
	defer task.Done()
	var foundRecords, foundTasks int64
	text := ReadOptions{Load: timef.LoadPlan{Text: true}}
	for records, err := range r.RecordBatches(ctx, nil, text) {
		if err == nil {
			err = v.records(ctx, records, task)
		}
		if err != nil {
			return err
		}
		foundRecords += int64(len(records))
	}
	text.Shallow = true
	for tasks, err := range r.TaskBatches(ctx, TaskFilter{}, text) {
		if err != nil {
			return err
		}
		task.Add(int64(len(tasks)))
		foundTasks += int64(len(tasks))
	}
	v.compareCount("records", counts.Records, foundRecords)
	v.compareCount("tasks", counts.AllTasks(), foundTasks)
	annotations, err := r.DatasetAnnotations(ctx)
	if err != nil {
		return err
	}
	return (&loader{plan: text.Load, done: map[any]bool{}}).annotations(ctx, annotations)
}

// compareCount only makes a note, since no read depends on the manifest's counts. It need not state them.
func (v *verifier) compareCount(what string, stated, found int64) {
	if stated != 0 && stated != found {
		v.Notes = append(v.Notes, fmt.Sprintf("%s counts %d %s, and there are %d", timef.ManifestName, stated, what, found))
	}
}

func (v *verifier) records(ctx context.Context, records []*timef.Record, task *progress.Task) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(v.threads)
	for _, record := range records {
		for _, signal := range record.Signals() {
			v.Values += signal.Values.Len()
		}
		group.Go(func() error {
			defer task.Add(1)
			checked := map[*timef.Axis]bool{}
			for _, signal := range record.Signals() {
				if err := v.signal(ctx, signal, checked); err != nil {
					return fmt.Errorf("%w (signal %q of record %d)", err, signal.Name, record.ID)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (v *verifier) signal(ctx context.Context, signal *timef.Signal, checked map[*timef.Axis]bool) error {
	stored := signal.Values.(*storedValues)
	nulls, err := countNulls(ctx, stored)
	if err != nil {
		return err
	}
	if stored.nullCount >= 0 && nulls != stored.nullCount {
		return timef.Errorf(timef.ErrFormat, "%s: holds %d nulls, and the control tables say %d",
			v.r.fileName(stored.chunks[0].File), nulls, stored.nullCount)
	}
	if signal.Axis.Kind != timef.AxisIrregular || checked[signal.Axis] {
		return nil
	}
	checked[signal.Axis] = true
	return catalog.EachOffsets(ctx, signal.Axis.Offsets, func([]int64) error { return nil })
}
