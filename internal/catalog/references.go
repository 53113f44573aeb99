package catalog

import (
	"context"
	"fmt"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// taskRecords pairs each task with the records that it names, and those of the signals that it names. The audit sees
// to it that the annotations that it uses lie in one of these, or on the dataset.
const taskRecords = `WITH named_signals(task_id, signal_id) AS (
		SELECT task_id, signal_id FROM task_targets WHERE target_kind = 'signal'
		UNION ALL SELECT object_id, unnest(span_signal_ids) FROM annotation_occurrences WHERE object_type = 'Task'
		UNION ALL SELECT task_id, unnest(span_signal_ids) FROM task_targets
		UNION ALL SELECT task_id, unnest(scope_signal_ids) FROM task_rows)
	SELECT task_id, record_id FROM task_rows LEFT JOIN (
		SELECT task_id, record_id FROM task_record_refs
		UNION ALL SELECT task_id, record_id FROM task_targets WHERE target_kind = 'record'
		UNION ALL SELECT task_id, record_id FROM named_signals JOIN signals USING (signal_id) JOIN sources USING (source_id)
	) USING (task_id) ORDER BY task_id, record_id`

// EachTaskRecords visits every task, ascending, with the sorted IDs of the records that it needs. The slice is reused.
func (c *Catalog) EachTaskRecords(ctx context.Context, visit func(taskID int64, recordIDs []int64) error) error {
	var taskID int64
	var recordIDs []int64
	err := c.each(ctx, taskRecords, func(row *duck.Rows) error {
		if row.Int(0) != taskID && taskID != 0 {
			if err := visit(taskID, recordIDs); err != nil {
				return err
			}
			recordIDs = recordIDs[:0]
		}
		taskID = row.Int(0)
		if n := len(recordIDs); !row.IsNull(1) && (n == 0 || recordIDs[n-1] != row.Int(1)) {
			recordIDs = append(recordIDs, row.Int(1))
		}
		return nil
	})
	if err != nil || taskID == 0 {
		return err
	}
	return visit(taskID, recordIDs)
}

// EachAnnotationID visits the ID of every annotation.
func (c *Catalog) EachAnnotationID(ctx context.Context, visit func(id int64) error) error {
	return c.each(ctx, "SELECT occurrence_id FROM annotation_occurrences", func(row *duck.Rows) error { return visit(row.Int(0)) })
}

// KeysOfIDs returns the key of each of the IDs that names an object of that kind.
func (c *Catalog) KeysOfIDs(ctx context.Context, kind timef.Kind, ids []int64) (map[int64]string, error) {
	if err := checkEntityKind(kind); err != nil {
		return nil, err
	}
	table, keys := entityTables[kind], make(map[int64]string, len(ids))
	return keys, c.each(ctx, fmt.Sprintf("SELECT %s, key FROM %s WHERE %s", table.id, table.view, among(table.id, ids)), func(row *duck.Rows) error {
		keys[row.Int(0)] = row.Text(1)
		return nil
	})
}

// AllIDs returns the ID of every object of a kind, ascending.
func (c *Catalog) AllIDs(ctx context.Context, kind timef.Kind) ([]int64, error) {
	if err := checkEntityKind(kind); err != nil {
		return nil, err
	}
	return c.ints(ctx, fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", entityTables[kind].id, entityTables[kind].view))
}
