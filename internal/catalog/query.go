package catalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/timef"
)

// UseTable receives a table. The batches can be ranged over once, before it returns, and may be kept.
type UseTable = func(schema *arrow.Schema, batches iter.Seq2[arrow.RecordBatch, error]) error

// Query runs a user's SELECT over the views of [ViewNames]. It can read nothing else, and change nothing.
func (c *Catalog) Query(ctx context.Context, storage Storage, query string, use UseTable) error {
	parsed, err := c.parseQuery(ctx, query)
	if err != nil {
		return err
	}
	p := &plan{c: c, storage: storage, user: parsed, what: "query", renamed: map[string]string{}}
	if err := p.planViews(ctx); err != nil {
		return err
	}
	s := p.newStatement()
	return s.run(ctx, s.withViews("SELECT * FROM (\n"+parsed.withColumnsRenamed(p.renamed)+"\n)"), func(rows *duck.Rows) error {
		table, err := rows.Arrow()
		if err != nil {
			return c.blameUser(p.what, err)
		}
		return use(table.Schema, func(yield func(arrow.RecordBatch, error) bool) {
			if err := p.emit(table, yield); err != nil && !errors.Is(err, errEnough) {
				yield(nil, err)
			}
		})
	})
}

// plan is what all statements for one query or condition have in common.
type plan struct {
	c       *Catalog
	storage Storage
	user    *userSQL
	what    string // "query" or "condition"
	// fields holds the fields of the views that the user's text reads, and renamed their changes of name.
	fields  map[*view][]fieldColumn
	renamed map[string]string
	// columns are those that a condition can use, for a message.
	columns []string
}

func (p *plan) planViews(ctx context.Context) error {
	p.fields = map[*view][]fieldColumn{}
	for _, v := range views {
		if !p.user.views[v.name] {
			continue
		}
		names := newColumnNames(v.columns)
		fields, err := p.fieldsWithColumns(ctx, v.owner, names)
		if err != nil {
			return err
		}
		p.fields[v] = fields
		p.adopt(ctx, names)
	}
	return nil
}

func (p *plan) fieldsWithColumns(ctx context.Context, owner timef.Kind, names *columnNames) ([]fieldColumn, error) {
	if owner == "" {
		return nil, nil
	}
	fields, err := p.c.fieldsOf(ctx, owner)
	return names.assign(fields), err
}

// adopt makes the exact spelling of a field mean that field, and warns where it cannot.
func (p *plan) adopt(ctx context.Context, names *columnNames) {
	maps.Copy(p.renamed, names.renamed)
	for _, name := range slices.Sorted(maps.Keys(names.hidden)) {
		if p.user.mentions(name) {
			progress.Note(ctx, "%s means the built-in column; the field of that name is the column %s", name, names.hidden[name])
		}
	}
}

var errEnough = errors.New("the consumer has stopped")

func (p *plan) emit(table *duck.ArrowRows, yield func(arrow.RecordBatch, error) bool) error {
	for {
		batch, err := table.Next()
		if batch == nil {
			return p.blame(err)
		}
		if !yield(batch, nil) {
			return errEnough
		}
	}
}

var unknownColumn = regexp.MustCompile(`Referenced column "(.*)" (?:was )?not found`)

func (p *plan) blame(err error) error {
	if err != nil && p.columns != nil {
		if found := unknownColumn.FindStringSubmatch(err.Error()); found != nil {
			return badSQL("the condition names %q, which is no field or column (text goes in 'single quotes'); there are: %.2000s",
				found[1], strings.Join(p.columns, ", "))
		}
	}
	return p.c.blameUser(p.what, err)
}

// blameUser is blame for a statement with a user's text in it, which is the likelier fault.
func (c *Catalog) blameUser(what string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, duck.ErrOutOfMemory) || strings.HasPrefix(err.Error(), "IO Error") {
		return c.blame(err)
	}
	message, _, _ := strings.Cut(err.Error(), "\n\nLINE ") // it would show our text around the user's
	return badSQL("the %s failed: %s", what, strings.TrimSpace(message))
}

// statement is one SQL statement while it is put together.
type statement struct {
	*plan
	err error
	// packedTable will hold the texts that the queries of wantedTexts locate.
	packedTable string
	wantedTexts []string
}

func (p *plan) newStatement() *statement { return &statement{plan: p} }

// withViews puts before a query the views that the user's text reads, with their rows in order.
func (s *statement) withViews(query string) string {
	var definitions []string
	for _, v := range views {
		if fields, used := s.fields[v]; used {
			rows := s.withFields(v.rows(s, everything), v.columns[0], v.owner, fields, everything)
			definitions = append(definitions, fmt.Sprintf(`%s AS NOT MATERIALIZED (SELECT shown.* EXCLUDE (%s) FROM (%s) shown
				JOIN (%s) ranks ON ranks.id = shown.%s ORDER BY ranks.n%s)`, v.name, recordLink, rows, v.ids, v.columns[0], v.tieBreak))
		}
	}
	if definitions == nil {
		return query
	}
	return "WITH " + strings.Join(definitions, ", ") + " " + query
}

func (s *statement) run(ctx context.Context, query string, use func(*duck.Rows) error) error {
	if s.err != nil {
		return s.err
	}
	defer s.dropTexts(ctx)
	if err := s.loadTexts(ctx); err != nil {
		return err
	}
	if err := s.c.define(ctx, query); err != nil {
		return err
	}
	rows, err := s.c.db.Query(ctx, query)
	if err != nil {
		return s.blame(err)
	}
	defer rows.Close()
	return use(rows)
}
