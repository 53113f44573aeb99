package pyrepr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendQuoted writes a Python literal of the characters that decode finds in s, or of its bytes if decode is nil.
// A bytearray escapes apostrophes even between double quotes.
func AppendQuoted(out []byte, s string, decode func(string) (rune, int), isByteArray bool) []byte {
	quote := byte('\'')
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	out = append(out, quote)
	for s != "" {
		r, size := rune(s[0]), 1
		if decode != nil {
			r, size = decode(s)
		}
		switch {
		case r == rune(quote) || r == '\\' || r == '\'' && isByteArray:
			out = append(out, '\\', byte(r))
		case r == '\t' || r == '\n' || r == '\r':
			out = append(out, '\\', "tnr"[strings.IndexRune("\t\n\r", r)])
		case unicode.IsPrint(r) && (decode != nil || r <= unicode.MaxASCII):
			out = utf8.AppendRune(out, r)
		default:
			out = AppendEscape(out, r)
		}
		s = s[size:]
	}
	return append(out, quote)
}

// AppendEscape writes the shortest escape of a character by its number.
func AppendEscape(out []byte, r rune) []byte {
	switch {
	case r <= 0xff:
		return fmt.Appendf(out, `\x%02x`, r)
	case r <= 0xffff:
		return fmt.Appendf(out, `\u%04x`, r)
	}
	return fmt.Appendf(out, `\U%08x`, r)
}
