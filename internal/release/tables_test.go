package release_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/timef"
)

func cell(column arrow.Array, row int) any {
	if column.IsNull(row) {
		return nil
	}
	switch column := column.(type) {
	case *array.List:
		items := []any{}
		for i, end := column.ValueOffsets(row); i < end; i++ {
			items = append(items, cell(column.ListValues(), int(i)))
		}
		return items
	case *array.Float64:
		return column.Value(row)
	}
	return column.GetOneForMarshal(row)
}

func tableRows(stream func(release.BatchVisitor) error) (names []string, rows []any) {
	check(stream(func(batch arrow.RecordBatch) error {
		names = names[:0]
		for i := range int(batch.NumCols()) {
			names = append(names, batch.ColumnName(i))
		}
		for row := range int(batch.NumRows()) {
			cells := object{}
			for i, name := range names {
				cells[name] = cell(batch.Column(i), row)
			}
			rows = append(rows, cells)
		}
		return nil
	}))
	return names, rows
}

func jsonText(metadata timef.Metadata) string {
	text, _, err := metajson.Encode(metadata)
	check(err)
	return text
}

// checkTables compares the Arrow tables, whole and filtered, with the objects.
func checkTables(t *testing.T, r *release.Reader, all *timef.Contents) {
	first := all.Records[0]
	for name, c := range map[string]struct {
		filter release.TaskFilter
		passes func(*timef.Task) bool
	}{
		"all":   {passes: func(*timef.Task) bool { return true }},
		"none":  {release.TaskFilter{RecordIDs: []int64{}}, func(*timef.Task) bool { return false }},
		"input": {release.TaskFilter{RecordIDs: []int64{first.ID}}, func(t *timef.Task) bool { return slices.Contains(t.Inputs, first) }},
		"split and text": {release.TaskFilter{Split: "train", RequiredModalities: []timef.Modality{"text"}}, func(t *timef.Task) bool {
			return t.Split == "train" && slices.Contains(t.Modalities, "text")
		}},
		"series only": {release.TaskFilter{SupportedModalities: []timef.Modality{"time_series"}}, func(t *timef.Task) bool {
			return slices.Equal(t.Modalities, []timef.Modality{"time_series"})
		}},
	} {
		var tasks, targets, streamed []any
		var ids []any
		for _, task := range slices.DeleteFunc(slices.Clone(all.Tasks), func(t *timef.Task) bool { return !c.passes(t) }) {
			ids, tasks = append(ids, task.ID), append(tasks, object{
				"task_id": task.ID, "task_type": task.Type, "prompt": valueOf(task.Prompt), "rationale": valueOf(task.Rationale),
				"split": null(task.Split), "input_modalities": task.Modalities, "metadata": jsonText(task.Metadata),
				"has_inline_targets": task.Targets != nil, "input_record_ids": each(task.Inputs, func(r *timef.Record) any { return r.ID }),
				"from_task_ids": each(task.Parents, func(p *timef.Task) any { return p.ID }),
			})
			for i, target := range task.Targets {
				text, _ := valueOf(target.Value).(string)
				row := object{"task_id": task.ID, "position": i, "target_kind": target.Kind(), "text_value": nil}
				if target.Kind() == "text" {
					row["text_value"] = text
				}
				targets = append(targets, row)
			}
		}
		_, rows := tableRows(func(visit release.BatchVisitor) error { return r.TaskTable(t.Context(), c.filter, visit) })
		sameColumns(t, name+": tasks", rows, tasks)
		_, rows = tableRows(func(visit release.BatchVisitor) error { return r.TargetTable(t.Context(), c.filter, visit) })
		sameColumns(t, name+": targets", rows, targets)
		for task, err := range r.Tasks(t.Context(), c.filter, release.ReadOptions{BatchSize: 10, Shallow: true}) {
			streamed = append(streamed, must(task, err).ID)
		}
		same(t, name+": stream", streamed, ids)
	}
	checkAnnotationTable(t, r, all)
	checkTransientTasks(t, r)
}

func checkTransientTasks(t *testing.T, r *release.Reader) {
	stream := func(isTransient bool) (tasks []any) {
		for task, err := range r.Tasks(t.Context(), release.TaskFilter{}, release.ReadOptions{BatchSize: 2, Shallow: true, Transient: isTransient}) {
			tasks = append(tasks, []any{
				must(task, err).ID, task.Type, valueOf(task.Prompt), task.Scope, len(task.TargetAnnotations),
				each(task.Inputs, func(r *timef.Record) any { return r.ID }),
				each(task.Targets, func(target timef.Target) any { return fmt.Sprint(target.Kind(), valueOf(target.Value)) }),
			})
		}
		return tasks
	}
	same(t, "transient tasks", stream(true), stream(false))
}

func checkAnnotationTable(t *testing.T, r *release.Reader, all *timef.Contents) {
	var want []any
	for _, record := range slices.SortedFunc(slices.Values(all.Records), func(a, b *timef.Record) int { return int(a.ID - b.ID) }) {
		for _, a := range record.Annotations {
			row := object{
				"occurrence_id": a.ID, "object_id": record.ID, "key": a.Name, "unit": null(a.Unit), "description": null(a.Description),
				"content_metadata": jsonText(a.ContentMetadata), "metadata": jsonText(a.Metadata),
			}
			for kind := range valueTypes {
				if row[string(kind)+"_value"] = nil; kind == a.Value.Kind() {
					row[string(kind)+"_value"] = valueOf(a.Value)
				}
			}
			want = append(want, row)
		}
	}
	_, rows := tableRows(func(visit release.BatchVisitor) error { return r.AnnotationTable(t.Context(), timef.KindRecord, visit) })
	sameColumns(t, "annotations", rows, want)
}

// sameColumns compares the columns that want has.
func sameColumns(t *testing.T, what string, got, want []any) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		some := object{}
		for name := range want[i].(object) {
			some[name] = got[i].(object)[name]
		}
		got[i] = some
	}
	same(t, what, plain(got), plain(want))
}

func TestEmptyTablesHaveTheirColumns(t *testing.T) {
	r := open(t, write(t, release.WriterOptions{}, func(*release.Writer) {}))
	names, rows := tableRows(func(visit release.BatchVisitor) error { return r.TaskTable(t.Context(), release.TaskFilter{}, visit) })
	same(t, "rows", len(rows), 0)
	same(t, "task columns", names, []string{
		"task_id", "task_type", "prompt", "rationale", "scope_type", "scope_start", "scope_end", "scope_signal_ids", "label_set_id", "unit",
		"target_name", "mode", "has_inline_targets", "input_modalities", "split", "input_record_ids", "from_task_ids", "metadata",
	})
	names, _ = tableRows(func(visit release.BatchVisitor) error { return r.TargetTable(t.Context(), release.TaskFilter{}, visit) })
	same(t, "target columns", names, []string{
		"task_id", "position", "target_kind", "text_value", "integer_value", "float_value", "boolean_value", "record_id", "signal_id",
		"span_start", "span_end", "span_signal_ids",
	})
	names, _ = tableRows(func(visit release.BatchVisitor) error { return r.AnnotationTable(t.Context(), "", visit) })
	same(t, "annotation columns", names, []string{
		"occurrence_id", "object_type", "object_id", "content_id", "key", "value_kind", "text_value", "integer_value", "float_value",
		"boolean_value", "text_list_value", "unit", "description", "span_type", "start_us", "end_us", "confidence", "provenance",
		"content_metadata", "metadata",
	})
}
