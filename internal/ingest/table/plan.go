package table

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/period"
)

// plan says how a table with a column per channel is read. Its rows become rows of 64-bit cells, with a slot
// for each channel and then those of the time, the series and the line, where these are needed.
type plan struct {
	channels []channelPlan
	// slots lists those of the channels.
	slots  []int
	clock  *clock
	series []int

	timeSlot, seriesSlot, lineSlot, width int
	// notes are told once the plan has proved right.
	notes []func()
}

type channelPlan struct {
	column int
	// class is classNumber, classBool or classText.
	class class
	notation
	// filled says that [Typed.Fill] gives the column.
	filled bool
	// doubted says that a number would put in doubt that the column is text.
	doubted bool
}

// errSurprise says that a cell contradicts what was concluded from a sample.
var errSurprise = errors.New("the sample was not typical")

// seriesNames are the names that forecasting libraries give to the column of series.
var seriesNames = []string{"unique_id", "item_id", "series_id"}

// importColumns reads a wide or a long table.
func (t *table) importColumns(ctx context.Context, emit func(*raw.Record) error) error {
	for {
		p, err := t.makePlan(ctx)
		if err != nil {
			return err
		}
		l := t.newLoader(p)
		if err = l.load(ctx); err == nil {
			return l.emit(ctx, emit)
		}
		if !errors.Is(err, errSurprise) {
			return err
		}
		if err := errors.Join(l.rows.Discard(), t.survey(ctx, func() bool { return false })); err != nil {
			return err
		}
	}
}

func (t *table) makePlan(ctx context.Context) (*plan, error) {
	p := &plan{}
	notef := func(format string, args ...any) { p.notes = append(p.notes, func() { t.file.Notef(format, args...) }) }
	timeColumns, hint, err := t.findTime()
	if err != nil {
		return nil, err
	}
	switch {
	case timeColumns != nil:
		var remark string
		if p.clock, remark, err = t.newClock(ctx, timeColumns); err != nil {
			return nil, err
		}
		t.step = t.step.In(t.columns[timeColumns[0]].Zone)
		if p.notes = append(p.notes, func() { t.noteClock(p.clock, remark) }); hint != "" {
			notef("%s", hint)
		}
	case hint != "":
		notef("no column is taken for the time: %s", hint)
	case t.step == period.Step{} && t.opts.Time == "":
		notef("no column holds times, so the rows have only their order (--time, --freq, --layout)")
	}
	if p.series, err = t.findColumns("--series", t.opts.Series); err != nil {
		return nil, err
	}
	if c := slices.IndexFunc(t.columns, func(c Column) bool { return slices.Contains(seriesNames, c.Name) }); p.series == nil && c >= 0 &&
		!t.dropped[c] && !t.asText[c] && !slices.Contains(timeColumns, c) {
		p.series = []int{c}
		notef("%s names the series (--series; --text keeps it as a channel)", t.columns[c].Name)
	}
	notations, err := t.notations()
	if err != nil {
		return nil, err
	}
	for c := range t.columns {
		switch name := t.columns[c].Name; {
		case t.dropped[c] || slices.Contains(timeColumns, c) || slices.Contains(p.series, c):
		case t.columns[c].IsList:
			return nil, fmt.Errorf("column %s holds lists, which a table with a row per step cannot; leave it out with --drop, or leave out --layout and --series", name)
		case c == 0 && t.rowNames && !t.asText[c]:
			notef("rows have one more cell than the header; the first is a row name, not stored")
		case t.isRowNumber(c):
			if first := t.sample.Cell(0, c); len(first) > 1 && p.clock == nil {
				notef("column %d has no name and is taken to number the rows, from %s, so it is not stored; if it is the time, give --time %[1]d "+
					"with a --date-format such as %%Y or seconds", c+1, string(first))
			} else {
				notef("column %d has no name and numbers the rows, so it is not stored", c+1)
			}
		default:
			p.slots = append(p.slots, len(p.channels))
			p.channels = append(p.channels, t.planChannel(c, notations[c], notef))
		}
	}
	if len(p.channels) == 0 {
		return nil, errNoChannels
	}
	if p.clock == nil && len(t.asText) == 0 && !t.given && !slices.ContainsFunc(p.channels, func(c channelPlan) bool { return c.class != classText }) {
		return nil, errors.New("no column holds numbers or times; check --separator and --header, or name the columns of text with --text")
	}
	if t.headless {
		notef("there is no header, so the columns are named column_1 and so on (--header)")
	}
	p.width = len(p.channels)
	slot := func(needed bool) int {
		if !needed {
			return -1
		}
		p.width++
		return p.width - 1
	}
	p.timeSlot, p.seriesSlot, p.lineSlot = slot(p.clock != nil), slot(p.series != nil), slot(p.clock != nil && t.step != period.Step{})
	return p, nil
}

var errNoChannels = errors.New("no column is left to be a channel; check --separator, --time, --series and --drop")

// isRowNumber reports whether a column is the index that pandas and R write without a name. One whose numbers
// come in runs names groups of rows instead.
func (t *table) isRowNumber(c int) bool {
	p := &t.profiles[c]
	return t.unnamed[c] && !t.headless && !t.named[c] && len(t.columns) > 1 && t.classOf(c) == classNumber && !p.fractional &&
		p.cells[classMissing] == 0 && (c == 0 || t.given || !p.jumps) && (!p.stalls || len(p.distinct) == 1)
}

func (t *table) planChannel(c int, n notation, notef func(string, ...any)) channelPlan {
	column, p := &t.columns[c], &t.profiles[c]
	channel := channelPlan{column: c, class: t.classOf(c), notation: n}
	switch channel.class {
	case classMissing, classNumber:
		channel.class, channel.filled = classNumber, column.isDeclared()
		if value, _ := n.read([]byte(p.ambiguous)); !channel.filled && math.Abs(value) >= 1000 {
			notef("in %s, %s is read as %g (--decimal)", column.Name, p.ambiguous, value)
		} else if p.commas > 0 && n.mark == ',' && t.source.Commas && t.opts.Decimal == "" {
			notef("in %s, the comma is read as the decimal mark (--decimal, --text)", column.Name)
		}
	case classBool:
		channel.filled = column.isDeclared()
	default:
		channel.class, channel.doubted = classText, !column.isDeclared() && !t.asText[c]
		switch {
		case t.asText[c]:
		case !channel.doubted && 2*p.cells[classNumber] > p.filled():
			notef("%s is stored as text, as the file declares it, although it holds numbers", column.Name)
		case 2*p.almostNumbers > p.filled():
			notef("%s is stored as text, since cells such as %s have more than a number (--text)", column.Name, p.almostNumber)
		case channel.doubted && p.cells[classNumber] > 0:
			notef("%s is stored as text, although it has %s among %s (--missing, --text)", column.Name,
				cell.Count(p.cells[classNumber], "number"), cell.Count(p.filled(), "cell"))
		}
	}
	return channel
}
