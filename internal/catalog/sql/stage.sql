-- Rows wait here until the commit, when what depends on the whole release is known.
-- A checkpoint of tables in memory would load them, and cannot spill.
SET checkpoint_threshold = '1000TB';
SET write_buffer_row_group_count = 1;
BEGIN;
CREATE TABLE records (record_id BIGINT, key VARCHAR, clock_id BIGINT, start_time_us BIGINT,
    time_span_start_us BIGINT, time_span_end_us BIGINT, metadata VARCHAR);
CREATE TABLE sources (source_id BIGINT, key VARCHAR, record_id BIGINT, parent_source_id BIGINT, name VARCHAR, metadata VARCHAR);
-- Rows with one identity are one axis.
CREATE TABLE axes (axis_id BIGINT, key VARCHAR, identity VARCHAR, axis_type VARCHAR, period_numerator_us BIGINT,
    period_denominator BIGINT, start_index BIGINT, offset_us BIGINT, first_us BIGINT, last_us BIGINT);
CREATE TABLE axis_offsets (axis_id BIGINT, position BIGINT, offset_us BIGINT);
CREATE TABLE specs (spec_id BIGINT, spec_type VARCHAR, spec_name VARCHAR, unit VARCHAR, dtype VARCHAR, categories VARCHAR[],
    value_shape BIGINT[], dimension_names VARCHAR[], missing_reason VARCHAR, missing_description VARCHAR, modality VARCHAR);
CREATE TABLE signals (signal_id BIGINT, key VARCHAR, source_id BIGINT, name VARCHAR, axis_id BIGINT, spec_id BIGINT,
    n_values BIGINT, null_count BIGINT, metadata VARCHAR);
CREATE TABLE signal_chunks (signal_id BIGINT, chunk_index BIGINT, value_path VARCHAR, source_key VARCHAR,
    chunk_major_index BIGINT, chunk_minor_index BIGINT, n_values BIGINT);
CREATE TABLE external_values (object_kind VARCHAR, object_id BIGINT, field VARCHAR, position BIGINT, source_key VARCHAR,
    value_path VARCHAR, row_index BIGINT, value_kind VARCHAR, n_values BIGINT, value_digest VARCHAR);
-- Rows with one digest are one content.
CREATE TABLE contents (content_id BIGINT, key VARCHAR, digest_high BIGINT, digest_low BIGINT, name VARCHAR,
    value_kind VARCHAR, text_value VARCHAR, integer_value BIGINT, float_value DOUBLE, boolean_value BOOLEAN,
    text_list_value VARCHAR[], unit VARCHAR, description VARCHAR, metadata VARCHAR);
CREATE TABLE occurrences (occurrence_id BIGINT, key VARCHAR, content_id BIGINT, object_type VARCHAR, object_id BIGINT,
    span_type VARCHAR, start_us BIGINT, end_us BIGINT, signal_ids BIGINT[], provenance VARCHAR, confidence DOUBLE,
    metadata VARCHAR);
CREATE TABLE label_sets (label_set_id BIGINT, labels VARCHAR, multi_label BOOLEAN, ordered BOOLEAN);
CREATE TABLE tasks (task_id BIGINT, key VARCHAR, task_type VARCHAR, prompt VARCHAR, rationale VARCHAR,
    input_modalities VARCHAR[], split VARCHAR, scope_type VARCHAR, scope_start BIGINT, scope_end BIGINT,
    scope_signal_ids BIGINT[], has_inline_targets BOOLEAN, label_set_id BIGINT, target_schema VARCHAR, unit VARCHAR,
    target_name VARCHAR, mode VARCHAR, metadata VARCHAR);
CREATE TABLE task_targets (task_id BIGINT, position BIGINT, target_kind VARCHAR, text_value VARCHAR, integer_value BIGINT,
    float_value DOUBLE, boolean_value BOOLEAN, record_id BIGINT, signal_id BIGINT, span_start BIGINT, span_end BIGINT,
    span_signal_ids BIGINT[]);
CREATE TABLE task_record_refs (task_id BIGINT, field VARCHAR, position BIGINT, record_id BIGINT);
CREATE TABLE task_annotation_refs (task_id BIGINT, field VARCHAR, position BIGINT, occurrence_id BIGINT);
CREATE TABLE task_dependencies (task_id BIGINT, position BIGINT, parent_task_id BIGINT);
CREATE TABLE control_metadata (key VARCHAR, value VARCHAR);
CREATE TABLE imports (alias VARCHAR, parent_ref VARCHAR);
CREATE TABLE imported_objects (alias VARCHAR, object_kind VARCHAR, parent_id BIGINT, object_id BIGINT);
CREATE TABLE asides (kind VARCHAR, id BIGINT, data VARCHAR);
COMMIT;
