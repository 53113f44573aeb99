-- The tables of docs/architecture.md, made from the Parquet control tables of timenet 0.1.0 and of the generation
-- before it. An ID is the rank of its key. What the model has no place for goes under "timeloom" in the metadata.

-- A column of IDs that are all UUIDs is stored as 16 bytes each.
CREATE MACRO key_of(id) AS if(typeof(id) = 'BLOB', hex(id::BLOB)::UUID::VARCHAR, id::VARCHAR);
CREATE MACRO keys_of(ids) AS
    if(typeof(ids) = 'BLOB[]', [hex(id)::UUID::VARCHAR FOR id IN TRY_CAST(ids AS BLOB[])], TRY_CAST(ids AS VARCHAR[]));
CREATE MACRO microseconds(seconds) AS round(seconds::DOUBLE * 1e6)::BIGINT;
CREATE MACRO span_of(start_us, end_us, start_s, end_s, frame, ids) AS CASE WHEN start_us IS NOT NULL OR start_s IS NOT NULL THEN {
    'kind': if(frame::VARCHAR = 'steps', 'step', 'time') || if(end_us IS NULL AND end_s IS NULL, '_point', '_interval'),
    'start': coalesce(start_us::BIGINT, microseconds(start_s)), 'stop': coalesce(end_us::BIGINT, microseconds(end_s)),
    'signals': nullif(keys_of(ids), [])} END;
CREATE MACRO own_metadata(members) AS
    if(json_merge_patch('{}', members) = '{}', '{}', json_object('timeloom', json_merge_patch('{}', members))::VARCHAR);
CREATE MACRO found(id, holder, kind, key) AS
    coalesce(id, error(concat(holder, ' refers to ', kind, ' "', key, '", which is not in the dataset')))::BIGINT;

{{$R := "raw_records"}}
CREATE TABLE flat_records AS
SELECT row_number() OVER (ORDER BY key) AS record_id, * FROM (
    SELECT key_of({{first $R "record_id" "sample_id"}}) AS key, rowid AS place, {{first $R "start_time_us"}}::BIGINT AS start_time_us,
           {{span $R "time_span" "time_span"}} AS time_span, time_series, keys_of({{first $R "subject_ids"}}) AS subject_ids,
           {{first $R "view"}}::VARCHAR AS "view", keys_of({{first $R "annotation_ids"}}) AS annotation_keys,
           own_metadata({{otherColumns $R "record_id sample_id start_time_us time_span time_series subject_ids view annotation_ids task_ids"}}) AS metadata
    FROM raw_records);
SELECT error(concat('the record key "', key, '" is used twice')) FROM flat_records GROUP BY key HAVING count(*) > 1;

CREATE TABLE records AS
SELECT record_id, key, record_id AS clock_id, start_time_us, false AS zoneless, NULL::VARCHAR AS clock_zone,
       time_span.start AS time_span_start_us,
       time_span.stop AS time_span_end_us, metadata
FROM flat_records ORDER BY record_id;
CREATE TABLE record_order AS SELECT record_id, row_number() OVER (ORDER BY place) - 1 AS read_order FROM flat_records;

-- A record holds a flat list of signals, so it gets one source.
CREATE TABLE sources AS
SELECT record_id AS source_id, key, record_id, NULL::BIGINT AS parent_source_id, 'signals' AS name, '{}' AS metadata FROM records;

{{$I := "raw_index"}}
CREATE TABLE flat_chunks AS
SELECT key_of({{first $I "record_id" "sample_id"}}) AS record_key, key_of(time_series_id) AS stored_key, chunk_idx::BIGINT AS chunk_index,
       {{first $I "chunk_file" "shard_path"}}::VARCHAR AS value_path, {{first $I "chunk_major_idx" "row_group"}}::BIGINT AS major,
       {{first $I "chunk_minor_idx" "row_offset"}}::BIGINT AS minor, n_values::BIGINT AS n_values
FROM raw_index;

-- Records may share a signal. Each gets its own, and all but the first have the record's key after the signal's.
CREATE TABLE flat_signals AS
SELECT row_number() OVER (ORDER BY key) AS signal_id, dense_rank() OVER (ORDER BY stored_key) AS axis_id, * FROM (
    SELECT if(row_number() OVER (PARTITION BY stored_key ORDER BY record_id, position) = 1, stored_key,
              concat(stored_key, '@', record_key, '#', position)) AS key, *
    FROM (SELECT record_id, record_key, position, key_of(s.time_series_id) AS stored_key, s.spec_type::VARCHAR AS spec_type,
                 {{member $R "time_series" "s" "signal" "channel"}}::VARCHAR AS name,
                 key_of({{member $R "time_series" "s" "source_id"}}) AS source_label,
                 coalesce({{member $R "time_series" "s" "axis_type"}}::VARCHAR, 'regular') AS axis_type,
                 {{member $R "time_series" "s" "period_numerator_us"}}::BIGINT AS numerator,
                 {{member $R "time_series" "s" "period_denominator"}}::BIGINT AS denominator,
                 {{member $R "time_series" "s" "start_index"}}::BIGINT AS start_index,
                 {{member $R "time_series" "s" "first_time_offset_us"}}::BIGINT AS first_us,
                 {{member $R "time_series" "s" "last_time_offset_us"}}::BIGINT AS last_us,
                 {{member $R "time_series" "s" "sampling_rate_hz"}}::DOUBLE AS rate,
                 coalesce({{member $R "time_series" "s" "t_start_s"}}::DOUBLE, 0) AS start_s,
                 {{member $R "time_series" "s" "n_values"}}::BIGINT AS n_values
          FROM (SELECT record_id, key AS record_key, unnest(time_series) AS s, generate_subscripts(time_series, 1) - 1 AS position
                FROM flat_records)));

CREATE TABLE signal_chunks AS
SELECT DISTINCT signal_id, chunk_index, value_path, NULL::VARCHAR AS source_key, major AS chunk_major_index,
       minor AS chunk_minor_index, c.n_values
FROM flat_chunks c JOIN flat_signals USING (record_key, stored_key) ORDER BY signal_id, chunk_index;

-- The earliest releases give a rate in hertz and a start in seconds, as floats. A rate stands for a whole number of
-- microseconds if it is within rounding of one, and else for a whole number of microhertz.
CREATE MACRO is_whole(x) AS abs(x - round(x)) <= 1e-9 * greatest(1, abs(x));
CREATE TABLE axes AS
SELECT DISTINCT ON (axis_id) axis_id, NULL::VARCHAR AS key, axis_type,
       coalesce(numerator, if(is_whole(1e6 / rate), round(1e6 / rate), if(rate IS NULL, NULL, 1e12))::BIGINT) AS period_numerator_us,
       coalesce(denominator, if(is_whole(1e6 / rate), 1, round(rate * 1e6))::BIGINT) AS period_denominator,
       coalesce(start_index, if(is_whole(start_s * rate), round(start_s * rate), 0)::BIGINT) AS start_index,
       if(is_whole(start_s * rate), 0, microseconds(start_s)) AS offset_us, first_us, last_us
FROM flat_signals ORDER BY axis_id, signal_id;

CREATE TABLE signals AS
SELECT signal_id, key, record_id AS source_id, position, name, axis_id, spec_type,
       coalesce(entry ->> 'name', error(concat('signal "', key, '" has the spec type "', spec_type, '", which the manifest lacks'))) AS spec_name,
       nullif(entry ->> 'unit', '') AS unit, entry ->> 'dtype' AS dtype,
       coalesce(from_json(entry -> 'categories', '["VARCHAR"]'), []) AS categories,
       coalesce(from_json(entry -> 'value_shape', '["BIGINT"]'), []) AS value_shape,
       coalesce(from_json(entry -> 'dimension_names', '["VARCHAR"]'), []) AS dimension_names,
       (entry -> 'missing') IS NOT NULL AS nullable, NULL::VARCHAR AS missing_reason, NULL::VARCHAR AS missing_description,
       coalesce(n_values, total)::BIGINT AS n_values, if((entry -> 'missing') IS NULL, 0, NULL)::BIGINT AS null_count,
       'time_series' AS modality, NULL::VARCHAR AS calendar_step,
       own_metadata(json_merge_patch(entry ->> 'extra',
           json_object('source_id', source_label, 'shared_signal', nullif(stored_key, key)))) AS metadata
FROM flat_signals LEFT JOIN manifest_specs ON (entry ->> 'spec_type') = spec_type
LEFT JOIN (SELECT signal_id, sum(n_values) AS total FROM signal_chunks GROUP BY signal_id) USING (signal_id)
ORDER BY record_id, position;

{{$A := "raw_annotations"}}
CREATE TABLE flat_annotations AS
SELECT key_of({{first $A "id"}}) AS key, {{first $A "key"}}::VARCHAR AS name, nullif({{first $A "value"}}::VARCHAR, 'null') AS value,
       {{first $A "source"}}::VARCHAR AS provenance, keys_of({{first $A "record_ids" "sample_ids"}}) AS record_keys,
       {{if has $A "span"}} {{span $A "span" "span"}} {{else}}
       span_of(NULL, NULL, {{first $A "start_time_s"}}, {{first $A "end_time_s"}}, NULL, {{first $A "time_series_ids"}}) {{end}} AS span
FROM raw_annotations;

-- Each use of an annotation by a record is an occurrence, and one that no record uses is the dataset's.
-- A record's view and subjects become fields.
CREATE TABLE flat_occurrences AS
WITH uses AS (
    SELECT record_id, key, min(position) AS position FROM (
        SELECT record_id, unnest(annotation_keys) AS key, generate_subscripts(annotation_keys, 1) AS position FROM flat_records
        UNION ALL
        SELECT record_id, a.key, 1 << 30 FROM (SELECT key, unnest(record_keys) AS record_key FROM flat_annotations) a
        JOIN records ON records.key = record_key)
    GROUP BY ALL),
occurrences AS (
    SELECT record_id, position, key AS content_key,
           coalesce(name, error(concat('record ', record_id, ' refers to annotation "', key, '", which is not in the dataset'))) AS name,
           value, provenance, span
    FROM flat_annotations FULL JOIN uses USING (key)
    UNION ALL
    SELECT record_id, (1 << 30) + 1, key || '#view', 'view', to_json("view")::VARCHAR, NULL, NULL FROM flat_records WHERE "view" IS NOT NULL
    UNION ALL
    SELECT record_id, (1 << 30) + 2, key || '#subject_ids', 'subject_ids', to_json(subject_ids)::VARCHAR, NULL, NULL
    FROM flat_records WHERE len(subject_ids) > 0)
SELECT row_number() OVER (ORDER BY record_id NULLS FIRST, position, content_key) AS occurrence_id,
       if(row_number() OVER (PARTITION BY content_key ORDER BY record_id) = 1, content_key, concat(content_key, '@', record_id)) AS key,
       dense_rank() OVER (ORDER BY content_key) AS content_id, *
FROM occurrences;

-- A value that is no number, boolean, text or list of texts stays JSON text, and says so. The dataset has no time,
-- so the span of one of its annotations goes to the metadata, and is the value of a marker.
CREATE TABLE annotation_contents AS
SELECT content_id, content_key AS key, name, if(kind = 'json', 'text', kind) AS value_kind,
       CASE kind WHEN 'text' THEN value ->> '$' WHEN 'json' THEN value END AS text_value,
       CASE kind WHEN 'integer' THEN value::BIGINT END AS integer_value, CASE kind WHEN 'float' THEN value::DOUBLE END AS float_value,
       CASE kind WHEN 'boolean' THEN value::BOOLEAN END AS boolean_value,
       CASE kind WHEN 'text_list' THEN from_json(value, '["VARCHAR"]') END AS text_list_value,
       nullif(entry ->> 'unit', '') AS unit, nullif(entry ->> 'description', '') AS description,
       if(kind = 'json', '{"timeloom":{"value_is_json":true}}', '{}') AS metadata
FROM (SELECT *, CASE WHEN value IS NULL THEN NULL WHEN NOT json_valid(value) THEN 'json'
          WHEN regexp_full_match(value, '-?\d+') THEN if(TRY_CAST(value AS BIGINT) IS NULL, 'json', 'integer')
          WHEN json_type(value) = 'DOUBLE' THEN 'float' WHEN json_type(value) = 'BOOLEAN' THEN 'boolean'
          WHEN json_type(value) = 'VARCHAR' THEN 'text'
          WHEN json_type(value) = 'ARRAY' AND list_has_all(['VARCHAR'], json_type(value, '$[*]')) THEN 'text_list' ELSE 'json' END AS kind
      FROM (SELECT DISTINCT ON (content_id) content_id, content_key, name,
                   coalesce(value, if(record_id IS NULL, to_json(span)::VARCHAR, NULL)) AS value FROM flat_occurrences))
LEFT JOIN (SELECT DISTINCT ON (entry ->> 'key') entry FROM manifest_annotations) ON (entry ->> 'key') = name
ORDER BY content_id;

CREATE TABLE annotation_occurrences AS
SELECT occurrence_id, key, content_id, NULL::VARCHAR AS content_key, if(record_id IS NULL, 'Dataset', 'Record') AS object_type,
       record_id AS object_id, coalesce(if(record_id IS NULL, NULL, span.kind[6:]), 'static') AS span_type,
       if(record_id IS NULL, NULL, span.start) AS start_us, if(record_id IS NULL, NULL, coalesce(span.stop, span.start + 1)) AS end_us,
       span_signal_ids, to_json(provenance)::VARCHAR AS provenance, NULL::DOUBLE AS confidence,
       own_metadata(json_object('span', if(record_id IS NULL, span, NULL))) AS metadata, record_id AS owner_id
FROM flat_occurrences LEFT JOIN (
    SELECT occurrence_id, list(found(signal_id, concat('annotation "', named.key, '"'), 'signal', stored_key) ORDER BY place) AS span_signal_ids
    FROM (SELECT occurrence_id, key, record_id, unnest(span.signals) AS stored_key, generate_subscripts(span.signals, 1) AS place
          FROM flat_occurrences WHERE record_id IS NOT NULL) named
    LEFT JOIN (SELECT record_id, stored_key, min(signal_id) AS signal_id FROM flat_signals GROUP BY ALL) USING (record_id, stored_key)
    GROUP BY occurrence_id) USING (occurrence_id)
ORDER BY occurrence_id;

CREATE TYPE flat_span AS STRUCT(kind VARCHAR, start BIGINT, stop BIGINT, signals VARCHAR[]);
CREATE TABLE typed_tasks (key VARCHAR, task_type VARCHAR, record_keys VARCHAR[], context_keys VARCHAR[], parent_keys VARCHAR[],
    prompt VARCHAR, rationale VARCHAR, scope flat_span, input_annotations VARCHAR[], target_annotations VARCHAR[],
    target_schema VARCHAR, unit VARCHAR, target_name VARCHAR, mode VARCHAR, candidate_keys VARCHAR[], texts VARCHAR[],
    number DOUBLE, spans flat_span[], target_records VARCHAR[], target_signals VARCHAR[], extra JSON);
{{range .Tasks}}{{$T := .Name}}
INSERT INTO typed_tasks BY NAME
SELECT key_of(id) AS key, '{{.Type}}' AS task_type, coalesce(keys_of({{first $T "record_ids" "sample_ids"}}), []) AS record_keys,
       keys_of({{first $T "from_task_ids"}}) AS parent_keys, {{first $T "prompt" "question"}} AS prompt,
       {{first $T "rationale"}} AS rationale, {{span $T "scope" "scope"}} AS scope,
       keys_of({{first $T "input_annotation_ids"}}) AS input_annotations, keys_of({{first $T "target_annotation_ids"}}) AS target_annotations,
       {{$known := "id record_ids sample_ids from_task_ids prompt rationale scope input_annotation_ids target_annotation_ids target"}}
       {{if not (has $T "prompt")}}{{$known = print $known " question"}}{{end}}
       {{if or (eq .Type "classification") (eq .Type "answer")}}
       {{$answer := first $T "target" "label" "answer" "caption"}}{{$known = print $known " target_schema " $answer}}
       [{{$answer}}::VARCHAR] AS texts, {{first $T "target_schema"}} AS target_schema,
       {{else if eq .Type "scalar_prediction"}}{{$known = print $known " unit target_name"}}
       target AS number, {{first $T "unit"}} AS unit, {{first $T "target_name"}} AS target_name,
       {{else if eq .Type "temporal_localization"}}{{$known = print $known " mode"}}
       [{{span $T "target" "item"}} FOR item IN target] AS spans, {{first $T "mode"}} AS mode,
       {{else if eq .Type "ts_correspondence"}}{{$known = print $known " candidate_record_ids candidate_sample_ids target_time_series_ids"}}
       keys_of({{first $T "candidate_record_ids" "candidate_sample_ids"}}) AS candidate_keys, keys_of(target) AS target_records,
       keys_of({{first $T "target_time_series_ids"}}) AS target_signals,
       {{else}}
       {{$known = print $known " context_record_ids context_sample_ids source_record_id source_sample_id target_record_id target_sample_id target_span"}}
       coalesce(keys_of({{first $T "context_record_ids" "context_sample_ids"}}),
                [key_of({{first $T "source_record_id" "source_sample_id"}})]) AS context_keys,
       [key_of({{first $T "target_record_id" "target_sample_id"}})] AS target_records, [{{span $T "target_span" "target_span"}}] AS spans,
       {{end}}
       json_merge_patch({{otherColumns $T $known}}, json_object('stored_type', nullif('{{.StoredType}}', '{{.Type}}'))) AS extra
FROM {{$T}};
{{end}}

-- The context of a forecast and the source of an edit are inputs too. Where they differ from the task's records,
-- both lists are kept.
CREATE TABLE flat_tasks AS
SELECT row_number() OVER (ORDER BY key) AS task_id, concat('task "', key, '"') AS holder, *,
       record_keys || [k FOR k IN context IF NOT list_contains(record_keys, k)] AS input_keys
FROM (SELECT *, coalesce([k FOR k IN context_keys IF k IS NOT NULL], []) AS context FROM typed_tasks);

CREATE TABLE task_record_refs AS
SELECT task_id, field, position, found(record_id, holder, 'record', key) AS record_id FROM (
    SELECT task_id, holder, 'inputs' AS field, generate_subscripts(input_keys, 1) - 1 AS position, unnest(input_keys) AS key FROM flat_tasks
    UNION ALL
    SELECT task_id, holder, 'candidate_records', generate_subscripts(candidate_keys, 1) - 1, unnest(candidate_keys) FROM flat_tasks)
LEFT JOIN records USING (key) ORDER BY task_id;

CREATE TABLE task_dependencies AS
SELECT child.task_id, position, found(parent.task_id, child.holder, 'task', key) AS parent_task_id
FROM (SELECT task_id, holder, generate_subscripts(parent_keys, 1) - 1 AS position, unnest(parent_keys) AS key FROM flat_tasks) child
LEFT JOIN flat_tasks parent USING (key) ORDER BY 1;

-- A shared annotation or signal is meant as the first input has it.
CREATE VIEW task_inputs AS SELECT task_id, position AS input, record_id FROM task_record_refs WHERE field = 'inputs';
CREATE TABLE task_annotation_refs AS
WITH named AS (
    SELECT task_id, holder, 'input_annotations' AS field, generate_subscripts(input_annotations, 1) - 1 AS position,
           unnest(input_annotations) AS content_key FROM flat_tasks
    UNION ALL
    SELECT task_id, holder, 'target_annotations', generate_subscripts(target_annotations, 1) - 1, unnest(target_annotations) FROM flat_tasks)
SELECT task_id, field, position, found(coalesce(in_input, anywhere), holder, 'annotation', content_key) AS occurrence_id FROM named
LEFT JOIN (SELECT task_id, content_key, arg_min(occurrence_id, input) AS in_input
           FROM named JOIN task_inputs USING (task_id) JOIN flat_occurrences USING (record_id, content_key) GROUP BY ALL) USING (task_id, content_key)
LEFT JOIN (SELECT content_key, min(occurrence_id) AS anywhere FROM flat_occurrences GROUP BY ALL) USING (content_key)
ORDER BY task_id;

CREATE TABLE flat_targets AS
SELECT task_id, holder, generate_subscripts(targets, 1) - 1 AS position, unnest(targets, max_depth := 2) FROM (
    SELECT task_id, holder, list_concat(
        [{'kind': 'text', 'text': t} FOR t IN texts IF t IS NOT NULL], [{'kind': 'float', 'number': n} FOR n IN [number] IF n IS NOT NULL],
        [{'kind': s.kind, 'start': s.start, 'stop': s.stop, 'signals': s.signals} FOR s IN spans IF s IS NOT NULL],
        [{'kind': 'record', 'record_key': k} FOR k IN target_records IF k IS NOT NULL],
        [{'kind': 'signal', 'signals': [k]} FOR k IN target_signals]) AS targets
    FROM flat_tasks);

-- The signals that each target names, and at position -1 the scope.
CREATE TABLE task_signals AS
WITH named AS (
    SELECT task_id, holder, position, unnest(signals) AS stored_key, generate_subscripts(signals, 1) AS place FROM (
        SELECT task_id, holder, position, signals FROM flat_targets UNION ALL SELECT task_id, holder, -1, scope.signals FROM flat_tasks))
SELECT task_id, named.position, list(found(coalesce(in_input, anywhere), holder, 'signal', stored_key) ORDER BY place) AS ids FROM named
LEFT JOIN (SELECT task_id, stored_key, arg_min(signal_id, input) AS in_input
           FROM named JOIN task_inputs USING (task_id) JOIN flat_signals USING (record_id, stored_key) GROUP BY ALL) USING (task_id, stored_key)
LEFT JOIN (SELECT stored_key, min(signal_id) AS anywhere FROM flat_signals GROUP BY ALL) USING (stored_key)
GROUP BY ALL;

CREATE TABLE task_targets AS
SELECT task_id, position, kind AS target_kind, text AS text_value, NULL::BIGINT AS integer_value, number AS float_value,
       NULL::BOOLEAN AS boolean_value, if(kind = 'record', found(record_id, holder, 'record', record_key), NULL) AS record_id,
       if(kind = 'signal', ids[1], NULL) AS signal_id, start AS span_start, stop AS span_end, if(kind = 'signal', NULL, ids) AS span_signal_ids
FROM flat_targets LEFT JOIN task_signals USING (task_id, position) LEFT JOIN records ON records.key = record_key ORDER BY task_id;

CREATE TABLE task_rows AS
SELECT task_id, key, task_type, prompt, NULL::VARCHAR[] AS declared_modalities, NULL::VARCHAR AS split, scope.kind AS scope_type,
       scope.start AS scope_start, scope.stop AS scope_end, ids AS scope_signal_ids,
       coalesce(len(target_annotations), 0) = 0 AS has_inline_targets, NULL::BIGINT AS declared_label_set_id, target_schema,
       unit, target_name, mode, rationale, NULL::VARCHAR AS template,
       own_metadata(if(context IN ([], record_keys), extra,
                       json_merge_patch(extra, json_object('record_keys', record_keys, 'context_keys', context)))) AS metadata
FROM flat_tasks LEFT JOIN (FROM task_signals WHERE position = -1) USING (task_id) ORDER BY task_id;

DROP VIEW task_inputs;
{{range .Scaffolding}}DROP TABLE {{.}};
{{end}}
