package numpy

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/x448/float16"

	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/text"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

var storedAsIs = map[string]timef.DType{
	"i1": timef.Int8, "i2": timef.Int16, "i4": timef.Int32, "u1": timef.Uint8, "u2": timef.Uint16, "u4": timef.Uint32,
	"f4": timef.Float32, "f8": timef.Float64,
}

// decoder returns how the array's elements become values. It lacks a lane.
func (a *array) decoder(f *raw.File, opts *raw.Options) (frames.Decoded, error) {
	d := frames.Decoded{Width: a.width, DType: storedAsIs[fmt.Sprintf("%c%d", a.kind, a.width)]}
	switch {
	case d.DType != "":
		if a.bigEndian {
			d.Decode = frames.SwapBytes
		}
	case a.isText():
		d.DType, d.Decode = timef.String, each(a, a.text)
	case a.kind == 'b':
		d.DType, d.Decode = timef.Bool, each(a, func(element []byte) bool { return element[0] != 0 })
	case a.kind == 'f':
		d.DType, d.Decode = timef.Float32, each(a, func(element []byte) float32 { return float16.Frombits(uint16(a.bits(element))).Float32() })
	default:
		return a.narrow(f, opts)
	}
	return d, nil
}

// narrow finds a dtype for 64-bit integers, which TimeF lacks.
func (a *array) narrow(f *raw.File, opts *raw.Options) (frames.Decoded, error) {
	small, inexact := true, ""
	err := a.data.Scan(a.width, func(elements []byte) {
		for element := range slices.Chunk(elements, a.width) {
			value := a.wide(element)
			small = small && value >= math.MinInt32 && value <= math.MaxInt32
			if inexact == "" && math.Abs(value) >= 1<<53 && a.integerText(element) != fmt.Sprintf("%.0f", value) {
				inexact = a.integerText(element)
			}
		}
	})
	switch {
	case err != nil:
		return frames.Decoded{}, err
	case small:
		return frames.Decoded{Width: a.width, DType: timef.Int32, Decode: each(a, func(e []byte) int32 { return int32(a.bits(e)) })}, nil
	case inexact != "" && !opts.Rounds():
		return frames.Decoded{}, fmt.Errorf("%s holds the integer %s, which no TimeF dtype holds exactly; "+
			"subtract an offset first, or accept the nearest float64 with --round-integers", a.name, inexact)
	case inexact != "":
		f.Notef("integers of %s were rounded to float64 (--round-integers)", a.name)
	}
	return frames.Decoded{Width: a.width, DType: timef.Float64, Decode: each(a, a.wide)}, nil
}

func each[T tensor.Element](a *array, decode func(element []byte) T) func(*tensor.Tensor, []byte) {
	return func(values *tensor.Tensor, elements []byte) {
		decoded := tensor.Data[T](values)
		for i := range decoded {
			decoded[i] = decode(elements[i*a.width : (i+1)*a.width])
		}
	}
}

func (a *array) bits(element []byte) (bits uint64) {
	for i, b := range element {
		if a.bigEndian {
			i = len(element) - 1 - i
		}
		bits |= uint64(b) << (8 * i)
	}
	return bits
}

// wide returns a 64-bit integer as the nearest float.
func (a *array) wide(element []byte) float64 {
	if a.kind == 'u' {
		return float64(a.bits(element))
	}
	return float64(int64(a.bits(element)))
}

func (a *array) integerText(element []byte) string {
	if a.kind == 'u' {
		return fmt.Sprint(a.bits(element))
	}
	return fmt.Sprint(int64(a.bits(element)))
}

func (a *array) text(element []byte) string {
	if a.kind == 'S' {
		return text.Escaped(string(bytes.TrimRight(element, "\x00")))
	}
	var runes strings.Builder
	for character := range slices.Chunk(element, 4) {
		runes.WriteRune(rune(a.bits(character)))
	}
	return strings.TrimRight(runes.String(), "\x00")
}

// scalar returns the array's element at an index as the value of a field, or nil for NaN.
func (a *array) scalar(index int64) (any, error) {
	var value any
	err := a.data.Slice(index*int64(a.width), int64(a.width)).Scan(a.width, func(element []byte) {
		bits := a.bits(element[:min(8, len(element))])
		switch spare := 64 - 8*a.width; {
		case a.isText():
			value = a.text(element)
		case a.kind == 'b':
			value = bits != 0
		case a.kind == 'i':
			value = int64(bits<<spare) >> spare
		case a.kind == 'u' && bits <= math.MaxInt64:
			value = int64(bits)
		case a.kind == 'u':
			value = a.integerText(element)
		case a.width == 2:
			value = float64(float16.Frombits(uint16(bits)).Float32())
		case a.width == 4:
			value = float64(math.Float32frombits(uint32(bits)))
		default:
			value = math.Float64frombits(bits)
		}
	})
	if number, ok := value.(float64); ok && math.IsNaN(number) {
		return nil, err
	}
	return value, err
}

// perRecord returns the field that an array gives each record: its element, or from a row of zeros and ones the
// positions of the ones.
func (a *array) perRecord(ctx context.Context, store *frames.Store) (func(record int64) (any, error), error) {
	if product(a.shape[1:]) == 1 {
		return a.scalar, nil
	}
	rows, err := a.along(ctx, store, 0)
	return func(record int64) (any, error) {
		row, positions := rows.at(record), []string{}
		for i := range row.shape[0] {
			switch value, err := row.scalar(i); {
			case err != nil:
				return nil, err
			case value == true || value == int64(1) || value == 1.0:
				positions = append(positions, fmt.Sprint(i))
			case value != false && value != int64(0) && value != 0.0:
				return nil, fmt.Errorf("%s holds %v in row %d, but labels with several columns must be zeros and ones", a, value, record)
			}
		}
		return positions, nil
	}, err
}
