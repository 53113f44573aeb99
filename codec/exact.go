package codec

import (
	"math"
	"math/big"
	"time"
)

// exactInt returns a portable number that is whole and lies in [low, high].
func exactInt(value any, low, high int64) (int64, bool) {
	switch v := value.(type) {
	case int64:
		return v, low <= v && v <= high
	case float64:
		if v == math.Trunc(v) && v >= math.MinInt64 && v < math.MaxInt64 {
			return exactInt(int64(v), low, high)
		}
	}
	return 0, false
}

// exactFloat returns a portable number for a column of 32 or 64 bits. A float may be rounded to 32 bits, as that is
// what such a column is for, but not to infinity. An integer must stay what it is.
func exactFloat(value any, bits int) (float64, bool) {
	var f float64
	var accuracy big.Accuracy
	switch v := value.(type) {
	case float64:
		return v, bits == 64 || math.IsInf(v, 0) || !math.IsInf(float64(float32(v)), 0)
	case int64:
		if f = float64(v); f >= math.MaxInt64 || int64(f) != v {
			return 0, false
		}
	case uint64:
		f, accuracy = new(big.Int).SetUint64(v).Float64()
	case *big.Int:
		f, accuracy = v.Float64()
	default:
		return 0, false
	}
	return f, accuracy == big.Exact && (bits == 64 || float64(float32(f)) == f)
}

// exactDecimal returns the unscaled form of a portable integer or Decimal, if precision and scale hold all its digits.
func exactDecimal(value any, precision, scale int) (*big.Int, bool) {
	var d Decimal
	switch v := value.(type) {
	case Decimal:
		d = v
	case int64:
		d.Unscaled = big.NewInt(v)
	case uint64:
		d.Unscaled = new(big.Int).SetUint64(v)
	case *big.Int:
		d.Unscaled = v
	default:
		return nil, false
	}
	n, rest := new(big.Int), new(big.Int)
	if scale >= d.Scale {
		n.Mul(d.unscaled(), powerOfTen(scale-d.Scale))
	} else {
		n.QuoRem(d.unscaled(), powerOfTen(d.Scale-scale), rest)
	}
	return n, rest.Sign() == 0 && n.CmpAbs(powerOfTen(precision)) < 0
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// exactTicks counts the units from 1970 to t, if that is a whole number that fits.
func exactTicks(t time.Time, unit time.Duration) (int64, bool) {
	ticks := t.Unix()*int64(time.Second/unit) + int64(t.Nanosecond())/int64(unit)
	return ticks, timeOf(ticks, unit).Equal(t)
}

func timeOf(ticks int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(unit)).UTC()
}

// exactStamp is exactTicks for a portable value and a column with or without a zone. An integer is a count of ticks
// already. A zoneless time does not fit a column with a zone, because its instant is unknown.
func exactStamp(value any, unit time.Duration, zoned bool) (int64, bool) {
	switch v := value.(type) {
	case time.Time:
		return exactTicks(v, unit)
	case LocalTime:
		ticks, ok := exactTicks(v.wallClock(), unit)
		return ticks, ok && !zoned
	case int64:
		return v, true
	}
	return 0, false
}

// exactTimeOfDay counts the units since midnight.
func exactTimeOfDay(value any, unit time.Duration) (int64, bool) {
	if v, ok := value.(TimeOfDay); ok && v >= 0 && time.Duration(v)%unit == 0 {
		value = int64(time.Duration(v) / unit)
	}
	return exactInt(value, 0, int64(24*time.Hour/unit)-1)
}

func exactDays(value any) (int64, bool) {
	if v, ok := value.(Date); ok {
		value = v.days()
	}
	return exactInt(value, math.MinInt32, math.MaxInt32)
}
