package catalog

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// DuckDB binds a view when it is defined, and again in every query that reads it. For a small release that is most of
// the work. So a view is defined only when a query first names it, and one over few stored rows is made a table.
const (
	fewRows = 2048
	// smallFileBytes keeps few rows with very long texts from being copied.
	smallFileBytes = 4 << 20
)

// definitions holds the statements for the views that no query has named yet.
type definitions struct {
	mutex   sync.Mutex
	pending map[string]string
}

var definition = regexp.MustCompile(`^CREATE (?:VIEW|TABLE IF NOT EXISTS) (\w+)`)

// declare takes a script of definitions. Of two for one name, the first counts.
func (c *Catalog) declare(name string) error {
	script, err := render(name, c, c.scriptFunctions())
	if err != nil {
		return err
	}
	for _, statement := range statementsOf(script) {
		tables, err := c.tablesIn(statement)
		if err != nil {
			return err
		}
		if len(tables) > 0 && c.source.isSmall() && !slices.ContainsFunc(tables, func(table string) bool { return c.storedRows[table] > fewRows }) {
			statement = strings.Replace(statement, "CREATE VIEW", "CREATE TABLE IF NOT EXISTS", 1)
		}
		if view := definition.FindStringSubmatch(statement)[1]; c.views.pending[view] == "" {
			c.views.pending[view] = strings.Replace(statement, "CREATE VIEW", "CREATE VIEW IF NOT EXISTS", 1)
		}
	}
	return nil
}

// define defines the views that a query names. Any word will do for a name, since one view too many does no harm.
func (c *Catalog) define(ctx context.Context, query string) error {
	c.views.mutex.Lock()
	defer c.views.mutex.Unlock()
	return c.blame(c.defineNamed(ctx, query))
}

func (c *Catalog) defineNamed(ctx context.Context, sql string) error {
	for word := range strings.FieldsFuncSeq(sql, func(r rune) bool { return r != '_' && r != '.' && !unicode.IsLetter(r) }) {
		view := strings.TrimPrefix(word, "memory.main.")
		statement, isPending := c.views.pending[view]
		if !isPending {
			continue
		}
		delete(c.views.pending, view)
		err := c.defineNamed(ctx, statement)
		if err == nil {
			err = c.db.Exec(ctx, statement)
		}
		if err != nil {
			c.views.pending[view] = statement
			return err
		}
	}
	return nil
}

// defineStored defines every view of a stored table, which finds a missing column.
func (c *Catalog) defineStored(ctx context.Context) error {
	c.views.mutex.Lock()
	views := slices.DeleteFunc(slices.Sorted(maps.Keys(c.views.pending)), func(view string) bool {
		return !storedName.MatchString(c.views.pending[view])
	})
	c.views.mutex.Unlock()
	return c.define(ctx, strings.Join(views, " "))
}
