package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/period"
)

// table is a source whose header has been found.
type table struct {
	file   *raw.File
	source *Source
	opts   *raw.Options
	zone   *time.Location
	step   period.Step // of --freq

	heading
	// sample is the first block. If it is also the last, the file is never read again.
	sample *Block
	// skipped counts the lines of the sample that are not rows.
	skipped skips

	profiles []profile
	// surveyed says that the profiles cover every row.
	surveyed bool
	// dropped, asText, listed and named hold the columns that --drop, --text, --list, and --series or --label name.
	dropped, asText, listed, named map[int]bool
	// missing holds the spellings that --missing adds, and sentinels those of them that are numbers.
	missing   map[string]bool
	sentinels cell.Sentinels
}

// Import passes the records of a table to emit.
func Import(ctx context.Context, f *raw.File, source *Source, opts *raw.Options, emit func(*raw.Record) error) error {
	t, err := open(ctx, f, source, opts, strings.Split(opts.Time+","+opts.Series, ","))
	if err != nil {
		return err
	}
	if len(t.sample.Rows) == 0 && t.sample.Last {
		return errNoRows
	}
	if err := t.resolveFlags(); err != nil {
		return err
	}
	if err := t.settleMarks(ctx); err != nil {
		return err
	}
	switch layout := strings.ToLower(opts.Layout); {
	case layout != "" && layout != "wide" && layout != "rows":
		return fmt.Errorf("--layout %q is not known; give wide or rows", opts.Layout)
	case layout != "wide" && t.hasSeriesInCells():
		return t.importLists(ctx, emit)
	case layout == "rows" || layout == "" && opts.Time == "":
		shape, err := t.findRowShape(layout == "rows")
		if err != nil {
			return err
		}
		if shape != nil {
			return t.importRows(ctx, shape, emit)
		}
	}
	return t.importColumns(ctx, emit)
}

var errNoRows = errors.New("the table has no rows of data")

// open reads the first block and finds the header, preferring a row that has one of the wanted names.
func open(ctx context.Context, f *raw.File, source *Source, opts *raw.Options, wanted []string) (*table, error) {
	t := &table{file: f, source: source, opts: opts, missing: map[string]bool{}, sentinels: cell.SentinelsOf(opts.Missing)}
	var err error
	if t.zone, err = stamp.LoadZone(opts.Timezone); err != nil {
		return nil, err
	}
	if opts.Freq != "" {
		if t.step, err = period.Parse(opts.Freq); err != nil {
			return nil, fmt.Errorf("--freq: %w", err)
		}
		t.step = t.step.In(t.zone)
	}
	if !slices.Contains([]string{"", ".", ","}, opts.Decimal) {
		return nil, fmt.Errorf("--decimal %q is not a decimal mark; give . or ,", opts.Decimal)
	}
	for _, spelling := range opts.Missing {
		t.missing[strings.TrimSpace(spelling)] = true
	}
	t.sample = &Block{Last: true}
	for t.sample, err = range source.Blocks(ctx) {
		if err == nil && source.Split != nil {
			err = source.Split(t.sample)
		}
		break
	}
	if err != nil {
		return nil, err
	}
	if source.Columns != nil {
		t.heading = heading{columns: slices.Clone(source.Columns), given: true}
	} else if err := t.findHeading(wanted); err != nil {
		return nil, err
	}
	t.nameColumns()
	t.skipped = t.screen(t.sample)
	t.surveySample()
	return t, nil
}

// resolveFlags finds the columns that flags name.
func (t *table) resolveFlags() error {
	t.dropped, t.asText, t.named = map[int]bool{}, map[int]bool{}, map[int]bool{}
	for _, flag := range []struct {
		name   string
		values []string
		set    map[int]bool
	}{{"--drop", t.opts.Drop, t.dropped}, {"--text", t.opts.Text, t.asText}, {"--series", []string{t.opts.Series}, t.named}} {
		for _, value := range flag.values {
			columns, err := t.findColumns(flag.name, value)
			// Other files of the import, or a joined table, may be the ones that have the column.
			if err != nil && flag.name != "--series" {
				t.file.Notef("%v", err)
			} else if err != nil {
				return err
			}
			for _, c := range columns {
				flag.set[c] = true
			}
		}
	}
	if c := findName(t.names(), t.opts.Label); c >= 0 {
		t.named[c] = true
	} else if columns, _ := t.findColumns("--label", t.opts.Label); len(columns) == 1 {
		return fmt.Errorf("--label takes a field's name and no position; give --label %q", t.columns[columns[0]].Name)
	}
	return nil
}

// place names a row in a message.
func (t *table) place(line int64) string { return fmt.Sprintf("%s %d", t.source.Noun, line) }

// cellError is a fault of one cell, which the message continues: `"abc" is not a number`.
func (t *table) cellError(b *Block, row, column int, format string, args ...any) error {
	name := fmt.Sprint(column + 1)
	if column < len(t.columns) {
		name = fmt.Sprintf("%d (%s)", column+1, t.columns[column].Name)
	}
	return fmt.Errorf("%s, column %s: %s", t.place(b.Rows[row].Line), name, fmt.Sprintf(format, args...))
}
