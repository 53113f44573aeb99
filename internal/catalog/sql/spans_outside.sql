WITH signal_windows AS (
    SELECT record_id,
           coalesce(first_us, offset_us + start_index::HUGEINT * period_numerator_us // period_denominator) AS first,
           coalesce(last_us + 1, offset_us + (start_index::HUGEINT + n_values) * period_numerator_us // period_denominator) AS last
    FROM signals JOIN axes USING (axis_id) JOIN sources USING (source_id)),
windows AS (
    SELECT record_id, coalesce(any_value(time_span_start_us), min(first)) AS first, coalesce(any_value(time_span_end_us), max(last)) AS last
    FROM records LEFT JOIN signal_windows USING (record_id) GROUP BY record_id),
task_spans(task_id, span_start, span_end) AS (
    SELECT task_id, scope_start, scope_end FROM task_rows WHERE scope_type LIKE 'time%'
    UNION ALL SELECT task_id, span_start, span_end FROM task_targets WHERE target_kind LIKE 'time%'),
spans(record_id, span_start, span_end) AS (
    SELECT record_id, start_us, end_us FROM annotations WHERE span_type <> 'static'
    UNION ALL
    SELECT record_id, span_start, span_end FROM task_spans JOIN (
        SELECT task_id, any_value(record_id) AS record_id FROM task_record_refs WHERE field = 'inputs'
        GROUP BY task_id HAVING count(*) = 1) USING (task_id))
SELECT count(*) FROM spans JOIN windows USING (record_id)
WHERE span_start < first OR span_start >= last OR span_end > last
