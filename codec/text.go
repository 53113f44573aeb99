package codec

import (
	"bytes"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/timeloom/timeloom/internal/text"
)

// appendFloatRepr writes f as Python's repr does.
func appendFloatRepr(out []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "nan"...)
	case math.IsInf(f, 1):
		return append(out, "inf"...)
	case math.IsInf(f, -1):
		return append(out, "-inf"...)
	}
	return appendFinite(out, f, 1e-4, 64)
}

// appendFinite writes the shortest digits that give a float of so many bits back,
// with a point or an exponent. It uses an exponent below smallest and from 1e16.
func appendFinite(out []byte, f, smallest float64, bits int) []byte {
	if size := math.Abs(f); size != 0 && (size < smallest || size >= 1e16) {
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	// Measurements mostly have few decimals. Two decimals of at most 15 digits never give the same float, so one that
	// gives f back is the shortest.
	if millionths := math.Round(f * 1e6); bits == 64 && f != 0 && math.Abs(f) < 1e9 && millionths/1e6 == f {
		return appendMillionths(out, int64(millionths))
	}
	out = strconv.AppendFloat(out, f, 'f', -1, bits)
	if f == math.Trunc(f) {
		out = append(out, ".0"...)
	}
	return out
}

func appendMillionths(out []byte, n int64) []byte {
	if n < 0 {
		out, n = append(out, '-'), -n
	}
	out = append(strconv.AppendInt(out, n/1e6, 10), '.')
	for rest := n % 1e6; ; {
		out = append(out, '0'+byte(rest/1e5))
		if rest = rest % 1e5 * 10; rest == 0 {
			return out
		}
	}
}

// appendISO writes a time.Time, LocalTime, Date or TimeOfDay as Python's isoformat does, keeping nanoseconds.
func appendISO(out []byte, value any, separator byte) []byte {
	switch v := value.(type) {
	case Date:
		return v.AppendFormat(out, time.DateOnly)
	case TimeOfDay:
		return appendClock(out, time.Time{}.Add(time.Duration(v)))
	case LocalTime:
		return appendClock(append(v.AppendFormat(out, time.DateOnly), separator), v.Time)
	}
	t := value.(time.Time)
	out = appendClock(append(t.AppendFormat(out, time.DateOnly), separator), t)
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.AppendFormat(out, "-07:00:00")
	}
	return t.AppendFormat(out, "-07:00")
}

func appendClock(out []byte, t time.Time) []byte {
	switch {
	case t.Nanosecond() == 0:
		return t.AppendFormat(out, "15:04:05")
	case t.Nanosecond()%1000 == 0:
		return t.AppendFormat(out, "15:04:05.000000")
	}
	return t.AppendFormat(out, "15:04:05.000000000")
}

// decodeRune is utf8.DecodeRuneInString that also takes a lone surrogate, which Python's text can hold, in the three
// bytes that UTF-8's pattern gives it. The size is 0 for anything else that is invalid.
func decodeRune(s string) (rune, int) {
	if r, size := utf8.DecodeRuneInString(s); r != utf8.RuneError || size == 3 {
		return r, size
	}
	if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && s[2]&0xc0 == 0x80 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.RuneError, 0
}

// appendRune is the inverse of decodeRune.
func appendRune(out []byte, r rune) []byte {
	if r >= 0xd800 && r <= 0xdfff {
		return append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(out, r)
}

func isPythonText(s string) bool {
	if utf8.ValidString(s) {
		return true
	}
	for s != "" {
		_, size := decodeRune(s)
		if size == 0 {
			return false
		}
		s = s[size:]
	}
	return true
}

func notUTF8(s string) error { return unsupported("the text %.40q is not valid UTF-8", s) }

// firstInvalid returns the offset of the first byte that is not UTF-8, or -1.
func firstInvalid(s string) int {
	if utf8.ValidString(s) {
		return -1
	}
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\ufffd") {
			return i
		}
	}
	return -1
}

// readLines passes r on in pieces that end with a line, or with the input. A piece is one allocation, which the
// strings decoded from it share. Lines end with one of the bytes in ends. use returns how much it has used; the rest
// starts the next piece.
func readLines(r io.Reader, ends string, limit int64, use func(piece string, last bool) (int, error)) error {
	r = text.NewReader(r, nil)
	var pending []byte
	for {
		// Reading as much again keeps the work on a long row linear.
		want := max(flushBytes, min(int64(len(pending)), limit-int64(len(pending))+1))
		buffer := bytes.NewBuffer(pending)
		n, err := buffer.ReadFrom(io.LimitReader(r, want))
		if err != nil {
			return err
		}
		pending = buffer.Bytes()
		last, end := n < want, len(pending)
		if !last { // not after the last byte, which may be the CR of a CRLF
			end = bytes.LastIndexAny(pending[:end-1], ends) + 1
			if end > 0 && pending[end-1] == '\r' && pending[end] == '\n' {
				end++
			}
		}
		used, err := use(string(pending[:end]), last)
		if err != nil || last {
			return err
		}
		if pending = pending[:copy(pending, pending[used:])]; int64(len(pending)) > limit {
			return tooLarge("a row holds", limit)
		}
	}
}
