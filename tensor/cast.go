package tensor

import "fmt"

// Cast converts the elements to dtype as Go's conversions do; a number is true unless it is zero. It returns t
// itself if it has that dtype already. Strings convert to and from nothing else.
func (t *Tensor) Cast(dtype DType) (*Tensor, error) {
	if dtype == t.dtype {
		return t, nil
	}
	if dtype == String || t.dtype == String {
		return nil, fmt.Errorf("cannot cast %s to %s", t.dtype, dtype)
	}
	cast := Zeros(dtype, t.shape...)
	cast.valid = t.valid
	switch src := t.Data().(type) {
	case []bool:
		castInto(cast, t.Bytes())
	case []int8:
		castInto(cast, src)
	case []int16:
		castInto(cast, src)
	case []int32:
		castInto(cast, src)
	case []int64:
		castInto(cast, src)
	case []uint8:
		castInto(cast, src)
	case []uint16:
		castInto(cast, src)
	case []uint32:
		castInto(cast, src)
	case []uint64:
		castInto(cast, src)
	case []float32:
		castInto(cast, src)
	case []float64:
		castInto(cast, src)
	}
	return cast, nil
}

func castInto[S number](t *Tensor, src []S) {
	switch dst := t.Data().(type) {
	case []bool:
		for i, value := range src {
			dst[i] = value != 0
		}
	case []int8:
		convert(dst, src)
	case []int16:
		convert(dst, src)
	case []int32:
		convert(dst, src)
	case []int64:
		convert(dst, src)
	case []uint8:
		convert(dst, src)
	case []uint16:
		convert(dst, src)
	case []uint32:
		convert(dst, src)
	case []uint64:
		convert(dst, src)
	case []float32:
		convert(dst, src)
	case []float64:
		convert(dst, src)
	}
}

func convert[D, S number](dst []D, src []S) {
	for i, value := range src {
		dst[i] = D(value)
	}
}
