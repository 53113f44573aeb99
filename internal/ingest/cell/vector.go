package cell

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// Vector collects the numbers of one series.
type Vector struct {
	// Missing lists more spellings of a missing value, and Rounds, if set, allows integers that a float64 does not hold.
	Missing []string
	Rounds  func() bool

	values []float64
	valid  []bool
}

// Len returns the number of values so far.
func (v *Vector) Len() int { return len(v.values) }

// Append adds a value, or a missing one if valid is false.
func (v *Vector) Append(value float64, valid bool) {
	if !valid && v.valid == nil {
		v.valid = slices.Repeat([]bool{true}, len(v.values))
	}
	if v.valid != nil {
		v.valid = append(v.valid, valid)
	}
	v.values = append(v.values, value)
}

// AppendText adds a number with a decimal point, or a missing value. The error continues a message that names the place.
func (v *Vector) AppendText(text []byte) error {
	text = Trim(text)
	value, kind := Plain(text, '.')
	if kind == NotNumber && MarksOf(text) != Ambiguous {
		value, kind = Number(text, '.')
	}
	return v.AppendNumber(text, value, kind)
}

// AppendNumber is [Vector.AppendText] for a trimmed cell that has been read in a notation of the caller's.
func (v *Vector) AppendNumber(text []byte, value float64, kind Kind) error {
	switch {
	case kind == NotNumber && IsMissing(text), len(v.Missing) > 0 && v.isDeclaredMissing(text, value, kind):
		v.Append(0, false)
	case kind == NotNumber:
		return fmt.Errorf("%s is text among numbers; correct it, or declare it missing with --missing", Quote(text))
	case kind == Inexact && (v.Rounds == nil || !v.Rounds()):
		return InexactError(text)
	default:
		v.Append(value, true)
	}
	return nil
}

func (v *Vector) isDeclaredMissing(text []byte, value float64, kind Kind) bool {
	return slices.ContainsFunc(v.Missing, func(spelling string) bool {
		sentinel, isNumber := eitherMark([]byte(spelling))
		return spelling == string(text) || kind != NotNumber && isNumber && value == sentinel
	})
}

// AppendAll adds the values between separators. The error names the value at fault.
func (v *Vector) AppendAll(text []byte, separator byte) error {
	v.values = slices.Grow(v.values, bytes.Count(text, []byte{separator})+1)
	for more := true; more; {
		text = bytes.TrimLeft(text, " ")
		value, kind, n := Prefix(text, '.')
		var err error
		if kind != NotNumber && n < len(text) && text[n] == separator {
			err, text = v.AppendNumber(text[:n], value, kind), text[n+1:]
		} else {
			var item []byte
			item, text, more = bytes.Cut(text, []byte{separator})
			err = v.AppendText(item)
		}
		if err != nil {
			return fmt.Errorf("value %d: %w", v.Len()+1, err)
		}
	}
	return nil
}

// TrimEnd removes the missing values at the end, and returns how many there were.
func (v *Vector) TrimEnd() (removed int) {
	for n := len(v.valid); n > 0 && !v.valid[n-1]; n-- {
		v.values, v.valid, removed = v.values[:n-1], v.valid[:n-1], removed+1
	}
	return removed
}

// Take returns the values as a float64 vector and leaves v empty.
func (v *Vector) Take() *tensor.Tensor {
	values := tensor.New(v.values)
	if slices.Contains(v.valid, false) {
		values = values.WithValidity(v.valid)
	}
	v.values, v.valid = nil, nil
	return values
}

// InexactError continues a message about an integer that no TimeF dtype holds.
func InexactError(text []byte) error {
	return fmt.Errorf("no TimeF dtype holds the integer %s exactly; --round-integers stores the nearest float64", Shorten(string(text), 60))
}
