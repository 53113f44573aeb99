package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/timef"
)

// Condition is a --where.
type Condition interface {
	// Mentions reports whether it may refer to a column.
	Mentions(column string) bool
	// MatchesText reports whether it tests a column for equality with text, as in store = '001'.
	MatchesText(column string) bool
	// HasInstants reports whether it has a time with an offset, as in '2024-03-12 09:30Z'.
	HasInstants() bool
	// Select returns, in order, those of some rows that meet it.
	Select(ctx context.Context, rows int, columns []Operand) ([]int, error)
}

// Operand is a column of a block, for a [Condition]. One of its functions is set, and reports false for a missing cell.
type Operand struct {
	Name   string
	Text   func(row int) ([]byte, bool)
	Number func(row int) (float64, bool)
	// IsFloat32 says that its numbers are stored so, and equal a number of the condition that rounds to them.
	IsFloat32 bool
	// Whole gives integers or, if Frame is set, times in microseconds.
	Whole func(row int) (int64, bool)
	Frame stamp.Frame
}

// selectRows applies --where, and draws the sample anew from the rows that meet it. It thus comes before the types
// are settled, so that the rows which it leaves out may hold anything.
func (t *schema) selectRows(ctx context.Context, beside *evidence) error {
	var operands []func(*Block) Operand
	for c, column := range t.columns {
		if t.source.Where.Mentions(column.Name) && slices.Index(t.names(), column.Name) == c {
			operand, err := t.operand(ctx, c, beside)
			if err != nil {
				return err
			}
			operands = append(operands, operand)
		}
	}
	t.keep = func(ctx context.Context, b *Block) ([]int, error) {
		columns := make([]Operand, len(operands))
		for i, operand := range operands {
			columns[i] = operand(b)
		}
		rows, err := t.source.Where.Select(ctx, len(b.Rows), columns)
		if err != nil {
			return nil, fmt.Errorf("--where: %w; the columns are %s", err, listNames(t.names()))
		}
		// The cells of a row that is too wide may be those of other columns, so it stays and is reported.
		for row := range b.Rows {
			if at, found := slices.BinarySearch(rows, row); !found && b.Typed == nil && int(b.Rows[row].Count) > t.width && b.filledWidth(row) > t.width {
				rows = slices.Insert(rows, at, row)
			}
		}
		return rows, nil
	}
	rows, err := t.keep(ctx, t.sample)
	t.skipped.unwanted = len(t.sample.Rows) - len(rows)
	if t.sample.pick(rows); err == nil && len(rows) == 0 && !t.isWhole {
		_, err = t.visit(ctx, func(b *Block) error {
			if len(b.Rows) == 0 {
				return nil
			}
			t.sample = b
			return errEnough
		})
	}
	t.surveySample()
	return err
}

// operand returns what reads a column of a block for --where.
func (t *schema) operand(ctx context.Context, c int, beside *evidence) (func(*Block) Operand, error) {
	name, class, missing := t.columns[c].Name, t.classOf(c), t.missingIn(c)
	switch {
	case class == classStamp && t.isDate(c):
		k, err := t.newClock(ctx, []int{c}, beside)
		if err != nil || !t.source.Where.HasInstants() {
			return func(b *Block) Operand { return Operand{Name: name, Whole: k.times(b, true), Frame: stamp.Zoneless} }, err
		}
		if k.frame != stamp.UTC || k.zoneColumn >= 0 {
			return nil, fmt.Errorf("--where has a time with an offset, but the cells of %s have none; leave the offset out, or give --timezone", name)
		}
		return func(b *Block) Operand { return Operand{Name: name, Whole: k.times(b, false), Frame: stamp.UTC} }, nil
	case class == classStamp:
		k, err := t.newClock(ctx, []int{c}, beside)
		if err == nil && k.hoursFirst { // A duration may pass 24 hours.
			k.layout, err = stamp.NewLayout("%H:%M", nil)
		}
		if err == nil && k.frame != stamp.TimeOfDay && k.frame != stamp.Elapsed {
			err = fmt.Errorf("--where cannot read the times of %s by themselves; leave out --date-format, or that column from the condition", name)
		}
		scale := int64(1)
		if strings.HasPrefix(t.opts.DateFormat, "%M") { // SQL takes the '10:00' of the condition for hours and minutes.
			scale = 60
		}
		return func(b *Block) Operand {
			times := k.times(b, true)
			return Operand{Name: name, Frame: stamp.Elapsed, Whole: func(row int) (int64, bool) {
				micros, ok := times(row)
				return scale * micros, ok
			}}
		}, err
	case (class == classNumber || class == classMissing) && !t.source.Where.MatchesText(name):
		notations, err := t.notations(beside)
		return func(b *Block) Operand {
			if integer := integersOf(b, c, &notations[c], missing); integer != nil {
				return Operand{Name: name, Whole: integer}
			}
			return Operand{Name: name, IsFloat32: t.columns[c].DType == timef.Float32, Number: func(row int) (float64, bool) {
				text := b.Cell(row, c)
				value, kind := notations[c].read(text)
				if kind == cell.NotNumber && cell.MarksOf(text) == cell.Point { // The sample had only whole numbers.
					value, kind = cell.Number(text, '.')
				} else if kind == cell.NotNumber && cell.MarksOf(text) == cell.Comma {
					value, kind = cell.Number(text, ',')
				}
				return value, kind != cell.NotNumber && !missing.has(text)
			}}
		}, err
	}
	return func(b *Block) Operand {
		return Operand{Name: name, Text: func(row int) ([]byte, bool) {
			text := b.Cell(row, c)
			return norm.NFC.Bytes(text), len(text) > 0 && !missing.texts[string(text)]
		}}
	}, nil
}

// integersOf returns what reads a column of a block exactly, or nil unless it has only whole numbers.
func integersOf(b *Block, c int, n *notation, missing *spellings) func(row int) (int64, bool) {
	values, present := make([]int64, len(b.Rows)), make([]bool, len(b.Rows))
	for row := range b.Rows {
		if text := b.Cell(row, c); !missing.has(text) {
			value, err := strconv.ParseInt(string(text), 10, 64)
			if err != nil {
				if _, kind := n.read(text); kind != cell.NotNumber || cell.MarksOf(text) != 0 {
					return nil
				}
			}
			values[row], present[row] = value, err == nil
		}
	}
	return func(row int) (int64, bool) { return values[row], present[row] }
}

// pick keeps some rows of a block, which are given in order.
func (b *Block) pick(rows []int) {
	if len(rows) < len(b.Rows) {
		b.unpicked = new(*b)
		b.unpicked.Rows = slices.Clone(b.Rows)
	}
	if b.Typed != nil {
		b.Typed = &picked{b.Typed, rows, len(b.Rows)}
	}
	for to, from := range rows {
		b.Rows[to] = b.Rows[from]
	}
	b.Rows = b.Rows[:len(rows)]
}

// picked is some of the n rows of typed cells.
type picked struct {
	all  Typed
	rows []int
	n    int
}

func (p *picked) Text(row, column int) []byte        { return p.all.Text(p.rows[row], column) }
func (p *picked) List(row, column int) (List, error) { return p.all.List(p.rows[row], column) }

func (p *picked) Fill(column int, dst []uint64) (rounded int) {
	all := make([]uint64, p.n)
	first := p.all.Fill(column, all)
	rounded = -1
	for to, from := range p.rows {
		if dst[to] = all[from]; first >= 0 && rounded < 0 && from >= first {
			if _, kind := cell.Plain(p.all.Text(from, column), '.'); kind == cell.Inexact {
				rounded = to
			}
		}
	}
	return rounded
}
