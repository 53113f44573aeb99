-- The name of each feature that the release uses, once or more. "tasks" also covers what is left of lost tasks.
SELECT 'nested_sources' FROM sources HAVING count(parent_source_id) > 0
UNION ALL SELECT 'annotations_on_signals' FROM annotation_occurrences HAVING count(span_signal_ids) > 0
UNION ALL SELECT 'packed_values' FROM external_values HAVING count(*) > 0
UNION ALL SELECT 'used_annotations' FROM task_annotation_refs HAVING count(*) > 0
UNION ALL SELECT 'dependencies' FROM task_dependencies HAVING count(*) > 0
UNION ALL SELECT 'tasks' FROM task_record_refs HAVING count(*) > 0
UNION ALL SELECT unnest([if(count(*) > 0, 'tasks', ''), if(count(signal_id) + count(span_signal_ids) > 0, 'tasks_on_signals', '')])
          FROM task_targets
UNION ALL SELECT unnest([if(count(*) > 0, 'tasks', ''), if(count(scope_signal_ids) > 0, 'tasks_on_signals', ''),
                         if(count(declared_label_set_id) > 0, 'label_sets', '')]) FROM task_rows
