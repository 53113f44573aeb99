-- The views of docs/architecture.md over a control database with integer IDs, attached as "stored".
-- The early schemas reached these tables step by step, so columns are tested for and the number is not trusted.
CREATE VIEW records AS
SELECT r.record_id::BIGINT AS record_id, coalesce(kept(r.metadata, 'key'), generated_key(r.record_id)) AS key,
       {{if has "records" "clock_id"}}
       r.clock_id::BIGINT AS clock_id, CASE WHEN c.clock_id IS NOT NULL THEN c.start_time_us::BIGINT
           ELSE error(concat('record ', r.record_id, ' refers to clock ', r.clock_id, ', which is not in the dataset')) END AS start_time_us,
       {{else}}
       r.record_id::BIGINT AS clock_id, {{column "records" "start_time_us" "NULL"}}::BIGINT AS start_time_us,
       {{end}}
       kept(r.metadata, 'zone') AS clock_zone,
       kept(r.metadata, 'zoneless') IS NOT NULL AS zoneless, time_span_start_us::BIGINT AS time_span_start_us,
       time_span_end_us::BIGINT AS time_span_end_us, r.metadata::VARCHAR AS metadata
FROM stored.main.records r {{if has "records" "clock_id"}} LEFT JOIN stored.main.clocks c USING (clock_id) {{end}};

CREATE VIEW record_order AS
SELECT record_id::BIGINT AS record_id,
       row_number() OVER (ORDER BY {{column "records" "read_order" "record_id"}}, record_id) - 1 AS read_order
FROM stored.main.records;

CREATE VIEW sources AS
SELECT source_id::BIGINT AS source_id, coalesce(kept(metadata, 'key'), generated_key(source_id)) AS key,
       record_id::BIGINT AS record_id, parent_source_id::BIGINT AS parent_source_id, name::VARCHAR AS name,
       metadata::VARCHAR AS metadata
FROM stored.main.sources;

CREATE VIEW axes AS
SELECT axis_id::BIGINT AS axis_id, NULL::VARCHAR AS key, axis_type::VARCHAR AS axis_type,
       period_numerator_us::BIGINT AS period_numerator_us, period_denominator::BIGINT AS period_denominator,
       {{if has "axes" "start_index"}} start_index {{else}} origin_us {{end}}::BIGINT AS start_index,
       {{column "axes" "offset_us" "CASE WHEN axis_type = 'regular' THEN 0 END"}}::BIGINT AS offset_us,
       first_us::BIGINT AS first_us, last_us::BIGINT AS last_us
FROM stored.main.axes;

{{if has "axis_offsets" "axis_id"}}
CREATE VIEW axis_offsets AS
SELECT axis_id::BIGINT AS axis_id, position::BIGINT AS position, offset_us::BIGINT AS offset_us
FROM stored.main.axis_offsets;
{{end}}

CREATE VIEW signals AS
SELECT signal_id::BIGINT AS signal_id, coalesce(kept(metadata, 'key'), generated_key(signal_id)) AS key,
       source_id::BIGINT AS source_id, name::VARCHAR AS name, axis_id::BIGINT AS axis_id,
       spec_type::VARCHAR AS spec_type, spec_name::VARCHAR AS spec_name,
       coalesce(kept(metadata, 'unit'), if(unit = '', 'dimensionless', unit::VARCHAR)) AS unit, dtype::VARCHAR AS dtype,
       categories::VARCHAR[] AS categories, value_shape::BIGINT[] AS value_shape,
       dimension_names::VARCHAR[] AS dimension_names,
       {{if has "signals" "missing_reason"}} missing_reason IS NOT NULL {{else}} nullable::BOOLEAN {{end}} AS nullable,
       nullif(nullif(coalesce(kept(metadata, 'missing_reason'), {{column "signals" "missing_reason" "NULL"}}::VARCHAR), ''),
              'unspecified') AS missing_reason,
       {{column "signals" "missing_description" "NULL"}}::VARCHAR AS missing_description, n_values::BIGINT AS n_values,
       {{column "signals" "null_count" "NULL"}}::BIGINT AS null_count,
       {{column "signals" "modality" "'time_series'"}}::VARCHAR AS modality,
       kept(metadata, 'calendar_step') AS calendar_step, metadata::VARCHAR AS metadata,
       coalesce(kept(metadata, 'position')::BIGINT, signal_id::BIGINT) AS position
FROM stored.main.signals;

CREATE VIEW signal_chunks AS
SELECT signal_id::BIGINT AS signal_id, chunk_index::BIGINT AS chunk_index, value_path::VARCHAR AS value_path,
       {{column "signal_chunks" "source_key" "NULL"}}::VARCHAR AS source_key, chunk_major_index::BIGINT AS chunk_major_index,
       chunk_minor_index::BIGINT AS chunk_minor_index, n_values::BIGINT AS n_values
FROM stored.main.signal_chunks;

{{if has "external_values" "object_id"}}
CREATE VIEW external_values AS
SELECT object_kind::VARCHAR AS object_kind, object_id::BIGINT AS object_id, field::VARCHAR AS field,
       position::BIGINT AS position, {{column "external_values" "source_key" "NULL"}}::VARCHAR AS source_key,
       value_path::VARCHAR AS value_path, row_index::BIGINT AS row_index, value_kind::VARCHAR AS value_kind,
       n_values::BIGINT AS n_values, {{column "external_values" "value_digest" "NULL"}}::VARCHAR AS value_digest
FROM stored.main.external_values;
{{end}}

{{if has "imports" "alias"}}
CREATE VIEW imports AS SELECT alias::VARCHAR AS alias, parent_ref::VARCHAR AS parent_ref FROM stored.main.imports;

CREATE VIEW imported_objects AS
SELECT alias::VARCHAR AS alias, object_kind::VARCHAR AS object_kind, parent_id::BIGINT AS parent_id,
       object_id::BIGINT AS object_id
FROM stored.main.imported_objects;
{{end}}

CREATE VIEW annotation_contents AS
SELECT content_id::BIGINT AS content_id, NULL::VARCHAR AS key, name::VARCHAR AS name, value_kind::VARCHAR AS value_kind,
       text_value::VARCHAR AS text_value, integer_value::BIGINT AS integer_value, float_value::DOUBLE AS float_value,
       boolean_value::BOOLEAN AS boolean_value, text_list_value::VARCHAR[] AS text_list_value,
       coalesce(kept(metadata, 'unit'), if(unit = '', 'dimensionless', unit::VARCHAR)) AS unit,
       {{column "annotation_contents" "description" "json_extract_string(metadata::VARCHAR, '$.description')"}}::VARCHAR AS description,
       metadata::VARCHAR AS metadata
FROM stored.main.annotation_contents;

CREATE VIEW annotation_occurrences AS
SELECT occurrence_id::BIGINT AS occurrence_id, coalesce(kept(metadata, 'key'), generated_key(occurrence_id)) AS key,
       content_id::BIGINT AS content_id, coalesce(kept(metadata, 'content_key'), generated_key(occurrence_id)) AS content_key,
       object_type::VARCHAR AS object_type, object_id::BIGINT AS object_id, span_type::VARCHAR AS span_type,
       start_us::BIGINT AS start_us, end_us::BIGINT AS end_us,
       {{column "annotation_occurrences" "signal_ids" "from_json(kept(metadata, 'signal_ids'), '[\"BIGINT\"]')"}}::BIGINT[] AS span_signal_ids,
       provenance::VARCHAR AS provenance, confidence::DOUBLE AS confidence, metadata::VARCHAR AS metadata,
       object_id::BIGINT AS owner_id
FROM stored.main.annotation_occurrences;

{{if has "label_sets" "labels"}}
-- Label sets went by name before they had IDs, and their labels may be plain strings.
CREATE VIEW declared_label_sets AS
SELECT {{column "label_sets" "label_set_id" "row_number() OVER (ORDER BY name)"}}::BIGINT AS label_set_id,
       to_json(labels)::VARCHAR AS labels, multi_label::BOOLEAN AS multi_label,
       {{column "label_sets" "ordered" "false"}}::BOOLEAN AS ordered, {{column "label_sets" "name" "NULL"}}::VARCHAR AS name
FROM stored.main.label_sets;
{{end}}

CREATE VIEW task_rows AS
SELECT t.task_id::BIGINT AS task_id, coalesce(kept(metadata, 'key'), generated_key(t.task_id)) AS key,
       coalesce(kept(metadata, 'task_type'), task_type::VARCHAR) AS task_type, prompt::VARCHAR AS prompt,
       {{column "tasks" "input_modalities" "NULL"}}::VARCHAR[] AS declared_modalities,
       {{column "tasks" "split" "NULL"}}::VARCHAR AS split,
       coalesce(kept(metadata, 'scope') ->> 'kind', scope_type::VARCHAR) AS scope_type,
       coalesce((kept(metadata, 'scope') ->> 'start')::BIGINT, scope_start::BIGINT) AS scope_start,
       coalesce((kept(metadata, 'scope') ->> 'end')::BIGINT, scope_end::BIGINT) AS scope_end,
       scope_signal_ids::BIGINT[] AS scope_signal_ids, has_inline_targets::BOOLEAN AS has_inline_targets,
       {{if has "tasks" "label_set"}}
       (SELECT s.label_set_id FROM declared_label_sets s WHERE s.name = t.label_set) AS declared_label_set_id,
       label_set::VARCHAR AS target_schema,
       {{else}}
       if(kept(metadata, 'inferred_labels') IS NULL, {{column "tasks" "label_set_id" "NULL"}}, NULL)::BIGINT AS declared_label_set_id,
       {{column "tasks" "target_schema" "kept(metadata, 'target_schema')"}}::VARCHAR AS target_schema,
       {{end}}
       coalesce(kept(metadata, 'unit'), if(unit = '', 'dimensionless', unit::VARCHAR)) AS unit,
       target_name::VARCHAR AS target_name, mode::VARCHAR AS mode, rationale::VARCHAR AS rationale,
       {{if has "task_classification_templates" "task_id"}}
       (SELECT json_object('source', source, 'options', options, 'allowable_enumerators', allowable_enumerators,
                   'reproduces_published_prompt', reproduces_published_prompt,
                   'keys', CASE WHEN key_enumerator IS NOT NULL THEN json_object('enumerator', key_enumerator,
                       'marker_prefix', key_marker_prefix, 'marker_suffix', key_marker_suffix,
                       'reference_prefix', key_reference_prefix, 'reference_suffix', key_reference_suffix) END)::VARCHAR
        FROM stored.main.task_classification_templates used
        JOIN stored.main.classification_templates USING (classification_template_id) WHERE used.task_id = t.task_id)
       {{else}} kept(metadata, 'template') {{end}} AS template,
       {{if has "task_prompt_options" "task_id"}}
       -- A rival schema 4 has this table, which the model has no place for.
       coalesce((SELECT json_merge_patch(t.metadata::VARCHAR,
                     json_object('timeloom', json_object('prompt_options', to_json(o))))::VARCHAR
                 FROM stored.main.task_prompt_options o WHERE o.task_id = t.task_id), metadata::VARCHAR)
       {{else}} metadata::VARCHAR {{end}} AS metadata
FROM stored.main.tasks t;

CREATE VIEW task_targets AS
SELECT task_id::BIGINT AS task_id, position::BIGINT AS position, target_kind::VARCHAR AS target_kind,
       text_value::VARCHAR AS text_value, integer_value::BIGINT AS integer_value, float_value::DOUBLE AS float_value,
       boolean_value::BOOLEAN AS boolean_value, record_id::BIGINT AS record_id, signal_id::BIGINT AS signal_id,
       span_start::BIGINT AS span_start, span_end::BIGINT AS span_end, span_signal_ids::BIGINT[] AS span_signal_ids
FROM stored.main.task_targets
{{if .Properties.writer}}
UNION ALL
SELECT task_id::BIGINT, span.position, span.kind, NULL, NULL, NULL, NULL, NULL, NULL, span.start, span."end", NULL
FROM (SELECT task_id, unnest(from_json(kept(metadata, 'span_targets'),
             '[{"position": "BIGINT", "kind": "VARCHAR", "start": "BIGINT", "end": "BIGINT"}]')) AS span
      FROM stored.main.tasks WHERE contains(metadata::VARCHAR, '"span_targets"'))
{{end}};

CREATE VIEW task_record_refs AS
SELECT task_id::BIGINT AS task_id, field::VARCHAR AS field, position::BIGINT AS position, record_id::BIGINT AS record_id
FROM stored.main.task_record_refs;

CREATE VIEW task_annotation_refs AS
SELECT task_id::BIGINT AS task_id, field::VARCHAR AS field, position::BIGINT AS position,
       occurrence_id::BIGINT AS occurrence_id
FROM stored.main.task_annotation_refs;

CREATE VIEW task_dependencies AS
SELECT task_id::BIGINT AS task_id, position::BIGINT AS position, parent_task_id::BIGINT AS parent_task_id
FROM stored.main.task_dependencies;
