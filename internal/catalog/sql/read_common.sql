-- Runs after a generation's script. First come the tables that the generation does not have.
CREATE TABLE IF NOT EXISTS axis_offsets (axis_id BIGINT, position BIGINT, offset_us BIGINT);
CREATE TABLE IF NOT EXISTS external_values (
    object_kind VARCHAR, object_id BIGINT, field VARCHAR, position BIGINT, source_key VARCHAR, value_path VARCHAR,
    row_index BIGINT, value_kind VARCHAR, n_values BIGINT, value_digest VARCHAR);
CREATE TABLE IF NOT EXISTS declared_label_sets (label_set_id BIGINT, labels VARCHAR, multi_label BOOLEAN, ordered BOOLEAN);

{{if has "timeloom_imports" "alias"}}
CREATE VIEW imports AS SELECT alias::VARCHAR AS alias, parent_ref::VARCHAR AS parent_ref FROM stored.main.timeloom_imports;
CREATE VIEW imported_objects AS
SELECT alias::VARCHAR AS alias, object_kind::VARCHAR AS object_kind, parent_id::BIGINT AS parent_id, object_id::BIGINT AS object_id
FROM stored.main.timeloom_imported_objects;
{{end}}
CREATE TABLE IF NOT EXISTS imports (alias VARCHAR, parent_ref VARCHAR);
CREATE TABLE IF NOT EXISTS imported_objects (alias VARCHAR, object_kind VARCHAR, parent_id BIGINT, object_id BIGINT);

{{if has "timeloom_asides" "kind"}}
CREATE VIEW asides AS SELECT kind::VARCHAR AS kind, id::BIGINT AS id, data::VARCHAR AS data FROM stored.main.timeloom_asides;
{{end}}
CREATE TABLE IF NOT EXISTS asides (kind VARCHAR, id BIGINT, data VARCHAR);

-- The answers of tasks as labels. A label is null where the answer is not text.
CREATE VIEW task_labels AS
SELECT task_id, text_value AS label FROM task_targets
UNION ALL
SELECT task_id, text_value FROM task_annotation_refs
JOIN annotation_occurrences USING (occurrence_id) JOIN annotation_contents USING (content_id)
WHERE field = 'target_annotations';

-- Classification tasks without a declared label set share an inferred one per target schema.
CREATE VIEW inferred_label_sets AS
SELECT coalesce(target_schema, '') AS schema_name,
       (SELECT coalesce(max(label_set_id), 0) FROM declared_label_sets) + row_number() OVER (ORDER BY min(task_id)) AS label_set_id
FROM task_rows WHERE task_type = 'classification' AND declared_label_set_id IS NULL GROUP BY schema_name;

-- task_rows with all that is inferred from other tables, which costs a scan of them.
CREATE VIEW tasks AS
SELECT t.* EXCLUDE (declared_modalities, declared_label_set_id, has_inputs, has_text),
       coalesce(declared_label_set_id, if(task_type = 'classification', inferred.label_set_id, NULL)) AS label_set_id,
       coalesce(declared_modalities, CASE
           WHEN has_inputs AND has_text THEN ['text', 'time_series'] WHEN has_inputs THEN ['time_series']
           WHEN has_text THEN ['no_input', 'text'] ELSE ['no_input'] END) AS input_modalities
FROM (SELECT *, task_id IN (SELECT task_id FROM task_record_refs WHERE field = 'inputs') AS has_inputs,
             coalesce(prompt <> '', false) OR task_id IN (
                 SELECT object_id FROM external_values WHERE object_kind = 'Task' AND field = 'prompt'
                 UNION ALL
                 SELECT task_id FROM task_annotation_refs
                 JOIN annotation_occurrences USING (occurrence_id) JOIN annotation_contents USING (content_id)
                 WHERE field = 'input_annotations' AND value_kind IN ('text', 'text_list')) AS has_text
      FROM task_rows) t
LEFT JOIN inferred_label_sets inferred ON inferred.schema_name = coalesce(t.target_schema, '');

-- Each annotation with its content, and with the record that it lies in, if any.
CREATE VIEW annotations AS
SELECT o.occurrence_id, o.key, o.object_type, o.object_id,
       if(o.object_type = 'Record', o.object_id, owners.record_id) AS record_id, o.content_id, c.name, c.value_kind,
       c.text_value, c.integer_value, c.float_value, c.boolean_value, c.text_list_value, c.unit, c.description,
       o.span_type, o.start_us, o.end_us, o.span_signal_ids, o.confidence, o.provenance,
       c.metadata AS content_metadata, o.metadata
FROM annotation_occurrences o JOIN annotation_contents c USING (content_id)
LEFT JOIN (SELECT 'Source' AS kind, source_id AS id, record_id FROM sources
           UNION ALL
           SELECT 'Signal', signal_id, record_id FROM signals JOIN sources USING (source_id)) owners
       ON owners.kind = o.object_type AND owners.id = o.object_id;
