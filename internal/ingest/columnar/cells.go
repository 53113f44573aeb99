package columnar

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/x448/float16"

	"github.com/timeloom/timeloom/internal/ingest/cell"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stamp"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/table/spill"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// cells is the [table.Typed] of the rows of a batch from start on.
type cells struct {
	file    *raw.File
	columns []resolved
	start   int
	buffer  []byte
}

func (r *resolved) isNullRow(row int) bool {
	return slices.ContainsFunc(r.structs, func(parent arrow.Array) bool { return parent.IsNull(row) })
}

// index returns the place in r.values of value i, or -1 if it is null.
func (r *resolved) index(i int) int {
	if r.dictionary != nil {
		if r.dictionary.IsNull(i) {
			return -1
		}
		i = r.dictionary.GetValueIndex(i)
	}
	if r.values.DataType().ID() == arrow.NULL || r.values.IsNull(i) {
		return -1
	}
	return i
}

// read writes values from start on as 64-bit cells, and returns the first that is a rounded integer, or -1.
func (c *cells) read(r *resolved, start int, dst []uint64) (rounded int) {
	rounded = -1
	if r.dictionary == nil && r.values.NullN() == 0 && r.values.DataType().ID() != arrow.NULL {
		return c.convert(r, start, dst)
	}
	for i := 0; i < len(dst); {
		at, n := r.index(start+i), 1
		if at < 0 {
			dst[i] = table.Null
			i++
			continue
		}
		for i+n < len(dst) && r.index(start+i+n) == at+n {
			n++
		}
		if inRun := c.convert(r, at, dst[i:i+n]); inRun >= 0 && rounded < 0 {
			rounded = i + inRun
		}
		i += n
	}
	return rounded
}

func widen[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](dst []float64, src []T) {
	for i := range dst {
		dst[i] = float64(src[i])
	}
}

// widenExactly returns the place of the first integer that a float64 does not hold, or -1.
func widenExactly[T int64 | uint64](dst []float64, src []T, limit float64) int {
	widen(dst, src)
	for i, value := range dst {
		if value >= limit || T(value) != src[i] {
			return i
		}
	}
	return -1
}

// convert is read for values that are not null.
func (c *cells) convert(r *resolved, start int, cells []uint64) (rounded int) {
	if r.Frame != 0 {
		c.convertTimes(r, start, spill.View[int64](cells))
		return -1
	}
	switch dst := spill.View[float64](cells); values := r.values.(type) {
	case *array.Float64:
		copy(dst, values.Values()[start:])
	case *array.Float32:
		widen(dst, values.Values()[start:])
	case *array.Int8:
		widen(dst, values.Values()[start:])
	case *array.Int16:
		widen(dst, values.Values()[start:])
	case *array.Int32:
		widen(dst, values.Values()[start:])
	case *array.Uint8:
		widen(dst, values.Values()[start:])
	case *array.Uint16:
		widen(dst, values.Values()[start:])
	case *array.Uint32:
		widen(dst, values.Values()[start:])
	case *array.Int64:
		return widenExactly(dst, values.Values()[start:], 1<<63)
	case *array.Uint64:
		return widenExactly(dst, values.Values()[start:], 1<<64)
	case *array.Float16:
		for i := range dst {
			dst[i] = float64(float16.Frombits(values.Value(start + i).Uint16()).Float32()) // Arrow's own gets subnormals wrong.
		}
	case *array.Boolean:
		for i := range dst {
			if dst[i] = 0; values.Value(start + i) {
				dst[i] = 1
			}
		}
	default: // decimals and wide integers, whose digits round correctly
		rounded = -1
		for i := range dst {
			var kind cell.Kind
			if dst[i], kind = cell.Plain([]byte(r.digits(start+i)), '.'); kind == cell.Inexact && rounded < 0 {
				rounded = i
			}
		}
		return rounded
	}
	return -1
}

func scale[T ~int32 | ~int64](dst []int64, src []T, nanos int64) (cut bool) {
	const farthest = 1 << 60
	for i := range dst {
		if value := int64(src[i]); nanos == 1 {
			rest := (value%1000 + 1000) % 1000
			dst[i], cut = value/1000+(value%1000-rest)/1000, cut || rest != 0
		} else if limit := farthest / (nanos / 1000); value > limit || value < -limit {
			dst[i] = int64(table.Null) // how some databases write infinity
		} else {
			dst[i] = value * (nanos / 1000)
		}
	}
	return cut
}

func (c *counting) convert(dst, counts []int64) (cut bool) {
	if c.step.IsCalendar() {
		for i := range dst {
			dst[i] = c.step.At(c.origin, counts[i])
		}
		return false
	}
	cut = scale(dst, counts, c.nanos)
	for i := range dst {
		if dst[i] != int64(table.Null) {
			dst[i] += c.origin
		}
	}
	return cut
}

func (c *cells) convertTimes(r *resolved, start int, dst []int64) {
	var nanos int64
	if timed, ok := r.values.DataType().(arrow.TemporalWithUnit); ok {
		nanos = int64(timed.TimeUnit().Multiplier())
	}
	var cut bool
	switch values := r.values.(type) {
	case *array.Timestamp:
		cut = scale(dst, values.Values()[start:], nanos)
	case *array.Duration:
		cut = scale(dst, values.Values()[start:], nanos)
	case *array.Time32:
		scale(dst, values.Values()[start:], nanos)
	case *array.Time64:
		cut = scale(dst, values.Values()[start:], nanos)
	case *array.Date32:
		scale(dst, values.Values()[start:], 1000*stamp.Day)
	case *array.Date64:
		scale(dst, values.Values()[start:], 1000*stamp.Millisecond)
	case *array.Int64:
		cut = r.counts.convert(dst, values.Values()[start:])
	}
	if cut {
		c.file.Notef("the times in %s are cut to whole microseconds", r.Name)
	}
}

// Fill implements [table.Typed].
func (c *cells) Fill(column int, dst []uint64) (rounded int) {
	r := &c.columns[column]
	rounded = c.read(r, c.start, dst)
	for row := 0; r.structs != nil && row < len(dst); row++ {
		if r.isNullRow(c.start + row) {
			dst[row] = table.Null
		}
	}
	return rounded
}

type texts interface{ Value(int) string }

// Text implements [table.Typed]. A list is written as in JSON.
func (c *cells) Text(row, column int) []byte {
	r := &c.columns[column]
	if row += c.start; r.isNullRow(row) || r.IsList && r.lists[0].IsNull(row) {
		return nil
	}
	c.buffer = c.appendText(c.buffer[:0], r, 0, row)
	return cell.Trim(c.buffer)
}

func (c *cells) appendText(text []byte, r *resolved, depth, i int) []byte {
	if depth < len(r.lists) {
		from, to := r.lists[depth].ValueOffsets(i)
		text = append(text, '[')
		for item := from; item < to; item++ {
			if item > from {
				text = append(text, ',')
			}
			text = c.appendText(text, r, depth+1, int(item))
		}
		return append(text, ']')
	}
	at := r.index(i)
	var bits [1]uint64
	if at >= 0 && r.DType != timef.String {
		c.convert(r, at, bits[:])
	}
	switch number := math.Float64frombits(bits[0]); {
	case (at < 0 || bits[0] == table.Null) && r.IsList:
		return append(text, "null"...)
	case at < 0 || bits[0] == table.Null:
		return text
	case r.DType == timef.String && r.IsList:
		return strconv.AppendQuote(text, r.values.(texts).Value(at))
	case r.DType == timef.String:
		return append(text, r.values.(texts).Value(at)...)
	case r.Frame != 0:
		return append(text, r.Frame.Format(int64(bits[0]))...)
	case r.DType == timef.Bool:
		return strconv.AppendBool(text, number != 0)
	case r.Whole || !r.DType.Tensor().IsFloat():
		return append(text, r.digits(at)...)
	case number == math.Trunc(number) && math.Abs(number) < 1e16:
		return strconv.AppendFloat(text, number, 'f', 1, 64)
	default:
		return append(text, bytes.TrimPrefix(strconv.AppendFloat(nil, number, 'g', -1, 64), []byte("+"))...)
	}
}

// List implements [table.Typed].
func (c *cells) List(row, column int) (list table.List, err error) {
	r := &c.columns[column]
	if row += c.start; r.isNullRow(row) || r.lists[0].IsNull(row) {
		return list, nil
	}
	from, to := r.lists[0].ValueOffsets(row)
	if r.Frame != 0 {
		times := make([]uint64, to-from)
		if c.read(r, int(from), times); slices.Contains(times, table.Null) {
			return list, errors.New("a time in the list is missing; fill it in")
		}
		return table.List{Times: spill.View[int64](times)}, nil
	}
	if r.matrix != nil {
		if err := c.appendVector(&list, r, int(from), int(to)); err != nil {
			return list, err
		}
		list.Nested = true
		list.Channels, err = r.matrix.channels(list.Channels[0])
		return list, err
	}
	if list.Nested = len(r.lists) > 1; !list.Nested {
		return list, c.appendVector(&list, r, int(from), int(to))
	}
	for inner := int(from); inner < int(to) && err == nil; inner++ {
		start, end := r.lists[1].ValueOffsets(inner)
		if r.lists[1].IsNull(inner) {
			end = start
		}
		err = c.appendVector(&list, r, int(start), int(end))
	}
	return list, err
}

func (c *cells) appendVector(list *table.List, r *resolved, start, end int) error {
	cells := make([]uint64, end-start)
	var labels []string
	if r.DType != timef.String {
		list.Rounded = c.read(r, start, cells) >= 0 || list.Rounded
	} else {
		labels = make([]string, len(cells))
		for i := range labels {
			if at := r.index(start + i); at >= 0 {
				labels[i] = cell.Text([]byte(r.values.(texts).Value(at)))
			} else {
				cells[i] = table.Null
			}
		}
	}
	valid := table.TakeNulls(cells)
	vector := tensor.New(labels)
	if r.DType != timef.String {
		var err error
		if vector, err = tensor.New(spill.View[float64](cells)).Cast(r.DType.Tensor()); err != nil {
			return err
		}
	}
	list.Channels = append(list.Channels, vector.WithValidity(valid))
	return nil
}
