-- The tables of control schema 3. Rows are sorted by ID, so that readers can skip blocks.
CREATE TABLE out.imports (alias VARCHAR NOT NULL, parent_ref VARCHAR NOT NULL);
INSERT INTO out.imports FROM imports;

CREATE TABLE out.external_values (object_kind VARCHAR NOT NULL, object_id BIGINT NOT NULL, field VARCHAR NOT NULL,
    position BIGINT NOT NULL, source_key VARCHAR, value_path VARCHAR NOT NULL, row_index BIGINT NOT NULL,
    value_kind VARCHAR NOT NULL, n_values BIGINT NOT NULL, value_digest VARCHAR);
INSERT INTO out.external_values FROM external_values ORDER BY 1, 2, 3, 4;

CREATE TABLE out.imported_objects (alias VARCHAR NOT NULL, object_kind VARCHAR NOT NULL, parent_id BIGINT NOT NULL,
    object_id BIGINT NOT NULL);
INSERT INTO out.imported_objects FROM imported_objects;

CREATE TABLE out.datasets (dataset_id VARCHAR NOT NULL);
INSERT INTO out.datasets VALUES ({{quote .DatasetID}});

CREATE TABLE out.records (record_id BIGINT NOT NULL, clock_id BIGINT NOT NULL, time_span_start_us BIGINT,
    time_span_end_us BIGINT, metadata JSON NOT NULL, read_order BIGINT NOT NULL);
INSERT INTO out.records
SELECT record_id, clock_id, time_span_start_us, time_span_end_us, metadata, row_number() OVER (ORDER BY
    {{if .KeepOrder}} records.rowid
    {{else if .ImportsRecords}} place NULLS LAST, record_id
    {{else}} key {{end}}) - 1
FROM records
{{if .ImportsRecords}}
-- Imported records are read in the order in which their values lie.
LEFT JOIN (SELECT record_id, min((coalesce(source_key, ''), value_path, chunk_major_index, coalesce(chunk_minor_index, 0))) AS place
           FROM signal_chunks JOIN signals USING (signal_id) JOIN sources USING (source_id) GROUP BY record_id) USING (record_id)
{{end}}
ORDER BY 1;

CREATE TABLE out.clocks (clock_id BIGINT NOT NULL, start_time_us BIGINT);
INSERT INTO out.clocks SELECT DISTINCT clock_id, start_time_us FROM records ORDER BY 1;

CREATE TABLE out.sources (source_id BIGINT NOT NULL, record_id BIGINT NOT NULL, parent_source_id BIGINT, name VARCHAR NOT NULL,
    metadata JSON NOT NULL);
INSERT INTO out.sources SELECT * EXCLUDE (key) FROM sources{{if unsorted "sources"}} ORDER BY 1{{end}};

CREATE TABLE out.axes (axis_id BIGINT NOT NULL, axis_type VARCHAR NOT NULL, period_numerator_us BIGINT,
    period_denominator BIGINT, start_index BIGINT, offset_us BIGINT, first_us BIGINT, last_us BIGINT);
INSERT INTO out.axes SELECT * EXCLUDE (key, identity) FROM axes;

CREATE TABLE out.signals (signal_id BIGINT NOT NULL, source_id BIGINT NOT NULL, name VARCHAR NOT NULL, axis_id BIGINT NOT NULL,
    spec_type VARCHAR NOT NULL, spec_name VARCHAR NOT NULL, unit VARCHAR, dtype VARCHAR NOT NULL, categories VARCHAR[] NOT NULL,
    value_shape BIGINT[] NOT NULL, dimension_names VARCHAR[] NOT NULL, missing_reason VARCHAR, missing_description VARCHAR,
    n_values BIGINT NOT NULL, null_count BIGINT, metadata JSON NOT NULL, modality VARCHAR NOT NULL);
INSERT INTO out.signals
SELECT signal_id, source_id, name, axis_id, spec_type, spec_name, unit, dtype, categories, value_shape, dimension_names,
       missing_reason, missing_description, n_values, null_count, metadata, modality
FROM signals JOIN specs USING (spec_id){{if or (unsorted "signals") .AxesRepeat}} ORDER BY 1{{end}};

CREATE TABLE out.signal_chunks (signal_id BIGINT NOT NULL, chunk_index BIGINT NOT NULL, value_path VARCHAR NOT NULL,
    source_key VARCHAR, chunk_major_index BIGINT NOT NULL, chunk_minor_index BIGINT, n_values BIGINT NOT NULL);
INSERT INTO out.signal_chunks FROM signal_chunks{{if unsorted "signals"}} ORDER BY 1, 2{{end}};

CREATE TABLE out.annotation_contents (content_id BIGINT NOT NULL, name VARCHAR NOT NULL, value_kind VARCHAR, text_value VARCHAR,
    integer_value BIGINT, float_value DOUBLE, boolean_value BOOLEAN, text_list_value VARCHAR[], unit VARCHAR,
    description VARCHAR, metadata JSON NOT NULL);
INSERT INTO out.annotation_contents SELECT * EXCLUDE (key, digest_high, digest_low) FROM contents;

CREATE TABLE out.annotation_occurrences (occurrence_id BIGINT NOT NULL, content_id BIGINT NOT NULL, object_type VARCHAR NOT NULL,
    object_id BIGINT, span_type VARCHAR NOT NULL, start_us BIGINT, end_us BIGINT, provenance JSON, confidence DOUBLE,
    metadata JSON NOT NULL);
INSERT INTO out.annotation_occurrences
SELECT occurrence_id, content_id, object_type, object_id, span_type, start_us, end_us, provenance, confidence, metadata
FROM occurrences{{if or (unsorted "occurrences") .ContentsRepeat}} ORDER BY 3, 4, 1{{end}};

CREATE TABLE out.label_sets (label_set_id BIGINT NOT NULL, labels STRUCT(name VARCHAR, description VARCHAR)[] NOT NULL,
    multi_label BOOLEAN NOT NULL, ordered BOOLEAN NOT NULL);
INSERT INTO out.label_sets
SELECT label_set_id, from_json(labels, '[{"name": "VARCHAR", "description": "VARCHAR"}]'), multi_label, ordered
FROM label_sets;

CREATE TABLE out.tasks (task_id BIGINT NOT NULL, task_type VARCHAR NOT NULL, prompt VARCHAR, input_modalities VARCHAR[] NOT NULL,
    split VARCHAR, scope_type VARCHAR, scope_start BIGINT, scope_end BIGINT, scope_signal_ids BIGINT[],
    has_inline_targets BOOLEAN NOT NULL, label_set_id BIGINT, unit VARCHAR, target_name VARCHAR, mode VARCHAR,
    rationale VARCHAR, metadata JSON NOT NULL);
INSERT INTO out.tasks BY NAME SELECT * EXCLUDE (key, target_schema) FROM tasks;

CREATE TABLE out.task_targets (task_id BIGINT NOT NULL, position BIGINT NOT NULL, target_kind VARCHAR NOT NULL,
    text_value VARCHAR, integer_value BIGINT, float_value DOUBLE, boolean_value BOOLEAN, record_id BIGINT, signal_id BIGINT,
    span_start BIGINT, span_end BIGINT, span_signal_ids BIGINT[]);
INSERT INTO out.task_targets FROM task_targets;

CREATE TABLE out.task_record_refs (task_id BIGINT NOT NULL, field VARCHAR NOT NULL, position BIGINT NOT NULL, record_id BIGINT NOT NULL);
INSERT INTO out.task_record_refs FROM task_record_refs;

CREATE TABLE out.task_annotation_refs (task_id BIGINT NOT NULL, field VARCHAR NOT NULL, position BIGINT NOT NULL,
    occurrence_id BIGINT NOT NULL);
INSERT INTO out.task_annotation_refs FROM task_annotation_refs;

CREATE TABLE out.task_dependencies (task_id BIGINT NOT NULL, position BIGINT NOT NULL, parent_task_id BIGINT NOT NULL);
INSERT INTO out.task_dependencies FROM task_dependencies;
