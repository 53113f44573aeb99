package table

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/internal/period"
)

// slots are the places of a row's 64-bit cells: first one for each column, and then these, each -1 if it is not needed.
type slots struct {
	time, track, file, line int
	width                   int
}

// batch is a block as 64-bit cells. Text is an index into the batch's own labels.
type batch struct {
	cells   []uint64
	columns [][]uint64
	labels  []labels
	// stats has an element for each channel of the plan, and unread lists those that have cells marked [unread].
	stats  []stats
	unread []int
	// stamps has the times in full, if they were read with a zone.
	stamps   []stamp.Stamp
	unwanted []unwantedRow
	zones    rowZones
	// keys has the key of each run of rows that share one, and keyEnds says where each ends.
	keys    []byte
	keyEnds []int
	// filled is the number of rows up to the last that is not empty.
	filled int

	bad     badRows
	err     error
	buffer  []byte
	present []uint64
}

// stats is what decides a channel's dtype and notes.
type stats struct {
	values int64
	spread cell.Spread
	// real says that a number was written with decimals, and varied that there are too many texts for an enum.
	real, varied, rounded bool
}

func (s *stats) add(other *stats) {
	s.values += other.values
	s.spread.Merge(&other.spread)
	s.real, s.rounded = s.real || other.real, s.rounded || other.rounded
}

// converter reads the blocks of one file as a plan says.
type converter struct {
	*plan
	slots slots
	// absent lists the slots of the columns that only other files have.
	absent []int
	// midnightEndsDay says that 00:00 is written for 24:00.
	midnightEndsDay bool
	spare           sync.Pool // of batches
}

// errSurprise says that a cell contradicts what was concluded from a sample.
var errSurprise = errors.New("the sample was not typical")

// convert reads the cells of a block. It runs on several blocks at once.
func (v *converter) convert(b *Block) *batch {
	out := v.newBatch(len(b.Rows))
	if out.err = v.fill(b, out); out.err != nil {
		return out
	}
	n, needsUnwanted := 0, b.unpicked != nil && v.followsOrder()
	var places []int
	for row, r := range b.Rows {
		if needsUnwanted {
			places = append(places, n)
		}
		isEmpty := b.Typed == nil && !cell.HasPlainEnds(b.untrimmed(r, 0)) && len(b.Cell(row, 0)) == 0 && b.filledWidth(row) == 0
		if isEmpty && (v.clock != nil || v.keys != nil || v.tag >= 0) {
			continue
		}
		err := v.convertRow(b, row, out, n)
		if err == nil {
			if n++; !isEmpty || v.given {
				out.filled = n
			}
			continue
		}
		if (isUnskippable(err) || errors.Is(err, errSurprise)) && (v.opts.SkipBadRows || out.bad.n == 0) {
			out.err = err
			return out
		}
		out.bad.add(badRows{tally{1, b.Rows[row].Line}, err})
	}
	if out.bad.n > 0 && !v.opts.SkipBadRows {
		out.err = v.withSkipHint(out.bad.fault, out.bad.n, n)
		return out
	}
	if needsUnwanted {
		out.unwanted = v.unwantedRows(b, append(places, n))
	}
	for slot := range out.columns {
		out.columns[slot] = out.columns[slot][:n]
	}
	for i := range v.channels {
		v.channels[i].summarize(out.columns[v.channels[i].slot], &out.stats[i], &out.present)
	}
	return out
}

func (v *converter) newBatch(rows int) *batch {
	width := v.slots.width
	out, _ := v.spare.Get().(*batch)
	if out == nil {
		out = &batch{columns: make([][]uint64, width), labels: make([]labels, width)}
	}
	*out = batch{
		cells: slices.Grow(out.cells[:0], rows*width)[:rows*width], columns: out.columns, labels: out.labels,
		stamps: out.stamps[:0], keys: out.keys[:0], keyEnds: out.keyEnds[:0], unread: out.unread[:0], present: out.present,
		stats: make([]stats, len(v.channels)),
	}
	for slot := range out.columns {
		out.columns[slot] = out.cells[slot*rows:][:rows]
		out.labels[slot].reset()
	}
	for _, slot := range v.absent {
		fillWith(out.columns[slot], Null)
	}
	return out
}

func fillWith(cells []uint64, value uint64) {
	for i := range cells {
		cells[i] = value
	}
}

// Like [Null], these are NaNs that no arithmetic produces.
const (
	// unread marks a cell that is left for [converter.convertCell].
	unread = Null + 1
	// textMark is above the number of a text in a column that also has numbers.
	textMark uint64 = 0x7FF9 << 48
)

func isMarkedText(bits uint64) bool { return bits>>48 == textMark>>48 }

// fill takes, a column at a time, the cells that have a declared type or are plain numbers.
func (v *converter) fill(b *Block, out *batch) error {
	for i := range v.channels {
		channel := &v.channels[i]
		column, complete := out.columns[channel.slot], channel.filled
		switch {
		case channel.filled:
			row := b.Typed.Fill(channel.column, column)
			if out.stats[i].rounded = row >= 0; row >= 0 && !v.opts.RoundIntegers {
				return v.inexact(b, row, channel.column)
			}
			out.stats[i].real = !v.columns[channel.column].Whole && v.columns[channel.column].DType.Tensor().IsFloat()
		case b.Typed == nil && (channel.class == classNumber || channel.class == classMixed):
			complete, out.stats[i].real = fillPlain(b, channel.column, channel.mark, column)
		default:
			fillWith(column, unread)
		}
		if !complete {
			out.unread = append(out.unread, i)
		}
	}
	if v.clock != nil && v.clock.layout == nil {
		b.Typed.Fill(v.clock.columns[0], out.columns[v.slots.time])
	}
	return nil
}

func (v *converter) inexact(b *Block, row, column int) error {
	return unskippable{v.cellError(b, row, column, "%v, and --text keeps the column's digits", cell.InexactError(b.Cell(row, column)))}
}

// convertRow writes a row of the block as row n of the batch.
func (v *converter) convertRow(b *Block, row int, out *batch, n int) (err error) {
	r := b.Rows[row]
	if int(r.Count) != v.width {
		if err := v.checkWidth(b, row); err != nil {
			return err
		}
	}
	var s stamp.Stamp
	if v.clock != nil {
		if s, err = v.convertTime(b, row, out); err != nil {
			return err
		}
		out.columns[v.slots.time][n] = uint64(s.Micros)
	}
	if len(v.textTags) > 0 {
		v.keepText(b, row, out)
	}
	for _, i := range out.unread {
		if cells := out.columns[v.channels[i].slot]; cells[row] == unread {
			if cells[row], err = v.convertCell(b, row, i, out); err != nil {
				return err
			}
		}
	}
	for i := 0; n < row && i < len(v.channels); i++ {
		cells := out.columns[v.channels[i].slot]
		cells[n] = cells[row]
	}
	if v.slots.track >= 0 {
		if out.columns[v.slots.track][n], err = v.convertKey(b, row, out); err != nil {
			return err
		}
	}
	if v.slots.line >= 0 {
		out.columns[v.slots.line][n] = uint64(r.Line)
	}
	if s.Frame == stamp.UTC {
		out.stamps = append(out.stamps, s)
	}
	return nil
}

// convertTime reads the time of a row. One that needed no parsing has no frame.
func (v *converter) convertTime(b *Block, row int, out *batch) (s stamp.Stamp, err error) {
	k, layout := v.clock, v.clock.layout
	var text []byte
	var ok bool
	if layout == nil {
		declared := out.columns[v.slots.time][row]
		s, ok = stamp.Stamp{Micros: int64(declared)}, declared != Null
	} else {
		if k.zoneColumn >= 0 {
			if layout, err = out.zones.layoutOf(v.plan, b, row); err != nil {
				return s, err
			}
		}
		text = k.text(b, row, &out.buffer)
		s, ok = layout.Parse(text)
		ok = ok && k.takes(s.Frame)
	}
	switch {
	case !ok:
		return s, v.timeFault(b, row, layout, text)
	case k.zoneColumn >= 0 && v.zone != nil && period.Wall(s.Micros, v.zone) != s.Micros+s.Offset:
		return s, unskippable{v.cellError(b, row, k.zoneColumn, "the row's zone is %s, which contradicts --timezone %s; leave the flag out, or the column with --drop",
			cell.Quote(b.Cell(row, k.zoneColumn)), v.zone)}
	case v.midnightEndsDay && (s.Micros+s.Offset)%stamp.Day == 0:
		s.Micros = period.Instant(s.Micros+s.Offset+stamp.Day, k.zone)
		s.Offset = period.Wall(s.Micros, k.zone) - s.Micros
	}
	return s, nil
}

func (v *converter) timeFault(b *Block, row int, layout *stamp.Layout, text []byte) error {
	k := *v.clock
	if v.missingIn(k.columns[0]).has(text) {
		return skippable{v.cellError(b, row, k.columns[0], "the row has no time; fill it in")}
	}
	k.layout = layout
	_, fault := k.read(text)
	err := v.cellError(b, row, k.columns[0], "%s %s", cell.Quote(text), fault)
	if layout.LacksCentury(text) {
		return unskippable{err}
	}
	return skippable{err}
}

// keyGlue ends each part of a key. No trimmed cell ends in it.
const keyGlue = "\x00\n"

// convertKey returns the batch's number for a row's key, which is the cells of its series and then its tag.
func (v *converter) convertKey(b *Block, row int, out *batch) (uint64, error) {
	out.buffer = out.buffer[:0]
	for _, c := range v.keys {
		text := b.Cell(row, c)
		if len(text) == 0 {
			return 0, skippable{v.cellError(b, row, c, "the row names no series; fill it in")}
		}
		out.buffer = append(append(out.buffer, text...), keyGlue...)
	}
	if v.tag >= 0 {
		text := b.Cell(row, v.tag)
		if len(text) == 0 {
			return 0, skippable{v.cellError(b, row, v.tag, "the row names no channel; fill it in")}
		}
		out.buffer = append(out.buffer, text...)
	}
	if n := len(out.keyEnds); n == 0 || !bytes.Equal(out.key(n-1), out.buffer) {
		out.keys = append(out.keys, out.buffer...)
		out.keyEnds = append(out.keyEnds, len(out.keys))
	}
	return uint64(len(out.keyEnds) - 1), nil
}

func (b *batch) key(i int) []byte {
	if i == 0 {
		return b.keys[:b.keyEnds[0]]
	}
	return b.keys[b.keyEnds[i-1]:b.keyEnds[i]]
}

// convertCell reads what the fast path for plain numbers did not.
func (v *converter) convertCell(b *Block, row, i int, out *batch) (uint64, error) {
	channel, seen := &v.channels[i], &out.stats[i]
	text := b.Cell(row, channel.column)
	if channel.class == classText {
		return v.convertText(b, row, channel, out)
	}
	if channel.missing.has(text) {
		return Null, nil
	}
	value, kind := channel.read(text)
	if channel.class == classBool {
		truth, ok := cell.Bool(text)
		if value, kind = 0, cell.NotNumber; truth {
			return math.Float64bits(1), nil
		} else if ok {
			return 0, nil
		}
	}
	switch {
	case kind == cell.NotNumber && channel.class == classMixed && cell.MarksOf(text) == 0:
		code, _ := out.labels[channel.slot].code(text)
		return textMark | code, nil
	case kind == cell.NotNumber && !v.surveyed:
		return 0, errSurprise
	case kind == cell.NotNumber && v.mayBeHeader(b, row):
		return 0, v.cellError(b, row, channel.column, "%s is text among numbers; if this %s names the columns, give --header %d",
			cell.Quote(text), v.source.Noun, b.Rows[row].Line)
	case kind == cell.NotNumber:
		return 0, v.cellError(b, row, channel.column, "%s", notNumber(text, &channel.notation))
	case kind == cell.Inexact && (string(text) == "9223372036854775807" || string(text) == "18446744073709551615"): // codes
		return math.Float64bits(value), nil
	case kind == cell.Inexact && !v.opts.RoundIntegers:
		return 0, v.inexact(b, row, channel.column)
	}
	seen.real, seen.rounded = seen.real || kind == cell.Real, seen.rounded || kind == cell.Inexact
	return math.Float64bits(value), nil
}

func (v *converter) convertText(b *Block, row int, channel *channelPlan, out *batch) (uint64, error) {
	text := b.Cell(row, channel.column)
	if v.isNull(text, channel.column) {
		return Null, nil
	}
	if len(text) > spill.MaxText/3 { // composing accents can triple the length
		return 0, v.cellError(b, row, channel.column, "%s is too long for one value; leave the column out with --drop", cell.Count(len(text), "byte"))
	}
	code, isNew := out.labels[channel.slot].code(text)
	if isNew && channel.doubted && !v.surveyed && cell.MarksOf(text) != 0 {
		return 0, errSurprise
	}
	return code, nil
}

// mayBeHeader reports whether a row with text among numbers is near the top, and has no values or is the first of a
// table without a header.
func (v *converter) mayBeHeader(b *Block, row int) bool {
	line := b.Rows[row].Line
	if v.given || line >= v.firstLine+bodyRows {
		return false
	}
	r := v.rate(b, row)
	return r.fits == 0 && r.misfits > 1 || v.headless && line == v.firstLine
}

// summarize applies the numbers of --missing to a column and completes its stats.
func (c *channelPlan) summarize(cells []uint64, s *stats, scratch *[]uint64) {
	isNumbers := c.class == classNumber || c.class == classMixed
	if isNumbers && len(c.missing.numbers) > 0 {
		nullify(cells, c.missing.numbers)
	}
	*scratch = slices.Grow((*scratch)[:0], len(cells))
	present, n := (*scratch)[:len(cells)], 0
	for _, bits := range cells {
		if present[n] = bits; bits != Null {
			n++
		}
	}
	if s.values += int64(n); c.class == classNumber {
		s.spread.Add(spill.View[float64](present[:n]))
	}
}

func nullify(cells []uint64, numbers cell.Sentinels) {
	for i, bits := range cells {
		if slices.Contains(numbers, math.Float64frombits(bits)) {
			cells[i] = Null
		}
	}
}
