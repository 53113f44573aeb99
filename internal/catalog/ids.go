package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// GeneratedKey returns the key of an object that was given none. timenet orders by key, so it sorts as the ID does.
func GeneratedKey(id int64) string {
	const zeros = "0000000000000000000"
	digits := strconv.FormatInt(id, 10)
	return zeros[min(len(digits), len(zeros)):] + digits
}

// among returns the condition that a column holds one of some IDs. The tables have no indexes, so it gives the
// range too, by which DuckDB skips blocks.
func among(column string, ids []int64) string {
	ids = slices.Clone(ids)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) == 0 {
		return "false"
	}
	first, last := ids[0], ids[len(ids)-1]
	condition := fmt.Sprintf("%s BETWEEN %d AND %d", column, first, last)
	if last-first == int64(len(ids)-1) {
		return condition
	}
	return condition + " AND " + column + " IN (SELECT unnest(" + idList(ids) + "))"
}

// idList returns an SQL list, as text that is cast, which parses faster than a list of literals.
func idList(ids []int64) string {
	list := []byte("'[")
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, id, 10)
	}
	return string(list) + "]'::BIGINT[]"
}

var entityTables = map[timef.Kind]struct{ view, id string }{
	timef.KindRecord: {"records", "record_id"},
	timef.KindSignal: {"signals", "signal_id"},
	timef.KindTask:   {"task_rows", "task_id"},
}

func checkEntityKind(kind timef.Kind) error {
	if _, ok := entityTables[kind]; !ok {
		return timef.Errorf(timef.ErrInvalid, "only a Record, a Signal or a Task is found by ID, not a %s", kind)
	}
	return nil
}

func checkPositive(id int64) error {
	if id < 1 {
		return timef.Errorf(timef.ErrInvalid, "IDs start at 1, so none is %d", id)
	}
	return nil
}

func notFound(kind timef.Kind, what string, args ...any) error {
	return timef.Errorf(timef.ErrNotFound, "the dataset has no %s %s", strings.ToLower(string(kind)), fmt.Sprintf(what, args...))
}

// RecordIDs returns all IDs in the release's record order.
func (c *Catalog) RecordIDs(ctx context.Context) ([]int64, error) {
	return c.ints(ctx, "SELECT record_id FROM record_order ORDER BY read_order")
}

// OrderFollowsKeys reports whether the records come in the order of their keys, as 0.11 has them.
func (c *Catalog) OrderFollowsKeys(ctx context.Context) (bool, error) {
	found, err := c.ints(ctx, `SELECT record_id FROM records JOIN record_order USING (record_id)
		QUALIFY read_order <> row_number() OVER (ORDER BY key) - 1 LIMIT 1`)
	return len(found) == 0, err
}

// CheckIDs returns an error unless each ID names an object of that kind.
func (c *Catalog) CheckIDs(ctx context.Context, kind timef.Kind, ids []int64) error {
	if err := checkEntityKind(kind); err != nil {
		return err
	}
	table := entityTables[kind]
	found, err := c.ints(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY 1", table.id, table.view, among(table.id, ids)))
	if err != nil {
		return err
	}
	for _, id := range ids {
		if _, ok := slices.BinarySearch(found, id); !ok || id < 1 {
			return cmp.Or(checkPositive(id), notFound(kind, "with ID %d", id))
		}
	}
	return nil
}

// textList returns an SQL expression, and its one argument, for a list of texts.
// It leaves out text that is not UTF-8, which matches nothing that is stored.
func textList(texts []string) (expression, arg string) {
	valid := slices.DeleteFunc(append([]string{}, texts...), func(text string) bool { return !utf8.ValidString(text) })
	list, _ := json.Marshal(valid) // strings always encode
	return `from_json(?, '["VARCHAR"]')`, string(list)
}

// IDsOfKeys returns the ID of each key.
func (c *Catalog) IDsOfKeys(ctx context.Context, kind timef.Kind, keys []string) ([]int64, error) {
	if err := checkEntityKind(kind); err != nil {
		return nil, err
	}
	table, byKey := entityTables[kind], map[string]int64{}
	list, arg := textList(keys)
	err := c.each(ctx, fmt.Sprintf("SELECT key, %s FROM %s WHERE key IN (SELECT unnest(%s))", table.id, table.view, list),
		func(row *duck.Rows) error {
			if _, repeated := byKey[row.Text(0)]; repeated {
				return c.corrupt("the key %q is used twice", row.Text(0))
			}
			byKey[row.Text(0)] = row.Int(1)
			return nil
		}, arg)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(keys))
	for i, key := range keys {
		if ids[i] = byKey[key]; ids[i] == 0 {
			return nil, notFound(kind, "with key %q", key)
		}
	}
	return ids, nil
}

// LastIDs holds the highest ID of each kind that was ever handed out.
type LastIDs struct{ Record, Source, Signal, Task, Annotation, Clock int64 }

// byKey returns the counters by their keys in control_metadata. The format has three, and the rest are Timeloom's.
func (l *LastIDs) byKey() map[string]*int64 {
	return map[string]*int64{
		"last_id.Record": &l.Record, "last_id.Signal": &l.Signal, "last_id.Task": &l.Task,
		"timeloom.last_id.Source": &l.Source, "timeloom.last_id.Annotation": &l.Annotation, "timeloom.last_id.Clock": &l.Clock,
	}
}

// Max returns the higher counter of each kind.
func (l LastIDs) Max(other LastIDs) LastIDs {
	return LastIDs{
		max(l.Record, other.Record), max(l.Source, other.Source), max(l.Signal, other.Signal), max(l.Task, other.Task),
		max(l.Annotation, other.Annotation), max(l.Clock, other.Clock),
	}
}

// LastIDs returns where the counters of a new version continue.
func (c *Catalog) LastIDs(ctx context.Context) (LastIDs, error) {
	var last LastIDs
	err := c.each(ctx, `SELECT (SELECT max(record_id) FROM records), (SELECT max(source_id) FROM sources),
		(SELECT max(signal_id) FROM signals), (SELECT max(task_id) FROM task_rows),
		(SELECT max(occurrence_id) FROM annotation_occurrences), (SELECT max(clock_id) FROM records)`, func(row *duck.Rows) error {
		last = LastIDs{row.Int(0), row.Int(1), row.Int(2), row.Int(3), row.Int(4), row.Int(5)}
		return nil
	})
	counters := last.byKey()
	for key, text := range c.control {
		if strings.HasPrefix(key, "last_id.") || counters[key] != nil {
			id, err := strconv.ParseInt(text, 10, 64)
			if err != nil || counters[key] == nil {
				return last, c.corrupt("control_metadata has %s = %q, which is no counter", key, text)
			}
			*counters[key] = max(*counters[key], id)
		}
	}
	return last, err
}

func convertTexts[To, From ~string](texts []From) (converted []To) {
	for _, text := range texts {
		converted = append(converted, To(text))
	}
	return converted
}
