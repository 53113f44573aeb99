// Package cell reads the text of one table cell: a number in any of its usual notations, a missing value, a
// boolean, or a list.
package cell

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// Kind says how a number was written.
type Kind uint8

// The kinds of number.
const (
	NotNumber Kind = iota
	// Whole has neither a decimal mark nor an exponent.
	Whole
	// Real has one of them.
	Real
	// Inexact is a whole number that a float64 does not hold. Its value is the nearest one.
	Inexact
)

// maxDigits is the most decimal digits that always fit in a uint64.
const maxDigits = 19

// Plain reads a number as programs write it: a sign, digits, the decimal mark and an exponent. The value is
// correctly rounded, so it equals that of strconv.ParseFloat and of Python's float.
func Plain(text []byte, mark byte) (float64, Kind) {
	value, kind, n := Prefix(text, mark)
	if n != len(text) {
		return 0, NotNumber
	}
	return value, kind
}

// Prefix is [Plain] for the number at the start of text. It also returns how many bytes that takes.
func Prefix(text []byte, mark byte) (value float64, kind Kind, n int) {
	if len(text) == 0 {
		return 0, NotNumber, 0
	}
	negative := text[0] == '-'
	if negative || text[0] == '+' {
		n++
	}
	first := n
	var mantissa uint64
	for ; n < len(text) && text[n]-'0' <= 9; n++ {
		mantissa = mantissa*10 + uint64(text[n]-'0')
	}
	digits, exponent, kind := n-first, 0, Whole
	if n < len(text) && text[n] == mark {
		point := n + 1
		mantissa, n = appendDigits(mantissa, text, point)
		digits, exponent, kind = digits+n-point, point-n, Real
	}
	if digits == 0 {
		return 0, NotNumber, 0
	}
	if digits > maxDigits {
		digits -= leadingZeros(text[first:n])
	}
	if n < len(text) && text[n]|0x20 == 'e' {
		if power, end := scanExponent(text, n+1); end > 0 {
			exponent, n, kind = exponent+power, end, Real
		}
	}
	switch {
	case digits > maxDigits || exponent > 0 || -exponent >= len(powersOfFive) || kind == Whole && mantissa > 1<<53:
		value, kind = convertSlowly(text[first:n], mark, kind)
	case exponent == 0 || mantissa == 0:
		value = float64(mantissa)
	default:
		value = divideByPowerOfTen(mantissa, -exponent)
	}
	if negative {
		value = -value
	}
	return value, kind, n
}

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16}

// digitsFrom returns eight bytes of text with the code of '0' taken from each.
func digitsFrom(text []byte) uint64 { return binary.LittleEndian.Uint64(text) ^ 0x3030303030303030 }

// nonDigits is not 0 in the first byte of a word from [digitsFrom] that is no digit, and is 0 before it.
func nonDigits(word uint64) uint64 { return (word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0 }

// valueOfDigits reads eight digits, of which the lowest byte has the first.
func valueOfDigits(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00FF00FF00FF00FF
	word = (word * (100<<16 + 1) >> 16) & 0x0000FFFF0000FFFF
	return word * (10000<<32 + 1) >> 32
}

// Within is [Plain] for text[start:end]. It reads the bytes around those too, which lets it take the usual
// number, of up to seven digits before the mark and sixteen after it, without a loop.
func Within(text []byte, start, end int, mark byte) (float64, Kind) {
	if end < 16 || start+9 > len(text) {
		return Plain(text[start:end], mark)
	}
	var sign uint64
	if text[start] == '-' {
		sign = 1
	}
	first := start + int(sign)
	word := digitsFrom(text[first:])
	count := bits.TrailingZeros64(nonDigits(word)) / 8
	mantissa, decimals := valueOfDigits(word<<((64-8*count)&63)), end-first-count-1
	if count == 0 || decimals < -1 {
		return Plain(text[start:end], mark)
	}
	if decimals == -1 {
		return math.Float64frombits(math.Float64bits(float64(int64(mantissa))) | sign<<63), Whole
	}
	if uint(decimals-1) >= 16 || count+decimals > maxDigits || text[first+count] != mark {
		return Plain(text[start:end], mark)
	}
	tail := text[end-16 : end]
	low, high := digitsFrom(tail[8:]), uint64(0)
	mantissa *= powersOfTen[decimals]
	if decimals <= 8 {
		low &= math.MaxUint64 << ((64 - 8*decimals) & 63)
	} else {
		high = digitsFrom(tail) & (math.MaxUint64 << ((128 - 8*decimals) & 63))
		mantissa += 1e8 * valueOfDigits(high)
	}
	if nonDigits(low)|nonDigits(high) != 0 {
		return Plain(text[start:end], mark)
	}
	// Two floats that are exact have a correctly rounded quotient.
	mantissa += valueOfDigits(low)
	value := float64(int64(mantissa)) / float64(int64(powersOfTen[decimals]))
	if mantissa > 1<<53 {
		value = divideByPowerOfTen(mantissa, decimals)
	}
	return math.Float64frombits(math.Float64bits(value) | sign<<63), Real
}

// appendDigits continues mantissa with the digits at text[n:], eight at a time, and returns where they end.
func appendDigits(mantissa uint64, text []byte, n int) (uint64, int) {
	for n+8 <= len(text) {
		word := digitsFrom(text[n:])
		count := bits.TrailingZeros64(nonDigits(word)) / 8
		mantissa, n = mantissa*powersOfTen[count]+valueOfDigits(word<<(64-8*count)), n+count
		if count < 8 {
			return mantissa, n
		}
	}
	for ; n < len(text) && text[n]-'0' <= 9; n++ {
		mantissa = mantissa*10 + uint64(text[n]-'0')
	}
	return mantissa, n
}

func leadingZeros(number []byte) (count int) {
	for _, c := range number {
		if c == '0' {
			count++
		} else if c-'0' <= 9 {
			break
		}
	}
	return count
}

// scanExponent reads the signed digits at text[n:]. The end is 0 if there are none.
func scanExponent(text []byte, n int) (power, end int) {
	sign := 1
	if n < len(text) && (text[n] == '-' || text[n] == '+') {
		if text[n] == '-' {
			sign = -1
		}
		n++
	}
	for ; n < len(text) && text[n]-'0' <= 9; n++ {
		power, end = min(power*10+int(text[n]-'0'), 1<<27), n+1
	}
	return sign * power, end
}

var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for k := 1; k < len(powers); k++ {
		powers[k] = 5 * powers[k-1]
	}
	return powers
}()

// divideByPowerOfTen rounds mantissa / 10^k correctly. The integer quotient has at least 62 bits, and its
// lowest bit records a remainder, so converting it rounds only once.
func divideByPowerOfTen(mantissa uint64, k int) float64 {
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(powersOfFive[k])
	mantissa <<= up
	quotient, remainder := bits.Div64(mantissa>>2, mantissa<<62, powersOfFive[k]<<down)
	scale := math.Float64frombits(uint64(1023+down-up-62-k) << 52)
	return float64(int64(quotient|min(remainder, 1))) * scale
}

// convertSlowly converts an unsigned number of any length.
func convertSlowly(number []byte, mark byte, kind Kind) (float64, Kind) {
	var buffer [32]byte
	text := append(buffer[:0], number...)
	for i, c := range text {
		if c == mark {
			text[i] = '.'
		}
	}
	value, _ := strconv.ParseFloat(string(text), 64) // out of range gives an infinity, as in Python
	if kind == Whole && strconv.FormatFloat(value, 'f', 0, 64) != string(text[leadingZeros(text):]) {
		kind = Inexact
	}
	return value, kind
}
