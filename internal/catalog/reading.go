package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

// blame turns a failure of a query into an error about the file. Errors that have a kind already pass.
func (c *Catalog) blame(err error) error {
	for _, kind := range []error{nil, context.Canceled, context.DeadlineExceeded, timef.ErrFormat, timef.ErrInvalid, timef.ErrNotFound} {
		if errors.Is(err, kind) {
			return err
		}
	}
	if errors.Is(err, duck.ErrOutOfMemory) {
		return fmt.Errorf("%s: %w; set %s to allow more", c.source.Name, err, memoryVariable)
	}
	message, _, _ := strings.Cut(err.Error(), "\n")
	return c.corrupt("%s", message)
}

func (c *Catalog) corrupt(format string, args ...any) error {
	return timef.Errorf(timef.ErrFormat, "%s: %s", c.source.Name, fmt.Sprintf(format, args...))
}

// each is [duck.DB.Each] with errors blamed on the file. Those of visit pass as they are.
func (c *Catalog) each(ctx context.Context, query string, visit func(*duck.Rows) error, args ...any) error {
	if err := c.define(ctx, query); err != nil {
		return err
	}
	var visitErr error
	err := c.db.Each(ctx, query, func(row *duck.Rows) error {
		visitErr = visit(row)
		return visitErr
	}, args...)
	if visitErr != nil {
		return visitErr
	}
	return c.blame(err)
}

func (c *Catalog) ints(ctx context.Context, query string, args ...any) (numbers []int64, err error) {
	err = c.each(ctx, query, func(row *duck.Rows) error {
		numbers = append(numbers, row.Int(0))
		return nil
	}, args...)
	return numbers, err
}

func (c *Catalog) texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	err = c.each(ctx, query, func(row *duck.Rows) error {
		texts = append(texts, row.Text(0))
		return nil
	}, args...)
	return texts, err
}

// query is [duck.DB.Query] with its error blamed on the file.
func (c *Catalog) query(ctx context.Context, query string, args ...any) (*duck.Rows, error) {
	if err := c.define(ctx, query); err != nil {
		return nil, err
	}
	rows, err := c.db.Query(ctx, query, args...)
	return rows, c.blame(err)
}
