package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/timeloom/timeloom/timef"
)

// maxQueryBytes bounds a user's query or condition.
const maxQueryBytes = 1 << 20

// userSQL is a query or condition that has been parsed, and found to read nothing but the users' views.
// The database is sealed too, but DuckDB would still let a SELECT read the attached file or change its own settings.
type userSQL struct {
	text string
	// views, columns and aliases hold the names that it mentions: views in lower case, the others as written.
	views   map[string]bool
	columns []columnMention
	aliases map[string]bool
	// hasStar is true if it may use columns that it does not name.
	hasStar bool
	// unsteady names what may give another result at each run.
	unsteady []string
}

type columnMention struct {
	name string
	at   int // where the mention starts in the text, with any qualifier
}

// harmlessTableFunctions make rows from their arguments alone.
var harmlessTableFunctions = []string{"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"}

// unsteadyFunctions draw random numbers or read the clock.
var unsteadyFunctions = []string{
	"current_date", "current_localtime", "current_localtimestamp", "gen_random_uuid", "get_current_time", "get_current_timestamp",
	"now", "random", "today", "transaction_timestamp", "uuid", "uuidv4", "uuidv7",
}

// clockKeywords parse as columns.
var clockKeywords = []string{"current_date", "current_timestamp"}

func badSQL(format string, args ...any) error { return timef.Errorf(timef.ErrInvalid, format, args...) }

func (c *Catalog) parseQuery(ctx context.Context, query string) (*userSQL, error) {
	query = strings.TrimRight(query, "; \t\r\n")
	if strings.EqualFold(strings.Join(strings.Fields(query), " "), "SHOW TABLES") {
		query = "SELECT unnest(['" + strings.Join(ViewNames(), "', '") + "']) AS name"
	}
	return c.parse(ctx, "query", "", query)
}

func (c *Catalog) parseCondition(ctx context.Context, condition string) (*userSQL, error) {
	if strings.TrimSpace(condition) == "" {
		condition = "true"
	}
	// Text that parses both bare and in parentheses is one expression, which cannot reach beyond them.
	parsed, err := c.parse(ctx, "condition", "SELECT 1 WHERE ", condition)
	if err == nil {
		_, err = c.parse(ctx, "condition", "SELECT 1 WHERE (", condition+"\n)")
	}
	return parsed, err
}

func (c *Catalog) parse(ctx context.Context, what, prefix, text string) (*userSQL, error) {
	if len(text) > maxQueryBytes || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, badSQL("the %s must be UTF-8 text of at most %d bytes", what, maxQueryBytes)
	}
	trees, err := c.db.Texts(ctx, "SELECT json_serialize_sql(?::VARCHAR, skip_empty := true, skip_null := true)::VARCHAR", prefix+text)
	if err != nil {
		return nil, c.blameUser(what, err)
	}
	var tree struct {
		ErrorType    string `json:"error_type"`
		ErrorMessage string `json:"error_message"`
		Statements   []any  `json:"statements"`
	}
	decoder := json.NewDecoder(strings.NewReader(nonFinite.ReplaceAllString(trees[0], `"value":0$1`)))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, badSQL("the %s cannot be checked: %v", what, err)
	}
	if tree.ErrorType == "parser" {
		return nil, badSQL("the %s is not valid SQL: %s", what, tree.ErrorMessage)
	}
	if len(tree.Statements) != 1 && prefix != "" {
		return nil, badSQL("the condition must be one SQL expression")
	}
	if len(tree.Statements) != 1 && strings.Contains(strings.ToUpper(text), "PIVOT") {
		return nil, badSQL("the query must be one SELECT statement, so a PIVOT must list its values, as in ON sex IN ('F', 'M')")
	}
	if len(tree.Statements) != 1 {
		return nil, badSQL("the query must be one SELECT statement; a dataset is read-only")
	}
	walk := treeWalk{
		userSQL: &userSQL{text: text, views: map[string]bool{}, aliases: map[string]bool{}},
		shift:   len(prefix), defined: map[string]bool{},
	}
	walk.visit(tree.Statements[0])
	return walk.userSQL, walk.check(what)
}

// nonFinite finds what DuckDB writes for a constant such as 1e999, which is not JSON.
var nonFinite = regexp.MustCompile(`"value":-?(?:Infinity|NaN)([,}])`)

// treeWalk collects the names in DuckDB's syntax tree.
type treeWalk struct {
	*userSQL
	shift   int
	defined map[string]bool // by WITH
	foreign []string
}

func (w *treeWalk) visit(tree any) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			w.visit(item)
		}
	case map[string]any:
		w.note(node)
		for _, child := range node {
			w.visit(child)
		}
	}
}

func (w *treeWalk) note(node map[string]any) {
	text := func(node any, key string) string {
		object, _ := node.(map[string]any)
		value, _ := object[key].(string)
		return value
	}
	w.aliases[text(node, "alias")] = true
	if name := strings.ToLower(text(node, "function_name")); slices.Contains(unsteadyFunctions, name) {
		w.unsteady = append(w.unsteady, name+"()")
	} else if node["sample"] != nil {
		w.unsteady = append(w.unsteady, "SAMPLE")
	}
	if with, ok := node["cte_map"].(map[string]any); ok {
		entries, _ := with["map"].([]any)
		for _, entry := range entries {
			w.defined[strings.ToLower(text(entry, "key"))] = true
		}
	}
	switch text(node, "type") {
	case "BASE_TABLE":
		name := text(node, "table_name")
		if schema := text(node, "schema_name"); schema != "" {
			name = schema + "." + name
		}
		if w.views[strings.ToLower(name)] = true; strings.ContainsAny(name, `./\:`) {
			w.foreign = append(w.foreign, name)
		}
	case "TABLE_FUNCTION":
		name := text(node["function"], "function_name")
		if !slices.Contains(harmlessTableFunctions, name) || text(node["function"], "schema") != "" {
			w.foreign = append(w.foreign, name+"()")
		}
	case "SHOW_REF":
		if node["query"] == nil {
			w.foreign = append(w.foreign, "the database's own tables")
		}
	case "FUNCTION", "WINDOW_AGGREGATE":
		// In note.lower(), what looks like a schema is a column. Macros of the attached file are the dataset's content.
		schema := text(node, "schema")
		if strings.EqualFold(cmp.Or(text(node, "catalog"), schema), "stored") {
			w.foreign = append(w.foreign, "stored."+text(node, "function_name")+"()")
		} else if schema != "" {
			w.columns = append(w.columns, columnMention{schema, -1})
		}
	case "STAR":
		w.hasStar = true
	case "COLUMN_REF":
		names, _ := node["column_names"].([]any)
		location, _ := node["query_location"].(json.Number)
		at, err := location.Int64()
		if err != nil {
			at = -1
		}
		for i, name := range names {
			if name, ok := name.(string); ok && i == len(names)-1 {
				w.columns = append(w.columns, columnMention{name, int(at) - w.shift})
			}
		}
	}
}

func (w *treeWalk) check(what string) error {
	for name := range w.views {
		if !slices.Contains(ViewNames(), name) && !w.defined[name] {
			w.foreign = append(w.foreign, name)
		}
	}
	if len(w.foreign) > 0 {
		return badSQL("the %s reads %s, and may only read the views %s", what, slices.Min(w.foreign), strings.Join(ViewNames(), ", "))
	}
	return nil
}

// checkRepeatable refuses a condition that could choose other rows in another process, or on another day.
func (u *userSQL) checkRepeatable() error {
	found := slices.Concat(u.unsteady, slices.DeleteFunc(slices.Clone(clockKeywords), func(word string) bool { return !u.mentions(word) }))
	if len(found) == 0 {
		return nil
	}
	return badSQL("%s differs from run to run, so ranks and checkpoints would disagree; write a date out, "+
		"or take a fixed share of the records with md5_number(record_key) %% 10 = 0", slices.Min(found))
}

func (u *userSQL) mentions(name string) bool {
	return slices.ContainsFunc(u.columns, func(mention columnMention) bool { return strings.EqualFold(mention.name, name) })
}

const identifierPattern = `"(?:[^"]|"")*"|[\w$\x{80}-\x{10ffff}]+`

var qualifiedName = regexp.MustCompile(`^(?:(?:` + identifierPattern + `)\s*\.\s*)*(` + identifierPattern + `)`)

// withColumnsRenamed returns the text with other names for the columns that it spells exactly as a key of names.
func (u *userSQL) withColumnsRenamed(names map[string]string) string {
	byPlace := map[int]string{}
	for _, mention := range u.columns {
		if name, ok := names[mention.name]; ok && !u.aliases[mention.name] && mention.at >= 0 && mention.at < len(u.text) {
			byPlace[mention.at] = name
		}
	}
	text := u.text
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(byPlace))) {
		if found := qualifiedName.FindStringSubmatchIndex(text[at:]); found != nil {
			text = text[:at+found[2]] + quoteName(byPlace[at]) + text[at+found[3]:]
		}
	}
	return text
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
