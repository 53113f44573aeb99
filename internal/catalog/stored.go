package catalog

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
)

// controlTables are the stored tables that some generation's script reads.
var controlTables = strings.Fields(`control_metadata imports external_values imported_objects datasets records clocks
	sources axes axis_offsets signals signal_chunks annotation_contents annotation_occurrences label_sets tasks task_targets
	task_record_refs task_annotation_refs task_dependencies classification_templates task_classification_templates
	task_prompt_options timeloom_asides timeloom_imports timeloom_imported_objects`)

// readColumns lists the stored tables. It refuses computed columns, which are code.
func (c *Catalog) readColumns(ctx context.Context) error {
	c.columns, c.storedRows = map[string]map[string]bool{}, map[string]int64{}
	var listings []string
	err := c.db.Each(ctx, `SELECT lower(table_name), contains(sql, 'GENERATED ALWAYS AS'), estimated_size FROM duckdb_tables()
		WHERE database_name = 'stored' AND schema_name = 'main'`, func(row *duck.Rows) error {
		table := row.Text(0)
		c.columns[table], c.storedRows[table] = map[string]bool{}, row.Int(2)
		if !slices.Contains(controlTables, table) {
			return nil
		}
		if row.Bool(1) {
			return fmt.Errorf("the table %s has a computed column, and must only hold data", table)
		}
		// duckdb_columns() would first bind all of DuckDB's own views, which takes longer than the rest of opening.
		listings = append(listings, fmt.Sprintf("SELECT '%s', lower(name) FROM pragma_table_info('stored.main.%[1]s')", table))
		return nil
	})
	if err != nil || listings == nil {
		return err
	}
	return c.db.Each(ctx, strings.Join(listings, " UNION ALL "), func(row *duck.Rows) error {
		c.columns[row.Text(0)][row.Text(1)] = true
		return nil
	})
}

var storedName = regexp.MustCompile(`stored\.main\.(\w+)`)

// tablesIn returns the stored tables that SQL reads. It refuses anything else in their place, since a view is code.
func (c *Catalog) tablesIn(sql string) (tables []string, err error) {
	for _, match := range storedName.FindAllStringSubmatch(sql, -1) {
		if len(c.columns[match[1]]) == 0 {
			return nil, fmt.Errorf("%s is a view or is missing, and must be a table", match[1])
		}
		tables = append(tables, match[1])
	}
	return tables, nil
}
