// Package where selects the rows of a table by an SQL condition, which DuckDB evaluates a block at a time.
package where

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table"
)

// Condition is a [table.Condition]. It is safe for concurrent use.
type Condition struct {
	text string
	// names is the text in lower case and without its strings.
	names string

	mu sync.Mutex
	db *duck.DB
}

var sqlString = regexp.MustCompile(`'[^']*'`)

// New returns a condition, which the caller closes. It can read no file.
func New(ctx context.Context, text string) (*Condition, error) {
	db, err := duck.Open(duck.Config{MemoryBytes: 512 << 20, Threads: 1})
	if err != nil {
		return nil, err
	}
	if err := db.Exec(ctx, "SET enable_external_access = false; SET lock_configuration = true;"); err != nil {
		db.Close()
		return nil, err
	}
	return &Condition{text: text, names: strings.ToLower(sqlString.ReplaceAllString(text, "''")), db: db}, nil
}

// Close releases the database.
func (c *Condition) Close() { c.db.Close() }

// Mentions implements [table.Condition].
func (c *Condition) Mentions(column string) bool {
	name := strings.ToLower(column)
	return strings.Contains(strings.ToLower(c.text), identifier(name)) || strings.Contains(c.names, name) && c.hasName(name, `($|[^\pL\d_])`)
}

// MatchesText implements [table.Condition].
func (c *Condition) MatchesText(column string) bool {
	return c.hasName(strings.ToLower(column), `"?\s*(==?|<>|!=|(not\s+)?(in|i?like|similar\s+to)|is\s+(not\s+)?distinct\s+from)\s*\(?\s*'`)
}

var instant = regexp.MustCompile(`\d:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)'`)

// HasInstants implements [table.Condition].
func (c *Condition) HasInstants() bool { return instant.MatchString(c.text) }

func (c *Condition) hasName(name, after string) bool {
	found, _ := regexp.MatchString(`(^|[^\pL\d_])`+regexp.QuoteMeta(name)+after, c.names)
	return found
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Select implements [table.Condition].
func (c *Condition) Select(ctx context.Context, rows int, columns []table.Operand) ([]int, error) {
	stored, shown := []string{"timeloom_row BIGINT"}, []string{"timeloom_row"}
	for i, column := range columns {
		sqlType, value := "VARCHAR", fmt.Sprint("c", i)
		switch {
		case column.IsFloat32:
			sqlType, value = "DOUBLE", value+"::FLOAT"
		case column.Number != nil:
			sqlType = "DOUBLE"
		case column.Frame == stamp.Elapsed:
			sqlType, value = "BIGINT", "to_microseconds("+value+")"
		case column.Whole != nil && column.Frame == 0:
			sqlType = "BIGINT"
		case column.Frame == stamp.Zoneless:
			sqlType, value = "BIGINT", "make_timestamp("+value+")"
		case column.Frame == stamp.UTC:
			sqlType, value = "BIGINT", "make_timestamptz("+value+")"
		}
		stored, shown = append(stored, fmt.Sprint("c", i, " ", sqlType)), append(shown, value+" AS "+identifier(column.Name))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.db.Exec(ctx, "CREATE OR REPLACE TABLE block ("+strings.Join(stored, ", ")+")"); err != nil {
		return nil, err
	}
	if err := c.fill(rows, columns); err != nil {
		return nil, err
	}
	var kept []int
	query := "SELECT timeloom_row FROM (SELECT " + strings.Join(shown, ", ") + " FROM block) WHERE (" + c.text + "\n)"
	err := c.db.Each(ctx, query, func(row *duck.Rows) error {
		if number := row.Int(0); number >= 0 && number < int64(rows) {
			kept = append(kept, int(number))
		}
		return nil
	})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return nil, cmp.Or(ctx.Err(), errors.New(strings.TrimRight(reason, "!.")))
	}
	slices.Sort(kept)
	return slices.Compact(kept), nil
}

func (c *Condition) fill(rows int, columns []table.Operand) error {
	appender, err := c.db.Appender("block")
	if err != nil {
		return err
	}
	for row := 0; row < rows && err == nil; row++ {
		appender.Int(int64(row))
		for _, column := range columns {
			switch {
			case column.Number != nil:
				value, ok := column.Number(row)
				appender.FloatIf(ok, value)
			case column.Whole != nil:
				value, ok := column.Whole(row)
				appender.IntIf(ok, value)
			default:
				text, ok := column.Text(row)
				appender.TextIf(ok, string(text))
			}
		}
		err = appender.EndRow()
	}
	return errors.Join(err, appender.Close())
}
