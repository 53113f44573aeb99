package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// TaskFilter selects tasks. All conditions must hold, and the zero filter selects all.
type TaskFilter struct {
	// RecordIDs, unless nil, keeps the tasks that have one of these records among their inputs.
	RecordIDs []int64     `json:"record_ids"`
	Split     timef.Split `json:"split,omitempty"`
	// RequiredModalities keeps the tasks that take in all of these.
	RequiredModalities []timef.Modality `json:"required_modalities"`
	// SupportedModalities, unless nil, keeps the tasks that take in nothing else.
	SupportedModalities []timef.Modality `json:"supported_modalities"`
}

// ids returns a query for the IDs of the tasks that pass.
func (f TaskFilter) ids() (query string, args []any, err error) {
	view, conditions := "task_rows", []string{"true"}
	if f.RecordIDs != nil {
		conditions = append(conditions,
			"task_id IN (SELECT task_id FROM task_record_refs WHERE field = 'inputs' AND "+among("record_id", f.RecordIDs)+")")
	}
	if f.Split != "" {
		conditions, args = append(conditions, "split = ?"), append(args, string(f.Split))
	}
	if len(f.RequiredModalities) > 0 {
		list, arg := textList(convertTexts[string](f.RequiredModalities))
		view, conditions, args = "tasks", append(conditions, "list_has_all(input_modalities, "+list+")"), append(args, arg)
	}
	if f.SupportedModalities != nil {
		list, arg := textList(convertTexts[string](f.SupportedModalities))
		view, conditions, args = "tasks", append(conditions, "list_has_all("+list+", input_modalities)"), append(args, arg)
	}
	for _, modality := range slices.Concat(f.RequiredModalities, f.SupportedModalities) {
		if err := modality.Validate(); err != nil {
			return "", nil, err
		}
	}
	return "SELECT task_id FROM " + view + " WHERE " + strings.Join(conditions, " AND "), args, f.Split.Validate()
}

func (f TaskFilter) passesAll() bool {
	return f.RecordIDs == nil && f.Split == "" && len(f.RequiredModalities) == 0 && f.SupportedModalities == nil
}

// condition returns the filter as a condition on a column task_id.
func (f TaskFilter) condition() (string, []any, error) {
	if f.passesAll() {
		return "true", nil, nil
	}
	query, args, err := f.ids()
	return "task_id IN (" + query + ")", args, err
}

// TaskIDs streams the IDs of the tasks that pass, ascending, in batches that the caller owns.
func (c *Catalog) TaskIDs(ctx context.Context, filter TaskFilter, batchSize int) iter.Seq2[[]int64, error] {
	return func(yield func([]int64, error) bool) {
		var batch []int64
		err := c.eachTaskID(ctx, filter, func(id int64) error {
			if batch = append(batch, id); len(batch) != batchSize {
				return nil
			}
			if !yield(batch, nil) {
				return errEnough
			}
			batch = make([]int64, 0, batchSize)
			return nil
		})
		if err == nil && len(batch) > 0 {
			yield(batch, nil)
		} else if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

// eachTaskID sorts only if it must, since a sort holds all IDs for as long as they are read.
func (c *Catalog) eachTaskID(ctx context.Context, filter TaskFilter, visit func(int64) error) error {
	query, args, err := filter.ids()
	if err != nil {
		return err
	}
	if filter.passesAll() {
		if ascend, err := c.storedTasksAscend(ctx); err != nil {
			return err
		} else if ascend {
			return c.eachStoredTaskID(ctx, visit)
		}
	}
	return c.each(ctx, query+" ORDER BY task_id", func(row *duck.Rows) error { return visit(row.Int(0)) }, args...)
}

func (c *Catalog) storedTasksAscend(ctx context.Context) (bool, error) {
	ascend, previous := true, int64(0)
	err := c.each(ctx, "SELECT task_id FROM task_rows", func(row *duck.Rows) error {
		ascend, previous = ascend && row.Int(0) > previous, row.Int(0)
		return nil
	})
	return ascend, err
}

// eachStoredTaskID reads ascending IDs a page at a time, so that no statement is open while they are visited.
func (c *Catalog) eachStoredTaskID(ctx context.Context, visit func(int64) error) error {
	const pageRows = 1 << 16
	var page []int64
	for last := int64(0); ; page = page[:0] {
		err := c.each(ctx, fmt.Sprintf("SELECT task_id FROM task_rows WHERE task_id > %d LIMIT %d", last, pageRows), func(row *duck.Rows) error {
			page = append(page, row.Int(0))
			return nil
		})
		if err != nil {
			return err
		}
		for _, last = range page {
			if err := visit(last); err != nil {
				return err
			}
		}
		if len(page) < pageRows {
			return nil
		}
	}
}
