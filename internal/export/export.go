// Package export writes a release's tables, the results of queries and a recipe's examples in the formats of codec.
package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/timeloom/timeloom/codec"
	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

// Output says where exported rows go, and in what form. docs/export.md lists the formats.
type Output struct {
	// Path is a file, which is replaced whole or not at all. Without one, rows go to Writer.
	Path   string    `json:"path"`
	Writer io.Writer `json:"-"`
	// Format is a name for [codec.ByName]. The default is the extension of Path, or else JSON Lines.
	Format string `json:"format"`
	// Raw leaves text that starts like a formula as it is in CSV.
	Raw bool `json:"raw"`
}

// valuesTable is the one table that is not also a view.
const valuesTable = "values"

// TableNames returns what [Table] exports.
func TableNames() []string { return slices.Insert(release.ViewNames(), 2, valuesTable) }

// Table writes the rows of a table that meet a condition, and returns how many those were.
func Table(ctx context.Context, r *release.Reader, table, where string, out Output) (rows int64, err error) {
	if !slices.Contains(TableNames(), table) {
		return 0, timef.Errorf(timef.ErrInvalid, "there is no table %q; there are: %s", table, strings.Join(TableNames(), ", "))
	}
	return writeTable(ctx, r, out, func(use release.UseTable) error {
		if table == valuesTable {
			return readValues(ctx, r, where, use)
		}
		return r.SelectRows(ctx, release.Selection{View: table, Where: where}, use)
	})
}

// Query writes the result of a query, and returns the number of its rows.
func Query(ctx context.Context, r *release.Reader, query string, out Output) (rows int64, err error) {
	return writeTable(ctx, r, out, func(use release.UseTable) error { return r.Query(ctx, query, use) })
}

func writeTable(ctx context.Context, r *release.Reader, out Output, read func(release.UseTable) error) (rows int64, err error) {
	format, err := out.codec()
	if err = cmp.Or(err, out.checkOutside(r)); err != nil {
		return 0, err
	}
	err = read(func(schema *arrow.Schema, batches codec.Batches) error {
		task := progress.Start(ctx, "exporting", 0, progress.Items)
		defer task.Done()
		fitted := fitTo(ctx, format, schema)
		defer fitted.report(ctx)
		return out.write(func(w io.Writer) error {
			return codec.WriteTable(w, format, fitted.schema, func(yield func(arrow.RecordBatch, error) bool) {
				for batch, err := range batches {
					if err = cmp.Or(err, ctx.Err()); err != nil {
						yield(nil, err)
						return
					}
					rows += batch.NumRows()
					task.Add(batch.NumRows())
					if !yield(fitted.batch(batch), nil) {
						return
					}
				}
			})
		})
	})
	return rows, err
}

// Check returns an error unless the output has a known format and somewhere to go.
func Check(o Output) error {
	_, err := o.codec()
	return err
}

func (o Output) codec() (codec.Codec, error) {
	if o.Path == "" && o.Writer == nil {
		return nil, timef.Errorf(timef.ErrInvalid, "an export needs a path or a writer")
	}
	format, err := codec.ByName(cmp.Or(o.Format, "jsonl"))
	if o.Format == "" && o.Path != "" {
		format, err = codec.ForFile(o.Path)
	}
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	return o.configure(format), nil
}

func (o Output) configure(format codec.Codec) codec.Codec {
	switch c := format.(type) {
	case codec.Compressed:
		if _, ok := c.Compressor.(codec.Zstd); ok && isPlainFile(o.Path) {
			c.Compressor = codec.Zstd{TempDir: filepath.Dir(o.Path)} // the system's may be small, or in memory
		}
		c.Codec = o.configure(c.Codec)
		return c
	case codec.JSON:
		return codec.JSON{Compact: true} // Python's style has NaN, which is not JSON
	case codec.JSONLines:
		return codec.JSONLines{LF: true}
	case codec.CSV:
		c.EscapeFormulas = !o.Raw
		return c
	}
	return format
}

// isPlainFile is false for no path, and for a device or pipe.
func isPlainFile(path string) bool {
	info, err := os.Stat(path)
	return path != "" && (err != nil || info.Mode().IsRegular())
}

func (o Output) checkOutside(r *release.Reader) error {
	target, err := os.Stat(o.Path)
	dir, isLocal := r.Dir().Local()
	if err != nil || !isLocal {
		return nil //nolint:nilerr // nothing is there to be harmed
	}
	for _, file := range append(r.Manifest().Files.All(), timef.File{Path: timef.ManifestName}) {
		if own, err := os.Stat(filepath.Join(dir, file.Path)); err == nil && os.SameFile(own, target) {
			return timef.Errorf(timef.ErrInvalid, "%s is a file of the dataset itself; export to another", o.Path)
		}
	}
	return nil
}

func (o Output) write(fill func(io.Writer) error) error {
	if o.Path == "" {
		buffered := bufio.NewWriter(o.Writer)
		if err := fill(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	}
	err := store.WriteFile(o.Path, fill)
	if errors.Is(err, codec.ErrUnsupported) {
		return timef.Errorf(timef.ErrInvalid, "%s: %w", o.Path, err)
	}
	return err
}
