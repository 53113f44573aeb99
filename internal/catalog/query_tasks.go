package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// IsAboutTasks reports whether a condition names something that tasks have of their own: a column, a field or a key of
// their metadata. A column that no task fills, as split often is, does not count.
func (c *Catalog) IsAboutTasks(ctx context.Context, storage Storage, where string) (bool, error) {
	s, err := c.newSelector(ctx, storage, Selection{View: "tasks", Where: where}, false)
	if err != nil {
		return false, err
	}
	if len(s.ownFields)+len(s.metadataKeys) > 0 {
		return true, nil
	}
	for _, column := range tasksView.columns {
		if !s.user.mentions(column) {
			continue
		}
		if !slices.Contains([]string{"split", "unit", "mode"}, column) {
			return true, nil
		}
		filled, err := c.ints(ctx, "SELECT task_id FROM task_rows WHERE "+column+" IS NOT NULL LIMIT 1")
		if err != nil || len(filled) > 0 {
			return true, err
		}
	}
	return false, nil
}

// mentionedMetadata gives a column to each key of the tasks' metadata that the condition names, if that name is free.
func (s *selector) mentionedMetadata(ctx context.Context, names *columnNames) (keys []fieldColumn, err error) {
	if !slices.ContainsFunc(s.user.columns, func(m columnMention) bool { return names.taken[strings.ToLower(m.name)] == "" }) {
		return nil, nil
	}
	var found []string
	err = s.c.each(ctx, "SELECT DISTINCT unnest(json_keys(metadata)) AS key FROM task_rows WHERE metadata <> '{}' ORDER BY key",
		func(row *duck.Rows) error {
			found = append(found, row.Text(0))
			return nil
		})
	for _, key := range found {
		if err != nil || key == timef.ReservedKey || !s.user.mentions(key) || !names.take(key) {
			continue
		}
		pointer := duck.Quote("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
		var types []string
		err = s.c.each(ctx, "SELECT DISTINCT json_type(metadata, "+pointer+") FROM task_rows", func(row *duck.Rows) error {
			if !row.IsNull(0) && row.Text(0) != "NULL" {
				types = append(types, row.Text(0))
			}
			return nil
		})
		keys = append(keys, fieldColumn{key, key, fmt.Sprintf("TRY_CAST(json_extract_string(metadata, %s) AS %s)", pointer, typeHolding(types))})
	}
	return keys, err
}

// typeHolding returns the narrowest SQL type for values of these JSON types.
func typeHolding(types []string) string {
	areAll := func(allowed ...string) bool {
		return !slices.ContainsFunc(types, func(t string) bool { return !slices.Contains(allowed, t) })
	}
	switch {
	case len(types) == 0:
		return "VARCHAR"
	case areAll("BOOLEAN"):
		return "BOOLEAN"
	case areAll("BIGINT", "UBIGINT"):
		return "HUGEINT"
	case areAll("BIGINT", "UBIGINT", "DOUBLE"):
		return "DOUBLE"
	}
	return "VARCHAR"
}
