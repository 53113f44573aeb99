package parquet

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/timeloom/timeloom/internal/values/block"
)

var errLevels = errors.New("the levels do not describe lists")

func (l levels) width() uint { return uint(bits.Len16(l.present)) }

// cutLevels takes levels that follow their length from the front of a version 1 page.
func cutLevels(data []byte, areStored bool) (levels, rest []byte, err error) {
	if !areStored {
		return nil, data, nil
	}
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// decodeLevels sets the rows, length and nulls of d.page. A page that goes on with an earlier row has a first start above 0.
func (d *Decoder) decodeLevels(c *column, repetition, definition []byte, slots int) error {
	page := &d.page
	page.Len = slots
	if err := decodeStarts(page, c.IsList, repetition); err != nil {
		return err
	}
	if c.present == 0 || isConstant(definition, c.width(), slots, c.present) {
		return nil
	}
	d.levels = block.Resize(d.levels, slots)
	if err := decodeHybrid(d.levels, definition, c.width(), unpack16); err != nil {
		return err
	}
	page.Valid = block.Resize(page.Valid, slots)
	elements, rows := 0, 0
	for slot, level := range d.levels {
		startsRow := rows < len(page.Starts) && int(page.Starts[rows]) == slot
		if level > c.present || level < c.element && !startsRow {
			return errLevels
		}
		if startsRow {
			page.Starts[rows] = int32(elements)
			if level+1 < c.element {
				page.NullRows = block.JoinFlags(page.NullRows, rows, []bool{true}, 1, false)
			}
			rows++
		}
		if level >= c.element {
			page.Valid[elements] = level == c.present
			elements++
		}
	}
	page.NullRows = block.JoinFlags(page.NullRows, rows, nil, 0, false)
	if page.Len, page.Valid = elements, page.Valid[:elements]; block.CountNulls(page.Valid) == 0 {
		page.Valid = page.Valid[:0]
	}
	return nil
}

// decodeStarts finds the slots whose repetition level is 0.
func decodeStarts(page *block.Block, isList bool, data []byte) error {
	for slot := 0; slot < page.Len; {
		r := run{n: page.Len}
		if isList {
			var err error
			if r, err = nextRun(&data, 1, page.Len-slot); err != nil {
				return err
			}
		}
		if r.isPacked || r.value == 0 {
			for i := range r.n {
				if !r.isPacked || r.packed[i/8]>>(i%8)&1 == 0 {
					page.Starts = append(page.Starts, int32(slot+i))
				}
			}
		}
		slot += r.n
	}
	return nil
}

// appendLevels writes the levels of rows [first, last) for a version 1 page, and returns their number.
func (e *Encoder) appendLevels(dst []byte, field Field, data *block.Block, first, last int) (_ []byte, slots int) {
	l := field.levels()
	if field.IsList {
		dst = appendSized(dst, func(dst []byte) []byte {
			singles := 0 // rows of one slot, and then the first slot of the next
			for row := first; row < last; row++ {
				start, end := data.Row(row)
				if singles++; end-start > 1 {
					dst = appendRepeats(appendRepeats(dst, 0, singles, 1), 1, end-start-1, 1)
					singles = 0
				}
			}
			return appendRepeats(dst, 0, singles, 1)
		})
	}
	isFull := true
	for row := first; row < last; row++ {
		start, end := data.Row(row)
		slots += max(1, end-start)
		isFull = isFull && end > start && (len(data.Valid) == 0 || block.CountNulls(data.Valid[start:end]) == 0)
	}
	return appendSized(dst, func(dst []byte) []byte {
		if isFull {
			return appendRepeats(dst, l.present, slots, l.width())
		}
		return appendHybrid(dst, e.definitionLevels(l, data, first, last), l.width())
	}), slots
}

func (e *Encoder) definitionLevels(l levels, data *block.Block, first, last int) []uint16 {
	e.levels = e.levels[:0]
	for row := first; row < last; row++ {
		start, end := data.Row(row)
		if data.IsNullRow(row) {
			e.levels = append(e.levels, 0)
		} else if start == end {
			e.levels = append(e.levels, l.element-1)
		}
		at := len(e.levels)
		e.levels = slices.Grow(e.levels, end-start)[:at+end-start]
		levels := e.levels[at:]
		if len(data.Valid) == 0 {
			block.Fill(levels, l.present)
			continue
		}
		for i, flag := range block.View[uint8](data.Valid[start:end]) {
			levels[i] = l.present - 1 + uint16(flag)
		}
	}
	return e.levels
}

// appendSized writes what write appends behind its length.
func appendSized(dst []byte, write func([]byte) []byte) []byte {
	at := len(dst)
	dst = write(append(dst, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(dst[at:], uint32(len(dst)-at-4))
	return dst
}
