package cell

import (
	"bytes"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Number reads what [Plain] reads, and numbers as people and spreadsheets write them: grouped thousands, a
// typographic, trailing or bracketed minus, full-width digits, Fortran exponents and infinities.
func Number(text []byte, mark byte) (float64, Kind) {
	if value, kind := Plain(text, mark); kind != NotNumber {
		return value, kind
	}
	var buffer [64]byte
	if len(text) == 0 || len(text) > len(buffer) {
		return 0, NotNumber
	}
	text = append(buffer[:0], text...)
	if !isASCII(text) {
		text = []byte(typography.Replace(width.Narrow.String(string(text))))
	}
	text, sign := cutSign(text)
	if bytes.EqualFold(text, []byte("inf")) || bytes.EqualFold(text, []byte("infinity")) || string(text) == "1.#INF" {
		return math.Inf(int(sign)), Real
	}
	if len(text) == 0 || text[0]-'0' > 9 && text[0] != mark {
		return 0, NotNumber
	}
	if d := bytes.IndexAny(text, "dD"); d > 0 && d+1 < len(text) && (text[d+1] == '+' || text[d+1] == '-') {
		text[d] = 'e'
	}
	value, kind := Plain(ungroup(text, mark), mark)
	return sign * value, kind
}

var typography = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ",
	"\u2019", "'", "\u221e", "inf")

func isASCII(text []byte) bool {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func cutSign(text []byte) (rest []byte, sign float64) {
	last := len(text) - 1
	switch {
	case last < 1:
		return text, 1
	case text[0] == '+':
		return text[1:], 1
	case text[0] == '-':
		return text[1:], -1
	case text[last] == '-':
		return text[:last], -1
	case text[0] == '(' && text[last] == ')':
		return text[1:last], -1
	}
	return text, 1
}

// ungroup removes the marks between thousands, in place. It returns nil if they stand in the wrong places.
func ungroup(text []byte, mark byte) []byte {
	lead := digitsAt(text)
	if lead == len(text) || text[lead] == mark || strings.IndexByte(",. '", text[lead]) < 0 {
		return text
	}
	if lead == 0 || lead > 3 || text[0] == '0' {
		return nil
	}
	separator, out, rest, size := text[lead], text[:lead], text[lead:], 0
	for len(rest) > 0 && rest[0] == separator {
		// Indian numbers have groups of two before the last.
		if size = digitsAt(rest[1:]); size != 3 && (size != 2 || separator != ',') {
			return nil
		}
		out, rest = append(out, rest[1:1+size]...), rest[1+size:]
	}
	if size != 3 || len(rest) > 0 && rest[0] != mark {
		return nil
	}
	return append(out, rest...)
}

func digitsAt(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// Marks is the set of decimal marks under which a text is a number.
type Marks uint8

// The sets of marks.
const (
	Point Marks = 1 << iota
	Comma
	// Ambiguous is 1,234 or 1.234, whose value depends on the mark.
	Ambiguous
	// Unmarked has the same value under both marks.
	Unmarked
)

// MarksOf returns one of the constants of [Marks], or 0 if text is no number.
func MarksOf(text []byte) Marks {
	withPoint, pointKind := Number(text, '.')
	withComma, commaKind := Number(text, ',')
	switch {
	case pointKind == NotNumber && commaKind == NotNumber:
		return 0
	case commaKind == NotNumber:
		return Point
	case pointKind == NotNumber:
		return Comma
	case withPoint != withComma:
		return Ambiguous
	}
	return Unmarked
}

// CutUnit splits "12.5 kg", "40%" or "-$3" into the number and the unit beside it. A word must stand apart
// from a whole number, since "3A" is more likely a name. The unit is empty if there is none, as in "1.5K", where
// the letter may be a factor.
func CutUnit(text []byte) (number, unit []byte) {
	if inner, negative := cutBrackets(text); negative {
		if number, unit = CutUnit(inner); len(unit) > 0 && len(number) > 0 && number[0] != '-' {
			return append([]byte("-"), number...), unit
		}
		return text, nil
	}
	unsigned := bytes.TrimPrefix(text, []byte("-"))
	if sign, size := utf8.DecodeRune(unsigned); unicode.Is(unicode.Sc, sign) {
		minus := text[: len(text)-len(unsigned) : len(text)-len(unsigned)]
		return append(minus, Trim(unsigned[size:])...), unsigned[:size]
	}
	end := bytes.IndexFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.In(r, unicode.Sc, unicode.So) || r == '%' || r == '‰'
	})
	if end <= 0 {
		return text, nil
	}
	number, unit = Trim(text[:end]), text[end:]
	if first, _ := utf8.DecodeRune(unit); unicode.IsLetter(first) && digitsAt(text) == end {
		return text, nil
	}
	switch string(unit) {
	case "k", "bn", "mn", "Mio", "Mio.":
		return text, nil
	case "K", "M", "B":
		if len(number) == end {
			return text, nil
		}
	}
	return number, unit
}

// cutBrackets reads the brackets that accountants put around a negative amount.
func cutBrackets(text []byte) (inner []byte, found bool) {
	if len(text) < 3 || text[0] != '(' || text[1] == '(' || text[len(text)-1] != ')' {
		return text, false
	}
	return text[1 : len(text)-1], true
}
