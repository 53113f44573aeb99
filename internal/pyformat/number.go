package pyformat

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/pyrepr"
)

func (s *spec) suitsInteger(n *big.Int) bool {
	if s.verb == 'c' && (s.sign != 0 || s.alternate || n.BitLen() > 31 || !utf8.ValidRune(rune(n.Int64()))) {
		return false
	}
	return s.verb != 's' && s.precision < 0 && !s.noNegativeZero
}

func (s *spec) integer(n *big.Int) string {
	if s.verb == 'c' {
		return s.number(false, "", "", string(rune(n.Int64())))
	}
	base, prefix := 10, ""
	if at := strings.IndexByte("boxX", s.verb); at >= 0 {
		if base = [...]int{2, 8, 16, 16}[at]; s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	whole := strings.TrimPrefix(n.Text(base), "-")
	if s.verb == 'X' {
		whole = strings.ToUpper(whole)
	}
	return s.number(n.Sign() < 0, prefix, whole, "")
}

func (s *spec) float(x float64) string {
	isNegative := math.Signbit(x) && !math.IsNaN(x)
	if x = math.Abs(x); s.verb == '%' {
		x *= 100
	}
	var text string
	switch {
	case math.IsNaN(x):
		text = "nan"
	case math.IsInf(x, 0):
		text = "inf"
	default:
		text = s.finite(x)
		if mantissa, _, _ := strings.Cut(text, "e"); s.noNegativeZero && strings.Trim(mantissa, "0.") == "" {
			isNegative = false
		}
	}
	if s.isVerb("EFG") {
		text = strings.ToUpper(text)
	} else if s.verb == '%' {
		text += "%"
	}
	tail := strings.TrimLeft(text, digits)
	return s.number(isNegative, "", text[:len(text)-len(tail)], tail)
}

// finite formats a number that is not negative.
func (s *spec) finite(x float64) string {
	precision := s.precision
	if precision < 0 && s.verb != 0 {
		precision = 6
	}
	var text string
	switch {
	case s.isVerb("eE"):
		text = strconv.FormatFloat(x, 'e', precision, 64)
	case s.isVerb("fF%"):
		text = strconv.FormatFloat(x, 'f', precision, 64)
	default:
		text = s.general(x, precision)
	}
	if s.alternate && !strings.Contains(text, ".") {
		mantissa, exponent := cutExponent(text)
		return mantissa + "." + exponent
	}
	return text
}

// general formats with so many significant digits, or as repr does if precision is negative. Without a type, a number
// in fixed notation keeps a digit after its point.
func (s *spec) general(x float64, precision int) string {
	if precision < 0 {
		return string(pyrepr.AppendFloat(nil, x))
	}
	limit := max(precision, 1)
	decimals := limit - 1
	if s.verb == 0 {
		limit--
	}
	mantissa, exponent := cutExponent(strconv.FormatFloat(x, 'e', decimals, 64))
	if power, _ := strconv.Atoi(exponent[1:]); power >= -4 && power < limit {
		mantissa, exponent = strconv.FormatFloat(x, 'f', decimals-power, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.verb == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + exponent
}

func cutExponent(text string) (mantissa, exponent string) {
	if at := strings.IndexByte(text, 'e'); at >= 0 {
		return text[:at], text[at:]
	}
	return text, ""
}

// number lays out a sign, a prefix such as 0x, the digits that may be grouped, and what follows them.
func (s *spec) number(isNegative bool, prefix, whole, tail string) string {
	if isNegative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	align := cmp.Or(s.align, '>')
	if s.zeroPads && s.align == 0 {
		align = '='
	}
	if s.separator != 0 && whole != "" {
		width := 0
		if s.fill == "0" && align == '=' {
			width = s.width - len(prefix) - len(tail)
		}
		whole = s.group(whole, width)
	}
	return s.pad(prefix, whole+tail, align)
}

// group adds separators to digits, and leading zeros until the result has at least the width.
func (s *spec) group(whole string, width int) string {
	size := 3
	if s.isVerb("boxX") {
		size = 4
	}
	if count := width - (width-1)/(size+1); count > len(whole) {
		whole = strings.Repeat("0", count-len(whole)) + whole
	}
	var out strings.Builder
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%size == 0 {
			out.WriteByte(s.separator)
		}
		out.WriteByte(whole[i])
	}
	return out.String()
}
