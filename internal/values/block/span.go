package block

import (
	"errors"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// ErrCode reports a code that its dictionary does not have.
var ErrCode = errors.New("a value points past the end of its dictionary")

// Span is a run of a block's elements. What lies under a null has no meaning.
type Span struct {
	Len int
	// Valid is false at a null element. It is nil if the whole block has none.
	Valid []bool

	values Vector // the elements, or their dictionary
	codes  []uint16
}

// DType returns the type in which the elements are stored.
func (s *Span) DType() tensor.DType { return s.values.DType }

// Booleans shares the elements of a span that holds booleans without codes.
func (s *Span) Booleans() []bool { return View[bool](s.values.Bytes) }

// Replace gives the span other elements, as many as it has.
func (s *Span) Replace(values Vector) { s.values, s.codes = values, nil }

// CopyTo writes the elements to dst, which has their dtype and number.
func (s *Span) CopyTo(dst Vector) error {
	switch {
	case s.codes == nil:
		dst.Copy(s.values)
		return nil
	case dst.DType == tensor.String:
		return Lookup(dst.Strings, s.values.Strings, s.codes)
	}
	switch dst.DType.Size() {
	case 1:
		return Lookup(dst.Bytes, s.values.Bytes, s.codes)
	case 2:
		return Lookup(View[uint16](dst.Bytes), View[uint16](s.values.Bytes), s.codes)
	case 4:
		return lookup32(View[uint32](dst.Bytes), View[uint32](s.values.Bytes), s.codes)
	default:
		return Lookup(View[uint64](dst.Bytes), View[uint64](s.values.Bytes), s.codes)
	}
}

// Floats converts the elements of a span that does not hold strings into dst, which has their number.
func Floats[D float32 | float64](dst []D, s *Span) error {
	own := Vector{DType: tensor.Float32, Bytes: View[byte](dst)}
	if len(own.Bytes) == 8*len(dst) {
		own.DType = tensor.Float64
	}
	switch s.values.DType {
	case own.DType:
		return s.CopyTo(own)
	case tensor.Int8:
		return convert[D, int8](dst, s)
	case tensor.Int16:
		return convert[D, int16](dst, s)
	case tensor.Int32:
		return convert[D, int32](dst, s)
	case tensor.Int64:
		return convert[D, int64](dst, s)
	case tensor.Uint16:
		return convert[D, uint16](dst, s)
	case tensor.Uint32:
		return convert[D, uint32](dst, s)
	case tensor.Uint64:
		return convert[D, uint64](dst, s)
	case tensor.Float32:
		return convert[D, float32](dst, s)
	case tensor.Float64:
		return convert[D, float64](dst, s)
	default:
		return convert[D, uint8](dst, s)
	}
}

// Stream is [Floats] for a dst that is too large for the processor's cache. It also reports whether it knows that no
// value is NaN. Other goroutines may read dst after a store fence.
func Stream(dst []float32, s *Span) (isFreeOfNaN bool, err error) {
	if s.codes == nil || s.values.DType != tensor.Float32 {
		return false, Floats(dst, s)
	}
	hasNaN, err := stream(dst, View[float32](s.values.Bytes), s.codes)
	return !hasNaN, err
}

func streamGo(dst, dictionary []float32, codes []uint16) (hasNaN bool, err error) {
	err = Lookup(dst, dictionary, codes)
	return slices.ContainsFunc(dst[:len(codes)], func(value float32) bool { return value != value }), err
}

func convert[D, S Number](dst []D, s *Span) error {
	values := View[S](s.values.Bytes)
	if s.codes == nil {
		Convert(dst, values)
		return nil
	}
	dst = dst[:len(s.codes)]
	for i, code := range s.codes {
		if int(code) >= len(values) {
			return ErrCode
		}
		dst[i] = D(values[code])
	}
	return nil
}

// Convert casts each element of src into dst.
func Convert[D, S Number](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = D(value)
	}
}

// Lookup writes the dictionary's entry for each code to dst.
func Lookup[T any, C uint16 | uint32](dst, dictionary []T, codes []C) error {
	dst = dst[:len(codes)]
	for i, code := range codes {
		if int(code) >= len(dictionary) {
			return ErrCode
		}
		dst[i] = dictionary[code]
	}
	return nil
}
