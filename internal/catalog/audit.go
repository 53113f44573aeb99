package catalog

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
)

var (
	//go:embed sql/audit_owners.sql
	ownersQuery string
	//go:embed sql/audit_features.sql
	featuresQuery string
	//go:embed sql/spans_outside.sql
	spansOutsideQuery string
	//go:embed sql/untimed_owners.sql
	untimedOwnersQuery string
)

// Audit checks the rules that span rows, and returns the first breach in words, or nothing. The rules of a
// single object are checked whenever it is built.
func (c *Catalog) Audit(ctx context.Context) (breach string, err error) {
	return c.withRoom(ctx, c.audit)
}

// withRoom lets an audit that started in little memory have as much as a reader.
func (c *Catalog) withRoom(ctx context.Context, audit func(context.Context) (string, error)) (breach string, err error) {
	err = c.db.WithRoom(ctx, readerMemoryBytes, func() error {
		breach, err = audit(ctx)
		return err
	})
	return breach, err
}

func (c *Catalog) audit(ctx context.Context) (string, error) {
	if err := c.defineStored(ctx); err != nil {
		return "", err
	}
	uses, err := c.featuresInUse(ctx)
	if err != nil {
		return "", err
	}
	script, err := render("audit.sql", uses, c.scriptFunctions())
	if err != nil {
		return "", err
	}
	for _, query := range slices.Concat(keyChecks(uses), []string{ownersQuery}, statementsOf(script)) {
		found, err := c.texts(ctx, "FROM (\n"+query+"\n) LIMIT 1")
		if err != nil || len(found) > 0 {
			return strings.Join(found, ""), err
		}
	}
	if !uses["dependencies"] {
		return "", nil
	}
	return c.auditDependencies(ctx)
}

// featuresInUse tells which of the things that many releases lack are there. A check of what is absent cannot fail,
// and planning it takes longer than asking.
func (c *Catalog) featuresInUse(ctx context.Context) (map[string]bool, error) {
	uses := map[string]bool{"": true}
	return uses, c.each(ctx, featuresQuery, func(row *duck.Rows) error {
		uses[row.Text(0)] = true
		return nil
	})
}

// CheckOwners is the part of the audit that finds sources, signals and annotations which no read would reach.
func (c *Catalog) CheckOwners(ctx context.Context) error {
	return c.each(ctx, "FROM (\n"+ownersQuery+`)
		UNION ALL SELECT concat('source ', source_id, ' refers to record ', record_id, ', which is not in the dataset')
		FROM sources ANTI JOIN records USING (record_id)
		UNION ALL SELECT concat('signal ', signal_id, ' refers to source ', source_id, ', which is not in the dataset')
		FROM signals ANTI JOIN sources USING (source_id) LIMIT 1`, func(row *duck.Rows) error { return c.corrupt("%s", row.Text(0)) })
}

// AuditEvents returns in words an annotation with a span whose owner has no times, or nothing. Building the owner
// finds it too, so this is for annotations that were written without their owner at hand.
func (c *Catalog) AuditEvents(ctx context.Context) (breach string, err error) {
	return c.withRoom(ctx, func(ctx context.Context) (string, error) {
		found, err := c.texts(ctx, untimedOwnersQuery)
		return strings.Join(found, ""), err
	})
}

// keyChecks returns a query for each rule of the form "unique" or "refers to", about features in use.
func keyChecks(uses map[string]bool) (queries []string) {
	for _, entity := range [][3]string{
		{"record", "records", "record_id"}, {"source", "sources", "source_id"}, {"signal", "signals", "signal_id"},
		{"axis", "axes", "axis_id"}, {"annotation", "annotation_occurrences", "occurrence_id"},
		{"annotation content", "annotation_contents", "content_id"}, {"task", "task_rows", "task_id"},
	} {
		queries = append(queries, fmt.Sprintf(`
			SELECT concat('the %[1]s ID ', %[3]s, if(count(*) > 1, ' is used twice', ' is not positive')) FROM %[2]s
			GROUP BY %[3]s HAVING count(*) > 1 OR coalesce(%[3]s, 0) < 1
			UNION ALL
			SELECT concat('the %[1]s key "', key, '" is used twice') FROM %[2]s WHERE key IS NOT NULL GROUP BY key HAVING count(*) > 1`,
			entity[0], entity[1], entity[2]))
	}
	for _, unique := range []struct{ feature, table, columns string }{
		{"", "signal_chunks", "signal_id, chunk_index"},
		{"tasks", "task_targets", "task_id, position"},
		{"tasks", "task_record_refs", "task_id, field, position"},
		{"used_annotations", "task_annotation_refs", "task_id, field, position"},
		{"dependencies", "task_dependencies", "task_id, position"},
		{"packed_values", "external_values", "object_kind, object_id, field, position"},
		{"", "imported_objects", "alias, object_kind, parent_id"},
		{"", "declared_label_sets", "label_set_id"},
	} {
		if !uses[unique.feature] {
			continue
		}
		queries = append(queries, fmt.Sprintf(
			"SELECT concat('%[1]s has two rows for (%[2]s) = ', row(%[2]s)) FROM %[1]s GROUP BY %[2]s HAVING count(*) > 1", unique.table, unique.columns))
	}
	targets := map[string][2]string{
		"record": {"records", "record_id"}, "source": {"sources", "source_id"}, "signal": {"signals", "signal_id"},
		"axis": {"axes", "axis_id"}, "content": {"annotation_contents", "content_id"}, "task": {"task_rows", "task_id"},
		"annotation": {"annotation_occurrences", "occurrence_id"}, "label set": {"declared_label_sets", "label_set_id"},
	}
	for _, r := range references {
		if !uses[r.feature] {
			continue
		}
		queries = append(queries, fmt.Sprintf(`
			SELECT concat('%s ', holder, ' refers to %s ', wanted, ', which is not in the dataset')
			FROM (SELECT %s FROM %s) named(holder, wanted) ANTI JOIN %s ON wanted = %s WHERE wanted IS NOT NULL`,
			r.holder, r.target, r.columns, r.from, targets[r.target][0], targets[r.target][1]))
	}
	return queries
}

// references lists, for each kind of reference, the holder's ID and the ID that it refers to.
var references = []struct{ feature, holder, target, columns, from string }{
	{"", "source", "record", "source_id, coalesce(record_id, 0)", "sources"},
	{"", "signal", "source", "signal_id, coalesce(source_id, 0)", "signals"},
	{"", "signal", "axis", "signal_id, coalesce(axis_id, 0)", "signals"},
	{"", "chunk", "signal", "chunk_index, signal_id", "signal_chunks"},
	{"", "annotation", "content", "occurrence_id, coalesce(content_id, 0)", "annotation_occurrences"},
	{"annotations_on_signals", "annotation", "signal", "occurrence_id, unnest(span_signal_ids)", "annotation_occurrences"},
	{"tasks", "task", "record", "*", "(SELECT task_id, record_id FROM task_record_refs UNION ALL SELECT task_id, record_id FROM task_targets)"},
	{"tasks_on_signals", "task", "signal", "*", `(SELECT task_id, signal_id FROM task_targets UNION ALL SELECT task_id, unnest(span_signal_ids) FROM task_targets
		UNION ALL SELECT task_id, unnest(scope_signal_ids) FROM task_rows)`},
	{"used_annotations", "task", "annotation", "task_id, occurrence_id", "task_annotation_refs"},
	{"dependencies", "task", "task", "task_id, parent_task_id", "task_dependencies"},
	{"label_sets", "task", "label set", "task_id, declared_label_set_id", "task_rows"},
	{"", "the target or reference at position", "task", "*", `(SELECT position, task_id FROM task_targets
		UNION ALL SELECT position, task_id FROM task_record_refs UNION ALL SELECT position, task_id FROM task_annotation_refs
		UNION ALL SELECT position, task_id FROM task_dependencies)`},
}

func (c *Catalog) auditDependencies(ctx context.Context) (string, error) {
	parents := map[int64][]int64{}
	// Every cycle has a task that derives from one with an ID at least as high, and most releases have none.
	err := c.each(ctx, `SELECT task_id, parent_task_id FROM task_dependencies
		WHERE EXISTS (FROM task_dependencies WHERE parent_task_id >= task_id)`, func(row *duck.Rows) error {
		parents[row.Int(0)] = append(parents[row.Int(0)], row.Int(1))
		return nil
	})
	if id, found := findCycle(parents); found {
		return fmt.Sprintf("task %d derives from itself, or from a task that does", id), err
	}
	return "", err
}

// SpansOutside counts the time spans of annotations and tasks that leave the time that their record covers.
// TimeF keeps such spans, with a warning.
func (c *Catalog) SpansOutside(ctx context.Context) (int64, error) {
	spans, err := c.ints(ctx, `SELECT occurrence_id FROM annotation_occurrences WHERE span_type <> 'static'
		UNION ALL SELECT task_id FROM task_rows WHERE scope_type IS NOT NULL
		UNION ALL SELECT task_id FROM task_targets WHERE span_start IS NOT NULL LIMIT 1`)
	if len(spans) == 0 {
		return 0, err
	}
	counts, err := c.ints(ctx, spansOutsideQuery)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}
