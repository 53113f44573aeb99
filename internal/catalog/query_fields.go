package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// maxFieldColumns bounds the fields in one statement, each of which costs a pass over the annotations.
const maxFieldColumns = 2000

// fieldColumn is an annotation without a span, as a column of its owners.
type fieldColumn struct {
	name, column string
	// value is the SQL expression that reads it from a row of annotation_contents.
	value string
}

// fieldsOf returns the fields of one kind of owner, in the order in which they first occur, without columns yet.
func (c *Catalog) fieldsOf(ctx context.Context, owner timef.Kind) (fields []fieldColumn, err error) {
	err = c.each(ctx, `SELECT name, list(kind ORDER BY kind) FROM (
			SELECT name, coalesce(value_kind, '') AS kind, min(occurrence_id) AS first
			FROM annotation_occurrences JOIN annotation_contents USING (content_id)
			WHERE object_type = ? AND span_type = 'static' GROUP BY ALL)
		GROUP BY name ORDER BY min(first)`, func(row *duck.Rows) error {
		fields = append(fields, fieldColumn{name: row.Text(0), value: fieldValue(row.Texts(1))})
		return nil
	}, string(owner))
	return fields, err
}

// fieldValue takes the sorted kinds of a field's values. Writers allow one kind a name, but not for every owner.
func fieldValue(kinds []string) string {
	if len(kinds) > 1 && kinds[0] == "" {
		kinds = kinds[1:]
	}
	switch {
	case slices.Equal(kinds, []string{""}):
		return "true" // a marker
	case len(kinds) == 1 && slices.Contains(valueKinds, timef.ValueKind(kinds[0])):
		return kinds[0] + "_value"
	case slices.Equal(kinds, []string{"float", "integer"}):
		return "coalesce(float_value, integer_value::DOUBLE)"
	}
	return `coalesce(text_value, integer_value::VARCHAR, float_value::VARCHAR, boolean_value::VARCHAR,
		to_json(text_list_value)::VARCHAR)`
}

// columnNames hands out the names of one table. SQL ignores case, so of "age" and "Age" one becomes "Age_2".
type columnNames struct {
	all   []string
	taken map[string]string // by lower case
	// renamed holds the column of each field that differs from another column only in case, and hidden of each field
	// that has exactly another column's name.
	renamed, hidden map[string]string
}

func newColumnNames(fixed []string) *columnNames {
	names := &columnNames{taken: map[string]string{}, renamed: map[string]string{}, hidden: map[string]string{}}
	for _, name := range fixed {
		names.take(name)
	}
	return names
}

func (n *columnNames) take(name string) bool {
	_, taken := n.taken[strings.ToLower(name)]
	if !taken {
		n.taken[strings.ToLower(name)], n.all = name, append(n.all, name)
	}
	return !taken
}

// assign gives each field its column. A name in lower case is the first to be left as it is.
func (n *columnNames) assign(fields []fieldColumn) []fieldColumn {
	fields = slices.Clone(fields)
	printable := func(name string) string { return cmp.Or(strings.ReplaceAll(name, "\x00", "_"), "_") }
	for _, lowerCase := range []bool{true, false} {
		for i, field := range fields {
			if name := printable(field.name); (name == strings.ToLower(name)) == lowerCase && n.take(name) {
				fields[i].column = name
			}
		}
	}
	for i := range fields {
		field := &fields[i]
		for suffix := 2; field.column == ""; suffix++ {
			if name := fmt.Sprintf("%s_%d", printable(field.name), suffix); n.take(name) {
				if field.column = name; n.taken[strings.ToLower(field.name)] == field.name {
					n.hidden[field.name] = name
				} else {
					n.renamed[field.name] = name
				}
			}
		}
	}
	return fields
}

// withFields returns the rows of a query, whose column id names an owner, with a column for each field. Of two
// annotations with one name on one owner, the first counts.
func (s *statement) withFields(query, id string, owner timef.Kind, fields []fieldColumn, only filter) string {
	if len(fields) == 0 {
		return query
	}
	if len(fields) > maxFieldColumns {
		s.err = badSQL("the dataset has %d fields, and a table shows at most %d; read them from annotations",
			len(fields), maxFieldColumns)
	}
	var names, values, columns []string
	for i, field := range fields {
		names = append(names, duck.Quote(field.name))
		values = append(values, fmt.Sprintf("arg_min(CASE WHEN name = %s THEN %s END, occurrence_id) AS f%d", names[i], field.value, i))
		columns = append(columns, fmt.Sprintf("found.f%d AS %s", i, quoteName(field.column)))
	}
	occurrences := fmt.Sprintf(`SELECT occurrence_id, owner_id, content_id FROM memory.main.annotation_occurrences
		WHERE object_type = '%s' AND span_type = 'static' AND %s`, owner, only("owner_id"))
	contents := "SELECT * FROM memory.main.annotation_contents WHERE name IN (" + strings.Join(names, ", ") + ")"
	return fmt.Sprintf(`SELECT owners.*, %s FROM (%s) owners LEFT JOIN (
			SELECT owner_id, %s FROM (%s) JOIN (%s) USING (content_id) GROUP BY owner_id
		) found ON found.owner_id = owners.%s`, strings.Join(columns, ", "), query, strings.Join(values, ", "), occurrences,
		s.filledContents(contents, "SELECT content_id FROM ("+occurrences+") JOIN ("+contents+") USING (content_id)"), id)
}
