package endtoend

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

var longText = strings.Repeat("long ", 1000)

// writeVisits makes records 1 to 3, each with two signals on one irregular axis, and tasks 1 to 4.
func writeVisits(t testing.TB, dir string, storage timeloom.StorageOptions) string {
	w := must(timeloom.Create(t.Context(), dir, &timeloom.CreateOptions{StorageOptions: storage}))
	defer w.Abort()
	level := &timef.Spec{Type: "level", Name: "Level", DType: timef.Int16, Missing: &timef.Missing{Reason: timef.MissingSensorGap}}
	state := &timef.Spec{Type: "state", Name: "State", DType: timef.Enum, Categories: []string{"on", "off"}}
	var records []*timef.Record
	for i := range int16(3) {
		axis, levels := timef.IrregularAxis([]int64{0, 5, 9 + int64(i)}), tensor.New([]int16{i, 0, 7}).WithValidity([]bool{true, false, true})
		records = append(records, &timef.Record{
			Annotations: []*timef.Annotation{timef.Field("note", timef.Text(longText))},
			Sources: []*timef.Source{{Name: "device", Signals: []*timef.Signal{
				{Name: "level", Spec: level, Axis: axis, Values: timef.ValuesOf(levels)},
				{Name: "state", Spec: state, Axis: axis, Values: timef.ValuesOf(tensor.New([]string{"off", "on", "on"}))},
			}}},
		})
		require.NoError(t, w.AddRecord(t.Context(), records[i]))
	}
	text, answer := timef.Text(longText), []timef.Target{{Value: timef.Text(longText)}}
	for _, task := range []*timef.Task{
		{Type: timef.TaskAnswer, Inputs: records[:1], Prompt: text, Targets: answer, Split: timef.SplitTrain},
		{Type: timef.TaskAnswer, Inputs: records[1:], Rationale: text, Targets: answer, Split: timef.SplitTest, Parents: []*timef.Task{{ID: 1}}},
		{Type: timef.TaskGeneration, Prompt: text, Targets: []timef.Target{{Record: records[1]}}, Split: timef.SplitTrain},
		{Type: timef.TaskEditing, Inputs: records[1:2], Targets: []timef.Target{{Signal: records[0].Signals()[0]}}},
	} {
		require.NoError(t, w.AddTask(t.Context(), task))
	}
	must(w.Commit(t.Context()))
	return dir
}

var schema3 = timeloom.StorageOptions{Format: timef.FormatSchema3}

func open(t testing.TB, dir string) *timeloom.Dataset {
	dataset := must(timeloom.Open(t.Context(), dir, nil))
	t.Cleanup(func() { require.NoError(t, dataset.Close()) })
	return dataset
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

func TestReadsShareWhatTheyPromise(t *testing.T) {
	ctx, d := t.Context(), open(t, writeVisits(t, t.TempDir(), schema3))
	records := must(d.GetRecords(ctx, []int64{2, 1, 2}, nil))
	assert.True(t, records[0] == records[2] && records[1].ID == 1, "a repeated ID is one object")
	signals, owners, err := d.GetSignals(ctx, []int64{4, 3}, nil)
	assert.True(t, err == nil && owners[0] == owners[1] && signals[0].Axis == signals[1].Axis, "signals share their record and axis")
	assert.True(t, owners[0].Signal("state") == signals[0], "a signal is its record's")

	streamed := must(collect(d.Records(ctx, &timeloom.RecordOptions{IDs: []int64{3, 3, 3}, BatchSize: 2, WithoutAnnotations: true})))
	assert.True(t, streamed[0] == streamed[1] && streamed[1] != streamed[2] && streamed[0].Annotations == nil, "batches share nothing")
	assert.True(t, len(must(collect(d.Records(ctx, &timeloom.RecordOptions{IDs: []int64{}})))) == 0, "no IDs give no records")

	tasks := must(d.ReadTasks(ctx, nil))
	assert.True(t, tasks[1].Parents[0] == tasks[0] && tasks[2].Targets[0].Record == tasks[1].Inputs[0] &&
		tasks[3].Targets[0].Signal == tasks[0].Inputs[0].Signals()[0], "tasks are one graph")
	tasks = must(collect(d.Tasks(ctx, &timeloom.TaskOptions{Inputs: records[:1], BatchSize: 1, Load: timef.AllEager()})))
	assert.True(t, len(tasks) == 2 && tasks[0].Inputs[0] == records[0] && tasks[1].Inputs[0] == records[0], "inputs are reused")
	assert.True(t, tasks[0].Rationale.Lazy() == nil && tasks[0].Inputs[1].Field("note").Lazy() == nil, "a plan loads what it builds")
	assert.True(t, records[0].Field("note").Lazy() != nil && tasks[0].Parents[0].Prompt.Lazy() != nil, "a plan leaves inputs and parents")

	none, err := d.GetRecords(ctx, []int64{1, 4}, nil)
	assert.ErrorIs(t, err, timef.ErrNotFound)
	streamed, err = collect(d.Records(ctx, &timeloom.RecordOptions{IDs: []int64{1, 4}, BatchSize: 1}))
	assert.ErrorIs(t, err, timef.ErrNotFound)
	assert.True(t, none == nil && streamed == nil, "all or nothing")
	assert.ErrorIs(t, errorOf(d.GetTask(ctx, 0, nil)), timef.ErrInvalid)
	assert.ErrorIs(t, errorOf(d.GetTask(ctx, 1, &timeloom.GetOptions{Parent: "base"})), timef.ErrNotFound)
	assert.ErrorIs(t, d.CheckIDs(ctx, timef.KindSource, 1), timef.ErrInvalid)
	assert.ErrorIs(t, errorOf(d.ReadTasks(ctx, &timeloom.TaskOptions{TaskFilter: timeloom.TaskFilter{Split: "val"}})), timef.ErrInvalid)
	assert.ErrorIs(t, errorOf(d.ReadTasks(ctx, &timeloom.TaskOptions{Inputs: []*timef.Record{nil}})), timef.ErrInvalid)
}

func TestTaskFiltersAgreeInEveryReadAndFormat(t *testing.T) {
	text, series, noInput := timef.ModalityText, timef.ModalityTimeSeries, timef.ModalityNoInput
	for _, storage := range []timeloom.StorageOptions{{}, schema3} {
		d := open(t, writeVisits(t, t.TempDir(), storage))
		for want, filter := range map[string]timeloom.TaskFilter{
			"[2 4]": {RecordIDs: []int64{2}}, "[]": {RecordIDs: []int64{}}, "[1 3]": {RequiredModalities: []timef.Modality{text}},
			"[2]": {Split: timef.SplitTest, SupportedModalities: []timef.Modality{series}},
			"[3]": {SupportedModalities: []timef.Modality{text, noInput}},
		} {
			var ids []int64
			for task, err := range d.Tasks(t.Context(), &timeloom.TaskOptions{TaskFilter: filter}) {
				require.NoError(t, err)
				ids = append(ids, task.ID)
			}
			rows, targets := must(d.TaskTable(t.Context(), &filter)).NumRows(), must(d.TargetTable(t.Context(), &filter)).NumRows()
			if fmt.Sprint(ids) != want || int(rows) != len(ids) || targets != rows {
				t.Errorf("%+v in %q gives %v, %d rows and %d targets; want %s", filter, storage.Format, ids, rows, targets, want)
			}
		}
	}
}

func TestEachPartOfAPlanFreesItsObjectsFromStorage(t *testing.T) {
	ctx, dir := t.Context(), writeVisits(t, filepath.Join(t.TempDir(), "visits"), schema3)
	d, records := open(t, dir), map[timef.LoadPlan]*timef.Record{}
	for _, plan := range []timef.LoadPlan{{}, {SignalValues: true}, {TimeOffsets: true}, {Text: true}, timef.AllEager()} {
		records[plan] = must(d.GetTask(ctx, 1, &timeloom.GetOptions{Load: plan})).Inputs[0]
	}
	require.NoError(t, errors.Join(d.Close(), os.Rename(dir, dir+".away")))
	for plan, record := range records {
		signal := record.Signal("level")
		works := timef.LoadPlan{
			SignalValues: errorOf(signal.Read(ctx)) == nil, TimeOffsets: errorOf(signal.Axis.Times(ctx, 0, 3)) == nil,
			Text: errorOf(record.Field("note").Read(ctx)) == nil,
		}
		if works != plan {
			t.Errorf("after the plan %+v, %+v works without storage", plan, works)
		}
	}
	some, err := d.GetRecords(ctx, []int64{1}, nil)
	assert.ErrorIs(t, err, timef.ErrFile)
	require.NoError(t, os.Rename(dir+".away", dir))
	assert.True(t, some == nil && must(records[timef.LoadPlan{}].Field("note").ReadText(ctx)) == longText, "a failure is not remembered")
}

func TestGettingByAParentsID(t *testing.T) {
	ctx, root := t.Context(), t.TempDir()
	base := open(t, writeVisits(t, root+"/lab/visits/1.0.0", schema3))
	w := must(timeloom.Create(ctx, root+"/lab/child/1.0.0", &timeloom.CreateOptions{StorageOptions: schema3}))
	must(w.Import(ctx, "base", base, timef.KindTask, 3))
	must(w.Commit(ctx))
	child := must(timeloom.Open(ctx, root+"/lab/child/1.0.0", &timeloom.OpenOptions{SourcesRoot: root}))
	defer child.Close()
	for _, parent := range []string{"base", "lab/visits@1.0.0"} {
		options := &timeloom.GetOptions{Parent: parent}
		signal, record, err := child.GetSignal(ctx, 4, options)
		assert.True(t, err == nil && signal.ID == 2 && record.ID == 1 && must(child.GetTask(ctx, 3, options)).ID == 1, "the copies")
		assert.ErrorIs(t, errorOf(child.GetRecord(ctx, 1, options)), timef.ErrNotFound)
	}
	edited := must(child.Edit(ctx, t.TempDir(), nil))
	assert.True(t, edited.PayloadSources == nil && len(edited.ParentCards) == 1, "an edit outside the registry stands alone")
}

func TestManyGoroutinesReadWhileOthersClose(t *testing.T) {
	for _, storage := range []timeloom.StorageOptions{{Values: timef.BackendZarr}, schema3} {
		ctx, d := t.Context(), open(t, writeVisits(t, t.TempDir(), storage))
		want, lazy := must(d.Read(ctx, timef.AllEager())), must(d.GetRecord(ctx, 3, nil)).Signal("level")
		jobs := []func() error{
			func() error { return difference(must(d.Read(ctx, timef.AllEager())), want) },
			func() error { return difference(must(lazy.Read(ctx)), must(want.Records[2].Signal("level").Read(ctx))) },
			func() error { return difference(must(lazy.Axis.Times(ctx, 1, 3)), []int64{5, 11}) },
			func() error { return difference(must(d.AnnotationTable(ctx, "")).NumRows(), int64(3)) },
			func() error {
				return difference(must(must(d.Examples(ctx, nil, nil)).Get(ctx, 2))["record"], any(int64(2)))
			},
			func() error {
				return difference(len(must(collect(d.Tasks(ctx, &timeloom.TaskOptions{BatchSize: 2})))), 4)
			},
			d.Close,
		}
		var group sync.WaitGroup
		for first := range jobs {
			group.Go(func() {
				for i := range testenv.Sized(2, 100) {
					assert.NoError(t, jobs[(first+i)%len(jobs)]())
				}
			})
		}
		group.Wait()
	}
}
