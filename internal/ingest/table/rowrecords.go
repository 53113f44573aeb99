package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/timef"
)

// emitRows makes a record of each row that is not empty.
func (t *schema) emitRows(ctx context.Context, read func(context.Context, *Block, int) (*raw.Record, error), emit func(*raw.Record) error) error {
	var bad badRows
	var empty tally
	records, split := 0, t.splitOfFile()
	skipped, err := t.visit(ctx, func(b *Block) error {
		for row := range b.Rows {
			if b.Typed == nil && b.filledWidth(row) == 0 {
				continue
			}
			switch record, err := read(ctx, b, row); {
			case err != nil && (!t.opts.SkipBadRows || isUnskippable(err) || ctx.Err() != nil):
				return t.withSkipHint(err, 1, len(b.Rows)-1)
			case err != nil:
				bad.add(badRows{tally{1, b.Rows[row].Line}, err})
			case len(record.Channels) == 0:
				empty.addLine(b.Rows[row].Line)
			default:
				if records++; !slices.ContainsFunc(record.Fields, func(f raw.Field) bool { return f.Name == "split" }) {
					record.Split = split
				}
				if err := emit(record); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err = cmp.Or(err, t.excuse(bad, records+empty.n)); err != nil {
		return err
	} else if records == 0 && empty.n > 0 {
		return fmt.Errorf("no %s holds a series of values; check --layout, --time and --drop", t.source.Noun)
	} else if records == 0 {
		return errNoRows
	}
	t.noteSkips(skipped)
	t.noteTally(empty, "%s without any value left out, first %s")
	return nil
}

// split returns the split of a whole file: that of its fields, of a column that has only one, or of its name.
func (t *schema) split() string {
	for _, field := range t.file.Fields {
		if field.Name == "split" {
			return fmt.Sprint(field.Value)
		}
	}
	if c := slices.Index(t.names(), "split"); c >= 0 && len(t.profiles[c].distinct) == 1 {
		return string(t.typical(c))
	}
	return t.splitOfFile()
}

// splitOfFile returns the split that the file's name mentions, or that its folder is named after.
func (t *schema) splitOfFile() string {
	if split := raw.SplitOf(t.file.Stem()); split != "" {
		return split
	}
	folders := strings.FieldsFunc(t.file.Name, func(r rune) bool { return r == '/' || r == '\\' })
	if len(folders) < 2 {
		return ""
	}
	return raw.ParseSplit(folders[len(folders)-2])
}

// appendField adds a cell to fields, unless it is missing.
func (t *schema) appendField(fields []raw.Field, c int, text []byte, n *notation) []raw.Field {
	column := &t.columns[c]
	isKey := t.named[c] && findName([]string{column.Name}, t.opts.Label) < 0
	if len(text) == 0 || !isKey && t.isNull(text, c) {
		return fields
	}
	field := raw.Field{Name: column.Name, Value: raw.Cell(cell.Text(text))}
	switch class := t.classOf(c); {
	case t.asText[c] || column.DType == timef.String || column.Quoted || t.source.CodeColumns[c]:
		field.Value = cell.Text(text)
	case isKey:
		field.Value = keyValue(cell.Text(text), false)
	case class == classNumber && t.missingIn(c).numbers.Spells(text):
		return fields
	case class == classNumber && (n.mark == ',' || n.unit != "" || t.headless && slices.Contains(text, 'e')):
		if value, kind := n.read(text); kind == cell.Real || kind == cell.Whole {
			field.Value = raw.Cell(strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return append(fields, field)
}
