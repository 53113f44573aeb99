package table

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
)

// batch is a block as 64-bit cells. Text is an index into the batch's own labels.
type batch struct {
	cells   []uint64
	columns [][]uint64
	labels  []labels
	stats   []stats
	// unreadSlots are the channels that have cells marked [unread].
	unreadSlots []int
	// folds has [stamp.Stamp.Fold] for each row, if there is a --timezone.
	folds []int64
	// filled is the number of rows up to the last that is not empty.
	filled int

	bad    tally
	err    error
	buffer []byte
}

// labels numbers the different texts of a column in the order of their first appearance.
type labels struct {
	codes map[string]uint64
	texts []string
	last  uint64
}

func (l *labels) code(text []byte) (code uint64, isNew bool) {
	if len(l.texts) > 0 && l.texts[l.last] == string(text) {
		return l.last, false
	}
	code, known := l.codes[string(text)]
	if !known {
		if l.codes == nil {
			l.codes = map[string]uint64{}
		}
		code, l.texts = uint64(len(l.texts)), append(l.texts, string(text))
		l.codes[l.texts[code]] = code
	}
	l.last = code
	return code, !known
}

// stats is what decides a channel's dtype and notes.
type stats struct {
	values int64
	// real says that a number was written with decimals, and wide that one does not fit an int32.
	real, wide, rounded bool
	// suspect is a value that loggers write for a missing one, or 0.
	suspect float64
}

func (s *stats) add(other stats) {
	s.values += other.values
	s.real, s.wide, s.rounded = s.real || other.real, s.wide || other.wide, s.rounded || other.rounded
	s.suspect = min(s.suspect, other.suspect)
}

// convert reads the cells of a block. It runs on several blocks at once.
func (l *loader) convert(b *Block) *batch {
	out, _ := l.spare.Get().(*batch)
	if out == nil {
		out = &batch{columns: make([][]uint64, l.width)}
	}
	rows := len(b.Rows)
	*out = batch{
		cells: slices.Grow(out.cells[:0], rows*l.width)[:rows*l.width], columns: out.columns, folds: out.folds[:0], unreadSlots: out.unreadSlots[:0],
		labels: make([]labels, l.width), stats: make([]stats, len(l.channels)),
	}
	for slot := range out.columns {
		out.columns[slot] = out.cells[slot*rows:][:rows]
	}
	if out.err = l.fill(b, out); out.err != nil {
		return out
	}
	n := 0
	for row := range b.Rows {
		isEmpty := b.Typed == nil && len(b.Cell(row, 0)) == 0 && b.filledWidth(row) == 0
		if isEmpty && (l.clock != nil || l.series != nil) {
			continue
		}
		switch err := l.convertRow(b, row, out, n); {
		case err == nil:
			if n++; !isEmpty || l.given {
				out.filled = n
			}
		case l.opts.SkipBadRows && err != errSurprise: //nolint:errorlint // never wrapped
			out.bad.addLine(b.Rows[row].Line)
		default:
			out.err = err
			return out
		}
	}
	for slot := range out.columns {
		out.columns[slot] = out.columns[slot][:n]
	}
	for slot := range l.channels {
		l.summarize(out.columns[slot], l.channels[slot].class, &out.stats[slot])
	}
	return out
}

// unread marks a cell that is left for [loader.convertCell]. Like [Null] it is a NaN that no arithmetic produces.
const unread = Null + 1

// fill takes, a column at a time, the cells that have a declared type or are plain numbers.
func (l *loader) fill(b *Block, out *batch) error {
	for slot := range l.channels {
		channel, column := &l.channels[slot], out.columns[slot]
		complete := channel.filled
		switch {
		case channel.filled:
			row := b.Typed.Fill(channel.column, column)
			if out.stats[slot].rounded = row >= 0; row >= 0 && !l.opts.RoundIntegers {
				return l.inexact(b, row, channel.column)
			}
		case channel.class == classNumber:
			complete, out.stats[slot].real = fillPlain(b, channel.column, channel.mark, column)
		default:
			for row := range column {
				column[row] = unread
			}
		}
		if !complete {
			out.unreadSlots = append(out.unreadSlots, slot)
		}
	}
	if l.clock != nil && l.clock.layout == nil {
		b.Typed.Fill(l.clock.columns[0], out.columns[l.timeSlot])
	}
	return nil
}

// fillPlain is the inner loop of importing text. It reports whether it has read every cell, and whether one had decimals.
func fillPlain(b *Block, column int, mark byte, dst []uint64) (complete, real bool) {
	text, spans := b.Text, b.Spans
	var kinds uint8
	for row, r := range b.Rows[:len(dst)] {
		var span Span
		if column < int(r.Count) {
			span = spans[int(r.First)+column]
		}
		if span.Start == span.End {
			dst[row] = Null
			continue
		}
		value, kind := cell.Within(text, int(span.Start), int(span.End), mark)
		if dst[row], kinds = math.Float64bits(value), kinds|1<<(kind&3); kind == cell.NotNumber || kind == cell.Inexact {
			dst[row] = unread
		}
	}
	return kinds&(1<<cell.NotNumber|1<<cell.Inexact) == 0, kinds&(1<<cell.Real) != 0
}

func (t *table) inexact(b *Block, row, column int) error {
	return t.cellError(b, row, column, "%v, and --text keeps the column's digits", cell.InexactError(b.Cell(row, column)))
}

// convertRow writes a row of the block as row n of the batch.
func (l *loader) convertRow(b *Block, row int, out *batch, n int) error {
	r := b.Rows[row]
	if int(r.Count) != len(l.columns) {
		if err := l.checkWidth(b, row); err != nil {
			return err
		}
	}
	var fold int64
	if l.clock != nil {
		var err error
		if fold, err = l.convertTime(b, row, out, n); err != nil {
			return err
		}
	}
	slots := out.unreadSlots
	if n < row {
		slots = l.slots
	}
	for _, slot := range slots {
		value := out.columns[slot][row]
		if value == unread {
			var err error
			if value, err = l.convertCell(b, row, slot, out); err != nil {
				return err
			}
		}
		out.columns[slot][n] = value
	}
	if l.series != nil {
		if err := l.convertSeries(b, row, out, n); err != nil {
			return err
		}
	}
	if l.lineSlot >= 0 {
		out.columns[l.lineSlot][n] = uint64(r.Line)
	}
	if l.zone != nil {
		out.folds = append(out.folds, fold)
	}
	return nil
}

const skipHint = "or leave such rows out with --skip-bad-rows"

func (l *loader) convertTime(b *Block, row int, out *batch, n int) (fold int64, err error) {
	k, times := l.clock, out.columns[l.timeSlot]
	var text []byte
	if k.layout == nil {
		if times[n] = times[row]; times[n] != Null {
			return 0, nil
		}
	} else {
		text = k.text(b, row, &out.buffer)
		if s, ok := k.layout.Parse(text); ok && k.takes(s.Frame) {
			times[n] = uint64(s.Micros)
			return s.Fold, nil
		}
	}
	if l.isMissing(text) {
		return 0, l.cellError(b, row, k.columns[0], "the row has no time; fill it in, %s", skipHint)
	}
	_, fault := k.read(text)
	return 0, l.cellError(b, row, k.columns[0], "%s %s, %s", cell.Quote(text), fault, skipHint)
}

// seriesGlue joins the cells of several columns of --series. No trimmed cell ends in it.
const seriesGlue = "\x00\n"

func (l *loader) convertSeries(b *Block, row int, out *batch, n int) error {
	out.buffer = out.buffer[:0]
	for _, c := range l.series {
		text := b.Cell(row, c)
		if len(text) == 0 {
			return l.cellError(b, row, c, "the row names no series; fill it in, %s", skipHint)
		}
		out.buffer = append(append(out.buffer, text...), seriesGlue...)
	}
	out.columns[l.seriesSlot][n], _ = out.labels[l.seriesSlot].code(out.buffer)
	return nil
}

func splitSeries(key string) []string { return strings.Split(key, seriesGlue) }

// convertCell reads what the fast path for plain numbers did not.
func (l *loader) convertCell(b *Block, row, slot int, out *batch) (uint64, error) {
	channel, seen := &l.channels[slot], &out.stats[slot]
	text := b.Cell(row, channel.column)
	if channel.class == classText {
		if l.isNull(text, channel.column) {
			return Null, nil
		}
		if len(text) > spill.MaxText/3 { // composing accents can triple the length
			return 0, l.cellError(b, row, channel.column, "%s is too long for one value; leave the column out with --drop", cell.Count(len(text), "byte"))
		}
		code, isNew := out.labels[slot].code(text)
		if isNew && channel.doubted && !l.surveyed && cell.MarksOf(text) != 0 {
			return 0, errSurprise
		}
		return code, nil
	}
	if l.isMissing(text) {
		return Null, nil
	}
	value, kind := channel.read(text)
	if channel.class == classBool {
		value, kind = 0, cell.NotNumber
		if truth, ok := cell.Bool(text); ok && truth {
			return math.Float64bits(1), nil
		} else if ok {
			return 0, nil
		}
	}
	switch {
	case kind == cell.NotNumber && !l.surveyed:
		return 0, errSurprise
	case kind == cell.NotNumber && b.Rows[row].Line < l.firstLine+bodyRows && !l.given && !l.source.Aside && l.isNames(b, row):
		return 0, l.cellError(b, row, channel.column, "%s is text among numbers; if this %s names the columns, give --header %d",
			cell.Quote(text), l.source.Noun, b.Rows[row].Line)
	case kind == cell.NotNumber:
		return 0, l.cellError(b, row, channel.column, "%s", notNumber(text, &channel.notation))
	case kind == cell.Inexact && !l.opts.RoundIntegers:
		return 0, l.inexact(b, row, channel.column)
	}
	seen.real, seen.rounded = seen.real || kind == cell.Real, seen.rounded || kind == cell.Inexact
	return math.Float64bits(value), nil
}

// summarize applies the numbers of --missing to a column and completes its stats.
func (l *loader) summarize(cells []uint64, c class, s *stats) {
	for i, bits := range cells {
		if bits == Null {
			continue
		}
		value := math.Float64frombits(bits)
		if c == classNumber && len(l.sentinels) > 0 && slices.Contains(l.sentinels, value) {
			cells[i] = Null
			continue
		}
		if s.values++; value <= -99.99 || value > math.MaxInt32 {
			s.wide = s.wide || value < math.MinInt32 || value > 0
			switch value {
			case -99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -999999:
				s.suspect = value
			}
		}
	}
}

func (s *stats) note(t *table, name string) {
	if s.rounded {
		t.file.Notef("%s has integers that were rounded to a float64 (--round-integers)", name)
	}
	if s.suspect != 0 {
		t.file.Notef("%s has the value %s, which is kept; if it stands for a missing one, give --missing=%[2]s", name, fmt.Sprint(s.suspect))
	}
}
