package cell

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/unicode/norm"
)

// Trim removes white space, no-break spaces, byte-order marks and the NULs that pad fixed-width exports.
func Trim(text []byte) []byte {
	if HasPlainEnds(text) {
		return text
	}
	return bytes.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\x1a' || r == '\ufeff' || r == '\u200b'
	})
}

// HasPlainEnds reports whether a cell starts and ends with visible ASCII. Unlike [Trim], it can be inlined.
func HasPlainEnds(text []byte) bool {
	return len(text) > 0 && text[0]-'!' < 94 && text[len(text)-1]-'!' < 94
}

// Text returns a cell as a string with composed accents, so that a word equals itself however it was typed.
func Text(text []byte) string { return norm.NFC.String(string(text)) }

// IsNull reports whether a trimmed cell is empty, or missing in a spelling that is no word of any language.
// It is the test for columns of text, where "None" and "-" may be values.
func IsNull(text []byte) bool {
	switch string(text) {
	case "", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", `\N`:
		return true
	}
	return false
}

// IsMissing reports whether a trimmed cell is one of the usual spellings of a missing number or date.
func IsMissing(text []byte) bool {
	var buffer [16]byte
	if len(text) > len(buffer) {
		return false
	}
	lower := buffer[:len(text)]
	for i, c := range text {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower) {
	case "", "na", "n/a", "n.a.", "n.a", "n/d", "n.d.", "<na>", "nan", "-nan", "+nan", "nat", "null", "(null)", "<null>",
		"none", "nil", "<nil>", "undefined", "missing", `\n`, "?", ".", "..", "...", "-", "--", "---", ":", "***", "****", "\u2013", "\u2014",
		"1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan", "nan(ind)", "-nan(ind)",
		"#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#nv", "#wert!":
		return true
	}
	return false
}

// Bool reads true or false in any letter case.
func Bool(text []byte) (value, ok bool) {
	value = bytes.EqualFold(text, []byte("true"))
	return value, value || bytes.EqualFold(text, []byte("false"))
}

// Quote returns a cell for a message, in quotes and cut short if it is long.
func Quote(text []byte) string {
	const longest = 60
	if len(text) <= longest {
		return strconv.Quote(string(text))
	}
	end := longest
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(string(text[:end]) + "…")
}

// Count writes a number for a message, with its noun in the plural if need be: "1,200 rows".
func Count[N int | int64](n N, noun string) string {
	digits := humanize.Comma(int64(n))
	if n == 1 || noun[len(noun)-1] == 's' {
		return digits + " " + noun
	}
	return digits + " " + noun + "s"
}

// Shorten cuts the middle out of a text that is too long for a message.
func Shorten(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest/2]+"…"+text[len(text)-longest/2:], "")
}

// IsPadded reports whether a number begins with a zero that it would lose, as 007 and 038.9 do.
func IsPadded(text []byte) bool { return len(text) > 1 && text[0] == '0' && text[1]-'0' <= 9 }
