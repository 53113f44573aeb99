WITH RECURSIVE timed_signals AS (SELECT signal_id, source_id FROM signals JOIN axes USING (axis_id) WHERE axis_type <> 'ordinal'),
timed_sources(source_id) AS (
    SELECT source_id FROM timed_signals UNION SELECT parent_source_id FROM sources JOIN timed_sources USING (source_id)),
timed(object_type, object_id) AS (
    SELECT 'Signal', signal_id FROM timed_signals UNION ALL SELECT 'Source', source_id FROM timed_sources
    UNION ALL SELECT 'Record', record_id FROM sources JOIN timed_sources USING (source_id)
    UNION ALL SELECT 'Record', record_id FROM records WHERE time_span_start_us IS NOT NULL)
SELECT concat('annotation "', name, '" has a time span, but ', lower(object_type), ' ', object_id, ' has no signal with times')
FROM annotation_occurrences ANTI JOIN timed USING (object_type, object_id) JOIN annotation_contents USING (content_id)
WHERE span_type <> 'static' AND object_type <> 'Task' LIMIT 1
