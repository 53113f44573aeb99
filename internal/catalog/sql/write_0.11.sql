-- The tables of timenet 0.11.0. Rows are sorted by key, so that readers can skip blocks.
CREATE TABLE out.datasets (dataset_key BIGINT NOT NULL, dataset_id VARCHAR NOT NULL);
INSERT INTO out.datasets VALUES (1, {{quote .DatasetID}});

CREATE TABLE out.records (record_key BIGINT NOT NULL, record_id VARCHAR NOT NULL, start_time_us BIGINT,
    time_span_start_us BIGINT, time_span_end_us BIGINT, metadata JSON NOT NULL);
INSERT INTO out.records
SELECT record_id, key, start_time_us, time_span_start_us, time_span_end_us, metadata
FROM records{{if unsorted "records"}} ORDER BY 1{{end}};

CREATE TABLE out.sources (source_key BIGINT NOT NULL, source_id VARCHAR NOT NULL, record_key BIGINT NOT NULL,
    parent_source_key BIGINT, name VARCHAR NOT NULL, metadata JSON NOT NULL);
INSERT INTO out.sources FROM sources{{if unsorted "sources"}} ORDER BY 1{{end}};

-- Two axes, or two contents, that were given one key but differ both stay, the later under a longer key.
CREATE MACRO distinct_key(key, id) AS if(id = min(id) OVER (PARTITION BY key), key, key || '-' || id);

CREATE TABLE out.axes (axis_key BIGINT NOT NULL, axis_id VARCHAR NOT NULL, axis_type VARCHAR NOT NULL,
    period_numerator_us BIGINT, period_denominator BIGINT, origin_us BIGINT, first_us BIGINT, last_us BIGINT);
INSERT INTO out.axes
SELECT axis_id, {{if .AxesHaveKeys}}distinct_key(key, axis_id){{else}}key{{end}}, axis_type, period_numerator_us, period_denominator,
       start_index, first_us, last_us
FROM axes{{if .AxesHaveKeys}} ORDER BY 1{{end}};

CREATE TABLE out.axis_offsets (axis_key BIGINT NOT NULL, position BIGINT NOT NULL, offset_us BIGINT NOT NULL);
INSERT INTO out.axis_offsets FROM axis_offsets;

-- The last column is Timeloom's own. timenet ignores it.
CREATE TABLE out.signals (signal_key BIGINT NOT NULL, signal_id VARCHAR NOT NULL, source_key BIGINT NOT NULL,
    name VARCHAR NOT NULL, axis_key BIGINT NOT NULL, spec_type VARCHAR NOT NULL, spec_name VARCHAR NOT NULL, unit VARCHAR,
    dtype VARCHAR NOT NULL, categories VARCHAR[] NOT NULL, value_shape BIGINT[] NOT NULL, dimension_names VARCHAR[] NOT NULL,
    nullable BOOLEAN NOT NULL, n_values BIGINT NOT NULL, metadata JSON NOT NULL, null_count BIGINT);
INSERT INTO out.signals
SELECT signal_id, key, source_id, name, axis_id, spec_type, spec_name, coalesce(unit, 'dimensionless'), dtype, categories,
       value_shape, dimension_names, missing_reason IS NOT NULL, n_values, metadata, null_count
FROM signals JOIN specs USING (spec_id){{if or (unsorted "signals") .AxesRepeat}} ORDER BY 1{{end}};

CREATE TABLE out.signal_chunks (signal_key BIGINT NOT NULL, chunk_index BIGINT NOT NULL, value_path VARCHAR NOT NULL,
    chunk_major_index BIGINT NOT NULL, chunk_minor_index BIGINT, n_values BIGINT NOT NULL);
INSERT INTO out.signal_chunks SELECT * EXCLUDE (source_key) FROM signal_chunks{{if unsorted "signals"}} ORDER BY 1, 2{{end}};

CREATE TABLE out.annotation_contents (content_key BIGINT NOT NULL, content_id VARCHAR NOT NULL, name VARCHAR NOT NULL,
    value_kind VARCHAR, text_value VARCHAR, integer_value BIGINT, float_value DOUBLE, boolean_value BOOLEAN,
    text_list_value VARCHAR[], unit VARCHAR, metadata JSON NOT NULL);
INSERT INTO out.annotation_contents
SELECT content_id, key, name, value_kind, text_value, integer_value, float_value, boolean_value, text_list_value, unit, metadata
{{if .ContentsHaveKeys}}
FROM (SELECT * EXCLUDE (key) FROM contents)
JOIN (SELECT content_id, distinct_key(key, content_id) AS key FROM contents) USING (content_id) ORDER BY 1;
{{else}}
FROM contents;
{{end}}

CREATE TABLE out.annotation_occurrences (occurrence_key BIGINT NOT NULL, occurrence_id VARCHAR NOT NULL,
    content_key BIGINT NOT NULL, object_type VARCHAR NOT NULL, object_key BIGINT NOT NULL, span_type VARCHAR NOT NULL,
    start_us BIGINT, end_us BIGINT, signal_keys BIGINT[], provenance JSON, confidence DOUBLE, metadata JSON NOT NULL);
INSERT INTO out.annotation_occurrences
SELECT occurrence_id, key, content_id, object_type, coalesce(object_id, 1), span_type, start_us, end_us, signal_ids, provenance,
       confidence, metadata
FROM occurrences{{if or (unsorted "occurrences") .ContentsRepeat}} ORDER BY 4, 5, 1{{end}};

CREATE TABLE out.tasks (task_key BIGINT NOT NULL, task_id VARCHAR NOT NULL, task_type VARCHAR NOT NULL, prompt VARCHAR,
    scope_type VARCHAR, scope_start BIGINT, scope_end BIGINT, scope_signal_keys BIGINT[], has_inline_targets BOOLEAN NOT NULL,
    target_schema VARCHAR, unit VARCHAR, target_name VARCHAR, mode VARCHAR, rationale VARCHAR, metadata JSON NOT NULL);
INSERT INTO out.tasks
SELECT task_id, key, task_type, prompt, scope_type, scope_start, scope_end, scope_signal_ids, has_inline_targets, target_schema,
       unit, target_name, mode, rationale, metadata
FROM tasks;

CREATE TABLE out.task_targets (task_key BIGINT NOT NULL, position BIGINT NOT NULL, target_kind VARCHAR NOT NULL,
    text_value VARCHAR, integer_value BIGINT, float_value DOUBLE, boolean_value BOOLEAN, record_key BIGINT, signal_key BIGINT,
    span_start BIGINT, span_end BIGINT, signal_keys BIGINT[]);
INSERT INTO out.task_targets FROM task_targets;

CREATE TABLE out.task_record_refs (task_key BIGINT NOT NULL, field VARCHAR NOT NULL, position BIGINT NOT NULL, record_key BIGINT NOT NULL);
INSERT INTO out.task_record_refs FROM task_record_refs;

CREATE TABLE out.task_annotation_refs (task_key BIGINT NOT NULL, field VARCHAR NOT NULL, position BIGINT NOT NULL,
    occurrence_key BIGINT NOT NULL);
INSERT INTO out.task_annotation_refs FROM task_annotation_refs;

CREATE TABLE out.task_dependencies (task_key BIGINT NOT NULL, position BIGINT NOT NULL, parent_task_key BIGINT NOT NULL);
INSERT INTO out.task_dependencies FROM task_dependencies;

{{if .ParentCards}}
CREATE TABLE out.timeloom_imports AS FROM imports;
CREATE TABLE out.timeloom_imported_objects AS FROM imported_objects;
{{end}}
