package catalog

import (
	"fmt"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// The users' views are not objects in the database. Each statement spells out those that it needs, for just the
// rows that it needs. They name the internal views in full, because they take some of their names.

// filter returns the condition that a column holds a wanted ID.
type filter func(column string) string

func everything(string) string { return "true" }

// recordLink is the column, never shown, with the record whose fields a condition on the row sees.
const recordLink = `"timeloom record"`

// view describes one of the users' views.
type view struct {
	name string
	// columns are those before the fields. The first is the ID by which rows are fetched.
	columns []string
	// owner is the kind whose fields follow, if any do.
	owner timef.Kind
	// ids is the query for all IDs, each once, with their rank as n.
	ids string
	// tieBreak orders rows of one ID.
	tieBreak string
	// rows returns the query for columns and recordLink.
	rows func(s *statement, only filter) string
}

var views = []*view{
	{
		name: "records", owner: timef.KindRecord, rows: (*statement).records,
		columns: strings.Fields("record_id record_key start_time_us zoneless time_span_start_us time_span_end_us metadata"),
		ids:     "SELECT record_id AS id, read_order AS n FROM memory.main.record_order",
	},
	{
		name: "signals", owner: timef.KindSignal, rows: (*statement).signals,
		columns: strings.Fields(`signal_id record_id signal_key name source spec_type unit dtype categories value_shape
			modality n_values null_count axis_type rate_hz period_numerator_us period_denominator first_us last_us metadata`),
		ids: `SELECT signal_id AS id, (read_order, signal_id) AS n
			FROM memory.main.signals JOIN memory.main.sources USING (source_id) JOIN memory.main.record_order USING (record_id)`,
	},
	{
		name: "annotations", rows: (*statement).annotations,
		columns: strings.Fields(`occurrence_id object_type object_id content_id key value_kind text_value integer_value
			float_value boolean_value text_list_value unit description span_type start_us end_us confidence provenance
			content_metadata metadata`),
		ids: "SELECT occurrence_id AS id, (object_type, object_id, occurrence_id) AS n FROM memory.main.annotation_occurrences",
	},
	tasksView,
	{
		name: "targets", rows: (*statement).targets, tieBreak: ", position",
		columns: strings.Fields(`task_id position target_kind text_value integer_value float_value boolean_value record_id
			signal_id span_start span_end span_signal_ids`),
		ids: taskIDs,
	},
}

const taskIDs = "SELECT task_id AS id, task_id AS n FROM memory.main.task_rows"

var tasksView = &view{
	name: "tasks", rows: (*statement).tasks, ids: taskIDs,
	columns: strings.Fields(`task_id task_type prompt rationale scope_type scope_start scope_end scope_signal_ids label_set_id
		unit target_name mode has_inline_targets input_modalities split input_record_ids from_task_ids metadata`),
}

// ViewNames returns the names of the views that users query.
func ViewNames() (names []string) {
	for _, v := range views {
		names = append(names, v.name)
	}
	return names
}

// usersMetadata returns the expression for a metadata column without what one generation keeps there and another in
// columns.
func usersMetadata(column string) string {
	patch := `'{"timeloom": {"` + strings.Join(keptNames, `": null, "`) + `": null}}'`
	return fmt.Sprintf(`CASE WHEN NOT contains(%[1]s, '"timeloom":') THEN %[1]s
		WHEN json_type(%[1]s, '$.timeloom') IS DISTINCT FROM 'OBJECT' THEN %[1]s
		WHEN (json_merge_patch(%[1]s, %[2]s) ->> 'timeloom') = '{}' THEN json_merge_patch(%[1]s, '{"timeloom": null}')::VARCHAR
		ELSE json_merge_patch(%[1]s, %[2]s)::VARCHAR END`, column, patch)
}

func (s *statement) records(only filter) string {
	return `SELECT record_id, key AS record_key, start_time_us, zoneless, time_span_start_us, time_span_end_us,
		` + usersMetadata("metadata") + ` AS metadata, record_id AS ` + recordLink + `
		FROM memory.main.records WHERE ` + only("record_id")
}

func (s *statement) signals(only filter) string {
	timeOf := func(step string) string {
		return "(offset_us + (start_index::HUGEINT + " + step + ") * period_numerator_us // period_denominator)::BIGINT"
	}
	return `SELECT signal_id, record_id, s.key AS signal_key, s.name, sources.name AS source, spec_type, unit, dtype, categories,
			value_shape, modality, n_values, null_count, axis_type, 1e6 * period_denominator / period_numerator_us AS rate_hz,
			period_numerator_us, period_denominator, coalesce(` + timeOf("0") + `, first_us) AS first_us,
			coalesce(` + timeOf("n_values - 1") + `, last_us) AS last_us, ` + usersMetadata("s.metadata") + ` AS metadata,
			record_id AS ` + recordLink + `
		FROM memory.main.signals s JOIN memory.main.sources USING (source_id) LEFT JOIN memory.main.axes USING (axis_id)
		WHERE ` + only("signal_id")
}

func (s *statement) annotations(only filter) string {
	rows := "SELECT * FROM memory.main.annotations WHERE " + only("occurrence_id")
	contentMetadata := usersMetadata("content_metadata")
	if s.c.Format == timef.Format011 {
		contentMetadata = fmt.Sprintf("if(description IS NULL, %[1]s, json_merge_patch(%[1]s, %[2]s)::VARCHAR)",
			contentMetadata, duck.Quote(`{"`+descriptionKey+`": null}`))
	}
	return `SELECT occurrence_id, object_type, object_id, content_id, name AS key, value_kind, text_value, integer_value,
			float_value, boolean_value, text_list_value, unit, description, span_type, start_us, end_us, confidence, provenance,
			` + contentMetadata + ` AS content_metadata, ` + usersMetadata("metadata") + ` AS metadata, record_id AS ` + recordLink + `
		FROM (` + s.filledContents(rows, "SELECT content_id FROM memory.main.annotation_occurrences WHERE "+only("occurrence_id")) + ")"
}

func (s *statement) tasks(only filter) string {
	rows := "SELECT * FROM memory.main.tasks WHERE " + only("task_id")
	for _, field := range []string{"prompt", "rationale"} {
		rows = s.filled(rows, packedSlot{"Task", field, only("object_id"), "task_id", "0"}, "coalesce(packed.text, t."+field+") AS "+field)
	}
	return `SELECT task_id, task_type, prompt, rationale, scope_type, scope_start, scope_end, scope_signal_ids, label_set_id, unit,
			target_name, mode, has_inline_targets, input_modalities, split, coalesce(inputs, []) AS input_record_ids,
			coalesce(parents, []) AS from_task_ids, ` + usersMetadata("metadata") + ` AS metadata, inputs[1] AS ` + recordLink + `
		FROM (` + rows + `)
		LEFT JOIN (SELECT task_id, list(record_id ORDER BY position) AS inputs FROM memory.main.task_record_refs
			WHERE field = 'inputs' AND ` + only("task_id") + ` GROUP BY task_id) USING (task_id)
		LEFT JOIN (SELECT task_id, list(parent_task_id ORDER BY position) AS parents FROM memory.main.task_dependencies
			WHERE ` + only("task_id") + ` GROUP BY task_id) USING (task_id)`
}

func (s *statement) targets(only filter) string {
	rows := s.filled("SELECT * FROM memory.main.task_targets WHERE "+only("task_id"),
		packedSlot{"Task", "targets", only("object_id"), "task_id", "t.position"}, "coalesce(packed.text, t.text_value) AS text_value")
	return `SELECT task_id, position, target_kind, text_value, integer_value, float_value, boolean_value, record_id, signal_id,
			span_start, span_end, span_signal_ids, first_input AS ` + recordLink + `
		FROM (` + rows + `) LEFT JOIN (SELECT task_id, arg_min(record_id, position) AS first_input FROM memory.main.task_record_refs
			WHERE field = 'inputs' AND ` + only("task_id") + ` GROUP BY task_id) USING (task_id)`
}
