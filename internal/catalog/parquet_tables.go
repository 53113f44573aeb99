package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/timef"
)

// parquetTables is the control tables of timenet 0.1.0 and of the generation before it, as they are stored.
// read_parquet.sql turns them into the usual tables.
type parquetTables struct {
	*Catalog
	// types holds the SQL type of each column of each raw table.
	types map[string]map[string]string
	Tasks []taskTable
}

// taskTable is the files of one type of task.
type taskTable struct {
	Name       string
	Type       timef.TaskType
	StoredType string
}

var taskDirectory = regexp.MustCompile(`(?:^|/)task=([a-z_]+)/`)

func (c *Catalog) loadParquetTables(ctx context.Context) error {
	c.Format = c.source.Manifest.Format
	p := &parquetTables{Catalog: c, types: map[string]map[string]string{}}
	stored := c.source.Manifest.Files.Tables
	groups := map[string][]timef.File{
		"raw_records": slices.Concat(stored["records"], stored["samples"]), "raw_annotations": stored["annotations"],
		"raw_index": stored["time_series_index"],
	}
	for _, file := range stored["tasks"] {
		match := taskDirectory.FindStringSubmatch(file.Path)
		if match == nil {
			return fmt.Errorf("%s lies in no directory task=<type>, which alone gives its type", file.Path)
		}
		name := "raw_tasks_" + match[1]
		if groups[name] = append(groups[name], file); len(groups[name]) == 1 {
			p.Tasks = append(p.Tasks, taskTable{name, timef.TaskTypeNamed(match[1]), match[1]})
		}
	}
	for name, files := range groups {
		if err := p.read(ctx, name, files); err != nil {
			return err
		}
	}
	if err := cmp.Or(c.db.Exec(ctx, sealDatabase), p.addManifestTables(ctx)); err != nil {
		return err
	}
	script, err := render("read_parquet.sql", p, template.FuncMap{
		"has": p.has, "first": p.first, "member": p.member, "span": p.span, "otherColumns": p.otherColumns,
	})
	if err != nil {
		return err
	}
	return c.db.Exec(ctx, script)
}

var globCharacters = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func (p *parquetTables) read(ctx context.Context, table string, files []timef.File) error {
	p.types[table] = map[string]string{}
	query := "SELECT NULL AS nothing WHERE false"
	if len(files) > 0 {
		var paths []string
		for _, file := range files {
			paths = append(paths, duck.Quote(globCharacters.Replace(p.source.Paths[file.Path])))
		}
		query = "FROM read_parquet([" + strings.Join(paths, ", ") + "], hive_partitioning = false, union_by_name = true)"
	}
	if err := p.db.Exec(ctx, "CREATE TABLE "+table+" AS "+query); err != nil {
		return err
	}
	return p.db.Each(ctx, "SELECT column_name, data_type FROM duckdb_columns() WHERE table_name = ?", func(row *duck.Rows) error {
		p.types[table][row.Text(0)] = row.Text(1)
		return nil
	}, table)
}

// addManifestTables gives SQL the specs and annotation descriptors, which these generations have in the manifest alone.
func (p *parquetTables) addManifestTables(ctx context.Context) error {
	var raw struct {
		Schema struct {
			Specs       []map[string]json.RawMessage `json:"time_series_specs"`
			DataSources json.RawMessage              `json:"data_sources"`
		}
		DerivedFrom any `json:"derived_from"`
	}
	manifest := p.source.Manifest
	if err := json.Unmarshal(manifest.Raw, &raw); err != nil {
		return err
	}
	if raw.DerivedFrom != nil {
		text, _, err := metajson.Encode(raw.DerivedFrom)
		if err != nil {
			return err
		}
		p.Properties["derived_from"] = text
	}
	type specRow struct {
		*timef.Spec
		Extra string `json:"extra"`
	}
	specs := []specRow{}
	for i, spec := range manifest.Schema.Specs {
		extra := map[string]any{"data_sources": raw.Schema.DataSources}
		for _, name := range []string{"data_source", "unit_sampling_rate", "unit_timestamp"} {
			extra[name] = raw.Schema.Specs[i][name]
		}
		text, _, err := metajson.Encode(extra)
		if err != nil {
			return err
		}
		specs = append(specs, specRow{spec, text})
	}
	for table, rows := range map[string]any{"manifest_specs": specs, "manifest_annotations": manifest.Schema.Annotations} {
		text, _, err := metajson.Encode(rows)
		if err != nil {
			return err
		}
		if _, err := p.db.Ints(ctx, "CREATE TABLE "+table+" AS SELECT unnest(?::JSON::JSON[]) AS entry", text); err != nil {
			return err
		}
	}
	return nil
}

// Scaffolding returns the tables that are of no use once the script has run.
func (p *parquetTables) Scaffolding() []string {
	return append(slices.Collect(maps.Keys(p.types)), "manifest_specs", "manifest_annotations", "flat_records", "flat_chunks",
		"flat_signals", "flat_annotations", "flat_occurrences", "typed_tasks", "flat_tasks", "flat_targets", "task_signals")
}

func (p *parquetTables) has(table, column string) bool { return p.types[table][column] != "" }

// first returns the first of the columns that the table has, or NULL. The names are the script's own.
func (p *parquetTables) first(table string, columns ...string) string {
	for _, column := range columns {
		if p.has(table, column) {
			return `"` + column + `"`
		}
	}
	return "NULL"
}

// member is first for the members of a column of structs, or of lists of them, one of which is called value.
func (p *parquetTables) member(table, column, value string, members ...string) string {
	for _, member := range members {
		if regexp.MustCompile(`[( ]"?` + member + `"? `).MatchString(p.types[table][column]) {
			return value + `."` + member + `"`
		}
	}
	return "NULL"
}

// span returns an expression for a span of either generation, in one shape.
func (p *parquetTables) span(table, column, value string) string {
	member := func(members ...string) string { return p.member(table, column, value, members...) }
	return fmt.Sprintf("span_of(%s, %s, %s, %s, %s, %s)", member("start_us"), member("end_us"), member("start_s"), member("end_s"),
		member("frame"), member("time_series_ids"))
}

// otherColumns returns a JSON object of the columns that the script does not know, so that none is dropped.
func (p *parquetTables) otherColumns(table, known string) string {
	var members []string
	for _, column := range slices.Sorted(maps.Keys(p.types[table])) {
		if !slices.Contains(strings.Fields(strings.ReplaceAll(known, `"`, "")), column) {
			members = append(members, duck.Quote(column)+`, "`+strings.ReplaceAll(column, `"`, `""`)+`"`)
		}
	}
	return "json_object(" + strings.Join(members, ", ") + ")"
}
