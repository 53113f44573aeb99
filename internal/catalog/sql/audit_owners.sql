-- Annotations, packed values and imports whose owner is of an unknown kind or does not exist.
WITH objects(object_type, object_id) AS (
    SELECT 'Record', record_id FROM records UNION ALL SELECT 'Source', source_id FROM sources
    UNION ALL SELECT 'Signal', signal_id FROM signals UNION ALL SELECT 'Task', task_id FROM task_rows
    UNION ALL SELECT 'LabelSet', label_set_id FROM declared_label_sets UNION ALL SELECT 'Axis', axis_id FROM axes
    UNION ALL SELECT 'Content', content_id FROM annotation_contents),
holders(what, object_type, object_id) AS (
    SELECT concat('annotation ', occurrence_id), if(object_type IN ('Axis', 'Content'), '', object_type), object_id
    FROM annotation_occurrences WHERE object_type IS DISTINCT FROM 'Dataset' OR object_id IS NOT NULL
    UNION ALL SELECT concat('a packed ', field), if(object_kind IN ('Task', 'Content', 'Axis'), object_kind, ''), object_id FROM external_values
    UNION ALL SELECT concat('the import of ', parent_id, ' from "', alias, '"'),
        if(object_kind IN ('Record', 'Signal', 'Task') AND alias IN (SELECT alias FROM imports), object_kind, ''), object_id
    FROM imported_objects)
SELECT concat(what, ' belongs to ', object_type, ' ', object_id, ', which is not in the dataset')
FROM holders ANTI JOIN objects USING (object_type, object_id)
LIMIT 1
