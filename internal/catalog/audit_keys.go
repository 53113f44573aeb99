package catalog

import (
	"fmt"
)

// keyChecks returns a query for each rule of the form "unique" or "refers to", about features in use.
func keyChecks(uses map[string]bool) (queries []string) {
	for _, entity := range [][3]string{
		{"record", "records", "record_id"}, {"source", "sources", "source_id"}, {"signal", "signals", "signal_id"},
		{"axis", "axes", "axis_id"}, {"annotation", "annotation_occurrences", "occurrence_id"},
		{"annotation content", "annotation_contents", "content_id"}, {"task", "task_rows", "task_id"},
	} {
		queries = append(queries, fmt.Sprintf(`
			SELECT concat('the %[1]s ID ', %[3]s, if(count(*) > 1, ' is used twice', ' is not positive')) FROM %[2]s
			GROUP BY %[3]s HAVING count(*) > 1 OR coalesce(%[3]s, 0) < 1
			UNION ALL
			SELECT concat('the %[1]s key "', key, '" is used twice') FROM %[2]s WHERE key IS NOT NULL GROUP BY key HAVING count(*) > 1`,
			entity[0], entity[1], entity[2]))
	}
	for _, unique := range []struct{ feature, table, columns string }{
		{"", "signal_chunks", "signal_id, chunk_index"},
		{"tasks", "task_targets", "task_id, position"},
		{"tasks", "task_record_refs", "task_id, field, position"},
		{"used_annotations", "task_annotation_refs", "task_id, field, position"},
		{"dependencies", "task_dependencies", "task_id, position"},
		{"packed_values", "external_values", "object_kind, object_id, field, position"},
		{"", "imported_objects", "alias, object_kind, parent_id"},
		{"", "declared_label_sets", "label_set_id"},
	} {
		if !uses[unique.feature] {
			continue
		}
		queries = append(queries, fmt.Sprintf(
			"SELECT concat('%[1]s has two rows for (%[2]s) = ', row(%[2]s)) FROM %[1]s GROUP BY %[2]s HAVING count(*) > 1", unique.table, unique.columns))
	}
	targets := map[string][2]string{
		"record": {"records", "record_id"}, "source": {"sources", "source_id"}, "signal": {"signals", "signal_id"},
		"axis": {"axes", "axis_id"}, "content": {"annotation_contents", "content_id"}, "task": {"task_rows", "task_id"},
		"annotation": {"annotation_occurrences", "occurrence_id"}, "label set": {"declared_label_sets", "label_set_id"},
	}
	for _, r := range references {
		if !uses[r.feature] {
			continue
		}
		queries = append(queries, fmt.Sprintf(`
			SELECT concat('%s ', holder, ' refers to %s ', wanted, ', which is not in the dataset')
			FROM (SELECT %s FROM %s) named(holder, wanted) ANTI JOIN %s ON wanted = %s WHERE wanted IS NOT NULL`,
			r.holder, r.target, r.columns, r.from, targets[r.target][0], targets[r.target][1]))
	}
	return queries
}

// references lists, for each kind of reference, the holder's ID and the ID that it refers to.
var references = []struct{ feature, holder, target, columns, from string }{
	{"", "source", "record", "source_id, coalesce(record_id, 0)", "sources"},
	{"", "signal", "source", "signal_id, coalesce(source_id, 0)", "signals"},
	{"", "signal", "axis", "signal_id, coalesce(axis_id, 0)", "signals"},
	{"", "chunk", "signal", "chunk_index, signal_id", "signal_chunks"},
	{"", "annotation", "content", "occurrence_id, coalesce(content_id, 0)", "annotation_occurrences"},
	{"annotations_on_signals", "annotation", "signal", "occurrence_id, unnest(span_signal_ids)", "annotation_occurrences"},
	{"tasks", "task", "record", "*", "(SELECT task_id, record_id FROM task_record_refs UNION ALL SELECT task_id, record_id FROM task_targets)"},
	{"tasks_on_signals", "task", "signal", "*", `(SELECT task_id, signal_id FROM task_targets UNION ALL SELECT task_id, unnest(span_signal_ids) FROM task_targets
		UNION ALL SELECT task_id, unnest(scope_signal_ids) FROM task_rows)`},
	{"used_annotations", "task", "annotation", "task_id, occurrence_id", "task_annotation_refs"},
	{"dependencies", "task", "task", "task_id, parent_task_id", "task_dependencies"},
	{"label_sets", "task", "label set", "task_id, declared_label_set_id", "task_rows"},
	{"", "the target or reference at position", "task", "*", `(SELECT position, task_id FROM task_targets
		UNION ALL SELECT position, task_id FROM task_record_refs UNION ALL SELECT position, task_id FROM task_annotation_refs
		UNION ALL SELECT position, task_id FROM task_dependencies)`},
}
