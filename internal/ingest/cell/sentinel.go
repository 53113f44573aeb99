package cell

import (
	"math"
	"slices"

	"github.com/timeloom/timeloom/tensor"
)

// Sentinels are the numbers that stand for a missing value.
type Sentinels []float64

// SentinelsOf returns those of the spellings of --missing that are numbers, with either decimal mark.
func SentinelsOf(spellings []string) (sentinels Sentinels) {
	for _, spelling := range spellings {
		if value, ok := eitherMark(Trim([]byte(spelling))); ok {
			sentinels = append(sentinels, value, float64(float32(value))) // A float32 holds -999.9 only roughly.
		}
	}
	return sentinels
}

// eitherMark reads a number with a decimal point, or with a comma that cannot stand between thousands.
func eitherMark(text []byte) (float64, bool) {
	value, kind := Plain(text, '.')
	if kind == NotNumber && MarksOf(text) == Comma {
		value, kind = Number(text, ',')
	} else if infinity, _ := Number(text, '.'); math.IsInf(infinity, 0) {
		return infinity, true
	}
	return value, kind != NotNumber
}

// Spells reports whether a trimmed cell is one of the numbers.
func (s Sentinels) Spells(text []byte) bool {
	if len(s) == 0 {
		return false
	}
	value, ok := eitherMark(text)
	return ok && slices.Contains(s, value)
}

// Null returns a vector with nulls in place of the numbers.
func (s Sentinels) Null(values *tensor.Tensor) *tensor.Tensor {
	if len(s) == 0 || values.DType() == tensor.Bool {
		return values
	}
	wide, err := values.Cast(tensor.Float64)
	if err != nil {
		return values
	}
	valid := make([]bool, values.Len())
	for i, value := range tensor.Data[float64](wide) {
		valid[i] = !values.IsNull(i) && !slices.Contains(s, value)
	}
	if !slices.Contains(valid, false) {
		return values
	}
	return values.WithValidity(valid)
}
