-- The views of docs/architecture.md over a control database of timenet 0.11, attached as "stored".
CREATE VIEW records AS
SELECT record_key::BIGINT AS record_id, record_id::VARCHAR AS key,
       coalesce(kept(metadata, 'clock')::BIGINT, record_key::BIGINT) AS clock_id,
       start_time_us::BIGINT AS start_time_us, kept(metadata, 'zoneless') IS NOT NULL AS zoneless,
       kept(metadata, 'zone') AS clock_zone,
       time_span_start_us::BIGINT AS time_span_start_us, time_span_end_us::BIGINT AS time_span_end_us,
       metadata::VARCHAR AS metadata
FROM stored.main.records;

CREATE VIEW record_order AS
SELECT record_id, row_number() OVER (ORDER BY key COLLATE "binary") - 1 AS read_order FROM records;

CREATE VIEW sources AS
SELECT source_key::BIGINT AS source_id, source_id::VARCHAR AS key, record_key::BIGINT AS record_id,
       parent_source_key::BIGINT AS parent_source_id, name::VARCHAR AS name, metadata::VARCHAR AS metadata
FROM stored.main.sources;

CREATE VIEW axes AS
SELECT axis_key::BIGINT AS axis_id, axis_id::VARCHAR AS key, axis_type::VARCHAR AS axis_type,
       period_numerator_us::BIGINT AS period_numerator_us, period_denominator::BIGINT AS period_denominator,
       origin_us::BIGINT AS start_index, CASE WHEN axis_type = 'regular' THEN 0::BIGINT END AS offset_us,
       first_us::BIGINT AS first_us, last_us::BIGINT AS last_us
FROM stored.main.axes;

CREATE VIEW axis_offsets AS
SELECT axis_key::BIGINT AS axis_id, position::BIGINT AS position, offset_us::BIGINT AS offset_us
FROM stored.main.axis_offsets;

CREATE VIEW signals AS
SELECT signal_key::BIGINT AS signal_id, signal_id::VARCHAR AS key, source_key::BIGINT AS source_id,
       name::VARCHAR AS name, axis_key::BIGINT AS axis_id, spec_type::VARCHAR AS spec_type,
       spec_name::VARCHAR AS spec_name,
       nullif(coalesce(kept(metadata, 'unit'), nullif(unit::VARCHAR, ''), if(unit IS NULL, '', 'dimensionless')), '') AS unit,
       dtype::VARCHAR AS dtype, categories::VARCHAR[] AS categories, value_shape::BIGINT[] AS value_shape,
       dimension_names::VARCHAR[] AS dimension_names, nullable::BOOLEAN AS nullable,
       kept(metadata, 'missing_reason') AS missing_reason, kept(metadata, 'missing_description') AS missing_description,
       n_values::BIGINT AS n_values, if(nullable, {{column "signals" "null_count" "NULL"}}, 0)::BIGINT AS null_count,
       coalesce(kept(metadata, 'modality'), 'time_series') AS modality,
       kept(metadata, 'calendar_step') AS calendar_step, metadata::VARCHAR AS metadata,
       coalesce(kept(metadata, 'position')::BIGINT, signal_key::BIGINT) AS position
FROM stored.main.signals;

CREATE VIEW signal_chunks AS
SELECT signal_key::BIGINT AS signal_id, chunk_index::BIGINT AS chunk_index, value_path::VARCHAR AS value_path,
       NULL::VARCHAR AS source_key, chunk_major_index::BIGINT AS chunk_major_index,
       chunk_minor_index::BIGINT AS chunk_minor_index, n_values::BIGINT AS n_values
FROM stored.main.signal_chunks;

CREATE VIEW annotation_contents AS
SELECT content_key::BIGINT AS content_id, content_id::VARCHAR AS key, name::VARCHAR AS name,
       value_kind::VARCHAR AS value_kind, text_value::VARCHAR AS text_value, integer_value::BIGINT AS integer_value,
       float_value::DOUBLE AS float_value, boolean_value::BOOLEAN AS boolean_value,
       text_list_value::VARCHAR[] AS text_list_value,
       coalesce(kept(metadata, 'unit'), if(unit = '', 'dimensionless', unit::VARCHAR)) AS unit,
       CASE WHEN contains(metadata::VARCHAR, '"description"')
            THEN json_extract_string(metadata::VARCHAR, '$.description') END AS description,
       metadata::VARCHAR AS metadata
FROM stored.main.annotation_contents;

-- A label set is stored as a dataset annotation, and so are its own annotations.
CREATE VIEW annotation_occurrences AS
SELECT occurrence_key::BIGINT AS occurrence_id, occurrence_id::VARCHAR AS key, content_key::BIGINT AS content_id,
       NULL::VARCHAR AS content_key,
       if(kept(metadata, 'of_label_set') IS NULL, object_type::VARCHAR, 'LabelSet') AS object_type,
       if(object_type = 'Dataset', kept(metadata, 'of_label_set')::BIGINT, object_key::BIGINT) AS object_id,
       span_type::VARCHAR AS span_type, start_us::BIGINT AS start_us, end_us::BIGINT AS end_us,
       signal_keys::BIGINT[] AS span_signal_ids, provenance::VARCHAR AS provenance, confidence::DOUBLE AS confidence,
       metadata::VARCHAR AS metadata,
       -- The stored owner, by which a filter can skip most of the table.
       object_key::BIGINT AS owner_id
FROM stored.main.annotation_occurrences
WHERE object_type IS DISTINCT FROM 'Dataset' OR kept(metadata, 'label_set') IS NULL;

CREATE VIEW declared_label_sets AS
SELECT (definition ->> 'id')::BIGINT AS label_set_id, definition ->> 'labels' AS labels,
       (definition ->> 'multi_label')::BOOLEAN AS multi_label, (definition ->> 'ordered')::BOOLEAN AS ordered
FROM (SELECT kept(metadata, 'label_set') AS definition
      FROM stored.main.annotation_occurrences WHERE object_type = 'Dataset')
WHERE definition IS NOT NULL;

CREATE VIEW task_rows AS
SELECT task_key::BIGINT AS task_id, task_id::VARCHAR AS key, task_type::VARCHAR AS task_type, prompt::VARCHAR AS prompt,
       from_json(kept(metadata, 'modalities'), '["VARCHAR"]') AS declared_modalities, kept(metadata, 'split') AS split,
       scope_type::VARCHAR AS scope_type, scope_start::BIGINT AS scope_start, scope_end::BIGINT AS scope_end,
       scope_signal_keys::BIGINT[] AS scope_signal_ids, has_inline_targets::BOOLEAN AS has_inline_targets,
       kept(metadata, 'label_set')::BIGINT AS declared_label_set_id, target_schema::VARCHAR AS target_schema,
       coalesce(kept(metadata, 'unit'), if(unit = '', 'dimensionless', unit::VARCHAR)) AS unit,
       target_name::VARCHAR AS target_name, mode::VARCHAR AS mode, rationale::VARCHAR AS rationale,
       kept(metadata, 'template') AS template, metadata::VARCHAR AS metadata
FROM stored.main.tasks;

CREATE VIEW task_targets AS
SELECT task_key::BIGINT AS task_id, position::BIGINT AS position, target_kind::VARCHAR AS target_kind,
       text_value::VARCHAR AS text_value, integer_value::BIGINT AS integer_value, float_value::DOUBLE AS float_value,
       boolean_value::BOOLEAN AS boolean_value, record_key::BIGINT AS record_id, signal_key::BIGINT AS signal_id,
       span_start::BIGINT AS span_start, span_end::BIGINT AS span_end, signal_keys::BIGINT[] AS span_signal_ids
FROM stored.main.task_targets;

CREATE VIEW task_record_refs AS
SELECT task_key::BIGINT AS task_id, field::VARCHAR AS field, position::BIGINT AS position, record_key::BIGINT AS record_id
FROM stored.main.task_record_refs;

CREATE VIEW task_annotation_refs AS
SELECT task_key::BIGINT AS task_id, field::VARCHAR AS field, position::BIGINT AS position,
       occurrence_key::BIGINT AS occurrence_id
FROM stored.main.task_annotation_refs;

CREATE VIEW task_dependencies AS
SELECT task_key::BIGINT AS task_id, position::BIGINT AS position, parent_task_key::BIGINT AS parent_task_id
FROM stored.main.task_dependencies;
