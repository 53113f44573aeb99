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
