package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
)

// sheet is a source whose header has been found. It gives the rows that are data.
type sheet struct {
	file   *raw.File
	source *Source
	opts   *raw.Options

	heading
	// width is the number of columns that the file has. Those after them have the file's fields, in constants.
	width     int
	constants [][]byte
	// missing has all that --missing gives, for whichever column.
	missing spellings
	// keep is set if --where selects the rows.
	keep func(context.Context, *Block) ([]int, error)

	// sample is the first block with rows. If it is whole, the file is never read again.
	sample  *Block
	isWhole bool
	// skipped counts the lines of the sample that are not rows.
	skipped skips
}

var errNoRows = errors.New("the table has no rows of data")

// openSheet reads the first block and finds the header, preferring a row that has one of the wanted names.
func openSheet(ctx context.Context, f *raw.File, source *Source, opts *raw.Options, wanted []string) (t *sheet, err error) {
	t = &sheet{file: f, source: source, opts: opts, sample: &Block{Last: true}}
	for _, given := range opts.Missing {
		_, value := cutColumn(given)
		t.missing.add(value)
	}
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
	} else if err := (&headerSearch{t}).findHeading(wanted); err != nil {
		return nil, err
	}
	t.nameColumns()
	t.width, t.isWhole = len(t.columns), t.sample.Last
	t.addFileFields(wanted)
	t.skipped, err = t.sift(ctx, t.sample)
	return t, err
}

// addFileFields makes a column of each field of the file, such as that of a folder site=a, that a flag asks for.
func (t *sheet) addFileFields(wanted []string) {
	for _, field := range t.file.Fields {
		isWanted := findName(wanted, field.Name) >= 0 || t.source.Where != nil && t.source.Where.Mentions(field.Name)
		if isWanted && findName(t.names(), field.Name) < 0 {
			t.columns = append(t.columns, Column{Name: field.Name})
			t.constants = append(t.constants, fmt.Append(nil, field.Value))
		}
	}
}

// sift leaves in a block the rows that are data and are wanted.
func (t *sheet) sift(ctx context.Context, b *Block) (skips, error) {
	skipped := t.screen(b)
	b.constants, b.ownCells = t.constants, t.width
	if t.keep == nil {
		return skipped, nil
	}
	rows, err := t.keep(ctx, b)
	skipped.unwanted = len(b.Rows) - len(rows)
	b.pick(rows)
	return skipped, err
}

// place names a row in a message.
func (t *sheet) place(line int64) string { return fmt.Sprintf("%s %d", t.source.Noun, line) }

// cellError is a fault of one cell, which the message continues: `"abc" is not a number`.
func (t *sheet) cellError(b *Block, row, column int, format string, args ...any) error {
	if err := t.checkNoHeader(b, row); err != nil {
		return err
	}
	name := fmt.Sprint(column + 1)
	if column < len(t.columns) {
		name = fmt.Sprintf("%d (%s)", column+1, cell.Shorten(t.columns[column].Name, 80))
	}
	return fmt.Errorf("%s, column %s: %s", t.place(b.Rows[row].Line), name, fmt.Sprintf(format, args...))
}

// checkNoHeader refuses a bad row that names the columns anew. Without it, the rows below would land in the wrong ones.
func (t *sheet) checkNoHeader(b *Block, row int) error {
	names := 0
	for c := range min(int(b.Rows[row].Count), 1000) {
		if text := b.Cell(row, c); len(text) > 0 && lookAt(text).class == classText && findName(t.headerCells, string(text)) >= 0 {
			names++
		}
	}
	if names < 2 || 2*names < len(t.headerCells) {
		return nil
	}
	return unskippable{fmt.Errorf("%s is a second header, which differs from the first; split the file there, and join the parts with --concat", t.place(b.Rows[row].Line))}
}
