package source

import (
	"context"

	"github.com/timeloom/timeloom/internal/release"
)

// Selection is what a SQL condition leaves. The zero Selection is everything.
type Selection struct {
	// Records says by position whether each is selected. It is nil if all are.
	Records []bool
	// taskIDs are in order. They are nil if the condition is not about tasks.
	taskIDs []int64
}

// IsOfTasks reports whether the condition chose among tasks.
func (s Selection) IsOfTasks() bool { return s.taskIDs != nil }

// Select applies a condition, which must choose the same in every run. If it may be about tasks and names nothing of
// theirs, it leaves the same records, and so the same splits, as it does without tasks.
func (d *Dataset) Select(ctx context.Context, where string, mayBeAboutTasks bool) (s Selection, err error) {
	if where == "" {
		return s, nil
	}
	isAboutTasks := false
	if mayBeAboutTasks {
		if isAboutTasks, err = d.reader.IsAboutTasks(ctx, where); err != nil {
			return s, err
		}
	}
	if isAboutTasks {
		s.taskIDs, err = d.reader.SelectIDs(ctx, release.Selection{View: "tasks", Where: where, Repeatable: true})
		return s, err
	}
	ids, err := d.reader.SelectIDs(ctx, release.Selection{View: "records", Where: where, Repeatable: true})
	if err != nil {
		return s, err
	}
	s.Records = make([]bool, d.Len())
	for _, id := range ids {
		position, err := d.PositionOf(id)
		if err != nil {
			return s, err
		}
		s.Records[position] = true
	}
	return s, nil
}
