-- Each query returns a breach of the format's rules in words, or no row. IDs and references are checked before.
-- The conditions are features of audit_features.sql.
{{if has "datasets" "dataset_id"}}
SELECT concat('the table datasets must have one row, for ', {{datasetID}}, ', and has ', list(dataset_id)::VARCHAR)
FROM stored.main.datasets HAVING count(*) <> 1 OR any_value(dataset_id) IS DISTINCT FROM {{datasetID}};
{{end}}
{{if has "clocks" "clock_id"}}
SELECT concat('clock ', clock_id, ' has two start times') FROM stored.main.clocks GROUP BY clock_id HAVING count(*) > 1
UNION ALL
SELECT concat('record ', record_id, ' refers to clock ', clock_id, ', which is not in the dataset')
FROM stored.main.records ANTI JOIN stored.main.clocks USING (clock_id);
{{end}}
{{if has "records" "read_order"}}
SELECT concat('two records have the read order ', read_order) FROM stored.main.records GROUP BY read_order HAVING count(*) > 1;
{{end}}

{{if .nested_sources}}
SELECT concat('source ', child.source_id, ' has the parent ', child.parent_source_id, ', which its record lacks')
FROM sources child ANTI JOIN sources parent ON (parent.source_id, parent.record_id) = (child.parent_source_id, child.record_id)
WHERE child.parent_source_id IS NOT NULL;

WITH RECURSIVE reached AS (
    SELECT source_id FROM sources WHERE parent_source_id IS NULL
    UNION ALL SELECT child.source_id FROM sources child JOIN reached ON child.parent_source_id = reached.source_id)
SELECT concat('source ', source_id, ' lies in or below a cycle of sources') FROM sources ANTI JOIN reached USING (source_id);
{{end}}

SELECT concat('signal ', signal_id, ' has ', n_values, ' values, but its chunks hold ', coalesce(total, 0),
              if(places > 1, ' in several releases', ''))
FROM signals LEFT JOIN (
    SELECT signal_id, sum(n_values) AS total, min(n_values) AS shortest,
           if(min(coalesce(source_key, '')) = max(coalesce(source_key, '')), 1, 2) AS places
    FROM signal_chunks GROUP BY signal_id) USING (signal_id)
WHERE total IS DISTINCT FROM n_values OR shortest < 1 OR places > 1;

{{if has "control_metadata" "key"}}
WITH stored_offsets AS (
    SELECT axis_id, count(*) AS n, min(position) = 0 AND max(position) = count(*) - 1 AS whole FROM axis_offsets GROUP BY axis_id
    UNION ALL
    SELECT object_id, n_values, field = 'time_offsets' AND position = 0 AND value_digest IS NOT NULL
    FROM external_values WHERE object_kind = 'Axis')
SELECT concat('the ', axis_type, ' axis ', axis_id, ' has ', coalesce(n, 0), ' offsets, which does not fit signal ', signal_id,
              ' with ', n_values, ' values')
FROM signals JOIN axes USING (axis_id) LEFT JOIN stored_offsets USING (axis_id)
WHERE if(axis_type = 'irregular', n IS DISTINCT FROM n_values OR NOT whole, n IS NOT NULL);
{{end}}

SELECT concat('annotation ', occurrence_id, ' of the dataset has a span') FROM annotation_occurrences
WHERE object_type = 'Dataset' AND span_type <> 'static';

{{if .packed_values}}
SELECT concat('the packed ', field, ' of ', object_kind, ' ', object_id, ' is ', e.value_kind, ', which does not fit its row')
FROM external_values e
LEFT JOIN annotation_contents c ON object_kind = 'Content' AND content_id = object_id
LEFT JOIN task_targets t ON object_kind = 'Task' AND t.task_id = object_id AND t.position = e.position
WHERE e.value_kind IS DISTINCT FROM CASE
    WHEN object_kind = 'Axis' THEN 'time_offsets'
    WHEN value_digest IS NOT NULL THEN NULL
    WHEN object_kind = 'Task' AND (field IN ('prompt', 'rationale') OR field = 'targets' AND target_kind = 'text') THEN 'text'
    WHEN field = 'value' AND c.value_kind = 'text' THEN 'text'
    WHEN field = 'value' AND c.value_kind = 'text_list' THEN 'texts' END;
{{end}}

{{if .tasks}}
SELECT concat('target ', position, ' of task ', task_id, ' does not have exactly the columns of the kind ', target_kind)
FROM task_targets
WHERE (text_value IS NOT NULL) <> (target_kind = 'text') OR (integer_value IS NOT NULL) <> (target_kind = 'integer')
   OR (float_value IS NOT NULL) <> (target_kind = 'float') OR (boolean_value IS NOT NULL) <> (target_kind = 'boolean')
   OR (record_id IS NOT NULL) <> (target_kind = 'record') OR (signal_id IS NOT NULL) <> (target_kind = 'signal')
   OR (span_end IS NOT NULL) <> (target_kind IN ('time_interval', 'step_interval'))
   OR (span_start IS NOT NULL) <> (target_kind IN ('time_interval', 'step_interval', 'time_point', 'step_point'))
   OR span_start IS NULL AND span_signal_ids IS NOT NULL;
{{end}}

{{if and .tasks (has "tasks" "label_set_id")}}
SELECT concat('task ', task_id, ' must have a label set if and only if it is a classification') FROM stored.main.tasks
WHERE (label_set_id IS NOT NULL) <> (task_type = 'classification');
{{end}}

{{if .label_sets}}
WITH known AS (SELECT label_set_id, coalesce(entry ->> 'name', entry ->> '$') AS label
               FROM (SELECT label_set_id, unnest(labels::JSON[]) AS entry FROM declared_label_sets)),
answers AS (SELECT task_id, declared_label_set_id AS label_set_id, label FROM task_rows JOIN task_labels USING (task_id)
            WHERE declared_label_set_id IS NOT NULL)
-- A packed label is empty here, and is not compared.
SELECT concat('task ', task_id, ' has the label "', label, '", which is not in its set')
FROM answers ANTI JOIN known USING (label_set_id, label) WHERE label IS DISTINCT FROM ''
UNION ALL
SELECT concat('task ', task_id, ' has the label "', label, '" twice') FROM answers WHERE label <> '' GROUP BY task_id, label HAVING count(*) > 1
UNION ALL
SELECT concat('task ', task_id, ' must have exactly one label')
FROM task_rows JOIN declared_label_sets s ON s.label_set_id = declared_label_set_id LEFT JOIN answers USING (task_id)
WHERE NOT multi_label GROUP BY task_id HAVING count(answers.label_set_id) <> 1
UNION ALL
SELECT concat('the template of task ', task_id, ' has the option "', label, '", which is not in its label set')
FROM (SELECT task_id, declared_label_set_id AS label_set_id, unnest(json_extract_string(template, '$.options[*].label')) AS label
      FROM task_rows WHERE template IS NOT NULL AND declared_label_set_id IS NOT NULL) ANTI JOIN known USING (label_set_id, label);
{{end}}

{{if .tasks_on_signals}}
WITH spans(task_id, kind, span_end, signal_ids) AS (
    SELECT task_id, scope_type, coalesce(scope_end, scope_start + 1), scope_signal_ids FROM task_rows WHERE scope_signal_ids IS NOT NULL
    UNION ALL SELECT task_id, target_kind, coalesce(span_end, span_start + 1), span_signal_ids FROM task_targets WHERE span_signal_ids IS NOT NULL)
SELECT concat('task ', task_id, ' has a span on signal ', signal_id, ', ', fault) FROM (
    SELECT task_id, signal_id, CASE
        WHEN inputs.record_id IS NULL THEN 'which is in none of its inputs'
        WHEN kind LIKE 'time%' AND axis_type = 'ordinal' THEN 'which has no times; use a span of steps'
        WHEN kind LIKE 'step%' AND axis_type <> 'ordinal' THEN 'which has times; use a span of time'
        WHEN kind LIKE 'step%' AND span_end > n_values THEN 'past its last step'
        {{if has "tasks" "label_set_id"}}
        WHEN min(sources.record_id) OVER (PARTITION BY task_id, signal_ids) <> sources.record_id THEN 'and on a signal of another input'
        {{end}} END AS fault
    FROM (SELECT *, unnest(signal_ids) AS signal_id FROM spans) named
    JOIN signals USING (signal_id) JOIN axes USING (axis_id) JOIN sources USING (source_id)
    LEFT JOIN (SELECT DISTINCT task_id, record_id FROM task_record_refs WHERE field = 'inputs') inputs USING (task_id, record_id))
WHERE fault IS NOT NULL;
{{end}}

{{if and .tasks (has "tasks" "label_set_id")}}
SELECT concat('task ', task_id, ' has a time span that names no signal, so it needs exactly one input')
FROM (SELECT task_id FROM stored.main.tasks WHERE scope_type LIKE 'time%' AND scope_signal_ids IS NULL
      UNION SELECT task_id FROM stored.main.task_targets WHERE target_kind LIKE 'time%' AND span_signal_ids IS NULL)
ANTI JOIN (SELECT task_id FROM task_record_refs WHERE field = 'inputs' GROUP BY task_id HAVING count(*) = 1) USING (task_id);
{{end}}

{{if .annotations_on_signals}}
SELECT concat('annotation ', occurrence_id, ' has a span on signal ', signal_id, ', which is not a signal of its record with times')
FROM (SELECT occurrence_id, record_id AS owner_record, unnest(span_signal_ids) AS signal_id FROM annotations WHERE span_signal_ids IS NOT NULL)
JOIN signals USING (signal_id) JOIN axes USING (axis_id) JOIN sources USING (source_id)
WHERE record_id <> owner_record OR axis_type = 'ordinal';
{{end}}

{{if .used_annotations}}
WITH reached(task_id, record_id) AS (
    SELECT task_id, record_id FROM task_record_refs UNION ALL SELECT task_id, record_id FROM task_targets WHERE record_id IS NOT NULL
    UNION ALL SELECT task_id, sources.record_id FROM task_targets JOIN signals USING (signal_id) JOIN sources USING (source_id))
SELECT concat('task ', task_id, ' uses annotation ', occurrence_id, ', which is neither on the dataset nor in a record that it refers to')
FROM task_annotation_refs JOIN annotations USING (occurrence_id) ANTI JOIN reached USING (task_id, record_id)
WHERE object_type <> 'Dataset';
{{end}}
